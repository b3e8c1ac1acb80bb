"""Opening a replay. It is data: nothing that it names is imported, loaded or called."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playlens.episodes.assists import parse_assist
from playlens.episodes.clock import parse_clock
from playlens.episodes.decision import Decision
from playlens.errors import InputError, PlaylensError, shorten
from playlens.files import PARTIAL, StrPath, absolute
from playlens.games import catalog
from playlens.games.contract import Game
from playlens.protocol.textfiles import CutOff, first_problem, inspect_text, parse_json, read_lines
from playlens.replays.format import FORMAT_VERSION, Header, Result
from playlens.replays.summary import Tally

PathsLike = StrPath | Iterable[StrPath]


@dataclass(frozen=True)
class Replay:
    """A replay whose every line has been read once and found well formed. Decisions stay on disk."""

    path: Path
    header: Header
    #: None if the file is unfinished.
    result: Result | None
    #: How far it goes.
    frames: int
    tally: Tally
    encoding: str

    def decisions(self) -> Iterator[Decision]:
        return read_decisions(self.path, self.encoding)


def read_replay(path: StrPath, partial: bool = False) -> Replay:
    path = absolute(path)
    encoding = inspect_text(path)
    header = result = last = None
    tally = Tally()
    for line in _read(path, encoding):
        if isinstance(line, Header):
            header = line
        elif isinstance(line, Result):
            result = line
        else:
            tally.add(last := line)
    if header is None:
        raise _no_replay(path)
    if result is None and not partial:
        reached = last.acted if last else 0
        raise InputError(f"{path} ends after frame {reached} without a result. Add --partial to use what is there.")
    return Replay(path, header, result, result.frames if result else last.acted if last else 0, tally, encoding)


def read_decisions(path: Path, encoding: str = "utf-8") -> Iterator[Decision]:
    return (line for line in _read(path, encoding) if isinstance(line, Decision))


def is_replay(path: Path) -> bool:
    """Whether the file starts as a replay does."""
    with suppress(ValueError, CutOff):
        for _, text in read_lines(path, inspect_text(path)):
            fields = parse_json(text)
            return isinstance(fields, dict) and "playlens" in fields
    return False


def find_replays(paths: PathsLike, partial: bool = False) -> list[Path]:
    """Files as they are, and what folders and globs hold. Windows shells leave globs to the program."""
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = absolute(given)
        if path.is_dir():
            endings: tuple[str, ...] = (".jsonl.gz", ".jsonl")
            endings += tuple(ending + PARTIAL for ending in endings) if partial else ()
            matches = sorted(p for p in path.rglob("*") if p.name.endswith(endings) and not p.name.startswith("."))
        elif not path.exists() and any(mark in str(given) for mark in "*?["):
            matches = [absolute(p) for p in sorted(glob.glob(str(Path(given).expanduser()), recursive=True))]  # noqa: PTH207
        else:
            matches = [path]
        if not matches:
            raise InputError(f"there is no replay in {given}. Check the path, or add --partial for unfinished ones.")
        found += matches
    if not found:
        raise InputError("no replay was given. Name a file, a folder or a glob.")
    return found


def game_name_for(replay: Replay, allowed: str | None) -> str:
    """The name to build the replay's game by. A user's own game is built only from what the user typed."""
    named = replay.header.game
    if not catalog.is_users_own(named):
        try:
            return catalog.canonical(named)
        except InputError:
            raise InputError(f"{replay.path} is of the unknown game {shorten(named)!r}. Upgrade playlens.") from None
    if allowed:
        name = catalog.canonical(allowed)
        scenarios = named.lower().endswith(".cfg") and name.lower().endswith(".cfg")
        if scenarios or name == named:
            return name
    raise InputError(
        f"{replay.path} was played on {shorten(named)!r}, which is not one of our games. "
        "If you have it and trust it, name it with --game."
    )


def check_same_game(replay: Replay, game: Game) -> None:
    header = replay.header
    if game.game_version != header.game_version:
        raise InputError(
            f"{replay.path} was played on version {header.game_version} of {header.game}, and this is "
            f"version {game.game_version}. Name that version with --game."
        )
    if game.game_hash != header.game_hash:
        raise InputError(f"{replay.path} was played on other scenario files. Name the original with --game.")


def _read(path: Path, encoding: str) -> Iterator[Header | Decision | Result]:
    """The lines in order. A last line that is cut short is left out, which leaves the replay unfinished."""
    started = ended = False
    broken: PlaylensError | None = None
    try:
        for number, text in read_lines(path, encoding):
            if broken:
                raise broken
            if ended:
                raise InputError(f"{path} goes on after its result, at line {number}. Keep one replay in a file.")
            try:
                fields = parse_json(text)
            except ValueError as error:
                broken = _damaged(path, number, error) if started else _no_replay(path)
                if not started or "EOF" not in str(error):
                    raise broken from None
                continue
            try:
                line = _line(fields) if started else _header(path, fields)
            except ValueError as error:
                raise _damaged(path, number, error) if started or type(error) is not InputError else error from None
            started, ended = True, isinstance(line, Result)
            yield line
    except CutOff:
        return


def _header(path: Path, fields: Any) -> Header:
    if not isinstance(fields, dict) or "playlens" not in fields:
        raise _no_replay(path)
    version = fields["playlens"]
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} is in replay format {shorten(str(version), 20)}, which is too new. Upgrade playlens.")
    return Header.model_validate(fields)


def _line(fields: Any) -> Decision | Result:
    if isinstance(fields, dict) and "end" in fields and "frame" not in fields:
        return Result.model_validate(fields)
    decision = Decision.model_validate(fields)
    if decision.assist is not None:
        parse_assist(decision.assist)
    if decision.clock is not None:
        parse_clock(decision.clock)
    return decision


def _no_replay(path: Path) -> InputError:
    return InputError(f"{path} is not a playlens replay. Make one with playlens record.")


def _damaged(path: Path, number: int, error: ValueError) -> InputError:
    return InputError(
        f"line {number} of {path} is damaged ({first_problem(error)}). Get a new copy, or record it again."
    )
