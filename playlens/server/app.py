"""The routes."""

import hashlib
import json
import logging
import random
import time
from datetime import UTC, datetime
from typing import IO, Any

import fastapi
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from playlens.agents.contract import Agent
from playlens.protocol.controls import DROP, apply_controls
from playlens.protocol.labels import any_label
from playlens.protocol.messages import DIGEST, Request, Response, options_of, to_wire
from playlens.protocol.parsing import first_problem, parse_json, parse_request
from playlens.server.batcher import Batcher
from playlens.server.bodies import read_body

log = logging.getLogger("playlens")


def create_app(agent: Agent, controls: tuple[str, ...], journal: IO[bytes] | None, seed: int) -> fastapi.FastAPI:
    app = fastapi.FastAPI(title="playlens", docs_url=None, redoc_url=None, openapi_url=None)
    batcher, ties = Batcher(agent), random.Random(seed)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "model": agent.info.name, "control": controls}

    @app.post("/v1/systemone")
    async def system_one(incoming: fastapi.Request) -> JSONResponse:
        request = await _read_request(incoming)
        started = time.perf_counter()
        distorted = apply_controls(request, controls)
        _warn_of_futility(agent, request, distorted, controls)
        reply = await batcher.answer(distorted)
        response = reply.response and _with_ties_broken(reply.response, ties)
        if journal:
            # The request as the client sent it, so that a probe can apply its own controls. Never a header.
            digests = [DIGEST + hashlib.sha256(image.encode()).hexdigest()[:16] for image in request.images]
            line: dict[str, Any] = {
                "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "agent": agent.info.spec,
                "control": controls,
            }
            line |= {
                "request": to_wire(request) | ({"images": digests} if digests else {}),
                "response": response,
                "ms": round((time.perf_counter() - started) * 1000, 3),
            }
            line |= {key: value for key, value in vars(reply).items() if value and key != "response"}
            _append(journal, line)
        if response is None:
            raise fastapi.HTTPException(
                422 if reply.refused else 502, f"The agent {agent.info.name} failed: {reply.error}"
            )
        if reply.truncated:
            log.warning("a request did not fit the agent's window and was cut.", extra={"once": "truncated"})
        return JSONResponse(response)

    return app


async def _read_request(incoming: fastapi.Request) -> Request:
    try:
        fields = parse_json(await read_body(incoming))
    except ClientDisconnect:
        raise fastapi.HTTPException(400, "The body was cut off.") from None
    except ValueError as error:
        raise fastapi.HTTPException(400, f"The body is not JSON: {first_problem(error)}.") from None
    try:
        return parse_request(fields)
    except ValueError as error:
        raise fastapi.HTTPException(
            422, [{"loc": ["body"], "msg": first_problem(error), "type": "value_error"}]
        ) from None


def _with_ties_broken(response: Response, ties: random.Random) -> dict[str, Any]:
    """Clients act on `choice`, so always taking the first of equals would turn `random` into a constant."""
    fields = response.model_dump()
    for answer in fields["answers"].values():
        if answer["type"] == "choice":
            top = max(answer["probabilities"].values())
            answer["choice"] = ties.choice(sorted(name for name, p in answer["probabilities"].items() if p == top))
    return fields


def _append(journal: IO[bytes], line: dict[str, Any]) -> None:
    try:
        journal.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
        journal.flush()
    except OSError as error:
        log.warning(f"cannot write the log ({error.strerror}). Free some space.", extra={"once": "log"})
        raise fastapi.HTTPException(507, "The server cannot write its log.") from None


def _warn_of_futility(agent: Agent, request: Request, distorted: Request, controls: tuple[str, ...]) -> None:
    """An experiment that changes nothing would read as a finding."""
    for control in controls:
        if control.startswith(DROP) and apply_controls(request, [control]) == request:
            log.warning(f"{control} found no such key in a state, so it removed nothing.", extra={"once": control})
    descriptions = (text for question in distorted.questions.values() for text in options_of(question).values())
    if agent.info.spec == "parrot" and not any(map(any_label, descriptions)):
        message = "parrot found no label (good, neutral, bad, fatal) on the options, so it answers at random."
        log.warning(message, extra={"once": "parrot"})
