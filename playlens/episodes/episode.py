"""One episode. It does no I/O and never waits: it hands out a request, takes an answer, and advances."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Protocol

from playlens.episodes import assists
from playlens.episodes.answer import Answer
from playlens.episodes.assists import Assist, Outcomes
from playlens.episodes.clock import delay_frames
from playlens.episodes.decision import By, Decision
from playlens.episodes.setup import Setup
from playlens.games.contract import Game, best_action, frame_rate
from playlens.games.run import Run
from playlens.protocol.messages import Request
from playlens.views.request import build_request


@dataclass(frozen=True)
class Turn:
    """A decision that is in flight. Without a request, nobody is asked and `forced` is played."""

    frame: int
    check: str
    assist: Assist
    clock: str
    #: The frame where the answer takes effect, or None if that is whenever it comes.
    acts_at: int | None
    outcomes: Outcomes | None
    request: Request | None
    forced: tuple[str, By] | None


class Episode(Run):
    """`assist` and `clock` may be changed at any time, and apply from the next request."""

    def __init__(self, game: Game, setup: Setup, seed: int) -> None:
        super().__init__(game, seed, setup.max_frames)
        self.setup, self.seed = setup, seed
        self.assist = self._recorded_assist = setup.assist
        self.clock = self._recorded_clock = setup.clock
        self.judged = setup.judged
        self.turn: Turn | None = None
        self.next_ask = 0

    @property
    def due(self) -> bool:
        return not self.end and self.turn is None and self.frame >= self.next_ask

    def ask(self, pressed: str | None = None) -> Turn:
        """Open a turn. `pressed` is a person's action, which needs no request and has no delay."""
        game, assist = self.game, self.assist
        shown = pressed is None and ("outcomes" in assist or "filter" in assist)
        outcomes = game.outcomes(self.setup.every) if shown or (self.judged and not _overrules(assist)) else None
        offered = assists.best_labelled(outcomes) if outcomes and "filter" in assist else None
        request = None
        acts_at: int | None = self.frame
        forced: tuple[str, By] | None = None
        if pressed is not None:
            forced = (pressed, "human")
        elif offered and len(offered) == 1:
            forced = (offered[0], "filter")
        else:
            request = build_request(game, assist, outcomes, offered, self.setup.control)
            delay = delay_frames(self.clock, frame_rate(game))
            acts_at = None if delay is None else self.frame + delay
        self.turn = Turn(self.frame, game.checksum(), assist, self.clock, acts_at, outcomes, request, forced)
        return self.turn

    def act(self, answer: Answer | None = None) -> Decision:
        """Close the turn at the current frame."""
        turn, answer = self.turn, answer or Answer()
        assert turn is not None, "act() needs an open turn"
        probabilities = answer.probabilities
        chosen = likeliest(probabilities, probabilities, self.seed, turn.frame) if probabilities else None
        executed, by = turn.forced or (chosen or self.idle, "agent")
        pressed = executed if by == "human" else None
        outcomes = turn.outcomes
        if _overrules(turn.assist) and answer.error is None:
            now = outcomes if outcomes and self.frame == turn.frame else self.game.outcomes(self.setup.every)
            outcomes = outcomes or now
            if "autopilot" in turn.assist:
                executed, by = best_action(now), "autopilot"
            elif better := assists.shield(executed, now):
                executed, by = likeliest(better, probabilities or {}, self.seed, turn.frame), "shield"
        decision = Decision(
            frame=turn.frame,
            acted=self.frame,
            request=turn.request,
            probabilities=probabilities,
            # A person's own move is kept where code replaced it, or the replay could not show or check that.
            chosen=pressed if pressed and by != "human" else chosen,
            executed=executed,
            by=by,
            ms=answer.ms,
            batch=answer.batch,
            tokens=answer.tokens,
            check=turn.check,
            outcomes=dict(outcomes) if outcomes else None,
            assist=None if turn.assist == self._recorded_assist else turn.assist,
            clock=None if turn.clock == self._recorded_clock else turn.clock,
            truncated=answer.truncated,
            error=answer.error,
        )
        self._recorded_assist, self._recorded_clock = turn.assist, turn.clock
        self.held, self.turn = executed, None
        self.next_ask = max(turn.frame + self.setup.every, self.frame)
        return decision


class Recorder(Protocol):
    """Takes down one episode as it is played."""

    def add(self, decision: Decision) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None:
        """Let go, whether or not the episode finished."""


def likeliest(options: Iterable[str], probabilities: Mapping[str, float], seed: int, frame: int) -> str:
    """Ties fall by (seed, frame) over the sorted names, so neither state nor option order plays a part."""
    weights = {option: probabilities.get(option, 0) for option in options}
    top = max(weights.values())
    tied = sorted(option for option, weight in weights.items() if weight == top)
    if len(tied) == 1:
        return tied[0]
    draw = int.from_bytes(blake2b(f"{seed}:{frame}".encode(), digest_size=8).digest())
    return tied[draw % len(tied)]


def _overrules(assist: Assist) -> bool:
    return "shield" in assist or "autopilot" in assist
