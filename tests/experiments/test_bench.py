import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest

import playlens
from benchmarks.ranking import SHAPES, simulate
from playlens.experiments.bench.check import check_table
from playlens.experiments.bench.scoring import Scale, game_weights
from playlens.experiments.bench.suites import SUITES
from playlens.replays.games import Allowed
from playlens.replays.paths import find_replays
from playlens.replays.verifier import Verification
from playlens.runs.manifest import MANIFEST
from tests import doors, planted
from tests.support import FAILS_UNTIL_MENDED, lines_of, posix_only, scripted_server, system_one_answer, write_lines

SMALL = {"seeds": "0-5", "frames": 440}
WORDS = "bench trex --frames 440 --out b"


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    agents = ["random", "parrot", planted.reads_facts]
    return playlens.bench("trex", agents, out=tmp_path_factory.mktemp("bench"), **SMALL)


@pytest.fixture
def copy(reference):
    return Path(shutil.copytree(reference.path, "b")).absolute()


def stored(folder):
    return json.loads(Path(folder, "bench.json").read_bytes())


def scores(summary):
    return {one["agent"]: (one["score"], one["interval"]) for one in summary["ranking"]}


def test_the_player_ranks_first_and_the_tracks_show_what_it_depends_on(reference):
    player, *rest = reference.ranking
    assert (player.name, player.rank, player.score, player.tied_with) == ("reads_facts", 1, 100, [])
    assert player.interval[0] < 100 and player.live_clock.endswith("ms")
    assert [one.tied_with for one in rest] == [[rest[1].agent], [rest[0].agent]]
    parrot = next(one for one in rest if one.agent == "parrot")
    assert parrot.score <= 0 and parrot.tracks["assisted"].score == 100
    assert player.requests == sum(len(lines_of(p)) - 2 for p in reference.path.glob("replays/03-*/*/*/*"))


def test_every_output_holds_the_same_ranking(reference):
    table, names = pandas.read_csv(reference.path / "bench.csv"), [one.agent for one in reference.ranking]
    assert table.agent.tolist() == pandas.DataFrame(reference.rows()).agent.tolist() == names
    assert [one["agent"] for one in stored(reference.path)["ranking"]] == names
    assert "| 1 | reads\\_facts | 100 |" in (reference.path / "bench.md").read_text("utf-8")
    page = (reference.path / "report.html").read_text("utf-8")
    assert all(f'/{episode["path"]}"' in page for episode in reference.episodes)
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_more_seeds_agents_and_workers_give_what_one_run_gives(reference, cli):
    cli(f"{WORDS} --seeds 0-2 --agent random --track alone")
    played = {path: path.stat().st_mtime_ns for path in Path("b").rglob("*.jsonl.gz")}
    partly = cli(f"{WORDS} --seeds 0-5 --agent parrot --track assisted --workers 2 --json").json
    assert scores(partly)["random"] == (None, None) and "Name it again" in partly["ranking"][1]["failed"]
    whole = scores(cli(f"{WORDS} --agent random --track alone --json").json)
    assert whole.items() and all(scores(stored(reference.path))[agent] == found for agent, found in whole.items())
    assert all(path.stat().st_mtime_ns == written for path, written in played.items())
    assert all(result.ok for result in playlens.verify("b"))


def test_an_agent_that_fails_is_marked_stops_no_other_and_can_go_on(cli):
    Path("flaky.py").write_text(FAILS_UNTIL_MENDED.format(answers=70))
    words = f"{WORDS} --seeds 0-1 --track alone --agent py:flaky:f --agent decider:./<b>|gone --agent pocket"
    result = cli(words, code=1)
    assert "f (failed)" in result.out and "pocket †" in result.out and "pocket was trained on" in result.out
    assert [(one["score"] is None, one["errors"]) for one in stored("b")["ranking"]] == [
        (False, 0),
        (True, 1),
        (True, 1),
    ]
    assert "<b>|gone" not in Path("b/report.html").read_text("utf-8") + Path("b/bench.md").read_text("utf-8")
    assert playlens.verify("b")[-1].ok
    Path("mended").touch()
    cli(words, code=1)
    assert [one["failed"] is None for one in stored("b")["ranking"]] == [True, True, False]


def test_a_servers_failed_tries_are_its_errors_and_a_cap_stops_the_whole_bench(cli):
    with scripted_server(lambda body, count: (200, b"") if count % 50 == 0 else system_one_answer(body)) as (url, seen):
        words = f"{WORDS} --seeds 0-1 --track live --agent {url}"
        assert "To go on" in cli(f"{words} --max-requests 140", code=1).err and len(seen) == 140
        (one,) = cli(f"{words} --json").json["ranking"]
    # A request that is still out when a live episode ends has no line in its replay, nor has the one for the model.
    assert 0 <= len(seen) - one["requests"] <= 4 and 0 <= len(seen) // 50 - one["errors"] <= 1
    assert one["tokens"] == 7 * (one["requests"] - one["errors"])


def checked(folder, replays):
    """The table alone, as if these replays had verified."""
    sound = Verification(folder, True, None, None, True, True, "", [], [], [])
    return check_table(folder, dict.fromkeys(replays, sound), Allowed())


def edit_summary(change):
    def edit(folder):
        summary = stored(folder)
        change(summary)
        (folder / "bench.json").write_text(json.dumps(summary))

    return edit


def pass_off(source, target):
    return lambda folder: shutil.copy(*(next(folder.glob(f"replays/{part}/seed000*")) for part in (source, target)))


