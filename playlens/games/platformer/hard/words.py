"""The hard platformer's scene in words."""

from playlens.games.contract import Scene

RULES = (
    "Run right, and take a full jump just before a pit, a wall or a walking enemy. "
    "Steer left in the air so as not to overshoot a platform. "
    "Stop and wait until a flame is out, a wasp has flown high or low, or a ferry is near. "
    "Back away from an urchin under a roof, and jump it in the open. "
    "Landing defeats any enemy but an urchin. A shell slides when touched, and hurts if it comes back. "
    "A gift block holds a helmet, which takes one hit."
)
HERO = {
    "altitude_px": "{altitude_px} px above the ground beneath it",
    "speed_px_per_frame": "{speed_px_per_frame} px per frame {heading}",
    "vertical_px_per_frame": "{vertical_px_per_frame} px per frame {vertical_heading}",
}
PROTECTION = {"helmet": " It wears a helmet.", "blinking": " It is blinking."}
THING = {
    "distance_px": "{distance_px} px {side}",
    "end_px": "{end_px} px {end_side} at its far end",
    "bank_px": "{bank_px} px {level} the hero's feet at the far bank",
    "top_px": "{top_px} px {level} the hero's feet at its top",
    "base_px": "{base_px} px {level} the hero's feet at its base",
    "heading": "moving {heading}",
    "turn_px": "{turn_px} px from where it turns",
    "vertical_heading": "flying {vertical_heading}",
    "lit_for_frames": "{lit_for_frames} frames from going out",
    "out_for_frames": "{out_for_frames} frames from lighting",
}


def facts(scene: Scene) -> str:
    hero = scene["hero"]
    button = f"jump button {'held' if hero['jump_held'] else 'released'}"
    protection = PROTECTION.get(hero.get("protection"), "")
    lines = [f"The hero is {hero['pose']}, {_clauses(HERO, hero)}, {button}.{protection}"]
    return "\n".join(lines + [f"{thing['name'].capitalize()}: {_clauses(THING, thing)}." for thing in scene["things"]])


def _clauses(ways: dict[str, str], facts: Scene) -> str:
    return ", ".join(way.format_map(facts) for key, way in ways.items() if key in facts)
