"""The record of one decision, as it stands on a line of a replay."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from playlens.episodes.setup import MAX_FRAMES
from playlens.games.contract import MAX_ACTIONS, Outcome
from playlens.protocol.messages import Request

By = Literal["agent", "human", "filter", "shield", "autopilot"]
Frame = Annotated[int, Field(ge=0, le=MAX_FRAMES)]
Probability = Annotated[float, Field(ge=0, le=2)]
ONLY_WHEN_SET = ("outcomes", "assist", "clock", "truncated", "error")


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    frame: Frame
    acted: Frame
    request: Request | None
    probabilities: Annotated[dict[str, Probability], Field(min_length=1, max_length=MAX_ACTIONS)] | None
    chosen: str | None
    executed: str
    by: By
    ms: Annotated[float, Field(ge=0, le=1e9)] | None = None
    batch: int | None = None
    tokens: int | None = None
    check: str
    outcomes: dict[str, Outcome] | None = None
    assist: tuple[str, ...] | None = None
    clock: str | None = None
    truncated: bool = False
    error: str | None = None

    @property
    def overridden(self) -> bool:
        """Whether code played something that the agent did not choose."""
        return self.by not in ("agent", "human") and self.executed != self.chosen

    def to_json(self) -> str:
        # Not pydantic's `exclude_if`: Ctrl-C inside its callback would become a serialisation error.
        unset: dict[str, Any] = {name: True for name in ONLY_WHEN_SET if getattr(self, name) in (None, False)}
        return self.model_dump_json(exclude=unset | {"request": {"model", "images"}})
