"""Counts over one episode's decisions."""

import statistics
from array import array
from pathlib import Path

from playlens.episodes.decision import Decision
from playlens.replays.format import Result
from playlens.replays.recording import Recording


class Tally:
    def __init__(self) -> None:
        self.decisions = self.overrides = self.errors = 0
        #: The assists that were switched on along the way.
        self.switches: set[str] = set()
        self._ms, self._solo_ms = array("d"), array("d")

    def add(self, decision: Decision) -> None:
        self.decisions += 1
        self.overrides += decision.overridden
        self.errors += decision.error is not None
        self.switches.update(decision.assist or ())
        if decision.ms is not None:
            self._ms.append(decision.ms)
            if decision.batch == 1:
                self._solo_ms.append(decision.ms)

    @property
    def latency_ms(self) -> float | None:
        """The median of the calls that held one request. A batch's time is nobody's latency."""
        return statistics.median(self._solo_ms) if self._solo_ms else None

    def recording(self, path: Path, seed: int, result: Result) -> Recording:
        median_ms = round(statistics.median(self._ms), 3) if self._ms else None
        return Recording(
            path, seed, result.score, result.frames, self.decisions, self.overrides, median_ms, result.end, self.errors
        )
