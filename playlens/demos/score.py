"""What a demo printed, and the score in it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from playlens.demos.patterns import Pattern
from playlens.errors import InputError, shorten
from playlens.protocol.contents import entries

READ_BYTES, SHOWN_LINES = 2**20, 20
OUT, ERR = ".out", ".err"
SCORE, POINTS = "score", "points"
NUMBER = re.compile(
    r"(?<![A-Za-z0-9_.])[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,18}(?!\d)|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,2}\b)?"
)
#: Of 4/12, the score is 4.
_OUT_OF = re.compile(r"(?<=\d)(?: ?/ ?| out of )\d+(?:\.\d+)?")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_BREAK = re.compile(r"[,;|!，；。！]|\. |\t|  +(?=\w)")
_WORD = re.compile(r"[^\W\d_]+")
#: A word after a number, unless it names the next one.
_UNIT = re.compile(r" ?[^\W\d_]+(?![^\W\d_]|\s*[:=：\d])")
#: What stands between a score's name and its colon, as in `score after 200 steps: 42`.
_ASIDE = re.compile(r" (?:after|at|for|in|on|over) (?:[a-z]+ #?)?\d+(?: [a-z]+)?(?=:)| ?\([^()]*\)(?=:)", re.IGNORECASE)
_ONLY_A_NUMBER = re.compile(r"[-+]?\d[\d,./ ]*")
#: A demo that is stopped may print one, with lines of its source.
_TRACEBACK = "Traceback (most recent call last)"
_GROUPED = re.compile(r"\d\.\d{3}\.\d{3}")
_JSON_BLOCK = re.compile(r"^\{\n(?:[ \t].*\n)+\}$", re.MULTILINE)


def _any_of(words: str, anywhere: str = "") -> re.Pattern[str]:
    """`anywhere` is for scripts that put no spaces between words."""
    return re.compile("|".join([rf"\b(?:{'|'.join(words.split())})\b", *anywhere.split()]))


#: What a score is called, with the plainest names first.
_NAMES = {
    SCORE: _any_of(
        "score[sd]? puntuaci[oó]n puntaje pontua[cç][aã]o punktzahl punktestand punteggio сч[её]т wynik skor",
        "得分 分数 分數 スコア 得点 점수",
    ),
    POINTS: _any_of("points? pts rewards? return puntos pontos punkte punti poäng очки очков", "积分 奖励 報酬 보상"),
}
_ANOTHERS = _any_of(
    "hi high highest best max maximum min top record target goal previous opponent enemy rival cpu baseline random "
    "confidence hit health per code mejor máxima meilleur лучший",
    "最高 ハイ 최고",
)
_FINAL = _any_of("final total mean average avg итоговый", "最终 最終 总 合計 최종")
_MEAN = _any_of("mean average avg")
_NO_SCORE = _any_of("seed episode elapsed latency ms temperature tokens port version pid")
_LOWER = _any_of(
    "steps moves turns tries attempts guesses strokes miss misses missed mistakes errors wrong faults crashes "
    "collisions deaths damage penalty penalties loss losses lost cost regret rank place left remaining time seconds"
)
_HIGHER = _any_of("surviv\\w+ alive lasted won wins correct cleared passed")


class Reading(NamedTuple):
    value: float
    line: str
    #: The words that name it, which should be the same in every run.
    name: str = ""
    #: False if another number could as well be the score.
    clear: bool = True
    #: Whether its name suggests that less is more.
    may_be_lower: bool = False


class _Number(NamedTuple):
    value: float
    label: str
    line: str
    #: Its line's place in the output.
    row: int


@dataclass(frozen=True)
class Printed:
    """The ends of a demo's stdout and stderr."""

    out: str
    err: str

    @classmethod
    def of(cls, run: Path) -> "Printed":
        return cls(_end_of(run.with_suffix(OUT)), _end_of(run.with_suffix(ERR)))

    def score(self, pattern: Pattern | None) -> Reading | None:
        """Return the number in the last match of `pattern`, or else the last one that is named as the score.

        stdout goes before stderr.
        """
        if pattern:
            return _matched(self.out, pattern) or _matched(self.err, pattern)
        out, err = list(_numbers(self.out)), list(_numbers(self.err.partition(_TRACEBACK)[0]))
        found = _named(out) or _only(out)
        if found and found.name not in _NAMES and (logged := _named(err)):
            return found._replace(clear=False) if found.clear else logged
        return found or _named(err) or _only(err)

    def last_lines(self) -> str:
        return "\n".join(line[:500] for text in (self.out, self.err) for line in text.splitlines()[-SHOWN_LINES:])


def parse_pattern(score: str | None) -> Pattern | None:
    pattern = Pattern(score, "--score", r"'kills: (\d+)'") if score else None
    if pattern and pattern.groups > 1:
        raise InputError("--score has several groups. Keep the one round the score, and write the others as (?:…).")
    return pattern


