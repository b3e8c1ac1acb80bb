"""Reading checkpoints in the official format. All use of strands-decider's private names is here."""

import hashlib
import json
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
import huggingface_hub.utils
import transformers
from strands_decider import cpu_kernels, infer, modeling, mps_kernels
from strands_decider.prompting import render_question

from playlens.agents.contract import TRAINING_RECORD
from playlens.errors import InputError, PlaylensError, summarise
from playlens.files import absolute
from playlens.protocol.messages import Request

TORSO_FOLDER = "torso"


def locate(source: str, files: list[str] | None = None) -> tuple[Path, str | None]:
    """The local folder for a path or for `ID[@REVISION]`, and the Hub revision if it came from there."""
    folder = absolute(source)
    if folder.is_dir():
        return folder, None
    if folder.exists() or source.startswith((".", "~", "/")) or source.count("/") > 1 or "\\" in source:
        raise InputError(f"there is no model folder {folder}. Check the path, or use --agent pocket.")
    name, _, revision = source.partition("@")
    if not sys.stderr.isatty():
        huggingface_hub.utils.disable_progress_bars()
    try:
        folder = Path(huggingface_hub.snapshot_download(name, revision=revision or None, allow_patterns=files))
    except Exception as error:
        raise PlaylensError(
            f"{name} is no folder here and could not be downloaded ({type(error).__name__}). "
            "Check the name and the connection, or use --agent pocket, which needs no download."
        ) from None
    return folder, folder.name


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
            return modeling.StrandsDeciderModel._load_torso(config, device_map, attn_implementation)

    with loading(str(folder)):
        return Movable.load(str(folder))


def fingerprint(folder: Path) -> str:
    """Stands in for a revision: any training changes the head."""
    heads = [folder / "head.safetensors", folder / "slot_head.pt"]
    return hashlib.sha256(b"".join(head.read_bytes() for head in heads if head.exists())).hexdigest()[:12]


def training_record(folder: Path) -> dict[str, Any]:
    path = folder / TRAINING_RECORD
    with loading(str(path)):
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def quieten() -> None:
    if not os.environ.get("TRANSFORMERS_VERBOSITY"):
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Turn the libraries' many ways of failing into one line."""
    quieten()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except PlaylensError:
        raise
    except Exception as error:
        raise PlaylensError(
            f"cannot load {what} ({summarise(error)}). Check that it is whole, or use --agent pocket."
        ) from None


def install_kernels(device: str) -> None:
    """The official package's replacements for Gated DeltaNet kernels that are slow off CUDA."""
    if device == "cpu":
        cpu_kernels.install()
    elif device == "mps":
        mps_kernels.install()


def option_positions(offsets: Sequence[Sequence[int]], spans: Sequence[Sequence[int]]) -> list[int]:
    return infer._option_token_index(offsets, spans, 0)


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
