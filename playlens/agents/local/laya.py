"""A Laya checkpoint as an agent, run by the `laya` package."""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from laya.agent import Agent as Engine
from laya.common import build_head, encode_text, render_criterion, render_options, serialize_state, state_room
from laya.router import resolve_model_spec

from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.local import checkpoints, devices, folders, formats
from playlens.errors import PlaylensError
from playlens.files import absolute
from playlens.protocol.messages import Probabilities, Reply, Request, action_request, make_reply, to_wire

WEIGHTS = "model.safetensors"
FILES = [formats.LAYA_CONFIG, WEIGHTS, "tokenizer/*", "encoder/*"]
# Laya's own: the defaults for its window and for the question's share of it, and the most that it reads of an option.
WINDOW, QUESTION_WINDOW, OPTION_WINDOW = 512, 192, 48
CPU_TOKENS_PER_PASS, GPU_TOKENS_PER_PASS = 4096, 32768

log = logging.getLogger("playlens")


class Laya(Agent):
    repeatable = True
    checks_replies = True

    def __init__(self, source: str, spec: str, hardware: Hardware) -> None:
        devices.check_device(hardware)
        folder, model, revision = _locate(source)
        self._load(folder, source, hardware)
        self._window = self._engine.cfg.get("max_len", WINDOW)
        self._question_window = self._engine.cfg.get("head_max_len", QUESTION_WINDOW)
        revision = revision or folders.fingerprint_of_files([folder / formats.LAYA_CONFIG, folder / WEIGHTS])
        self.info = AgentInfo(spec, model, revision, self._device, self._dtype)
        with checkpoints.loading(f"{source} in {self._dtype}"):
            self.answer([action_request("Warming up.", "Choose.", {"yes": "", "no": ""})])

    def fits(self, request: Request) -> bool:
        # A question has a window of its own, so one that is cut gains nothing from a shorter history.
        questions = map(_as_laya_reads, to_wire(request)["questions"].values())
        room = min(state_room(self._engine.tok, one, self._window, self._question_window) for one in questions)
        return self._count_tokens(serialize_state(request.state)) <= room

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        replies: dict[int, Reply] = {}
        # Laya batches only states that are asked the same questions.
        alike: dict[str, list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            if request.images:
                replies[index] = Reply(error=f"it cannot see pictures: {self.prepare_for_pictures()}", refused=True)
            else:
                alike[json.dumps(to_wire(request)["questions"])].append(index)
        for group in alike.values():
            replies.update(zip(group, self._answer_alike([requests[index] for index in group]), strict=True))
        return [replies[index] for index in range(len(requests))]

    def prepare_for_pictures(self) -> str | None:
        return "Laya reads only text"

    def _load(self, folder: Path, source: str, hardware: Hardware) -> None:
        trained_in = folders.read_config(folder / formats.LAYA_CONFIG).get("amp_dtype")
        with checkpoints.loading(source):
            parameters = checkpoints.parameters_in(folder)
            device, dtype = devices.resolve(hardware, "bfloat16" if trained_in == "bf16" else "float16", parameters)
            self._engine = Engine(str(folder), device=device)
        # Laya goes to the CPU by itself if the device does not take the model.
        if self._engine.device.type != torch.device(device).type:
            if hardware.device:
                raise PlaylensError(f"Laya could not put {source} on {device}. Free its memory, or use --device cpu.")
            log.warning(f"Laya could not put {source} on {device}, so the CPU is used.")
            device = "cpu"
        self._device, self._dtype = device, hardware.dtype or (dtype if device.startswith("cuda") else "float32")
        # Its own choice of precision depends on the environment and the batch, which a replay could not record.
        self._engine.amp_enabled = False

    def _answer_alike(self, requests: list[Request]) -> list[Reply]:
        questions = to_wire(requests[0])["questions"]
        budget = CPU_TOKENS_PER_PASS if self._device == "cpu" else GPU_TOKENS_PER_PASS
        try:
            with devices.guard(self._device), devices.needing_memory(self.info.name, self._device), self._precision():
                results = self._engine.predict_batch(
                    [request.state for request in requests],
                    questions,
                    batch_size=max(1, budget // (self._window * len(questions))),
                    sort_by_length=True,
                )
        except ValueError as error:
            return [Reply(error=f"Laya refuses the {error}", refused=True) for _ in requests]
        question_cut = any(self._cuts(_as_laya_reads(question)) for question in questions.values())
        replies = []
        for request, result in zip(requests, results, strict=True):
            answers = {name: _probabilities(answer) for name, answer in result["answers"].items()}
            tokens, cut = result["usage"]["input_tokens"], question_cut or result["usage"]["truncated"]
            replies.append(make_reply(request, answers, self.info.name, tokens, truncated=cut))
        return replies

    def _precision(self) -> AbstractContextManager[Any]:
        """As in Laya itself, the weights stay in float32 and a lower precision is autocast."""
        if self._dtype == "float32":
            return nullcontext()
        return torch.autocast(torch.device(self._device).type, getattr(torch, self._dtype))

    def _cuts(self, question: dict[str, Any]) -> bool:
        """Return whether Laya shortens the instructions or an option, which its `usage` does not report."""
        if any(self._count_tokens(f" {option}") > OPTION_WINDOW for option in render_options(question)):
            return True
        read, _, _ = build_head(self._engine.tok, question, self._question_window)
        whole, _, _ = build_head(self._engine.tok, question, 10**9)
        return read != whole

    def _count_tokens(self, text: str) -> int:
        tokenizer = self._engine.tok
        return len(encode_text(tokenizer, text.replace(tokenizer.mask_token, " "), add_special_tokens=False).input_ids)


def _locate(source: str) -> tuple[Path, str, str | None]:
    """Return the checkpoint's folder, its name, and its revision if it came from the Hub."""
    name, at, pin = source.partition("@")
    # Names such as `multilingual` stand for subfolders of the one official repository.
    known = None if (absolute(source) / formats.LAYA_CONFIG).is_file() else resolve_model_spec(name)
    repository, subfolder = known or (name, None)
    prefix = f"{subfolder}/" if subfolder else ""
    located = repository + at + pin
    folder, _ = folders.locate(located, folders.CONFIG_FILES)
    formats.check_format(folder / prefix, source, "laya")
    folder, revision = folders.locate(located, [prefix + pattern for pattern in FILES])
    return folder / prefix, f"{repository}/{prefix}".rstrip("/") if revision else folder.name, revision


def _as_laya_reads(question: dict[str, Any]) -> dict[str, Any]:
    return {"t": question["type"], "ins": render_criterion(question["instructions"]), "crit": question["criteria"]}


def _probabilities(answer: dict[str, Any]) -> Probabilities:
    if answer["type"] == "noul":
        return {"false": 1 - answer["noul"], "true": answer["noul"]}
    return answer["probabilities"]
