"""What a bench's folder holds, and what a run may add to it."""

from playlens.agents.contract import SERVED, AgentInfo, weights_of
from playlens.episodes.seeds import are_among
from playlens.errors import InputError
from playlens.experiments.bench.plan import BenchPlan, in_order
from playlens.output.folder import JOURNALS, OutputFolder, check_same_settings
from playlens.output.manifest import FolderKind
from playlens.output.released import bench_in
from playlens.reports.html import REPORT

SUMMARY, TABLE, MARKDOWN = "bench.json", "bench.csv", "bench.md"
#: The subfolder of the runner's ledger.
PROGRESS = "bench-progress"
BENCH = FolderKind("bench", SUMMARY, bench_in)


def plan_begun(out: OutputFolder) -> BenchPlan | None:
    try:
        return BenchPlan.model_validate(out.begun)
    except ValueError:
        out.give_up()
        return None


def resume_bench(out: OutputFolder, wanted: BenchPlan) -> BenchPlan:
    """Return what is there with the seeds, tracks and agents of `wanted` added. Any other change is refused."""
    if begun := plan_begun(out):
        earlier, now = _fixed(begun, out.force), _fixed(wanted, out.force)
        out.resume(now, earlier | {"seeds": wanted.seeds} if are_among(begun.seeds, wanted.seeds) else earlier)
    out.refuse_strangers(SUMMARY, TABLE, MARKDOWN, REPORT, "replays", PROGRESS)
    if begun is None or out.begun is None:
        return wanted
    specs = {entrant.spec for entrant in begun.agents}
    agents = [*begun.agents, *(entrant for entrant in wanted.agents if entrant.spec not in specs)]
    added = {"seeds": wanted.seeds, "tracks": in_order([*begun.tracks, *wanted.tracks]), "agents": agents}
    return begun.model_copy(update=added)


def admit(out: OutputFolder, plan: BenchPlan, index: int, info: AgentInfo) -> None:
    """One spec can name other weights tomorrow, and their replays must not mix."""
    entrant, weights = plan.agents[index], weights_of(info)
    number = f"{index + 1:02}-"
    if entrant.loaded and any(out.writing.glob(f"replays/{number}*/*/*/*.jsonl.gz")):
        # A server's word counts only where there is one from both times.
        earlier = entrant.model_dump() | {SERVED: entrant.served or weights.get(SERVED)}
        try:
            check_same_settings(out.path, earlier, weights)
        except InputError:
            if not out.force:
                raise
            # Mending a failed agent may have changed it. It starts again, and the others keep their work.
            out.discard_part(f"{PROGRESS}/{number}", f"{JOURNALS}/replays_{number}", f"replays/{number}")
    played_as = None if info.spec == entrant.spec else info.spec
    plan.agents[index] = entrant.model_copy(update=weights | {"played_as": played_as, "loaded": True, "failed": None})
    out.begin(plan.model_dump())


def _fixed(plan: BenchPlan, force: bool) -> dict[str, object]:
    """A bench that replaces another ranks only the agents that it names."""
    by_field = {name: [getattr(game, name) for game in plan.games] for name in type(plan.games[0]).model_fields}
    agents = {"agents": [entrant.spec for entrant in plan.agents]} if force else {}
    return {"suite": plan.suite, **by_field, "seeds": plan.seeds, **agents}
