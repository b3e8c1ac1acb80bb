"""Programs written against a release keep working, and what it stored opens whole."""

import json
import re
import shutil
from pathlib import Path

import pytest
import vizdoom

import playlens
from playlens.episodes.setup import make_setup
from tests.released.surface import surface
from tests.support import EVERY_GAME, ROOT, TURN_GAMES, assert_verify_in_full, lines_of

FIXTURES = ROOT / "tests" / "fixtures"


def unpacked(name):
    shutil.unpack_archive(FIXTURES / "a197821" / f"{name}.zip", name)
    return Path(name)


def test_no_name_keyword_flag_route_or_key_of_any_release_goes_missing():
    lines = [line for path in FIXTURES.glob("*/surface.txt") for line in path.read_text("utf-8").splitlines()]
    # The default cadence is now the game's own. It differs only in Gymnasium's, which the first release lacked.
    # An audit's default seeds are still 0-29, and differ only under --quick, which releases lacked.
    released = {line for line in lines if "every = 4" not in line and not re.search(r"audit .*seed.*0-29", line)}
    assert sorted(released - set(surface())) == []
    assert {make_setup(game, {}).every for game in set(EVERY_GAME) - set(TURN_GAMES)} == {4}


@pytest.mark.parametrize(("folder", "count"), [("setups", 8 * 19), ("whole", 3), ("window", 6)])
def test_replays_verify_with_every_request_compared(folder, count):
    assert_verify_in_full(unpacked("replays") / folder, count)


def test_the_window_runs_hold_toggles_and_still_render():
    for path in unpacked("replays").glob("window/*slow*"):
        _, *decisions, _ = lines_of(path)
        assert sum("assist" in d for d in decisions) >= 4 and sum("clock" in d for d in decisions) == 2
        assert playlens.render(path, out="still.png", force=True).width == 1280


def test_pockets_replays_verify_against_pocket():
    results = assert_verify_in_full(unpacked("replays") / "pocket", 8, agent="pocket", device="cpu")
    assert all(result.answers_checked for result in results)


@pytest.mark.parametrize("name", ["predict_position", "health_gathering_supreme", "my_way_home", "deathmatch"])
def test_replays_of_a_users_scenario_verify(name):
    paths = sorted(unpacked("replays").glob(f"scenarios/doom-{name}.cfg_*"))
    assert_verify_in_full(paths, 2, game=f"doom/{Path(vizdoom.scenarios_path) / name}.cfg")


@pytest.mark.parametrize(
    ("agent", "options"), [("parrot", "--seeds 0-17 --latency 115"), ("pocket", "--seeds 0-2 --device cpu")]
)
def test_a_half_finished_audit_resumes_to_what_the_release_gave(cli, request, agent, options):
    if agent == "parrot":
        # The other case makes the video from a release's replays.
        request.getfixturevalue("no_clip")
    folder = unpacked("audits") / agent
    played = {path: path.read_bytes() for path in folder.glob("replays/*/*/*")}
    result = cli(f"audit trex --agent {agent} --frames 300 {options} --json --out {folder}")
    found, expected = (
        result.json["games"]["trex"],
        json.loads(folder.with_suffix(".json").read_bytes())["games"]["trex"],
    )
    assert "Resuming" in result.err and all(path.read_bytes() == content for path, content in played.items())
    assert {name: found["scores"][name] for name in expected["scores"]} == expected["scores"]
    assert found["behaviour"]["follows_label"] == expected["behaviour"]["follows_label"] == 1
    assert len(list(folder.glob("replays/*/*/*"))) > 1.5 * len(played)
    assert all(result.ok and result.requests_checked for result in playlens.verify(folder))


def test_an_object_with_info_and_answer_is_still_an_agent():
    class Plain:
        info = playlens.AgentInfo("plain")

        def answer(self, requests):
            return playlens.load_agent("random").answer(requests)

    class Extended(Plain, playlens.Agent):
        """Its own attributes happen to have names that Agent has since taken."""

        usage, paid = {}, 0.25

    assert isinstance(Plain(), playlens.Agent) and not isinstance(object(), playlens.Agent)
    assert playlens.record("trex", Extended(), out="r", seeds=0, frames=8)[0].answers == 2
