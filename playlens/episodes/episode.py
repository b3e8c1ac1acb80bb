"""One episode. It does no I/O and never waits: it hands out a request, takes an answer, and advances."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple, Protocol

from playlens.episodes import assists
from playlens.episodes.answer import Answer
from playlens.episodes.assists import JUDGE_FIRST, LOOK_AHEAD, OVERRULE, Assist, Outcomes
from playlens.episodes.clock import LIVE, delay_frames
from playlens.episodes.decision import By, Decision
from playlens.episodes.scout import Scout
from playlens.episodes.setup import Setup
from playlens.errors import PlaylensError
from playlens.games.contract import Game, best_action, frame_rate
from playlens.games.run import Run
from playlens.protocol.messages import Request
from playlens.views.request import build_request


class Conditions(NamedTuple):
    """The part of a setup that a person can switch during play."""

    assist: Assist
    clock: str
    speed: float

    @classmethod
    def of(cls, source: "Setup | Episode") -> "Conditions":
        return cls(source.assist, source.clock, source.speed)

    def after(self, decision: Decision) -> "Conditions":
        assist = self.assist if decision.assist is None else decision.assist
        return Conditions(assist, decision.clock or self.clock, decision.speed or self.speed)


@dataclass(frozen=True)
class Turn:
    """A decision that is in flight. Without a request, nobody is asked and `forced` is played."""

    frame: int
    check: str
    conditions: Conditions
    #: After how many frames the answer lands, or None if that is whenever it comes.
    lead: int | None
    #: The next answer's lead, where code looks ahead and so must know how long this one is held.
    next_lead: int | None
    outcomes: Outcomes | None
    request: Request | None
    forced: tuple[str, By] | None
    #: The game as the agent was told of it, where that lies in the future.
    forecast: Game | None

    @property
    def lands(self) -> int:
        """The first frame at which it may act. An answer always costs a live frame, as a delay rounds up to one."""
        return self.frame + (1 if self.lead is None else self.lead)


class Episode(Run):
    """`assist`, `clock` and `speed` may be changed at any time, and apply from the next request.

    `spare` gives a second game, without which code cannot look ahead to where a delayed answer lands.
    """

    def __init__(self, game: Game, setup: Setup, seed: int, spare: Callable[[], Game] | None = None) -> None:
        super().__init__(game, seed, setup.max_frames)
        self.setup, self.seed, self.judged = setup, seed, setup.judged
        self.assist, self.clock, self.speed = self._recorded = Conditions.of(setup)
        self.scout = Scout(spare, seed, setup.max_frames) if spare else None
        self.turn: Turn | None = None
        self.next_ask = 0
        self._promised_lead: int | None = None

    @property
    def due(self) -> bool:
        return not self.end and self.turn is None and self.frame >= self.next_ask

    @property
    def looks_ahead(self) -> bool:
        return self.setup.format_version > 1 and not LOOK_AHEAD.isdisjoint(self.assist)

    def ask(self, pressed: str | None = None, live_leads: tuple[int, int] = (1, 1)) -> Turn:
        """Open a turn. `pressed` is a person's action, which needs no request and has no delay.

        `live_leads` are this answer's lead and the next one's, if the live clock needs them. Where the last
        turn fixed this one's lead, that stands.
        """
        check, conditions = self.game.checksum(), Conditions.of(self)
        if pressed is not None:
            self.turn = Turn(self.frame, check, conditions, 0, None, None, None, (pressed, "human"), None)
            return self.turn
        lead, next_lead = self._leads(live_leads)
        judges, forecasts = not JUDGE_FIRST.isdisjoint(self.assist), "forecast" in self.assist
        future = self._future(check, lead) if lead and next_lead and (judges or forecasts) else None
        hold = self._hold(self.frame, self.frame + (lead or 0), next_lead)
        outcomes = (future or self.game).outcomes(hold) if judges else None
        offered = assists.best_labelled(outcomes) if outcomes and "filter" in self.assist else None
        told = future if forecasts else None
        request: Request | None = None
        forced: tuple[str, By] | None = None
        if offered and len(offered) == 1:
            forced, told, lead = (offered[0], "filter"), None, lead if next_lead else 0
        else:
            request = build_request(told or self.game, self.assist, outcomes, offered, self.setup.control)
        self.turn = Turn(self.frame, check, conditions, lead, next_lead, outcomes, request, forced, told)
        return self.turn

    def act(self, answer: Answer | None = None, paused_ms: float | None = None) -> Decision:
        """Close the turn at the current frame."""
        turn, answer = self.turn, answer or Answer()
        assert turn is not None, "act() needs an open turn"
        probabilities, assist = answer.probabilities, turn.conditions.assist
        chosen = likeliest(probabilities, probabilities, self.seed, turn.frame) if probabilities else None
        executed, by = turn.forced or (chosen or self.idle, "agent")
        pressed = executed if by == "human" else None
        overrules = not OVERRULE.isdisjoint(assist) and answer.error is None
        now = self._outcomes_now(turn) if overrules or (self.judged and not turn.outcomes) else None
        if now and overrules:
            if "autopilot" in assist:
                executed, by = best_action(now), "autopilot"
            elif better := assists.shield(executed, now):
                executed, by = likeliest(better, probabilities or {}, self.seed, turn.frame), "shield"
        delayed = self.setup.format_version > 1 and turn.lead != 0
        switched = zip(Conditions._fields, turn.conditions, self._recorded, strict=True)
        decision = Decision(
            frame=turn.frame,
            acted=self.frame,
            lead=(turn.lead or self.frame - turn.frame) if delayed else None,
            hold=self._hold(turn.frame, turn.lands, turn.next_lead) if turn.next_lead else None,
            paused_ms=paused_ms,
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
            outcomes=dict(outcomes) if (outcomes := turn.outcomes or now) else None,
            truncated=answer.truncated,
            error=answer.error,
            **{name: value for name, value, before in switched if value != before},  # type: ignore[arg-type]
        )
        if self.scout and executed != self.held:
            self.scout.note(self.frame, executed)
        self._recorded = turn.conditions
        self._promised_lead = turn.next_lead if turn.conditions.clock == LIVE else None
        self.held, self.turn = executed, None
        self.next_ask = max(turn.frame + self.setup.every, self.frame)
        return decision

    def _leads(self, live_leads: tuple[int, int]) -> tuple[int | None, int | None]:
        delay = delay_frames(self.clock, frame_rate(self.game), self.speed)
        if delay == 0 or not self.looks_ahead:
            return delay, None
        return (self._promised_lead or live_leads[0], live_leads[1]) if delay is None else (delay, delay)

    def _hold(self, asked: int, acts: int, next_lead: int | None) -> int:
        """The frames from where an answer acts to where the next one lands."""
        return self.setup.every if next_lead is None else max(asked + self.setup.every - acts, 0) + next_lead

    def _future(self, check: str, lead: int) -> Game | None:
        """The game where the answer lands. None if it ends before that."""
        assert self.scout is not None, "looking ahead needs a spare game"
        present = self.scout.at(self.frame)
        if present is None or present.checksum() != check:
            raise PlaylensError(
                f"a second copy of the game, with the same seed and actions, differs at frame {self.frame}, so code "
                "cannot look ahead in it. Find the cause with playlens.check_game, or use --clock paused."
            )
        return self.scout.at(self.frame + lead)

    def _outcomes_now(self, turn: Turn) -> Outcomes:
        judged_frame = turn.lands if turn.next_lead else turn.frame
        if turn.outcomes and self.frame == judged_frame:
            return turn.outcomes
        return self.game.outcomes(self._hold(turn.frame, self.frame, turn.next_lead))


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
