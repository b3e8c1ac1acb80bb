"""A bench's folder: when a run may add to it, and what it holds."""

import re
import shutil
from pathlib import Path

from playlens.agents.contract import AgentInfo
from playlens.episodes.seeds import parse_seeds
from playlens.errors import InputError
from playlens.experiments.bench.plan import Plan, in_order
from playlens.experiments.series import JOURNALS
from playlens.resuming import SETTINGS, WorkFolder, check_same_settings
from playlens.staging import STAGE, swap_in
from playlens.video.pages import REPORT

SUMMARY, TABLE, MARKDOWN = "bench.json", "bench.csv", "bench.md"
PROGRESS = "bench-progress"
#: The names that a bench gives its replays and the entries of its ledger.
OURS = re.compile(rf"replays/\d\d+-[^/]*/[^/]+/[^/]+/seed\d{{3,}}\.jsonl\.gz(\.partial)?|{PROGRESS}/\d\d+-.+_\d+\.json")


class BenchFolder:
    """A bench that replaces another is played in a hidden folder inside."""

    def __init__(self, folder: Path, force: bool) -> None:
        self._folder, self._replaces = folder, force
        self._work = WorkFolder(folder / STAGE if force else folder, PROGRESS)
        self.writing, self.entries = self._work.out, self._work.path
        try:
            self.begun = None if self._work.started is None else Plan.model_validate(self._work.started)
        except ValueError:
            self.begun = None
        if not (force or self.begun):
            for name in (SUMMARY, TABLE, MARKDOWN, REPORT, "replays", PROGRESS):
                if (folder / name).exists():
                    raise InputError(
                        f"{folder / name} already exists. Choose another --out, or add --force to replace it."
                    )

    def joined(self, wanted: Plan) -> Plan:
        """What is here, with the seeds, tracks and agents of `wanted` added. Any other change is refused."""
        begun = self.begun
        if self._replaces and (begun is None or _identity(begun) != _identity(wanted)):
            shutil.rmtree(self.writing, ignore_errors=True)
            return wanted
        if begun is None:
            return wanted
        more_seeds = set(parse_seeds(begun.seeds)) <= set(parse_seeds(wanted.seeds))
        check_same_settings(
            self._folder, _fixed(begun), _fixed(wanted) | {"seeds": begun.seeds if more_seeds else wanted.seeds}
        )
        specs = {entrant.spec for entrant in begun.agents}
        agents = [*begun.agents, *(entrant for entrant in wanted.agents if entrant.spec not in specs)]
        added = {"seeds": wanted.seeds, "tracks": in_order([*begun.tracks, *wanted.tracks]), "agents": agents}
        return begun.model_copy(update=added)

    def admit(self, plan: Plan, index: int, info: AgentInfo) -> None:
        """One spec can name other weights tomorrow, and their replays must not mix."""
        entrant, now = plan.agents[index], {"model": info.model, "revision": info.revision, "dtype": info.dtype}
        if entrant.loaded and any(self.writing.glob(f"replays/{index + 1:02}-*/*/*/*.jsonl.gz")):
            check_same_settings(self._folder, entrant.model_dump(), now)
        plan.agents[index] = entrant.model_copy(update=now | {"loaded": True, "failed": None})
        self.keep(plan)

    def keep(self, plan: Plan) -> None:
        self.writing.mkdir(exist_ok=True)
        self._work.begin(plan.model_dump())

    def publish(self) -> None:
        if self._replaces:
            old = [*self._folder.glob("replays/*/*/*/*"), *self._folder.glob(f"{PROGRESS}/*")]
            ours = [path for path in old if OURS.fullmatch(path.relative_to(self._folder).as_posix())]
            ours += self._folder.glob(f"{JOURNALS}/*")
            swap_in(self.writing, self._folder, ours, [Path(PROGRESS, SETTINGS), Path(SUMMARY)])


def _fixed(plan: Plan) -> dict[str, object]:
    by_field = {name: [getattr(game, name) for game in plan.games] for name in type(plan.games[0]).model_fields}
    return {"suite": plan.suite, **by_field, "seeds": plan.seeds}


def _identity(plan: Plan) -> object:
    return _fixed(plan), [entrant.spec for entrant in plan.agents]
