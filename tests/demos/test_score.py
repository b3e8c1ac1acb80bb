"""Which number in a demo's output is its score."""

import pytest

from playlens.demos.score import Printed, parse_pattern


def read(out, err="", pattern=None):
    return Printed(out, err).score(parse_pattern(pattern))


@pytest.mark.parametrize(
    ("out", "score"),
    [
        ("episode 3\nreward -12.5.\n", -12.5),
        ("Score: 1,234\nbye from demo_v2", 1234),
        ("game-7", 7),
        ("Score: 4/12", 4),
        ("took .5", 0.5),
        ("12\n", 12),
        ("score 20\ntemperature 1", 20),
        ("seed 4 score 20 turns 30", 20),
        ('{"score": 20, "turns": 30, "episode": 0}', 20),
        ("{'high_score': 90, 'score': 20, 'lines': 3}", 20),
        ('{\n  "me": {\n    "score": 20\n  },\n  "opponent": {\n    "score": 3\n  }\n}\n', 20),
        ("turn 1 score 5\nturn 2 score 9\nturn 3 score 20\nHigh score: 90", 20),
        ("Final score: 20\nbonus score 3", 20),
        ("You got 20 points in 31 turns.", 20),
        ("Final score after 200 steps: 20", 20),
        ("Score (max 50): 20", 20),
        ("score 10\nscore 30\nmean score 20", 20),
        ("Snake\n\nSCORE\n20\nLIVES\n3", 20),
        ("20\nScore\nBest 40", 20),
        ("SCORE  20   LEVEL  3", 20),
        ("得分20，用时3秒", 20),
        ("Puntuación: 20 (nivel 2)", 20),
        ("Lines cleared: 20\nelapsed 3.1 s", 20),
    ],
)
def test_the_score_is_the_number_that_is_named_so(out, score):
    found = read(out)
    assert (found.value, found.clear, found.may_be_lower) == (score, True, False)


@pytest.mark.parametrize(
    "out",
    [
        "kills 4, coins 9",
        "kills 4\ncoins 9",
        "scores 1,2,30",
        "120\nSCORE\n3\nLIVES",
        "Rewards:\n1\n0\n17",
        "Score: 42\navg move score: 0.71",
        "Player score: 4\nAI score: 11\n" * 3,
        "score: 1.234.567",
        "step 1 reward=0\nstep 2 reward=1\nDone after 2 steps",
        "Ann's score: 3\nBo's score: 9",
        "Best score 90",
        "seed 3",
    ],
)
def test_rival_numbers_leave_it_unclear(out):
    assert not read(out).clear


@pytest.mark.parametrize(
    ("out", "lower"),
    [("steps taken 20", True), ("3 errors", True), ("penalty score 3", True), ("steps survived 9", False)],
)
def test_a_count_of_faults_may_be_better_low(out, lower):
    assert read(out).may_be_lower == lower


def test_a_pattern_overrules_and_stdout_goes_before_stderr():
    assert read("kills=4 t=9s\nkills=6 t=20s", pattern=r"kills=(\d+)").value == 6
    assert read("kills=4 t=9s", pattern=r"kills=\d+").value == 4
    assert [read(out, "INFO score 8").value for out in ("nothing", "score 3")] == [8, 3]
    assert not read("lives 3", "INFO score 8").clear and read("nothing") is None
