"""The moments of a game at which the choice matters. They are the same for every agent."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from playlens.episodes.assists import Outcomes, best_labelled
from playlens.episodes.setup import Setup
from playlens.games.contract import Game, best_action, legal_outcomes
from playlens.games.run import Run
from playlens.protocol.labels import is_safe

#: Each moment is asked in four ways. That leaves room for the few requests that find out what a server takes.
MOMENTS, MOST_REQUESTS = 96, 400
#: With fewer, the interval says nothing.
FEWEST_MOMENTS = 8
#: The search ends at whichever of these comes first. They are counts, so that no machine finds other moments.
MOST_DECISIONS, MOST_SEEDS, ENOUGH_FOUND = 6000, 200, 1500
DECISIONS_A_SEED = 1000
#: How often each game in turn strays from the autopilot, which by itself is seldom in trouble.
STRAY_RATES = (0.1, 0.3, 0.5)
#: If one action is safe in this share of the balanced moments, safety alone cannot tell players apart.
TOO_EASY = 0.75
#: In balancing, the cost of each earlier moment with the same safe actions, so that rare kinds get their turn.
REPEATING = 0.02


@dataclass(frozen=True)
class Moment:
    seed: int
    frame: int
    outcomes: Outcomes
    safe: tuple[str, ...]
    turn_based: bool = False

    @property
    def safe_habits(self) -> tuple[str, ...]:
        """The constant answers that are safe here. Where the legal moves change, a place in the list is one too."""
        places = [place for place, name in enumerate(self.outcomes, 1) if self.turn_based and name in self.safe]
        last = ["the last option"] if len(self.outcomes) in places else []
        return (*self.safe, *(f"option {place}" for place in places), *last)


@dataclass(frozen=True)
class Moments:
    #: In the order of their seeds and frames.
    chosen: list[Moment]
    #: Whether only the options with the best label count as safe.
    strict: bool
    #: The actions that lead to them, by seed.
    played: dict[int, list[str]]
    setup: Setup

    def revisit(self, game: Game, some: Iterable[Moment]) -> Iterator[Game]:
        """Take `game` to each of these moments, which must be in order."""
        run, seed = None, None
        for moment in some:
            if run is None or moment.seed != seed:
                run, seed = Run(game, moment.seed, self.setup.max_frames), moment.seed
            while run.frame < moment.frame and not run.end:
                run.held = self.played[moment.seed][run.frame // self.setup.every]
                run.advance_to(run.frame + self.setup.every)
            yield game


def find_moments(game: Game, setup: Setup, first_seed: int = 0) -> Moments:
    found, played = _search(game, setup, first_seed)
    chosen = _balanced(moment for moment in found if 0 < len(moment.safe) < len(moment.outcomes))
    # In Doom, waiting never does harm by its label, and yet it loses the game.
    strict = len(chosen) < FEWEST_MOMENTS or best_constant(chosen)[1] >= TOO_EASY
    if strict:
        best = (replace(moment, safe=tuple(best_labelled(moment.outcomes, moment.outcomes))) for moment in found)
        chosen = _balanced(best)
    return Moments(sorted(chosen, key=lambda moment: (moment.seed, moment.frame)), strict, played, setup)


def best_constant(moments: Sequence[Moment]) -> tuple[str, float]:
    """Return the constant answer that is most often safe, and how often."""
    ((action, count),) = Counter(action for moment in moments for action in moment.safe_habits).most_common(1)
    return action, count / len(moments)


def _search(game: Game, setup: Setup, first_seed: int) -> tuple[list[Moment], dict[int, list[str]]]:
    """Return the distinct scenes in which the labels differ."""
    found: dict[str, Moment] = {}
    played: dict[int, list[str]] = {}
    for seed, rate in zip(range(first_seed, first_seed + MOST_SEEDS), cycle(STRAY_RATES), strict=False):
        left = MOST_DECISIONS - sum(map(len, played.values()))
        if not left or sum(len(moment.safe) < len(moment.outcomes) for moment in found.values()) >= ENOUGH_FOUND:
            break
        played[seed], scenes = _stray(game, setup, seed, rate, min(left, DECISIONS_A_SEED))
        found = scenes | found
    return sorted(found.values(), key=lambda moment: (moment.seed, moment.frame)), played


def _stray(game: Game, setup: Setup, seed: int, rate: float, decisions: int) -> tuple[list[str], dict[str, Moment]]:
    """Play one game, and return its actions and its moments by scene."""
    run, draw = Run(game, seed, setup.max_frames), random.Random(f"strays {seed}")
    actions: list[str] = []
    scenes: dict[str, Moment] = {}
    last_gain = setup.max_frames
    while not run.end and len(actions) < decisions:
        outcomes, score = dict(legal_outcomes(game, setup.every)), run.score
        if len({outcome.verdict for outcome in outcomes.values()}) > 1:
            safe = tuple(name for name, outcome in outcomes.items() if is_safe(outcome.verdict))
            scene = game.checksum() if game.pictures_only else game.facts()
            scenes.setdefault(repr((scene, safe)), Moment(seed, run.frame, outcomes, safe, game.turn_based))
        stray = draw.choice(list(outcomes))
        run.held = stray if draw.random() < rate and outcomes[stray].verdict != "fatal" else best_action(outcomes)
        actions.append(run.held)
        run.advance_to(run.frame + setup.every)
        last_gain = run.frame if run.score > score else last_gain
    # After the last gain, as when the ammunition is spent, no choice matters any more.
    return actions, {scene: moment for scene, moment in scenes.items() if moment.frame < last_gain}


def _balanced(found: Iterable[Moment]) -> list[Moment]:
    """Take each next moment against the constant actions that lead so far, by multiplicative weights."""
    kinds: dict[tuple[str, ...], list[Moment]] = defaultdict(list)
    for moment in found:
        kinds[moment.safe_habits].append(moment)
    for moments in kinds.values():
        random.Random(0).shuffle(moments)
    chosen: list[Moment] = []
    safe: Counter[str] = Counter()
    taken: Counter[tuple[str, ...]] = Counter()
    while len(chosen) < MOMENTS and (left := [kind for kind, moments in kinds.items() if moments]):
        most = max(safe.values(), default=0)
        costs = [sum(2.0 ** (safe[action] - most) for action in kind) + REPEATING * taken[kind] for kind in left]
        kind = left[costs.index(min(costs))]
        chosen.append(kinds[kind].pop())
        safe.update(kind)
        taken[kind] += 1
    return chosen
