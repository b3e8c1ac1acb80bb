"""Writing a checkpoint in the official format, with its record and model card."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from strands_decider.modeling import CONFIG_NAME, StrandsDeciderModel

from playlens.agents.local import checkpoints
from playlens.files import write_json
from playlens.training.calibration import Calibration
from playlens.training.settings import ORDINAL_SMOOTHING


@dataclass(frozen=True)
class Training:
    """What a training run made. `accuracy` is on held-out examples, by game or file."""

    path: Path
    games: list[str]
    seeds: tuple[int, int] | None
    settings: dict[str, Any]
    parameters: int
    accuracy_before: dict[str, float]
    accuracy: dict[str, float]
    calibration: dict[str, Calibration]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


def read_training(folder: Path) -> Training:
    record = checkpoints.training_record(folder)
    record["calibration"] = {kind: Calibration(**values) for kind, values in record["calibration"].items()}
    record["seeds"] = tuple(record["seeds"]) if record["seeds"] else None
    return Training(folder, **record)


def save_checkpoint(model: StrandsDeciderModel, training: Training, work: Path) -> None:
    """The config arrives last, so a folder that has one is whole."""
    folder, staging = training.path, work / "checkpoint"
    shutil.rmtree(staging, ignore_errors=True)
    config = model.config
    config.temperature, config.ordinal_smoothing = 1.0, ORDINAL_SMOOTHING
    config.temperature_by_kind = {kind: fit.temperature for kind, fit in training.calibration.items()}
    model.cpu()
    checkpoints.quieten()
    if not config.use_lora:
        config.base_model, config.base_revision = str(folder / checkpoints.TORSO_FOLDER), None
        model.torso.save_pretrained(staging / checkpoints.TORSO_FOLDER)
    model.save_pretrained(str(staging))
    record = {name: value for name, value in training.to_dict().items() if name != "path"}
    write_json(staging / checkpoints.TRAINING_RECORD, record)
    (staging / "README.md").write_text(model_card(training, config.use_lora), encoding="utf-8")
    for item in sorted(staging.iterdir(), key=lambda item: item.name == CONFIG_NAME):
        shutil.rmtree(folder / item.name, ignore_errors=True)
        item.replace(folder / item.name)


def model_card(training: Training, lora: bool) -> str:
    settings = training.settings
    start = "trained from scratch"
    if settings["base"]:
        start = f"{'a LoRA adapter on' if lora else 'continued from'} `{settings['base']}`"
    lines = [
        "# A decider trained with playlens",
        "",
        f"A pointer-head decider of {training.parameters:,} parameters, {start}.",
    ]
    lines += ["", "## Data", ""]
    if training.games and training.seeds:
        lines += [
            "It is a game player, not a general decider: expect nothing of it on other text.",
            "",
            f"- Games: {', '.join(training.games)}, labelled by each game's autopilot.",
            f"- Seeds: {training.seeds[0]:,} to {training.seeds[1]:,}. The first 1,000 are held out.",
        ]
    lines += [f"- File: `{name}` (SHA-256 begins {digest})" for name, digest in settings["data"]]
    lines += ["", "## Settings", "", "| Setting | Value |", "|---|---|"]
    lines += [f"| {name} | {settings[name]} |" for name in ("steps", "batch", "rounds", "every", "seed")]
    lines += [
        f"| assists | {', '.join('+'.join(a) or 'off' for a in settings['assists']) or 'the default mix'} |"
    ]
    lines += [f"| teacher | {settings['teacher'] or 'none'} |"]
    lines += ["", "## Held-out accuracy", "", "| Source | Before training | After |", "|---|---|---|"]
    lines += [
        f"| {s} | {training.accuracy_before[s]:.1%} | {value:.1%} |" for s, value in training.accuracy.items()
    ]
    if training.games:
        lines += ["", "Examples from games favour the moments when the right action changes."]
    lines += [
        "",
        "## Calibration",
        "",
        "Expected calibration error, on the held-out examples that fitted the temperatures.",
    ]
    lines += [
        "",
        "| Question | Examples | Accuracy | Temperature | Error before | Error after |",
        "|---|---|---|---|---|---|",
    ]
    lines += [
        f"| {kind} | {c.examples} | {c.accuracy:.1%} | {c.temperature} | {c.error_before} | {c.error_after} |"
        for kind, c in training.calibration.items()
    ]
    return "\n".join(lines) + "\n"
