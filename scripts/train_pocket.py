"""`playlens train`'s recipe on every core and a GPU, which is how `pocket` is made. It needs Linux.

Actors play with the newest weights, tutors turn their examples into lessons, and this process learns from those. No
one waits for a round to end, so two runs do not give the same weights.
"""

import argparse
import copy
import gc
import multiprocessing
import os
import queue
import random
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from playlens.episodes.setup import DEFAULT_EVERY
from playlens.games.pool import GamePool
from playlens.output.folder import OutputFolder
from playlens.training import loop
from playlens.training.curriculum import HELD_OUT, Curriculum
from playlens.training.examples import Example
from playlens.training.from_games import collect
from playlens.training.learner import Learner
from playlens.training.settings import MAX_ROUNDS, Settings
from playlens.training.train import CHECKPOINT

#: Each game's share of the examples, in percent.
SHARES = {
    "trex": 12,
    "platformer": 13,
    "platformer/hard": 13,
    "doom": 13,
    "doom/basic": 2,
    "doom/defend_the_line": 4,
    "doom/health_gathering": 3,
    "doom/take_cover": 10,
    "doom/deadly_corridor": 10,
    "snake": 14,
    "tetris": 6,
}
LAYERS, BATCH = 6, 512
#: These size the first round, which the autopilot plays and the vocabulary comes from, and set the rates.
PLANNED_STEPS, PLANNED_ROUNDS = 12_000, 80
EXAMPLES_PER_ROUND, EXAMPLES_KEPT = 2800, 240_000
SHARE_WEIGHTS_EVERY, REPORT_EVERY, PATIENCE_S = 50, 500, 60


def act(settings: Settings, learner: Learner, rounds: Any, inboxes: Sequence[Any]) -> None:
    """Each round is one game's, and goes to the game that is furthest behind its share."""
    played = dict.fromkeys(SHARES, 0)
    for number in range(1, MAX_ROUNDS):
        game = min(SHARES, key=lambda name: (played[name] + 0.3) / SHARES[name])
        played[game] += 1
        with rounds.get_lock():
            if number <= rounds.value:
                continue
            rounds.value = number
        with closing(GamePool(game)) as pool:
            examples = collect(pool, settings, number, EXAMPLES_PER_ROUND, learner.choose)
        print(f"round {number}: {game}, {sum(bool(e.missed) for e in examples) / len(examples):.0%} missed", flush=True)
        for place, inbox in enumerate(inboxes):
            inbox.put(examples[place :: len(inboxes)])


def tutor(learner: Learner, first: list[Example], kept: int, inbox: Any, outbox: Any, device: str) -> None:
    pools: dict[str, deque[Example]] = {game: deque(maxlen=kept * share // 100) for game, share in SHARES.items()}
    draw, arrived = random.Random(), first
    while True:
        for example in arrived:
            pools[example.source].append(example)
        games = draw.choices(list(SHARES), list(SHARES.values()), k=BATCH)
        outbox.put(learner.lessons([draw.choice(pools[game]) for game in games], draw, device))
        try:
            arrived = inbox.get_nowait()
        except queue.Empty:
            arrived = []


def learn(learner: Learner, shared: Learner, lessons: Any, seconds: float) -> int:
    """Return how many steps there was time for."""
    began, steps = time.monotonic(), 0
    loss = idle_s = 0.0
    while (asked := time.monotonic()) < began + seconds:
        batch = lessons.get(timeout=PATIENCE_S)
        idle_s += time.monotonic() - asked
        loss += learner.learn(batch, (asked - began) / seconds)
        steps += 1
        if steps % SHARE_WEIGHTS_EVERY == 0:
            shared.model.load_state_dict(learner.model.state_dict())
        if steps % REPORT_EVERY == 0:
            mean = loss / REPORT_EVERY
            print(f"step {steps} at {asked - began:.0f} s: loss {mean:.3f}, {idle_s:.1f} s idle", flush=True)
            loss = idle_s = 0.0
    return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--examples", type=Path, required=True, help="a folder that keeps the first round")
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--base")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--actors", type=int, default=8)
    parser.add_argument("--tutors", type=int, default=7)
    parser.add_argument("--device", default="cuda")
    given = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("high")
    settings = Settings(
        games=tuple(SHARES),
        data=(),
        data_hash=None,
        replayed_games=(),
        base=given.base,
        teacher=None,
        assists=(),
        every=DEFAULT_EVERY,
        views=(),
        history=0,
        steps=PLANNED_STEPS,
        batch=BATCH,
        rounds=PLANNED_ROUNDS,
        seed=given.seed,
    )
    given.examples.mkdir(parents=True, exist_ok=True)
    curriculum = Curriculum(settings, [], None, given.examples)
    model, noise, quiz, earlier = loop.start(settings, curriculum, LAYERS)
    first, held_out = curriculum.examples(0), curriculum.examples(HELD_OUT)
    shared = Learner(model.share_memory(), "cpu", noise=noise, quiz=quiz)

    # The helpers are forked before the GPU is touched, and take the model and the examples along.
    gc.freeze()
    processes = multiprocessing.get_context("fork")
    rounds, lessons = processes.Value("i", 0), processes.Queue(2 * given.tutors)
    inboxes = [processes.Queue() for _ in range(given.tutors)]
    jobs: list[tuple[Any, tuple[Any, ...]]] = [(act, (settings, shared, rounds, inboxes))] * given.actors
    jobs += [
        (tutor, (shared, first[place :: given.tutors], EXAMPLES_KEPT // given.tutors, inbox, lessons, given.device))
        for place, inbox in enumerate(inboxes)
    ]
    helpers = [processes.Process(target=job, args=arguments, daemon=True) for job, arguments in jobs]
    for helper in helpers:
        helper.start()
    learner = Learner(copy.deepcopy(model), given.device, loop.rate_share(settings), quiz=copy.deepcopy(quiz))
    accuracy_before = loop.evaluate(learner, held_out)[0]
    steps = learn(learner, shared, lessons, 60 * given.minutes)
    for helper in helpers:
        helper.terminate()

    settings = replace(settings, steps=steps, rounds=rounds.value + 1)
    with OutputFolder(given.out.absolute(), CHECKPOINT, False) as out:
        out.begin(settings.shareable())
        print(loop.finish(settings, learner, earlier, held_out, accuracy_before, out, given.examples).accuracy)
        out.publish()


if __name__ == "__main__":
    main()
