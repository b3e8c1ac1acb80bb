"""A request that a server cuts is marked, and one that it reads whole never is."""

import json
from pathlib import Path

import pytest

import playlens
from playlens.protocol.messages import action_request, to_wire
from tests.support import chat_answer, decisions_of, scripted_server, system_one_answer, write_lines

PROSE = "The left door is locked. " * 1800
pytestmark = pytest.mark.parametrize("kind", ["", "chat:"], ids=["System One", "chat"])


def request_with(state):
    return action_request(state, "Which door?", {"left": "", "right": ""})


def counting(tokens, **more):
    def respond(body, count):
        answer, name = (chat_answer, "prompt_tokens") if "messages" in body else (system_one_answer, "input_tokens")
        return 200, answer(body)[1] | {"usage": {name: tokens, **more}}

    return scripted_server(respond)


def is_marked(kind, state, tokens, **more):
    with counting(tokens, **more) as (url, _):
        (reply,) = playlens.load_agent(f"{kind}{url}#model=m").answer([request_with(state)])
    assert reply.error is None
    return reply.truncated


def test_a_probe_warns_once_and_lists_the_lines_that_were_cut(cli, kind):
    write_lines("doors.jsonl", [to_wire(request_with(state)) for state in (PROSE, PROSE[:9000], PROSE + "!")])
    with counting(2048) as (url, _):
        err = cli("probe doors.jsonl --out o --agent", f"{kind}{url}#model=m").err
    assert err.count("warning: the server of m counted only 2,048 tokens in ") == 1
    assert json.loads(Path("o/probe.json").read_text())["truncated"] == [1, 3]


@pytest.mark.parametrize("word", [{"truncated": True}, {"state_tokens_dropped": 900}])
def test_a_servers_own_word_reaches_the_replay(kind, word, caplog):
    with counting(512, **word) as (url, _):
        decisions = decisions_of(agent=f"{kind}{url}#model=m", frames=8)
    assert [decision["truncated"] for decision in decisions] == [True, True]
    assert caplog.text.count("says that it cut a request") == 1


@pytest.mark.parametrize("unit", ["左の扉には鍵がかかっている。", "Левая дверь заперта. ", "0,1,", "x"])
def test_a_cut_is_seen_in_any_script(kind, unit):
    assert is_marked(kind, unit * (45_000 // len(unit)), 2048)


@pytest.mark.parametrize(
    "unit", [" telecommunications", "ありがとうございます", " പ്രധാനപ്പെട്ട", "-" * 112, " " * 128, "0" * 32, " of the"]
)
def test_a_text_of_the_longest_tokens_is_not_taken_for_a_cut(kind, unit):
    assert not is_marked(kind, "State" + unit * 2000, 2050)


@pytest.mark.parametrize(
    ("tokens", "more"),
    [
        (600, {"prompt_tokens_details": {"cached_tokens": 10_000}}),
        (600, {"cache_read_input_tokens": 10_000}),
        (600, {"cache_creation_input_tokens": 10_000}),
        (600, {"truncated": False}),
        (1, {}),
        (None, {}),
    ],
)
def test_a_count_that_is_not_of_the_whole_prompt_is_not_taken_for_a_cut(kind, tokens, more):
    assert not is_marked(kind, PROSE, tokens, **more)
