"""A decider's answers about pictures, which come from the official vision engine."""

import contextlib
import sys
from pathlib import Path

import torch

from playlens.agents.local import checkpoints
from playlens.protocol.messages import Reply, Request, make_reply, probabilities_of


class Vision:
    def __init__(self, folder: Path, device: str, dtype: str, name: str) -> None:
        from strands_decider.infer import EngineConfig
        from strands_decider.vision import load_vision_engine

        with checkpoints.loading(f"the vision tower of {name}"):
            self._engine = load_vision_engine(str(folder), EngineConfig(device=device))
        self._engine.model.torso.to(getattr(torch, dtype))
        self._config, self._name = self._engine.model.config, name

    def fits(self, request: Request) -> bool:
        try:
            return checkpoints.tokens_with_images(self._engine, request) < self._config.max_length
        except ValueError:
            return False

    def answer(self, request: Request) -> Reply:
        try:
            # The official engine prints its notices.
            with contextlib.redirect_stdout(sys.stderr):
                response = self._engine.evaluate(request)
        except ValueError as error:
            return Reply(error=str(error), refused=True)
        answers, tokens = {n: probabilities_of(a) for n, a in response.answers.items()}, response.usage.input_tokens
        return make_reply(request, answers, self._name, tokens, self._config.ordinal_smoothing, not self.fits(request))
