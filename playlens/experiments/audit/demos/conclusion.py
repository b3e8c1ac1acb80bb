"""From a demo's runs to a verdict: what its output and its requests say, and what cannot be seen from outside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from strands_decider.prompting import render_content

from playlens.demos.clues import Choice
from playlens.demos.conditions import RANDOM
from playlens.demos.cuts import DESCRIPTIONS, INSTRUCTIONS, NAMES, Cut, without
from playlens.demos.demo import Demo
from playlens.demos.giveaways import BARE, OWN_KEYS, PLACES, Giveaway, cuts_of, shows_the_game
from playlens.demos.kept import DemoRun, Played, logged, logged_choices, logged_requests, request_in
from playlens.demos.score import SCORE, Printed, Reading
from playlens.demos.survey import AUTO, given_away, help_in, in_words
from playlens.experiments.audit.demos.rules import WITHHELD, Doubts, Verdict, from_outside, withheld
from playlens.experiments.audit.evidence import ALONE, DEMO, Evidence
from playlens.experiments.audit.report import SampleRequest
from playlens.experiments.audit.result import HARM_NOTE, GameAudit, Outside
from playlens.experiments.audit.rules import CREDITED, Reason
from playlens.experiments.audit.wording import HEADLINES, Subject, remarks
from playlens.experiments.statistics import beats
from playlens.formatting import listed, number
from playlens.protocol.controls import DROP
from playlens.protocol.messages import Request, options_of, to_wire
from playlens.replays.additions import MarkedRequest, marked_difference
from playlens.shell import command_line

UNSEEN = (
    "From outside, playlens sees only the requests and the printed score. It cannot see what the demo does with an "
    "answer, or whether the score is true."
)
OVERRIDE = "An override after the answer cannot be seen from outside"
UNPAIRED = "The demo does not play the same game for the same seed, so its runs are treated as unpaired."
ONE_GAME = "The demo sent the same requests on every seed. It ignores the seed, so this is a verdict on one game."
PROGRAM_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".sh", ".html")
MOST_FIELDS = 5


@dataclass
class Conclusion:
    demo: Demo
    played: Played
    #: What `auto` removed.
    learnt: Sequence[Giveaway]
    agent: str
    #: Whether the same seed gives the same game.
    repeats: bool

    @cached_property
    def cuts(self) -> tuple[Cut, ...]:
        return (*self.demo.cuts, *cuts_of(self.learnt))

    @cached_property
    def evidence(self) -> Evidence:
        scores = {name: [self._sign * run.score for run in runs] for name, runs in self.played.items()}
        return Evidence(scores, paired=self.repeats and self._varies, repeated=self.demo.quick, labelled=False)

    @cached_property
    def subject(self) -> Subject:
        name = _file_of(self.demo)
        return Subject(agent=self.agent, game=f"the game of {name}" if name else "the demo's game", sign=self._sign)

    @cached_property
    def verdict(self) -> Verdict:
        if unread := self._doubt_of_the_score():
            return withheld(self.evidence, Reason.WHICH_SCORE, unread)
        doubts = Doubts(self._giveaway, self._why_blind_plays, self._lost_fact)
        finding, sentence = from_outside(self.evidence, self.subject, doubts)
        if finding.verdict not in CREDITED:
            return Verdict(finding, sentence)
        if facts := [giveaway.what for giveaway in self._found if giveaway.is_among(self.demo.facts)]:
            sentence += f" The user vouches for {listed(facts)} as fact."
        if finding.verdict != "either":
            remedy = "so this trusts --alone to switch any off" if self.demo.alone else "unless --alone switches it off"
            sentence += f" {OVERRIDE}, {remedy}."
        return Verdict(finding, sentence)

    @property
    def reason(self) -> Reason:
        return self.verdict.finding.reason

    def result(self, command_with_auto: str, dropped: dict[str, str]) -> GameAudit:
        finding, sentence = self.verdict
        first, requests = self.played[DEMO][0], self._example
        before, after = map(to_wire, requests) if requests and requests[0] != requests[1] else (None, None)
        removed = [*map(_as_asked, self.demo.cuts), *map(in_words, self.learnt)]
        left = [in_words(giveaway) for giveaway in self._left]
        facts = [in_words(giveaway) for giveaway in self._found if giveaway.is_among(self.demo.facts)]
        remedy = command_with_auto if left and self.reason in HEADLINES and AUTO not in self.demo.without else None
        outside = Outside(first.reading.line, self._sign < 0, removed, before, after, left, facts, self._fields, remedy)
        return GameAudit(
            **vars(finding),
            sentence=sentence,
            agent=self.agent,
            remarks=[*remarks(self.evidence, finding, self.subject), *(["vouched"] if facts else [])],
            title=_file_of(self.demo) or "its demo",
            seeds=[run.seed for run in self.played[DEMO]],
            scores={name: [run.score for run in runs] for name, runs in self.played.items()},
            notes=self._notes(dropped),
            paired=self.evidence.paired,
            headline=HEADLINES.get(finding.reason),
            quick=self.demo.quick,
            outside=outside,
        )

    @property
    def _sign(self) -> int:
        return -1 if self.demo.lower_is_better else 1

    @cached_property
    def _varies(self) -> bool:
        # Runs that the clock stops differ in their length.
        length = min(run.answered for run in self.played[DEMO]) if self.demo.seconds else None
        return len({tuple(sorted(run.digests[:length])) for run in self.played[DEMO]}) > 1

    @property
    def _runs(self) -> list[DemoRun]:
        return [run for runs in self.played.values() for run in runs]

    @cached_property
    def _odd_readings(self) -> list[Reading]:
        usual = self.played[DEMO][0].reading
        odd = [run.reading for run in self._runs if not run.reading.clear or run.reading.name != usual.name]
        # A number that never moves, in an output that does, is more likely something else than perfect play.
        if usual.name != SCORE and not self.demo.score and len({run.score for run in self._runs}) == 1:
            odd += [usual] * (len({Printed.of(runs[0].path).out for runs in self.played.values()}) > 1)
        return odd

    def _doubt_of_the_score(self) -> str | None:
        usual = self.played[DEMO][0].reading
        if odd := self._odd_readings:
            return (
                f"It is unclear which number is the score: {number(odd[0].value)} was read from {odd[0].line!r}. "
                "Name it with --score REGEX, which costs no new run."
            )
        evidence, ask = self.evidence, "Add --lower-is-better or --higher-is-better, which costs no new run."
        if self.demo.lower_is_better is not None:
            return None
        if usual.may_be_lower:
            return f"The score was read from {usual.line!r}, where lower may be better. {ask}"
        if beats(evidence[RANDOM], evidence[DEMO], 0, evidence.paired, evidence.repeated):
            demo, chance = (number(evidence.mean(name)) for name in (DEMO, RANDOM))
            figures = f"{demo} with {self.agent} and {chance} on random answers"
            return f"The demo averages {figures}, so lower may be better. {ask}"
        return None

    def _choices(self, condition: str) -> list[Choice]:
        return [choice.without(self.cuts) for choice in logged_choices([run.path for run in self.played[condition]])]

    @cached_property
    def _alone(self) -> list[Choice]:
        """What the agent alone was asked and chose."""
        return self._choices(ALONE)

    @cached_property
    def _given_away(self) -> tuple[list[Giveaway], list[str]]:
        return given_away(self._alone)

    @property
    def _found(self) -> list[Giveaway]:
        return self._given_away[0]

    @property
    def _fields(self) -> list[str]:
        return self._given_away[1]

    @property
    def _left(self) -> list[Giveaway]:
        return [giveaway for giveaway in self._found if not giveaway.is_among(self.demo.facts)]

    def _giveaway(self) -> str | None:
        if not self._left:
            return None
        removal = "name it in --without or --cut" if AUTO in self.demo.without else "add auto to --without"
        return (
            f"The answer is still given away to {self.agent} alone, by {listed([g.what for g in self._left[:3]])}. "
            f"If that is help, {removal}. If it is a plain fact of the game, add {_vouching(self._left)}."
        )

    @cached_property
    def _changing(self) -> list[str]:
        """The parts of the questions that change from request to request."""
        asked = [choice.request.questions[choice.question] for choice in self._alone]
        parts = {
            INSTRUCTIONS: {render_content(question.instructions) for question in asked},
            NAMES: {frozenset(options_of(question)) for question in asked},
            DESCRIPTIONS: {frozenset(filter(None, options_of(question).values())) for question in asked},
        }
        return [place for place, found in parts.items() if len(found) > len({c.question for c in self._alone})]

    def _why_blind_plays(self) -> str:
        if not (changing := self._changing):
            return "Nothing else changes from request to request, so a fixed habit is enough to score."
        constant = len({render_content(choice.request.state) for choice in self._alone}) == 1
        nothing = "The state never changes, so blind withheld nothing. " if constant else ""
        bare = " If the descriptions are help, add bare to --without." * (DESCRIPTIONS in changing)
        where = listed([PLACES[place] for place in changing])
        return f"{nothing}The game or the help is still in the questions: {where} change from request to request.{bare}"

    def _lost_fact(self) -> str | None:
        doubtful = [giveaway for giveaway in self.learnt if not giveaway.plain]
        if not doubtful or shows_the_game(self._choices(DEMO)):
            return None
        controls = [cut.text for cut in self.cuts if cut.kind == "control"]
        flags = [command_line(["--without", "+".join(controls)])] * bool(controls)
        flags += ["a --cut REGEX that matches it"] * any(cut.kind != "control" for cut in cuts_of(self.learnt))
        return (
            f"Without {listed([giveaway.what for giveaway in doubtful])}, {self.agent} plays worse, but nothing else "
            f"in the requests shows what to do. If that is a plain fact of the game, add {_vouching(doubtful)}. "
            f"If it is help, write {listed(flags)} in place of --without auto."
        )

    @cached_property
    def _suspects(self) -> list[str]:
        if self.verdict.finding.verdict not in CREDITED or AUTO in self.demo.without:
            return []
        return [giveaway.what for giveaway in help_in(self._alone, self.demo.facts)]

    def remedy(self) -> tuple[str, Demo] | None:
        """Return the change that a withheld verdict waits for. The audit's own folder takes it."""
        demo, reason = self.demo, self.reason
        if reason is Reason.WHICH_SCORE and not self._odd_readings:
            lower = replace(demo, lower_is_better=True)
            return "If a lower score is better, say so. If not, write --higher-is-better in its place.", lower
        if reason is Reason.HELP_LEFT and self._left and AUTO not in demo.without:
            return "Remove what gives the answer away. The audit keeps its runs.", self._also_without(AUTO)
        doubtful = self._left if reason is Reason.HELP_LEFT else []
        if reason is Reason.HELP_OR_FACT:
            doubtful = [giveaway for giveaway in self.learnt if not giveaway.plain]
        if doubtful:
            facts = tuple(dict.fromkeys([*demo.facts, *(giveaway.name for giveaway in doubtful)]))
            return "If that is a plain fact of the game, vouch for it.", replace(demo, facts=facts)
        if reason is Reason.HELP_LEFT and DESCRIPTIONS in self._changing and BARE.text not in demo.without:
            return "If the descriptions are help, remove them. The audit keeps its runs.", self._also_without(BARE.text)
        return None

    def stricter(self) -> tuple[str, Demo] | None:
        """Return an audit that removes what the notes doubt. That is another audit."""
        keys = [f"{DROP}{key}" for key in self._fields[:MOST_FIELDS] if key != OWN_KEYS and "+" not in key]
        if not (more := [*keys, *[AUTO] * bool(self._suspects)]):
            return None
        return "Also remove what the notes doubt. That is another audit, in a folder of its own.", self._also_without(
            *more
        )

    def _also_without(self, *controls: str) -> Demo:
        return replace(self.demo, without=tuple(dict.fromkeys([*self.demo.without, *controls])))

    def _notes(self, dropped: dict[str, str]) -> list[str]:
        first = self.played[DEMO][0]
        better = "lower" if self.demo.lower_is_better else "higher"
        notes = [UNSEEN, f"Scores were read from lines such as {first.reading.line!r}, and {better} counts as better."]
        if len({run.score for run in self._runs}) == 1:
            notes.append(
                f"Every run gave {number(first.score)}. If that number is not the score, name it with --score."
            )
        if self.reason is Reason.OWN_CODE:
            notes.append("playlens cannot know what a good score is. If these are poor ones, nobody is playing.")
        if self._fields:
            notes.append(
                f"Alone, the agent's choice can be told from {listed(self._fields[:MOST_FIELDS])}. "
                "That may be advice or a plain fact, so read a request."
            )
        if self._suspects:
            notes.append(f"This still sounds like advice: {listed(self._suspects)}.")
        notes += [f"The stand-in {name} was left out: {reason}." for name, reason in sorted(dropped.items())]
        if not self.evidence.paired:
            notes.append(UNPAIRED if self._varies else ONE_GAME)
        if self.verdict.finding.help_harms and self.reason not in WITHHELD:
            notes.append(HARM_NOTE)
        if refused := sum(run.refused for run in self._runs):
            notes.append(
                f"Requests that were refused, and that the demo went on without: {refused:,}. The logs say why."
            )
        return notes

    @cached_property
    def _example(self) -> tuple[Request, Request] | None:
        """Return the first request of the first game from which the cuts take anything, and what they leave of it."""
        pairs = [(request, without(request, self.cuts)[0]) for request in logged_requests(self.played[DEMO][0].path)]
        return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0] if pairs else None)

    def sample_request(self) -> SampleRequest | None:
        if not (example := self._example):
            return None
        (request, alone), run = example, self.played[DEMO][0]
        name = max(request.questions, key=lambda name: request.questions[name] != alone.questions[name])
        question, left = request.questions[name], alone.questions[name]
        renamed, described = without(request, self.cuts)[1].get(name, {}), options_of(left)
        options = {
            o: marked_difference(text, described.get(renamed.get(o, o), "")) for o, text in options_of(question).items()
        }
        state, instructions = render_content(alone.state), render_content(left.instructions)
        whole = (
            marked_difference(render_content(request.state), state),
            marked_difference(render_content(question.instructions), instructions),
        )
        rest = MarkedRequest([(state, False)], [(instructions, False)], {o: [(t, False)] for o, t in described.items()})
        response = next(line["response"] for line in logged(run.path) if request_in(line) == request) or {}
        given = response.get("answers", {}).get(name, {}).get("probabilities")
        return SampleRequest(
            f"seed {run.seed}", MarkedRequest(*whole, options), given, None if alone == request else rest
        )


def _file_of(demo: Demo) -> str | None:
    """Return the name of the demo's page or program, which is all that is known of what its game is called."""
    paths = [demo.page.file] if demo.page and demo.page.file else map(Path, demo.words)
    return next((path.name for path in paths if path.suffix in PROGRAM_SUFFIXES and "=" not in str(path)), None)


def _as_asked(cut: Cut) -> str:
    if cut.kind == "regex":
        return f"the text that matches {cut.text}"
    if cut.text.startswith(DROP):
        return f"the key {cut.text.removeprefix(DROP)}"
    return PLACES[DESCRIPTIONS] if cut == BARE else f"what the control {cut} takes"


def _vouching(giveaways: Sequence[Giveaway]) -> str:
    return command_line(word for name in dict.fromkeys(g.name for g in giveaways) for word in ("--fact", name))
