"""The figures of one episode."""

import statistics
from array import array
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from playlens.episodes.decision import Decision
from playlens.games.run import End
from playlens.replays.format import Result


@dataclass(frozen=True)
class Recording:
    """A finished replay. It can be passed wherever a path is expected, and a list goes into a DataFrame."""

    path: Path
    seed: int
    score: float
    frames: int
    decisions: int
    overrides: int
    #: The median time of a call to the agent, which may have held a batch.
    median_ms: float | None
    end: End
    errors: int

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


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
