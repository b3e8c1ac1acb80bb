"""The manual's examples work. A block whose fence says `skip` needs a window, a key or hours, and is only parsed."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import playlens
from playlens.cli.app import _with_ray_address, app
from tests.support import ROOT, posix_only

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(name):
    return re.findall(r"^```(sh|python|json|csv)( skip)?\n(.*?)^```", PAGES[name].read_text("utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def save_files(name):
    """A block that follows a line ending in `NAME`: is that file."""
    for file, content in re.findall(
        r"`([\w.]+\.\w+)`:\n\n```\w+\n(.*?)^```", PAGES[name].read_text("utf-8"), re.M | re.S
    ):
        Path(file).write_text(content, "utf-8")
        yield content


def run_page(name):
    saved = list(save_files(name))
    shutil.copytree(ROOT / "examples", "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, skipped, code in blocks(name):
        if not skipped and code not in saved and language in ("sh", "python"):
            command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            result = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.parametrize("name", PAGES)
def test_every_command_parses_and_every_link_leads_somewhere(name):
    commands = typer.main.get_command(app).commands
    for _, _, code in blocks(name):
        for line in re.findall(r"^ *playlens (.*?)(?: &)?$", code.replace("\\\n", ""), re.M):
            command, *arguments = _with_ray_address(shlex.split(line, comments=True))
            assert commands[command].make_context(command, arguments).params
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")):
        path = PAGES[name].parent / (target or name)
        assert path.exists() and (not heading or heading in anchors(path)), f"{target}#{heading}"


def test_every_flag_and_public_name_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES.values())
    flags = {
        p.opts[0]
        for command in typer.main.get_command(app).commands.values()
        for p in command.params
        if p.opts[0][0] == "-"
    }
    assert [word for word in [*flags, *playlens.__all__] if not re.search(rf"{word}\b", manual)] == []


def test_the_cartpole_guide_runs_through_compare(cli):
    assert len(list(save_files("games.md"))) == 1
    playlens.check_game("cartpole:CartPole")
    result = cli(
        "compare cartpole:CartPole --agent random --agent py:cartpole:balance "
        "--every 1 --seeds 0-2 --frames 100 --size 640x360 --json"
    ).json
    assert result["panels"][1]["scores"] == [100] * 3 and result["panels"][0]["mean"] < 60
    assert Path(result["path"]).stat().st_size > 10_000


@posix_only
@pytest.mark.long
@pytest.mark.extended
def test_the_guide_to_someone_elses_demo_finds_that_code_is_playing():
    run_page("their-demo.md")
    assert json.loads(Path("lanes/audit.json").read_bytes())["games"]["demo"]["verdict"] == "code"


@posix_only
@pytest.mark.long
@pytest.mark.extended
@pytest.mark.parametrize(
    "name", [name for name in PAGES if name != "their-demo.md" and any(not skip for _, skip, _ in blocks(name))]
)
def test_every_example_runs(name):
    run_page(name)
