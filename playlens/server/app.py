"""The routes."""

import logging
import random
import time
from datetime import UTC, datetime
from typing import IO, Any
from uuid import uuid4

import fastapi
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from playlens.agents.contract import Agent
from playlens.protocol.controls import DROP, apply_controls
from playlens.protocol.forced import completed, open_part
from playlens.protocol.labels import any_label
from playlens.protocol.messages import Request, options_of
from playlens.protocol.parsing import first_problem, parse_json, parse_request
from playlens.server.batcher import Batcher
from playlens.server.bodies import read_body
from playlens.server.chance import random_reply, with_ties_broken
from playlens.server.request_log import Fate, RequestLog

REQUEST_ID = "x-typesafe-request-id"
#: How much of a refused body the log keeps.
KEPT_BYTES = 4000

log = logging.getLogger("playlens")


def create_app(agent: Agent, controls: tuple[str, ...], log_file: IO[bytes] | None, seed: int) -> fastapi.FastAPI:
    """Its `state.requests` is its RequestLog."""
    app = fastapi.FastAPI(title="playlens", docs_url=None, redoc_url=None, openapi_url=None)
    batcher, draw = Batcher(agent), random.Random(seed)
    requests = app.state.requests = RequestLog(log_file, agent.info.spec, controls)

    def respond(status: int, content: Any, fate: Fate, request: Request | None, **fields: Any) -> JSONResponse:
        request_id = uuid4().hex
        try:
            requests.add(fate, request, **fields, request_id=request_id, status=status)
        except OSError as error:
            log.warning(f"cannot write the log ({error.strerror}). Free some space.", extra={"once": "log"})
            status, content = 507, {"detail": "The server cannot write its log."}
        return JSONResponse(content, status, {REQUEST_ID: request_id})

    @app.exception_handler(HTTPException)
    async def refuse(incoming: fastapi.Request, error: HTTPException) -> JSONResponse:
        detail: Any = error.detail
        if incoming.method != "POST":
            return JSONResponse({"detail": detail}, error.status_code, error.headers)
        reason = detail if isinstance(detail, str) else f"{detail[0]['msg']}."
        reason = f"There is no route {incoming.url.path[:80]}." if error.status_code in (404, 405) else reason
        body = getattr(incoming.state, "body", b"")[:KEPT_BYTES].decode(errors="replace")
        return respond(error.status_code, {"detail": detail}, "refused", None, error=reason, refused=True, body=body)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "model": agent.info.name, "control": controls, **requests.counts}

    @app.get("/v1/models")
    async def models() -> JSONResponse:
        today, description = datetime.now(UTC).date().isoformat(), "Served by playlens, under any model's name."
        listed = [{"name": agent.info.name, "description": description, "release_date": today}]
        return JSONResponse({"models": listed}, headers={REQUEST_ID: uuid4().hex})

    @app.post("/v1/systemone")
    async def system_one(incoming: fastapi.Request) -> JSONResponse:
        request = await _read_request(incoming)
        started = time.perf_counter()
        distorted = apply_controls(request, controls)
        _warn_of_futility(agent, request, distorted, controls)
        asked = open_part(distorted)
        given = asked and (random_reply(asked, draw) if agent.info.spec == "random" else await batcher.answer(asked))
        reply = completed(distorted, given, agent.info.name)
        response = reply.response and with_ties_broken(reply.response, draw)
        fields = {"response": response, "ms": round((time.perf_counter() - started) * 1000, 3)}
        fields |= {key: value for key, value in vars(reply).items() if value and key != "response"}
        if response is None:
            detail = {"detail": f"The agent {agent.info.name} failed: {reply.error}"}
            return respond(
                422 if reply.refused else 502, detail, "refused" if reply.refused else "failed", request, **fields
            )
        if reply.truncated:
            log.warning("a request did not fit the agent's window and was cut.", extra={"once": "truncated"})
        return respond(200, response, "answered", request, **fields)

    return app


async def _read_request(incoming: fastapi.Request) -> Request:
    try:
        incoming.state.body = await read_body(incoming)
        fields = parse_json(incoming.state.body)
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut off.") from None
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON: {first_problem(error)}.") from None
    try:
        return parse_request(fields)
    except ValueError as error:
        raise fastapi.HTTPException(
            422, [{"loc": ["body"], "msg": first_problem(error), "type": "value_error"}]
        ) from None


def _warn_of_futility(agent: Agent, request: Request, distorted: Request, controls: tuple[str, ...]) -> None:
    """An experiment that changes nothing would read as a finding."""
    for control in controls:
        if control.startswith(DROP) and apply_controls(request, [control]) == request:
            log.warning(f"{control} found no such key in a state, so it removed nothing.", extra={"once": control})
    descriptions = (text for question in distorted.questions.values() for text in options_of(question).values())
    if agent.info.spec == "parrot" and not any(map(any_label, descriptions)):
        message = "parrot found no label (good, neutral, bad, fatal) on the options, so it answers at random."
        log.warning(message, extra={"once": "parrot"})
