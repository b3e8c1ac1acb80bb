"""What the release a6f1e97 stored opens whole. Each archive unpacks to the working folder that it was made in."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import playlens
from playlens.agents.bundled import POCKETS
from playlens.output.manifest import MANIFEST
from tests.support import ROOT, SMOLLM, assert_verify_in_full, lines_of, scripted_server, system_one_answer

RELEASE = ROOT / "tests" / "fixtures" / "a6f1e97"


@pytest.fixture
def replays():
    shutil.unpack_archive(RELEASE / "replays.zip")


@pytest.fixture
def folders():
    shutil.unpack_archive(RELEASE / "folders.zip")


def stored(path):
    return json.loads(Path(path).read_bytes())


def contents(pattern):
    return {path: path.read_bytes() for path in Path().glob(pattern)}


@pytest.mark.parametrize(
    ("folder", "count", "options"),
    [
        ("views", 11 * 6, {}),
        ("setups", 4 * 22 + 3, {}),
        ("whole", 1, {}),
        ("lm", 2, {}),
        ("window", 4, {}),
        ("own-views", 2, {"view": ["trex-ja.jinja", "py:own_view:speed"]}),
        ("gym-CartPole-v1", 2, {"game": "gym:CartPole-v1"}),
        ("gym-FrozenLake-v1", 2, {"game": "gym:FrozenLake-v1"}),
        ("gym-Taxi-v4", 1, {"game": "gym:Taxi-v4"}),
    ],
)
def test_replays_verify_with_every_request_compared(replays, folder, count, options):
    assert_verify_in_full(folder, count, **options)


def test_the_window_runs_hold_toggles_and_still_render(replays):
    for path in Path("window").glob("*slow*"):
        _, *decisions, _ = lines_of(path)
        assert {"assist", "clock", "view", "speed"} <= {key for decision in decisions for key in decision}
        assert playlens.render(path, out="still.png", force=True).width == 1280


def test_pockets_replays_verify_against_pocket(replays):
    assert all(result.answers_checked for result in assert_verify_in_full("pocket", 4, agent="pocket", device="cpu"))


@pytest.mark.parametrize("version", POCKETS[:2], ids=lambda version: version.name)
def test_a_recording_goes_on_with_the_pocket_that_it_began_with(version):
    playlens.record("trex", f"pocket@{version.revision}", out="runs", seeds=0, frames=8, device="cpu")
    recordings = playlens.record("trex", "pocket", out="runs", seeds="0-1", frames=8, device="cpu")
    assert [lines_of(one.path)[0]["agent"]["revision"] for one in recordings] == [version.revision] * 2


@pytest.mark.extended
def test_a_language_models_replays_verify_against_it(replays):
    assert all(result.answers_checked for result in assert_verify_in_full("lm", 2, agent=f"lm:{SMOLLM}", device="cpu"))


def test_a_bench_verifies_and_takes_another_agent(folders, cli):
    before, played = stored("bench/bench.json"), contents("bench/replays/**/*.gz")
    assert_verify_in_full("bench", len(played) + 1)
    after = cli("bench trex platformer --agent random --track alone --frames 480 --out bench --json").json
    assert contents("bench/replays/0[012]-*/**/*.gz") == played and after["games"] == before["games"]
    scores = {row["agent"]: row["tracks"] for row in after["ranking"]}
    assert [scores[row["agent"]] for row in before["ranking"]] == [row["tracks"] for row in before["ranking"]]
    assert len(scores) == 3 and Path("bench", MANIFEST).exists()


def test_a_bench_goes_on_with_the_pocket_that_it_began_with(folders, cli):
    after = cli(
        "bench trex platformer --agent pocket --seeds 0-2 --frames 480 --track alone --device cpu --out bench --json"
    )
    revisions = {lines_of(path)[0]["agent"]["revision"] for path in Path("bench").glob("replays/*pocket*/**/*.gz")}
    assert revisions == {"f94e62258f8a"} and len(after.json["ranking"]) == 2


def test_an_audit_verifies_and_gives_its_verdict_again_without_playing(folders, no_clip, cli):
    before, played = stored("audit/audit.json"), contents("audit/replays/**/*.gz")
    assert all(result.status == "ok" for result in playlens.verify("audit"))
    result = cli("audit trex --agent parrot --seeds 0-2 --frames 300 --latency 115 --out audit --json")
    assert result.json["games"]["trex"]["scores"] == before["games"]["trex"]["scores"]
    assert contents("audit/replays/**/*.gz") == played
    assert (
        cli("audit --scores audit/episodes.csv --out scores --json").json["settings"]
        == stored("scores/audit.json")["settings"]
    )


def test_a_half_finished_audit_resumes_to_what_the_release_gave(folders, no_clip, cli):
    played = contents("half-audit/replays/**/*.gz")
    result = cli("audit trex --agent pocket --seeds 0-1 --frames 300 --device cpu --out half-audit --json")
    assert result.json["games"]["trex"]["scores"] == stored("half-audit.json")["games"]["trex"]["scores"]
    assert "Resuming" in result.err and played.items() < contents("half-audit/replays/**/*.gz").items()


def test_an_audit_of_a_demo_verifies_and_keeps_its_runs_and_gains_the_stand_ins(folders, cli, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    before, runs = stored("theirs/audit.json"), contents("theirs/runs/*/*")
    assert ": ok (" in cli("verify theirs --run", "python lanes_demo.py --seed {seed}").out
    words = "audit --agent parrot --without bare+drop:advice --seeds 0-1 --out theirs --json --run"
    result = cli(words, "python lanes_demo.py --seed {seed}")
    assert before["games"]["demo"]["scores"].items() <= result.json["games"]["demo"]["scores"].items()
    assert runs.items() <= contents("theirs/runs/*/*").items() and "unsure" in result.json["games"]["demo"]["scores"]


def test_a_probe_gives_what_it_gave(folders, cli):
    replay = min(Path("compare-replays").glob("2_*"))
    again = cli(f"probe {replay} --agent parrot --out again --json").json
    before = stored("probe/probe.json")
    assert before.pop("agent").items() <= again["agent"].items() and before.items() <= again.items()


def test_paid_answers_of_a_stopped_run_are_not_asked_for_again(folders, cli, monkeypatch):
    with scripted_server(system_one_answer) as (url, seen):
        monkeypatch.setenv("TYPESAFE_BASE_URL", url)
        monkeypatch.setenv("TYPESAFE_API_KEY", "no-key")
        assert len(cli("record trex --agent jev --seeds 0-1 --frames 40 --out paid --json").json) == 2
    assert len(seen) == 20 - 15


def test_a_half_finished_training_resumes_to_what_the_release_gave(folders, cli, monkeypatch):
    from playlens.training.learner import Learner

    steps, step = [], Learner.step
    monkeypatch.setattr(Learner, "step", lambda *arguments: steps.append(1) or step(*arguments))
    words = "train trex --base base --steps 6 --batch 2 --rounds 1 --view prose --assist off --device cpu"
    found, expected = cli(f"{words} --out half-train --json").json, stored("half-train.json")
    assert len(steps) == 3 and found["accuracy_before"] == expected["accuracy_before"]
    assert found["accuracy"] == pytest.approx(expected["accuracy"], abs=0.02)


@pytest.mark.parametrize(
    ("words", "folder"),
    [
        ("audit --scores scores/episodes.csv --out audit", "audit"),
        ("audit --scores scores/episodes.csv --out theirs", "theirs"),
        ("bench trex --agent random --track alone --seeds 5-6 --frames 480 --out bench", "bench"),
    ],
)
def test_force_replaces_all_that_the_release_wrote_and_nothing_else(folders, cli, words, folder):
    (mine := Path(folder, "notes.json")).write_text("mine")
    cli(f"{words} --force")
    (listing,) = stored(Path(folder, MANIFEST))["commands"].values()
    left = {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}
    assert left == {*listing["files"], MANIFEST, mine.name} and not any("seed000" in name for name in left)
