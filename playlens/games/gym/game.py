"""The adapter."""

import json
import zlib
from typing import Any

import gymnasium
import numpy as np

from playlens.errors import InputError
from playlens.games.contract import NO_FACTS, Ending, Game, Scene, digest, info_of, start
from playlens.games.gym import making, spaces
from playlens.games.gym.known import known_about

MASK, MISSION = "action_mask", "mission"


class GymGame(Game):
    """The Gymnasium environment `env_id` as a Game. A subclass may give its own `actions`, `facts` and anything else.

    `observation` is the latest observation, and `env` the environment.
    """

    env_id: str = ""
    default_every = 1
    observation: Any

    def __init__(self, render_mode: str | None = None, env_id: str | None = None) -> None:
        self.env_id = env_id or self.env_id
        if not self.env_id:
            raise InputError(f'{type(self).__name__} needs an `env_id`, such as "CartPole-v1".')
        making.check_seeded(self.env_id)
        self.env = making.make_env(self.env_id)
        self._choices = spaces.choices_in(self.env.action_space, f"gym:{self.env_id}")
        self._known = known_about(self.env.unwrapped)
        names = spaces.action_names(self.env.unwrapped, self._choices)
        self.actions = self.actions or (self._known.actions if self._known else dict.fromkeys(names, ""))
        if len(self.actions) != len(self._choices):
            raise InputError(f"{type(self).__name__} needs {len(self._choices)} `actions`, as {self.env_id} has.")
        if self._known and self.goal == Game.goal:
            self.goal = self._known.goal
        if self.metadata is Game.metadata:
            self.metadata = Game.metadata | {"render_fps": making.steps_a_second(self.env)}
        if self.default_frames == Game.default_frames and self.env.spec and self.env.spec.max_episode_steps:
            self.default_frames = None
        self.observation_space = self.env.observation_space
        self._in_words = spaces.fits_in_words(self.observation_space)
        self.pictures_only = not self._in_words and type(self).facts is GymGame.facts
        super().__init__(render_mode)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.observation, info = self.env.reset(seed=seed, options=options)
        self._steps = 0
        return self.observation, info

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        self.observation, reward, terminated, truncated, info = self.env.step(self._choices[action])
        self._steps += 1
        ending = info_of(self._ending(float(reward), info)) if terminated else {}
        return self.observation, float(reward), bool(terminated), bool(truncated), info | ending

    def action_masks(self) -> Any:
        if self.env.has_wrapper_attr("action_masks"):
            return self.env.get_wrapper_attr("action_masks")()
        in_observation = self.observation.get(MASK) if isinstance(self.observation, dict) else None
        return super().action_masks() if in_observation is None else in_observation

    def scene(self) -> Scene:
        known, observation = self._known, self.observation
        named = known.scene(observation, self.env.unwrapped) if known else observation
        return spaces.as_data(named if isinstance(named, dict) else {"observation": named})

    def facts(self) -> Any:
        if not self._in_words:
            return NO_FACTS
        return "\n".join(f"{name}:{_in_prose(value)}" for name, value in self.scene().items())

    def offers(self, part: str) -> bool:
        return super().offers(part) and (part != "scene" or self._in_words or type(self).scene is not GymGame.scene)

    def checksum(self) -> str:
        return digest((self._steps, zlib.crc32(spaces.as_bytes(self.observation))))

    def render(self) -> Any:
        if spaces.is_picture(self.observation_space):
            pixels = np.atleast_3d(self.observation)
            return pixels.repeat(3 // pixels.shape[2], 2)
        drawable = self.env.render_mode == "rgb_array" and "rgb_array" in self.env.metadata.get("render_modes", ())
        return np.ascontiguousarray(self.env.render()) if drawable else None

    def close(self) -> None:
        making.close_env(self.env)

    def _ending(self, reward: float, info: dict[str, Any]) -> Ending:
        """Gymnasium says only that an episode is over, so it is a win or a death only where we know that."""
        if self._known:
            return self._known.ending(reward)
        return "won" if info.get("won") or info.get("is_success") else "ended"


class AnyGymGame(GymGame):
    """What `gym:ID` plays. An environment with a mask takes turns, and a `mission` is its goal.

    One with neither is still version 1. These are not in GymGame, since a user's subclass has replays of its own.
    """

    def __init__(self, render_mode: str | None = None, env_id: str | None = None) -> None:
        super().__init__(render_mode, env_id)
        self._has_mission = False
        self.turn_based = isinstance(self.env.action_space, gymnasium.spaces.Discrete)
        start(self, 0)
        self.turn_based = self.turn_based and self.action_masks() is not None
        self._has_mission = isinstance(self.observation, dict) and isinstance(self.observation.get(MISSION), str)
        if self.turn_based or self._has_mission:
            self.game_version, self.text_version = 2 if self.turn_based else 1, 2

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        returned = super().reset(seed=seed, options=options)
        self._read_mission()
        return returned

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        returned = super().step(action)
        self._read_mission()
        return returned

    def scene(self) -> Scene:
        told_elsewhere = {MISSION: self._has_mission, MASK: self.turn_based}
        return {name: value for name, value in super().scene().items() if not told_elsewhere.get(name)}

    def offers(self, part: str) -> bool:
        return self._in_words if part == "scene" else super().offers(part)

    def _read_mission(self) -> None:
        if self._has_mission:
            self.goal = self.observation[MISSION]


def _in_prose(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(row, str) for row in value):
        return "".join(f"\n{row}" for row in value)
    return f" {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
