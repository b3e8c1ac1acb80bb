"""Which moment of the game each frame of a video shows."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

#: A death is approached at this pace, from so many seconds of game time before it.
SLOW_PACE, SLOW_FOR_S = Fraction(1, 4), Fraction(3, 5)
#: How long the last frame stays, and how long if it has a death to explain.
LAST_FRAME_S, LAST_DEATH_S = 0.6, 2


class Shot(NamedTuple):
    seconds: Fraction
    pace: Fraction


def shots(
    start: Fraction, stop: Fraction, length: Fraction, rate: Fraction, pace: Fraction, deaths: Sequence[Fraction]
) -> list[Shot]:
    """From `start` until `stop`, or until the games' `length`. All are in seconds of game time, as `deaths` are."""
    found, now = [], start
    while now < min(stop, length):
        slowed = any(death - SLOW_FOR_S <= now < death for death in deaths)
        found.append(Shot(now, min(pace, SLOW_PACE) if slowed else pace))
        # A fast video must not leap over a death.
        coming = (death - SLOW_FOR_S for death in deaths if death - SLOW_FOR_S > now and pace > 1)
        now = min([now + found[-1].pace / rate, *coming])
    if stop > length or not found:
        held = LAST_DEATH_S if any(length - death < 1 for death in deaths) else LAST_FRAME_S
        found += [Shot(length, pace)] * math.ceil(held * rate)
    return found
