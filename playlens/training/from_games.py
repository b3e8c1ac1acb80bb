"""Examples from games: the autopilot labels the scenes that it, or the learner, gets into."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from playlens.episodes import assists
from playlens.episodes.answer import Answer
from playlens.episodes.assists import Assist, Outcomes
from playlens.episodes.episode import Episode
from playlens.episodes.setup import Setup
from playlens.games.contract import Game, best_action
from playlens.games.pool import GamePool
from playlens.games.registry import public_name
from playlens.protocol.controls import bare
from playlens.protocol.labels import RANK
from playlens.protocol.messages import ACTION, NoulQuestion, Request, ScoreQuestion
from playlens.training.examples import Example
from playlens.training.settings import Settings
from playlens.views.view import PROSE

EPISODE_FRAMES = 10_000
MOST_LANES, EXAMPLES_PER_LANE = 8, 700
# How often each episode strays from the autopilot, so that the examples show how to recover.
STRAY_RATES = (0.0, 0.03, 0.1, 0.2)
# Most scenes only repeat the one before; this share of them is kept.
ROUTINE_SHARE = 0.12
MISTAKE_COPIES = 3
BARE_SHARE, DANGER_SHARE = 0.03, 0.04
DEFAULT_ASSISTS: list[Assist] = (
    [()] * 30
    + [assists.ON] * 4
    + [
        ("hints",),
        ("rules",),
        ("outcomes",),
        ("hints", "rules", "outcomes"),
    ]
)

# Danger is a moment when some action is fatal, or the player dies.
AT_HAND_FRAMES, NEAR_FRAMES = 8, 32
DANGER_IS_NEAR = NoulQuestion(instructions="Danger is near.")
HOW_NEAR = ScoreQuestion(instructions="How near is danger?", criteria=["None is near.", "It is coming.", "It is here."])

#: Gives the learner's likeliest option for each request.
Chooser = Callable[[Sequence[Request]], list[str]]


@dataclass
class _Scene:
    frame: int
    request: Request
    outcomes: Outcomes
    label: str
    learner_chose: str | None = None


@dataclass
class _Game:
    run: Episode
    stray_rate: float
    scenes: list[_Scene] = field(default_factory=list)


def collect(
    pool: GamePool, settings: Settings, round_number: int, count: int, learner: Chooser | None
) -> list[Example]:
    """About `count` examples. With a learner, it plays half the batches, and is saved only from death."""
    source = public_name(pool.name)
    draw = random.Random(f"{settings.seed} {round_number} {source}")
    seeds = iter(settings.seeds(round_number))
    lanes = pool.first(min(max(count // EXAMPLES_PER_LANE // 2, 1), MOST_LANES))
    examples: list[Example] = []
    learners_turn = learner is not None
    while len(examples) < count:
        playing = [
            _Game(_episode(pool.name, game, seed, settings, draw), 0.02 if learners_turn else draw.choice(STRAY_RATES))
            for game, seed in zip(lanes, seeds, strict=False)
        ]
        if not playing:
            break
        _play(playing, settings, draw, learner if learners_turn else None)
        for game in playing:
            examples += _examples(source, game, draw)
        learners_turn = learner is not None and not learners_turn
    return draw.sample(examples, min(count, len(examples)))


def _episode(name: str, game: Game, seed: int, settings: Settings, draw: random.Random) -> Episode:
    view = draw.choice(settings.views) if settings.views else PROSE
    versions: dict[str, Any] = {"game_version": game.game_version, "text_version": game.text_version}
    setup = Setup(
        game=name, view=view, history=settings.history, every=settings.every, max_frames=EPISODE_FRAMES, **versions
    )
    return Episode(game, setup, seed, pool="training")


def _play(games: list[_Game], settings: Settings, draw: random.Random, learner: Chooser | None) -> None:
    while games := [game for game in games if not game.run.end]:
        scenes = [_look(game.run, settings, draw) for game in games]
        if learner:
            for scene, choice in zip(scenes, learner([scene.request for scene in scenes]), strict=True):
                scene.learner_chose = choice
        for game, scene in zip(games, scenes, strict=True):
            game.scenes.append(scene)
            action = scene.learner_chose or scene.label
            if draw.random() < game.stray_rate:
                action = draw.choice(list(scene.outcomes))
            game.run.act(Answer({scene.label if scene.outcomes[action].verdict == "fatal" else action: 1.0}))
            game.run.advance_to(game.run.frame + settings.every)


def _look(run: Episode, settings: Settings, draw: random.Random) -> _Scene:
    game = run.game
    wanted = draw.choice(settings.assists or DEFAULT_ASSISTS)
    run.assist = tuple(switch for switch in wanted if game.offers(assists.part_needed(switch)))
    turn = run.ask()
    assert turn.request is not None
    request = bare(turn.request) if not settings.assists and draw.random() < BARE_SHARE else turn.request
    outcomes = turn.outcomes or game.outcomes(settings.every)
    return _Scene(run.frame, request, outcomes, best_action(outcomes))


def _examples(source: str, game: _Game, draw: random.Random) -> list[Example]:
    scenes, seen = game.scenes, set()
    examples = []
    next_danger = game.run.frame if game.run.end == "died" else 2 * EPISODE_FRAMES
    for index in reversed(range(len(scenes))):
        scene = scenes[index]
        state = scene.request.state
        if stakes := any(outcome.verdict == "fatal" for outcome in scene.outcomes.values()):
            next_danger = scene.frame
        # A learner that is stuck shows the same scene for a whole episode.
        if repr(state) in seen or scene.outcomes[scene.label].verdict == "fatal":
            continue
        seen.add(repr(state))
        turning_point = any(near.label != scene.label for near in scenes[max(index - 1, 0) : index + 2])
        chose = scene.learner_chose or scene.label
        if not (turning_point or chose != scene.label or draw.random() < ROUTINE_SHARE * (1 + stakes)):
            continue
        example = Example(source=source, state=state, question=scene.request.questions[ACTION], label=scene.label)
        examples += [example] * (MISTAKE_COPIES if RANK[scene.outcomes[chose].verdict] <= RANK["bad"] else 1)
        if draw.random() < DANGER_SHARE:
            level = sum(next_danger - scene.frame <= frames for frames in (NEAR_FRAMES, AT_HAND_FRAMES))
            question, label = draw.choice([(DANGER_IS_NEAR, "true" if level else "false"), (HOW_NEAR, str(level))])
            examples.append(example.model_copy(update={"question": question, "label": label}))
    return examples
