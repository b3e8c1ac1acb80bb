"""The platformer's scene in words. Gaps are measured from the hero's right edge."""

from playlens.games.platformer.level import GROUND_Y, Enemy, Feature
from playlens.games.platformer.physics import GROUND, HERO_WIDTH, UNIT, Hero
from playlens.games.platformer.scene import Scene

ACTIONS = {
    "wait": "Press nothing.",
    "left": "Hold left.",
    "right": "Hold right.",
    "run": "Hold right and run.",
    "jump": "Hold jump.",
    "left_jump": "Hold left and jump.",
    "right_jump": "Hold right and jump.",
    "run_jump": "Hold right and run and jump.",
}
GOAL = "You control the hero of a platform game and must reach the flag far to the right before time runs out."
RULES = (
    "Keep running right. "
    "Jump just before a pit and well before an enemy or a wall. "
    "Hold jump while rising to go higher and release it before the next jump. "
    "Steer left in the air if you would land in a pit or beside an enemy. "
    "Landing on an enemy defeats it."
)
MOST_THINGS = 4
BEHIND_PX = 32


def facts(scene: Scene) -> str:
    lines = [_hero(scene.hero), *(line for _, _, line in _things(scene)[:MOST_THINGS])]
    front = _front(scene.hero)
    if coin := next(((x, y) for x, y in scene.coins() if x >= front), None):
        lines.append(f"Nearest coin: {coin[0] - front} px to its right, {GROUND_Y - coin[1]} px up.")
    return "\n".join(lines)


def hints(scene: Scene) -> str:
    ahead = [(gap, name) for gap, name, _ in _things(scene) if gap >= 0 and name not in ("bricks", "stairs down")]
    if not ahead:
        return "Hint: the way is clear."
    gap, name = ahead[0]
    if scene.hero.vx <= 0:
        return f"Hint: the hero is not moving toward the {name}."
    return f"Hint: the hero reaches the {name} in {min(gap * UNIT // scene.hero.vx, 200)} frames."


def _front(hero: Hero) -> int:
    return (hero.x + HERO_WIDTH) // UNIT


def _hero(hero: Hero) -> str:
    height = (GROUND - hero.y) // UNIT
    parts = [
        "The hero is on its feet" if hero.grounded else "The hero is in the air",
        f"{abs(height)} px {'above' if height >= 0 else 'below'} ground level",
        f"{abs(hero.vx) / UNIT:.1f} px per frame {'rightward' if hero.vx >= 0 else 'leftward'}",
    ]
    if not hero.grounded:
        parts.append(f"{abs(hero.vy) / UNIT:.1f} px per frame {'upward' if hero.vy < 0 else 'downward'}")
    return ", ".join([*parts, "jump button held." if hero.jump_held else "jump button released."])


def _things(scene: Scene) -> list[tuple[int, str, str]]:
    """The gap to each thing that is not well behind the hero, its name and its line, nearest first."""
    front = _front(scene.hero)
    things = [_feature(feature, front) for feature in scene.features() if feature.right > front - BEHIND_PX]
    for enemy, x, feet, heading_right in scene.enemies():
        if x > front - BEHIND_PX - 16:
            things.append(_enemy(enemy, x - front, GROUND_Y - feet, heading_right, scene.frame))
    if scene.flag_visible():
        gap = scene.level.flag_x - front
        things.append((gap, "flag", f"Flag: {_place(gap)}."))
    return sorted(things)


def _place(gap: int) -> str:
    return f"{gap} px ahead" if gap >= 0 else f"{-gap} px behind"


def _feature(feature: Feature, front: int) -> tuple[int, str, str]:
    gap = feature.left - front
    line = f"{feature.name.capitalize()}: {_place(gap)}, {feature.right - feature.left} px wide"
    if feature.name == "bricks":
        line += f", {feature.height} px up at the top with room below"
    elif feature.height:
        line += f", {feature.height} px tall"
    return gap, feature.name, line + "."


def _enemy(enemy: Enemy, gap: int, lift: int, heading_right: bool, frame: int) -> tuple[int, str, str]:
    heading = "right" if heading_right else "left"
    if enemy.name == "beetle":
        return gap, enemy.name, f"Beetle enemy: {_place(gap)}, walking {heading}."
    arc = "rising" if enemy.at(frame + 3)[1] < enemy.at(frame - 3)[1] else "falling"
    return gap, enemy.name, f"Frog enemy: {_place(gap)}, {lift} px high and {arc}, hopping {heading}."