def _matched(text: str, pattern: Pattern) -> Reading | None:
    last = pattern.last_match(text)
    if last is None or not (number := NUMBER.search(last[last.lastindex or 0])):
        return None
    line = text[text.rfind("\n", 0, last.start()) + 1 :].partition("\n")[0]
    return Reading(float(number[0].replace(",", "")), shorten(line))


def _named(numbers: list[_Number]) -> Reading | None:
    for name, words in _NAMES.items():
        every = [number for number in numbers if words.search(number.label) and not _ANOTHERS.search(number.label)]
        finals = [number for number in every if _FINAL.search(number.label)]
        if found := finals or every:
            last, counts = found[-1], Counter(number.label for number in every)
            # Two players' scores stand on one line, or come equally often. One score has no mean.
            others = [n for n in (every if _MEAN.search(last.label) else found) if n is not last][-1:]
            rivals = [
                n
                for n in others
                if n.row == last.row or (n.label != last.label and counts[n.label] == counts[last.label])
            ]
            # A reward that comes again and again is that of one step.
            of_a_step = not finals and counts[last.label] > 1 and "reward" in last.label
            clear = all(rival.value == last.value for rival in rivals) and not (of_a_step or _GROUPED.search(last.line))
            return Reading(last.value, last.line, name, clear, _sounds_lower(last.label.split()[-2:]))
    return None


def _only(numbers: list[_Number]) -> Reading | None:
    """Where nothing is called a score, it is clear only if the demo prints one kind of number."""
    if not (found := [number for number in numbers if not _NO_SCORE.search(number.label)] or numbers):
        return None
    last = found[-1]
    alike = {number.label for number in found} == {last.label} and sum(n.row == last.row for n in found) == 1
    clear = alike and not (_NO_SCORE.search(last.label) or _ANOTHERS.search(last.label))
    return Reading(last.value, last.line, last.label, clear, _sounds_lower(_words(last.line).split()))


def _sounds_lower(words: list[str]) -> bool:
    return any(map(_LOWER.search, words)) and not any(map(_HIGHER.search, words))


def _numbers(text: str) -> Iterator[_Number]:
    for row, line in enumerate(_beside_their_names(_JSON_BLOCK.sub(_on_one_line, text))):
        if NUMBER.search(line):
            shown = shorten(line.strip())
            yield from (_Number(value, label, shown, row) for value, label in _labelled(line))


def _beside_their_names(text: str) -> list[str]:
    """On a page, a score's name and its number often have a line each. If several could be it, all go on one line."""
    lines = ["", *filter(None, map(str.strip, text.splitlines())), "", ""]
    bare = [bool(_ONLY_A_NUMBER.fullmatch(line)) for line in lines]
    for at, line in enumerate(lines):
        if len(line) < 30 and not NUMBER.search(line) and any(name.search(_words(line)) for name in _NAMES.values()):
            places = [at - 1] * (not line.endswith(":")) + [at + 1] + [at + 2] * bare[at + 1]
            lines[at] += " " + ", ".join(lines[place] for place in places if bare[place])
    return lines


def _on_one_line(block: re.Match[str]) -> str:
    return " ".join(block[0].split())


def _labelled(line: str) -> Iterator[tuple[float, str]]:
    """Yield each number of a line with the words before it or, as in `20 points`, the one after."""
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(line), dict):
            for key, value in entries(data):
                if type(value) in (int, float, str) and NUMBER.fullmatch(figure := _OUT_OF.sub("", str(value))):
                    yield float(figure.replace(",", "")), _words(key)
            return
    line, label, taken = _OUT_OF.sub("", _ASIDE.sub(_unless_named, line)), "", ""
    gaps = NUMBER.split(line)
    for gap, number, after in zip(gaps, NUMBER.findall(line), gaps[1:], strict=False):
        before = gap.removeprefix(taken)
        # In a list of numbers, all have the first one's name.
        if _WORD.search(gap):
            label = " ".join(_words(_BREAK.split(before.rstrip(" \t:=|"))[-1]).split()[-3:])
        word = found[0] if (found := _UNIT.match(after)) else ""
        taken = word if not label or _NAMES[POINTS].search(_words(word)) or _NO_SCORE.search(_words(word)) else ""
        yield float(number.replace(",", "")), _words(f"{label} {taken}")


def _unless_named(aside: re.Match[str]) -> str:
    """The aside of `score (best): 9` is a part of the name."""
    return "" if NUMBER.search(aside[0]) else aside[0]


def _words(text: str) -> str:
    return " ".join(_WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))).lower()


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - READ_BYTES, 0))
        text = file.read(READ_BYTES).decode(errors="replace")
    return _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("−", "-")
