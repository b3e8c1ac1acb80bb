"""Every game's scores for chance, code alone, an agent and the ceiling: `python -m benchmarks.scores`."""

import argparse
import statistics
import tempfile
from contextlib import closing

import playlens
from playlens.games.catalog import BUILT_IN, canonical, make_game

TREX_FRAMES = 10_000


def summary(game: str, recordings: list[playlens.Recording]) -> str:
    scores = [recording.score for recording in recordings]
    if game == "trex":
        return f"{statistics.median(scores):,.0f} ({sum(r.end == 'limit' for r in recordings)} survive)"
    mean = f"{statistics.fmean(scores):,.{1 if max(map(abs, scores)) < 100 else 0}f}"
    return f"{mean} ({sum(r.end == 'won' for r in recordings)} flags)" if game == "platformer" else mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=[canonical(name) for name in BUILT_IN])
    parser.add_argument("--agent", default="pocket")
    parser.add_argument("--seeds", default="100-129")
    parser.add_argument("--columns", default="chance,blind,off,on,parrot,autopilot")
    options = parser.parse_args()
    agent, columns = playlens.load_agent(options.agent), options.columns.split(",")
    players = {
        "blind": (agent, "off", "blind"),
        "off": (agent, "off", None),
        "on": (agent, "on", None),
        "parrot": ("parrot", "on", None),
        "autopilot": ("random", "autopilot", None),
    }

    def play(
        game: str, player: str | playlens.Agent, assist: str = "off", control: str | None = None
    ) -> list[playlens.Recording]:
        frames = TREX_FRAMES if game == "trex" else None
        with tempfile.TemporaryDirectory() as folder:
            return playlens.record(
                game, player, out=folder, seeds=options.seeds, assist=assist, control=control, frames=frames
            )

    def chance(game: str) -> list[playlens.Recording]:
        with closing(make_game(game)) as sample:
            baselines = ["random", *(f"constant:{action}" for action in sample.actions)]
        return max((play(game, baseline) for baseline in baselines), key=lambda played: sum(r.score for r in played))

    print(f"| Game | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for game in options.games:
        cells = [
            summary(game, chance(game) if column == "chance" else play(game, *players[column])) for column in columns
        ]
        print(f"| `{game}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
