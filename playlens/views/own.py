"""A user's own telling of the scene: a Jinja template, or a function."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from strands_decider.prompting import render_content

from playlens.datasets.textfiles import read_text
from playlens.errors import InputError, UserCodeError, shorten, summarise
from playlens.files import absolute
from playlens.games.contract import Game, Scene
from playlens.usercode import import_object, source_hash
from playlens.views.prose import prose
from playlens.views.view import Description

MAX_TEMPLATE_BYTES = 2**20
# A replay's line holds a megabyte, and with history it holds many states.
MAX_STATE_CHARACTERS = 20_000


def template_variables(game: Game) -> Scene:
    """Return the scene's keys, the whole `scene`, and the game's own `state` as text."""
    scene = game.scene() if game.offers("scene") else {}
    return {"state": render_content(prose(game).state), **scene, "scene": scene}


def _hash_of(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:12]


class OwnView:
    def __init__(self, base: str, recorded_hash: str | None = None) -> None:
        """With the hash that a replay holds, it tells the scene as it did then, if it is the same code."""
        self._name = base
        self._code = _Function(base) if base.startswith("py:") else _Template(absolute(base), recorded_hash)
        self.hash = self._code.hash

    def __call__(self, game: Game) -> Description:
        state, goal, options = self._code.tell(game)
        try:
            length = len(state if isinstance(state, str) else json.dumps(state, allow_nan=False))
        except (TypeError, ValueError):
            length = None
        if length is None or not isinstance(state, str | dict | list):
            raise self._fault(f"gave {shorten(repr(state))}. Make it return text or JSON data")
        if length > MAX_STATE_CHARACTERS:
            raise self._fault(f"gave {length:,} characters, past the limit of {MAX_STATE_CHARACTERS:,}. Shorten it")
        if not isinstance(goal, str | None):
            raise self._fault("has a `goal` that is not text. Make it text, or leave it out")
        options = {} if options is None else options
        if not isinstance(options, Mapping) or not all(isinstance(text, str) for text in options.values()):
            raise self._fault("has `options` that are not descriptions by action. Write them as a dict of text")
        if strangers := [name for name in options if name not in game.actions]:
            raise self._fault(f"describes {strangers[0]!r}, which is no action. Use: {', '.join(game.actions)}")
        return Description(state, game.goal if goal is None else goal, {**game.actions, **options})

    def _fault(self, problem: str) -> InputError:
        return InputError(f"the view {self._name} {problem}.")


class _Function:
    """Its attributes `goal` and `options`, if it has them, replace the game's."""

    def __init__(self, spec: str) -> None:
        self._spec, self._function = spec, import_object(spec.removeprefix("py:"))
        if not callable(self._function):
            raise InputError(f"the view {spec} is not a function. Give one that takes the scene.")
        self.hash = source_hash(self._function)

    def tell(self, game: Game) -> tuple[Any, Any, Any]:
        scene = game.scene()
        try:
            state = self._function(scene)
        except (Exception, SystemExit) as error:
            raise UserCodeError(f"the view {self._spec} failed: {summarise(error)}.") from error
        return state, getattr(self._function, "goal", None), getattr(self._function, "options", None)


class _Template:
    """What it prints is the state. It may `set` `goal` and `options`, and if it prints nothing keeps the state."""

    def __init__(self, path: Path, recorded_hash: str | None) -> None:
        import jinja2.sandbox
        from jinja2 import nodes

        self._path = path
        # Splitting lines makes the same template hash alike however it was saved.
        source = "\n".join(read_text(path, MAX_TEMPLATE_BYTES).splitlines()).rstrip()
        environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
            undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        try:
            self._template = environment.from_string(source)
            printed = [part for output in environment.parse(source).find_all(nodes.Output) for part in output.nodes]
        except jinja2.TemplateSyntaxError as error:
            raise self._mistake(error.lineno, str(error.message)) from None
        silent = all(isinstance(part, nodes.TemplateData) and not part.data.strip() for part in printed)
        # In released replays such a template sent an empty state. They are told from today's by the hash.
        self._keeps_state = silent and recorded_hash != _hash_of(source)
        self.hash: str | None = _hash_of(f"{source}\n{{{{ state }}}}" if self._keeps_state else source)

    def tell(self, game: Game) -> tuple[Any, Any, Any]:
        variables = template_variables(game)
        try:
            module = self._template.make_module(variables)
        except Exception as error:
            from playlens.views.typed_template import failing_line

            line = self._template.get_corresponding_lineno(failing_line(error))
            lacking = "" if game.offers("scene") else "; this game has no scene(), so there is only `state`"
            raise self._mistake(line, f"{error}{lacking}") from None
        state = prose(game).state if self._keeps_state else str(module).strip()
        return state, getattr(module, "goal", None), getattr(module, "options", None)

    def _mistake(self, line: int, reason: str) -> InputError:
        return InputError(
            f"line {line} of {self._path} has a mistake ({shorten(reason, 160).rstrip('.')}). Correct it."
        )
