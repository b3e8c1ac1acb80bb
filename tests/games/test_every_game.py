from contextlib import closing

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import playlens
from playlens.episodes.assists import SWITCHES
from playlens.games.catalog import make_game
from playlens.games.run import Run
from playlens.protocol.controls import CONTROLS
from tests.support import EVERY_GAME, GAMES, decisions_of, one_replay

ADVICE = (
    "hint",
    "outcome",
    "good",
    "bad",
    "fatal",
    "neutral",
    "safe",
    "clear",
    "arrives",
    "lined up",
    "should",
    "reaches",
)


@pytest.mark.parametrize("name", EVERY_GAME)
def test_it_keeps_the_contract(name):
    assert playlens.check_game(name) is None


@pytest.mark.parametrize("name", ["playlens/TRex-v1", "playlens/Platformer-v1", "playlens/Doom-v1"])
def test_it_is_a_gymnasium_environment(name):
    with gymnasium.make(name, render_mode="rgb_array") as env:
        check_env(env.unwrapped)
        env.reset(seed=0)
        assert env.render().shape[2] == 3


@pytest.mark.parametrize("name", EVERY_GAME)
def test_with_assist_off_no_request_holds_a_verdict_a_hint_or_a_rule(name):
    with closing(make_game(name)) as game:
        plain = {"action": {"type": "choice", "instructions": game.goal, "criteria": dict(game.actions)}}
    # The autopilot changes no text, and gets far enough to meet everything.
    for decision in decisions_of(name, assist="autopilot", frames=3500 if name == "trex" else 700):
        assert decision["request"]["questions"] == plain
        text = str(decision["request"]).lower()
        assert not [word for word in ADVICE if word in text]
        assert not [rule for rule in game.rules.lower().split(". ") if rule in text]


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize(
    "options",
    [
        {"assist": "+".join(s for s in SWITCHES if s != "autopilot"), "clock": "115ms"},
        {"assist": "on+shield", "control": "+".join(CONTROLS)},
        {"assist": "autopilot", "every": 1},
    ],
)
def test_every_assist_control_and_clock_gives_a_replay_that_verifies(name, options):
    replay = one_replay(name, frames=300, **options)
    assert replay.decisions > 10
    assert playlens.verify(replay)[0].problem is None


@pytest.mark.parametrize("name", GAMES)
def test_holding_an_action_equals_stepping_it_and_drawing_changes_nothing(name):
    with closing(make_game(name)) as held, closing(make_game(name, drawn=True)) as stepped:
        run = Run(held, 3, 2000)
        stepped.reset(seed=3)
        frames = 0
        while not run.end:
            action = run.frame // 28 % len(held.actions)
            run.held = list(held.actions)[action]
            run.advance_to(run.frame + 7)
            for _ in range(7):
                frames += 1
                if any(stepped.step(action)[2:4]):
                    break
            assert (frames, stepped.score) == (run.frame, held.score) or run.end == "limit"
            assert run.end or stepped.checksum() == held.checksum()


@pytest.mark.parametrize("name", GAMES)
def test_different_seeds_give_different_episodes(name):
    checks = [
        tuple(
            d["check"] + d["request"]["state"]
            for d in decisions_of(name, "constant:" + ("run" if name != "doom" else "wait"), seed)
        )
        for seed in range(3)
    ]
    assert len(set(checks)) == 3
