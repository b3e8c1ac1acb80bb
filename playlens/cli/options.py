"""Options that several commands share, declared once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ASSIST_HELP = "off, on, or switches joined by +: hints, rules, outcomes, filter, shield, autopilot."
AGENT_HELP = "Who answers: pocket, strands, decider:DIR, a URL and more; see playlens list."

Game = Annotated[str, Argument(metavar="GAME", help="trex, platformer, doom, doom/SCENARIO or module:Class.")]
Replays = Annotated[list[str], Argument(metavar="REPLAY...", help="Replay files, folders or globs.")]
Agent = Annotated[str, Option("--agent", metavar="AGENT", help=AGENT_HELP)]
Agents = Annotated[list[str] | None, Option("--agent", metavar="AGENT", help=f"{AGENT_HELP} Repeat for more.")]
Assist = Annotated[str, Option("--assist", metavar="ASSIST", help=ASSIST_HELP)]
Assists = Annotated[list[str] | None, Option("--assist", metavar="ASSIST", help=f"{ASSIST_HELP} Repeat for more.")]
Control = Annotated[
    str | None,
    Option("--control", metavar="CONTROL", help="Distort each request: blind, bare, reversed or swapped, joined by +."),
]
Clock = Annotated[str, Option("--clock", metavar="CLOCK", help="paused, live, or a simulated delay such as 115ms.")]
Every = Annotated[int, Option(metavar="N", help="Frames per decision.")]
Frames = Annotated[int | None, Option(metavar="N", help="Stop each episode after this many frames.")]
Seeds = Annotated[str, Option("--seeds", "--seed", metavar="SEEDS", help="Written 7, 0-9 or 1,4,9.")]
Folder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write in.")]
Device = Annotated[
    str | None, Option("--device", metavar="DEVICE", help="cpu, cuda, cuda:N or mps. By default, the best there is.")
]
Dtype = Annotated[
    str | None,
    Option("--dtype", metavar="DTYPE", help="float32, bfloat16 or float16. On a CPU the default is float32."),
]
Force = Annotated[bool, Option("--force", help="Replace what is there.")]
Json = Annotated[bool, Option("--json", help="Print the results as one JSON value.")]
Partial = Annotated[bool, Option("--partial", help="Use unfinished replays as far as they go.")]
OwnGame = Annotated[
    str | None, Option("--game", metavar="GAME", help="Allow replays of this game or scenario of your own.")
]
Start = Annotated[float, Option(metavar="SECONDS", help="Start the video at this game time.")]
Seconds = Annotated[float | None, Option("--seconds", metavar="SECONDS", help="Show this much game time.")]
Size = Annotated[str | None, Option(metavar="WxH", help="The picture's size, such as 1080x1080.")]
Title = Annotated[str | None, Option(metavar="TEXT", help="The video's title.")]
Names = Annotated[
    list[str] | None, Option("--name", metavar="TEXT", help="A panel's name. Repeat, in the panels' order.")
]
Question = Annotated[Path | None, Option(metavar="Q.json", help="The question to ask of each row of a table.")]
Text = Annotated[str | None, Option(metavar="COLUMN", help="The table's column that holds the state.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds the right answer.")]
