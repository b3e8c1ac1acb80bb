"""The platformer's scene in words."""

from playlens.games.contract import Scene
from playlens.games.platformer.physics import UNIT, Moving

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
NO_OBSTACLE = ("bricks", "stairs down", "step down", "coin block", "gift block", "spent block", "helmet")


def facts(scene: Scene) -> str:
    lines = [_hero(scene["hero"]), *map(_thing, scene["things"])]
    if coin := scene.get("coin"):
        lines.append(f"Nearest coin: {coin['right_px']} px to its right, {coin['altitude_px']} px up.")
    return "\n".join(lines)


def hints(things: list[Scene], hero: Moving) -> str:
    ahead = [thing for thing in things if thing["side"] == "ahead" and thing["name"] not in NO_OBSTACLE]
    if not ahead:
        return "Hint: the way is clear."
    name = ahead[0]["name"].removesuffix(" enemy")
    if hero.vx <= 0:
        return f"Hint: the hero is not moving toward the {name}."
    return f"Hint: the hero reaches the {name} in {min(ahead[0]['distance_px'] * UNIT // hero.vx, 200)} frames."


def _hero(hero: Scene) -> str:
    parts = [
        f"The hero is {hero['pose']}",
        f"{hero['altitude_px']} px {hero['side']} ground level",
        f"{hero['speed_px_per_frame']} px per frame {hero['heading']}",
    ]
    if "vertical_heading" in hero:
        parts.append(f"{hero['vertical_px_per_frame']} px per frame {hero['vertical_heading']}")
    return ", ".join([*parts, "jump button held." if hero["jump_held"] else "jump button released."])


def _thing(thing: Scene) -> str:
    parts = [f"{thing['name'].capitalize()}: {thing['distance_px']} px {thing['side']}"]
    if "width_px" in thing:
        parts.append(f"{thing['width_px']} px wide")
    if "top_px" in thing:
        parts.append(f"{thing['top_px']} px up at the top with room below")
    if "height_px" in thing:
        parts.append(f"{thing['height_px']} px tall")
    if "altitude_px" in thing:
        arc = "rising" if thing["vertical_heading"] == "upward" else "falling"
        parts += [f"{thing['altitude_px']} px high and {arc}", f"hopping {thing['heading']}"]
    elif "heading" in thing:
        parts.append(f"walking {thing['heading']}")
    return ", ".join(parts) + "."
