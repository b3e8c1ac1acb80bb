import re

import pytest
import typer

from playlens.cli.app import app
from playlens.cli.help import EXAMPLES, group_of
from tests.manual import parse_commands

COMMANDS = typer.main.get_command(app).commands
every_command = pytest.mark.parametrize("name", COMMANDS)


def flags_of(name):
    return [parameter.opts[0] for parameter in COMMANDS[name].params if parameter.param_type_name == "option"]


@every_command
def test_every_flag_has_a_group(name):
    assert [flag for flag in flags_of(name) if group_of(name, flag) is None] == []


@every_command
def test_its_examples_are_its_own_and_parse(name):
    assert 1 <= len(EXAMPLES[name]) <= 2
    for example in EXAMPLES[name]:
        assert example.split()[:2] == ["playlens", name]
        parse_commands(f"```sh\n{example}\n```")


@every_command
def test_help_begins_with_the_examples_shows_each_flag_once_and_fits_80_columns(cli, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    out = cli(f"{name} --help").out
    assert re.findall(r"^(\S.*):$", out, re.M)[0] == "Examples"
    assert all(f"  {example}\n" in out for example in EXAMPLES[name])
    assert sorted(re.findall(r"^  (--[a-z-]+)", out, re.M)) == sorted(flags_of(name))
    assert max(map(len, out.splitlines())) <= 80


def test_a_flag_is_shown_under_its_purpose_in_that_command(cli):
    assert "--seconds" in cli("audit --help").out.partition("Someone else's demo:\n")[2].partition("\n\n")[0]
    assert "--seconds" in cli("render --help").out.partition("The video:\n")[2].partition("\n\n")[0]


@pytest.mark.parametrize("name", ["record", "compare", "audit", "bench"])
def test_the_help_of_agent_shows_a_python_agents_signature(cli, name):
    assert "NAME(state, instructions, options)" in " ".join(cli(f"{name} --help").out.split())
