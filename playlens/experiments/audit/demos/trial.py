"""Which runs of someone's demo an audit rests on, and in what order. `audit` and `verify` both go this way."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from playlens.demos.conditions import FIRST, LAST, RANDOM, UNSURE, DemoCondition
from playlens.demos.cuts import Cut, without
from playlens.demos.demo import Demo
from playlens.demos.giveaways import Giveaway, cuts_of
from playlens.demos.kept import DemoRun, Played, logged_choices, logged_requests
from playlens.demos.runs import Runs
from playlens.demos.survey import AUTO, help_in, in_words, survey_of
from playlens.episodes.seeds import format_seeds
from playlens.errors import InputError, shorten
from playlens.experiments.audit.demos.conclusion import Conclusion
from playlens.experiments.audit.demos.rules import DEMO_RANDOM, STAND_INS
from playlens.experiments.audit.evidence import ALONE, BLIND, DEMO
from playlens.experiments.audit.looks import seed_counts, until_settled
from playlens.experiments.audit.rules import CODE_UP_TO, Reason
from playlens.protocol.controls import DROP

#: A second run on random answers, made only if nothing else shows whether a seed repeats its game.
AGAIN = "again"
#: In a folder that a release began: its runs of `alone`, `blind` and `random`, which had no shuffle or full confidence.
RELEASED = "released"

log = logging.getLogger("playlens")


def learnt_from(demo: Demo, runs: Sequence[Path]) -> list[Giveaway]:
    return help_in([choice.without(demo.cuts) for choice in logged_choices(runs)], demo.facts)


class Trial:
    """Decides which runs are made.

    `history` has `removals`, with an entry for each set of runs of the agent alone, and `learnt`, which is what `auto`
    found. `keep` is called whenever that has changed, and before any run that rests on the change.
    """

    def __init__(
        self, demo: Demo, agent: str, runs: Runs, history: dict[str, Any], keep: Callable[[], None] = lambda: None
    ) -> None:
        self._demo, self._agent, self._runs, self._history, self._keep = demo, agent, runs, history, keep
        removals = history["removals"]
        self._as_shown = DemoCondition(DEMO, released=bool(removals) and removals[0][0] == RELEASED)

    def concluded(self, seeds: Sequence[int]) -> Conclusion:
        self._check_the_first(self._runs.get([self._as_shown], seeds[:1])[DEMO][0])

        def look(count: int) -> tuple[Conclusion, Reason]:
            conclusion = self._on(seeds[:count])
            return conclusion, conclusion.reason

        found = until_settled(seed_counts(len(seeds), self._demo.quick), look)
        assert found is not None
        return found

    def _on(self, seeds: Sequence[int]) -> Conclusion:
        demo, learnt = self._demo, self._learnt(seeds)
        cuts = (*demo.cuts, *cuts_of(learnt))
        as_released = self._history["removals"] == [[RELEASED, "+".join(map(str, cuts))]]
        if as_released and not demo.alone:
            conditions = [DemoCondition(ALONE, None, cuts), DemoCondition(RANDOM, RANDOM)]
            conditions += [DemoCondition(BLIND, None, (Cut("control", BLIND),))]
            found = self._play([condition._replace(released=True) for condition in conditions], seeds, learnt)
            if not _may_have_been_helped(found):
                return found
        alone = DemoCondition(ALONE, None, cuts, unaided=True, other_command=True, suffix=self._suffix(cuts))
        conditions = [alone, alone._replace(name=RANDOM, stand_in=RANDOM, cuts=())]
        blind = alone._replace(name=BLIND, cuts=(*cuts, Cut("control", BLIND)))
        if demo.quick:
            found = self._play(conditions, seeds, learnt)
            if found.evidence.share(ALONE) <= CODE_UP_TO:
                return found
        return self._play([*conditions, blind], seeds, learnt)

    def _play(self, own: Sequence[DemoCondition], seeds: Sequence[int], learnt: Sequence[Giveaway]) -> Conclusion:
        stand_ins = [DemoCondition(name, name) for name in (UNSURE, FIRST, LAST)]
        stand_ins += [DemoCondition(DEMO_RANDOM, RANDOM, unaided=True)] if self._demo.alone else []
        conditions = [self._as_shown, *own, *stand_ins]
        if all(run.score == run.seed for runs in self._runs.get(conditions, seeds[:2]).values() for run in runs):
            raise InputError("the number that was read as the score is the seed. Name the score with --score REGEX.")
        played = self._runs.get(conditions, seeds)
        chance = next(condition for condition in own if condition.name == RANDOM)
        return Conclusion(
            self._demo, played, learnt, self._agent, self._demo.is_seeded and self._repeats(played, chance)
        )

    def _learnt(self, seeds: Sequence[int]) -> list[Giveaway]:
        """It is found once, so that more seeds go without the same."""
        if AUTO not in self._demo.without:
            return []
        asked = [self._demo.removal["without"], list(self._demo.cut), list(self._demo.facts)]
        if (self._history["learnt"] or {}).get("for") != asked:
            found = learnt_from(self._demo, [run.path for run in self._runs.get([self._as_shown], seeds)[DEMO]])
            self._history["learnt"] = {
                "for": asked,
                "seeds": format_seeds(seeds),
                "found": _as_stored(list(map(asdict, found))),
            }
            self._keep()
            log.info(f"auto found {'; '.join(map(in_words, found)) or 'nothing to remove'}.")
        return list(map(Giveaway.stored, self._history["learnt"]["found"]))

    def _suffix(self, cuts: Sequence[Cut]) -> str:
        removals, removal = self._history["removals"], _as_stored([cuts, self._demo.removal["alone"]])
        if removal not in removals:
            removals.append(removal)
            self._keep()
        return f"-{index + 1}" if (index := removals.index(removal)) else ""

    def _check_the_first(self, run: DemoRun) -> None:
        """An experiment that changes nothing would read as a finding."""
        requests = list(logged_requests(run.path))
        for cut in self._demo.cuts if not self._demo.alone else ():
            if (cut.kind == "regex" or cut.text.startswith(DROP)) and all(without(r, [cut])[0] == r for r in requests):
                if cut.kind == "regex":
                    raise InputError(
                        f"--cut {shorten(cut.text)!r} matches nothing in the demo's first game. Change it."
                    )
                keys = shorten(", ".join(survey_of(requests).keys), 200)
                found = (
                    f"The keys are: {keys}. Change --without" if keys else "Its states have no keys, so use --cut REGEX"
                )
                raise InputError(f"{cut} removes nothing from the demo's first game. {found}.")
        log.info(
            f"The first run made {run.answered:,} requests, and its score is {run.score:g}, from: {run.reading.line}"
        )

    def _repeats(self, played: Played, chance: DemoCondition) -> bool:
        """Return whether a seed gives the same game each time.

        A game's first request comes before any answer could change it. Where every game opens alike, or threads may
        have raced to ask first, one is played again on the same answers.
        """
        alike = [played[name] for name in ((ALONE, RANDOM) if self._demo.alone else played)]
        openings = [{tuple(run.digests[:1]) for run in same_seed} for same_seed in zip(*alike, strict=True)]
        if all(len(found) == 1 for found in openings) and len(set().union(*openings)) > 1:
            return True
        longest = max(played[RANDOM], key=lambda run: run.answered)
        (again,) = self._runs.get([chance._replace(name=AGAIN)], [longest.seed])[AGAIN]
        return sorted(again.digests) == sorted(longest.digests)


def _may_have_been_helped(found: Conclusion) -> bool:
    """Without help from the order or a fallback, a release's `alone` is as good as today's."""
    evidence = found.evidence
    others = [evidence.share(name) for name in (*STAND_INS, BLIND) if name in evidence]
    return evidence.share(ALONE) > CODE_UP_TO and max(others) > CODE_UP_TO


def _as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value))
