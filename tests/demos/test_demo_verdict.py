"""The verdict on demos that hide their help, and on honest ones."""

import json
import shlex
from pathlib import Path

import pytest

from benchmarks import planted
from tests.demos.toys import audited, clueless, first, obedient, player, toy
from tests.support import lines_of


def quick(quirks, agent, without="bare", **options):
    return audited(toy(*quirks.split()), agent, without, "0-39", quick=True, **options)


@pytest.mark.parametrize(
    ("quirks", "agent", "without", "verdict", "said"),
    [
        ("", player, "bare", "model", "An override after the answer cannot be seen"),
        ("fallback", clueless, "bare", "code", "scores as well on answers with no confidence"),
        ("sorted", first, "bare", "code", "if the first option is always taken"),
        ("k7 as-text", obedient, "drop:k7", "code", "Code is playing"),
        ("names", obedient, "bare", "inconclusive", "(free)” in the options' names"),
        ("k7", obedient, "bare", "inconclusive", "the key k7 in the state. If that is help, add auto"),
        ("labels", "parrot", "drop:draught", "inconclusive", "in the options' descriptions"),
        ("in-instructions", player, "bare", "inconclusive", "so blind withheld nothing"),
        ("override", "parrot", "bare", "code", "The demo's own code is playing"),
        ("offset", player, "bare", "inconclusive", "own code is playing the game of toy_demo.py for the most part, if"),
        ("losses", player, "bare", "inconclusive", "on random answers, so lower may be better"),
    ],
)
def test_the_verdict_finds_help_wherever_it_is_hidden(quirks, agent, without, verdict, said):
    game = quick(quirks, agent, without)
    assert (game.verdict, game.paired) == (verdict, True) and said in game.sentence
    assert len(game.seeds) < 40 and "read from lines such as 'score: " in game.notes[1]
    assert "cannot see what the demo does with an answer" in Path("a/report.html").read_text("utf-8")


def test_a_useless_agent_is_at_chance():
    game = audited(toy(), "constant:red", "bare", "0-7")
    assert game.verdict == "chance" and "no better with its model" in game.sentence


def test_a_giveaway_is_named_and_the_printed_command_removes_it_in_the_same_folder(cli):
    out = cli("audit --agent py:tests.demos.toys:obedient --without bare --quick --out a --run", toy("rule")).out
    assert "Verdict: inconclusive" in out and "ya.” in the instructions" in out and "add --fact 'Ve a'" in out
    kept = Path("a/runs/demo/seed000.jsonl").read_bytes()
    out = cli("", *shlex.split(next(line for line in out.splitlines() if line.startswith("playlens")))[1:]).out
    before, after = (
        json.loads(line.partition(": ")[2]) for line in out.splitlines() if line.startswith(("Bef", "Aft"))
    )
    assert [" ya." in r["questions"]["door"]["instructions"] for r in (before, after)] == [True, False]
    assert "Verdict: code" in out and Path("a/runs/demo/seed000.jsonl").read_bytes() == kept
    assert "<mark>" in Path("a/report.html").read_text("utf-8")


def test_the_one_fact_of_a_game_is_neither_removed_into_code_nor_trusted_until_it_is_vouched_for():
    game = quick("light", obedient, "auto")
    assert game.verdict == "inconclusive" and "add --fact light" in game.sentence
    game = quick("light", obedient, "auto", fact="light")
    assert game.verdict == "model" and "vouches for the key light in the state" in game.sentence


def test_there_is_no_verdict_on_misses_until_the_user_says_that_lower_is_better():
    assert "'misses: 0', where lower may be better" in quick("misses", player).sentence
    game = quick("misses", player, lower_is_better=True)
    assert game.verdict == "model" and set(game.scores["demo"]) == {0} and game.kept == 1


def test_a_second_command_shows_an_override():
    game = quick("override", player, None, alone=toy())
    assert game.verdict == "either" and game.code_kept == 1 and set(game.scores["demo:random"]) == {20}


def test_alone_the_options_are_shuffled_and_cut_and_the_demo_gets_its_own_names_with_full_confidence():
    seen = []

    def modest(state, instructions, options):
        seen.append(list(options))
        return {name: 0.15 + 0.25 * (name.split()[0] == "red") for name in options}

    audited(toy("names", "sorted"), modest, None, cut=r" \(free\)")
    assert len({tuple(names) for names in seen if not any("free" in name for name in names)}) > 20
    for line in lines_of(Path("a/runs/alone/seed000.jsonl")):
        answer, offered = line["response"]["answers"]["door"], line["request"]["questions"]["door"]["criteria"]
        assert list(answer["probabilities"]) == list(offered) and answer["choice"].startswith("red")
        assert answer["confidence"] == answer["probabilities"][answer["choice"]] == 1


@pytest.mark.parametrize(
    "recipe", list(planted.recipes(12, seed=1)), ids=lambda recipe: f"{recipe['help']}, {recipe['scene']}"
)
def test_a_generated_demo_gets_its_verdict(recipe):
    verdict = planted.audited(recipe, Path.cwd(), quick=True, seeds="0-59").games["demo"].verdict
    # A fact that names the move cannot be told from a tip.
    assert verdict in planted.right_verdicts(recipe) | ({"inconclusive"} if recipe["scene"] == "target" else set())
