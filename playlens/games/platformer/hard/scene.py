"""The hard platformer's screen as data. Distances are from the hero's right edge, and heights from its feet."""

from collections.abc import Iterator
from itertools import pairwise

from playlens.games.contract import Scene
from playlens.games.platformer import scene as plain
from playlens.games.platformer.hard.camera import Shot
from playlens.games.platformer.hard.level import BLOCK_CLEARANCE, Enemy, to_and_fro
from playlens.games.platformer.lens import PICTURE_WIDTH
from playlens.games.platformer.level import ENEMY_SIZE, TILE
from playlens.games.platformer.physics import HERO_WIDTH, UNIT

MOST_THINGS = 6
# What ends farther behind than this is left out.
BEHIND_PX = 32


def scene_of(shot: Shot) -> Scene:
    return {"hero": _hero(shot), "things": things_in(shot)[:MOST_THINGS]}


def things_in(shot: Shot) -> list[Scene]:
    """From left to right."""
    ruler = _Ruler(shot)
    things = [thing for thing, right in (*_terrain(shot, ruler), *_movers(shot, ruler)) if right > ruler.rear]
    return sorted(things, key=lambda thing: (plain.gap_px(thing), thing["name"]))


class _Ruler:
    def __init__(self, shot: Shot) -> None:
        self.front, self.feet = (shot.hero.x + HERO_WIDTH) // UNIT, shot.hero.y // UNIT
        self.rear, self.left, self.right = self.front - BEHIND_PX, shot.camera_x, shot.camera_x + PICTURE_WIDTH

    def place(self, name: str, left: int) -> Scene:
        return plain.placed(name, left - self.front)

    def span(self, name: str, left: int, right: int) -> Scene:
        """As far as it is on screen."""
        end = min(right, self.right) - self.front
        return self.place(name, max(left, self.left)) | {"end_px": abs(end), "end_side": _side(end)}

    def height(self, key: str, y: int) -> Scene:
        return {key: abs(self.feet - y), "level": "above" if y <= self.feet else "below"}


def _hero(shot: Shot) -> Scene:
    hero = shot.hero
    found = {key: fact for key, fact in plain.hero_in(hero).items() if key not in ("altitude_px", "side")}
    if not hero.grounded:
        columns = {hero.x // UNIT // TILE, (hero.x + HERO_WIDTH - 1) // UNIT // TILE}
        feet = hero.y // UNIT
        row = -(-feet // TILE)
        under = [bits & -bits for column in columns if (bits := shot.level.solid[column] >> row)]
        if under:
            found = {"pose": found["pose"], "altitude_px": (row + min(under).bit_length() - 1) * TILE - feet} | found
        else:
            found["pose"] = "over a pit"
    if hero.helmeted or hero.blinks_until > shot.frame:
        found["protection"] = "helmet" if hero.helmeted else "blinking"
    return found


def _terrain(shot: Shot, ruler: _Ruler) -> Iterator[tuple[Scene, int]]:
    """Each thing, and its right edge."""
    for pit in shot.spans(shot.level.pits):
        bank = ruler.height("bank_px", pit.level) if pit.right < ruler.right else {}
        yield ruler.span("pit", pit.left, pit.right) | bank, pit.right
    for roof in shot.spans(shot.level.roofs):
        yield ruler.span("roof", roof.left, roof.right) | ruler.height("base_px", roof.level), roof.right
    surfaces = shot.surfaces()
    for near, far in pairwise(surfaces):
        if (near.name, far.name, near.left + near.width) == ("ground", "ground", far.left):
            name = "step up" if far.top < near.top else "step down"
            yield ruler.place(name, far.left) | ruler.height("top_px", far.top), far.left
    for surface in surfaces:
        if surface.name != "ground":
            left = surface.left_at(shot.frame)
            thing = ruler.span(surface.name, left, left + surface.width) | ruler.height("top_px", surface.top)
            if surface.travel:
                thing["heading"] = _way(to_and_fro(shot.frame + surface.phase, surface.travel)[1])
            yield thing, left + surface.width
    for block in shot.blocks():
        name = "spent block" if shot.hero.struck >> block.number & 1 else block.name
        yield ruler.place(name, block.left) | ruler.height("base_px", block.floor - BLOCK_CLEARANCE), block.left + TILE
    if shot.shows(shot.level.flag_x, 1):
        yield ruler.place("flag", shot.level.flag_x), shot.level.flag_x


def _movers(shot: Shot, ruler: _Ruler) -> Iterator[tuple[Scene, int]]:
    for enemy, left, feet, outward in shot.enemies():
        name = enemy.name if enemy.name == "flame" else f"{enemy.name} enemy"
        thing = ruler.place(name, left) | ruler.height("base_px", feet)
        yield thing | _motion(enemy, left, outward, shot.frame, ruler), left + ENEMY_SIZE
    if (shell := shot.hero.shell) and shot.shows(left := shell.x // UNIT, ENEMY_SIZE):
        thing = ruler.place("shell", left) | ruler.height("base_px", shell.floor // UNIT)
        yield thing | ({"heading": _way(shell.vx > 0)} if shell.vx else {}), left + ENEMY_SIZE
    if (helmet := shot.hero.helmet_at) and shot.shows(left := helmet[0] // UNIT, ENEMY_SIZE):
        yield ruler.place("helmet", left) | ruler.height("base_px", helmet[1] // UNIT), left + ENEMY_SIZE


def _motion(enemy: Enemy, left: int, outward: bool, frame: int, ruler: _Ruler) -> Scene:
    """The picture has a gauge on a flame's pipe, and a stake where a walker turns."""
    if enemy.name == "flame":
        return {"lit_for_frames" if outward else "out_for_frames": enemy.frames_to_change(frame)}
    if enemy.name == "wasp":
        return {"vertical_heading": "upward" if outward else "downward"}
    turn = enemy.left + enemy.span * outward
    seen = ruler.left <= turn < ruler.right - ENEMY_SIZE
    return {"heading": _way(outward)} | ({"turn_px": abs(turn - left)} if seen else {})


def _side(gap: int) -> str:
    return "ahead" if gap >= 0 else "behind"


def _way(rightward: bool) -> str:
    return "right" if rightward else "left"
