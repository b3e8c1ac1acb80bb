"""`verify`: play a replay again, and find the first frame where it is not what it claims."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.agents.contract import Agent
from playlens.agents.specs import AgentLike, agent_in_use, kind_of
from playlens.episodes.asking import Answer, consult
from playlens.episodes.assists import parse_assist, part_needed
from playlens.episodes.batch import BLOCK_SEEDS
from playlens.episodes.clock import delay_frames, parse_clock
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode, likeliest
from playlens.episodes.setup import Setup
from playlens.errors import PlaylensError, shorten
from playlens.games.catalog import GamePool, blaming_users_game
from playlens.games.contract import Game, frame_rate
from playlens.games.run import Run
from playlens.protocol.messages import ACTION, Request, fault_in_probabilities, options_of, to_wire
from playlens.replays.format import Header, installed_version
from playlens.replays.reader import PathsLike, Replay, check_same_game, find_replays, game_name_for, read_replay

TOLERANCE = 1e-3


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


class Mismatch(Exception):
    def __init__(self, frame: int, problem: str) -> None:
        self.frame, self.problem = frame, problem


def verify(
    replays: PathsLike,
    *,
    agent: AgentLike | None = None,
    game: str | None = None,
    partial: bool = False,
    device: str | None = None,
    dtype: str | None = None,
) -> list[Verification]:
    """Check that replays are consistent. With `agent`, also that it gives the recorded answers."""
    if agent is not None:
        kind_of(agent)
    paths = find_replays(replays, partial)
    names = [game_name_for(read_replay(path, partial), game) for path in paths]
    results = []
    with ExitStack() as stack:
        loaded = None if agent is None else stack.enter_context(agent_in_use(agent, device, dtype))
        task = stack.enter_context(progress.track("Verifying", len(paths)))
        pools: dict[tuple[str, int], GamePool] = {}
        for path, name in zip(paths, names, strict=True):
            replay = read_replay(path, partial)
            key = (name, replay.header.game_version)
            if key not in pools:
                pools[key] = stack.enter_context(closing(GamePool(*key)))
            with blaming_users_game(name):
                results.append(_verify(replay, pools[key].first(1)[0], loaded))
            task.advance()
    return results


def likely_cause(header: Header) -> str:
    recorded, installed = header.versions.get("vizdoom"), installed_version("vizdoom")
    if recorded in (None, installed):
        return ""
    return (
        f"; the likely cause is that it was recorded with ViZDoom {shorten(str(recorded), 20)}, and this is {installed}"
    )


def follow(run: Run, decision: Decision) -> None:
    """Bring `run` to where `decision` was asked, and check that the game is as recorded there."""
    run.advance_to(decision.frame)
    if run.end or run.frame != decision.frame:
        reason = "the game is over here, but decisions go on" if run.end else "the decisions are out of order"
        raise Mismatch(run.frame, reason)
    if run.game.checksum() != decision.check:
        raise Mismatch(decision.frame, "the game's state differs from the recorded checksum")
    if decision.executed not in run.game.actions:
        raise Mismatch(decision.frame, f"{shorten(decision.executed)!r} is not an action of this game")


def _verify(replay: Replay, game: Game, agent: Agent | None) -> Verification:
    check_same_game(replay, game)
    same_text = replay.header.text_version == game.text_version
    mismatches = []
    try:
        _play_again(replay, game, same_text)
    except Mismatch as mismatch:
        mismatches.append(Mismatch(mismatch.frame, mismatch.problem + likely_cause(replay.header)))
    compared = agent is not None and any(decision.probabilities for decision in replay.decisions())
    if agent:
        mismatches += islice(_differing_answers(replay, agent), 1)
    first = min(mismatches, key=lambda mismatch: mismatch.frame, default=None)
    frame, problem = (first.frame, first.problem) if first else (None, None)
    return Verification(replay.path, first is None, frame, problem, same_text, compared)


def _play_again(replay: Replay, game: Game, same_text: bool) -> None:
    header = replay.header
    setup = Setup(header.game, header.assist, header.control, header.clock, header.every, header.max_frames)
    episode = Episode(game, setup, header.seed)
    for decision in replay.decisions():
        if decision.frame != episode.next_ask:
            raise Mismatch(min(decision.frame, episode.next_ask), "a decision is missing or out of its turn")
        follow(episode, decision)
        _check_setup(episode, decision)
        (_decide_again if same_text else _take_on_trust)(episode, decision, header)
    if result := replay.result:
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
        if header.clock == episode.clock == "paused" and result.end != "quit" and episode.next_ask < result.frames:
            raise Mismatch(episode.next_ask, "the last decisions are missing")


def _check_setup(episode: Episode, recorded: Decision) -> None:
    """Take up any switch that was made, and check the decision against the clock and the assists."""
    if recorded.assist is not None:
        episode.assist = parse_assist(recorded.assist)
    if recorded.clock is not None:
        episode.clock = parse_clock(recorded.clock)
    delay, taken = (
        delay_frames(episode.clock, frame_rate(episode.game)) if recorded.request else 0,
        recorded.acted - recorded.frame,
    )
    if taken < 0 or delay not in (None, taken):
        raise Mismatch(recorded.frame, f"it takes effect at frame {recorded.acted}, against the {episode.clock} clock")
    if recorded.by not in ("agent", "human", *episode.assist):
        raise Mismatch(recorded.frame, f"the action was chosen by {recorded.by}, which was not switched on")


def _decide_again(episode: Episode, recorded: Decision, header: Header) -> None:
    def differs(problem: str) -> Mismatch:
        return Mismatch(recorded.frame, problem)

    episode.judged = recorded.outcomes is not None
    needed = [*map(part_needed, episode.assist), *["outcomes"] * episode.judged]
    if not all(map(episode.game.offers, needed)):
        raise differs("it uses an assist that this game lacks")
    pressed = (recorded.chosen or recorded.executed) if header.agent.spec == "human" else None
    if pressed is not None and pressed not in episode.game.actions:
        raise differs(f"{shorten(pressed)!r} is not an action of this game")
    turn = episode.ask(pressed)
    if part := _differing_part(turn.request, recorded.request):
        raise differs(f"the request's {part} differs from what the game gives")
    if turn.request and not recorded.error:
        if fault := fault_in_probabilities(turn.request.questions[ACTION], recorded.probabilities):
            raise differs(f"the answer is not valid: {fault}")
    elif recorded.probabilities:
        raise differs("it has probabilities where nobody answered")
    _advance_to_action(episode, recorded)
    again = episode.act(Answer(recorded.probabilities, error=recorded.error))
    for field in ("chosen", "executed", "by"):
        if (found := getattr(again, field)) != (claimed := getattr(recorded, field)):
            raise differs(
                f"the action differs: `{field}` should be {found!r}, but {shorten(repr(claimed))} is recorded"
            )
    if again.outcomes != recorded.outcomes:
        raise differs("the outcomes differ from what the game gives")


def _take_on_trust(episode: Episode, recorded: Decision, header: Header) -> None:
    """With other text, requests and outcomes cannot be rebuilt; the agent's own choice still can."""
    if probabilities := recorded.probabilities:
        chosen = likeliest(probabilities, probabilities, header.seed, recorded.frame)
        if recorded.chosen != chosen or (recorded.by == "agent" and recorded.executed != chosen):
            raise Mismatch(recorded.frame, f"the action differs: the likeliest option is {shorten(chosen)!r}")
    _advance_to_action(episode, recorded)
    episode.held, episode.next_ask = recorded.executed, max(recorded.frame + header.every, recorded.acted)


