"""Any causal or vision-language model, read in one forward pass by its scores for the option numbers."""

import math
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import safe_open
from strands_decider.prompting import render_content
from strands_decider.vision import decode_image
from torch.nn.functional import pad
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
)

from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.local import checkpoints, devices, folders
from playlens.agents.local.prompts import group_by_length, padded
from playlens.agents.local.readout import at_positions
from playlens.agents.numbering import numbered_prompt, numbers
from playlens.files import without_home
from playlens.protocol.messages import Question, Reply, Request, action_request, make_reply, options_of

LONGEST_WINDOW, LABEL_ROOM = 8192, 8
TOKENS_PER_PASS = 4096


class _Asked(NamedTuple):
    prompt: list[int]
    #: Each option's number, as the tokens that would follow the prompt.
    labels: dict[str, tuple[int, ...]]
    truncated: bool
    #: What the model needs of the pictures, beside the tokens.
    pixels: dict[str, Any]
    #: Equal for equal questions.
    key: str


class LanguageModel(Agent):
    repeatable = True
    checks_replies = True

    def __init__(self, source: str, spec: str, hardware: Hardware) -> None:
        devices.check_device(hardware)
        self._source, (self._folder, revision) = source, folders.locate(source, folders.MODEL_FILES)
        self._budget = TOKENS_PER_PASS
        with checkpoints.loading(source):
            kind = type(AutoConfig.from_pretrained(self._folder))
            self._device, self._dtype = devices.resolve(hardware, "bfloat16", _parameters_in(self._folder))
        self._can_see = kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        self._load(seeing=self._can_see and kind not in MODEL_FOR_CAUSAL_LM_MAPPING)
        self._lock = threading.RLock()
        self.info = AgentInfo(spec, without_home(source.partition("@")[0]), revision, self._device, self._dtype)
        self.answer([action_request("Warming up.", "Choose.", {"yes": "", "no": ""})])

    def prepare_for_pictures(self) -> str | None:
        if not self._can_see:
            return "it is not a vision-language model"
        if self._processor is None:
            self._load(seeing=True)
        return None

    def fits(self, request: Request) -> bool:
        with self._lock:
            asked = [self._ask(request, question) for question in request.questions.values()]
        return all(isinstance(one, _Asked) and not one.truncated for one in asked)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        with self._lock:
            asked = [{name: self._ask(r, question) for name, question in r.questions.items()} for r in requests]
            # Seeds in lockstep often show the very same scene.
            distinct = {one.key: one for questions in asked for one in questions.values() if isinstance(one, _Asked)}
            scores = dict(zip(distinct, self._score_in_memory(list(distinct.values())), strict=True))
        replies = []
        for request, questions in zip(requests, asked, strict=True):
            fitted = {name: one for name, one in questions.items() if isinstance(one, _Asked)}
            if reason := next((one for one in questions.values() if isinstance(one, str)), None):
                replies.append(Reply(error=reason, refused=True))
                continue
            answers = {name: scores[one.key] for name, one in fitted.items()}
            tokens, cut = sum(len(one.prompt) for one in fitted.values()), any(one.truncated for one in fitted.values())
            replies.append(make_reply(request, answers, self.info.name, tokens, truncated=cut))
        return replies

    def _load(self, seeing: bool) -> None:
        with checkpoints.loading(self._source), devices.needing_memory(self._source, self._device):
            self._processor = AutoProcessor.from_pretrained(self._folder) if seeing else None
            self._tokenizer = AutoTokenizer.from_pretrained(self._folder)
            loader = AutoModelForImageTextToText if seeing else AutoModelForCausalLM
            model = loader.from_pretrained(self._folder, dtype=getattr(torch, self._dtype))
            self._model = model.to(self._device).eval()
        devices.advise_on_kernels(self._device, model.config.model_type)
        longest = getattr(model.config.get_text_config(), "max_position_embeddings", LONGEST_WINDOW)
        self._window = min(longest, LONGEST_WINDOW) - LABEL_ROOM
        # Scores for the whole vocabulary at every position would cost more than the model itself.
        model.get_output_embeddings().register_forward_pre_hook(self._keep_read_positions)

    def _ask(self, request: Request, question: Question) -> _Asked | str:
        """Return the encoded prompt, or the reason that it cannot be asked."""
        if request.images and (reason := self.prepare_for_pictures()):
            return f"it cannot see pictures: {reason}"
        try:
            images = [decode_image(image) for image in request.images]
        except ValueError as error:
            return str(error)
        options = options_of(question)
        labels = numbers(len(options))
        whole = text = render_content(request.state)
        while len((encoded := self._encode(numbered_prompt(text, question, labels), images))[0]) > self._window:
            if not text:
                return (
                    f"the options {'and pictures' if images else 'alone'} overflow its window of {self._window} tokens"
                )
            text = text[: len(text) * self._window // len(encoded[0]) * 9 // 10]
        prompt, pixels, space = encoded
        # Tokenised after a newline, because some tokenizers treat the start of a text differently.
        lead = "\nAnswer:" if space else "\n"
        skipped = len(self._tokenizer.encode(lead, add_special_tokens=False))
        spelt = self._tokenizer([lead + space + label for label in labels], add_special_tokens=False)["input_ids"]
        by_name = {name: tuple(ids[skipped:]) for name, ids in zip(options, spelt, strict=True)}
        return _Asked(prompt, by_name, text != whole, pixels, repr((prompt, by_name, hash(tuple(request.images)))))

    def _encode(self, prompt: str, images: list[Any]) -> tuple[list[int], dict[str, Any], str]:
        """Return the tokens, the model's inputs for any pictures, and what goes between them and an option's number."""
        tokenizer, settings = (
            self._tokenizer,
            {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False},
        )
        if self._processor:
            content = [*[{"type": "image"}] * len(images), {"type": "text", "text": prompt}]
            chat = self._processor.apply_chat_template([{"role": "user", "content": content}], **settings)
            # A game's frame is small, and cutting it into tiles would multiply the work.
            whole = (
                {"do_image_splitting": False} if hasattr(self._processor.image_processor, "do_image_splitting") else {}
            )
            inputs = dict(
                self._processor(
                    text=chat, images=images or None, add_special_tokens=False, return_tensors="pt", **whole
                )
            )
            inputs.pop("attention_mask", None)
            return inputs.pop("input_ids")[0].tolist(), inputs if images else {}, " " if chat.endswith(":") else ""
        if not tokenizer.chat_template:
            return tokenizer.encode(prompt + "\nAnswer:"), {}, " "
        chat = tokenizer.apply_chat_template([{"role": "user", "content": prompt}], **settings)
        return tokenizer.encode(chat, add_special_tokens=False), {}, ""

    def _score_in_memory(self, questions: list[_Asked]) -> list[dict[str, float]]:
        while True:
            with devices.needing_memory(self.info.name, self._device):
                try:
                    return self._score(questions)
                except RuntimeError as error:
                    if self._budget <= 1 or not devices.is_out_of_memory(error):
                        raise
                    self._budget //= 2
            devices.free_memory(self._device)

    @torch.inference_mode()
    def _score(self, questions: list[_Asked]) -> list[dict[str, float]]:
        # Numbers of several tokens need a row for each distinct start; nine options need one row.
        rows = [(i, stem) for i, q in enumerate(questions) for stem in dict.fromkeys(t[:-1] for t in q.labels.values())]
        ids = [questions[index].prompt + list(stem) for index, stem in rows]
        totals: list[dict[str, float]] = [{} for _ in questions]
        # Pictures are not batched, as each model packs them in its own way.
        budget = 1 if any(question.pixels for question in questions) else self._budget
        for group in group_by_length(list(map(len, ids)), budget):
            reads = [list(range(len(questions[rows[row][0]].prompt) - 1, len(ids[row]))) for row in group]
            self._positions = torch.tensor(padded(reads), device=self._device)
            batch = torch.tensor(padded([ids[row] for row in group]), device=self._device)
            pixels = self._on_device(questions[rows[group[0]][0]], batch.shape[1])
            log_probs = self._model(input_ids=batch, use_cache=False, **pixels).logits.float().log_softmax(-1).cpu()
            for row, scores in zip(group, log_probs, strict=True):
                index, stem = rows[row]
                for name, label in questions[index].labels.items():
                    if label[:-1] == stem:
                        totals[index][name] = float(scores[range(len(label)), label].sum())
        return [
            dict(zip(q.labels, torch.tensor([total[name] for name in q.labels]).softmax(0).tolist(), strict=True))
            for q, total in zip(questions, totals, strict=True)
        ]

    def _on_device(self, asked: _Asked, length: int) -> dict[str, Any]:
        """An input that has a value for each token is lengthened for the start of an option's number."""
        per_token = (1, len(asked.prompt))
        return {
            name: (pad(value, (0, length - per_token[1])) if value.shape == per_token else value).to(
                self._device, getattr(torch, self._dtype) if value.is_floating_point() else None
            )
            for name, value in asked.pixels.items()
        }

    def _keep_read_positions(self, module: Any, inputs: tuple[torch.Tensor]) -> tuple[torch.Tensor]:
        return (at_positions(inputs[0], self._positions),)


def _parameters_in(folder: Path) -> int | None:
    """Count the parameters, or return None where the weights are not safetensors."""
    counts = []
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            counts += [math.prod(file.get_slice(name).get_shape()) for name in file.keys()]  # noqa: SIM118
    return sum(counts) or None
