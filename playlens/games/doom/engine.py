"""Starting a ViZDoom engine that leaves nothing behind."""

import atexit
import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import vizdoom

from playlens.errors import InputError, PlaylensError, shorten, summarise
from playlens.games.doom.scenarios import SCORED_BY_KILLS, Scenario

FAILURES = (
    vizdoom.ViZDoomUnexpectedExitException,
    vizdoom.ViZDoomErrorException,
    vizdoom.ViZDoomIsNotRunningException,
    vizdoom.MessageQueueException,
    vizdoom.SharedMemoryException,
)

_starting = threading.Lock()


def configure(scenario: Scenario, large: bool) -> vizdoom.DoomGame:
    """An engine that is not running yet. Play needs few pixels; a picture wants many."""
    engine = vizdoom.DoomGame()
    with _captured_output() as output:
        understood = engine.load_config(str(scenario.config))
    if not understood or not engine.get_available_buttons():
        reason = shorten("".join(output), 160) or "it lists no available_buttons"
        raise InputError(f"ViZDoom cannot use {scenario.config}: {reason}. Correct the file.")
    if (wad := engine.get_doom_scenario_path()) and not Path(wad).is_file():
        raise InputError(f"{scenario.config} names the missing file {wad}. Correct doom_scenario_path.")
    resolutions = vizdoom.ScreenResolution
    engine.set_screen_resolution(resolutions.RES_640X480 if large else resolutions.RES_160X120)
    engine.set_screen_format(vizdoom.ScreenFormat.RGB24)
    engine.set_mode(vizdoom.Mode.PLAYER)
    engine.set_window_visible(False)
    engine.set_sound_enabled(False)
    engine.set_console_enabled(False)
    engine.set_render_hud(False)
    engine.set_render_crosshair(large)
    engine.set_labels_buffer_enabled(True)
    if scenario.name in SCORED_BY_KILLS:
        engine.set_death_penalty(0)
    return engine


def start(engine: vizdoom.DoomGame) -> None:
    # The engine writes into the folder that it starts in, and has no setting to stop that.
    with _starting:
        scratch = _scratch_folder()
        engine.set_doom_config_path(str(scratch / "doom.ini"))
        with contextlib.chdir(scratch), _captured_output():
            engine.init()


@contextlib.contextmanager
def failures_reported() -> Iterator[None]:
    try:
        yield
    except vizdoom.FileDoesNotExistException as error:
        raise InputError(f"{shorten(str(error), 200)} Correct the scenario's .cfg file.") from None
    except FAILURES as error:
        raise PlaylensError(f"the Doom engine stopped ({summarise(error)}). Run the command again.") from None


@cache
def _scratch_folder() -> Path:
    scratch = tempfile.mkdtemp(prefix="playlens-doom-")
    janitor = subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("janitor.py")), scratch],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=tempfile.gettempdir(),
        # Out of reach of the Ctrl-C that it has to clean up after.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    atexit.register(janitor.communicate)
    return Path(scratch)


@contextlib.contextmanager
def _captured_output() -> Iterator[list[str]]:
    """Catch what native code prints. An engine started in here inherits the file, and so stays quiet."""
    text: list[str] = []
    sys.stdout.flush()
    sys.stderr.flush()
    with tempfile.TemporaryFile() as sink:
        saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            for descriptor in saved:
                os.dup2(sink.fileno(), descriptor)
            yield text
        finally:
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)
            sink.seek(0)
            text.append(sink.read().decode(errors="replace"))