def _advance_to_action(run: Run, decision: Decision) -> None:
    run.advance_to(decision.acted)
    if run.end:
        raise Mismatch(run.frame, "the game is over here, but decisions go on")


def _differing_part(rebuilt: Request | None, recorded: Request | None) -> str | None:
    if rebuilt is None or recorded is None:
        return None if rebuilt is recorded else "presence"
    if rebuilt.state != recorded.state:
        return "state text"
    same = to_wire(rebuilt) == to_wire(recorded)
    in_order = same and list(options_of(rebuilt.questions[ACTION])) == list(options_of(recorded.questions[ACTION]))
    return None if in_order else "question"


def _differing_answers(replay: Replay, agent: Agent) -> Iterator[Mismatch]:
    answered = (d for d in replay.decisions() if d.request and d.probabilities and ACTION in d.request.questions)
    while chunk := list(islice(answered, BLOCK_SEEDS)):
        for decision, answer in zip(chunk, consult(agent, [d.request for d in chunk if d.request]), strict=True):
            if answer.probabilities is None:
                raise PlaylensError(f"the agent {agent.info.spec} failed at frame {decision.frame}: {answer.error}.")
            for option, probability in answer.probabilities.items():
                recorded = (decision.probabilities or {}).get(option, 0)
                if abs(probability - recorded) > TOLERANCE:
                    problem = (
                        f"{agent.info.name} gives {shorten(option)!r} {probability:.4f}, but {recorded:.4f} is recorded"
                    )
                    yield Mismatch(decision.frame, problem)
