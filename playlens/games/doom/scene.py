"""What the Doom player sees, as data."""

from collections.abc import Collection

from playlens.games.contract import Scene
from playlens.games.doom.sight import FAR_UNITS, Sight, Thing

WALLS = ("left_units", "middle_units", "right_units")


def scene_of(sight: Sight, actions: Collection[str]) -> Scene:
    """Things are placed by angle for a player who can turn, and by offset for one who cannot."""
    player: Scene = {"health_percent": sight.health}
    if "attack" in actions:
        player |= {"ammo_shots": sight.ammo, "gun_ready": sight.weapon_ready}
    player["holding"] = "nothing" if sight.held == "wait" else sight.held.replace("_", " ")
    if "move_left" in actions:
        player |= {"slide_units_per_tic": abs(sight.drift), "slide_heading": f"{side_of(sight.drift)}ward"}
    scene: Scene = {"player": player}
    if sight.walls:
        scene["walls"] = {key: d if d < FAR_UNITS else "far" for key, d in zip(WALLS, sight.walls, strict=True)}
    return scene | {"things": [_thing(thing, "turn_left" in actions) for thing in sight.things]}


def side_of(leftward: float) -> str:
    return "left" if leftward >= 0 else "right"


def _thing(thing: Thing, by_angle: bool) -> Scene:
    found: Scene = {"name": thing.name, "kind": thing.kind}
    if by_angle:
        found |= {
            "bearing_deg": abs(thing.bearing_deg),
            "side": side_of(thing.bearing_deg),
            "distance_units": thing.distance,
        }
    else:
        found |= {"offset_units": abs(thing.left), "side": side_of(thing.left), "ahead_units": thing.ahead}
    if thing.kind == "projectile":
        found |= {"drift_units_per_tic": abs(thing.drift), "drift_side": side_of(thing.drift)}
    if thing.facing_deg is not None:
        found |= {"facing_deg": abs(thing.facing_deg), "facing_side": side_of(thing.facing_deg)}
    return found | ({"more_beyond": thing.more} if thing.more else {})
