"""Asking an agent a replay's requests again, to see whether it gives the recorded answers."""

from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.kinds import is_remote
from playlens.episodes.answer import consult
from playlens.episodes.batch import BLOCK_SEEDS
from playlens.episodes.decision import Decision
from playlens.errors import PlaylensError, shorten
from playlens.protocol.messages import ACTION, Request
from playlens.replays.stepper import Mismatch

TOLERANCE = 1e-3


class AnswerCheck:
    """Asks in batches as the decisions come, and stops asking at the first difference."""

    def __init__(self, agent: Agent, claimed: AgentInfo) -> None:
        self._agent, info = agent, agent.info
        self._waiting: list[tuple[Decision, Request]] = []
        self.compared = False
        self.same_revision = bool(claimed.revision) and claimed.revision == info.revision
        self.same_name = claimed.spec == info.spec
        problem = _other_identity(claimed, info)
        self._first = Mismatch(0, problem) if problem else None

    def add(self, decision: Decision, request: Request) -> None:
        if decision.weights and ACTION in request.questions and not self._first:
            self._waiting.append((decision, request))
            if len(self._waiting) == BLOCK_SEEDS:
                self.finish()

    def finish(self) -> Mismatch | None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            self.compared, self._first = True, self._compare(waiting)
        return self._first

    def _compare(self, asked: list[tuple[Decision, Request]]) -> Mismatch | None:
        info, answers = self._agent.info, consult(self._agent, [request for _, request in asked])
        for (decision, _), answer in zip(asked, answers, strict=True):
            if answer.probabilities is None:
                raise PlaylensError(f"the agent {info.spec} failed at frame {decision.frame}: {answer.error}.")
            for option, given in answer.probabilities.items():
                recorded = (decision.weights or {}).get(option, 0)
                if abs(given - recorded) > TOLERANCE:
                    problem = f"{info.name} gives {shorten(option)!r} {given:.4f}, but {recorded:.4f} is recorded"
                    return Mismatch(decision.frame, problem)
            if self.same_revision and info.device and answer.tokens != decision.tokens:
                return Mismatch(
                    decision.frame, f"{info.name} reads {answer.tokens} tokens, but {decision.tokens} are recorded"
                )
        return None


def _other_identity(claimed: AgentInfo, found: AgentInfo) -> str | None:
    """An agent is its revision, not its name or path. A server does not say what it runs, so it may be anyone."""
    if is_remote(claimed.spec) or is_remote(found.spec):
        return None
    if claimed.revision != found.revision:
        theirs, ours = (
            f"revision {shorten(info.revision, 40)}" if info.revision else "no revision" for info in (claimed, found)
        )
        return f"the header's agent has {theirs}, but {found.name} has {ours}"
    # With no revision, a baseline has only its name, and a language model in a folder only its kind.
    if not found.revision and claimed.spec != found.spec and not (claimed.device and found.device):
        return f"the header's agent is {shorten(claimed.name)}, not {found.name}"
    if (claimed.trained_on, claimed.training_seeds) != (
        tuple(found.trained_on),
        found.training_seeds and tuple(found.training_seeds),
    ):
        return f"the header misstates what {found.name} was trained on"
    return None
