"""Reading a manual's examples, and running them. It serves today's manual and the last release's."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import typer

from playlens.cli.app import _with_ray_address, app


def pages_in(root):
    return {page.name: page for page in [root / "README.md", *sorted((root / "docs").glob("*.md"))]}


def blocks(text):
    """Return each block's language, whether it says `skip`, and its code."""
    return re.findall(r"^```(sh|python|json|csv)( skip)?\n(.*?)^```", text, re.M | re.S)


def has_examples(text):
    return any(language in ("sh", "python") and not skip for language, skip, _ in blocks(text))


def save_files(text):
    """Write the page's files, and return their contents. A block after a line that ends in `NAME`: is that file."""
    files = re.findall(r"`([\w.]+\.\w+)`:\n\n```\w+\n(.*?)^```", text, re.M | re.S)
    for name, content in files:
        Path(name).write_text(content, "utf-8")
    return [content for _, content in files]


def run_examples(text, examples):
    saved = save_files(text)
    shutil.copytree(examples, "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, skipped, code in blocks(text):
        if not skipped and code not in saved and language in ("sh", "python"):
            command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            result = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert result.returncode == 0, f"{code}\n{result.stderr}"


def parse_commands(text):
    """Parse every command of a page, also those that are not run. A bad one raises."""
    commands = typer.main.get_command(app).commands
    for _, _, code in blocks(text):
        for line in re.findall(r"^ *playlens (.*?)(?: &)?$", code.replace("\\\n", ""), re.M):
            command, *arguments = _with_ray_address(shlex.split(line, comments=True))
            assert commands[command].make_context(command, arguments).params


def every_flag():
    """Return the spellings of each flag of each command, the usual one first."""
    commands = typer.main.get_command(app).commands.values()
    spellings = [[*option.opts, *option.secondary_opts] for command in commands for option in command.params]
    return [flag for flag in spellings if flag[0].startswith("-")]
