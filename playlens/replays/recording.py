"""A finished replay, as the commands that play return it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from playlens.games.run import End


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

    @classmethod
    def from_dict(cls, row: dict[str, Any], folder: Path) -> "Recording":
        """From `to_dict`, with a path that may be relative to `folder`."""
        return cls(**row | {"path": folder / row["path"]})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}
