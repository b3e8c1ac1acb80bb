"""One episode. It does no I/O and never waits: it hands out a request, takes an answer, and advances."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from typing import Any, Protocol

from playlens.episodes import assists
from playlens.episodes.answer import Answer
from playlens.episodes.assists import JUDGE_FIRST, LOOK_AHEAD, OVERRULE, Outcomes
from playlens.episodes.clock import LIVE, delay_frames
from playlens.episodes.conditions import Conditions
from playlens.episodes.decision import By, Decision
from playlens.episodes.scout import Scout
from playlens.episodes.setup import Setup
from playlens.errors import PlaylensError
from playlens.games.contract import Game, best_action, frame_rate
from playlens.games.pool import Spares
from playlens.games.run import Run
from playlens.protocol.messages import Request
from playlens.views.request import Timing, build_request
from playlens.views.reworded import Pool
from playlens.views.teller import Asked, Fits, Teller
from playlens.views.view import View, view_of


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
    outcomes: Outcomes | None = None
    asked: Asked | None = None
    forced: tuple[str, By] | None = None
    #: The game as the agent was told of it, where that lies in the future.
    forecast: Game | None = None

    @property
    def request(self) -> Request | None:
        return self.asked.request if self.asked else None

    @property
    def lands(self) -> int:
        """The first frame at which it may act. An answer always costs a live frame, as a delay rounds up to one."""
        return self.frame + (1 if self.lead is None else self.lead)


class Episode(Run):
    """`assist`, `clock`, `speed` and `view` may be changed at any time, and apply from the next request.

    `spares` gives more games like `game`, without which code can neither look ahead nor take a picture.
    """

    def __init__(
        self, game: Game, setup: Setup, seed: int, spares: Spares | None = None, pool: Pool = "evaluation"
    ) -> None:
        super().__init__(game, seed, setup.max_frames)
        self.setup, self.seed, self.judged = setup, seed, setup.judged
        self.assist, self.clock, self.speed, self.view = self._recorded = Conditions.of(setup)
        self.scout = Scout(partial(spares, False), seed, setup.max_frames) if spares else None
        # Doom's facts and outcomes depend on its resolution, so a picture needs a game of its own.
        pictured = view_of(setup.view).picture
        self._camera = Scout(partial(spares, True), seed, setup.max_frames) if spares and pictured else None
        self.turn: Turn | None = None
        self.next_ask = 0
        self._promised_lead: int | None = None
        self._pool = pool
        self._tell_in(self.view)

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.assist, self.clock, self.speed, self.view)

    @property
    def due(self) -> bool:
        return not self.end and self.turn is None and self.frame >= self.next_ask

    @property
    def looks_ahead(self) -> bool:
        return self.setup.format_version > 1 and (view_of(self.view).timing or not LOOK_AHEAD.isdisjoint(self.assist))

    def as_setup(self) -> Setup:
        """The setup with the switches as they stand."""
        view = self._loadable(self.view)
        switched: dict[str, Any] = {"view": str(view), "view_hash": self.setup.view_hash if view.own else None}
        return replace(self.setup, **self.conditions._asdict() | switched)

    def ask(self, pressed: str | None = None, live_leads: tuple[int, int] = (1, 1), fits: Fits | None = None) -> Turn:
        """Open a turn. `pressed` is a person's action, which needs no request and has no delay.

        `live_leads` are this answer's lead and the next one's, if the live clock needs them. Where the last
        turn fixed this one's lead, that stands.
        """
        check, conditions = self.game.checksum(), self.conditions
        if pressed is not None:
            self.turn = Turn(self.frame, check, conditions, 0, None, forced=(pressed, "human"))
            return self.turn
        if self.view != self._recorded.view:
            self._tell_in(self.view)
        self._teller.look(self.game, self.frame)
        lead, next_lead = self._leads(live_leads)
        judges, forecasts = not JUDGE_FIRST.isdisjoint(self.assist), "forecast" in self.assist
        future = self._future(check, lead) if lead and next_lead and (judges or forecasts) else None
        lands = self.frame + (lead or 0)
        hold = self._hold(self.frame, lands, next_lead)
        outcomes = (future or self.game).outcomes(hold) if judges else None
        offered = assists.best_labelled(outcomes) if outcomes and "filter" in self.assist else None
        if offered and len(offered) == 1:
            lead = lead if next_lead else 0
            self.turn = Turn(self.frame, check, conditions, lead, next_lead, outcomes, forced=(offered[0], "filter"))
            return self.turn
        forecast = future if forecasts else None
        game, frame = (forecast, lands) if forecast else (self.game, self.frame)
        build = partial(build_request, game, self.assist, outcomes, offered, self.setup.control)
        asked = self._teller.ask(game, frame, Timing(lands - frame, hold), build, fits)
        self.turn = Turn(self.frame, check, conditions, lead, next_lead, outcomes, asked, None, forecast)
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
            request=turn.asked.recorded if turn.asked else None,
            history=turn.asked.kept if turn.asked else None,
            probabilities=None if answer.parsed else probabilities,
            parsed=answer.parsed,
            retries=answer.retries or None,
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
        for scout in filter(None, (self.scout, self._camera)) if executed != self.held else ():
            scout.note(self.frame, executed)
        self._teller.played(executed)
        self._recorded = turn.conditions
        self._promised_lead = turn.next_lead if turn.conditions.clock == LIVE else None
        self.held, self.turn = executed, None
        self.next_ask = max(turn.frame + self.setup.every, self.frame)
        return decision

    def _tell_in(self, view: str) -> None:
        """History starts afresh, since its scenes were told in another view."""
        camera = self._camera.at if self._camera else lambda frame: None
        self._teller = Teller(self._loadable(view), self.setup.history, self.game, self.seed, camera, self._pool)

    def _loadable(self, name: str) -> View:
        """A user's view can only be the setup's own, which knows where its file is."""
        view = view_of(name)
        return view._replace(base=view_of(self.setup.view).base) if view.own else view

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
