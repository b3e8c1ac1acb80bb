"""The files and variables that a demo is given: which are in its plan, and which are kept from it."""

from pathlib import Path

import pytest

from playlens.demos.secrets import DemoSecrets, planned_variables
from playlens.demos.sources import sources_of


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("python demo.py {seed} c.json", "demo.py c.json"),
        ("python demo.py --config=c.json --weights weights", "demo.py c.json weights"),
        ("CONFIG=c.json python demo.py", "demo.py c.json"),
        ("python demo.py level{seed}.txt", "demo.py level0.txt level12.txt"),
        ("python demo.py --out c.json --log-file=weights", "demo.py"),
        ("python demo.py --out=x c.json", "demo.py c.json"),
        ("npm start c.json", "demo.py other.py c.json"),
    ],
)
def test_every_file_that_a_command_names_is_its_own_unless_it_is_written(command, names):
    for name in ("demo.py", "other.py", "c.json", "weights", "level0.txt", "level12.txt"):
        Path(name).touch()
    assert [path.name for path in sources_of(command.split())] == names.split()


@pytest.mark.parametrize(
    ("name", "first", "second", "is_the_same"),
    [
        ("LEVEL", "1", "2", False),
        ("LEVEL_KEY", "forest", "desert", False),
        ("HF_TOKEN", "made-up-1", "made-up-2", True),
        ("DB_PASS", "hunter", "gatherer", True),
        ("DATABASE", "pg://me:made-up-1@host/a", "pg://me:made-up-2@host/a", True),
        ("DATABASE", "pg://me:made-up-1@host/a", "pg://me:made-up-1@host/b", False),
    ],
)
def test_a_variable_is_planned_without_its_secret(monkeypatch, name, first, second, is_the_same):
    monkeypatch.setenv(name, first)
    planned = planned_variables([name])
    monkeypatch.setenv(name, second)
    assert list(planned) == [f"the variable {name}"]
    assert (planned_variables([name]) == planned) == is_the_same


def test_a_games_settings_reach_the_demo_and_its_requests(monkeypatch):
    monkeypatch.setenv("JUMP_KEY", "space")
    secrets = DemoSecrets("LEVEL_KEY=level-2 python demo.py", (), ())
    assert secrets.environment({}, {})["JUMP_KEY"] == "space"
    assert secrets.kept_request(b'{"level": "level-2"}') == b'{"level": "level-2"}'


def test_each_key_of_a_list_is_starred(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEYS", "madeup444bbb,madeup555ccc")
    secrets = DemoSecrets("python demo.py", ["OPENAI_API_KEYS"], ())
    assert secrets.kept_output("using madeup555ccc") == "using ***"
