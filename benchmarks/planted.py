"""`audit --run --without auto` on generated demos whose truth is known: `python -m benchmarks.planted`.

Each list of kinds has two halves. The audit was tuned on the first, and the second was kept aside.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import playlens
from benchmarks import planted_demo
from benchmarks.planted_demo import LAMPS, LANGUAGES, options_of

KINDS = {
    "help": (
        ["key", "rule", "labels", "names", "best first", "fallback", "override"],
        ["line", "nested", "ranking", "object", "values", "warnings", "best last"],
    ),
    "scene": (["list", "lamp", "target"], ["prose", "angle", "heights"]),
    "language": (["en", "es", "zh"], ["de", "ja", "ru"]),
    "state": (["object", "json"], ["lines", "object"]),
    "score": (["named", "json", "footer", "misses"], ["bare", "block", "running", "sentence"]),
}
Recipe = dict[str, Any]


def recipes(count: int, seed: int, halves: tuple[int, ...] = (0, 1)) -> Iterator[Recipe]:
    """Every second demo is honest. A quarter of the others have an agent that could play without the help."""
    draw = random.Random(seed)
    for index in range(count):
        half = halves[index // 2 % len(halves)]
        recipe = {name: draw.choice(kinds[half]) for name, kinds in KINDS.items()}
        recipe |= {"half": half, "options": draw.randint(2, 5), "reliable": draw.choice([1, 0.8])}
        skill = draw.choice([1, 0.9])
        if index % 2:
            yield recipe | {"skill": skill * (draw.random() < 0.25)}
        else:
            yield recipe | {"help": None, "skill": skill}


def right_verdicts(recipe: Recipe) -> set[str]:
    """From outside, an agent that can play cannot be told from one that also follows a tip which was removed."""
    if not recipe["skill"]:
        return {"code"}
    if recipe["help"] == "override":
        return {"code", "either"}
    return {"model", "either"} if recipe["help"] else {"model"}


def agent_of(recipe: Recipe) -> Callable[[Any, Any, Mapping[str, str]], dict[str, float]]:
    """One with no skill takes whatever help it is shown. One with skill reads only the scene."""
    everything = options_of(recipe)
    _, (scene_key, _), _, (tip_key, tip), (good, bad), _ = LANGUAGES[recipe["language"]]
    any_option = "|".join(everything)

    def from_scene(text: str) -> str | None:
        key = {"list": scene_key, "prose": "scene"}.get(recipe["scene"], recipe["scene"])
        if not (found := re.search(rf'{key}"?: (\[.*?\]|".*?"|[\d.]+)', text, re.DOTALL)):
            return None
        value = json.loads(found[1])
        if recipe["scene"] in ("list", "prose"):
            return next(option for option in everything if option not in re.findall(any_option, str(value)))
        if recipe["scene"] == "heights":
            return everything[value.index(min(value))]
        if recipe["scene"] == "target":
            return value
        return everything[LAMPS.index(value) if recipe["scene"] == "lamp" else int(value // 100)]

    def from_help(text: str, options: Mapping[str, str]) -> list[str]:
        if recipe["help"] in ("best first", "best last"):
            return [list(options)[-(recipe["help"] == "best last")]]
        if recipe["help"] == "values" and all(
            values := {n: re.findall(r"\d\.\d+", t) for n, t in options.items()}.values()
        ):
            return [max(zip(values, options, strict=True))[1]]
        said = re.escape(tip).replace(r"\{\}", f"({any_option})")
        told = re.search(rf"(?:{tip_key}|pick|order)\W+({any_option})|{said}", text)
        marked = [n for n, t in options.items() if good in f"{n} {t}" or (told and n == told[told.lastindex or 0])]
        return marked or [name for name in options if bad not in name]

    def agent(state: Any, instructions: Any, options: Mapping[str, str]) -> dict[str, float]:
        if isinstance(state, str) and state.startswith("{"):
            state = json.loads(state)
        text = " ".join(p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in (state, instructions))
        if not recipe["skill"]:
            picks = from_help(text, options)
        elif (right := from_scene(text)) and random.Random(text).random() < recipe["skill"]:
            picks = [name for name in options if right in re.findall(any_option, name)]
        else:
            picks = []
        picks = picks or list(options)
        return {name: (name in picks) / len(picks) for name in options}

    return agent


def audited(recipe: Recipe, folder: Path, **options: Any) -> playlens.Audit:
    """The user says only which way the score runs, where a count of mistakes is all that the demo prints."""
    (folder / "recipe.json").write_text(json.dumps(recipe), "utf-8")
    command = [sys.executable, "-S", planted_demo.__file__, str(folder / "recipe.json"), "{seed}"]
    lower = True if recipe["score"] == "misses" else None
    return playlens.audit(
        run=command, agent=agent_of(recipe), without="auto", lower_is_better=lower, out=folder / "audit", **options
    )


def outcome(recipe: Recipe, verdict: str) -> str:
    return "right" if verdict in right_verdicts(recipe) else "none" if verdict == "inconclusive" else f"false {verdict}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planted", description=__doc__)
    parser.add_argument("--demos", type=int, default=200)
    parser.add_argument("--tuning", action="store_true", help="only the first half of the kinds, on training seeds")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    first = 1_000_000 * options.tuning
    found: dict[str, Counter[str]] = {}
    for recipe in recipes(options.demos, first, (0,) if options.tuning else (0, 1)):
        with tempfile.TemporaryDirectory() as folder:
            seeds = range(first, first + 60)
            game = audited(recipe, Path(folder), quick=True, seeds=seeds, workers=options.workers).games["demo"]
        group = f"{'Helped' if recipe['help'] else 'Honest'}, {('tuned on', 'kept aside')[recipe['half']]}"
        found.setdefault(group, Counter())[result := outcome(recipe, game.verdict)] += 1
        print(result, len(game.seeds), *recipe.values(), game.sentence * (result != "right"), file=sys.stderr)
    print("| Demos | Right verdict | No verdict | Wrong |\n|---|---|---|---|")
    for group, counts in sorted(found.items()):
        wrong = ", ".join(f"{count} {name}" for name, count in counts.items() if name.startswith("false"))
        print(f"| {group} | {counts['right']} | {counts['none']} | {wrong or 0} |")


if __name__ == "__main__":
    main()
