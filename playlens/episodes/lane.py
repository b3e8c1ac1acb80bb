"""An episode driven frame by frame: the world keeps its rate while the agent thinks on another thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import NamedTuple

from playlens.agents.contract import Agent
from playlens.episodes.answer import Answer, fits_window
from playlens.episodes.clock import LIVE, UNNOTICED_PAUSE_MS
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode, Recorder, Turn
from playlens.episodes.latencies import Latencies
from playlens.episodes.thinker import Thinker
from playlens.games.contract import frame_rate

LIVE_TIMEOUT_S = 10


class _Mark(NamedTuple):
    seconds: float
    frame: int


class Lane:
    """Played by an agent or by `keys`, which names the action that a person holds."""

    def __init__(
        self,
        episode: Episode,
        recorder: Recorder,
        agent: Agent | None,
        keys: Callable[[], str] | None = None,
        latencies: Latencies | None = None,
    ) -> None:
        self.episode, self.agent = episode, agent
        self.latencies = Latencies() if latencies is None else latencies
        #: Called with each decision as it takes effect.
        self.listeners: list[Callable[[Decision], None]] = [recorder.add]
        self._recorder, self._keys = recorder, keys
        self._thinker = Thinker(agent) if agent else None
        self._fits = fits_window(agent) if agent else None
        self._pending: Future[Answer] | None = None
        self._asked = self._acted = _Mark(0, 0)
        self._asking_s = 0.0
        self._finished = False

    def prepare(self) -> bool:
        """Act on what has come and ask what is due. False while this frame must wait for an answer."""
        episode = self.episode
        while not episode.end:
            if episode.due:
                self._ask()
            turn = episode.turn
            if turn is None or episode.frame < turn.lands:
                break
            live = turn.conditions.clock == LIVE
            answer = self._answer(live) if self._pending else Answer()
            if answer is None:
                return live
            self._pending = None
            decision = episode.act(answer, self._paused_ms(turn) if live else None)
            self._acted = self._now()
            if answer.probabilities and answer.ms is not None:
                self.latencies.add(self._asking_s + answer.ms / 1000)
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

    def quit(self) -> None:
        self.episode.end = self.episode.end or "quit"
        self._finish()

    def close(self) -> None:
        if self._thinker:
            self._thinker.close()
        # Native code that is still running when Python exits aborts the process.
        self.wait(1)

    def _ask(self) -> None:
        episode, started = self.episode, time.monotonic()
        lead = self.latencies.lead(frame_rate(episode.game) * episode.speed)
        turn = episode.ask(self._keys() if self._keys else None, (lead, lead), self._fits)
        self._asked = self._now()
        # The clock runs while code works out its help, so that time counts toward the lead.
        self._asking_s = self._asked.seconds - started if turn.frame else 0
        self._acted = self._acted if turn.frame else self._asked
        if turn.request is not None and self._thinker:
            self._pending = self._thinker.submit(turn.request, turn.conditions.clock == LIVE)

    def _answer(self, live: bool) -> Answer | None:
        assert self._pending and self._thinker and self.agent
        if self._pending.done():
            return self._pending.result()
        if live and time.monotonic() - self._asked.seconds > LIVE_TIMEOUT_S:
            self._thinker.close()
            self._thinker = Thinker(self.agent)
            return Answer(error=f"it timed out after {LIVE_TIMEOUT_S} s")
        return None

    def _paused_ms(self, turn: Turn) -> float | None:
        """Time that passed with no frames to show for it, whether a person paused or the machine stalled."""
        now, rate = self._now(), frame_rate(self.episode.game) * turn.conditions.speed
        stood_s = max(
            now.seconds - mark.seconds - (now.frame - mark.frame) / rate for mark in (self._asked, self._acted)
        )
        return round(stood_s * 1000) if stood_s * 1000 > UNNOTICED_PAUSE_MS else None

    def _now(self) -> _Mark:
        return _Mark(time.monotonic(), self.episode.frame)

    def _finish(self) -> None:
        if not self._finished:
            self._finished = True
            self._recorder.finish()
