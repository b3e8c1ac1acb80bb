"""Any causal language model, read in one forward pass by its scores for the option numbers."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from strands_decider.prompting import render_content
from transformers import AutoModelForCausalLM, AutoTokenizer

from playlens.agents.contract import AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.local import checkpoints, devices
from playlens.agents.local.prompts import group_by_length, padded
from playlens.agents.local.readout import at_positions
from playlens.agents.numbering import numbered_prompt, numbers
from playlens.files import without_home
from playlens.protocol.messages import Question, Reply, Request, action_request, make_reply, options_of

FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
LONGEST_WINDOW, LABEL_ROOM = 8192, 8
TOKENS_PER_PASS = 4096


class _Asked(NamedTuple):
    prompt: list[int]
    #: Each option's number, as the tokens that would follow the prompt.
    labels: dict[str, tuple[int, ...]]
    truncated: bool


class LanguageModel:
    def __init__(self, source: str, spec: str, hardware: Hardware) -> None:
        self._device, dtype = devices.resolve(hardware, "bfloat16")
        folder, revision = checkpoints.locate(source, FILES)
        with checkpoints.loading(source):
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            model = AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, dtype))
            self._model = model.to(self._device).eval()
        self._window = (
            min(getattr(model.config, "max_position_embeddings", LONGEST_WINDOW), LONGEST_WINDOW) - LABEL_ROOM
        )
        # Scores for the whole vocabulary at every position would cost more than the model itself.
        model.get_output_embeddings().register_forward_pre_hook(self._keep_read_positions)
        self._lock = threading.Lock()
        self.info = AgentInfo(spec, without_home(source.partition("@")[0]), revision, self._device, dtype)
        self.answer([action_request("Warming up.", "Choose.", {"yes": "", "no": ""})])

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        with self._lock:
            asked = [{name: self._ask(r.state, question) for name, question in r.questions.items()} for r in requests]
            # Seeds in lockstep often show the very same scene.
            distinct = {repr(one): one for questions in asked for one in questions.values() if one}
            scores = dict(zip(distinct, self._score(list(distinct.values())), strict=True))
        replies = []
        for request, questions in zip(requests, asked, strict=True):
            fitted = {name: one for name, one in questions.items() if one}
            answers = {name: scores[repr(one)] for name, one in fitted.items()}
            if len(fitted) < len(questions):
                reason = f"the options alone overflow its window of {self._window} tokens"
                replies.append(Reply(error=reason, refused=True))
                continue
            tokens = sum(len(one.prompt) for one in fitted.values())
            cut = any(one.truncated for one in fitted.values())
            replies.append(make_reply(request, answers, self.info.name, tokens, truncated=cut))
        return replies

    def _ask(self, state: Any, question: Question) -> _Asked | None:
        """None if it cannot fit the window even without its state."""
        options = options_of(question)
        labels = numbers(len(options))
        whole = text = render_content(state)
        while len(prompt := self._encode(numbered_prompt(text, question, labels))) > self._window:
            if not text:
                return None
            text = text[: len(text) * self._window // len(prompt) * 9 // 10]
        # Tokenised after a newline, because some tokenizers treat the start of a text differently.
        lead = "\n" if self._tokenizer.chat_template else "\nAnswer:"
        space = "" if self._tokenizer.chat_template else " "
        skipped = len(self._tokenizer.encode(lead, add_special_tokens=False))
        spelt = self._tokenizer([lead + space + label for label in labels], add_special_tokens=False)["input_ids"]
        return _Asked(
            prompt, {name: tuple(ids[skipped:]) for name, ids in zip(options, spelt, strict=True)}, text != whole
        )

    def _encode(self, prompt: str) -> list[int]:
        tokenizer = self._tokenizer
        if not tokenizer.chat_template:
            return tokenizer.encode(prompt + "\nAnswer:")
        chat = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        return tokenizer.encode(chat, add_special_tokens=False)

    @torch.inference_mode()
    def _score(self, questions: list[_Asked]) -> list[dict[str, float]]:
        # Numbers of several tokens need a row for each distinct start; nine options need one row.
        rows = [(i, stem) for i, q in enumerate(questions) for stem in dict.fromkeys(t[:-1] for t in q.labels.values())]
        ids = [questions[index].prompt + list(stem) for index, stem in rows]
        totals: list[dict[str, float]] = [{} for _ in questions]
        for group in group_by_length(list(map(len, ids)), TOKENS_PER_PASS):
            reads = [list(range(len(questions[rows[row][0]].prompt) - 1, len(ids[row]))) for row in group]
            self._positions = torch.tensor(padded(reads), device=self._device)
            batch = torch.tensor(padded([ids[row] for row in group]), device=self._device)
            log_probs = self._model(input_ids=batch, use_cache=False).logits.float().log_softmax(-1).cpu()
            for row, scores in zip(group, log_probs, strict=True):
                index, stem = rows[row]
                for name, label in questions[index].labels.items():
                    if label[:-1] == stem:
                        totals[index][name] = float(scores[range(len(label)), label].sum())
        return [
            dict(zip(q.labels, torch.tensor([total[name] for name in q.labels]).softmax(0).tolist(), strict=True))
            for q, total in zip(questions, totals, strict=True)
        ]

    def _keep_read_positions(self, module: Any, inputs: tuple[torch.Tensor]) -> tuple[torch.Tensor]:
        return (at_positions(inputs[0], self._positions),)
