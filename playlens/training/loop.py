"""The training loop, top to bottom."""

import logging
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch

from playlens import progress
from playlens.agents.contract import Agent
from playlens.files import whole_file
from playlens.games.registry import public_name
from playlens.training.calibration import calibrate
from playlens.training.checkpoint import save_checkpoint
from playlens.training.curriculum import HELD_OUT, Curriculum
from playlens.training.examples import Example
from playlens.training.learner import Learner
from playlens.training.noise import Noise
from playlens.training.pretrained import load_base
from playlens.training.quiz import Quiz
from playlens.training.result import Calibration, Training
from playlens.training.scratch import new_decider
from playlens.training.settings import Settings

SAVE_EVERY_S = 20

log = logging.getLogger("playlens")


def run(
    settings: Settings, data: Sequence[Example], teacher: Agent | None, device: str, out: Path, work: Path
) -> Training:
    curriculum = Curriculum(settings, data, teacher, work)
    torch.manual_seed(settings.seed)
    model, earlier = load_base(settings.base) if settings.base else (new_decider(curriculum.examples(0)), {})
    noise = None if model.config.use_lora else Noise(curriculum.examples(0))
    quiz = (
        Quiz(curriculum.examples(0), model.torso.config.hidden_size) if settings.games and not settings.base else None
    )
    learner = Learner(model, device, not settings.base, noise, quiz)
    held_out = curriculum.examples(HELD_OUT)
    if cut := learner.check_fit(data):
        log.warning(f"{cut} examples do not fit the model's window of {model.config.max_length} tokens and are cut.")

    snapshot = work / "snapshot.pt"
    if snapshot.exists():
        state = torch.load(snapshot, map_location=device, weights_only=True)
        learner.restore(state)
        first_step, accuracy_before = state["step"], state["accuracy_before"]
    else:
        first_step, accuracy_before = 0, evaluate(learner, held_out)[0]

    log.info(f"Training on {device}.")
    saved_at, average_loss = time.monotonic(), None
    with progress.track("Training", settings.steps, first_step) as task:
        for step in range(first_step, settings.steps):
            draw = random.Random(f"{settings.seed} {step}")
            batch = curriculum.batch(step, learner.choose, draw)
            loss = learner.step(batch, (step + 0.5) / settings.steps, draw)
            average_loss = loss if average_loss is None else 0.98 * average_loss + 0.02 * loss
            task.note = f"loss {average_loss:.3f}"
            task.advance()
            if time.monotonic() - saved_at > SAVE_EVERY_S:
                with whole_file(snapshot) as scratch, scratch.open("wb") as file:
                    torch.save(learner.state() | {"step": step + 1, "accuracy_before": accuracy_before}, file)
                saved_at = time.monotonic()

    accuracy, calibration = evaluate(learner, held_out)
    seeds = list(earlier.get("seeds") or [])
    if settings.games:
        seeds += [settings.seeds(HELD_OUT)[0], settings.seeds(settings.rounds - 1)[-1]]
    games = list(
        dict.fromkeys([*earlier.get("games", []), *map(public_name, settings.games), *settings.replayed_games])
    )
    if hasattr(embedding := model.torso.get_input_embeddings(), "baked"):
        model.torso.set_input_embeddings(embedding.baked())
    parameters = sum(parameter.numel() for parameter in model.parameters())
    seed_span = (min(seeds), max(seeds)) if seeds else None
    training = Training(out, games, seed_span, settings.shareable(), parameters, accuracy_before, accuracy, calibration)
    save_checkpoint(model, training, work)
    return training


def evaluate(learner: Learner, examples: Sequence[Example]) -> tuple[dict[str, float], dict[str, Calibration]]:
    """Accuracy for each source, and calibration for each kind of question."""
    hits, logits, labels = defaultdict(list), defaultdict(list), defaultdict(list)
    for example, scores in zip(examples, learner.scores([example.request() for example in examples]), strict=True):
        hits[example.source].append(max(scores, key=scores.__getitem__) == example.label)
        logits[example.question.type].append(list(scores.values()))
        labels[example.question.type].append(list(scores).index(example.label))
    accuracy = {source: round(sum(found) / len(found), 4) for source, found in hits.items()}
    return accuracy, {kind: calibrate(logits[kind], labels[kind]) for kind in sorted(logits)}
