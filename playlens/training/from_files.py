"""Examples from files: replays, a person's included, and whatever `probe` reads."""

from contextlib import ExitStack, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

from playlens.datasets.saved_requests import Columns, SavedRequest, read_requests
from playlens.episodes.assists import Assist, part_needed
from playlens.errors import InputError
from playlens.games.registry import require
from playlens.games.run import Run
from playlens.protocol.messages import ACTION, Response, options_of, probabilities_of
from playlens.replays.games import open_games
from playlens.replays.reader import ReplayFile
from playlens.replays.stepper import Mismatch, Step, Stepper
from playlens.training.examples import Example
from playlens.views.request import build_request

# A game's replays join one source, since there may be hundreds of them.
REPLAYS = "replays of {game}"


def examples_from_requests(path: Path, columns: Columns) -> list[Example]:
    examples = [
        Example(source=path.name, state=saved.request.state, question=saved.request.questions[name], label=label)
        for saved in read_requests(path, columns)
        for name, label in (saved.labels or _logged_answers(saved)).items()
    ]
    if not examples:
        raise InputError(f"{path} has no labels. Give each line a `label`, or name the column with --label.")
    return examples


def _logged_answers(saved: SavedRequest) -> dict[str, str]:
    with suppress(ValueError, KeyError):
        answers = Response.model_validate(saved.response).answers
        likeliest = {name: max((p := probabilities_of(answer)), key=p.__getitem__) for name, answer in answers.items()}
        return {
            name: option for name, option in likeliest.items() if option in options_of(saved.request.questions[name])
        }
    return {}


def examples_from_replay(replay: ReplayFile, helps: tuple[Assist, ...], allowed: str | None) -> list[Example]:
    """Each scene in today's words, labelled with what was played. The assists in `helps` take turns."""
    header, examples = replay.header, []
    with ExitStack() as stack:
        game, turns = open_games(stack, replay, allowed).first(1)[0], cycle(helps or [()])
        for switch in {switch for assist in helps for switch in assist}:
            require(game, header.game, part_needed(switch), f"the assist {switch}")
        stepper = Stepper(Run(game, header.seed, header.max_frames), header, partial(next, replay.decisions(), None))
        try:
            for decision in (decision for step, decision in stepper.steps() if step is Step.ASKED):
                assist = next(turns)
                request = build_request(game, assist, game.outcomes(header.every) if "outcomes" in assist else None)
                if not decision.error:
                    source, question = REPLAYS.format(game=header.game), request.questions[ACTION]
                    examples.append(
                        Example(source=source, state=request.state, question=question, label=decision.executed)
                    )
        except Mismatch as mismatch:
            raise InputError(
                f"{replay.path} does not play back at frame {mismatch.frame}. Run playlens verify on it."
            ) from None
    return examples
