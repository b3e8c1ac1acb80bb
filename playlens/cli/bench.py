"""playlens bench"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import playlens
from playlens.agents.hardware import Hardware
from playlens.agents.remote.allowance import Spending
from playlens.cli import options, output
from playlens.episodes.setup import Setup
from playlens.experiments.bench.suites import SET_BY_TRACKS
from playlens.experiments.parallelism import Parallelism


@options.with_flags(Setup, Parallelism, Hardware, Spending, without=SET_BY_TRACKS)
def bench(
    games: Annotated[list[str] | None, Argument(metavar="GAME...", help="Play these, and not a suite.")] = None,
    agents: options.Agents = None,
    out: options.Folder = Path("bench"),
    seeds: Annotated[
        str | None, Option("--seeds", "--seed", metavar="SEEDS", help="By default 0-29, or 0-7 with --quick.")
    ] = None,
    track: Annotated[
        list[str] | None,
        Option(
            "--track",
            metavar="TRACK",
            help="alone, which is always played, reworded, assisted or live. Repeat for more.",
        ),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A short suite, for paid or slow models.")] = False,
    force: options.Force = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Rank agents across games. Run again on one folder, it resumes or takes more agents or seeds."""
    from playlens.experiments.bench import table

    with output.stdout_reserved():
        chosen: dict[str, Any] = {"seeds": seeds, "track": track or (), "quick": quick, "force": force}
        result = playlens.bench(games or (), agents or (), out=out, **chosen, **flags)
    if as_json:
        output.print_json(result.to_dict())
        return
    print(output.one_line(table.heading(result)))
    for header, rows in (table.score_table(result), table.cost_table(result)):
        print()
        output.print_table(header, ([output.one_line(cell) for cell in row] for row in rows), left=2)
    print("", *map(output.one_line, table.footnotes(result)), sep="\n")
    print(
        f"\nWrote {output.short_path(result.path / 'report.html')}, and bench.json, bench.csv and bench.md beside it."
    )
