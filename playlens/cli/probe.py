"""playlens probe"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import playlens
from playlens.agents.hardware import Hardware
from playlens.cli import options, output


@options.with_flags(Hardware)
def probe(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A replay, a serve log, JSON Lines of requests, or a CSV or xlsx table.")
    ],
    out: options.Folder = Path("probe"),
    agent: options.Agent = "pocket",
    question: options.Question = None,
    text: options.Text = None,
    label: options.Label = None,
    row_options: options.RowOptions = None,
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
    """Ask saved requests under each control, to see what the answers depend on."""
    with output.stdout_reserved():
        result = playlens.probe(
            file,
            agent,
            out=out,
            question=question,
            text=text,
            label=label,
            options=row_options,
            instructions=instructions or (),
            control=control,
            force=force,
            **flags,
        )
    if as_json:
        output.print_json(result.to_dict())
        return
    rows = [
        (name, found["changed"], *((f"{found['accuracy']:.1%}", f"{found['macro_f1']:.3f}") if result.labelled else ()))
        for name, found in result.conditions.items()
    ]
    output.print_table(
        ["condition", f"changed, of {result.answers}", *(["accuracy", "macro F1"] if result.labelled else [])], rows
    )
    if result.truncated:
        print(f"\n{len(result.truncated)} of {result.requests} requests did not fit the agent's window and were cut.")
    print(f"\nWrote {output.short_path(result.path / 'report.html')}")
