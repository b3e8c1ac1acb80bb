"""The platformer as a Game."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from playlens.games.contract import Ending, Game, Marker, Outcome, Picture, Scene, clipped, digest
from playlens.games.platformer import drawing, physics, words
from playlens.games.platformer.camera import Shot
from playlens.games.platformer.level import ENEMY_SIZE, GROUND_Y, HEIGHT, TILE, WIDTH, generate
from playlens.games.platformer.lookahead import Lookahead
from playlens.games.platformer.physics import UNIT, Hero
from playlens.games.platformer.scene import scene_of, things_in

FPS = 60
TIMER_FRAMES = 90 * FPS
PUFF_FRAMES = 20
ACTION_NAMES = list(words.ACTIONS)


class Platformer(Game):
    """The observation is the hero's position and velocity in pixels, and whether it stands."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": FPS}
    actions = words.ACTIONS
    goal = words.GOAL
    rules = words.RULES
    score_name = "distance"
    default_frames = None
    wordings = "platformer"
    longest_delay = 36
    keys = {
        "left": ("left",),
        "right": ("right",),
        "run": ("right", "shift"),
        "jump": ("up",),
        "left_jump": ("left", "up"),
        "right_jump": ("right", "up"),
        "run_jump": ("right", "shift", "up"),
    }

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.observation_space = gymnasium.spaces.Box(-100, 20_000, (5,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict]:
        super().reset(seed=seed)
        self.level = generate(int(self.np_random.integers(2**32)) if seed is None else seed)
        self.hero, self.frame, self.score = Hero(), 0, 0
        self.ending: Ending | None = None
        self.collected: set[tuple[int, int]] = set()
        self._stomps: list[tuple[int, int]] = []
        self._facing_left = False
        return self._observation(), {}

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        before, score_before = self.hero, self.score or 0
        if self.ending is None:
            self.hero = physics.move(self.level, before, ACTION_NAMES[action], self.frame)
            self.frame += 1
            self._note_events(before)
        self.score = max(score_before, (self.hero.x - Hero().x) // UNIT)
        over, timed_out = self.ending in ("died", "won"), self.ending == "timeout"
        return (
            self._observation(),
            float(self.score - score_before),
            over,
            timed_out,
            {"won": self.ending == "won"},
        )

    def facts(self) -> str:
        return words.facts(self.scene())

    def scene(self) -> Scene:
        return scene_of(self._shot())

    def hints(self) -> str:
        return words.hints(things_in(self._shot()), self.hero)

    def outcomes(self, every: int) -> dict[str, Outcome]:
        return Lookahead(self.level, every).judge(self.hero, self.frame)

    def markers(self) -> list[Marker]:
        shot = self._shot()
        camera = shot.camera_x
        markers = [
            Marker(x - camera, feet - ENEMY_SIZE, ENEMY_SIZE, ENEMY_SIZE, enemy.name)
            for enemy, x, feet, _ in shot.enemies()
        ]
        markers += [
            Marker(pit.left - camera, GROUND_Y, pit.right - pit.left, HEIGHT - GROUND_Y, "pit", "hazard")
            for pit in shot.features()
            if pit.name == "pit"
        ]
        return [part for marker in markers for part in clipped(marker, WIDTH, HEIGHT)]

    def ghost_markers(self, present: "Platformer") -> list[Marker]:
        # The terrain stands still, so what moves is shown where it will be on the present screen.
        camera = present._shot().camera_x
        hero = Marker(self.hero.x // UNIT - camera - 2, self.hero.y // UNIT - 19, 16, 19, kind="player")
        scrolled = self._shot().camera_x - camera
        return [hero, *(replace(m, x=m.x + scrolled) for m in self.markers() if m.kind == "enemy")]

    def checksum(self) -> str:
        return digest((self.frame, tuple(self.hero), len(self.collected), self.level.flag_x))

    def status(self) -> str:
        coins = len(self.collected)
        progress = "flag" if self.ending == "won" else f"{(TIMER_FRAMES - self.frame) // FPS} s left"
        return f"{coins} coin{'s' * (coins != 1)} · {progress}"

    def render(self) -> Picture:
        squashed = [x for frame, x in self._stomps if self.frame - frame < PUFF_FRAMES]
        return drawing.draw(self._shot(), self._facing_left, squashed)

    def _note_events(self, before: Hero) -> None:
        hero = self.hero
        x, y = hero.x // UNIT, hero.y // UNIT
        self.collected.update(c for c in self.level.coins if -TILE < c[0] - x < 12 and 0 < y - c[1] < 2 * TILE)
        if hero.stomped != before.stomped:
            enemy = self.level.enemies[(hero.stomped ^ before.stomped).bit_length() - 1]
            self._stomps.append((self.frame, enemy.at(self.frame)[0]))
        if hero.vx:
            self._facing_left = hero.vx < 0
        if hero.hit or y >= HEIGHT:
            self.ending = "died"
        elif physics.at_flag(self.level, hero):
            self.ending = "won"
        elif self.frame >= TIMER_FRAMES:
            self.ending = "timeout"

    def _shot(self) -> Shot:
        return Shot(self.level, self.hero, self.frame, self.collected)

    def _observation(self) -> NDArray[np.float32]:
        x, y, vx, vy, grounded, *_ = self.hero
        return np.array([x / UNIT, y / UNIT, vx / UNIT, vy / UNIT, grounded], np.float32)
