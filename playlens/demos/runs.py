"""Runs of someone's demo, each against a server of its own, and what is kept of them."""

import json
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

from playlens import progress
from playlens.agents.contract import Agent
from playlens.agents.journal import with_journal
from playlens.demos.clues import Choice, choices_in
from playlens.demos.conditions import RANDOM, DemoCondition, DemoRelay, StandIn, digest
from playlens.demos.demo import Demo
from playlens.demos.program import Program
from playlens.demos.score import ERR, OUT, Printed, Reading, parse_pattern
from playlens.errors import PlaylensError
from playlens.files import write_json
from playlens.output.manifest import stored_object
from playlens.protocol.messages import Request
from playlens.protocol.parsing import parse_request
from playlens.server.app import relaying_app, threads_for
from playlens.server.request_log import RequestLog
from playlens.server.serve import listen, running

NEVER_CALLED = (
    'If it has its server\'s address written in, as in base_url="https://…", remove that or make it read '
    "TYPESAFE_BASE_URL."
)
#: A run's files, beside what it printed. The first is written last and says that it is finished.
FINISHED, LOG, JOURNAL = ".json", ".jsonl", ".answers"
#: So many choices are searched for giveaways, or fewer if their requests hold so many bytes.
MOST_CHOICES, MOST_BYTES, FEWEST_CHOICES = 2000, 2_000_000, 100


@dataclass(frozen=True)
class DemoRun:
    seed: int
    #: Without its suffix.
    path: Path
    reading: Reading
    answered: int
    refused: int

    @property
    def score(self) -> float:
        return self.reading.value

    @cached_property
    def digests(self) -> list[str]:
        return [digest(line["request"]) for line in logged(self.path)]


Played = dict[str, list[DemoRun]]


def stem_of(condition: DemoCondition, seed: int) -> str:
    return f"{condition.folder}/seed{seed:03}"


