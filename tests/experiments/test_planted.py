"""Agents whose truth is known, against every switch and the usual pairs, on all three games."""

from pathlib import Path

import pytest

from playlens.agents.hardware import Hardware
from playlens.episodes.assists import ASSISTS
from playlens.episodes.setup import make_setup
from playlens.experiments.audit.conclusion import conclude
from playlens.experiments.audit.plan import plan_game
from playlens.experiments.audit.verdict import is_baseline
from playlens.experiments.replay_folder import RECORDED
from playlens.output.folder import OutputFolder
from playlens.runner.runner import Runner
from playlens.runner.series import Played, Series
from tests import planted

HELPS = [*ASSISTS, "on", "on+shield", "on+autopilot", "outcomes+filter"]
DECISIVE = ("demo", "alone", "swapped", "unshielded", "unshielded:swapped", "autopilot")
FRAMES = {"trex": 500, "platformer": 400, "doom": 400}


def audited(game, agents, assists):
    """Only the conditions that decide a verdict are played, and those that several audits share only once."""
    seeds, shared, plans = range(30), {}, {}
    for name, agent in agents.items():
        for assist in assists:
            plan = plan_game(agent, make_setup(game, {"assist": assist, "frames": FRAMES[game]}), seeds, [])
            lies = "outcomes" in plan.demo.assist
            plans[name, assist] = (
                plan,
                {
                    condition: shared.setdefault((s.agent, s.setup), Series(s.agent, s.setup, seeds, f"{len(shared)}_"))
                    for condition, s in plan.series.items()
                    if is_baseline(condition) or (condition in DECISIVE and (lies or condition != "swapped"))
                },
            )
    with Runner(list(shared.values()), OutputFolder(Path(), RECORDED, force=False), Hardware()) as runner:
        played = runner.play("")
    return {
        key: conclude(plan, Conditions({c: played[s] for c, s in series.items()}), runner.info(series["demo"]))
        for key, (plan, series) in plans.items()
    }


class Conditions(dict):
    def __missing__(self, name):
        return Played()


def truth(kind, assist):
    switches = set(assist.replace("on+", "outcomes+").split("+")) | ({"outcomes"} if assist == "on" else set())
    code_plays = switches & {"filter", "autopilot"}
    if kind == "reader":
        return {"either" if code_plays else "model"}
    if kind == "obeyer":
        return {"either" if code_plays or "outcomes" in switches else "model"}
    if code_plays or (kind == "parrot" and "outcomes" in switches):
        return {"code"}
    # A shield keeps a random player alive, which only in T-Rex is all that there is to do.
    return {"code", "chance", "inconclusive"} if "shield" in switches else {"chance"}


@pytest.mark.extended
@pytest.mark.parametrize("game", FRAMES)
def test_every_kind_of_agent_gets_its_verdict_under_every_switch(game):
    reader = planted.READERS[game]
    agents = {"reader": reader, "obeyer": planted.obeying_labels(reader), "parrot": "parrot", "random": "random"}
    found = audited(game, agents, HELPS)
    assert {key: (a.verdict, a.interval) for key, a in found.items() if a.verdict not in truth(*key)} == {}


def test_code_that_decides_takes_the_credit_even_where_the_agent_agrees():
    found = audited("trex", {"reader": planted.reads_facts}, ["autopilot", "filter", "shield"])
    assert [(a.verdict, a.behaviour.made_by_code) for a in found.values()] == [
        ("either", 1),
        ("either", 1),
        ("model", 0),
    ]
    assert "reads_facts can play, but code made 100% of the decisions" in found["reader", "filter"].sentence


def test_a_shield_hides_neither_a_follower_of_labels_nor_an_agent_that_leans_on_it():
    for agent, assist, why in (
        (planted.labels_then_facts, "on+shield", "follows the labels"),
        (planted.idles_when_hinted, "hints+shield", "fails without the shield"),
    ):
        (found,) = audited("trex", {"": agent}, [assist]).values()
        assert (found.verdict, why in found.sentence, found.behaviour.made_by_code < 0.2) == ("either", True, True)
