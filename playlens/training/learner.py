"""A decider in training: one optimiser step at a time."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from strands_decider.modeling import MASK_VALUE, StrandsDeciderModel
from strands_decider.prompting import render_question

from playlens.agents.local import checkpoints
from playlens.agents.local.prompts import Prompt, Prompter, group_by_length, padded
from playlens.agents.local.readout import as_tensors, option_logits, plain_head, plain_reader
from playlens.errors import InputError, PlaylensError
from playlens.protocol.messages import Request, options_of
from playlens.training import losses, settings
from playlens.training.embedding import SharedEmbedding
from playlens.training.examples import Example
from playlens.training.models import option_number_rows
from playlens.training.muon import Muon
from playlens.training.noise import Noise
from playlens.training.quick_pass import quick_reader, thinned
from playlens.training.quiz import Quiz

MUON_RATE, MUON_DECAY, EMBEDDING_RATE, QUIZ_RATE = 0.008, 0.02, 0.006, 0.005
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.02, 0.6
THINNED_SHARE = 0.85
# Past this much padding, another pass is cheaper.
CPU_PADDING_TOKENS = 96
TOKENS_PER_PASS = {"cpu": 1024, "gpu": 16384}


class Learner:
    def __init__(
        self,
        model: StrandsDeciderModel,
        device: str,
        rate_share: float = 1,
        noise: Noise | None = None,
        quiz: Quiz | None = None,
    ) -> None:
        """`rate_share` scales the rates of a torso that is trained whole."""
        self._noise = noise or (lambda example, draw: example)
        self.device = device
        self._on_cuda = device.startswith("cuda")
        lora = model.config.use_lora
        self.model = model.to(device)
        if self._on_cuda and lora:
            model.torso.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
        else:
            model.float()
        if lora:
            checkpoints.install_kernels(device)
        self.prompter = Prompter(model.tokenizer, model.config.max_length)
        self._read = plain_reader(model.torso)
        our_own = isinstance(model.torso.get_input_embeddings(), SharedEmbedding)
        self._read_quickly = quick_reader(model.torso) if our_own and device == "cpu" else None
        self._number_rows = option_number_rows(model).to(device) if lora else None
        self._budget = TOKENS_PER_PASS["cpu" if device == "cpu" else "gpu"]
        self._padding = CPU_PADDING_TOKENS if device == "cpu" else None
        self._trainable = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._optimisers = _lora_optimisers(model) if lora else _whole_optimisers(model, rate_share)
        self._quiz = quiz and quiz.to(device)
        if quiz:
            self._trainable |= dict(quiz.named_parameters("quiz"))
            self._optimisers[-1].add_param_group({"params": quiz.parameters(), "lr": QUIZ_RATE})
        for group in self._groups():
            group["peak_lr"] = group["lr"]

    def step(self, examples: Sequence[Example], progress: float, draw: random.Random) -> float:
        """Learn from one batch, at this share of the way through training. Returns the mean loss."""
        self.model.train()
        torch.manual_seed(draw.getrandbits(32))
        prompts = [self._prompt(self._noise(example, draw), draw) for example in examples]
        total = 0.0
        for group in group_by_length([prompt.length for prompt in prompts], self._budget, self._padding):
            loss = self.loss([examples[i] for i in group], [prompts[i] for i in group]).sum() / len(examples)
            loss.backward()
            total += loss.item()
        if not torch.isfinite(torch.nn.utils.clip_grad_norm_(self._trainable.values(), 1.0)):
            raise PlaylensError("training diverged: the gradient is not finite. Try another --seed, or --device cpu.")
        for parameters in self._groups():
            parameters["lr"] = parameters["peak_lr"] * min(
                progress / WARM_UP_SHARE, 1, (1 - progress) / COOL_DOWN_SHARE
            )
        for optimiser in self._optimisers:
            optimiser.step()
            optimiser.zero_grad()
        return total

    def loss(self, examples: Sequence[Example], prompts: Sequence[Prompt]) -> torch.Tensor:
        hidden = self._hidden(prompts)
        log_probs = option_logits(plain_head(self.model.head), hidden, prompts).log_softmax(-1)
        pairs = list(zip(examples, prompts, strict=True))

        def rows(values: list[list[float]]) -> torch.Tensor:
            width = log_probs.shape[1]
            return torch.tensor([row + [0.0] * (width - len(row)) for row in values], device=self.device)

        targets = rows([losses.target(p.kind, len(p.options), p.options.index(e.label)) for e, p in pairs])
        loss = losses.cross_entropy(log_probs, targets)
        if any(example.equals for example in examples):
            allowed = rows([[float(e.allows(option)) for option in p.options] for e, p in pairs])
            eased = settings.EXACT_SHARE * loss + (1 - settings.EXACT_SHARE) * losses.any_of(log_probs, allowed)
            loss = torch.where(allowed.sum(-1) > 1, eased, loss)
        if any(example.harmful for example in examples):
            harmful = rows([[float(option in e.harmful) for option in p.options] for e, p in pairs])
            loss = loss + settings.HARM_WEIGHT * losses.harm(log_probs, harmful)
            fatal = rows([[float(e.verdicts.get(option) == "fatal") for option in p.options] for e, p in pairs])
            loss = loss + settings.DEATH_WEIGHT * losses.harm(log_probs, fatal)
        if self._quiz:
            loss = loss + settings.QUIZ_WEIGHT * self._quiz(hidden[:, 0].float(), examples)
            loss = loss + self._quiz.judge(hidden[:, 1:].float(), examples, prompts)
        if self._number_rows is not None:
            loss = loss + settings.BASE_KL_WEIGHT * losses.divergence(log_probs, self.base_probabilities(prompts))
        if any(example.teacher for example in examples):
            teacher = rows([[(e.teacher or {}).get(option, 0.0) for option in p.options] for e, p in pairs])
            agreeing = losses.where_it_agrees(teacher, targets)
            loss = loss + settings.TEACHER_KL_WEIGHT * losses.divergence(log_probs, agreeing)
        return loss

    @torch.no_grad()
    def base_probabilities(self, prompts: Sequence[Prompt]) -> torch.Tensor:
        """Return the frozen base's reading of the option numbers; zeros for a row with too many options."""
        assert self._number_rows is not None
        with self.model.torso.disable_adapter():
            scores = self._hidden(prompts)[:, 0].float() @ self._number_rows.T
        if cap := getattr(self.model.torso.config, "final_logit_softcapping", None):
            scores = cap * torch.tanh(scores / cap)
        counts = torch.tensor([len(prompt.options) for prompt in prompts], device=self.device)[:, None]
        width = int(counts.max())
        scores = torch.nn.functional.pad(scores, (0, width - scores.shape[1]))
        scores = scores.masked_fill(torch.arange(width, device=self.device) >= counts, MASK_VALUE)
        return scores.softmax(-1) * (counts <= len(self._number_rows))

    @torch.no_grad()
    def scores(self, requests: Sequence[Request]) -> list[dict[str, float]]:
        """Return each option's logit, for requests of one question."""
        self.model.eval()
        prompts = [self.prompter.prompts(request)[0] for request in requests]
        scores: list[dict[str, float]] = [{}] * len(prompts)
        for group in group_by_length([prompt.length for prompt in prompts], self._budget, self._padding):
            for index, row in zip(group, self._logits([prompts[i] for i in group]).tolist(), strict=True):
                scores[index] = dict(zip(prompts[index].options, row, strict=False))
        return scores

    def choose(self, examples: Sequence[Example], draw: random.Random) -> list[str]:
        """It plays from spoilt words too, and so meets the scenes that misreading leads to."""
        requests = [self._noise(example, draw).request() for example in examples]
        return [max(scores, key=scores.__getitem__) for scores in self.scores(requests)]

    def check_fit(self, examples: Sequence[Example]) -> int:
        """Return how many examples the window cuts. One whose options do not fit is refused."""
        try:
            return sum(self.prompter.prompts(example.request())[0].truncated for example in examples)
        except ValueError:
            raise InputError(
                f"an example's options overflow the {self.prompter.window}-token window. Shorten them."
            ) from None

    def state(self) -> dict[str, Any]:
        weights = {name: parameter.detach() for name, parameter in self._trainable.items()}
        return {"weights": weights, "optimisers": [optimiser.state_dict() for optimiser in self._optimisers]}

    def restore(self, state: dict[str, Any]) -> None:
        for name, parameter in self._trainable.items():
            if parameter.shape != state["weights"][name].shape:
                raise InputError(
                    "this run's words are cut into other tokens today. Finish it with the playlens that began it, "
                    "or add --force to start again."
                )
            parameter.data.copy_(state["weights"][name])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

    def _prompt(self, example: Example, draw: random.Random) -> Prompt:
        question = example.question
        order = losses.option_order(question.type, len(options_of(question)), draw)
        prompt = self.prompter.fit(example.state, [render_question(question, option_order=order)])[0]
        thin = self._read_quickly and example.names is not None and draw.random() < THINNED_SHARE
        return thinned(prompt, self.model.torso.embed_tokens.strangers) if thin else prompt

    def _hidden(self, prompts: Sequence[Prompt]) -> torch.Tensor:
        if self._read_quickly:
            places = padded([prompt.places or list(range(prompt.length)) for prompt in prompts])
            return self._read_quickly(*as_tensors(prompts, self.device), torch.from_numpy(np.array(places)))
        with torch.autocast("cuda", torch.bfloat16, enabled=self._on_cuda):
            return self._read(*as_tensors(prompts, self.device))

    def _logits(self, prompts: Sequence[Prompt]) -> torch.Tensor:
        return option_logits(plain_head(self.model.head), self._hidden(prompts), prompts)

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self._optimisers for group in optimiser.param_groups]


def _lora_optimisers(model: StrandsDeciderModel) -> list[torch.optim.Optimizer]:
    adapters = [parameter for parameter in model.torso.parameters() if parameter.requires_grad]
    rate = settings.LORA_RATE * settings.LORA_RATE_WIDTH / model.torso.get_input_embeddings().embedding_dim
    groups = [
        {"params": adapters, "lr": min(max(rate, settings.LORA_RATE), settings.MOST_LORA_RATE)},
        {"params": model.head.parameters(), "lr": settings.HEAD_RATE},
    ]
    return [torch.optim.AdamW(groups, weight_decay=0.01)]


def _whole_optimisers(model: StrandsDeciderModel, share: float) -> list[torch.optim.Optimizer]:
    matrices = [module.weight for module in model.torso.modules() if isinstance(module, torch.nn.Linear)]
    rest = [p for p in model.torso.parameters() if not any(p is matrix for matrix in matrices)]
    groups = [
        {"params": rest, "lr": EMBEDDING_RATE * share},
        {"params": model.head.parameters(), "lr": settings.HEAD_RATE * share},
    ]
    return [
        Muon(matrices, MUON_RATE * share, MUON_DECAY),
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]
