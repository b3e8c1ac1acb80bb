"""The T-Rex scene in words."""

from playlens.games.contract import Scene
from playlens.games.trex import physics
from playlens.games.trex.scene import gap_px, not_passed
from playlens.games.trex.track import Placed

ACTIONS = {
    "run": "Press no key.",
    "jump": "Hold the jump key.",
    "duck": "Hold the down key.",
}
GOAL = "You control the dino in a running game and must get as far as possible without touching an obstacle."
RULES = (
    "Jump when a cactus or a low bird is about twelve frames away. "
    "Keep holding jump to clear a wide or tall one. "
    "Duck under a bird at head height and run under a high one. "
    "The down key in the air lands the dino sooner."
)


def facts(scene: Scene) -> str:
    lines = [f"The dino is {_pose(scene['dino'])}", f"Speed: {scene['speed_px_per_frame']} px per frame."]
    lines += map(_obstacle, scene["obstacles"]) if scene["obstacles"] else ["No obstacle is on screen."]
    return "\n".join(lines)


def hints(frame: int, placed: Placed) -> str:
    if not (ahead := not_passed(placed)):
        return "Hint: the way is clear."
    x, obstacle = ahead[0]
    frames = gap_px(x) * 1000 // (physics.speed_at(frame) + obstacle.flight)
    when = f"arrives in {frames} frames" if frames > 0 else "is at the dino now"
    level = {75: "at head height", 50: "above the dino's head"}.get(obstacle.shape.y, "at foot height")
    return f"Hint: the {obstacle.shape.name} {when}, {level}."


def _pose(dino: Scene) -> str:
    if "altitude_px" not in dino:
        return f"{dino['pose']} on the ground."
    motion = f"{dino['vertical_px_per_frame']} px per frame {dino['vertical_heading']}"
    return f"{dino['pose']}, {dino['altitude_px']} px off the ground, {motion}."


def _obstacle(thing: Scene) -> str:
    side = "behind the dino's nose" if thing["side"] == "behind" else thing["side"]
    place = f"{thing['name'].capitalize()}: {thing['distance_px']} px {side}"
    if "width_px" in thing:
        return f"{place}, {thing['width_px']} px wide, {thing['height_px']} px tall."
    flight = f"{thing['speed_px_per_frame']} px per frame toward the dino"
    return f"{place}, {thing['altitude_px']} px above the ground, {flight}."
