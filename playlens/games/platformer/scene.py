"""What is on screen in the platformer, as data. Distances are measured from the hero's right edge."""

from playlens.games.contract import Scene
from playlens.games.platformer.camera import Shot
from playlens.games.platformer.level import GROUND_Y, Enemy, Feature
from playlens.games.platformer.physics import GROUND, HERO_WIDTH, UNIT, Moving

MOST_THINGS = 4
BEHIND_PX = 32


def scene_of(shot: Shot) -> Scene:
    scene = {"hero": hero_in(shot.hero), "things": things_in(shot)[:MOST_THINGS]}
    front = _front(shot.hero)
    if coin := next(((x, y) for x, y in shot.coins() if x >= front), None):
        return scene | {"coin": {"right_px": coin[0] - front, "altitude_px": GROUND_Y - coin[1]}}
    return scene


def hero_in(hero: Moving) -> Scene:
    height = (GROUND - hero.y) // UNIT
    found = {
        "pose": "on its feet" if hero.grounded else "in the air",
        "altitude_px": abs(height),
        "side": "above" if height >= 0 else "below",
        "speed_px_per_frame": round(abs(hero.vx) / UNIT, 1),
        "heading": "rightward" if hero.vx >= 0 else "leftward",
    }
    if not hero.grounded:
        found["vertical_px_per_frame"] = round(abs(hero.vy) / UNIT, 1)
        found["vertical_heading"] = "upward" if hero.vy < 0 else "downward"
    return found | {"jump_held": hero.jump_held}


def things_in(shot: Shot) -> list[Scene]:
    """Each thing that is not well behind the hero, from left to right."""
    front = _front(shot.hero)
    things = [_feature(feature, front) for feature in shot.features() if feature.right > front - BEHIND_PX]
    for enemy, x, feet, heading_right in shot.enemies():
        if x > front - BEHIND_PX - 16:
            things.append(_enemy(enemy, x - front, GROUND_Y - feet, heading_right, shot.frame))
    if shot.flag_visible():
        things.append(placed("flag", shot.level.flag_x - front))
    return sorted(things, key=lambda thing: (gap_px(thing), thing["name"]))


def placed(name: str, gap: int) -> Scene:
    return {"name": name, "distance_px": abs(gap), "side": "ahead" if gap >= 0 else "behind"}


def gap_px(thing: Scene) -> int:
    return thing["distance_px"] if thing["side"] == "ahead" else -thing["distance_px"]


def _front(hero: Moving) -> int:
    return (hero.x + HERO_WIDTH) // UNIT


def _feature(feature: Feature, front: int) -> Scene:
    found = placed(feature.name, feature.left - front) | {"width_px": feature.right - feature.left}
    if feature.height:
        found["top_px" if feature.name == "bricks" else "height_px"] = feature.height
    return found


def _enemy(enemy: Enemy, gap: int, lift: int, heading_right: bool, frame: int) -> Scene:
    found = placed(f"{enemy.name} enemy", gap)
    if enemy.name == "frog":
        rising = enemy.at(frame + 3)[1] < enemy.at(frame - 3)[1]
        found |= {"altitude_px": lift, "vertical_heading": "upward" if rising else "downward"}
    return found | {"heading": "right" if heading_right else "left"}
