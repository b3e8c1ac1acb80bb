"""`serve`: start the server and keep it up."""

import socket
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import uvicorn

from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.loading import agent_in_use
from playlens.errors import InputError, check_range
from playlens.files import StrPath, absolute
from playlens.options import with_options
from playlens.protocol.controls import parse_controls
from playlens.server.app import create_app

BACKLOG = 1024
LOG_START = b'{"time": "'


@with_options(Hardware)
def serve(
    agent: AgentLike = "pocket",
    *,
    control: str | None = None,
    log: StrPath | None = None,
    port: int = 8000,
    host: str = "127.0.0.1",
    seed: int = 0,
    **options: Any,
) -> None:
    """Answer System One requests with `agent` until interrupted. `log` gets a line for each."""
    controls, spec = parse_controls(control), public_spec(agent)
    hardware = Hardware.parse(options)
    check_range("--port", port, 0, 65535)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        if spec.replace("localhost", "127.0.0.1").partition("#")[0].removesuffix("/v1/systemone") == url:
            raise InputError(f"the server would forward to itself at {url}. Choose another --port.")
        journal = stack.enter_context(_open_log(absolute(log))) if log else None
        app = create_app(stack.enter_context(agent_in_use(agent, hardware)), controls, journal, seed)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False, timeout_graceful_shutdown=10))
        stopped = threading.Event()

        def run() -> None:
            try:
                server.run([listener])
            finally:
                stopped.set()

        # On its own thread it also works where an event loop is running already, as in Jupyter.
        threading.Thread(target=run, daemon=True, name="playlens-server").start()
        print(f"Serving {spec} at {url}/v1/systemone. Point a client at it with:", flush=True)
        print(f"export TYPESAFE_BASE_URL={url}", flush=True)
        with suppress(KeyboardInterrupt):
            while not stopped.wait(0.2):
                pass
        server.should_exit = True
        stopped.wait()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}:{port} ({reason}). Choose another --port or --host.") from None


def _open_log(path: Path) -> IO[bytes]:
    try:
        journal = path.open("a+b")
        if path.is_file():
            journal.seek(0)
            if not LOG_START.startswith(journal.read(len(LOG_START))):
                journal.close()
                raise InputError(f"{path} is not a log of playlens serve, and would be spoilt. Choose another --log.")
        # A line that a killed server left unfinished must not swallow the next one.
        if path.is_file() and path.stat().st_size:
            journal.seek(-1, 2)
            if journal.read(1) != b"\n":
                journal.write(b"\n")
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}). Choose another --log.") from None
    return journal
