"""The scenarios that come with ViZDoom, and a user's own."""

import hashlib
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from playlens.errors import InputError, unknown
from playlens.files import absolute

DEFAULT = "defend_the_center"
GOALS = {
    "basic": "You play Doom and must shoot the monster quickly without wasting bullets.",
    "defend_the_center": "You play Doom and must kill as many as you can of the monsters that close in from all sides.",
    "defend_the_line": "You play Doom and must kill as many as you can of the monsters across the room.",
    "health_gathering": "You play Doom on an acid floor and must survive by walking over medikits.",
    "take_cover": "You play Doom without a weapon and must survive by dodging fireballs.",
    "deadly_corridor": "You play Doom and must reach the armor at the end of a guarded corridor.",
}
LONGEST_DELAYS = {
    "basic": 26,
    "defend_the_center": 15,
    "defend_the_line": 5,
    "health_gathering": 60,
    "take_cover": 60,
    "deadly_corridor": 9,
}
WALLS_NEVER_MATTER = ("basic", "defend_the_center", "health_gathering")
SCORED_BY_KILLS = ("defend_the_center", "defend_the_line")


@dataclass(frozen=True)
class Scenario:
    #: Holds no folder, since it is written in replays.
    name: str
    config: Path
    goal: str
    own: bool = False


def is_file(name: str) -> bool:
    return name.lower().endswith(".cfg")


def spell(name: str) -> str:
    name = name if is_file(name) else name.lower()
    find_scenario(name)
    return name


def find_scenario(name: str) -> Scenario:
    if is_file(name):
        config = absolute(name)
        if not config.is_file():
            raise InputError(f"there is no scenario file {config}. Write doom/ and then the path to a .cfg file.")
        return Scenario(config.name, config, "You play Doom and must score as much as you can.", own=True)
    if name not in GOALS:
        raise unknown("Doom scenario", name, [*GOALS, "PATH.cfg"])
    spec = find_spec("vizdoom")
    if spec is None or spec.origin is None:
        raise InputError("Doom needs ViZDoom. Run: pip install vizdoom")
    return Scenario(name, Path(spec.origin).parent / "scenarios" / f"{name}.cfg", GOALS[name])


def hash_files(config: Path, wad: Path | None) -> str:
    # Splitting lines makes the same scenario hash alike after a checkout on Windows.
    content = hashlib.sha256(b"\n".join(config.read_bytes().splitlines()))
    if wad:
        content.update(wad.read_bytes())
    return content.hexdigest()[:16]
