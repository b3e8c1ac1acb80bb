"""What programs can rely on, as one line for each fact: names, keywords, flags, routes and JSON keys."""

import contextlib
import csv
import dataclasses
import gzip
import inspect
import io
import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

import gymnasium
import typer

import playlens
from playlens.cli.app import app, run

QUESTIONS = {
    "side": {"type": "choice", "instructions": "Which?", "criteria": {"low": "Low.", "high": "High."}},
    "high": {"type": "noul", "instructions": "It is high."},
    "how": {"type": "score", "instructions": "How high?", "criteria": ["a little", "very"]},
}
SMALL = "--seeds 0-2 --frames 320"
COMMANDS = {
    "record": f"record trex --agent parrot --assist on {SMALL} --out record",
    "verify": "verify record",
    "render": "render record --out still.png",
    "compare": f"compare trex --agent parrot {SMALL} --out compare.csv",
    "audit": f"audit trex --agent parrot {SMALL} --latency 50 --out audit",
    "audit --scores": "audit --scores audit/episodes.csv --out scores",
    "probe": "probe requests.jsonl --agent random --out probe",
    "train": "train --data requests.jsonl --steps 2 --batch 2 --out train",
    "list": "list",
    "bench": "bench trex --agent parrot --seeds 0-1 --frames 600 --out bench",
    "why": "why bench/replays/01-parrot/trex/alone/seed000.jsonl.gz",
}
FILES = ["audit/audit.json", "probe/probe.json", "train/playlens_training.json", "audit/episodes.csv", "compare.csv"]
FILES += ["bench/bench.json", "bench/bench.csv"]


def surface():
    """It runs every command, in the current folder."""
    lines = [
        {"state": f"Reading {n}.", "questions": QUESTIONS, "labels": {"side": "high" if n > 9 else "low"}}
        for n in range(20)
    ]
    Path("requests.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return sorted({*_names(), *_flags(), *_outputs(), *_results(), *_routes()})


def _names():
    for name in playlens.__all__:
        thing = getattr(playlens, name)
        yield f"name {name}"
        if thing.__module__.startswith("playlens"):
            yield from _class(name, thing) if isinstance(thing, type) else _signature(name, thing)
    yield from (f"gymnasium {name}" for name in gymnasium.registry if name.startswith("playlens/"))


def _class(name, cls):
    if dataclasses.is_dataclass(cls):
        yield from _signature(name, cls)
    for member, value in vars(cls).items():
        if not member.startswith("_") or member in ("__fspath__", "_repr_html_"):
            yield f"name {name}.{member}"
            if inspect.isfunction(value):
                yield from _signature(f"{name}.{member}", value)


def _signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    yield f"call {name} requires {', '.join(p.name for p in parameters if p.default is p.empty)}"
    for position, parameter in enumerate(parameters):
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"call {name} takes {parameter.name}{default}"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"call {name} takes {parameter.name} at position {position}"


def _flags():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name} requires {', '.join(p.opts[0] for p in command.params if p.required)}"
        for parameter in command.params:
            for spelling in parameter.opts:
                yield f"command {name} takes {spelling}"
                if parameter.default not in (None, ""):
                    yield f"command {name} takes {spelling} = {parameter.default}"
                if parameter.multiple or parameter.nargs != 1:
                    yield f"command {name} takes {spelling} several times"


def _outputs():
    for name, words in COMMANDS.items():
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            assert run([*words.split(), "--json"]) == 0
        yield from _keys(f"{name} --json", json.loads(printed.getvalue()))
    for name in FILES:
        text = Path(name).read_text("utf-8")
        yield from _keys(name, next(csv.DictReader(io.StringIO(text))) if name.endswith(".csv") else json.loads(text))
    replay = min(Path("record").iterdir())
    yield f"file {replay.name}"
    header, decision, *_, result = map(json.loads, gzip.decompress(replay.read_bytes()).splitlines())
    yield from _keys("replay", {"header": header, "decision": decision, "result": result})


def _results():
    """The fields of what the functions return, where the class itself has no public name."""
    comparison = playlens.compare("trex", "random", out="c.csv", seeds="0-1", frames=8)
    audit = playlens.audit("trex", "parrot", out="audit", seeds="0-2", frames=320, latency=[50])
    probe = playlens.probe("requests.jsonl", "random", out="probe", force=True)
    bench = playlens.bench("trex", "parrot", out="bench", seeds="0-1", frames=600)
    results = {
        "bench": bench,
        "bench standing": bench.ranking[0],
        "why": playlens.why(bench.path / bench.episodes[0]["path"]),
        "render": playlens.render("record", out="still.png", force=True),
        "verify": playlens.verify("record")[0],
        "compare panel": comparison.panels[0],
        "audit game": audit.games["trex"],
        "probe": probe,
        "train": playlens.train(data="requests.jsonl", out="train", steps=2, batch=2),
    }
    for name, result in results.items():
        yield from (f"result of {name} has {member}" for member in dir(result) if not member.startswith("_"))
    for name, result in {"compare": comparison, "audit": audit, "probe": probe, "bench": bench}.items():
        yield from _keys(f"{name} rows", result.rows()[0])


def _routes():
    command = [sys.executable, "-m", "playlens", "serve", "--agent", "random", "--port", "0", "--log", "log.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ) as server:
        try:
            url = next(line for line in server.stdout if "TYPESAFE_BASE_URL=" in line).split("=")[1].split()[0]
            body = json.dumps({"state": "Reading 3.", "questions": QUESTIONS}).encode()
            for route, data in (("/health", None), ("/v1/systemone", body)):
                with urllib.request.urlopen(url + route, data, timeout=60) as response:
                    yield from _keys(f"route {'POST' if data else 'GET'} {route}", json.load(response))
        finally:
            server.kill()
    yield from _keys("serve log", json.loads(Path("log.jsonl").read_text("utf-8")))


def _keys(source, value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"key {source}: {path}{key}"
            # Its keys are whatever was answered.
            if key != "confusion":
                yield from _keys(source, inner, f"{path}{key}.")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(source, item, f"{path}[].")
