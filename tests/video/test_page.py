"""The page that `render --out X.html` writes, in a real browser."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import playlens
from tests.by_hand import ByHand
from tests.support import lines_of, one_replay, write_lines

HOSTILE = "</script><img src=x onerror=window.ran=1>"
in_chromium = [pytest.mark.extended, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")]


@pytest.fixture(params=[pytest.param(width, marks=in_chromium) for width in (360, 1280)])
def browse(request):
    """Opens a page, by touch if the screen is a phone's. No page may fail, overflow or call an address."""
    from playwright.sync_api import sync_playwright

    width, faults = request.param, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def open_page(address):
            page = browser.new_page(viewport={"width": width, "height": 740}, has_touch=width < 500)
            page.on("pageerror", faults.append)
            page.on("request", lambda sent: sent.url[:5] in ("file:", "data:", "blob:") or faults.append(sent.url))
            page.goto(address)
            page.locator("#panels h3").first.wait_for()
            page.locator("video").evaluate("v => v.readyState || new Promise(go => v.onloadeddata = go)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.push = lambda selector: (page.tap if width < 500 else page.click)(selector)
            return page

        yield open_page
    assert not faults


def page_of(*replays, **options):
    return playlens.render(replays, out="p.html", size="480x480", **options).path.as_uri()


def test_stepping_shows_each_exact_request_and_a_link_returns_to_it(browse, cli):
    replays = [
        one_replay(agent="constant:run"),
        one_replay(agent="constant:run", assist="on+rules+shield", view="json"),
    ]
    page = browse(page_of(*replays, start=3))
    page.push("#event")
    override = next(line for line in lines_of(replays[1]) if line.get("by") == "shield")
    alone, helped = page.locator("#panels > section").all()
    assert f"Asked at frame {override['frame']}" in helped.inner_text() and "CODE PLAYED jump" in helped.inner_text()
    assert json.loads(helped.locator("pre").text_content()) == override["request"]
    assert helped.locator(".share").all_inner_texts() == ["100.0%", "0.0%", "0.0%"]
    marks = helped.locator("mark").all_inner_texts()
    assert '"hint"' in marks[0] and len(marks) == 5 and all(mark.startswith("Outcome: ") for mark in marks[2:])
    assert marks[1] in override["request"]["questions"]["action"]["instructions"] and not alone.locator("mark").count()
    assert page.evaluate("document.querySelector('video').currentTime") > override["frame"] / 60 - 3

    page.push("#on")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    assert f"Asked at frame {override['frame'] - 4}" in browse(page.url).locator(".when").last.inner_text()
    page.push(".event.death")
    assert "would have saved it" in alone.locator(".ending").inner_text()
    page.push("#play")
    helped.get_by_text("Over: survived").wait_for()

    for link in page.locator("a[download]").all():
        with page.expect_download() as download:
            link.click()
        download.value.save_as(download.value.suggested_filename)
    assert page.locator(".found b").all_inner_texts() == ["ok", "ok"]
    assert cli("", *shlex.split(page.inner_text("#command"))[1:]).out.count(": ok") == 2


def test_toggles_late_answers_and_forgeries_show_and_text_stays_text(browse, monkeypatch):
    live = ByHand(monkeypatch, "off", [7] * 18 + [11] + [7] * 99)
    live.play(100)
    live.episode.assist = ("hints", "outcomes")
    live.play(100)
    assert live.decisions()
    header, first, *rest = lines_of(one_replay(frames=200))
    header["agent"]["spec"] = first["request"]["state"] = HOSTILE
    page = browse(page_of("live.jsonl", write_lines("forged.jsonl", [header, first, *rest]), title=HOSTILE))
    assert [page.locator(f".event.{kind}").count() for kind in ("toggle", "late", "death")] == [1, 1, 0]
    assert page.locator(".found b").all_inner_texts() == ["ok", "differs"]
    assert page.locator(".state").last.inner_text() == page.inner_text("h1") == HOSTILE
    assert page.evaluate("window.ran") is None and not page.locator("img").count()


@pytest.mark.long
@pytest.mark.extended
def test_four_panels_of_doom_for_thirty_seconds_stay_under_ten_megabytes():
    result = playlens.compare("doom", ["parrot", "random"], ["on", "autopilot"], seeds=3, out="p.html")
    assert result.video.seconds > 33 and Path("p.html").stat().st_size < 10**7


def test_a_page_refuses_more_decisions_than_it_can_hold(monkeypatch, refused, cli):
    monkeypatch.setattr("playlens.reports.replay_page.MAX_DECISIONS", 20)
    replay = one_replay(agent="parrot", assist="on").path
    assert "--seconds" in refused("render --out p.html", replay) and not Path("p.html").exists()
    cli("render --out p.html --start 2 --seconds 1 --size 320x240", replay)
    assert str(Path.cwd()) not in Path("p.html").read_text("utf-8")
