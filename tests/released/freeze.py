"""Write a release's fixtures. Run it once, with that release on the path, and never again for that release:

PYTHONPATH=CHECKOUT python tests/released/freeze.py tests/fixtures/COMMIT

Each archive is a working folder. It holds what the release wrote, and the user's own files that it was given.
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
from unittest import mock

os.environ["SDL_VIDEODRIVER"] = "dummy"

import pygame
from surface import surface

import playlens
from benchmarks.checkpoints import random_llama
from playlens.games.registry import built_in
from tests.support import ROOT, SMOLLM, scripted_server, system_one_answer

FRAMES = {"trex": 260, "platformer": 120, "platformer/hard": 160}
VIEWS = ["prose", "json", "reworded", "picture", "json+picture", "prose+timing"]
#: These get every assist, control and clock. The fixtures of the first release have the other games in version 1.
THOROUGH = ["trex", "platformer/hard", "doom/predict_position", "doom/health_gathering_supreme"]
ASSISTS = ["on", "hints", "rules", "outcomes", "filter", "shield", "autopilot", "hints+rules+filter+shield"]
CONTROLS = ["blind", "bare", "reversed", "swapped"]
DELAYED = ["off", "on", "filter", "on+shield", "autopilot", "forecast", "hints+forecast"]
OTHER_DOOMS = ["doom/my_way_home", "doom/deathmatch", "doom/basic_notifications"]
GYMS = {"gym:CartPole-v1": ["prose", "json"], "gym:FrozenLake-v1": ["prose", "json"], "gym:Taxi-v4": ["prose"]}
TOGGLES = ["a", "5", "c", "4", "v", "c", "p", "p", "-", "7", "4", "v", "6", "a"]
OWN_VIEW = 'def speed(scene):\n    return {"speed": scene["speed_px_per_frame"], "ahead": scene["obstacles"]}\n'
DEMO = "python lanes_demo.py --seed {seed}"


def replays():
    for game in built_in():
        for seed, view in enumerate(VIEWS):
            clock = "50ms" if "timing" in view else "paused"
            options = {"view": view, "clock": clock, "history": seed % 3, "frames": FRAMES.get(game, 60)}
            playlens.record(game, "parrot", out="views", seeds=seed, assist="on" if seed % 2 else "off", **options)
    for game in THOROUGH:
        setups = [{"assist": assist} for assist in ASSISTS]
        setups += [{"assist": "on", "control": control} for control in CONTROLS]
        setups += [{"assist": assist, "clock": "115ms"} for assist in DELAYED]
        setups += [{"assist": "on+shield", "clock": "live"}, {"assist": "on", "clock": "250ms", "speed": 0.5}]
        setups += [{"assist": "on", "every": 7}]
        for seed, setup in enumerate(setups):
            playlens.record(game, "parrot", out="setups", seeds=seed, frames=FRAMES.get(game, 80), **setup)
    for game in OTHER_DOOMS:
        playlens.record(game, "parrot", out="setups", seeds=0, frames=80, assist="on")
    playlens.record("platformer/hard", "parrot", out="whole", seeds=1, assist="on", every=6)
    for game in ("trex", "platformer", "platformer/hard", "doom"):
        playlens.record(game, "pocket", out="pocket", seeds=0, frames=FRAMES.get(game, 60))
    for game, views in GYMS.items():
        for view in views:
            playlens.record(game, "random", out=game.replace(":", "-"), seeds=0, frames=20, view=view)
    shutil.copy(ROOT / "examples" / "trex-ja.jinja", ".")
    Path("own_view.py").write_text(OWN_VIEW)
    for view in ("trex-ja.jinja", "py:own_view:speed"):
        playlens.record("trex", "parrot", out="own-views", seeds=0, frames=260, view=view, assist="on")
    playlens.record("doom", f"lm:{SMOLLM}", out="lm", seeds="0-1", frames=12)
    with_toggles("trex")
    with_toggles("platformer/hard")


def with_toggles(game):
    """Play a person beside a slow agent in the window, with a key every fifth of a second."""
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
            time.sleep(1 / 5)
            for kind in (pygame.KEYDOWN, pygame.KEYUP):
                pygame.event.post(pygame.event.Event(kind, key=pygame.key.key_code(name)))

    asked = threading.Event()
    threading.Thread(target=press, daemon=True).start()
    playlens.play(game, ["human", Slow()], out="window")


def folders():
    playlens.compare("trex", "parrot", out="compare.csv", seeds="0-1", frames=300)
    playlens.bench(["trex", "platformer"], ["parrot", "pocket"], out="bench", seeds="0-1", frames=480)
    playlens.audit("trex", "parrot", out="audit", seeds="0-2", frames=300, latency=[115])
    playlens.audit(scores="audit/episodes.csv", out="scores")
    playlens.probe(min(Path("compare-replays").glob("2_*")), "parrot", out="probe")
    shutil.copy(ROOT / "examples" / "lanes_demo.py", ".")
    playlens.audit(agent="parrot", run=DEMO, without="bare+drop:advice", seeds="0-1", out="theirs")
    half_an_audit("half-audit", agent="pocket", seeds="0-1", frames=300)
    half_a_paid_record("paid")
    half_a_training("half-train")


def half_an_audit(name, **options):
    """Leave the folder as a kill would, with every second block still to play, beside what finishing it gives."""
    playlens.audit("trex", out=name, **options)
    Path(name, "audit.json").rename(f"{name}.json")
    for finished in ("report.html", "episodes.csv"):
        Path(name, finished).unlink()
    for entry in sorted(Path(name).glob("progress/trex*.json"))[1::2]:
        for episode in json.loads(entry.read_bytes())["episodes"]:
            Path(name, episode["path"]).unlink()
        entry.unlink()


def half_a_paid_record(name):
    """Stop after 15 of 20 requests. The spec `jev` holds no address, so any later server can stand behind it."""
    with scripted_server(system_one_answer) as (url, _):
        settings = {"TYPESAFE_BASE_URL": url, "TYPESAFE_API_KEY": "no-key"}
        with mock.patch.dict(os.environ, settings), contextlib.suppress(playlens.PlaylensError):
            playlens.record("trex", "jev", out=name, seeds="0-1", frames=40, max_requests=15)


def half_a_training(name):
    """Interrupt it after three of six steps. Beside it is the record of the same run without the interruption."""
    random_llama(Path("base"))
    options = {"base": "base", "steps": 6, "batch": 2, "rounds": 1, "view": "prose", "assist": "off"}
    whole = playlens.train("trex", out="whole", **options)
    Path("whole", "playlens_training.json").rename(f"{name}.json")
    shutil.rmtree(whole.path)
    save = sys.modules["torch"].save

    def save_and_stop(state, file):
        if state["step"] > 3:
            raise KeyboardInterrupt
        save(state, file)

    with (
        mock.patch("playlens.training.loop.SAVE_EVERY_S", -1),
        mock.patch("torch.save", save_and_stop),
        contextlib.suppress(KeyboardInterrupt),
    ):
        playlens.train("trex", out=name, **options)


@contextlib.contextmanager
def packed_into(archive):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        yield
        with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED) as packed:
            for path in sorted(filter(Path.is_file, Path().rglob("*"))):
                packed.write(path)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir()
    try:
        for write in (replays, folders):
            with packed_into(folder / f"{write.__name__}.zip"):
                write()
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            (folder / "surface.txt").write_text("\n".join(surface()) + "\n", "utf-8")
    except BaseException:
        shutil.rmtree(folder)
        raise
