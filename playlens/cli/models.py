"""The commands that work on a model by itself: serve, probe and train."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import playlens
from playlens.agents.hardware import Hardware
from playlens.agents.spending import Spending
from playlens.cli import options, output
from playlens.episodes.assists import AUTOPILOT
from playlens.episodes.setup import Setup
from playlens.experiments.probe import NOT_OF_A_PROBE
from playlens.formatting import number, percent, percent_range

if TYPE_CHECKING:
    from playlens.experiments.probe.game_result import GameProbe
    from playlens.experiments.probe.result import Probe


@options.with_flags(Hardware)
def serve(
    agent: options.Agent = "pocket",
    control: Annotated[
        str | None,
        Option(
            "--control", metavar="CONTROL", help="Distort each request: blind, bare, reversed, swapped or drop:KEY."
        ),
    ] = None,
    log: Annotated[Path | None, Option(metavar="FILE", help="Append each request and answer to this file.")] = None,
    port: Annotated[int, Option(metavar="N", help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The server has no authentication: expose it with care.")
    ] = "127.0.0.1",
    seed: Annotated[int, Option(metavar="N", help="Seeds the answers of random, and the breaking of ties.")] = 0,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="Let the pages of this site call it, such as http://localhost:5173. Repeatable."),
    ] = None,
    **flags: Any,
) -> None:
    """Put any agent at /v1/systemone. In front of a URL, it records someone else's demo."""
    playlens.serve(
        agent, control=control, log=log, port=port, host=host, seed=seed, allow_origin=allow_origin or (), **flags
    )


@options.with_flags(Setup, Hardware, Spending, without=NOT_OF_A_PROBE)
def probe(
    file: Annotated[
        str,
        Argument(metavar="GAME|FILE", help="A game, or saved requests: a replay, a serve log, JSON Lines or a table."),
    ],
    out: options.Folder = Path("probe"),
    agent: options.Agent = "pocket",
    question: options.Question = None,
    text: options.Text = None,
    label: options.Label = None,
    row_options: options.RowOptions = None,
    encoding: options.Encoding = None,
    instructions: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Also ask in these words. Repeat for more.")
    ] = None,
    control: Annotated[
        str | None, Option(metavar="drop:KEY", help="Also ask without this key of an object state.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """See how often an agent picks a safe move in a game, in 400 requests, or what its answers to a file depend on."""
    from playlens.experiments.probe.game_result import GameProbe

    with output.stdout_reserved():
        result = playlens.probe(
            file,
            agent,
            out=out,
            question=question,
            text=text,
            label=label,
            options=row_options,
            encoding=encoding,
            instructions=instructions or (),
            control=control,
            force=force,
            **flags,
        )
    if as_json:
        output.print_json(result.to_dict())
        return
    if isinstance(result, GameProbe):
        _print_moments(result)
    else:
        _print_changes(result)
    print(f"\nWrote {output.short_path(result.path / 'report.html')}")


def _print_moments(result: "GameProbe") -> None:
    print(output.one_line(result.sentence), end="\n\n")
    rows = [(name, percent(one["safe"]), percent_range(one["interval"])) for name, one in result.conditions.items()]
    output.print_table([f"{result.game}, {len(result.moments)} moments", "safe", "95% interval"], rows)
    print(f"\nThat took {result.requests} requests. A probe gives no verdict; `playlens audit --quick` does.")


def _print_changes(result: "Probe") -> None:
    print(output.one_line(result.sentence), end="\n\n")
    rows = [
        (name, found["changed"], *((f"{found['accuracy']:.1%}", f"{found['macro_f1']:.3f}") if result.labelled else ()))
        for name, found in result.conditions.items()
    ]
    output.print_table(
        ["condition", f"changed, of {result.answers}", *(["accuracy", "macro F1"] if result.labelled else [])], rows
    )
    if result.truncated:
        print(f"\n{len(result.truncated)} of {result.requests} requests did not fit the agent's window and were cut.")


@options.with_flags(
    Setup, Hardware, without=("assist", "below", "view", "control", "clock", "speed", "frames", "dtype")
)
def train(
    out: options.Folder,
    games: Annotated[
        list[str] | None, Argument(metavar="GAME...", help="Games whose autopilot gives the labels.")
    ] = None,
    data: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Replays, or labelled requests as probe reads them. Repeat for more."),
    ] = None,
    base: Annotated[
        str | None, Option(metavar="ID", help="A language model to put LoRA on, or a decider to continue from.")
    ] = None,
    teacher: Annotated[
        str | None, Option(metavar="AGENT", help="An earlier decider to stay close to, where it is right.")
    ] = None,
    assists: Annotated[
        list[str] | None,
        Option(
            "--assist", metavar="ASSIST", help="The help in the examples. Repeat for a mix. By default, mostly none."
        ),
    ] = None,
    view: options.Views = None,
    focus: Annotated[
        list[str] | None, Option(metavar="GAME", help="Give one of the games four times its share. Repeatable.")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Optimiser steps: 2000 by default, or 300 for LoRA.")] = None,
    batch: Annotated[int | None, Option(metavar="N", help="Examples per step: 64 by default, or 32 for LoRA.")] = None,
    rounds: Annotated[
        int | None, Option(metavar="N", help="Rounds of examples. After the first, the learner plays.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Makes the run repeatable, and picks its game seeds.")] = 0,
    question: options.Question = None,
    text: options.Text = None,
    label: options.Label = None,
    row_options: options.RowOptions = None,
    encoding: options.Encoding = None,
    game: options.OwnGame = None,
    partial: options.Partial = False,
    force: options.Force = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Train a decider in the official format. Run again on the same folder, it resumes."""
    with output.stdout_reserved():
        result = playlens.train(
            games or (),
            out=out,
            view=view or (),
            focus=focus or (),
            data=data or (),
            base=base,
            teacher=teacher,
            assist=assists or (),
            steps=steps,
            batch=batch,
            rounds=rounds,
            seed=seed,
            question=question,
            text=text,
            label=label,
            options=row_options,
            encoding=encoding,
            game=game,
            partial=partial,
            force=force,
            **flags,
        )
    if as_json:
        output.print_json(result.to_dict())
        return
    rows = [
        (source, f"{result.accuracy_before[source]:.1%}", f"{after:.1%}") for source, after in result.accuracy.items()
    ]
    output.print_table(["held-out accuracy", "before", "after"], rows)
    if result.trials:
        scores = [
            (game, str(trial.games), f"{trial.frames:,}", *map(number, (trial.chance, trial.model, trial.autopilot)))
            for game, trial in result.trials.items()
        ]
        print()
        output.print_table(["mean score", "games", "frames", "chance", "model, assist off", AUTOPILOT.name], scores)
    print(f"\nWrote {output.short_path(result.path)}. Play it with --agent decider:{output.short_path(result.path)}")
