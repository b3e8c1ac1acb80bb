"""When an answer takes effect."""

import math
import re
from fractions import Fraction

from playlens.errors import InputError, shorten

PAUSED, LIVE = "paused", "live"
MAX_DELAY_MS = 60_000


def parse_clock(text: str) -> str:
    """`paused`, `live`, or a delay in its one spelling, such as `115ms`."""
    name = text.strip().lower()
    if name in (PAUSED, LIVE):
        return name
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,3})?) ?(ms|s)", name)
    if not found:
        raise InputError(f"unknown clock {shorten(text)!r}. Choose from: paused, live, or a delay such as 115ms.")
    delay_ms = Fraction(found[1]) * (1 if found[2] == "ms" else 1000)
    if delay_ms > MAX_DELAY_MS:
        raise InputError(f"the delay {name} is too long. Use {MAX_DELAY_MS}ms at most.")
    return f"{float(delay_ms):.8g}ms"


def delay_frames(clock: str, fps: int) -> int | None:
    """How many frames an answer takes, or None on the live clock, where the agent decides that."""
    if clock == LIVE:
        return None
    return 0 if clock == PAUSED else math.ceil(Fraction(clock.removesuffix("ms")) * fps / 1000)
