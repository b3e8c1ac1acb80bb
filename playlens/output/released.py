"""Finding a command's output in a folder that has no manifest: one that a release wrote, or a copy without it."""

import re
from pathlib import Path
from typing import Any

from playlens.output.manifest import Listing, stored_object

# These names are those of past releases, so they do not follow today's constants.
AUDIT_FILES = re.compile(
    r"replays/[^/]+/\d\d+-[^/]+/seed\d{3,}\.jsonl\.gz(\.partial)?|progress/(.+_\d\d+-.+_\d+|settings)\.json"
    r"|runs/[a-z]+/seed\d{3,}\.(jsonl|json|out|err|answers)|\.playlens-journal/replays_(?!\d\d+-).+"
)
BENCH_FILES = re.compile(
    r"replays/\d\d+-[^/]*/[^/]+/[^/]+/seed\d{3,}\.jsonl\.gz(\.partial)?|bench-progress/(\d\d+-.+_\d+|settings)\.json"
    r"|\.playlens-journal/replays_\d\d+-.+"
)
CHECKPOINT_FILES = re.compile(
    r"(playlens_training|strands_decider_config|tokenizer|tokenizer_config)\.json|slot_head\.pt|head\.safetensors"
    r"|chat_template\.jinja|torso/(config\.json|model\.safetensors)|lora/(adapter_.+|README\.md)"
)


def audit_in(folder: Path) -> Listing:
    settings = stored_object(folder / "progress/settings.json")
    if settings is None and (settings := stored_object(folder / "audit.json", "settings")) is not None:
        agent: Any = settings.pop("agent_info", None)
        if isinstance(agent, dict):
            settings |= {name: agent.get(name) for name in ("model", "revision", "dtype")}
    return _listing(folder, settings, AUDIT_FILES, "audit.json", "episodes.csv", "report.html")


def bench_in(folder: Path) -> Listing:
    settings = stored_object(folder / "bench-progress/settings.json") or stored_object(
        folder / "bench.json", "settings"
    )
    return _listing(folder, settings, BENCH_FILES, "bench.json", "bench.csv", "bench.md", "report.html")


def training_in(folder: Path) -> Listing:
    if (settings := stored_object(folder / ".playlens-unfinished/settings.json")) is not None:
        return Listing(settings, {".playlens-unfinished/"})
    if (settings := stored_object(folder / "playlens_training.json", "settings")) is not None:
        return _listing(folder, settings, CHECKPOINT_FILES, "README.md")
    return Listing()


def _listing(folder: Path, settings: dict[str, Any] | None, ours: re.Pattern[str], *reports: str) -> Listing:
    """`reports` have common names, so they are ours only beside our settings."""
    # The folder may be a user's whole project, so only the places that we write in are searched.
    places = ("*", "torso/*", "lora/*", "*progress/*", ".playlens-journal/*", "runs/*/*", "replays/**/*")
    names = {path.relative_to(folder).as_posix() for place in places for path in folder.glob(place)}
    files = set(filter(ours.fullmatch, names))
    return Listing(settings, files if settings is None else files | names.intersection(reports))
