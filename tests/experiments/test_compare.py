from pathlib import Path

import cv2
import pandas
import pytest

import playlens
from playlens.experiments.comparison import shown_seed


@pytest.mark.parametrize(
    ("options", "panels"),
    [
        ("", [("pocket", "off"), ("pocket", "hints+outcomes"), ("parrot", "off"), ("parrot", "hints+outcomes")]),
        ("--agent random", [("random", "off"), ("random", "hints+outcomes")]),
        ("--agent random --agent parrot", [("random", "off"), ("parrot", "off")]),
        ("--agent random --assist shield --assist rules", [("random", "shield"), ("random", "rules")]),
    ],
)
def test_the_panels_follow_from_the_options(cli, options, panels):
    result = cli(f"compare trex --frames 8 --seeds 0 --out c.csv --json {options}").json
    assert [(panel["agent"], panel["assist"]) for panel in result["panels"]] == panels


def test_the_median_seed_is_shown_unless_another_is_picked():
    scores = {0: 50, 1: 900, 2: 70, 3: 60, 4: 80}
    assert shown_seed(scores) == (2, 3)
    assert shown_seed(scores, pick=1) == (1, 1)


@pytest.mark.parametrize(("pick", "note"), [("", "the median of 5 for panel 1"), ("--pick 4", "picked, rank")])
def test_the_picture_says_how_its_seed_was_chosen(cli, monkeypatch, pick, note):
    texts, put = [], cv2.putText
    monkeypatch.setattr(cv2, "putText", lambda canvas, text, *rest: texts.append(text) or put(canvas, text, *rest))
    out = cli(f"compare trex --agent parrot --seeds 0-4 --frames 400 --out c.png {pick}").out
    assert any(note in text for text in texts)
    assert out.count(" 61") >= 5 and len(list(Path("c-replays").iterdir())) == 10


def test_a_against_b_is_paired_and_a_clip_changes_no_score():
    table = playlens.compare("trex", "parrot", out="c.csv", seeds="0-5", frames=500)
    off, on = table.panels
    assert (on.wins, on.ties, on.losses) == (6, 0, 0)
    assert on.difference == pytest.approx(on.mean - off.mean) and on.difference_interval[0] > 0
    assert (
        pandas.read_csv("c.csv").score.tolist()
        == off.scores + on.scores
        == pandas.DataFrame(table.rows()).score.tolist()
    )
    clip = playlens.compare(
        "trex", "parrot", out="c2.mp4", seeds="0-5", frames=500, start=1, seconds=0.1, size="480x270"
    )
    assert [panel.scores for panel in clip.panels] == [off.scores, on.scores]
    assert "data:video/mp4" in clip._repr_html_()


def test_force_replaces_the_last_comparisons_replays():
    for agent in ("random", "parrot"):
        playlens.compare("trex", agent, "off", out="c.csv", seeds=0, frames=8, force=True)
    assert [path.name for path in Path("c-replays").iterdir()] == ["1_trex_parrot_off_seed000.jsonl.gz"]
