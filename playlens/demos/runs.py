"""One run of someone's demo against a server of its own, and what is kept of it."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from playlens.agents.contract import Agent
from playlens.agents.journal import with_journal
from playlens.demos.program import Program
from playlens.demos.score import Printed
from playlens.errors import PlaylensError
from playlens.files import write_json
from playlens.output.manifest import stored_object
from playlens.protocol.messages import Request
from playlens.protocol.parsing import parse_request
from playlens.server.app import create_app
from playlens.server.request_log import RequestLog
from playlens.server.serve import listen, running

NEVER_CALLED = (
    'If it has its server\'s address written in, as in base_url="https://…", remove that or make it read '
    "TYPESAFE_BASE_URL."
)
#: A run's files, of which the first is written last and says that it is finished.
FINISHED, LOG, OUT, ERR, JOURNAL = ".json", ".jsonl", ".out", ".err", ".answers"


class DemoCondition(NamedTuple):
    name: str
    agent: Agent
    controls: tuple[str, ...] = ()


@dataclass(frozen=True)
class DemoRun:
    seed: int
    #: Without its suffix.
    path: Path
    score: float
    #: That the score was read from.
    line: str
    answered: int
    refused: int

    def digests(self) -> list[str]:
        return [hashlib.sha256(json.dumps(line["request"]).encode()).hexdigest()[:16] for line in logged(self.path)]


def files_of(condition: str, seed: int) -> list[str]:
    return [_stem(condition, seed) + suffix for suffix in (FINISHED, LOG, OUT, ERR, JOURNAL)]


def _stem(condition: str, seed: int) -> str:
    return f"{condition}/seed{seed:03}"


def logged(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the lines of a run's log that hold a request."""
    with path.with_suffix(LOG).open("rb") as file:
        for line in map(json.loads, file):
            if line["request"]:
                yield line


def logged_requests(path: Path) -> Iterator[Request]:
    """Yield a run's requests without their pictures, of which a log has only digests."""
    return (parse_request(line["request"] | {"images": []}) for line in logged(path))


class Runs:
    def __init__(self, program: Program, folder: Path, pattern: re.Pattern[str] | None) -> None:
        self._program, self._folder, self._pattern = program, folder, pattern
        self._was_called = False

    def is_finished(self, name: str, seed: int) -> bool:
        return self._counts(self._path(name, seed)) is not None

    def get(self, condition: DemoCondition, seed: int) -> DemoRun:
        """Run the demo unless that run is finished. The score is read each time, so another --score costs no run."""
        path = self.run(condition, seed)
        counts, printed = self._counts(path) or {}, _printed(path)
        if (found := printed.score(self._pattern)) is None:
            what = "nothing that --score matches" if self._pattern else "no number"
            raise _failure(
                f"the demo printed {what} on seed {seed}. Make it print its score, or change --score.", printed
            )
        return DemoRun(seed, path, *found, counts["answered"], counts["refused"])

    def run(self, condition: DemoCondition, seed: int) -> Path:
        path = self._path(condition.name, seed)
        if (counts := self._counts(path)) is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            code, requests = self._serve_and_run(condition, seed, path)
            if problem := self._problem(code, requests, condition):
                raise _failure(f"on seed {seed} of the condition {condition.name}, {problem}", _printed(path))
            write_json(path.with_suffix(FINISHED), counts := dict(requests.counts))
            path.with_suffix(JOURNAL).unlink(missing_ok=True)
        self._was_called |= bool(counts["answered"])
        return path

    def _serve_and_run(self, condition: DemoCondition, seed: int, path: Path) -> tuple[int | None, RequestLog]:
        agent = with_journal(condition.agent, path.with_suffix(JOURNAL))
        with listen("127.0.0.1", 0) as listener, path.with_suffix(LOG).open("wb") as log_file:
            # Not the seed itself, or our random answers could follow the demo's own random numbers.
            app = create_app(agent, condition.controls, log_file, zlib.crc32(f"answers {seed}".encode()))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with running(app, listener):
                code = self._program.run(seed, url, path.with_suffix(OUT), path.with_suffix(ERR))
        return code, app.state.requests

    def _problem(self, code: int | None, requests: RequestLog, condition: DemoCondition) -> str | None:
        """A demo may go on without its answers, and its score is then not the agent's."""
        counts, timeout_s = requests.counts, self._program.timeout_s
        if counts["failed"]:
            return (
                f"{condition.agent.info.name} failed: {requests.reasons['failed'].rstrip('.')}. Finished runs are kept."
            )
        if counts["refused"] and (code != 0 or counts["refused"] > counts["answered"]):
            return f"{counts['refused']:,} of {counts.total():,} requests were refused: {requests.reasons['refused']}"
        ended = "ended" if code == 0 else f"ran for {timeout_s:g} s" if code is None else f"exited with {code}"
        if not (counts.total() or self._was_called):
            hint = "Its output may say why. " if code else ""
            return f"the demo {ended} and never called our server. {hint}{NEVER_CALLED}"
        if code is None:
            return f"the demo was stopped after {timeout_s:g} s. Make it play one game and exit, or raise --timeout."
        return f"the demo {ended}. Mend it and run again; finished runs are kept." if code else None

    def _path(self, name: str, seed: int) -> Path:
        return self._folder / _stem(name, seed)

    def _counts(self, path: Path) -> dict[str, int] | None:
        with suppress(TypeError, KeyError, ValueError):
            counts: Any = stored_object(path.with_suffix(FINISHED))
            if all(path.with_suffix(suffix).exists() for suffix in (LOG, OUT, ERR)):
                return {fate: int(counts[fate]) for fate in ("answered", "refused")}
        return None


def _printed(path: Path) -> Printed:
    return Printed.read(path.with_suffix(OUT), path.with_suffix(ERR))


def _failure(message: str, printed: Printed) -> PlaylensError:
    error = PlaylensError(message)
    if lines := printed.last_lines():
        error.add_note("The demo printed:\n" + "\n".join(f"  {line}" for line in lines.splitlines()))
    return error
