"""Writing a checkpoint in the official format."""

import shutil
from pathlib import Path

from strands_decider.modeling import CONFIG_NAME, StrandsDeciderModel

from playlens.agents.contract import TRAINING_RECORD
from playlens.agents.local import checkpoints
from playlens.agents.local.folders import TORSO_FOLDER
from playlens.files import write_json
from playlens.staging import publish, remove, whole_files
from playlens.training.card import model_card
from playlens.training.result import Training
from playlens.training.settings import ORDINAL_SMOOTHING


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
        config.base_model, config.base_revision = str(folder / TORSO_FOLDER), None
        model.torso.save_pretrained(staging / TORSO_FOLDER)
    model.save_pretrained(str(staging))
    record = {name: value for name, value in training.to_dict().items() if name != "path"}
    write_json(staging / TRAINING_RECORD, record)
    (staging / "README.md").write_text(model_card(training, config.use_lora), encoding="utf-8")
    # What an earlier checkpoint left here would be loaded in preference to this one's files.
    torso = [f"{TORSO_FOLDER}/{name}" for name in ("config.json", "model.safetensors")]
    remove([folder / name for name in (CONFIG_NAME, "head.safetensors", *torso)], folder)
    publish(sorted(whole_files(staging), key=lambda file: file.name == CONFIG_NAME), staging, folder)
