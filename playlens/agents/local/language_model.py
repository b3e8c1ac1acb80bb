"""Any causal or vision-language model, read in one pass over the prompt by its scores for the options."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from strands_decider.prompting import render_content
from strands_decider.vision import decode_image
from torch.nn.functional import linear, pad
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
)

from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.local import checkpoints, devices, folders, formats
from playlens.agents.local.passes import Passes
from playlens.agents.local.prompts import padded
from playlens.agents.local.readout import Reader, at_positions, plain_reader
from playlens.agents.local.spelling import Scores, Spelling, Tokens, in_full, where_they_part
from playlens.agents.prompting import NAME_FOLLOWS, Read, named_prompt, numbered_prompt, numbers
from playlens.protocol.messages import Probabilities, Question, Reply, Request, action_request, make_reply, options_of
from playlens.redaction import without_home

LONGEST_WINDOW, ANSWER_ROOM = 8192, 8
EXACT_LOGITS = 128
PROBE = "A wall is 12 steps ahead. A door is open on the left. Which way?"


class _Asked(NamedTuple):
    prompt: list[int]
    spelling: Spelling
    truncated: bool
    #: What the model needs of the pictures, beside the tokens.
    pixels: dict[str, Any]
    #: Equal for equal questions.
    key: str


class _Row(NamedTuple):
    """A prompt, followed by the start of some of its answers."""

    asked: _Asked
    stem: Tokens

    @property
    def ids(self) -> list[int]:
        return [*self.asked.prompt, *self.stem]

    @property
    def reads(self) -> dict[Tokens, int]:
        """Return the position that scores each stem on the way to this one."""
        needed = {step.stem for steps in self.asked.spelling.steps.values() for step in steps} | {self.stem}
        return {stem: len(self.asked.prompt) + len(stem) - 1 for stem in needed if self.stem[: len(stem)] == stem}


class LanguageModel(Agent):
    repeatable = True
    checks_replies = True

    def __init__(self, source: str, spec: str, hardware: Hardware, read: Read | None) -> None:
        """With no `read`, it is what `lm:` was before replays said how it was read."""
        devices.check_device(hardware)
        configs, _ = folders.locate(source, folders.CONFIG_FILES)
        # A language model need not name its architecture, so only a model of another known kind is turned away.
        if formats.prefix_for(configs):
            formats.check_format(configs, source, "lm")
        self._source, (self._folder, revision) = source, folders.locate(source, folders.MODEL_FILES)
        self._by_name = read == "name"
        with checkpoints.loading(source):
            kind = type(AutoConfig.from_pretrained(self._folder))
            self._device, self._dtype = devices.resolve(hardware, "bfloat16", checkpoints.parameters_in(self._folder))
        self._tokenizer = checkpoints.load_tokenizer(self._folder, source)
        # A closing quote is often one token with what follows it.
        self._closing = tuple(sorted(i for token, i in self._tokenizer.get_vocab().items() if token.startswith('"')))
        self._can_see = kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        self._lock = threading.RLock()
        model = without_home(source.partition("@")[0])
        self.info = AgentInfo(spec, model, revision, self._device, self._dtype, read=read)
        self._load(seeing=self._can_see and kind not in MODEL_FOR_CAUSAL_LM_MAPPING)
        self.answer([action_request("Warming up.", "Choose.", {"yes": "", "no": ""})])

    def digests(self) -> dict[str, str]:
        # A model in a folder has no revision, and may be trained again in place.
        if self.info.revision:
            return {}
        return {f"the model in {self.info.model}": folders.fingerprint_of_model(self._folder)}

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
            fitting = [[one for one in questions.values() if isinstance(one, _Asked)] for questions in asked]
            scores = self._passes.run(lambda: self._score(fitting))
        replies = []
        for request, questions, fitted in zip(requests, asked, fitting, strict=True):
            if reason := next((one for one in questions.values() if isinstance(one, str)), None):
                replies.append(Reply(error=reason, refused=True))
                continue
            answers = {name: scores[one.key] for name, one in zip(questions, fitted, strict=True)}
            tokens, cut = sum(len(one.prompt) for one in fitted), any(one.truncated for one in fitted)
            replies.append(make_reply(request, answers, self.info.name, tokens, truncated=cut))
        return replies

    def _load(self, seeing: bool) -> None:
        with checkpoints.loading(self._source):
            self._processor = AutoProcessor.from_pretrained(self._folder) if seeing else None
        with devices.guard(self._device):
            torso = self._load_torso()
        devices.advise_on_kernels(self._device, self._model.config.model_type)
        longest = getattr(self._model.config.get_text_config(), "max_position_embeddings", LONGEST_WINDOW)
        self._window = min(longest, LONGEST_WINDOW)
        self._passes = Passes(self.info.name, self._device, plain_reader(torso), self._load_torso)
        if not seeing:
            ids = self._tensor([self._tokenizer.encode(PROBE)])
            self._passes.speed_up(torso, self._window, ids, self._tensor([[ids.shape[1] - 2, ids.shape[1] - 1]]))

    def _load_torso(self) -> Any:
        loader = AutoModelForImageTextToText if self._processor else AutoModelForCausalLM
        checkpoints.install_kernels(self._device)
        model = checkpoints.load_whole(loader, self._folder, self._source, self._dtype)
        with devices.needing_memory(self._source, self._device):
            self._model = model.to(self._device).eval().requires_grad_(False)
        # Scores for the whole vocabulary at every position would cost more than the model itself.
        model.get_output_embeddings().register_forward_pre_hook(self._keep_read_positions)
        return model.base_model

    def _ask(self, request: Request, question: Question) -> _Asked | str:
        """Return the encoded prompt, or the reason that it cannot be asked."""
        if request.images and (reason := self.prepare_for_pictures()):
            return f"it cannot see pictures: {reason}"
        try:
            images = [decode_image(image) for image in request.images]
        except ValueError as error:
            return str(error)
        whole = text = render_content(request.state)
        prompt, pixels, space = self._encode(text, question, images)
        spelling = self._spell(list(options_of(question)), space)
        room = self._window - max(ANSWER_ROOM, *map(len, spelling.stems()))
        while len(prompt) > room:
            if not text:
                what = "and pictures" if images else "alone"
                return f"the options {what} overflow its window of {self._window - ANSWER_ROOM} tokens"
            text = text[: len(text) * max(room, 0) // len(prompt) * 9 // 10]
            prompt, pixels, _ = self._encode(text, question, images)
        return _Asked(prompt, spelling, text != whole, pixels, repr((prompt, spelling, hash(tuple(request.images)))))

    def _spell(self, options: list[str], space: str) -> Spelling:
        if self._by_name:
            lead, answers = f"\n{NAME_FOLLOWS}", [f' "{option}' for option in options]
        else:
            lead, answers = "\nAnswer:" if space else "\n", [space + number for number in numbers(len(options))]
        # Tokenised after a newline, because some tokenizers treat the start of a text differently.
        skipped = len(self._tokenizer.encode(lead, add_special_tokens=False))
        encoded = self._tokenizer([lead + answer for answer in answers], add_special_tokens=False)["input_ids"]
        spelt = {option: tuple(ids[skipped:]) for option, ids in zip(options, encoded, strict=True)}
        return where_they_part(spelt, self._closing) if self._by_name else in_full(spelt)

    def _encode(self, state: str, question: Question, images: list[Any]) -> tuple[list[int], dict[str, Any], str]:
        """Return the tokens, the model's inputs for any pictures, and what goes between the template and an answer."""
        if self._by_name:
            prompt = named_prompt(state, question)
        else:
            prompt = numbered_prompt(state, question, numbers(len(options_of(question))))
        chat, space = self._in_template(prompt, len(images))
        if self._by_name:
            chat += space + NAME_FOLLOWS
        if not self._processor:
            return self._tokenizer.encode(chat, add_special_tokens=not self._tokenizer.chat_template), {}, space
        # A game's frame is small, and cutting it into tiles would multiply the work.
        whole = {"do_image_splitting": False} if hasattr(self._processor.image_processor, "do_image_splitting") else {}
        inputs = dict(
            self._processor(text=chat, images=images or None, add_special_tokens=False, return_tensors="pt", **whole)
        )
        inputs.pop("attention_mask", None)
        return inputs.pop("input_ids")[0].tolist(), inputs if images else {}, space

    def _in_template(self, prompt: str, pictures: int) -> tuple[str, str]:
        settings = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        if self._processor:
            content = [*[{"type": "image"}] * pictures, {"type": "text", "text": prompt}]
            chat = self._processor.apply_chat_template([{"role": "user", "content": content}], **settings)
            return chat, " " if chat.endswith(":") else ""
        if self._tokenizer.chat_template:
            return self._tokenizer.apply_chat_template([{"role": "user", "content": prompt}], **settings), ""
        return prompt + "\nAnswer:", " "

    def _score(self, requests: list[list[_Asked]]) -> dict[str, Probabilities]:
        distinct: dict[str, _Asked] = {}
        scores: dict[str, Scores] = defaultdict(dict)
        alone: list[_Row] = []
        for questions in requests:
            # Seeds in lockstep often show the very same scene.
            new = {one.key: one for one in questions if one.key not in distinct}
            distinct |= new
            rows = [_Row(one, stem) for one in new.values() for stem in one.spelling.stems()]
            shared = _shared_tokens(rows)
            # Pictures are not batched, as each model packs them in its own way.
            if self._passes.sharing_pays(len(rows), shared) or (rows and rows[0].asked.pixels):
                self._read(rows, shared if len(rows) > 1 else 0, scores)
            else:
                alone += rows
        if alone:
            self._read(alone, 0, scores)
        return {key: one.spelling.probabilities(scores[key]) for key, one in distinct.items()}

    def _read(self, rows: list[_Row], shared: int, scores: dict[str, Scores]) -> None:
        """Add each row's reads to its question's `scores`. The first `shared` tokens are read once."""
        logits = self._reader(rows[0], shared)
        for group in self._passes.groups([len(row.ids) - shared for row in rows]):
            chosen = [rows[index] for index in group]
            reads = [row.reads for row in chosen]
            ids = self._tensor([row.ids[shared:] for row in chosen])
            positions = self._tensor([[position - shared for position in read.values()] for read in reads])
            table = logits(ids, positions).float().log_softmax(-1).cpu()
            for row, read, found in zip(chosen, reads, table, strict=True):
                scores[row.asked.key].update(zip(read, found, strict=False))

    def _reader(self, first: _Row, shared: int) -> Reader:
        """Return what gives the logits of rows that follow the first `shared` tokens of this one."""
        prefix = self._tensor([first.ids[:shared]])
        if lean := self._passes.lean:
            read, head = lean.after(prefix) if shared else self._passes.read, self._model.get_output_embeddings().weight
            return lambda ids, positions: _logits_of(read(ids, positions), head)

        def whole(ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
            return self._forward(ids, positions, use_cache=False, **self._pixels(first.asked, ids.shape[1])).logits

        if not shared:
            return whole
        cache = self._forward(prefix, prefix.new_zeros(1, 1), use_cache=True, **self._pixels(first.asked, shared)).cache

        def following(ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
            # Row by row, since not every architecture's cache can be widened to a batch.
            rows = zip(ids.split(1), positions.split(1), strict=True)
            return torch.cat([self._forward(*row, cache=deepcopy(cache), use_cache=True).logits for row in rows])

        return following

    def _forward(self, ids: torch.Tensor, positions: torch.Tensor, **inputs: Any) -> Any:
        self._positions = positions
        return self._model(input_ids=ids, **inputs)

    def _pixels(self, asked: _Asked, length: int) -> dict[str, Any]:
        """An input that has a value for each token is padded or cut to the length of the pass."""
        per_token = (1, len(asked.prompt))
        return {
            name: (pad(value, (0, length - per_token[1])) if value.shape == per_token else value).to(
                self._device, getattr(torch, self._dtype) if value.is_floating_point() else None
            )
            for name, value in asked.pixels.items()
        }

    def _tensor(self, rows: list[list[int]]) -> torch.Tensor:
        return torch.tensor(padded(rows), device=self._device)

    def _keep_read_positions(self, module: Any, inputs: tuple[torch.Tensor]) -> tuple[torch.Tensor]:
        return (at_positions(inputs[0], self._positions),)


def _logits_of(hidden: torch.Tensor, head: torch.Tensor) -> torch.Tensor:
    """bfloat16 would round a large logit by up to 0.06, so the largest are worked out again in float32."""
    logits = linear(hidden.to(head.dtype), head).float()
    if head.dtype == torch.float32:
        return logits
    top = logits.topk(min(EXACT_LOGITS, len(head))).indices
    return logits.scatter(-1, top, (head[top].float() @ hidden.float()[..., None])[..., 0])


def _shared_tokens(rows: list[_Row]) -> int:
    """Count the tokens that all the rows begin with, up to the first that is read."""
    if not rows:
        return 0
    first_read = min(position for row in rows for position in row.reads.values())
    columns = zip(*(row.ids[:first_read] for row in rows), strict=True)
    return next((at for at, tokens in enumerate(columns) if len(set(tokens)) > 1), first_read)
