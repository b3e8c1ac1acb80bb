"""The ranking as the words of a table, for the terminal, Markdown and the page alike."""

from playlens.experiments.bench.result import Bench, Standing

TIED, TRAINED = "≈", "†"


def heading(bench: Bench) -> str:
    plan = bench.plan
    games = f"The suite {plan.suite}" if plan.suite else ", ".join(bench.games)
    return f"{games}, on seeds {plan.seeds}. 0 is the best baseline, and 100 the autopilot."


def score_table(bench: Bench) -> tuple[list[str], list[list[str]]]:
    beside = bench.plan.tracks[1:]
    rows = [
        [
            place(one),
            marked_name(one),
            points(one.score),
            span(one.interval),
            *(points(one.tracks[track].score if track in one.tracks else None) for track in beside),
        ]
        for one in bench.ranking
    ]
    return ["rank", "agent", "alone", "95% interval", *beside], rows


def cost_table(bench: Bench) -> tuple[list[str], list[list[str]]]:
    rows = [
        [one.name, one.device or "–", milliseconds(one.median_ms), milliseconds(one.p95_ms)]
        + [f"{count:,}" for count in (one.requests, one.tokens, one.errors)]
        for one in bench.ranking
    ]
    return ["agent", "device", "median ms", "p95 ms", "requests", "tokens read", "errors"], rows


def footnotes(bench: Bench) -> list[str]:
    names, ranking = {one.agent: one.name for one in bench.ranking}, bench.ranking
    unscaled = [bench_game.game for bench_game in bench.plan.games if bench_game.game not in bench.games]
    notes = [f"{game} does not count, since its autopilot scores no more than a baseline here." for game in unscaled]
    for index, one in enumerate(ranking):
        if below := [other.name for other in ranking[index + 1 :] if other.agent in one.tied_with]:
            notes.append(f"{TIED} These seeds cannot tell {names[one.agent]} from {', '.join(below)}.")
    for one in ranking:
        if one.trained_on:
            which = "all of these games" if len(one.trained_on) == len(bench.games) else ", ".join(one.trained_on)
            notes.append(f"{TRAINED} {one.name} was trained on {which}.")
    for one in ranking:
        if one.failed:
            notes.append(f"{one.name} failed: {one.failed}.")
        notes += [f"{one.name}{note.removeprefix('It')}" for note in one.notes]
    return notes


def place(one: Standing) -> str:
    if one.rank is None:
        return "–"
    return f"{one.rank} {TIED}" if one.tied_with else str(one.rank)


def marked_name(one: Standing) -> str:
    name = f"{one.name} {TRAINED}" if one.trained_on else one.name
    return f"{name} (failed)" if one.failed else name


def points(score: float | None) -> str:
    return "–" if score is None else f"{round(score):,}"


def span(interval: tuple[float, float] | None) -> str:
    return " to ".join(map(points, interval)) if interval else "–"


def milliseconds(ms: float | None) -> str:
    return "–" if ms is None else f"{ms:,.{0 if ms >= 100 else 1 if ms >= 1 else 2}f}"
