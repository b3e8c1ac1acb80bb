"""`audit`: who is really playing."""

import logging
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from playlens import progress
from playlens.agents.contract import AgentInfo
from playlens.agents.specs import LOCAL_MODELS, REMOTE, AgentLike, Hardware, kind_of, log_usage, public_spec
from playlens.audits import behaviour
from playlens.audits.comparison import shown_seed
from playlens.audits.crews import LOCAL_RAY, Crew, crew
from playlens.audits.findings import HARM_NOTE, Audit, GameAudit
from playlens.audits.pages import write_audit
from playlens.audits.plan import GamePlan, Ledger, command_for, plan_game, settings_of
from playlens.audits.score_table import audit_scores
from playlens.audits.units import Player, Unit, replay_name
from playlens.audits.verdict import ALONE, DEMO, SWAPPED, judge
from playlens.episodes.clock import MAX_DELAY_MS
from playlens.episodes.lineup import Several
from playlens.episodes.seeds import SeedsLike, parse_seeds
from playlens.episodes.setup import DEFAULT_EVERY, MAX_FRAMES, Setup, check_range, make_setup
from playlens.errors import InputError, shorten
from playlens.files import StrPath, absolute, check_folder, own_folder
from playlens.replays.reader import read_replay
from playlens.replays.rendering import Clip, render_replays

CLIP_SECONDS, CLIP_SIZE = 10, (960, 540)
CAPPED_FROM = 0.25
# For the estimate of requests, where the game's own timer is the only limit.
LONGEST_TIMER_FRAMES = 5400

log = logging.getLogger("playlens")


def audit(
    games: Several[str] = (),
    agent: AgentLike = "pocket",
    *,
    out: StrPath,
    assist: str = "on",
    seeds: SeedsLike = "0-29",
    frames: int | None = None,
    every: int = DEFAULT_EVERY,
    latency: str | Iterable[int] = (),
    scores: StrPath | None = None,
    workers: int | None = None,
    ray: str | bool | None = None,
    device: str | None = None,
    dtype: str | None = None,
    force: bool = False,
) -> Audit:
    """Play a demo, the agent alone and the controls on the same seeds, and report into the folder `out`.

    Run again, it resumes. With `scores`, a table of someone else's episodes, nothing is played.
    """
    folder, names = absolute(out), [games] if isinstance(games, str) else games
    if bool(names) == (scores is not None):
        raise InputError("an audit needs either a game or --scores FILE.csv. Give one of the two.")
    if scores is not None:
        return audit_scores(absolute(scores), folder, force)
    demos = dict.fromkeys(make_setup(name, [agent], assist=assist, every=every, frames=frames) for name in names)
    seed_list, delays = parse_seeds(seeds), parse_delays(latency)
    if len(seed_list) < 2:
        raise InputError("one seed gives no interval. Use at least two; --seeds 0-29 is a good start.")
    if workers is not None:
        check_range("--workers", workers, 1, 61)
    hardware, spec = Hardware.parse(device, dtype), public_spec(agent)
    check_folder(folder)
    plans = [plan_game(demo, seed_list, delays) for demo in demos]
    if len({plan.name for plan in plans}) < len(plans):
        raise InputError("two scenario files have the same name. Rename one.")
    settings = settings_of(plans, spec, seed_list, delays)

    with own_folder(folder):
        ledger = Ledger(folder, settings, force)
        try:
            address = LOCAL_RAY if ray is True else ray or None
            player = Player(agent, device, dtype, None if address else ledger.scratch)
            with crew(player, workers, address, kind_of(agent) in LOCAL_MODELS and device != "cpu") as run:
                info: AgentInfo = next(run([("info",)]))
                ledger.begin({"model": info.model, "revision": info.revision, "dtype": info.dtype})
                _play(plans, ledger, run, spec, kind_of(agent) in REMOTE)
            episodes = {plan.name: _episodes(plan, ledger) for plan in plans}
            results = {plan.name: _conclude(plan, ledger, episodes[plan.name], info) for plan in plans}
            command = command_for(plans, settings, frames, hardware.dtype)
            rows = [row for game_rows in episodes.values() for row in game_rows]
            result = Audit(folder, "played", settings | {"agent_info": asdict(info)}, command, results, rows)
            write_audit(result, {plan.name: _clip(plan, results[plan.name], ledger) for plan in plans})
        finally:
            shutil.rmtree(ledger.scratch, ignore_errors=True)
    return result