def logged(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the lines of a run's log that hold a request."""
    with path.with_suffix(LOG).open("rb") as file:
        for line in map(json.loads, file):
            if line["request"]:
                yield line


def request_in(line: dict[str, Any]) -> Request:
    """It is without its pictures, of which a log has only digests."""
    return parse_request(line["request"] | {"images": []})


def logged_requests(path: Path) -> Iterator[Request]:
    return map(request_in, logged(path))


def logged_choices(paths: Sequence[Path]) -> list[Choice]:
    """Return the choices that these runs' demos were given or, of a long log, a sample."""
    size = sum(path.with_suffix(LOG).stat().st_size for path in paths)
    choices: list[Choice] = []
    for path in paths:
        answered = (line for line in logged(path) if line["response"])
        choices += choices_in((request_in(line), line["response"]["answers"]) for line in answered)
    most = min(MOST_CHOICES, max(FEWEST_CHOICES, len(choices) * MOST_BYTES // max(size, 1)))
    # At even steps, a sample could miss one of a request's two questions altogether.
    return [choices[n] for n in sorted(random.Random(0).sample(range(len(choices)), min(most, len(choices))))]


class Runs:
    """`claim` is told each file's name within `folder` before that is written."""

    def __init__(
        self,
        demo: Demo,
        agent: Agent,
        folder: Path,
        workers: int | None = None,
        claim: Callable[[Iterable[str]], None] = lambda names: None,
    ) -> None:
        self._demo, self._agent, self.folder, self._claim = demo, agent, folder, claim
        self._pattern, self._workers, self._was_called = parse_pattern(demo.score), workers or 1, False
        self._read: dict[Path, DemoRun] = {}
        self._stopping = threading.Event()
        #: The stand-ins on whose answers the demo does not finish, with why.
        self.dropped: dict[str, str] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._agents_threads = stack.enter_context(threads_for(self._agent))
            self._programs = [
                stack.enter_context(closing(Program(self._demo.timeout_s, self._agent.secrets)))
                for _ in range(self._workers)
            ]
            self._idle: SimpleQueue[Program] = SimpleQueue()
            for program in self._programs:
                self._idle.put(program)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.close()

    def get(self, conditions: Sequence[DemoCondition], seeds: Sequence[int]) -> Played:
        """Run what is not finished. Scores are read each time, so another --score costs no run."""
        work = [(c, seed) for seed in seeds for c in conditions if self._path(c, seed) not in self._read]
        new = [job for job in work if _counts(self._path(*job)) is None]
        if new:
            self._claim(stem_of(*job) + suffix for job in new for suffix in (FINISHED, LOG, OUT, ERR, JOURNAL))
        with progress.track("Running the demo", len(work), len(work) - len(new)) as task:
            for job in self._each(work):
                task.advance(job in new)
        kept = (condition for condition in conditions if condition.name not in self.dropped)
        return {condition.name: [self._read[self._path(condition, seed)] for seed in seeds] for condition in kept}

    def _each(self, work: Sequence[tuple[DemoCondition, int]]) -> Iterator[tuple[DemoCondition, int]]:
        with ThreadPoolExecutor(self._workers, thread_name_prefix="playlens-demo") as pool:
            jobs = {pool.submit(copy_context().run, partial(self._take, *job)): job for job in work}
            try:
                for done in as_completed(jobs):
                    done.result()
                    yield jobs[done]
            except BaseException:
                self._stopping.set()
                for program in self._programs:
                    program.stop()
                raise

    def _take(self, condition: DemoCondition, seed: int) -> None:
        if condition.name in self.dropped or self._stopping.is_set():
            return
        try:
            self._read[self._path(condition, seed)] = self._scored(condition, seed)
        except DemoFailed as failure:
            # A demo may well crash, or never end, on answers that no model would give.
            if condition.stand_in in (None, RANDOM):
                self._stopping.set()
                raise
            self.dropped[condition.name] = str(failure).partition(". ")[0].removesuffix(".")
        except BaseException:
            self._stopping.set()
            raise

    def _scored(self, condition: DemoCondition, seed: int) -> DemoRun:
        path = self.run(condition, seed)
        counts, printed = _counts(path) or {}, Printed.of(path)
        if (found := printed.score(self._pattern)) is None:
            what = "nothing that --score matches" if self._pattern else "no number"
            raise DemoFailed(
                f"the demo printed {what} on seed {seed}. Make it print its score, or change --score.", printed
            )
        return DemoRun(seed, path, found, counts["answered"], counts["refused"])

    def run(self, condition: DemoCondition, seed: int) -> Path:
        path = self._path(condition, seed)
        if (counts := _counts(path)) is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            agent = StandIn(condition.stand_in) if condition.stand_in else self._agent_for(condition, seed)
            code, requests = self._serve_and_run(condition, agent, seed, path)
            if problem := self._problem(code, requests, agent):
                raise DemoFailed(f"on seed {seed} of the condition {condition.name}, {problem}", Printed.of(path))
            write_json(path.with_suffix(FINISHED), counts := dict(requests.counts))
            path.with_suffix(JOURNAL).unlink(missing_ok=True)
        self._was_called |= bool(counts["answered"])
        return path

    def _agent_for(self, condition: DemoCondition, seed: int) -> Agent:
        return with_journal(self._agent, self._path(condition, seed).with_suffix(JOURNAL))

    def _serve_and_run(
        self, condition: DemoCondition, agent: Agent, seed: int, path: Path
    ) -> tuple[int | None, RequestLog]:
        words = self._demo.alone if condition.other_command and self._demo.alone else self._demo.words
        with ExitStack() as stack:
            listener = stack.enter_context(listen("127.0.0.1", 0))
            log_file = stack.enter_context(path.with_suffix(LOG).open("wb"))
            # A stand-in does not wait in the agent's queue.
            threads = stack.enter_context(threads_for(agent)) if condition.stand_in else self._agents_threads
            app = relaying_app(agent, DemoRelay(condition, seed), log_file, threads)
            stack.enter_context(running(app, listener))
            stack.callback(self._idle.put, program := self._idle.get())
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            code = program.run(words, seed, url, path.with_suffix(OUT), path.with_suffix(ERR))
        return code, app.state.requests

    def _problem(self, code: int | None, requests: RequestLog, agent: Agent) -> str | None:
        """A demo may go on without its answers, and its score is then not the agent's."""
        counts, timeout_s = requests.counts, self._demo.timeout_s
        if counts["failed"]:
            return f"{agent.info.name} failed: {requests.reasons['failed'].rstrip('.')}. Finished runs are kept."
        if counts["refused"] and (code != 0 or counts["refused"] > counts["answered"]):
            return f"{counts['refused']:,} of {counts.total():,} requests were refused: {requests.reasons['refused']}"
        ended = "ended" if code == 0 else f"ran for {timeout_s:g} s" if code is None else f"exited with {code}"
        if not (counts.total() or self._was_called):
            hint = "Its output may say why. " if code else ""
            return f"the demo {ended} and never called our server. {hint}{NEVER_CALLED}"
        if code is None:
            return f"the demo was stopped after {timeout_s:g} s. Make it play one game and exit, or raise --timeout."
        return f"the demo {ended}. Mend it and run again; finished runs are kept." if code else None

    def _path(self, condition: DemoCondition, seed: int) -> Path:
        return self.folder / stem_of(condition, seed)


class DemoFailed(PlaylensError):
    def __init__(self, message: str, printed: Printed) -> None:
        super().__init__(message)
        if lines := printed.last_lines():
            self.add_note("The demo printed:\n" + "\n".join(f"  {line}" for line in lines.splitlines()))


def _counts(path: Path) -> dict[str, int] | None:
    with suppress(TypeError, KeyError, ValueError):
        counts: Any = stored_object(path.with_suffix(FINISHED))
        if all(path.with_suffix(suffix).exists() for suffix in (LOG, OUT, ERR)):
            return {fate: int(counts[fate]) for fate in ("answered", "refused")}
    return None
