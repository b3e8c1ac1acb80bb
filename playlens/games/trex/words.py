"""The T-Rex scene in words."""

from playlens.games.trex import physics
from playlens.games.trex.physics import Dino
from playlens.games.trex.track import Obstacle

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

Scene = list[tuple[int, Obstacle]]


def not_passed(scene: Scene) -> Scene:
    return [(x, obstacle) for x, obstacle in scene if x + obstacle.shape.width > physics.DINO_X]


def facts(frame: int, dino: Dino, scene: Scene) -> str:
    lines = [f"The dino is {_pose(dino)}", f"Speed: {physics.speed_at(frame) / 1000:.1f} px per frame."]
    lines += [_obstacle(frame, x, obstacle) for x, obstacle in not_passed(scene)] or ["No obstacle is on screen."]
    return "\n".join(lines)


def hints(frame: int, scene: Scene) -> str:
    if not (ahead := not_passed(scene)):
        return "Hint: the way is clear."
    x, obstacle = ahead[0]
    frames = _gap_px(x) * 1000 // (physics.speed_at(frame) + obstacle.flight)
    when = f"arrives in {frames} frames" if frames > 0 else "is at the dino now"
    level = {75: "at head height", 50: "above the dino's head"}.get(obstacle.shape.y, "at foot height")
    return f"Hint: the {obstacle.shape.name} {when}, {level}."


def _pose(dino: Dino) -> str:
    if not dino.airborne:
        return "ducking on the ground." if dino.down else "running on the ground."
    speed = abs(dino.rise) * (physics.DIVE_FACTOR if dino.down else 1) / 100
    motion = f"{speed:.1f} px per frame {'upward' if dino.rise > 0 else 'downward'}"
    return f"{'diving' if dino.down else 'in the air'}, {dino.height_px} px off the ground, {motion}."


def _gap_px(x: int) -> int:
    return x - physics.DINO_X - physics.DINO_WIDTH


def _obstacle(frame: int, x: int, obstacle: Obstacle) -> str:
    shape, gap = obstacle.shape, _gap_px(x)
    place = f"{gap} px ahead" if gap >= 0 else f"{-gap} px behind the dino's nose"
    if shape.name != "bird":
        return f"{shape.name.capitalize()}: {place}, {shape.width} px wide, {shape.height} px tall."
    altitude = physics.GROUND_Y - shape.y - shape.height
    speed = (physics.speed_at(frame) + obstacle.flight) / 1000
    return f"Bird: {place}, {altitude} px above the ground, {speed:.1f} px per frame toward the dino."
