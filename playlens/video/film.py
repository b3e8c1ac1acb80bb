"""Replays as a run of pictures: slowed for each death, and with finished panels giving up their room."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import cv2
import numpy as np

from playlens import progress
from playlens.games.contract import Picture
from playlens.replays.death import Death, examine_death
from playlens.video.pacing import Shot
from playlens.video.playback import Moment
from playlens.video.reel import Reel
from playlens.video.stage import Plan, Stage, blank

#: How long a result stays in its panel, and how long the change of layout takes.
RESULT_S, FADE_S = 2, 0.3
WORTHWHILE_GAIN, TOLERABLE_LOSS = 1.05, 0.9


class Projector:
    """One reel, played forward by game time."""

    def __init__(self, reel: Reel) -> None:
        self.reel, self.cast, result = reel, reel.cast, reel.replay.result
        self.seconds = Fraction(reel.replay.frames, self.cast.fps)
        self.death: Death | None = None
        if self.cast.sound and result and result.end == "died":
            self.death = examine_death(reel.replay, reel.games.first(1)[0])
        self._playback = reel.playback(partial(next, reel.replay.decisions(), None))
        self._last: Moment | None = None

    def at(self, seconds: Fraction) -> Moment:
        frame = min(round(seconds * self.cast.fps), self.reel.replay.frames)
        if self._last is None or (self._last.frame != frame and not self._last.end):
            self._last = replace(self.reel.concluded(self._playback.moment(frame)), death=self.death)
        return self._last


def film(stage: Stage, projectors: Sequence[Projector], shots: Sequence[Shot], rate: Fraction) -> Iterator[Picture]:
    ended: dict[int, int] = {}
    finished: set[int] = set()
    before, changed, fade = stage.canvas, -len(shots), max(round(FADE_S * rate), 1)
    with progress.track("Rendering", len(shots)) as task:
        for index, shot in enumerate(shots):
            moments = [projector.at(shot.seconds) for projector in projectors]
            for panel, moment in enumerate(moments):
                if moment.end:
                    ended.setdefault(panel, index)
            read = {panel for panel, since in ended.items() if index - since >= RESULT_S * rate}
            # Nothing moves while a death plays, or just before the end.
            if read != finished and shot.pace == shots[-1].pace and len(shots) - index > RESULT_S * rate:
                finished, billing = read, replace(stage.plan.billing, moments=moments)
                if _is_better(Plan(stage.plan.size, billing, finished), stage.plan):
                    before, changed = stage.canvas, index
                    stage = Stage(blank(stage.plan.size), billing, finished)
            picture = stage.draw(moments, float(shot.seconds), float(shot.pace))
            if 0 < (share := (index - changed + 1) / fade) < 1:
                picture = cv2.addWeighted(picture, share, before, 1 - share, 0).astype(np.uint8)
            yield picture
            task.advance()


def _is_better(plan: Plan, present: Plan) -> bool:
    """A panel stays where the others could not use its room, unless half of the picture would stand still."""
    gain = plan.picture_width / present.picture_width
    frozen = len(present.panels) - len(plan.panels)
    return gain >= (TOLERABLE_LOSS if 2 * frozen >= len(present.panels) else WORTHWHILE_GAIN)
