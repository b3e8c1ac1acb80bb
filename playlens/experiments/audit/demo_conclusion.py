"""From a demo's runs to a verdict, and what cannot be seen from outside."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from statistics import fmean

from strands_decider.prompting import render_content

from playlens.demos.runs import DemoRun, logged, logged_requests
from playlens.demos.survey import survey_of
from playlens.experiments.audit.report import SampleRequest
from playlens.experiments.audit.result import HARM_NOTE, GameAudit
from playlens.experiments.audit.verdict import DEMO, MODEL_FROM, Finding, judge
from playlens.experiments.statistics import beats, mean_interval
from playlens.formatting import number
from playlens.protocol.controls import apply_controls
from playlens.protocol.messages import options_of
from playlens.replays.additions import Marked, MarkedRequest

RANDOM, BLIND = "random", "blind"
#: Random answers play well if they are shown to reach this share of the best score in any run.
WELL_FROM = 0.75
OWN_CODE = "The demo's own code is playing"
UNSEEN = (
    "From outside, playlens sees only the requests and the printed score. It cannot see what the demo does with an "
    "answer, whether the score is true, or any help that was not removed. There is no replay to verify."
)
UNPAIRED = "The demo does not play the same game for the same seed, so its runs are treated as unpaired."
ONE_GAME = "The demo sent the same requests on every seed. It ignores the seed, so this is a verdict on one game."


def conclude(runs: Mapping[str, Sequence[DemoRun]], without: Sequence[str], agent: str, repeats: bool) -> GameAudit:
    """`repeats` says that the same seed gives the same game."""
    scores, first = {name: [run.score for run in found] for name, found in runs.items()}, runs[DEMO][0]
    varies = len({tuple(sorted(run.digests())) for run in runs[DEMO]}) > 1
    paired = repeats and varies
    finding, headline = _from_outside(judge(scores, labelled=False, agent=agent, paired=paired), scores, without, agent)
    notes = [UNSEEN, f"Scores were read from lines such as {first.line!r}, and higher counts as better."]
    if len({score for found in scores.values() for score in found}) == 1:
        notes.append(f"Every run gave {number(first.score)}. If that number is not the score, name it with --score.")
    if headline == OWN_CODE:
        notes.append("playlens cannot know what a good score is. If these are poor ones, nobody is playing.")
    requests = list(logged_requests(first.path))
    left = [apply_controls(request, without) for request in requests]
    if left == requests and finding.verdict == "model":
        doubt = "But nothing was removed from its requests, so this holds only if they give no help."
        finding = replace(finding, sentence=f"{finding.sentence} {doubt}")
    if left and (suspects := survey_of(left).suggestion):
        notes.append(
            f"Some of what the agent is told alone still looks like advice. Try adding {suspects} to --without."
        )
    if not paired:
        notes.append(UNPAIRED if varies else ONE_GAME)
    if finding.help_harms:
        notes.append(HARM_NOTE)
    if refused := sum(run.refused for found in runs.values() for run in found):
        notes.append(f"Requests that were refused, and that the demo went on without: {refused:,}. The logs say why.")
    seeds = [run.seed for run in runs[DEMO]]
    return GameAudit(
        **vars(finding), seeds=seeds, scores=scores, notes=notes, behaviour=None, paired=paired, headline=headline
    )


def _from_outside(
    finding: Finding, scores: Mapping[str, list[float]], without: Sequence[str], agent: str
) -> tuple[Finding, str | None]:
    """Here chance is the demo itself on random answers, so it may be good play. Returns a headline too, if need be."""
    demo, chance, blind = (fmean(scores[name]) for name in (DEMO, RANDOM, BLIND))
    figures = f"it averages {number(chance)} on random answers, and {number(demo)} on those of {agent}"
    unjudged = replace(finding, verdict="inconclusive", kept=None, interval=(None, None), more_seeds=None)
    if _plays_well_at_random(scores) and not finding.help_harms:
        if not beats(scores[DEMO], scores[RANDOM], 0):
            return replace(unjudged, verdict="code", sentence=f"{OWN_CODE}: {figures}.", interval=None), OWN_CODE
        sentence = (
            f"{OWN_CODE} for the most part, if its scores start from 0: {figures}. "
            "If they start higher, make it print only the points that it earns."
        )
        return replace(unjudged, sentence=sentence), f"{OWN_CODE}, if scores start from 0"
    if finding.verdict == "chance":
        lower = "If lower scores are better, make the demo print them with a minus sign."
        doubt = lower if beats(scores[RANDOM], scores[DEMO], 0) else "If that is good play, it is the demo's own code."
        return replace(finding, sentence=f"The demo scores no better with its model: {figures}. {doubt}"), None
    if (finding.kept or 0) >= MODEL_FROM and "bare" not in without and blind - chance >= MODEL_FROM * (demo - chance):
        sentence = (
            f"The demo scores as well when {agent} cannot see the game, so the help is still in the questions. "
            "Add bare to --without."
        )
        return replace(unjudged, sentence=sentence), "Some of the help was not removed"
    return finding, None


def sample_request(run: DemoRun, without: Sequence[str]) -> SampleRequest | None:
    """Return the run's first request from which `without` takes something, with that marked."""
    for request, line in zip(logged_requests(run.path), logged(run.path), strict=True):
        if (alone := apply_controls(request, without)) == request:
            continue
        name = max(request.questions, key=lambda name: request.questions[name] != alone.questions[name])
        question, left = request.questions[name], options_of(alone.questions[name])
        options = {option: [(text, text != left[option])] for option, text in options_of(question).items()}
        state = _removed_lines(render_content(request.state), render_content(alone.state))
        marked = MarkedRequest(state, [(render_content(question.instructions), False)], options)
        answer = (line["response"] or {}).get("answers", {}).get(name, {})
        return SampleRequest(f"seed {run.seed}", marked, answer.get("probabilities"))
    return None


def _plays_well_at_random(scores: Mapping[str, list[float]]) -> bool:
    """Nobody has told us what a good score is, so this goes by the scores' own best, or by answers changing nothing."""
    best, (low, _) = max(map(max, scores.values())), mean_interval(scores[RANDOM]) or (0, 0)
    unmoved = all(found == scores[RANDOM] for found in scores.values()) and any(scores[RANDOM])
    return unmoved or (best > 0 and low >= WELL_FROM * best)


def _removed_lines(whole: str, rest: str) -> Marked:
    lines = whole.splitlines(keepends=True)
    # In JSON, the line before one that goes may lose its comma.
    before, after = ([line.rstrip(",") for line in text.splitlines()] for text in (whole, rest))
    matcher = SequenceMatcher(None, before, after)
    return [
        ("".join(lines[start:end]), kind != "equal") for kind, start, end, _, _ in matcher.get_opcodes() if end > start
    ]
