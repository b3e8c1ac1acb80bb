"""Making a Gymnasium environment from its id."""

import contextlib
import random
import sys
import warnings
from functools import cache
from importlib.util import find_spec
from typing import Any

import gymnasium

from playlens.errors import InputError, shorten
from playlens.games.gym import spaces

TRIAL_STEPS, TRIAL_SEEDS = 60, (0, 1, 0)
ATARI_FPS = 60


def make_env(env_id: str) -> gymnasium.Env[Any, Any]:
    # A program that imported ale_py has registered its games, but has not silenced its banner.
    if "ale_py" in sys.modules or (env_id not in gymnasium.registry and find_spec("ale_py")):
        _register_atari()
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(sys.stderr):
            warnings.simplefilter("ignore")
            try:
                return gymnasium.make(env_id, render_mode="rgb_array", disable_env_checker=True)
            except (TypeError, ValueError, AssertionError):
                # It cannot draw.
                return gymnasium.make(env_id, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        atari = env_id.startswith("ALE/") or "NoFrameskip" in env_id
        fix = (
            "For Atari, run: pip install ale-py"
            if atari and not find_spec("ale_py")
            else "Correct the id or install it"
        )
        reason = shorten(" ".join(str(error).split()), 200).rstrip(".")
        raise InputError(f"Gymnasium cannot make {shorten(env_id)!r} ({reason}). {fix}.") from None


def steps_a_second(env: gymnasium.Env[Any, Any]) -> int:
    # Atari states 30 whatever it skips, and the console ran at 60.
    skip = env.spec.kwargs.get("frameskip") if env.spec and hasattr(env.unwrapped, "ale") else None
    return max(ATARI_FPS // skip, 1) if isinstance(skip, int) else env.metadata.get("render_fps") or 30


def close_env(env: gymnasium.Env[Any, Any]) -> None:
    # Those that draw with pygame shut all of it down as they close, and our window with it.
    pygame = sys.modules.get("pygame")
    if pygame is None or pygame.display.get_surface() is None:
        env.close()


@cache
def check_seeded(env_id: str) -> None:
    """Play two copies on the same seeds and actions, and in another order so that what an episode leaves behind
    shows.
    """
    traces: dict[int, list[Any]] = {}
    for seeds in (TRIAL_SEEDS, TRIAL_SEEDS[1:]):
        env = make_env(env_id)
        choices = spaces.choices_in(env.action_space, f"gym:{env_id}")
        for seed in seeds:
            if traces.setdefault(seed, trace := _trace(env, seed, choices)) != trace:
                raise InputError(
                    f"a seed does not decide gym:{env_id}: two runs of seed {seed} differ, so no replay of it could be "
                    "checked. Draw its randomness from self.np_random, and reset all of its state."
                )
        close_env(env)


def _trace(env: gymnasium.Env[Any, Any], seed: int, choices: list[Any]) -> list[Any]:
    draw, trace = random.Random(seed), [(spaces.as_bytes(env.reset(seed=seed)[0]), 0.0)]
    for _ in range(TRIAL_STEPS):
        observation, reward, terminated, truncated, _ = env.step(draw.choice(choices))
        trace.append((spaces.as_bytes(observation), float(reward)))
        if terminated or truncated:
            break
    return trace


@cache
def _register_atari() -> None:
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
