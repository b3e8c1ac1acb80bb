"""The Doom scene in words."""

from playlens.games.doom.sight import FAR_UNITS, Sight, Thing
from playlens.games.doom.tactics import shot_hits

DESCRIPTIONS = {
    "wait": "Press nothing.",
    "attack": "Pull the trigger.",
    "turn_left": "Turn to the left.",
    "turn_right": "Turn to the right.",
    "move_left": "Step sideways to the left.",
    "move_right": "Step sideways to the right.",
    "move_forward": "Walk forward.",
    "move_backward": "Walk backward.",
}


def describe_action(name: str) -> str:
    return DESCRIPTIONS.get(name) or f"Hold the {name.replace('_', ' ')} button."


def facts(sight: Sight, actions: list[str]) -> str:
    """Things are placed by angle for a player who can turn, and by offset for one who cannot."""
    status = [f"Health: {sight.health} percent."]
    if "attack" in actions:
        status += [
            f"Ammo: {sight.ammo} shots.",
            "The gun is ready." if sight.weapon_ready else "The gun is not ready.",
        ]
    status.append("No button is held." if sight.held == "wait" else f"Holding {sight.held.replace('_', ' ')}.")
    if "move_left" in actions:
        status.append(f"Sliding at {abs(sight.drift):.1f} units per tic {_side(sight.drift)}ward.")
    lines = [" ".join(status)]
    if sight.walls:
        places = ("at the left edge of the view", "in the middle", "at the right edge")
        depths = [f"{d} units {p}" if d < FAR_UNITS else f"far {p}" for d, p in zip(sight.walls, places, strict=True)]
        lines.append(f"Wall depth: {', '.join(depths)}.")
    lines += [_thing(thing, "turn_left" in actions) for thing in sight.things] or ["Nothing is in view."]
    return "\n".join(lines)


def hints(sight: Sight, actions: list[str]) -> str:
    if not sight.things:
        return "Hint: look elsewhere."
    if "attack" in actions and shot_hits(sight):
        return "Hint: an enemy is lined up with the gun."
    thing = next((thing for thing in sight.things if thing.kind == "projectile"), sight.things[0])
    place = "straight ahead" if abs(thing.left) < thing.radius else f"to your {_side(thing.left)}"
    arrival = f" and arrives in {thing.distance // 10} tics" if thing.kind == "projectile" else ""
    return f"Hint: the nearest {thing.kind} is {place}{arrival}."


def _side(leftward: float) -> str:
    return "left" if leftward >= 0 else "right"


def _thing(thing: Thing, by_angle: bool) -> str:
    if by_angle:
        place = f"{abs(thing.bearing_deg):.1f} degrees {_side(thing.bearing_deg)}, {thing.distance} units away"
    else:
        place = f"{abs(thing.left)} units to the {_side(thing.left)}, {thing.ahead} units ahead"
    if thing.kind == "projectile":
        place += f", drifting {abs(thing.drift):.1f} units per tic to the {_side(thing.drift)}"
    return f"{thing.name.capitalize()} {thing.kind}: {place}."
