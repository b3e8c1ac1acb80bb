"""Write a release's fixtures. Run it once, with that release on the path, and never again for that release:

PYTHONPATH=CHECKOUT python tests/released/freeze.py tests/fixtures/COMMIT
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
import threading
import time
import zipfile
from pathlib import Path

os.environ["SDL_VIDEODRIVER"] = "dummy"

import pygame
import vizdoom
from surface import surface

import playlens

GAMES = {
    "trex": 340,
    "platformer": 160,
    "doom": 100,
    **{f"doom/{n}": 100 for n in ("basic", "defend_the_line", "health_gathering", "take_cover", "deadly_corridor")},
}
ASSISTS = ["off", "on", "hints", "rules", "outcomes", "filter", "shield", "autopilot"]
CONTROLS = ["blind", "bare", "reversed", "swapped"]
DELAYED = [("off", "50ms"), *((assist, "115ms") for assist in ("on", "filter", "on+shield", "autopilot"))]
#: Scenario files of ViZDoom's, played as a user's own.
OWN_SCENARIOS = ["predict_position", "health_gathering_supreme", "my_way_home", "deathmatch"]
TOGGLES = ["a", "5", "c", "4", "c", "p", "p", "-", "4", "6", "a"]
AUDITS = {
    "parrot": {"agent": "parrot", "seeds": "0-17", "frames": 300, "latency": "115"},
    "pocket": {"agent": "pocket", "seeds": "0-2", "frames": 300},
}


def replays():
    for game, frames in GAMES.items():
        setups = [{"assist": assist} for assist in ASSISTS]
        setups += [{"assist": "on", "control": control} for control in CONTROLS]
        setups += [{"assist": assist, "clock": clock} for assist, clock in DELAYED]
        setups += [{"assist": "on+shield", "clock": "live"}, {"assist": "on", "every": 7}]
        for seed, setup in enumerate(setups):
            playlens.record(game, "parrot", out="setups", seeds=seed, frames=frames, **setup)
        playlens.record(game, "pocket", out="pocket", seeds=0, frames=frames)
    for game in ("trex", "platformer", "doom"):
        playlens.record(game, "parrot", out="whole", seeds=1, assist="on", every=6)
        with_toggles(game)
    for name in OWN_SCENARIOS:
        game = f"doom/{Path(vizdoom.scenarios_path) / name}.cfg"
        for assist in ("off", "on"):
            playlens.record(game, "parrot", out="scenarios", seeds=0, frames=160, assist=assist)


def with_toggles(game):
    """A person beside a slow agent in the window, with a key every third of a second."""
    parrot = playlens.load_agent("parrot")

    class Slow:
        info = playlens.AgentInfo("slow parrot")

        def answer(self, requests):
            asked.set()
            time.sleep(0.06)
            return parrot.answer(requests)

    def press():
        asked.wait()
        for name in [*TOGGLES, "space", "escape"]:
            time.sleep(1 / 3)
            for kind in (pygame.KEYDOWN, pygame.KEYUP):
                pygame.event.post(pygame.event.Event(kind, key=pygame.key.key_code(name)))

    asked = threading.Event()
    threading.Thread(target=press, daemon=True).start()
    playlens.play(game, ["human", Slow()], out="window")


def half_an_audit(name, options):
    """The folder as a kill would leave it, with every second block still to play, and what finishing it gives."""
    playlens.audit("trex", out=name, **options)
    Path(name, "audit.json").rename(f"{name}.json")
    for finished in ("report.html", "episodes.csv"):
        Path(name, finished).unlink()
    entries = sorted(Path(name).glob("progress/trex*.json"))
    for entry in entries[1::4] + entries[2::4]:
        for episode in json.loads(entry.read_bytes())["episodes"]:
            Path(name, episode["path"]).unlink()
        entry.unlink()


@contextlib.contextmanager
def packed_into(archive):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        yield
        with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED) as packed:
            for path in sorted(filter(Path.is_file, Path().rglob("*"))):
                packed.write(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir()
    try:
        with packed_into(folder / "replays.zip"):
            replays()
        with packed_into(folder / "audits.zip"):
            for audit in AUDITS.items():
                half_an_audit(*audit)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            (folder / "surface.txt").write_text("\n".join(surface()) + "\n", "utf-8")
    except BaseException:
        shutil.rmtree(folder)
        raise
