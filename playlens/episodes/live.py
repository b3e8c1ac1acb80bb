"""Play in real time: the world keeps its rate while the agent thinks on another thread."""

import logging
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from queue import SimpleQueue

from playlens.agents.contract import Agent
from playlens.agents.remote.retries import retries_allowed
from playlens.episodes.answer import Answer, consult
from playlens.episodes.clock import LIVE
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode, Recorder
from playlens.errors import PlaylensError, summarise
from playlens.games.contract import frame_rate
from playlens.protocol.messages import Request

LIVE_TIMEOUT_S = 10
LATENCY_OVER = 15
# After a longer stall the schedule restarts, rather than racing through frames that no agent could answer.
MAX_CATCH_UP_S = 0.1

log = logging.getLogger("playlens")


class Thinker:
    """One agent's thread. It is a daemon, so a hung agent cannot keep the program from ending."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._jobs: SimpleQueue[tuple[Request, bool, Future[Answer]] | None] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True, name="playlens-agent").start()

    def submit(self, request: Request, live: bool) -> Future[Answer]:
        future: Future[Answer] = Future()
        self._jobs.put((request, live, future))
        return future

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            request, live, future = job
            # A retried answer would be about a scene that is long gone.
            retries_allowed.set(not live)
            try:
                future.set_result(consult(self._agent, [request])[0])
            except BaseException as error:
                future.set_result(Answer(error=str(error) if isinstance(error, PlaylensError) else summarise(error)))


class Lane:
    """An episode driven frame by frame, by an agent or by `keys`, which names the action a person holds."""

    def __init__(
        self, episode: Episode, recorder: Recorder, agent: Agent | None, keys: Callable[[], str] | None = None
    ) -> None:
        self.episode, self.agent = episode, agent
        #: Called with each decision as it takes effect.
        self.listeners: list[Callable[[Decision], None]] = [recorder.add]
        self._recorder, self._keys = recorder, keys
        self._thinker = Thinker(agent) if agent else None
        self._pending: Future[Answer] | None = None
        self._asked_at = 0.0
        self._recent_ms: deque[float] = deque(maxlen=LATENCY_OVER)
        self._finished = False

    @property
    def latency_ms(self) -> float | None:
        """The median of the latest answers."""
        return statistics.median_high(self._recent_ms) if self._recent_ms else None

    def prepare(self) -> bool:
        """Act on what has come and ask what is due. False while this frame must wait for an answer."""
        episode = self.episode
        while not episode.end:
            if episode.due:
                self._ask()
            turn = episode.turn
            if turn is None:
                break
            live = turn.acts_at is None
            # An answer always costs a live frame, as a simulated delay rounds up to one.
            if episode.frame < (turn.frame + 1 if turn.acts_at is None else turn.acts_at):
                break
            answer = self._answer(live) if self._pending else Answer()
            if answer is None:
                return live
            self._pending = None
            decision = episode.act(answer)
            if answer.ms is not None:
                self._recent_ms.append(answer.ms)
            for listener in self.listeners:
                listener(decision)
        return True

    def step(self) -> None:
        self.episode.advance_to(self.episode.frame + 1)
        if self.episode.end:
            self._finish()

    def wait(self, seconds: float) -> None:
        if self._pending:
            wait([self._pending], seconds)

    def too_slow(self) -> str | None:
        """Advice, if answers on the live clock take longer than the time between decisions."""
        if not self.agent or self.episode.clock != LIVE or len(self._recent_ms) < 3:
            return None
        typical_ms = statistics.median(self._recent_ms)
        budget_ms = 1000 * self.episode.setup.every / frame_rate(self.episode.game)
        if typical_ms <= budget_ms:
            return None
        return (
            f"{self.agent.info.name} is too slow for this game: {typical_ms:.0f} ms an answer, "
            f"with a decision due every {budget_ms:.0f} ms. Try --clock paused."
        )

    def quit(self) -> None:
        self.episode.end = self.episode.end or "quit"
        self._finish()

    def close(self) -> None:
        if self._thinker:
            self._thinker.close()
        # Native code that is still running when Python exits aborts the process.
        self.wait(1)

    def _ask(self) -> None:
        turn = self.episode.ask(self._keys() if self._keys else None)
        if turn.request is not None and self._thinker:
            self._pending = self._thinker.submit(turn.request, turn.clock == LIVE)
            self._asked_at = time.monotonic()

    def _answer(self, live: bool) -> Answer | None:
        assert self._pending and self._thinker and self.agent
        if self._pending.done():
            return self._pending.result()
        if live and time.monotonic() - self._asked_at > LIVE_TIMEOUT_S:
            self._thinker.close()
            self._thinker = Thinker(self.agent)
            return Answer(error=f"it timed out after {LIVE_TIMEOUT_S} s")
        return None

    def _finish(self) -> None:
        if not self._finished:
            self._finished = True
            self._recorder.finish()


class Metronome:
    """Keeps a steady rate, without drift."""

    def __init__(self) -> None:
        self._next = time.perf_counter()

    def late_s(self) -> float:
        return time.perf_counter() - self._next

    def wait(self, period_s: float) -> None:
        self._next += period_s
        late_s = self.late_s()
        if late_s > MAX_CATCH_UP_S:
            self._next += late_s
        time.sleep(max(-late_s, 0))


def play_live(agent: Agent, episode: Episode, recorder: Recorder) -> None:
    """Play one episode on the live clock, without a window."""
    metronome = Metronome()
    with closing(Lane(episode, recorder, agent)) as lane:
        while not episode.end:
            lane.prepare()
            metronome.wait(1 / frame_rate(episode.game))
            lane.step()
        if advice := lane.too_slow():
            log.warning(advice, extra={"once": f"slow {agent.info.spec}"})
