"""The conditions under which someone's demo is run: who answers, and what is done to requests and answers."""

import hashlib
import json
import random
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from playlens.agents.contract import Agent, AgentInfo
from playlens.demos.cuts import Cut, without
from playlens.demos.secrets import DemoSecrets
from playlens.protocol.controls import SHUFFLED, shuffled
from playlens.protocol.messages import ChoiceQuestion, Reply, Request, Response, make_reply, options_of, to_wire
from playlens.server.relay import Exchange, Relay

AS_SHOWN, RANDOM, UNSURE, FIRST, LAST = "demo", "random", "unsure", "first", "last"
#: What the other options keep of their probabilities under full confidence, for a demo that takes the next best.
TRACE = 1e-9


class DemoCondition(NamedTuple):
    name: str
    #: What answers in place of the agent, if anything does.
    stand_in: str | None = None
    cuts: tuple[Cut, ...] = ()
    #: Whether neither the options' order nor a fallback may help.
    unaided: bool = False
    #: Whether it runs the command that has the demo's own help switched off.
    other_command: bool = False
    #: Releases drew from one stream for a whole run, where a demo's threads may race for the draws.
    released: bool = False
    #: Tells its folder from those of earlier removals.
    suffix: str = ""

    @property
    def folder(self) -> str:
        return self.name.replace(":", "-") + self.suffix


class StandIn(Agent):
    """Answers with no model. The server draws the answers of `random`."""

    def __init__(self, name: str) -> None:
        self.info = AgentInfo(name)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [
            make_reply(r, {name: self._given(list(options_of(q))) for name, q in r.questions.items()}, self.info.spec)
            for r in requests
        ]

    def _given(self, options: list[str]) -> dict[str, float]:
        favoured = {FIRST: options[:1], LAST: options[-1:]}.get(self.info.spec, options)
        return {option: (option in favoured) / len(favoured) for option in options}


def digest(wire: Any) -> str:
    return hashlib.sha256(json.dumps(wire).encode()).hexdigest()[:16]


class DemoRelay(Relay):
    def __init__(self, condition: DemoCondition, seed: int, secrets: DemoSecrets) -> None:
        # Not the seed itself, or our random answers could follow the demo's own random numbers.
        controls = (*map(str, condition.cuts), *[SHUFFLED] * condition.unaided)
        super().__init__(controls, zlib.crc32(f"answers {seed}".encode()))
        self._condition, self._seed, self.changes_answers = condition, seed, condition.unaided
        self._asked: Counter[str] = Counter()
        self._secrets = secrets

    def received(self, body: bytes) -> bytes:
        return self._secrets.kept_request(body)

    def inward(self, request: Request) -> Exchange:
        self._asked[key := digest(to_wire(request))] += 1
        salt = f"{self._seed} {key} {self._asked[key]}"
        # The shuffle comes first, since a cut may number the options in their order.
        left, names = without(shuffled(request, salt) if self._condition.unaided else request, self._condition.cuts)
        choices = {name: q.criteria for name, q in request.questions.items() if isinstance(q, ChoiceQuestion)}
        in_order = {name: {option: names[name][option] for option in options} for name, options in choices.items()}
        return Exchange(left, self._draw if self._condition.released else random.Random(salt), in_order)

    def outward(self, exchange: Exchange, response: Response) -> dict[str, Any]:
        fields = super().outward(exchange, response)
        if not self._condition.unaided:
            return fields
        for question, names in exchange.names.items():
            answer = fields["answers"][question]
            given = {option: answer["probabilities"][shown] for option, shown in names.items()}
            choice = next(option for option, shown in names.items() if shown == answer["choice"])
            least = min(given.values())
            sure = {option: 1.0 if option == choice else (p - least) * TRACE for option, p in given.items()}
            answer |= {"choice": choice, "probabilities": sure}
        for answer in fields["answers"].values():
            if "confidence" in answer:
                answer["confidence"] = 1.0
        return fields
