"""Asking an agent a replay's requests again, to see whether it gives the recorded answers."""

from playlens.agents.contract import Agent
from playlens.episodes.answer import consult
from playlens.episodes.batch import BLOCK_SEEDS
from playlens.episodes.decision import Decision
from playlens.errors import PlaylensError, shorten
from playlens.protocol.messages import ACTION
from playlens.replays.stepper import Mismatch

TOLERANCE = 1e-3


class SecondOpinion:
    """Asks in batches as the decisions come, and stops asking at the first difference."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._waiting: list[Decision] = []
        self._first: Mismatch | None = None
        self.compared = False

    def add(self, decision: Decision) -> None:
        if decision.request and decision.probabilities and ACTION in decision.request.questions and not self._first:
            self._waiting.append(decision)
            if len(self._waiting) == BLOCK_SEEDS:
                self.finish()

    def finish(self) -> Mismatch | None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            self.compared, self._first = True, self._compare(waiting)
        return self._first

    def _compare(self, decisions: list[Decision]) -> Mismatch | None:
        info, answers = self._agent.info, consult(self._agent, [d.request for d in decisions if d.request])
        for decision, answer in zip(decisions, answers, strict=True):
            if answer.probabilities is None:
                raise PlaylensError(f"the agent {info.spec} failed at frame {decision.frame}: {answer.error}.")
            for option, given in answer.probabilities.items():
                recorded = (decision.probabilities or {}).get(option, 0)
                if abs(given - recorded) > TOLERANCE:
                    problem = f"{info.name} gives {shorten(option)!r} {given:.4f}, but {recorded:.4f} is recorded"
                    return Mismatch(decision.frame, problem)
        return None
