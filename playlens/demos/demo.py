"""Someone's demo, and what its user says about it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from playlens.demos.cuts import Cut, parse_cuts
from playlens.demos.program import SEED, parse_command
from playlens.demos.score import parse_pattern
from playlens.demos.survey import AUTO
from playlens.episodes.seeds import format_seeds
from playlens.errors import InputError, check_range
from playlens.files import without_home
from playlens.options import Several
from playlens.protocol.controls import parse_controls

TIMEOUT_S = 600
_SECRET = re.compile(r"((?:key|token|secret|password)=|-[\w-]*(?:key|token|secret|password) )[^\s'&]+", re.IGNORECASE)


@dataclass(frozen=True)
class Demo:
    words: list[str]
    #: The same demo with its own help switched off.
    alone: list[str] | None
    #: Controls, and perhaps `auto`.
    without: tuple[str, ...]
    cut: tuple[str, ...]
    facts: tuple[str, ...]
    score: str | None
    #: None until the user says.
    lower_is_better: bool | None
    timeout_s: float
    quick: bool

    @classmethod
    def given(
        cls,
        run: Several[str],
        alone: Several[str] | None = None,
        without: str | None = None,
        cut: Several[str] = (),
        fact: Several[str] = (),
        score: str | None = None,
        lower_is_better: bool | None = None,
        timeout: float | None = None,
        quick: bool = False,
    ) -> "Demo":
        check_range("--timeout", timeout := TIMEOUT_S if timeout is None else timeout, 0.1, 10**6)
        cuts, facts = (tuple(dict.fromkeys([some] if isinstance(some, str) else some)) for some in (cut, fact))
        if not all(cuts) or not all(map(str.strip, facts)):
            raise InputError("--cut needs a regular expression, and --fact a key or some words. One of them is empty.")
        parse_pattern(score)
        parse_cuts(cuts)
        parts = without.split("+") if isinstance(without, str) else list(without or ())
        controls = parse_controls([part for part in parts if part.strip().lower() != AUTO], also=[AUTO])
        controls += (AUTO,) * any(part.strip().lower() == AUTO for part in parts)
        other = None if alone is None else parse_command(alone, "--alone")
        return cls(parse_command(run), other, controls, cuts, facts, score, lower_is_better, timeout, quick)

    @property
    def names_help(self) -> bool:
        """Until the user says something of its help, a demo is only surveyed."""
        return bool(self.without or self.cut or self.alone or self.facts)

    @property
    def cuts(self) -> tuple[Cut, ...]:
        return (*(Cut("control", name) for name in self.without if name != AUTO), *parse_cuts(self.cut))

    @property
    def removal(self) -> dict[str, Any]:
        """The settings that say what the agent alone goes without."""
        return {"without": "+".join(self.without), "cut": list(self.cut) or None, "alone": shown(self.alone) or None}

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that say how the runs are to be read."""
        return {"fact": list(self.facts), "score": self.score, "lower_is_better": self.lower_is_better}

    def command(self, agent: str, seeds: Sequence[int]) -> str:
        flags = [("run", shown(self.words)), ("alone", shown(self.alone)), ("agent", agent)]
        flags += [("without", "+".join(self.without)), *(("cut", pattern) for pattern in self.cut)]
        flags += [*(("fact", fact) for fact in self.facts), ("score", self.score or ""), ("seeds", format_seeds(seeds))]
        flags += [("timeout", f"{self.timeout_s:g}")] * (self.timeout_s != TIMEOUT_S)
        words = [word for name, value in flags if value for word in (f"--{name}", value)]
        switches = {"--lower-is-better": self.lower_is_better, "--higher-is-better": self.lower_is_better is False}
        words += [flag for flag, given in (switches | {"--quick": self.quick}).items() if given]
        return shlex.join(["playlens", "audit", *words, "--out", "audit"])


def shown(words: Sequence[str] | None) -> str:
    """A report is for sharing, so a command there has stars for what looks like a secret."""
    typed = shlex.join(words or ()).replace(f"'{SEED}'", SEED)
    return without_home(_SECRET.sub(r"\1***", re.sub(r"://[^/?#\s]*@", "://***@", typed)))
