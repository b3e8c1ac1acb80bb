"""Running someone's command: with no shell, without the user's key, within a time limit, and leaving nothing behind."""

import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from uuid import uuid4

import psutil

from playlens.agents.remote.address import JEV_KEY, NO_KEY
from playlens.demos import cleanup
from playlens.errors import InputError, shorten
from playlens.server.serve import client_settings

SEED = "{seed}"


def parse_command(command: str | Sequence[str], flag: str = "--run") -> list[str]:
    try:
        if not isinstance(command, str):
            words = list(map(str, command))
        elif os.name == "posix":
            words = shlex.split(command)
        else:
            words = [word.strip('"') for word in shlex.split(command, posix=False)]
    except ValueError as error:
        raise InputError(f"cannot read the command {shorten(str(command))!r} ({error}). Check its quotes.") from None
    if not words:
        raise InputError(f'{flag} needs a command, such as "python demo.py --seed {SEED}".')
    return words


class Program:
    def __init__(self, timeout_s: float, secrets: Collection[str] = ()) -> None:
        """No variable that holds one of `secrets`, or the user's key for Jev, reaches the program."""
        self.timeout_s, self._mark, self._stopped = timeout_s, uuid4().hex, False
        self._process: subprocess.Popen[bytes] | None = None
        self._secrets = {secret for secret in (*secrets, os.environ.get(JEV_KEY, "").strip()) if secret}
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
        if process := self._process:
            process.kill()

    def run(self, command: Sequence[str], seed: int, url: str, out: Path, err: Path) -> int | None:
        """Return the program's exit code, or None if it ran out of time."""
        words = [word.replace(SEED, str(seed)) for word in command]
        older = psutil.pids()
        # Into files, since a pipe stays open for as long as any child that the program forgot.
        with out.open("wb") as stdout, err.open("wb") as stderr:
            try:
                process = self._process = subprocess.Popen(
                    [str(Path(words[0]).expanduser()) if words[0].startswith("~/") else words[0], *words[1:]],
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    env=self._environment(url),
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(
                    f"cannot start {shorten(words[0])!r} ({error.strerror}). The command runs with no shell, "
                    "so begin it with a program, such as python or env."
                ) from None
        late = threading.Event()

        def end() -> None:
            late.set()
            process.kill()

        # A wait with a timeout polls, which would make a short run half as long again.
        timer = threading.Timer(0 if self._stopped else self.timeout_s, end)
        try:
            self._tell_cleanup(process.pid)
            timer.start()
            code = process.wait()
            return None if late.is_set() else code
        finally:
            timer.cancel()
            cleanup.end_all(self._mark, process.pid, older)
            process.kill()
            process.wait()
            # The system may give that number to another process.
            self._tell_cleanup(0)

    def _tell_cleanup(self, group: int) -> None:
        assert self._cleanup.stdin is not None
        self._cleanup.stdin.write(b"%d\n" % group)

    def _environment(self, url: str) -> dict[str, str]:
        kept = {name: NO_KEY if value.strip() in self._secrets else value for name, value in os.environ.items()}
        direct = ",".join(filter(None, [kept.get("no_proxy") or kept.get("NO_PROXY"), "127.0.0.1"]))
        proxies = dict.fromkeys(["NO_PROXY", "no_proxy"] if os.name == "posix" else ["NO_PROXY"], direct)
        # Unbuffered, so that one that has to be killed has shown how far it came.
        return kept | client_settings(url) | proxies | {"PYTHONUNBUFFERED": "1", cleanup.MARK: self._mark}
