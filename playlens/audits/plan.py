"""What an audit is to play, and the folder that remembers how far it got."""

import json
import shlex
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playlens.audits.conditions import Condition, conditions_for
from playlens.audits.findings import EPISODES, PROGRESS, REPORT, SUMMARY, refuse_strangers
from playlens.audits.units import Done, Unit
from playlens.episodes.assists import format_assist
from playlens.episodes.batch import blocks
from playlens.episodes.seeds import format_seeds
from playlens.episodes.setup import Setup
from playlens.files import whole_file, without_home, write_json
from playlens.games.catalog import make_game, public_name
from playlens.replays.recording import file_safe
from playlens.resuming import check_same_settings, stored_settings
from playlens.usercode import source_hash


@dataclass(frozen=True)
class GamePlan:
    demo: Setup
    #: What must not change between a run and its resumption.
    identity: dict[str, Any]
    #: Each condition's units. Equal conditions share theirs.
    units: dict[str, list[Unit]]

    @property
    def name(self) -> str:
        return public_name(self.demo.game)


def plan_game(demo: Setup, seeds: Sequence[int], delays_ms: Sequence[int]) -> GamePlan:
    with closing(make_game(demo.game)) as game:
        conditions = conditions_for(demo, game, delays_ms)
        files = source_hash(type(game)) if ":" in public_name(demo.game) else game.game_hash
        identity = {"frames": demo.max_frames, "versions": [game.game_version, game.text_version, files]}
    shared: dict[Condition, list[Unit]] = {}
    for index, (name, condition) in enumerate(conditions.items(), 1):
        # Numbered, since two of a user's actions may differ only in what a file name cannot hold.
        place = f"{file_safe(public_name(demo.game))}/{index:02}-{file_safe(name)}"
        shared.setdefault(condition, [Unit(place, name, condition, tuple(block)) for block in blocks(seeds)])
    return GamePlan(demo, identity, {name: shared[condition] for name, condition in conditions.items()})


def settings_of(plans: Sequence[GamePlan], spec: str, seeds: Sequence[int], delays_ms: Sequence[int]) -> dict[str, Any]:
    demo = plans[0].demo
    return {
        "agent": spec,
        "assist": format_assist(demo.assist),
        "seeds": format_seeds(seeds),
        "every": demo.every,
        "latency": ",".join(map(str, delays_ms)),
        "games": [plan.name for plan in plans],
        "frames": [plan.identity["frames"] for plan in plans],
        "game versions": [plan.identity["versions"] for plan in plans],
    }


def command_for(plans: Sequence[GamePlan], settings: dict[str, Any], frames: int | None, dtype: str | None) -> str:
    flags = {name: settings[name] for name in ("agent", "assist", "seeds", "every", "latency")} | {
        "frames": frames,
        "dtype": dtype,
    }
    words = [word for name, value in flags.items() if value for word in (f"--{name}", str(value))]
    return shlex.join(
        ["playlens", "audit", *(without_home(plan.demo.game) for plan in plans), *words, "--out", "audit"]
    )


class Ledger:
    """A unit counts as done once its entry exists, and that is written after its replays."""

    def __init__(self, folder: Path, settings: dict[str, Any], force: bool) -> None:
        """Refuses a folder that holds something else, and changes nothing."""
        self.folder, self._entries = folder, folder / PROGRESS
        self.scratch = self._entries / "playlens-scratch"
        self._settings, self._force = settings, force
        self._started = stored_settings(self._entries / "settings.json")
        if self._started is not None and not force:
            check_same_settings(folder, self._started, settings)
        elif not force:
            refuse_strangers(folder)

    def begin(self, agent: dict[str, Any]) -> None:
        """Call this once the agent has loaded. `agent` identifies it, as one spec can name other weights tomorrow."""
        if self._force:
            for name in (SUMMARY, REPORT, EPISODES):
                (self.folder / name).unlink(missing_ok=True)
            if self._started is not None and self._started.keys() >= self._settings.keys():
                shutil.rmtree(self.folder / "replays", ignore_errors=True)
                shutil.rmtree(self._entries)
        elif self._started is not None:
            check_same_settings(self.folder, self._started, agent)
        self._entries.mkdir(exist_ok=True)
        write_json(self._entries / "settings.json", self._settings | agent)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()

    def entry(self, unit: Unit) -> dict[str, Any] | None:
        try:
            entry = json.loads(self._entry_path(unit).read_bytes())
        except (OSError, ValueError):
            return None
        return entry if all((self.folder / episode["path"]).exists() for episode in entry["episodes"]) else None

    def add(self, done: Done) -> None:
        place = self.folder / "replays" / done.unit.place
        place.mkdir(parents=True, exist_ok=True)
        for name, content in done.replays.items():
            with whole_file(place / name, self.scratch) as scratch:
                scratch.write_bytes(content)
        write_json(self._entry_path(done.unit), {"episodes": done.episodes, "counts": done.counts})

    def _entry_path(self, unit: Unit) -> Path:
        return self._entries / f"{unit.place.replace('/', '_')}_{unit.seeds[0]}.json"
