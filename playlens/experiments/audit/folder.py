"""What an audit's folder holds, and which audit may go on there."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from playlens.agents.bundled import as_recorded, find_pocket, read_as_recorded
from playlens.agents.contract import SERVED, AgentInfo, weights_of
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike
from playlens.agents.prompting import is_language_model
from playlens.episodes.seeds import are_among, parse_seeds
from playlens.episodes.setup import Setup
from playlens.experiments.audit.plan import UNSTATED
from playlens.experiments.summary_check import lasting_spec
from playlens.games.registry import Version, entry_of, public_name
from playlens.output.folder import OutputFolder
from playlens.output.manifest import FolderKind, stored_object
from playlens.output.released import audit_in
from playlens.reports.html import REPORT

SUMMARY, EPISODES = "audit.json", "episodes.csv"
#: The subfolders of the runner's ledger, and of the runs of someone's demo.
PROGRESS, RUNS = "progress", "runs"
AUDIT = FolderKind("audit", SUMMARY, audit_in)

log = logging.getLogger("playlens")


def resume_audit(out: OutputFolder, settings: dict[str, Any]) -> None:
    """More seeds extend an audit. Any other change makes it another one."""
    earlier = UNSTATED | (out.begun or {})
    if "seeds" in settings and are_among(earlier.get("seeds"), settings["seeds"]):
        begun = parse_seeds(earlier["seeds"])
        # A quick audit looks after so many seeds, so new ones can only follow the old.
        if not earlier["quick"] or parse_seeds(settings["seeds"])[: len(begun)] == begun:
            earlier["seeds"] = settings["seeds"]
    earlier["agent"] = lasting_spec(str(earlier.get("agent")))
    out.resume({"quick": False} | settings, earlier)
    out.refuse_strangers(REPORT, EPISODES, SUMMARY, "replays", RUNS, f"{PROGRESS}/*")


def resume_weights(out: OutputFolder, agent: AgentInfo) -> dict[str, Any]:
    """Call this once the agent has loaded, as one spec can name other weights tomorrow. Returns them as settings."""
    weights, begun = weights_of(agent), out.begun or {}
    # A server's word counts only where there is one from both times.
    out.resume(weights, {SERVED: weights.get(SERVED)} | begun)
    return weights


def begin_audit(out: OutputFolder, settings: dict[str, Any], agent: AgentInfo) -> None:
    weights = resume_weights(out, agent)
    out.begin((out.begun or {}) | settings | weights)


def is_whole(out: OutputFolder) -> bool:
    summary = stored_object(out.writing / SUMMARY)
    return summary is not None and "unfinished" not in summary


def as_begun(out: OutputFolder, demo: Callable[[Version | None], Setup]) -> Setup:
    """An audit that goes on keeps the replay format and the version of our game that it began in."""
    setup = demo(None)
    if out.force or not out.begun:
        return setup
    with suppress(KeyError, TypeError, ValueError):
        rules, words, _ = out.begun["game versions"][out.begun["games"].index(public_name(setup.game))]
        setup = demo((rules, words)) if entry_of(setup.game) and (rules, words) != setup.version else setup
    return replace(setup, format_version=1) if (UNSTATED | out.begun)["format"] == 1 else setup


def agent_as_begun(out: OutputFolder, agent: AgentLike) -> AgentLike:
    """An audit that goes on keeps the version of `pocket`, or the way to read a model, that it began with."""
    if out.force or not out.begun:
        return agent
    then = as_recorded(agent, out.begun.get("revision"))
    if then is not agent and (pocket := find_pocket(str(then))):
        log.info(f"This audit began with {pocket.name}, and goes on with it. Add --force to audit the newest instead.")
    if is_language_model(out.begun.get("agent")) and out.begun.get("read") is None:
        then = read_as_recorded(agent, None)
        if then is not agent:
            log.info("This audit began by the options' numbers, and goes on so. Add --force to read by their names.")
    return then


def hardware_as_begun(out: OutputFolder, hardware: Hardware) -> Hardware:
    return hardware if out.force or not out.begun else hardware.as_recorded(out.begun.get("dtype"))
