"""No web page can spend the key behind a server of ours, unless the user lets it in."""

import json
import shlex
import sys
from pathlib import Path

import pytest
import requests

import playlens
from playlens.server.guard import parse_origin
from tests.support import THREE_KINDS, served

BODY = THREE_KINDS.model_dump_json()
PAGE = "http://localhost:5173"


@pytest.fixture(scope="module")
def url():
    with served("--agent", "random", "--allow-origin", f"{PAGE}/game.html") as (address, _):
        yield address


def post(url, **headers):
    return requests.post(f"{url}/v1/systemone", BODY.encode(), headers={"Content-Type": "text/plain", **headers})


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://other.test"}, {"Origin": "null"}, {"Origin": "http://localhost:1"}, {"Host": "other.test"}],
)
def test_a_foreign_origin_or_host_is_refused_before_the_agent_is_asked(url, headers):
    answered = requests.get(f"{url}/health").json()["answered"]
    assert post(url, **headers).status_code == 403
    assert requests.get(f"{url}/health").json()["answered"] == answered


def test_a_program_and_the_allowed_page_get_in(url):
    assert post(url).status_code == 200
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = requests.options(f"{url}/v1/systemone", headers={"Origin": PAGE, **asking})
    for response in (preflight, post(url, Origin=PAGE)):
        assert response.status_code == 200
        assert response.headers["Access-Control-Allow-Origin"] == PAGE


def test_an_origin_is_read_as_a_browser_sends_it(refused):
    assert parse_origin("HTTPS://Example.com:443/a?b") == "https://example.com"
    assert "Name one site" in refused("serve --allow-origin *")


def test_the_server_of_a_demos_run_refuses_other_sites_too():
    Path("demo.py").write_text(f"""
import json, os, requests
url = os.environ["TYPESAFE_BASE_URL"]
sent = [dict(Origin="https://other.test"), dict(Host="other.test"), dict(Origin={PAGE!r})]
statuses = [requests.post(url, {BODY.encode()!r}, headers=headers).status_code for headers in sent]
json.dump(statuses, open("statuses.json", "w"))
""")
    playlens.audit(run=shlex.join([sys.executable, "demo.py"]), agent="random", out="a")
    assert json.loads(Path("statuses.json").read_text()) == [403, 403, 200]
