"""What verifying one replay found."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Verification:
    """`ok` means that nothing differs. Otherwise `frame` is the first that does, and `problem` says how."""

    path: Path
    ok: bool
    frame: int | None
    problem: str | None
    #: False where a user's game has lost the words that it had, so only actions and the score were checked.
    requests_checked: bool
    answers_checked: bool
    #: The agent, help and clock, as the decisions show them.
    played: str
    #: What was rebuilt and compared, and what no check here could prove.
    checked: list[str]
    authors_word: list[str]
    warnings: list[str]

    @property
    def status(self) -> Literal["ok", "partly checked", "differs"]:
        return "differs" if not self.ok else "ok" if self.requests_checked else "partly checked"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path), "status": self.status}
