"""A scenario's buttons as actions."""

from playlens.games.doom import words

#: For each button that takes an amount, its two actions and their amounts: degrees, or Doom's units of thrust.
DELTAS = {
    "turn_left_right_delta": {"turn_left": -2, "turn_right": 2},
    "look_up_down_delta": {"look_up": 2, "look_down": -2},
    "move_forward_backward_delta": {"move_forward": 25, "move_backward": -25},
    "move_left_right_delta": {"move_left": -24, "move_right": 24},
    "move_up_down_delta": {"move_up": 24, "move_down": -24},
}
GENTLY, GENTLE_SHARE = "_gently", 0.5


def presses_by_action(buttons: list[str]) -> dict[str, list[float]]:
    """Where a plain button already goes a delta button's way, the delta gives a gentler action beside it."""
    presses = {"wait": [0.0] * len(buttons)}
    for button in buttons:
        for action, amount in DELTAS.get(button, {button: 1}).items():
            doubled = button in DELTAS and action in buttons
            strength = amount * GENTLE_SHARE if doubled else amount
            presses[action + GENTLY * doubled] = [float(strength * (other == button)) for other in buttons]
    return presses


def describe(action: str) -> str:
    plain = words.describe_action(action.removesuffix(GENTLY))
    return f"{plain[:-1]} gently." if action.endswith(GENTLY) else plain
