"""The Doom scene in words."""

from playlens.games.contract import Scene
from playlens.games.doom.scene import side_of
from playlens.games.doom.sight import Sight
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
WALL_PLACES = {
    "left_units": "at the left edge of the view",
    "middle_units": "in the middle",
    "right_units": "at the right edge",
}


def describe_action(name: str) -> str:
    return DESCRIPTIONS.get(name) or f"Hold the {name.replace('_', ' ')} button."


def facts(scene: Scene) -> str:
    lines = [_player(scene["player"])]
    if message := scene.get("message"):
        lines.append(f"Message: {message}")
    if walls := scene.get("walls"):
        depths = [f"{walls[key]}{' units' * (walls[key] != 'far')} {place}" for key, place in WALL_PLACES.items()]
        lines.append(f"Wall depth: {', '.join(depths)}.")
    lines += map(_thing, scene["things"]) if scene["things"] else ["Nothing is in view."]
    return "\n".join(lines)


def hints(sight: Sight, actions: list[str]) -> str:
    if not sight.things:
        return "Hint: look elsewhere."
    if "attack" in actions and shot_hits(sight):
        return "Hint: an enemy is lined up with the gun."
    thing = next((thing for thing in sight.things if thing.kind == "projectile"), sight.things[0])
    place = "straight ahead" if abs(thing.left) < thing.radius else f"to your {side_of(thing.left)}"
    arrival = f" and arrives in {thing.distance // 10} tics" if thing.kind == "projectile" else ""
    return f"Hint: the nearest {thing.kind} is {place}{arrival}."


def _player(player: Scene) -> str:
    status = [f"Health: {player['health_percent']} percent."]
    if "ammo_shots" in player:
        status += [f"Ammo: {player['ammo_shots']} shots.", f"The gun is {'not ' * (not player['gun_ready'])}ready."]
    status.append("No button is held." if player["holding"] == "nothing" else f"Holding {player['holding']}.")
    if "slide_heading" in player:
        status.append(f"Sliding at {player['slide_units_per_tic']} units per tic {player['slide_heading']}.")
    if "walk_heading" in player:
        status.append(f"Moving at {player['walk_units_per_tic']} units per tic {player['walk_heading']}.")
    return " ".join(status)


def _thing(thing: Scene) -> str:
    if "bearing_deg" in thing:
        place = f"{thing['bearing_deg']} degrees {thing['side']}, {thing['distance_units']} units away"
    else:
        place = f"{thing['offset_units']} units to the {thing['side']}, {thing['ahead_units']} units ahead"
    if "drift_side" in thing:
        place += f", drifting {thing['drift_units_per_tic']} units per tic to the {thing['drift_side']}"
    if "facing_side" in thing:
        place += f", facing {thing['facing_deg']} degrees {thing['facing_side']} of your own facing"
    if "more_beyond" in thing:
        place += f", with {thing['more_beyond']} more beyond it"
    return f"{thing['name'].capitalize()} {thing['kind']}: {place}."
