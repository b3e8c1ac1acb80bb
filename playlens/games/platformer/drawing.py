"""The platformer's picture."""

from functools import cache

import numpy as np

from playlens.games import sprites
from playlens.games.contract import Picture
from playlens.games.platformer.camera import Shot
from playlens.games.platformer.level import BRICK_ROW, GROUND_ROW, GROUND_Y, HEIGHT, ROWS, TILE, WIDTH
from playlens.games.platformer.physics import UNIT
from playlens.games.sprites import Sprite, blit, blit_looping

PERIOD_PX = 768
FLAG_TILES = 8

Sheet = dict[str, Sprite]


def draw(shot: Shot, facing_left: bool, squashed: list[int]) -> Picture:
    """`squashed` holds the left edge of each enemy that was stomped a moment ago."""
    sheet = sprites.load_sheet("platformer")
    camera = shot.camera_x
    picture = _backdrop(sheet, camera)
    _draw_terrain(picture, sheet, shot)
    for x, y in shot.coins():
        blit(picture, sheet[f"coin {shot.frame // 12 % 2}"], x - camera + 3, y + 2)
    for x in squashed:
        blit(picture, sheet["puff"], x - camera, GROUND_Y - 8)
    for enemy, x, feet, heading_right in shot.enemies():
        step = shot.frame // 8 % 2 if enemy.name == "beetle" else int(GROUND_Y - feet > 5)
        sprite = sheet[f"{enemy.name} {step}"]
        blit(picture, sprite.mirrored() if heading_right else sprite, x - camera, feet - len(sprite.pixels))
    hero = shot.hero
    legs = "jump" if not hero.grounded else str(hero.x // (6 * UNIT) % 2) if hero.vx else "still"
    for name, lift in ((f"legs {legs}", 4), ("hero hurt" if hero.hit else "hero", 19)):
        sprite = sheet[name].mirrored() if facing_left else sheet[name]
        blit(picture, sprite, hero.x // UNIT - camera - 2, hero.y // UNIT - lift)
    return picture


def _backdrop(sheet: Sheet, camera: int) -> Picture:
    sky, peaks, hills = _scenery()
    picture = sky.copy()
    for x, y in ((30, 26), (170, 54), (290, 18), (410, 44)):
        blit(picture, sprites.load_sheet("platformer", 2)["cloud"], (x - camera // 8) % 500 - 60, y)
    blit_looping(picture, peaks, camera // 5, GROUND_Y - len(peaks.pixels))
    blit_looping(picture, hills, camera // 2, GROUND_Y - len(hills.pixels))
    return picture


def _draw_terrain(picture: Picture, sheet: Sheet, shot: Shot) -> None:
    camera, solid = shot.camera_x, shot.level.solid
    for column in range(camera // TILE, min((camera + WIDTH) // TILE + 1, len(solid))):
        x = column * TILE - camera
        if solid[column]:
            if column * 7 % 11 == 0:
                blit(picture, sheet["flowers"], x, GROUND_Y - 6)
            for row in range(GROUND_ROW, ROWS):
                blit(picture, sheet["grass" if row == GROUND_ROW else "soil"], x, row * TILE)
    for feature in shot.features():
        for x in range(feature.left, feature.right, TILE):
            rows = [row for row in range(GROUND_ROW) if solid[x // TILE] >> row & 1]
            for row in rows:
                if feature.name == "pipe":
                    name = f"pipe {'top ' * (row == rows[0])}{'left' if x == feature.left else 'right'}"
                else:
                    name = "brick" if feature.name == "bricks" and row == BRICK_ROW else "stone"
                blit(picture, sheet[name], x - camera, row * TILE)
    pole_x = shot.level.flag_x - camera
    for tile in range(1, FLAG_TILES + 1):
        blit(picture, sheet["pole"], pole_x, GROUND_Y - tile * TILE)
    blit(picture, sheet["flag"], pole_x - 1, GROUND_Y - FLAG_TILES * TILE - 4)


@cache
def _scenery() -> tuple[Picture, Sprite, Sprite]:
    sky = sprites.sky(WIDTH, HEIGHT, "#58a9f0", "#dff4ff", bands=12)
    # What shows through a pit.
    sky[GROUND_Y:] = sprites.sky(WIDTH, HEIGHT - GROUND_Y, "#2d5560", "#10182b", bands=6)
    turn = np.arange(PERIOD_PX) * 2 * np.pi / PERIOD_PX
    peaks = 74 + 20 * np.arcsin(np.sin(4 * turn)) + 9 * np.arcsin(np.sin(9 * turn + 1))
    hills = 14 + 30 * np.abs(np.sin(3.5 * turn)) + 8 * np.sin(2 * turn)
    return (
        sky,
        sprites.skyline(peaks, "#9cc4ea", "#eef8ff", 2),
        sprites.skyline(hills, "#86cfa0", "#a9e3b4", 2),
    )
