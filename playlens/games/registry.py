"""Games by name. Each of ours is one entry here, and its name stands nowhere else."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import PureWindowsPath

import gymnasium

from playlens.errors import InputError, unknown
from playlens.games.contract import Game
from playlens.games.doom import scenarios
from playlens.games.own import blaming_users_game, build_users_game
from playlens.usercode import import_object

#: Of the rules, and of the words.
Version = tuple[int, int]


@dataclass(frozen=True)
class Variants:
    """What may follow a game's name and a slash. Its class takes that as `scenario`."""

    listed: tuple[str, ...]
    default: str
    #: The one spelling of a variant, or an error that lists them.
    spell: Callable[[str], str]


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    #: The class of every released version of the rules and words, so that old replays still verify in full.
    versions: Mapping[Version, str]
    gymnasium_id: str
    #: Whether its state is plain Python, which is quick to copy and to play again from the start.
    copyable: bool
    variants: Variants | None = None
    #: The package that runs it, whose version a replay records.
    engine: str | None = None


ENTRIES = {
    entry.name: entry
    for entry in (
        Entry("trex", "T-Rex", {(1, 1): "playlens.games.trex.game:TRex"}, "TRex-v1", copyable=True),
        Entry(
            "platformer",
            "the platformer",
            {(1, 1): "playlens.games.platformer.game:Platformer"},
            "Platformer-v1",
            copyable=True,
        ),
        Entry(
            "doom",
            "Doom",
            {(1, 1): "playlens.games.doom.game:Doom"},
            "Doom-v1",
            copyable=False,
            variants=Variants(tuple(scenarios.GOALS), scenarios.DEFAULT, scenarios.spell),
            engine="vizdoom",
        ),
    )
}


def register_with_gymnasium() -> None:
    for entry in ENTRIES.values():
        gymnasium.register(f"playlens/{entry.gymnasium_id}", entry.versions[min(entry.versions)])


def built_in() -> list[str]:
    """The canonical name of every game that comes with playlens."""
    return [
        _joined(entry, variant)
        for entry in ENTRIES.values()
        for variant in (entry.variants.listed if entry.variants else [""])
    ]


def entry_of(name: str) -> Entry | None:
    """None for a user's own class."""
    return ENTRIES.get(name.partition("/")[0].lower())


def canonical(name: str) -> str:
    """The one spelling of a game's name, or an error that lists the games."""
    name = name.strip()
    entry, (_, slash, variant) = entry_of(name), name.partition("/")
    if entry and entry.variants:
        return _joined(entry, entry.variants.spell(variant or entry.variants.default))
    if not slash and (entry or ":" in name):
        return entry.name if entry else name
    raise unknown("game", name, [*built_in(), "doom/PATH.cfg", "module:Class"])


def is_users_own(name: str) -> bool:
    return scenarios.is_file(name) or ":" in name


def public_name(name: str) -> str:
    """A canonical name without the folder of a user's scenario."""
    return f"{name.partition('/')[0]}/{PureWindowsPath(name).name}" if scenarios.is_file(name) else name


def title_of(name: str) -> str:
    if ":" in name:
        return name.rpartition(":")[2]
    entry, (family, _, variant) = entry_of(name), name.partition("/")
    title = entry.title if entry else family
    return f"{title} ({variant.removesuffix('.cfg').replace('_', ' ')})" if variant else title


def make_game(name: str, *, drawn: bool = False, version: Version | None = None) -> Game:
    """A new game. `drawn` asks for a picture fit for a video, which makes Doom much slower.

    Words that it never had fall back to its newest, so the caller must compare `text_version`.
    """
    name = canonical(name)
    entry, variant = entry_of(name), name.partition("/")[2]
    render_mode = "rgb_array" if drawn else None
    if entry is None:
        with blaming_users_game(name):
            return build_users_game(import_object(name), render_mode)
    known = [known for known in entry.versions if version is None or known[0] == version[0]]
    if version and not known:
        raise InputError(f"this playlens has no version {version[0]} of {entry.name}. Upgrade playlens.")
    module, _, class_name = entry.versions[version if version and version in known else max(known)].partition(":")
    arguments = {"scenario": variant} if variant else {}
    return getattr(import_module(module), class_name)(render_mode, **arguments)


def require(game: Game, name: str, part: str, purpose: str) -> None:
    if not game.offers(part):
        member = part if part == "rules" else f"{part}()"
        raise InputError(
            f"{purpose} needs the game's {member}, which {public_name(name)} lacks. Add it, or go without."
        )


def _joined(entry: Entry, variant: str) -> str:
    return f"{entry.name}/{variant}" if entry.variants and variant != entry.variants.default else entry.name
