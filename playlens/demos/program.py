"""Running someone's command: with no shell, without the user's secrets, in limited time, and leaving nothing behind."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import takewhile
from pathlib import Path
from typing import Literal
from uuid import uuid4

import mslex
import psutil

from playlens import shell
from playlens.demos import cleanup
from playlens.demos.secrets import DemoSecrets
from playlens.errors import InputError, shorten
from playlens.server.serve import client_settings

SEED, URL = "{seed}", "{url}"
#: What runs first inside a demo's Python or Node.
INSIDE = Path(__file__).with_name("inside")
LOOK_EVERY_S, LAST_WORDS_S = 0.05, 1
CHUNK_BYTES = 2**22
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")

#: An exit code, or why the program was ended.
Ending = int | Literal["over", "late"]


def parse_command(command: str | Sequence[str], flag: str = "--run") -> list[str]:
    try:
        if not isinstance(command, str):
            words = list(map(str, command))
        else:
            words = mslex.split(command, like_cmd=False) if shell.WINDOWS else shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot read the command {shorten(str(command))!r} ({error}). Check its quotes.") from None
    variables, program = split_variables(words)
    if not program:
        raise InputError(f'{flag} needs a command, such as "python demo.py --seed {SEED}".')
    if variables and any(word in ("&&", "||", "|", ">") or re.fullmatch(r"\S*;", word) for word in words):
        raise InputError("the command runs with no shell, so it can be only one. Put the others in a script.")
    return words


def split_variables(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """A command may begin with `NAME=VALUE`."""
    leading = list(takewhile(_ASSIGNMENT.match, words))
    return {name: value for name, _, value in (word.partition("=") for word in leading)}, list(words[len(leading) :])


def filled(words: Sequence[str], seed: int, url: str) -> list[str]:
    return [word.replace(SEED, str(seed)).replace(URL, url) for word in words]


def located(words: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """Windows would look for a bare `python` beside our own interpreter first, and would not find `npm`."""
    # A report writes the user's home as ~, and no shell reads the command.
    name, *arguments = (f"{Path.home()}{word[1:]}" if word.startswith(("~/", "~\\")) else word for word in words)
    if not (path := shutil.which(name, path=variables.get("PATH"))):
        raise InputError(
            f"cannot start {shorten(words[0])!r}, which is no program. The command runs with no shell, "
            "so begin it with one, such as python or node."
        )
    return [path, *arguments]


class Program:
    def __init__(self, timeout_s: float, secrets: DemoSecrets, redirect: Sequence[str] = ()) -> None:
        self._timeout_s = timeout_s
        self._secrets = secrets
        self._redirect = redirect
        self._mark = uuid4().hex
        self._stopped = False
        self._cleanup = subprocess.Popen(
            [sys.executable, "-P", cleanup.__file__, self._mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            # Out of reach of the Ctrl-C that it has to clean up after.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def close(self) -> None:
        self._cleanup.communicate()

    def stop(self) -> None:
        """End the run that another thread waits for, and any that it starts later."""
        self._stopped = True

    def run(
        self,
        words: Sequence[str],
        variables: Mapping[str, str],
        url: str,
        outputs: tuple[Path, Path],
        is_over: Callable[[], bool],
    ) -> Ending:
        """Run the command until it ends, or has to be ended. What it prints is kept in `outputs`."""
        with ExitStack() as stack:
            out, err = (stack.enter_context(closing(_Transcript(path, self._secrets))) for path in outputs)
            return self._run(self._secrets.command(words), self._environment(url, variables), out, err, is_over)

    def _run(
        self,
        words: Sequence[str],
        environment: Mapping[str, str],
        out: "_Transcript",
        err: "_Transcript",
        is_over: Callable[[], bool],
    ) -> Ending:
        older = psutil.pids()
        try:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=out.raw, stderr=err.raw, env=environment, start_new_session=True
            )
        except OSError as error:
            raise InputError(f"cannot start {shorten(words[0])!r} ({error.strerror}). Check the command.") from None
        # A wait with a timeout polls, which would make a short run half as long again.
        waiter, deadline = threading.Thread(target=process.wait, daemon=True), time.monotonic() + self._timeout_s
        try:
            self._tell_cleanup(process.pid)
            waiter.start()
            while True:
                waiter.join(LOOK_EVERY_S)
                if process.returncode is not None:
                    return process.returncode
                out.keep_whole_lines()
                err.keep_whole_lines()
                if self._stopped or time.monotonic() > deadline:
                    return "late"
                if is_over():
                    # Many demos print their score on Ctrl-C.
                    with suppress(ProcessLookupError, PermissionError, AttributeError):
                        os.killpg(process.pid, signal.SIGINT)
                        waiter.join(LAST_WORDS_S)
                    return "over"
        finally:
            cleanup.end_all(self._mark, process.pid, older)
            process.kill()
            process.wait()
            # The system may give that number to another process.
            self._tell_cleanup(0)

    def _tell_cleanup(self, group: int) -> None:
        assert self._cleanup.stdin is not None
        self._cleanup.stdin.write(b"%d\n" % group)

    def _environment(self, url: str, variables: Mapping[str, str]) -> dict[str, str]:
        kept = self._secrets.environment(client_settings(url), variables)
        hosts = [host.partition(":")[0] for host in self._redirect]
        direct = ",".join(filter(None, [kept.get("no_proxy") or kept.get("NO_PROXY"), "127.0.0.1", *hosts]))
        ours = dict.fromkeys(["NO_PROXY", "no_proxy"] if os.name == "posix" else ["NO_PROXY"], direct)
        ours |= {"PLAYLENS_URL": url, "PLAYLENS_REDIRECT": " ".join(self._redirect), cleanup.MARK: self._mark}
        ours["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INSIDE), kept.get("PYTHONPATH")]))
        if self._redirect:
            ours["NODE_OPTIONS"] = f'--require "{(INSIDE / "redirect.cjs").as_posix()}" {kept.get("NODE_OPTIONS", "")}'
        # Unbuffered, so that one that has to be killed has shown how far it came.
        return kept | ours | {"PYTHONUNBUFFERED": "1"}


class _Transcript:
    """What a program prints on one stream. It reaches the audit's folder only once its secrets are out."""

    def __init__(self, path: Path, secrets: DemoSecrets) -> None:
        self._secrets = secrets
        self._unfinished_line = b""
        with ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="playlens-", ignore_cleanup_errors=True))
            #: A file, since a pipe stays open for as long as any child that the program forgot.
            self.raw = stack.enter_context(Path(scratch, "printed").open("ab"))
            self._reading = stack.enter_context(Path(scratch, "printed").open("rb"))
            self._kept = stack.enter_context(path.open("wb"))
            self._stack = stack.pop_all()

    def keep_whole_lines(self) -> bool:
        """Keep some of the lines that have been printed since the last call, and return whether there was anything."""
        printed = self._reading.read(CHUNK_BYTES)
        lines, newline, self._unfinished_line = (self._unfinished_line + printed).rpartition(b"\n")
        self._keep(lines + newline)
        return bool(printed)

    def close(self) -> None:
        with self._stack:
            while self.keep_whole_lines():
                pass
            self._keep(self._unfinished_line)

    def _keep(self, printed: bytes) -> None:
        text = self._secrets.kept_output(printed.decode(errors="surrogateescape"))
        self._kept.write(text.encode(errors="surrogateescape"))
        self._kept.flush()
