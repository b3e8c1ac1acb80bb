"""Looking into a Python object that is given as an agent, to tell whether it is the one that played before."""

import hashlib
import inspect
import pickle
import sys
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any
from uuid import uuid4

from playlens.agents.own import is_loaded
from playlens.runs.plan import UNSEEN, Digests
from playlens.sources import is_users_module, module_digests

ROOT = "agent"
#: Below this depth a value is taken whole, and its parts have no names of their own.
MOST_DEPTH = 8
#: Objects of these modules' types carry a program's traffic, and hold nothing that decides an answer.
PLUMBING = {"_io", "_queue", "_thread", "logging", "socket", "ssl", "threading", "weakref"}

#: By `id`. An object that cannot be watched for its end is kept here, so that no other gets its id.
_tokens: dict[int, tuple[str, object]] = {}


def parts_of(target: object) -> Iterator[tuple[str, Any]]:
    """Yield the parts of an object by name: the user's functions and classes in it, and the values that those use."""
    return _parts(ROOT, target, set(), 0)


def users_code_in(parts: Mapping[str, Any]) -> Digests:
    """Return the digests of the modules that define these parts, and of each function that has no file."""
    code: Digests = {}
    modules = []
    for name, value in parts.items():
        if isinstance(value, ModuleType):
            modules.append(value.__name__)
        elif isinstance(value, FunctionType | type) and _is_users(value):
            modules.append(value.__module__)
            if isinstance(value, FunctionType) and not hasattr(sys.modules.get(value.__module__), "__file__"):
                code[name] = digest_of(value.__code__)
    return module_digests([], if_users=modules) | code


def digest_of(value: object) -> str:
    """Return a digest of a value. One that cannot be looked into gets a digest that no other object has."""
    hashed = hashlib.sha256()
    try:
        _Digester(SimpleNamespace(write=hashed.update), protocol=5).dump(value)
    except Exception:
        return UNSEEN + token_of(value)
    return hashed.hexdigest()[:12]


def token_of(value: object) -> str:
    """Return a token that stays the same for as long as this very object lives."""
    if isinstance(value, MethodType):
        value = value.__self__
    if id(value) not in _tokens:
        try:
            weakref.finalize(value, _tokens.pop, id(value))
            kept = None
        except TypeError:
            kept = value
        _tokens[id(value)] = (uuid4().hex[:12], kept)
    return _tokens[id(value)][0]


def _parts(name: str, value: Any, visited: set[int], depth: int) -> Iterator[tuple[str, Any]]:
    inner = _inside(name, value) if depth < MOST_DEPTH else None
    if inner is None or isinstance(value, FunctionType | type):
        yield name, value
    if inner is not None and id(value) not in visited:
        visited.add(id(value))
        for inner_name, part in inner.items():
            yield from _parts(inner_name, part, visited, depth + 1)


def _inside(name: str, value: Any) -> dict[str, Any] | None:
    """Return the named parts of a value, or None if it is to be taken whole."""
    if is_loaded(value):
        return None if value.wrapped is None else {name: value.wrapped}
    if isinstance(value, MethodType):
        return {name: value.__self__, f"{name}'s method": value.__func__}
    if isinstance(value, staticmethod | classmethod):
        return {name: value.__func__}
    if isinstance(value, property):
        return {name: value.fget}
    if isinstance(value, partial):
        return {name: value.func, f"{name}'s arguments": (value.args, value.keywords)}
    if isinstance(value, FunctionType):
        return _used_by(name, value) if _is_users(value) else None
    if isinstance(value, type):
        return _defined_in(name, value) if _is_users(value) else None
    is_plain_object = hasattr(value, "__dict__") and not isinstance(value, dict | list | tuple | set | str)
    if is_plain_object and _is_users(type(value)):
        attributes = {f"{name}.{attribute}": part for attribute, part in vars(value).items()}
        return {f"{name}'s class": type(value), **attributes, f"{name}'s list of attributes": sorted(attributes)}
    return None


def _used_by(name: str, function: FunctionType) -> dict[str, Any]:
    """Return a function's defaults, and the variables outside it that it uses."""
    used: dict[str, Any] = {}
    if function.__defaults__ or function.__kwdefaults__:
        used[f"{name}'s defaults"] = (function.__defaults__, function.__kwdefaults__)
    for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        # A variable may not have been set yet.
        with suppress(ValueError):
            used[f"{name}'s {variable}"] = cell.cell_contents
    for variable in _names_in(function.__code__):
        if variable in function.__globals__:
            used[f"{name}'s {variable}"] = function.__globals__[variable]
    return used


def _defined_in(name: str, cls: type) -> dict[str, Any]:
    members = {}
    for base in filter(_is_users, reversed(cls.__mro__)):
        for attribute, member in vars(base).items():
            is_pythons_own = attribute.startswith(("__", "_abc_")) and not inspect.isfunction(member)
            if not is_pythons_own:
                members[f"{name}.{attribute}"] = member
    return members


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_users(code: FunctionType | type) -> bool:
    return is_users_module(code.__module__)


class _Digester(pickle.Pickler):
    """Writes what decides a value's behaviour, in a way that is the same in every process."""

    def persistent_id(self, value: Any) -> object:
        if is_loaded(value):
            return replace(value.info, device=None), value.digests(), value.wrapped
        if isinstance(value, set | frozenset):
            return sorted(map(digest_of, value))
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, type):
            return value.__qualname__
        if isinstance(value, FunctionType) and _is_users(value):
            cells = [cell.cell_contents for cell in value.__closure__ or () if not callable(cell.cell_contents)]
            return value.__code__, value.__defaults__, cells
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_consts
        if type(value).__module__ in PLUMBING:
            return type(value).__qualname__
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            # A tensor's own pickle holds its address.
            return tuple(value.shape), value.detach().cpu().float().contiguous().numpy()
        return None