def parse_delays(latency: str | Iterable[int]) -> list[int]:
    parts = [part for part in latency.split(",") if part.strip()] if isinstance(latency, str) else map(str, latency)
    found = [re.fullmatch(r"([0-9]{1,9}) ?(ms)?", part.strip()) for part in parts]
    if not all(found):
        raise InputError(
            f"cannot read the latencies {shorten(str(latency))!r}. Write whole milliseconds, like 0,50,115,300."
        )
    delays = sorted({int(match[1]) for match in found if match})
    check_range("--latency", max(delays, default=0), 0, MAX_DELAY_MS)
    return delays


def _play(plans: Sequence[GamePlan], ledger: Ledger, run: Crew, spec: str, remote: bool) -> None:
    def effort(unit: Unit) -> int:
        return len(unit.seeds) * (1 if unit.condition.agent else 10)

    units = list(dict.fromkeys(unit for plan in plans for group in plan.units.values() for unit in group))
    waiting = [unit for unit in units if ledger.entry(unit) is None]
    if len(waiting) < len(units):
        log.info(f"Resuming: {len(units) - len(waiting)} of {len(units)} blocks were played before.")
    if remote and waiting:
        own = [(unit.condition.setup, len(unit.seeds)) for unit in waiting if not unit.condition.agent]
        most = sum(_likely_most_frames(setup) // setup.every * n for setup, n in own)
        log.info(f"This audit will make up to about {most:,} requests to {spec}, and fewer where episodes end early.")
    total, used = sum(map(effort, units)), Counter[str]()
    try:
        with progress.track("Auditing", total, total - sum(map(effort, waiting))) as task:
            for done in run([("play", unit) for unit in waiting]):
                ledger.add(done)
                used.update(requests=done.usage[0], tokens=done.usage[1])
                task.note = f"{done.unit.name} played"
                task.advance(effort(done.unit))
    finally:
        log_usage(spec, used["requests"], used["tokens"])


def _likely_most_frames(setup: Setup) -> int:
    return LONGEST_TIMER_FRAMES if setup.max_frames == MAX_FRAMES else setup.max_frames


def _entries(plan: GamePlan, ledger: Ledger, condition: str) -> list[dict[str, Any]]:
    return [entry for unit in plan.units[condition] if (entry := ledger.entry(unit))]


def _episodes(plan: GamePlan, ledger: Ledger) -> list[dict[str, Any]]:
    columns = ("seed", "score", "end", "frames", "decisions", "overrides", "path")
    return [
        {"game": plan.name, "condition": name} | {column: episode[column] for column in columns}
        for name in plan.units
        for entry in _entries(plan, ledger, name)
        for episode in entry["episodes"]
    ]


def _conclude(plan: GamePlan, ledger: Ledger, episodes: list[dict[str, Any]], info: AgentInfo) -> GameAudit:
    scores = {name: [row["score"] for row in episodes if row["condition"] == name] for name in plan.units}
    finding = judge(scores, labelled="outcomes" in plan.demo.assist)
    shown = [row for row in episodes if row["condition"] == DEMO]
    capped = sum(row["end"] == "limit" for row in shown)
    notes = [HARM_NOTE] * finding.help_harms
    if capped >= CAPPED_FROM * len(shown):
        notes.append(
            f"The frame limit caps the scores: {capped} of {len(shown)} demo episodes reached {plan.demo.max_frames:,} "
            "frames. A higher --frames may show differences that this hides."
        )
    if plan.name in info.trained_on:
        notes.append("The agent was trained on this game, so this says nothing of games that it has not seen.")
    counts = (
        sum((Counter(e["counts"]) for e in _entries(plan, ledger, name)), Counter()) for name in (DEMO, ALONE, SWAPPED)
    )
    seeds = [row["seed"] for row in shown]
    return GameAudit(**vars(finding), seeds=seeds, scores=scores, notes=notes, behaviour=behaviour.summarise(*counts))


def _clip(plan: GamePlan, result: GameAudit, ledger: Ledger) -> list[bytes]:
    """A video of the median seed, and a still to show until it plays."""
    seed, _ = shown_seed(dict(zip(result.seeds, result.scores[DEMO], strict=True)))
    cast = {DEMO: "The demo", ALONE: "Alone", "demo:parrot": "No model", result.chance: "Chance"}
    replays = [read_replay(ledger.folder / "replays" / plan.units[name][0].place / replay_name(seed)) for name in cast]
    clip = Clip(seconds=CLIP_SECONDS, size=CLIP_SIZE, names=list(cast.values()))
    note = f"seed {seed}: the demo's median of {len(result.seeds)}"
    paths = (ledger.scratch / "clip.mp4", ledger.scratch / "poster.png")
    return [render_replays(replays, path, clip, plan.demo.game, note).path.read_bytes() for path in paths]
