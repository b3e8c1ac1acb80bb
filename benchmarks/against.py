"""This checkout beside an earlier commit, on the same commands: `python -m benchmarks.against COMMIT [NAME…]`."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMMANDS = {
    "trex": "record trex --agent parrot --assist on --seeds 0-15",
    "platformer": "record platformer --agent parrot --assist on --seeds 0-7",
    "doom": "record doom --agent random --seeds 0-63",
    "pocket": "record trex --agent pocket --seeds 0-15",
}


def processor_seconds(tree: Path, words: str) -> float:
    """Not the time on the clock, which other work on a shared machine moves by more than the differences here."""
    with tempfile.TemporaryDirectory() as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "playlens", *words.split(), "--out", "out"]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(tree)}, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("names", nargs="*", default=list(COMMANDS))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.run(["git", "archive", options.commit], cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        print(f"| Command | Time, against {options.commit} | Detail |\n|---|---|---|")
        for name in options.names:
            turns = (
                [processor_seconds(tree, COMMANDS[name]) for tree in (Path(earlier), ROOT)]
                for _ in range(options.repeats)
            )
            then, now = map(min, zip(*turns, strict=True))
            print(f"| `{COMMANDS[name]}` | {now / then:.2f}× | {now:.2f} against {then:.2f} s |", flush=True)
