"""Reading checkpoints in the official format. All use of strands-decider's private names is here."""

import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from strands_decider import cpu_kernels, modeling, mps_kernels
from strands_decider.prompting import render_question

from playlens.agents.local.folders import MODEL_FILES, TORSO_FOLDER, locate, reading
from playlens.errors import InputError, PlaylensError
from playlens.protocol.messages import Request


def is_decider(folder: Path) -> bool:
    return Path(modeling.config_path(str(folder))).is_file()


def load_decider(folder: Path) -> modeling.StrandsDeciderModel:
    if not is_decider(folder):
        raise InputError(
            f"{folder} is not a decider: it has no {modeling.CONFIG_NAME}. For a language model, write lm:…"
        )

    class Movable(modeling.StrandsDeciderModel):
        @staticmethod
        def _load_torso(config: Any, device_map: Any, attn_implementation: Any) -> Any:
            # `base_model` names where the torso was when it was saved; the folder may have moved since.
            if (folder / TORSO_FOLDER / "config.json").is_file():
                config.base_model = str(folder / TORSO_FOLDER)
            fetch_base(config.base_model, config.base_revision)
            return modeling.StrandsDeciderModel._load_torso(config, device_map, attn_implementation)

    with loading(str(folder)):
        return Movable.load(str(folder))


def fetch_base(name: str, revision: str | None) -> None:
    """transformers would download it in silence. If this fails, that may still find what it needs in its cache."""
    with suppress(PlaylensError):
        locate(f"{name}@{revision}" if revision and not Path(name).is_dir() else name, MODEL_FILES)


def merged(torso: Any, dtype: torch.dtype) -> Any:
    """The torso with its adapter folded in, in `dtype`.

    That is done in float32, or much of the adapter would be rounded away, and layer by layer, to save memory.
    """
    from peft.tuners.tuners_utils import BaseTunerLayer

    for layer in torso.modules():
        if isinstance(layer, BaseTunerLayer):
            layer.float().merge()
            layer.to(dtype)
    return torso.unload()


def quieten() -> None:
    if not os.environ.get("TRANSFORMERS_VERBOSITY"):
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()


def loading(what: str) -> AbstractContextManager[None]:
    quieten()
    return reading(what)


def install_kernels(device: str) -> None:
    """The official package's replacements for Gated DeltaNet kernels that are slow off CUDA."""
    if device == "cpu":
        cpu_kernels.install()
    elif device == "mps":
        mps_kernels.install()


def has_vision_tower(config: Any) -> bool:
    with loading(config.base_model):
        base = transformers.AutoConfig.from_pretrained(config.base_model, revision=config.base_revision)
    return base.model_type == "qwen3_5" and config.head_type == "pointer"


def tokens_with_images(engine: Any, request: Request) -> int:
    """The longest prompt of a request, once cut to the window. Raises ValueError if its pictures do not fit."""
    from strands_decider import vision

    if len(request.images) > engine.vcfg.max_images:
        raise ValueError("too many pictures")
    images = [vision.fit_image(vision.decode_image(image), engine.vcfg.image_long_side) for image in request.images]
    texts = [render_question(question).text for question in request.questions.values()]
    state, questions, _, _ = engine._fit_images(request.state, images, texts)
    return len(state) + max(map(len, questions))
