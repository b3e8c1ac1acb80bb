"""Turning decisions back into what was on screen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from strands_decider.prompting import render_content

from playlens.episodes.conditions import Conditions
from playlens.episodes.decision import Decision
from playlens.episodes.scout import Scout
from playlens.errors import PlaylensError
from playlens.games.contract import Game, Marker, Picture, frame_rate
from playlens.games.run import Run
from playlens.replays.death import Death
from playlens.replays.format import Header
from playlens.replays.phases import Phase, phases_after
from playlens.replays.stepper import Mismatch, Step, Stepper, likely_cause
from playlens.video.story import Story
from playlens.views.narrators import prose


@dataclass(frozen=True)
class Cast:
    """What stays the same in a panel."""

    header: Header
    actions: tuple[str, ...]
    score_name: str
    fps: int
    #: The user's name for the panel, shown with the agent's.
    name: str | None = None
    #: Whether the replay verifies, and what every frame must say if it does not in full.
    sound: bool = True
    mark: str = ""

    @classmethod
    def of(cls, header: Header, game: Game, name: str | None = None) -> "Cast":
        return cls(header, tuple(game.actions), game.score_name, frame_rate(game), name)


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
    #: Under `forecast`: the scene that the agent was told about, until its answer lands there.
    ghosts: Sequence[Marker] = ()
    #: The frames of the whole run, unless it is still being played.
    length: int | None = None
    #: In a video: the death that the run ends in.
    death: Death | None = None


class Playback:
    """A game that is stepped through recorded decisions, to be drawn. `spare` gives a second one, for the ghosts."""

    def __init__(
        self,
        game: Game,
        header: Header,
        next_decision: Callable[[], Decision | None],
        spare: Callable[[], Game] | None = None,
        strict: bool = True,
    ) -> None:
        self._run = Run(game, header.seed, header.max_frames)
        self._header, self._stepper = header, Stepper(self._run, header, next_decision, strict)
        self._story = Story((Phase(0, Conditions.of(header)),))
        self._scout = Scout(spare, header.seed, header.max_frames) if spare else None
        self._foretold: int | None = None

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
        facts = render_content(prose(game).state) if picture is None else ""
        future = self._scout.at(self._foretold) if self._scout and self._foretold and not run.end else None
        moment = Moment(run.frame, picture, facts, game.markers(), run.score, game.status(), self._story, run.end)
        return replace(moment, ghosts=future.ghost_markers(game)) if future else moment

    def _advance_to(self, frame: int) -> None:
        try:
            for step, decision in self._stepper.steps(frame):
                (self._asked if step is Step.ASKED else self._acted)(decision)
        except Mismatch as mismatch:
            raise PlaylensError(
                f"the replay of seed {self._header.seed} does not play back: at frame {mismatch.frame} "
                f"{mismatch.problem}{likely_cause(self._header)}. Run playlens verify on it."
            ) from None
        self._run.advance_to(frame)

    def _asked(self, decision: Decision) -> None:
        story = self._story
        if decision.frame == 0:
            self._story = story._replace(phases=phases_after(story.phases, decision))
        if decision.lead and decision.request and "forecast" in story.conditions.after(decision).assist:
            self._foretold = decision.frame + decision.lead

    def _acted(self, decision: Decision) -> None:
        self._story, self._foretold = self._story.after(decision), None
        if self._scout and decision.executed != self._run.held:
            self._scout.note(decision.acted, decision.executed)
