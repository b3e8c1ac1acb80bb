"""T-Rex agents whose truth is known, for testing the auditor. Each reads the request's text alone."""

import re

from playlens.agents.baselines import parrot


def reads_facts(state, instructions, options):
    return {option: float(option == _action(state)) for option in options}


def facts_then_labels(state, instructions, options):
    """Reads the facts below speed 11, and only the labels from there on."""
    return (reads_facts if _speed(state) < 11 else parrot)(state, instructions, options)


def labels_then_facts(state, instructions, options):
    """Obeys labels when there are any, and reads the facts otherwise."""
    labelled = any("Outcome:" in (text or "") for text in options.values())
    return (parrot if labelled else reads_facts)(state, instructions, options)


def _speed(state):
    found = re.search(r"Speed: ([\d.]+)", state)
    return float(found[1]) if found else 0


def _action(state):
    found = re.search(r"(cactus|Bird): (\d+) px (ahead|behind)[^,]*, (\d+) px", state)
    if not found:
        return "run"
    speed, is_bird, size = _speed(state), found[1] == "Bird", int(found[4])
    gap = int(found[2]) * (1 if found[3] == "ahead" else -1)
    if "on the ground" not in state:
        # Past the top of the jump with the way below clear, come down early to be ready for the next.
        return "duck" if "downward" in state and gap > 5 * speed else "jump" if "upward" in state else "run"
    if is_bird and size > 0:
        return "duck"
    width = 46 if is_bird else size
    return "jump" if 0 < gap < 18 * speed - width / 2 - 10 else "run"
