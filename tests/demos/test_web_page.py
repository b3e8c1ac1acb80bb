"""A demo that is a web page, in Chromium."""

import shutil
import sys
from pathlib import Path

import pytest

import playlens
from tests.support import ROOT, free_port, lines_of

in_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
SERVER = """
import json, os, sys, urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

PAGE = b'''<script>fetch("/ask", {method: "POST", body: JSON.stringify(
  {state: {wall: 1}, questions: {q: {instructions: "Go?", criteria: {a: "", b: ""}}}})})</script>'''

class Handler(BaseHTTPRequestHandler):
    def do_GET(self, body=PAGE):
        self.send_response(200), self.send_header("Content-Type", "text/html"), self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked["state"]["tip"] = "b"
        self.do_GET(urllib.request.urlopen("https://model.invalid/", json.dumps(asked).encode()).read())

HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.mark.extended
@pytest.mark.long
@in_chromium
def test_the_example_is_audited_with_its_games_seeded_and_has_a_clip(cli):
    page = str(ROOT / "docs/../examples/catch.html")
    words = "audit --agent parrot --without bare --seeds 0-1 --workers 3 --out a --json --click #start --page"
    game = cli(words, page).json["games"]["demo"]
    assert game["scores"]["demo"] == [12, 12] and max(game["scores"]["alone"]) < 8 and game["paired"]
    first, second = ([line["request"] for line in lines_of(Path(f"a/runs/demo/seed00{n}.jsonl"))] for n in (0, 1))
    assert first != second and "data:video/mp4" in Path("a/report.html").read_text("utf-8")


@pytest.mark.extended
@in_chromium
def test_a_pages_own_server_is_started_and_the_help_that_it_adds_is_seen():
    Path("server.py").write_text(SERVER)
    command, page = [sys.executable, "server.py", str(port := free_port())], f"http://127.0.0.1:{port}/"
    found = playlens.audit(run=command, page=page, redirect="model.invalid", agent="random", out="a").survey
    assert found.request["state"] == {"wall": 1, "tip": "b"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--page", "none.html"], "there is no page none.html"),
        (["--run", "x", "--click", "a"], "Add --page"),
        (["--run", "x", "--redirect", "a b"], "cannot read the host"),
        (["--run", "x", "--seconds", "0"], "--seconds"),
        (["trex", "--redirect", "a"], "Add --run"),
    ],
)
def test_bad_input_gets_one_line(refused, words, said):
    assert said in refused("audit --agent random", *words) and not list(Path().iterdir())
