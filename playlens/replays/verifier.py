"""Playing one replay again, to find the first frame where it is not what it claims."""

from playlens.agents.contract import Agent
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode
from playlens.episodes.setup import Setup
from playlens.games.pool import GamePool
from playlens.games.registry import entry_of
from playlens.replays import checks
from playlens.replays.format import Header, Result
from playlens.replays.games import check_same_game
from playlens.replays.phases import assist_over, clock_over, view_over
from playlens.replays.reader import ReplayFile
from playlens.replays.second_opinion import SecondOpinion
from playlens.replays.stepper import Mismatch, Step, Stepper, likely_cause
from playlens.replays.tally import Tally
from playlens.replays.verification import Verification
from playlens.views.narrators import check_view
from playlens.views.view import view_of


def verify_replay(replay: ReplayFile, setup: Setup, games: GamePool, agent: Agent | None = None) -> Verification:
    """In one pass over the file. `setup` is its header, with any view of the user's own as they named it."""
    return _Verifier(replay, setup, games, agent).run()


class _Verifier:
    def __init__(self, replay: ReplayFile, setup: Setup, games: GamePool, agent: Agent | None) -> None:
        self._path, self._header, self._lines = replay.path, replay.header, replay.lines()
        (game,) = games.first(1)
        check_same_game(replay, game)
        check_view(view_of(setup.view), game, replay.header.game)
        self._episode = Episode(game, setup, replay.header.seed, games.spares())
        self._same_words = replay.header.text_version == game.text_version
        self._opinion = SecondOpinion(agent, replay.header.agent) if agent else None
        self._tally = Tally(replay.header)
        self._result: Result | None = None
        self._warnings: dict[str, str] = {}

    def run(self) -> Verification:
        header, opinion, mismatches = self._header, self._opinion, []
        try:
            self._play_again()
        except Mismatch as mismatch:
            mismatches.append(Mismatch(mismatch.frame, mismatch.problem + likely_cause(header)))
            # A damaged line further on is an error, whatever differs before it.
            while self._next_decision():
                pass
        if opinion and (differing := opinion.finish()):
            mismatches.append(differing)
        first = min(mismatches, key=lambda mismatch: mismatch.frame, default=None)
        phases, frames = self._tally.phases, self._episode.frame
        view = f", {told}" if (told := view_over(phases, frames, header.history)) else ""
        tally = self._tally
        errors = f", errors for {tally.errors:,} of {tally.requests:,} requests" * bool(tally.errors)
        errors += ", no answers" * (not (tally.answers or tally.decisions))
        return Verification(
            self._path,
            first is None,
            first.frame if first else None,
            first.problem if first else None,
            self._same_words,
            bool(opinion and opinion.compared),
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
                if self._opinion and request and request.images:
                    self._opinion.add(decision, request)
        if self._result:
            checks.check_result(episode, self._result)

    def _next_decision(self) -> Decision | None:
        for line in self._lines:
            if isinstance(line, Result):
                self._result = line
                continue
            self._tally.add(line)
            # One with pictures holds only their digests, so it is asked once they have been drawn again.
            if self._opinion and line.request and not line.request.images:
                self._opinion.add(line, line.request)
            return line
        return None

    def _scope(self) -> tuple[list[str], list[str]]:
        """What was checked, and what is the author's word."""
        opinion = self._opinion
        claims = {
            "the game's course": True,
            "the score and ending": self._result is not None,
            "every request and label": self._same_words,
            "the help and the clock": self._same_words,
            "that the answers are this agent's": bool(opinion and opinion.compared and not self._tally.errors),
            "the agent's revision": bool(opinion and opinion.same_revision),
            "the agent's name": bool(opinion and opinion.same_name),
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
        advice = "; if it is newer, upgrade" * (header.text_version > current)
        raise Mismatch(0, f"it claims version {header.text_version} of the game's words, which is unknown{advice}")
