"""Any server that speaks /v1/systemone, Jev included."""

import os
from typing import Any

import httpx2
import typesafe_sdk
from pydantic import BaseModel
from typesafe_sdk import constants

from playlens.agents.contract import AgentInfo
from playlens.agents.remote.address import JEV_KEY, NO_KEY, parse_address
from playlens.agents.remote.network import NetworkAgent
from playlens.protocol.messages import NoulQuestion, Reply, Request, make_reply


class _Answer(BaseModel):
    noul: float | None = None
    probabilities: dict[str, float] | None = None


class _Usage(BaseModel):
    input_tokens: int | None = None


class _Body(BaseModel):
    """Only what we use. Servers differ in how they compute the rest, so we derive it ourselves."""

    model: str | None = None
    answers: dict[str, _Answer]
    usage: _Usage | None = None


class RemoteDecider(NetworkAgent):
    def __init__(self, spec: str) -> None:
        name, mark, options = spec.partition("#")
        if name == "jev":
            url = os.environ.get(constants.BASE_URL_ENV, "").strip() or constants.DEFAULT_BASE_URL
            address = parse_address(url + mark + options, constants.DEFAULT_TIMEOUT, JEV_KEY)
        else:
            address = parse_address(spec, constants.DEFAULT_TIMEOUT)
        super().__init__(address)
        self.info = AgentInfo(spec if name == "jev" else address.public, address.model)
        self._client = typesafe_sdk.TypeSafeClient(
            api_key=address.key or NO_KEY,
            base_url=address.url.removesuffix("/systemone").removesuffix("/v1"),
            model=address.model,
            http_client=httpx2.Client(
                event_hooks={"request": [address.sign]}, params=address.query, timeout=address.timeout_s
            ),
            # `strands-decider serve` refuses compressed bodies.
            compression=False,
        )

    def ask(self, request: Request, retry: bool) -> Reply:
        questions = {name: question.model_dump() for name, question in request.questions.items()}
        policy = None if retry else typesafe_sdk.RetryPolicy(max_retries=0)
        # Behind `serve`, the client may have named a model.
        model = self.address.model or (request.model if "model" in request.model_fields_set else None)
        pictures: dict[str, Any] | None = {"images": request.images} if request.images else None
        try:
            body = self._client.system_one(
                request.state, questions, model=model, retry=policy, extra_body=pictures, response_model=_Body
            )
        except typesafe_sdk.TypeSafeError as error:
            self.count(0)
            reason = self.address.scrub(f"{error}. Check that the server is up and speaks /v1/systemone")
            return Reply(error=reason, refused=isinstance(error, typesafe_sdk.TypeSafeUnprocessableEntityError))
        assert isinstance(body, _Body)
        tokens = (body.usage and body.usage.input_tokens) or 0
        self.count(tokens)
        answers = {}
        for name, question in request.questions.items():
            answer = body.answers.get(name, _Answer())
            probabilities = answer.probabilities
            if isinstance(question, NoulQuestion) and answer.noul is not None:
                probabilities = {"false": 1 - answer.noul, "true": answer.noul}
            answers[name] = probabilities
        reply = make_reply(request, answers, body.model or self.info.name, tokens)
        return Reply(error=self.address.scrub(reply.error)) if reply.error else reply
