"""From a demo's runs to a verdict, and what cannot be seen from outside."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from statistics import fmean

from strands_decider.prompting import render_content

from playlens.experiments.audit.outside.runs import DemoRun, logged, logged_requests
from playlens.experiments.audit.result import HARM_NOTE, GameAudit
from playlens.experiments.audit.specimen import Specimen
from playlens.experiments.audit.verdict import DEMO, MODEL_FROM, Finding, judge
from playlens.experiments.statistics import mean_interval
from playlens.protocol.controls import apply_controls
from playlens.protocol.messages import ChoiceQuestion, options_of
from playlens.replays.additions import Marked, MarkedRequest
from playlens.video.wording import number

RANDOM, BLIND = "random", "blind"
#: Random answers play well if they are shown to reach this share of the best score in any run.
WELL_FROM = 0.75
OWN_CODE = "The demo's own code is playing"
UNSEEN = (
    "From outside, playlens sees only the requests and the printed score. It cannot see what the demo does with an "
    "answer, whether the score is true, or help that {} leaves in. There is no replay to verify."
)
UNPAIRED = "The demo does not play the same game for the same seed, so its runs are treated as unpaired."
ONE_GAME = "The demo sent the same requests on every seed. It ignores the seed, so this is a verdict on one game."


def conclude(runs: Mapping[str, Sequence[DemoRun]], without: Sequence[str], agent: str, repeats: bool) -> GameAudit:
    """`repeats` says that the same seed gives the same game."""
    scores = {name: [run.score for run in found] for name, found in runs.items()}
    varies = len({tuple(run.digests()) for run in runs[DEMO]}) > 1
    paired = repeats and varies
    finding = judge(scores, labelled=False, agent=agent, paired=paired)
    notes = [UNSEEN.format("+".join(without))] + [UNPAIRED if varies else ONE_GAME] * (not paired)
    demo, chance, blind = (fmean(scores[name]) for name in (DEMO, RANDOM, BLIND))
    headline = None
    if _plays_well_at_random(scores) and not finding.help_harms:
        finding, headline = _own_code(finding, agent, demo, chance), OWN_CODE
        notes.append(
            f"playlens cannot know what a good score is. If {number(chance)} is a poor one, nobody is playing."
        )
    elif finding.verdict == "chance":
        sentence = (
            f"The demo scores no better with {agent} than on random answers: {number(demo)} against {number(chance)}. "
            "If that is a good score, the credit goes to the demo's code."
        )
        finding = replace(finding, sentence=sentence)
    elif (finding.kept or 0) >= MODEL_FROM and "bare" not in without and blind - chance >= MODEL_FROM * (demo - chance):
        sentence = (
            f"The demo scores as well when {agent} cannot see the game, so the help is still in the questions. "
            "Add bare to --without."
        )
        finding = replace(
            finding, verdict="inconclusive", sentence=sentence, kept=None, interval=(None, None), more_seeds=None
        )
        headline = "Some of the help was not removed"
    if refused := sum(run.refused for found in runs.values() for run in found):
        notes.append(f"Requests that were refused, and that the demo went on without: {refused:,}. The logs say why.")
    notes += [HARM_NOTE] * finding.help_harms
    seeds = [run.seed for run in runs[DEMO]]
    return GameAudit(
        **vars(finding), seeds=seeds, scores=scores, notes=notes, behaviour=None, paired=paired, headline=headline
    )


def specimen_of(run: DemoRun, without: Sequence[str]) -> Specimen | None:
    """Its first request from which `without` takes something, with that marked."""
    for request, line in zip(logged_requests(run.path), logged(run.path), strict=True):
        if (alone := apply_controls(request, without)) == request:
            continue
        name = max(request.questions, key=lambda name: isinstance(request.questions[name], ChoiceQuestion))
        question, left = request.questions[name], options_of(alone.questions[name])
        options = {option: [(text, text != left[option])] for option, text in options_of(question).items()}
        state = _removed_lines(render_content(request.state), render_content(alone.state))
        marked = MarkedRequest(state, [(render_content(question.instructions), False)], options)
        answer = (line["response"] or {}).get("answers", {}).get(name, {})
        return Specimen(f"seed {run.seed}", marked, answer.get("probabilities"))
    return None


def _plays_well_at_random(scores: Mapping[str, list[float]]) -> bool:
    """Nobody has told us what a good score is, so this goes by the scores' own best, or by answers changing nothing."""
    best, (low, _) = max(map(max, scores.values())), mean_interval(scores[RANDOM]) or (0, 0)
    unmoved = all(found == scores[RANDOM] for found in scores.values()) and any(scores[RANDOM])
    return unmoved or (best > 0 and low >= WELL_FROM * best)


def _own_code(finding: Finding, agent: str, demo: float, chance: float) -> Finding:
    sentence = f"{OWN_CODE}: it averages {number(chance)} on random answers, and {number(demo)} on those of {agent}."
    return replace(finding, verdict="code", sentence=sentence, kept=None, interval=None, more_seeds=None)


def _removed_lines(whole: str, rest: str) -> Marked:
    lines = whole.splitlines(keepends=True)
    # In JSON, the line before one that goes may lose its comma.
    before, after = ([line.rstrip(",") for line in text.splitlines()] for text in (whole, rest))
    matcher = SequenceMatcher(None, before, after)
    return [
        ("".join(lines[start:end]), kind != "equal") for kind, start, end, _, _ in matcher.get_opcodes() if end > start
    ]
