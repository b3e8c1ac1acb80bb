"""Turning decisions back into what was on screen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from playlens.episodes.decision import Decision
from playlens.errors import PlaylensError
from playlens.games.contract import Game, Marker, Picture, frame_rate
from playlens.games.run import Run
from playlens.replays.format import Header
from playlens.replays.stepper import Mismatch, Step, Stepper, likely_cause


@dataclass(frozen=True)
class Cast:
    """What stays the same in a panel."""

    header: Header
    actions: tuple[str, ...]
    score_name: str
    fps: int
    #: The user's name for the panel, shown with the agent's.
    name: str | None = None

    @classmethod
    def of(cls, header: Header, game: Game, name: str | None = None) -> "Cast":
        return cls(header, tuple(game.actions), game.score_name, frame_rate(game), name)


@dataclass(frozen=True)
class Story:
    """What the decisions up to some frame add up to."""

    assist: tuple[str, ...]
    clock: str
    decision: Decision | None = None
    overrides: int = 0
    last_override: Decision | None = None

    def after(self, decision: Decision) -> "Story":
        return Story(
            self.assist if decision.assist is None else decision.assist,
            decision.clock or self.clock,
            decision,
            self.overrides + decision.overridden,
            decision if decision.overridden else self.last_override,
        )


@dataclass(frozen=True)
class Moment:
    """What a panel shows at one frame."""

    frame: int
    #: None for a game that draws nothing, which shows its `facts` instead.
    picture: Picture | None
    facts: str
    markers: list[Marker]
    score: float
    status: str
    story: Story
    end: str | None = None
    latency_ms: float | None = None


class Playback:
    """A game that is stepped through recorded decisions, to be drawn."""

    def __init__(self, game: Game, header: Header, next_decision: Callable[[], Decision | None]) -> None:
        self._run = Run(game, header.seed, header.max_frames)
        self._header, self._stepper = header, Stepper(self._run, header.every, next_decision)
        self._story = Story(header.assist, header.clock)

    @property
    def frame(self) -> int:
        return self._run.frame

    def moment(self, frame: int) -> Moment:
        """Frames must be asked for in order."""
        # Doom has no picture once it has ended, so it has to draw the frame before.
        self._advance_to(frame - 1)
        self._advance_to(frame)
        run, game = self._run, self._run.game
        picture = game.render()
        facts = game.facts() if picture is None else ""
        return Moment(run.frame, picture, facts, game.markers(), run.score, game.status(), self._story, run.end)

    def _advance_to(self, frame: int) -> None:
        try:
            for step, decision in self._stepper.steps(frame):
                if step is Step.ACTED:
                    self._story = self._story.after(decision)
        except Mismatch as mismatch:
            raise PlaylensError(
                f"the replay of seed {self._header.seed} does not play back: at frame {mismatch.frame} "
                f"{mismatch.problem}{likely_cause(self._header)}. Run playlens verify on it."
            ) from None
        self._run.advance_to(frame)


def concluded(moment: Moment, last_frame: int, end: str | None, latency_ms: float | None) -> Moment:
    """`moment` with what only the whole replay knows: its latency, and an ending that is not the game's own."""
    ended = moment.end or ((end or "unfinished") if moment.frame >= last_frame else None)
    return replace(moment, end=ended, latency_ms=latency_ms)
