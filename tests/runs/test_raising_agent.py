"""An agent that raises is reported with its traceback, the condition and the request."""

import json
from pathlib import Path

import pytest

import playlens
from playlens.agents.own import users_agent
from playlens.errors import UserCodeError
from playlens.protocol.messages import action_request
from tests import doors

FRAGILE = """
def needs_hints(state, instructions, options):
    if "Turn" in state and "Hint" not in f"{state} {instructions}":
        raise KeyError("no hint")
    return dict.fromkeys(options, 1 / len(options))

def needs_red_first(state, instructions, options):
    if next(iter(options)) != "red":
        raise KeyError("red")
    return dict.fromkeys(options, 1 / len(options))
"""
AGENT = "py:fragile:needs_hints"
ALONE = f"That was on {doors.GAME}, in the condition alone."


@pytest.fixture(autouse=True)
def fragile():
    Path("fragile.py").write_text(FRAGILE)


def assert_shows_traceback_and_request(err):
    assert 'raise KeyError("no hint")' in err
    assert "The request was:\n  state: 'Turn " in err
    assert "options: {'red': 'The red door.'" in err


@pytest.mark.parametrize("flags", ["--quick", "--workers 2"])
def test_an_audit_names_the_condition_and_shows_the_request(cli, flags):
    err = cli(f"audit {doors.GAME} --agent {AGENT} --seeds 0-1 {flags}", code=1).err
    assert_shows_traceback_and_request(err)
    assert f"the agent {AGENT} failed at frame 0 of seed 0: KeyError: 'no hint'. {ALONE}" in err


def test_an_audit_says_when_the_request_was_one_that_it_had_changed(cli):
    err = cli(f"audit {doors.GAME} --agent py:fragile:needs_red_first --seeds 0-1 --quick", code=1).err
    assert "failed on a changed request from seed 0: KeyError: 'red'. That was on" in err
    assert "options: {'blue'" in err


def test_a_bench_records_the_condition(cli):
    err = cli(f"bench {doors.GAME} --agent {AGENT} --agent random --track alone --seeds 0-3 --frames 6", code=1).err
    assert_shows_traceback_and_request(err)
    ranking = json.loads(Path("bench/bench.json").read_bytes())["ranking"]
    assert ranking[-1]["failed"].endswith(ALONE.rstrip("."))


def test_a_probe_names_the_condition(cli):
    err = cli(f"probe {doors.GAME} --agent {AGENT}", code=1).err
    assert_shows_traceback_and_request(err)
    assert f"the agent {AGENT} failed in the probe: KeyError: 'no hint'. That was in the condition alone." in err


def test_a_probe_of_a_file_names_the_condition(cli):
    (replay,) = playlens.record(doors.GAME, "parrot", out="r", seeds=0)
    err = cli(f"probe {replay.path} --agent py:fragile:needs_red_first", code=1).err
    assert "KeyError: 'red'. That was in the condition reversed." in err


def note_of(target, states):
    requests = [action_request(state, "Choose.", {"left": "", "right": ""}) for state in states]
    with pytest.raises(UserCodeError) as raised:
        users_agent(target, "py:own").answer(requests)
    (note,) = raised.value.__cause__.__notes__
    return note.splitlines()


def knows_only_calm(state, instructions, options):
    return {"calm": {"left": 1, "right": 0}}[state]


class FailsInBatches:
    def answer(self, requests):
        raise ValueError


def test_the_request_shown_is_the_one_that_a_function_failed_on():
    assert note_of(knows_only_calm, ["calm", "storm", "calm"]) == [
        "The request was:",
        "  state: 'storm'",
        "  instructions: 'Choose.'",
        "  options: {'left': '', 'right': ''}",
    ]


def test_a_batch_is_shown_by_its_first_request():
    lines = note_of(FailsInBatches, ["calm", "storm"])
    assert lines[:2] == ["It was asked 2 requests at once. The first was:", "  state: 'calm'"]


def test_a_long_state_is_cut_and_holds_no_control_characters():
    state_line = note_of(knows_only_calm, ["\x1b" + "far " * 1000])[1]
    assert len(state_line) == len("  state: ") + 600
    assert state_line.isprintable()
