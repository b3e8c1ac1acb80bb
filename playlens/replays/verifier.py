"""Playing one replay again, to find the first frame where it is not what it claims."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from playlens.agents.contract import Agent
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode
from playlens.episodes.setup import Setup
from playlens.games.pool import GamePool
from playlens.games.registry import entry_of
from playlens.replays import checks
from playlens.replays.answer_check import AnswerCheck
from playlens.replays.format import Header, Result
from playlens.replays.games import check_same_game
from playlens.replays.phases import assist_over, clock_over, view_over
from playlens.replays.reader import ReplayFile
from playlens.replays.stepper import Mismatch, Step, Stepper, likely_cause
from playlens.replays.tally import Tally
from playlens.views.describers import check_view
from playlens.views.view import view_of


@dataclass(frozen=True)
class Verification:
    """`ok` means that nothing differs. Otherwise `frame` is the first that does, and `problem` says how."""

    path: Path
    ok: bool
    frame: int | None
    problem: str | None
    #: False where a user's game has lost the words that it had, so only actions and the score were checked.
    requests_checked: bool
    answers_checked: bool
    #: The agent, help and clock, as the decisions show them.
    played: str
    #: What was rebuilt and compared, and what no check here could prove.
    checked: list[str]
    authors_word: list[str]
    warnings: list[str]

    @property
    def status(self) -> Literal["ok", "partly checked", "differs"]:
        return "differs" if not self.ok else "ok" if self.requests_checked else "partly checked"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path), "status": self.status}


def verify_replay(replay: ReplayFile, setup: Setup, games: GamePool, agent: Agent | None = None) -> Verification:
    """This makes one pass over the file. `setup` is its header, with any view of the user's own as they named it."""
    return _Verifier(replay, setup, games, agent).run()


class _Verifier:
    def __init__(self, replay: ReplayFile, setup: Setup, games: GamePool, agent: Agent | None) -> None:
        self._path, self._header, self._lines = replay.path, replay.header, replay.lines()
        (game,) = games.first(1)
        check_same_game(replay, game)
        check_view(view_of(setup.view), game, replay.header.game)
        self._episode = Episode(game, setup, replay.header.seed, games.spares())
        self._same_words = replay.header.text_version == game.text_version
        self._answers = AnswerCheck(agent, replay.header.agent) if agent else None
        self._tally = Tally(replay.header)
        self._result: Result | None = None
        self._warnings: dict[str, str] = {}

    def run(self) -> Verification:
        header, answers, mismatches = self._header, self._answers, []
        try:
            self._play_again()
        except Mismatch as mismatch:
            mismatches.append(Mismatch(mismatch.frame, mismatch.problem + likely_cause(header)))
            # A damaged line further on is an error, whatever differs before it.
            while self._next_decision():
                pass
        if answers and (differing := answers.finish()):
            mismatches.append(differing)
        first = min(mismatches, key=lambda mismatch: mismatch.frame, default=None)
        phases, frames = self._tally.phases, self._episode.frame
        view = f", {views}" if (views := view_over(phases, frames, header.history)) else ""
        tally = self._tally
        errors = f", errors for {tally.errors:,} of {tally.requests:,} requests" if tally.errors else ""
        if not (tally.answers or tally.decisions):
            errors += ", no answers"
        return Verification(
            self._path,
            first is None,
            first.frame if first else None,
            first.problem if first else None,
            self._same_words,
            bool(answers and answers.compared),
            f"{header.agent.name}, {assist_over(phases, frames)}, {clock_over(phases, frames)}{view}{errors}",
            *self._scope(),
            list(self._warnings.values()),
        )

    def _play_again(self) -> None:
        header, episode = self._header, self._episode
        _check_words_existed(header, episode.game.text_version)
        checks.check_header(header)
        for step, decision in Stepper(episode, header, self._next_decision).steps():
            if step is Step.ACTED:
                if self._same_words:
                    checks.act_again(episode, decision)
                else:
                    checks.check_choice(episode, decision)
                continue
            checks.take_up_switches(episode, header, decision)
            checks.check_roles(episode, header, decision)
            checks.check_clock(episode, decision)
            for kind, doubt in checks.doubts(episode, decision):
                if header.format_version > 1:
                    raise Mismatch(decision.frame, doubt)
                self._warnings.setdefault(kind, f"at frame {decision.frame} {doubt}. {checks.FORMAT_1_EXCUSES[kind]}")
            if self._same_words:
                request = checks.ask_again(episode, header, decision)
                if self._answers and request and request.images:
                    self._answers.add(decision, request)
        if self._result:
            checks.check_result(episode, self._result)

    def _next_decision(self) -> Decision | None:
        for line in self._lines:
            if isinstance(line, Result):
                self._result = line
                continue
            self._tally.add(line)
            # One with pictures holds only their digests, so it is asked once they have been drawn again.
            if self._answers and line.request and not line.request.images:
                self._answers.add(line, line.request)
            return line
        return None

    def _scope(self) -> tuple[list[str], list[str]]:
        """Return what was checked, and what is the author's word."""
        answers = self._answers
        claims = {
            "the game's course": True,
            "the score and ending": self._result is not None,
            "every request and label": self._same_words,
            "the help and the clock": self._same_words,
            "that the answers are this agent's": bool(answers and answers.compared and not self._tally.errors),
            "the agent's revision": bool(answers and answers.same_revision),
            "the agent's name": bool(answers and answers.same_name),
            "timings and errors": False,
            "that this run was not picked from many, or cut short": False,
        }
        return [claim for claim, checked in claims.items() if checked], [
            c for c, checked in claims.items() if not checked
        ]


def _check_words_existed(header: Header, current: int) -> None:
    """Our games keep every version of their words. A user's may have lost its older ones."""
    lost = entry_of(header.game) is None and header.text_version < current
    if header.text_version != current and not lost:
        advice = "; if it is newer, upgrade" if header.text_version > current else ""
        raise Mismatch(0, f"it claims version {header.text_version} of the game's words, which is unknown{advice}")
