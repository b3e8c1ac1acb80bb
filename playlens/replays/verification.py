"""Playing one replay again, to find the first frame where it is not what it claims."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from playlens.agents.contract import Agent
from playlens.episodes.answer import Answer
from playlens.episodes.assists import part_needed
from playlens.episodes.clock import delay_frames
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Conditions, Episode, likeliest
from playlens.errors import shorten
from playlens.games.contract import frame_rate
from playlens.games.pool import GamePool
from playlens.protocol.messages import ACTION, Request, fault_in_probabilities, options_of, to_wire
from playlens.replays.format import Header, Result
from playlens.replays.games import check_same_game
from playlens.replays.reader import ReplayFile
from playlens.replays.second_opinion import SecondOpinion
from playlens.replays.stepper import Mismatch, Step, Stepper, likely_cause


@dataclass(frozen=True)
class Verification:
    """If not `ok`, `frame` is the first that differs and `problem` says how."""

    path: Path
    ok: bool
    frame: int | None
    problem: str | None
    #: False when the game's text has changed since, so only actions, checksums and the score were checked.
    requests_checked: bool
    answers_checked: bool

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


def verify_replay(replay: ReplayFile, games: GamePool, agent: Agent | None = None) -> Verification:
    """In one pass over the file."""
    (game,) = games.first(1)
    check_same_game(replay, game)
    header, lines = replay.header, replay.lines()
    same_text = header.text_version == game.text_version
    opinion = SecondOpinion(agent) if agent else None
    results: list[Result] = []

    def next_decision() -> Decision | None:
        for line in lines:
            if isinstance(line, Decision):
                if opinion:
                    opinion.add(line)
                return line
            results.append(line)
        return None

    mismatches = []
    episode = Episode(game, header, header.seed, games.spare)
    try:
        for step, decision in Stepper(episode, header.every, next_decision).steps():
            if step is Step.ASKED:
                _check_setup(episode, decision)
            if not same_text:
                _take_on_trust(episode, decision, header)
            elif step is Step.ASKED:
                _ask_again(episode, decision, header)
            else:
                _act_again(episode, decision)
        for result in results:
            _check_result(episode, result)
    except Mismatch as mismatch:
        mismatches.append(Mismatch(mismatch.frame, mismatch.problem + likely_cause(header)))
        # A damaged line further on is an error, whatever differs before it.
        while next_decision():
            pass
    if opinion and (differing := opinion.finish()):
        mismatches.append(differing)
    first = min(mismatches, key=lambda mismatch: mismatch.frame, default=None)
    frame, problem = (first.frame, first.problem) if first else (None, None)
    return Verification(replay.path, first is None, frame, problem, same_text, bool(opinion and opinion.compared))


def _check_result(episode: Episode, result: Result) -> None:
    episode.advance_to(result.frames)
    ending = episode.end or (result.end if result.end in ("quit", "error") else "still running")
    for name, found, recorded in (
        ("length", episode.frame, result.frames),
        ("ending", ending, result.end),
        ("score", episode.score, result.score),
    ):
        if found != recorded:
            raise Mismatch(episode.frame, f"the {name} is {found}, but {recorded} is recorded")
    # The clock may have been switched for a last request that was never answered, but only in the window.
    if episode.setup.clock == episode.clock == "paused" and result.end != "quit" and episode.next_ask < result.frames:
        raise Mismatch(episode.next_ask, "the last decisions are missing")


def _check_setup(episode: Episode, recorded: Decision) -> None:
    """Take up any switch that was made, and check the decision against the clock and the assists."""
    episode.assist, episode.clock, episode.speed = Conditions.of(episode).after(recorded)
    waits = recorded.request or (episode.looks_ahead and recorded.by != "human" and recorded.lead)
    delay = delay_frames(episode.clock, frame_rate(episode.game), episode.speed) if waits else 0
    if delay not in (None, recorded.acted - recorded.frame) or recorded.frames_late < 0:
        raise Mismatch(recorded.frame, f"it takes effect at frame {recorded.acted}, against the {episode.clock} clock")
    if recorded.by not in ("agent", "human", *episode.assist):
        raise Mismatch(recorded.frame, f"the action was chosen by {recorded.by}, which was not switched on")


def _ask_again(episode: Episode, recorded: Decision, header: Header) -> None:
    def differs(problem: str) -> Mismatch:
        return Mismatch(recorded.frame, problem)

    episode.judged = recorded.outcomes is not None
    needed = [*map(part_needed, episode.assist), *["outcomes"] * episode.judged]
    if not all(map(episode.game.offers, needed)):
        raise differs("it uses an assist that this game lacks")
    pressed = (recorded.chosen or recorded.executed) if header.agent.spec == "human" else None
    if pressed is not None and pressed not in episode.game.actions:
        raise differs(f"{shorten(pressed)!r} is not an action of this game")
    turn = episode.ask(pressed, _live_leads(recorded, header.every))
    if part := _differing_part(turn.request, recorded.request):
        raise differs(f"the request's {part} differs from what the game gives")
    if turn.request and not recorded.error:
        if fault := fault_in_probabilities(turn.request.questions[ACTION], recorded.probabilities):
            raise differs(f"the answer is not valid: {fault}")
    elif recorded.probabilities:
        raise differs("it has probabilities where nobody answered")


def _live_leads(recorded: Decision, every: int) -> tuple[int, int]:
    """Its own lead, and the next one's as its hold implies."""
    lead = recorded.lead or 1
    return lead, max((recorded.hold or 1) - max(every - lead, 0), 1)


def _act_again(episode: Episode, recorded: Decision) -> None:
    again = episode.act(Answer(recorded.probabilities, error=recorded.error))
    for field in ("chosen", "executed", "by", "lead", "hold"):
        if (found := getattr(again, field)) != (claimed := getattr(recorded, field)):
            raise Mismatch(
                recorded.frame,
                f"the action differs: `{field}` should be {found!r}, but {shorten(repr(claimed))} is recorded",
            )
    if again.outcomes != recorded.outcomes:
        raise Mismatch(recorded.frame, "the outcomes differ from what the game gives")


def _take_on_trust(episode: Episode, recorded: Decision, header: Header) -> None:
    """With other text, requests and outcomes cannot be rebuilt; the agent's own choice still can."""
    if probabilities := recorded.probabilities:
        chosen = likeliest(probabilities, probabilities, header.seed, recorded.frame)
        if recorded.chosen != chosen or (recorded.by == "agent" and recorded.executed != chosen):
            raise Mismatch(recorded.frame, f"the action differs: the likeliest option is {shorten(chosen)!r}")
    episode.next_ask = max(recorded.frame + header.every, recorded.acted)


def _differing_part(rebuilt: Request | None, recorded: Request | None) -> str | None:
    if rebuilt is None or recorded is None:
        return None if rebuilt is recorded else "presence"
    if rebuilt.state != recorded.state:
        return "state text"
    same = to_wire(rebuilt) == to_wire(recorded)
    in_order = same and list(options_of(rebuilt.questions[ACTION])) == list(options_of(recorded.questions[ACTION]))
    return None if in_order else "question"
