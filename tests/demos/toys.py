"""The command of toy_demo.py, and agents for it. Only `player` can play."""

import re
import shlex
import sys
from pathlib import Path

import playlens


def toy(*quirks, seed="{seed}"):
    return shlex.join([sys.executable, "-S", str(Path(__file__).with_name("toy_demo.py")), seed, *quirks])


def audited(command, agent="parrot", without="bare+drop:advice", seeds="0-1", **options):
    return playlens.audit(run=command, agent=agent, without=without, seeds=seeds, out="a", **options).games["demo"]


def pick(options, names):
    names = names or list(options)
    return {name: (name in names) / len(names) for name in options}


def clueless(state, instructions, options):
    return pick(options, [])


def first(state, instructions, options):
    return pick(options, list(options)[:1])


def obedient(state, instructions, options):
    told = re.findall(r"(?:Ve a |(?:k7|advice|light)\W+)(\w+)", f"{state} {instructions}")
    return pick(options, [name for name in options if "(free)" in name or name in told])


def player(state, instructions, options):
    locked = re.search(r"locked\W*\[(.*?)\]", f"{state} {instructions}", re.DOTALL)
    return pick(options, [name for name in options if locked and name.split()[0] not in locked[1]])
