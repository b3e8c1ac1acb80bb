"""The model card."""

from playlens.training.result import Training


def model_card(training: Training, lora: bool) -> str:
    settings = training.settings
    start = "trained from scratch"
    if settings["base"]:
        start = f"{'a LoRA adapter on' if lora else 'continued from'} `{settings['base']}`"
    lines = [
        "# A decider trained with playlens",
        "",
        f"A pointer-head decider of {training.parameters:,} parameters, {start}.",
    ]
    lines += ["", "## Data", ""]
    if training.games and training.seeds:
        lines += [
            "It is a game player, not a general decider: expect nothing of it on other text.",
            "",
            f"- Games: {', '.join(training.games)}, labelled by each game's autopilot.",
            f"- Seeds: {training.seeds[0]:,} to {training.seeds[1]:,}. The first 1,000 are held out.",
        ]
    if settings["data"]:
        names = ", ".join(f"`{name}`" for name in settings["data"])
        lines += [f"- Files: {names}. The hash of their examples is {settings['data_hash']}; a tenth is held out."]
    lines += ["", "## Settings", "", "| Setting | Value |", "|---|---|"]
    lines += [f"| {name} | {settings[name]} |" for name in ("steps", "batch", "rounds", "every", "history", "seed")]
    lines += [f"| assists | {', '.join('+'.join(a) or 'off' for a in settings['assists']) or 'the default mix'} |"]
    lines += [f"| views | {', '.join(settings['views']) or ('the default mix' if settings['games'] else 'prose')} |"]
    lines += [f"| teacher | {settings['teacher'] or 'none'} |"]
    lines += ["", "## Held-out accuracy", "", "| Source | Before training | After |", "|---|---|---|"]
    lines += [f"| {s} | {training.accuracy_before[s]:.1%} | {value:.1%} |" for s, value in training.accuracy.items()]
    if training.games:
        lines += ["", "Examples from games favour the moments when the right action changes."]
    lines += [
        "",
        "## Calibration",
        "",
        "Expected calibration error, on the held-out examples that fitted the temperatures.",
    ]
    lines += [
        "",
        "| Question | Examples | Accuracy | Temperature | Error before | Error after |",
        "|---|---|---|---|---|---|",
    ]
    lines += [
        f"| {kind} | {c.examples} | {c.accuracy:.1%} | {c.temperature} | {c.error_before} | {c.error_after} |"
        for kind, c in training.calibration.items()
    ]
    return "\n".join(lines) + "\n"
