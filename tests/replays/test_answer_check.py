"""`verify --agent` in reduced precision, and against servers that do not repeat themselves."""

import random
from pathlib import Path

import pytest

import playlens
from playlens.protocol.messages import options_of
from tests import doors
from tests.support import SMOLLM, lines_of, one_replay, scripted_server, served, write_lines


def with_choices_changed(replay, share):
    """The autopilot plays these games, so any choice makes a sound replay, and only the agent can tell."""
    header, *decisions, result = lines_of(replay)
    for decision in random.Random(0).sample(decisions, round(share * len(decisions))):
        given = decision["probabilities"]
        first, second, *_ = sorted(given, key=given.get, reverse=True)
        given[first], given[second], decision["chosen"] = given[second], given[first], second
    return write_lines("changed.jsonl", [header, *decisions, result])


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_the_precision_comes_from_the_header_and_forgeries_still_fail(dtype, cli):
    options = {"out": "r", "seeds": "0-2", "frames": 400, "assist": "autopilot", "dtype": dtype, "device": "cpu"}
    replays = playlens.record("platformer", "pocket", **options)
    result = cli("verify r --agent pocket --device cpu")
    assert f"in {dtype}" in result.err and f", for {dtype}" in result.out
    changed = with_choices_changed(replays[0], 0.05)
    assert playlens.verify(changed)[0].ok and not playlens.verify(changed, agent="pocket")[0].ok
    (other,) = playlens.record("platformer", "pocket@1", **options | {"seeds": 0})
    passed_off = write_lines("other.jsonl", [lines_of(replays[0])[0], *lines_of(other)[1:]])
    assert not playlens.verify(passed_off, agent="pocket")[0].ok


@pytest.mark.extended
def test_a_language_model_in_bfloat16_verifies_in_other_batches():
    replays = playlens.record("doom", f"lm:{SMOLLM}", out="r", seeds="0-2", frames=20, dtype="bfloat16")
    assert [result.problem for result in playlens.verify(replays, agent=f"lm:{SMOLLM}")] == [None] * 3


def varying(policy, noise):
    """A server that answers as `policy` does, but for a share of its answers, which are at random."""
    draw = random.Random(0)

    def respond(body, count):
        options = options_of(playlens.Request.model_validate(body).questions["action"])
        given = policy(body["state"], "", options)
        if draw.random() < noise:
            given = doors.guesses(str(draw.random()), "", options)
        return 200, {"answers": {"action": {"probabilities": given}}}

    return scripted_server(respond)


def played(agent, seeds=0):
    return playlens.record(doors.GAME, agent, out="r", seeds=seeds, frames=100, assist="autopilot")


def test_a_server_that_varies_is_judged_by_how_often_it_agrees(cli):
    with varying(doors.sees, 0.2) as (url, _):
        # One request at a time, so that the seeded draws fall alike each time.
        url += "#limit=1"
        (honest,), (other,) = played(url), played(doors.guesses)
        result = cli(f"verify {honest.path} --game {doors.GAME} --agent {url}")
        (found,) = playlens.verify(other, game=doors.GAME, agent=url)
    checked, authors_word = result.out.splitlines()[-2:]
    assert "is not repeatable, so it was judged by how often it agrees" in result.err and "not repeatable" in checked
    assert "that the answers are this agent's" in authors_word and "does not explain" in found.problem


def test_a_server_that_repeats_itself_is_held_to_every_answer_and_tested_for_that_once():
    with varying(doors.sees, 0) as (url, seen):
        (honest,) = played(url)
        assert playlens.verify(honest, game=doors.GAME, agent=url)[0].ok and len(seen) == 2 * 100
        changed = with_choices_changed(honest, 0.01)
        results = playlens.verify([changed] * 3, game=doors.GAME, agent=url)
    assert all("is recorded" in result.problem for result in results) and len(seen) <= 5 * 100 + 316


def test_our_server_says_what_it_runs_and_the_replay_keeps_that_as_its_word(written, cli):
    with served("--agent", "pocket", "--control", "reversed") as (url, _):
        replay = one_replay(agent=url, frames=20)
        (row,) = playlens.bench("trex", url, out="b", seeds="0-1", frames=440, track="alone").ranking
    agent, own = lines_of(replay)[0]["agent"], playlens.load_agent("pocket").info
    assert agent["served"] == {"name": "pocket", "revision": own.revision, "dtype": "float32", "control": ["reversed"]}
    assert agent["revision"] is None and row.trained_on == ["trex"]
    assert "what its server says that it runs" in playlens.verify(replay)[0].authors_word
    playlens.render(replay, out="still.png")
    assert "trained on this game" in " ".join(written) and "its server says: pocket under reversed" in " ".join(written)


def test_a_run_goes_on_whether_or_not_its_server_speaks_but_not_on_other_weights(no_clip, cli, refused):
    with served("--agent", "parrot") as (url, _):
        cli(f"record {doors.GAME} --agent {url} --seeds 0 --out r")
        cli(f"audit {doors.GAME} --agent {url} --seeds 0-1 --out a")
    port = url.rpartition(":")[2]
    with served("--agent", "constant:red", "--port", port):
        assert "already exists" in refused(f"record {doors.GAME} --agent {url} --seeds 0-1 --out r")
        assert "served was parrot, and is now constant:red" in refused(
            f"audit {doors.GAME} --agent {url} --seeds 0-2 --out a"
        )
        (replay,) = Path("r").iterdir()
        header, *rest = lines_of(replay)
        del header["agent"]["served"]
        write_lines(replay, [header, *rest])
        assert "1 finished replays were kept" in cli(f"record {doors.GAME} --agent {url} --seeds 0-1 --out r").err
