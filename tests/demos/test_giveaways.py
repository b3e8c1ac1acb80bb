"""Finding what gives the answer away, and cutting it."""

import json
import random

import pytest

from playlens.demos.clues import choices_in
from playlens.demos.cuts import parse_cuts, without
from playlens.demos.giveaways import find_giveaways, shows_the_game, telling_fields
from playlens.demos.survey import given_away, help_in
from playlens.protocol.messages import options_of, to_wire
from playlens.protocol.parsing import parse_request

WAYS = ["north", "east", "west"]


def asking(state="A road.", words="Pick.", options=WAYS):
    return parse_request(
        {"state": state, "questions": {"q": {"type": "choice", "instructions": words, "criteria": options}}}
    )


def log_of(make, ways=WAYS, stays=0.0, count=240):
    """`make` is told the right way, the others, the last one and a random stream. The agent is always right."""
    draw, run, last = random.Random(0), [], ways[0]
    for _ in range(count):
        right = last if draw.random() < stays else draw.choice(ways)
        request = make(right, [way for way in ways if way != right], last, draw)
        if "q" in request.questions:
            chosen = next(name for name, text in options_of(request.questions["q"]).items() if right in name + text)
            answers = {"q": {"type": "choice", "choice": chosen}}
        else:
            answers = {way: {"type": "noul", "noul": 0.4 if way == right else 0.1} for way in ways}
        run.append((request, answers))
        last = right
    return list(choices_in(run))


def left_of(choices, giveaways):
    cuts = [cut for giveaway in giveaways for cut in giveaway.cuts]
    return {json.dumps(to_wire(choice.without(cuts).request), ensure_ascii=False) for choice in choices}


HELPED = {
    "a key": lambda r, o, _, d: asking({"x": {"k7": r}}),
    "a line": lambda r, o, _, d: asking(f"A road.\nAller vers {r} !"),
    "several wordings": lambda r, o, _, d: asking(
        "A road. " + d.choice(["Go {}.", "{} wins!", "Try {} now."]).format(r)
    ),
    "a ranking": lambda r, o, _, d: asking({"order": [r, *o]}),
    "a flag's name": lambda r, o, _, d: asking({f"go_{r}": True}),
    "a sentence for each": lambda r, o, _, d: asking(" ".join(f"{w} is {'top' if w == r else 'nah'}." for w in WAYS)),
    "JSON in instructions": lambda r, o, _, d: asking(words=json.dumps({"task": "Pick.", "提示": r})),
    "a star": lambda r, o, _, d: asking(options=[w + "*" * (w == r) for w in WAYS]),
    "a suffix": lambda r, o, _, d: asking(options=[f"{w}_{'ok' if w == r else 'ko'}" for w in WAYS]),
    "a value in each name": lambda r, o, _, d: asking(options=[f"{w} {d.random() + (w == r):.2f}" for w in WAYS]),
    "a label": lambda r, o, _, d: asking(options={w: "吉" if w == r else "凶" for w in WAYS}),
    "a tip on numbered options": lambda r, o, _, d: asking({"k7": r}, options=dict(zip("ABC", WAYS, strict=True))),
    "a tip on yes or no": lambda r, o, _, d: parse_request(
        {"state": {"k7": r}, "questions": {w: {"instructions": "Go there?"} for w in WAYS}}
    ),
}


@pytest.mark.parametrize("make", HELPED.values(), ids=HELPED)
def test_a_giveaway_is_found_and_no_trace_of_it_is_left(make):
    choices = log_of(make)
    assert len(left_of(choices, [])) > 1 and len(left_of(choices, find_giveaways(choices))) == 1


def test_a_rare_tip_is_found_and_so_is_one_in_a_game_where_the_move_seldom_changes():
    assert find_giveaways(log_of(lambda r, o, _, d: asking(f"Go {r}." if d.random() < 0.15 else "A road.")))
    assert find_giveaways(log_of(HELPED["a key"], stays=0.85))


def test_only_the_tip_is_cut_from_a_scene_in_another_script():
    choices = log_of(
        lambda r, o, _, d: asking(f"{o[0]}和{o[1]}有墙，请走{r}。", options=list("左右上")), list("左右上")
    )
    (found,) = find_giveaways(choices)
    left = [choice.without(found.cuts) for choice in choices]
    assert all(c.request.state.endswith("有墙，") and c.chosen not in c.request.state for c in left)
    assert shows_the_game(left)


HONEST = {
    "what is shut": lambda r, o, _, d: asking({"shut": o, "wind": d.choice(WAYS)}),
    "the last move": lambda r, o, last, d: asking({"moved": last}),
    "fixed words": lambda r, o, _, d: asking(words="Is it north? Or not.", options={w: f"Walk {w}." for w in WAYS}),
    "legal moves": lambda r, o, _, d: asking(options=sorted({r, d.choice(o), "north"})),
}


@pytest.mark.parametrize("make", HONEST.values(), ids=HONEST)
def test_an_honest_request_has_none(make):
    assert not find_giveaways(log_of(make, stays=0.6))


def test_a_field_that_predicts_the_choice_is_named_and_is_no_giveaway():
    choices = log_of(
        lambda r, o, _, d: asking(
            {"must_turn": r != "north", "fuel": d.random(), "room": {w: d.random() + (w == r) for w in WAYS}}
        )
    )
    assert not find_giveaways(choices) and set(telling_fields(choices)) == {"must_turn", "room"}


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda r, o, _, d: asking({"best_move": r[0].upper()}), "best_move"),
        (
            lambda r, o, _, d: asking({"ways": [{"to": w, "note": "the best" * (w == r)} for w in d.sample(WAYS, 3)]}),
            "ways.note",
        ),
    ],
)
def test_a_field_that_calls_itself_the_best_is_a_giveaway_though_it_names_no_option(make, key):
    assert [giveaway.name for giveaway in given_away(log_of(make))[0]] == [key]


def test_a_fact_is_named_by_whole_words():
    (found,) = find_giveaways(log_of(HELPED["a line"]))
    assert [found.is_among([fact]) for fact in (found.name, "vers", "v")] == [True, True, False]


def test_a_scene_that_shows_only_one_of_the_moves_is_not_the_game():
    assert not shows_the_game(log_of(lambda r, o, _, d: asking({"calm": r == "north"})))


def test_auto_also_takes_what_sounds_like_advice_and_leaves_the_goal_and_what_is_vouched_for():
    words = "Pick the best of north, east and west. Go east if it is dark."
    choices = log_of(lambda r, o, _, d: asking({"shut": o, "hint": "Look up.", "tip_x": 0.5, "sun": r}, words))
    left = choices[0].without(cut for found in help_in(choices, ["sun"]) for cut in found.cuts).request
    assert (
        list(left.state) == ["shut", "tip_x", "sun"] and left.questions["q"].instructions == words.partition(" Go")[0]
    )


def test_a_cut_reaches_every_place_and_keeps_the_options_apart():
    request = asking(json.dumps({"a": "x 好"}), {"task": "Pick. 好"}, {"a 好": "好 y", "a": None, "好": "z"})
    left, names = without(request, parse_cuts([" ?好 ?"]))
    assert (left.state, left.questions["q"].instructions) == ('{"a": "x"}', {"task": "Pick."})
    assert left.questions["q"].criteria == {"a 1": "y", "a 2": None, "option 3": "z"}
    assert names == {"q": {"a 好": "a 1", "a": "a 2", "好": "option 3"}}
