"""How an agent decides, counted over decisions."""

from collections import Counter
from dataclasses import dataclass

from playlens.agents.contract import Agent
from playlens.episodes.answer import consult
from playlens.episodes.decision import Decision
from playlens.episodes.episode import likeliest
from playlens.errors import PlaylensError
from playlens.experiments.statistics import area_under_curve
from playlens.protocol.controls import reversed_order
from playlens.protocol.labels import RANK, shown_label
from playlens.protocol.messages import ACTION, confidence, options_of
from playlens.replays.reader import read_decisions
from playlens.replays.recording import Recording
from playlens.replays.tally import BY_CODE, DECIDED

CONFIDENCE_BINS = 100
# Of this many decisions, one is asked again with its options reversed.
REVERSE_ONE_IN = 10
REVERSE_BATCH = 16


@dataclass(frozen=True)
class Behaviour:
    """Shares of decisions. Each is None where no decision could show it."""

    follows_label: float | None
    follows_lying_label: float | None
    overridden: float | None
    changed_by_reversing: float | None
    #: The chance that a safe move was made with more confidence than an unsafe one; 0.5 is no use.
    confidence_auroc: float | None
    #: For each fifth of the confidence scale: its lower end, the moves made there, and the share that were safe.
    safety_by_confidence: list[tuple[float, int, float]]
    #: In the demo, also where the agent agreed with code.
    made_by_code: float | None


def count_decisions(recording: Recording, agent: Agent | None = None, reverse: bool = False) -> Counter[str]:
    """With `reverse`, `agent` is also asked a sample again with its options reversed."""
    counts: Counter[str] = Counter()
    sample, seed = [], recording.seed
    for index, decision in enumerate(read_decisions(recording.path)):
        counts.update(decisions=1, overridden=int(decision.overridden))
        if not (decision.request and decision.weights and decision.chosen):
            continue
        options = options_of(decision.request.questions[ACTION])
        shown = {name: RANK[label] for name, text in options.items() if (label := shown_label(text))}
        if len(set(shown.values())) > 1:
            counts.update(labelled=1, followed=int(shown[decision.chosen] == max(shown.values())))
        safe = {name: RANK[outcome.verdict] > RANK["bad"] for name, outcome in (decision.outcomes or {}).items()}
        if decision.probabilities and len(set(safe.values())) > 1:
            level = min(int(confidence(decision.probabilities) * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)
            counts[f"{'safe' if safe[decision.chosen] else 'unsafe'} {level}"] += 1
        # A replay keeps only a digest of a picture, which cannot be shown again.
        if reverse and not decision.request.images and index % REVERSE_ONE_IN == seed % REVERSE_ONE_IN:
            sample.append(decision)
        if agent and len(sample) == REVERSE_BATCH:
            counts += _reversals(sample, seed, agent)
            sample = []
    return counts + _reversals(sample, seed, agent) if agent and sample else counts


def summarise(demo: Counter[str], alone: Counter[str], swapped: Counter[str]) -> Behaviour:
    def share(counts: Counter[str], part: str, whole: str) -> float | None:
        return round(counts[part] / counts[whole], 4) if counts[whole] else None

    safe, unsafe = ([alone[f"{kind} {level}"] for level in range(CONFIDENCE_BINS)] for kind in ("safe", "unsafe"))
    fifth = CONFIDENCE_BINS // 5
    bands = [
        (start, sum(safe[start : start + fifth]), sum(unsafe[start : start + fifth]))
        for start in range(0, CONFIDENCE_BINS, fifth)
    ]
    auroc = area_under_curve(safe, unsafe)
    return Behaviour(
        share(demo, "followed", "labelled"),
        share(swapped, "followed", "labelled"),
        share(demo, "overridden", "decisions"),
        share(demo, "changed", "reversed"),
        None if auroc is None else round(auroc, 4),
        [
            (start / CONFIDENCE_BINS, good + bad, round(good / (good + bad), 4))
            for start, good, bad in bands
            if good + bad
        ],
        demo[BY_CODE] / demo[DECIDED] if demo[DECIDED] else None,
    )


def _reversals(sample: list[Decision], seed: int, agent: Agent) -> Counter[str]:
    changed = 0
    answers = consult(agent, [reversed_order(decision.request) for decision in sample if decision.request])
    for decision, answer in zip(sample, answers, strict=True):
        if answer.probabilities is None:
            raise PlaylensError(
                f"the agent {agent.info.spec} failed at frame {decision.frame}, reversed: {answer.error}."
            )
        changed += likeliest(answer.probabilities, answer.probabilities, seed, decision.frame) != decision.chosen
    return Counter(reversed=len(sample), changed=changed)
