"""A Python agent is known by all that it reaches, and by nothing that differs from one process to the next."""

import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import playlens
from playlens.runs.identity import with_object
from playlens.runs.plan import AgentIdentity, agent_difference
from tests import doors

#: Each defines `agent`, which depends on the text in the place of WHICH.
AGENTS = {
    "a module's setting": "import config\nconfig.MODE = WHICH\ndef agent(): return config.MODE",
    "a setting that a module's function reads": "import config\nconfig.MODE = WHICH\ndef agent(): return config.mode()",
    "a module that is passed on": "import config\nconfig.MODE = WHICH\ndef agent(): return getattr(config, 'MODE')",
    "a module in a list": "import config\nconfig.MODE = WHICH\nheld = [config]\ndef agent(): return held[0].MODE",
    "a wrapped function in a list": (
        "def wrap(inner): return lambda: inner()\nmembers = [wrap(lambda: WHICH)]\ndef agent(): return members[0]()"
    ),
    "a global of a function in a dict": "MODE = WHICH\ntable = {1: lambda: MODE}\ndef agent(): return table[1]()",
    "a method of an object in a dict": (
        "class Brain:\n    @property\n    def mode(self): return WHICH, Brain\n"
        "table = {1: Brain()}\ndef agent(): return table[1].mode"
    ),
    "a cached helper": "import functools\nMODE = WHICH\npick = functools.cache(lambda: MODE)\nagent = lambda: pick()",
    "a library's closure": (
        "from playlens.agents.functions import constant\npolicy = constant(WHICH)\ndef agent(): return policy()"
    ),
    "one of two objects that it holds": (
        "class Box: pass\nagent = Box()\nagent.one, agent.two = Box(), Box()\nagent.used = getattr(agent, WHICH)"
    ),
    "a function's attribute": "def agent(): return agent.mode\nagent.mode = WHICH",
    "a function's stated revision": (
        "import playlens\ndef agent(): pass\nagent.info = playlens.AgentInfo('mine', revision=WHICH)"
    ),
    "a variable of the environment": "from os import environ\nenviron['MODE'] = WHICH\nagent = lambda: environ['MODE']",
    "a value at the end of a long chain": (
        "def wrap(inner): return lambda: inner\nagent = WHICH\nfor _ in range(12): agent = wrap(agent)"
    ),
}


@pytest.fixture
def identity_of(monkeypatch):
    monkeypatch.setenv("MODE", "")
    monkeypatch.syspath_prepend(Path.cwd())
    Path("config.py").write_text("MODE = OTHER = None\ndef mode(): return MODE\n")

    def identity(source, which):
        notebook = ModuleType("__main__")
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "__main__", notebook)
            exec(source.replace("WHICH", repr(which)), vars(notebook))
            return with_object(AgentIdentity(spec="mine"), notebook.agent)

    return identity


@pytest.mark.parametrize("source", AGENTS.values(), ids=AGENTS)
def test_an_agent_is_known_by(identity_of, source):
    stored = identity_of(source, "one")
    assert agent_difference(stored, identity_of(source, "one")) is None
    assert agent_difference(stored, identity_of(source, "two")).endswith("has changed")


def test_a_setting_counts_where_the_agent_imports_its_module_itself(identity_of):
    source = "import config\nconfig.MODE = WHICH\ndef agent():\n    from config import MODE\n    return MODE"
    assert agent_difference(identity_of(source, "one"), identity_of(source, "two")) == "agent's config.MODE has changed"


@pytest.mark.parametrize(
    "source",
    [
        "import config\nconfig.OTHER = WHICH\ndef agent(): return config.MODE",
        "seeds = WHICH\ndef agent(state): return state.seeds",
        "from os import environ\nenviron['MODE'] = WHICH\ndef agent(): return environ.get('ANOTHER')",
    ],
)
def test_what_an_agent_does_not_read_does_not_count(identity_of, source):
    assert agent_difference(identity_of(source, "one"), identity_of(source, "two")) is None


SCRIPT = """
import dataclasses, enum
from random import choice, random
from numpy.random import rand
from playlens.runs.identity import with_object
from playlens.runs.plan import AgentIdentity
from tests import doors

class Side(enum.Enum):
    LEFT = 1

@dataclasses.dataclass
class Brain:
    side: Side = Side.LEFT
    def think(self, word):
        return word in {"a", "b", "c"}, choice, random, rand, doors

brains = [Brain(), Brain]
def agent():
    return brains, choice, random, rand, doors.sees
print(with_object(AgentIdentity(spec="mine"), agent).state)
"""


def test_an_unchanged_script_has_the_same_state_in_another_process():
    Path("script.py").write_text(SCRIPT)
    first, second = (
        subprocess.check_output([sys.executable, "script.py"], env=os.environ | {"PYTHONHASHSEED": seed}, text=True)
        for seed in "12"
    )
    assert first == second
    assert "unseen" not in first


def test_a_refusal_for_an_objects_state_names_the_way_out():
    def started_at(time):
        return lambda *request: time and doors.sees(*request)

    playlens.record(doors.GAME, started_at(1), out="out", seeds=0)
    with pytest.raises(playlens.PlaylensError, match=r"agent's time has changed.*revision="):
        playlens.record(doors.GAME, started_at(2), out="out", seeds="0-1")
