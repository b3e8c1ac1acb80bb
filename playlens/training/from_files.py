"""Examples from files: replays, a person's included, and whatever `probe` reads."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from playlens.episodes import assists
from playlens.episodes.assists import Assist
from playlens.errors import InputError
from playlens.games.catalog import blaming_users_game, make_game, require
from playlens.games.run import Run
from playlens.protocol.messages import ACTION, Response, options_of, probabilities_of
from playlens.protocol.saved import Columns, Saved, read_requests
from playlens.replays.reader import check_same_game, game_name_for, is_replay, read_replay
from playlens.replays.verification import Mismatch, follow
from playlens.training.examples import Example

# A game's replays join one source, since there may be hundreds of them.
REPLAYS = "replays of {game}"


def read_examples(
    path: Path, columns: Columns, helps: tuple[Assist, ...], game: str | None, partial: bool
) -> list[Example]:
    if is_replay(path):
        return list(_from_replay(path, helps or ((),), game, partial))
    examples = [
        Example(source=path.name, state=saved.request.state, question=saved.request.questions[name], label=label)
        for saved in read_requests(path, columns)
        for name, label in (saved.labels or _logged_answers(saved)).items()
    ]
    if not examples:
        raise InputError(f"{path} has no labels. Give each line a `label`, or name the column with --label.")
    return examples


def _logged_answers(saved: Saved) -> dict[str, str]:
    with suppress(ValueError, KeyError):
        answers = Response.model_validate(saved.response).answers
        likeliest = {name: max((p := probabilities_of(answer)), key=p.__getitem__) for name, answer in answers.items()}
        return {
            name: option for name, option in likeliest.items() if option in options_of(saved.request.questions[name])
        }
    return {}


def _from_replay(path: Path, helps: tuple[Assist, ...], allowed: str | None, partial: bool) -> Iterator[Example]:
    """Each scene in today's words, labelled with what was played."""
    replay = read_replay(path, partial)
    header, name = replay.header, game_name_for(replay, allowed)
    with blaming_users_game(name), closing(make_game(name, version=header.game_version)) as game:
        check_same_game(replay, game)
        for switch in {switch for assist in helps for switch in assist}:
            require(game, name, assists.part_needed(switch), f"the assist {switch}")
        run = Run(game, header.seed, header.max_frames)
        for index, decision in enumerate(replay.decisions()):
            try:
                follow(run, decision)
            except Mismatch as mismatch:
                raise InputError(
                    f"{path} does not play back at frame {mismatch.frame}. Run playlens verify on it."
                ) from None
            assist = helps[index % len(helps)]
            outcomes = game.outcomes(header.every) if "outcomes" in assist else None
            request = assists.build_request(game, assist, assists.offered_options(game, assist, outcomes))
            if not decision.error:
                source = REPLAYS.format(game=header.game)
                yield Example(
                    source=source, state=request.state, question=request.questions[ACTION], label=decision.executed
                )
            run.advance_to(decision.acted)
            run.held = decision.executed
