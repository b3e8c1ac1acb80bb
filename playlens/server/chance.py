"""Chance, for clients that act on `choice` or only above a threshold."""

import random
from typing import Any

from playlens.protocol.messages import Reply, Request, Response, make_reply, options_of


def random_reply(request: Request, draw: random.Random) -> Reply:
    """Any option is favoured, with any confidence. Equal probabilities would never pass a client's threshold."""
    answers = {}
    for name, question in request.questions.items():
        options = sorted(options_of(question))
        favoured, confidence = draw.choice(options), draw.random()
        rest = (1 - confidence) / len(options)
        answers[name] = {option: rest + confidence * (option == favoured) for option in options_of(question)}
    return make_reply(request, answers, "random")


def with_ties_broken(response: Response, draw: random.Random) -> dict[str, Any]:
    """Always taking the first of equals would turn an agent that cannot decide into a constant."""
    fields = response.model_dump()
    for answer in fields["answers"].values():
        if answer["type"] == "choice":
            top = max(answer["probabilities"].values())
            answer["choice"] = draw.choice(sorted(name for name, p in answer["probabilities"].items() if p == top))
    return fields