@pytest.mark.parametrize(
    ("forge", "problem"),
    [
        (edit_summary(lambda summary: summary["ranking"][1].update(score=55.0)), "ranking[1].score is 55"),
        (edit_summary(lambda summary: summary["ranking"].reverse()), "ranking[0]"),
        (edit_summary(lambda summary: summary["ranking"][1].update(tied_with=[])), "tied_with"),
        (edit_summary(lambda summary: summary["settings"].update(suite="standard-1")), "not those of the suite"),
        (edit_summary(lambda summary: summary["settings"]["games"][0]["baselines"].pop()), "baselines are not those"),
        (edit_summary(lambda summary: summary.pop("settings")), "damaged"),
        (edit_summary(lambda summary: summary["settings"].update(timed_seeds="99")), "timed_seeds"),
        (pass_off("02-parrot/trex/assisted", "02-parrot/trex/alone"), "by its assist"),
        (pass_off("03-*/trex/alone", "02-parrot/trex/alone"), "by its agent"),
        (pass_off("03-*/trex/alone", "03-*/trex/live"), "by its clock"),
        (lambda folder: next(folder.glob("replays/03-*/trex/alone/*")).unlink(), "ranking[0]"),
    ],
)
def test_verify_makes_the_table_again(copy, forge, problem):
    forge(copy)
    assert problem in checked(copy, copy.rglob("*.gz")).problem


@posix_only
def test_replays_behind_a_link_do_not_count_unchecked(copy):
    (copy / "replays/01-random").rename("elsewhere")
    (copy / "replays/01-random").symlink_to(Path("elsewhere").absolute())
    assert "link to elsewhere" in checked(copy, find_replays(copy)).problem


def test_timed_seeds_that_are_not_all_the_seeds_are_the_authors_word():
    for seeds in ("0-1", "0-5"):
        playlens.bench(doors.GAME, doors.sees, out="b", seeds=seeds, track="live")
        found = playlens.verify("b", game=doors.GAME)[-1]
        assert found.ok and any("timed seeds, 0-1" in claim for claim in found.authors_word) == (seeds == "0-5")


def test_after_a_forced_run_with_nothing_to_replace_the_command_that_goes_on_is_not_forced(cli):
    with scripted_server(lambda body, count: (401, {}) if count == 9 else system_one_answer(body)) as (url, seen):
        words = f"{WORDS} --seeds 0-1 --track alone --agent random --agent {url}"
        assert f"To go on: playlens {words}\n" in cli(f"{words} --force", code=1).err
        assert "kept" not in Path("b/bench.md").read_text("utf-8")
        ranking = cli(f"{words} --json").json["ranking"]
    # One request failed, and one asked which model is there.
    assert len(seen) == ranking[0]["requests"] + 2 == ranking[1]["requests"] + 2


def test_verify_checks_every_replay_and_then_the_table(copy, cli):
    result = cli("verify b")
    assert result.out.count(": ok") == 6 * (5 + 3 * 4) + 1 and "the ranking in bench.json" in result.out
    path = next(copy.glob("replays/01-random/trex/alone/*"))
    *lines, ending = lines_of(path)
    write_lines(path, [*lines, ending | {"score": 900}])
    assert "the score is" in cli("verify b", code=1).err


def test_other_settings_and_other_weights_are_refused_until_forced(copy, refused, cli):
    before = stored("b")
    assert "seeds was 0-5" in refused(f"{WORDS} --seeds 0-2 --agent random")
    assert "max_frames was" in refused("bench trex --out b --agent random")
    assert stored("b") == before
    Path("b/notes.txt").touch()
    cli(f"{WORDS} --seeds 7-8 --agent parrot --track alone --force")
    assert len(list(Path("b").rglob("*.jsonl.gz"))) == 2 * 6 and Path("b/notes.txt").exists()
    settings = Path("b", MANIFEST)
    settings.write_text(settings.read_text().replace('"revision": null', '"revision": "other"'))
    assert "revision was other" in cli(f"{WORDS} --agent parrot", code=2).err


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("bench", "nobody to rank"),
        ("bench --agent rendom", "Did you mean 'random'"),
        ("bench --agent random --track asisted", "Did you mean 'assisted'"),
        ("bench --agent random --seeds 3", "one seed"),
        ("bench gym:CartPole-v1 --agent random", "autopilot"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(refused, words, problem):
    assert problem in refused(words) and not Path("bench").exists()


def test_a_game_too_short_to_have_a_scale_does_not_count(cli):
    assert "no scale" in cli("bench trex --frames 40 --seeds 0-1 --agent py:missing:f", code=1).err
    assert "trex does not count" in cli("bench trex doom/basic --frames 99 --seeds 0-3 --agent random --out b").out


def test_the_quick_suite_weighs_the_three_families_equally(cli):
    summary = cli("bench --quick --seeds 0-1 --agent random --track alone --json").json
    assert [game["weight"] for game in summary["games"].values()] == [0.3333, 0.1667, 0.1667, 0.3333]
    assert summary["suite"] == "quick-1" and playlens.verify("bench")[-1].ok
    assert game_weights([listed.game for listed in SUITES["standard-1"].games]).round(3).tolist() == [
        *(0.333, 0.167, 0.167),
        *[0.056] * 6,
    ]


def test_a_score_is_the_weighted_share_of_the_way_to_the_autopilot():
    scale = Scale(np.array([[10.0, 30], [-5, -5]]), np.array([[120.0, 120], [5, 5]]), np.array([0.75, 0.25]))
    assert scale.score(np.array([[60.0, 80], [5, 15]])) == pytest.approx(0.75 * 50 + 0.25 * 150)


@pytest.mark.parametrize("shape", ["capped", "geometric", "a suite of all four"])
@pytest.mark.parametrize("seeds", [8, 30])
def test_intervals_cover_and_equal_agents_are_seldom_told_apart(shape, seeds):
    found = simulate(SHAPES[shape], seeds, trials=60)
    assert found["coverage"] >= 0.95 and found["alarms"] <= 0.05
