"""What is on screen in T-Rex, as data. Distances are measured from the dino's nose."""

from playlens.games.contract import Scene
from playlens.games.trex import physics
from playlens.games.trex.physics import Dino
from playlens.games.trex.track import Obstacle, Placed


def not_passed(placed: Placed) -> Placed:
    return [(x, obstacle) for x, obstacle in placed if x + obstacle.shape.width > physics.DINO_X]


def gap_px(x: int) -> int:
    return x - physics.DINO_X - physics.DINO_WIDTH


def scene_of(frame: int, dino: Dino, placed: Placed) -> Scene:
    return {
        "dino": _dino(dino),
        "speed_px_per_frame": round(physics.speed_at(frame) / 1000, 1),
        "obstacles": [_obstacle(frame, x, obstacle) for x, obstacle in not_passed(placed)],
    }


def _dino(dino: Dino) -> Scene:
    if not dino.airborne:
        return {"pose": "ducking" if dino.down else "running"}
    return {
        "pose": "diving" if dino.down else "in the air",
        "altitude_px": dino.height_px,
        "vertical_px_per_frame": round(abs(dino.rise) * (physics.DIVE_FACTOR if dino.down else 1) / 100, 1),
        "vertical_heading": "upward" if dino.rise > 0 else "downward",
    }


def _obstacle(frame: int, x: int, obstacle: Obstacle) -> Scene:
    shape, gap = obstacle.shape, gap_px(x)
    placed = {"name": shape.name, "distance_px": abs(gap), "side": "ahead" if gap >= 0 else "behind"}
    if shape.name != "bird":
        return placed | {"width_px": shape.width, "height_px": shape.height}
    speed = round((physics.speed_at(frame) + obstacle.flight) / 1000, 1)
    return placed | {"altitude_px": physics.GROUND_Y - shape.y - shape.height, "speed_px_per_frame": speed}
