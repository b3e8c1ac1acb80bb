"""Agents by name."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from playlens.agents import functions
from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.functions import FunctionAgent, UsersAgent
from playlens.agents.network import parse_address
from playlens.errors import InputError, UserCodeError, summarise, unknown
from playlens.files import ASSETS, without_home
from playlens.usercode import import_object

STRANDS = "StrandsAgents/strands-decider-2B-hobson-v19"
POCKET = ASSETS / "pocket"
KINDS = {
    "pocket": "The bundled decider, trained on these games",
    "strands": f"{STRANDS} (downloads)",
    "decider:ID_OR_DIR": "Any checkpoint in the official format; ID@REVISION pins it",
    "lm:ID_OR_DIR": "Any causal language model, read by its scores for the option numbers",
    "http://URL": "Any /v1/systemone server; add #model=NAME&key_env=VAR if it needs them",
    "jev": "The hosted Jev model, with TYPESAFE_API_KEY",
    "chat:URL#model=NAME": "Any OpenAI-compatible server",
    "ollama:NAME": "A model in a local Ollama",
    "random": "Chance",
    "constant:ACTION": "Always the same action",
    "parrot": "Code alone: follows the verdict on each option and never reads the state",
    "py:module:name": "Your own function or Agent class",
    "human": "The keyboard, in play",
}
DTYPES = ("float32", "bfloat16", "float16")
DTYPE_NICKNAMES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}
WITH_TARGET = ("decider", "lm", "http", "https", "chat", "ollama", "constant", "py")
WITHOUT_TARGET = ("pocket", "strands", "jev", "random", "parrot")
LOCAL_MODELS = ("pocket", "strands", "decider", "lm")
REMOTE = ("http", "https", "jev", "chat", "ollama")

#: A spec, an Agent, an Agent class, or a function `(state, instructions, options) -> {option: probability}`.
AgentLike = str | Agent | Callable[..., Any]


@dataclass(frozen=True)
class Hardware:
    """Where a local model runs. None picks the best there is."""

    device: str | None = None
    dtype: str | None = None

    @classmethod
    def parse(cls, device: str | None, dtype: str | None) -> "Hardware":
        device = None if device in (None, "auto") else str(device).lower()
        if device and not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
            raise unknown("device", device, ["cpu", "cuda", "cuda:N", "mps"])
        dtype = None if dtype in (None, "auto") else DTYPE_NICKNAMES.get(str(dtype), dtype)
        if dtype and dtype not in DTYPES:
            raise unknown("dtype", dtype, DTYPES)
        return cls(device, dtype)


def parse_spec(spec: str) -> tuple[str, str]:
    """A spec's kind and what follows the colon. Loads nothing."""
    kind, colon, target = re.sub("(?i)^jev#.*", "jev", spec.strip()).partition(":")
    kind = kind.lower()
    if (kind in WITH_TARGET and target) or (kind in WITHOUT_TARGET and not colon):
        return kind, target
    if kind == "human":
        raise InputError("the agent human needs a window. Use it with playlens play.")
    if kind == "autopilot":
        raise InputError("autopilot is an assist, not an agent. Write --agent random --assist autopilot.")
    # A mistyped URL may hold a password.
    raise unknown("agent", re.sub(r".*@|[?#].*", "…", spec), KINDS)


def kind_of(agent: AgentLike) -> str:
    return parse_spec(agent)[0] if isinstance(agent, str) else "py"


def public_spec(agent: AgentLike) -> str:
    """The spec without secrets or the home folder. Loads nothing, but checks an address and its key."""
    if not isinstance(agent, str):
        info = getattr(agent, "info", None)
        return info.spec if isinstance(info, AgentInfo) else f"py:{getattr(agent, '__name__', type(agent).__name__)}"
    kind, target = parse_spec(agent)
    if kind in ("http", "https"):
        return parse_address(agent, 1).public
    if kind == "chat":
        return f"chat:{parse_address(target, 1).public}"
    return without_home(f"{kind}:{target}" if target else kind)


def load_agent(agent: AgentLike = "pocket", *, device: str | None = None, dtype: str | None = None) -> Agent:
    """Load an agent once, to pass to several calls or to ask directly with `answer(requests)`."""
    hardware = Hardware.parse(device, dtype)
    if not isinstance(agent, str):
        if type(agent).__module__.startswith("playlens.") and isinstance(agent, Agent):
            return agent
        return _users_agent(agent, public_spec(agent))
    kind, target = parse_spec(agent)
    spec = public_spec(agent)
    if kind in ("random", "parrot", "constant"):
        policy = {"random": functions.uniform, "parrot": functions.parrot}.get(kind) or functions.constant(target)
        return FunctionAgent(policy, spec)
    if kind == "py":
        return _users_agent(import_object(target), spec)
    if kind in ("http", "https", "jev"):
        from playlens.agents.remote import RemoteDecider

        return RemoteDecider(kind + agent.strip()[len(kind) :])
    if kind in ("chat", "ollama"):
        from playlens.agents.chat import ChatAgent

        return ChatAgent(kind, target)
    if kind == "lm":
        from playlens.agents.local.language_model import LanguageModel

        return LanguageModel(target, spec, hardware)
    from playlens.agents.local.decider import Decider

    return Decider(checkpoint_source(agent), spec, hardware)


@contextmanager
def agent_in_use(agent: AgentLike, device: str | None = None, dtype: str | None = None) -> Iterator[Agent]:
    """Load an agent for one job, and say afterwards what a remote one used, even if the job failed."""
    loaded = load_agent(agent, device=device, dtype=dtype)
    before = usage_of(loaded)
    try:
        yield loaded
    finally:
        log_usage(loaded.info.spec, *(now - then for now, then in zip(usage_of(loaded), before, strict=True)))


def usage_of(agent: Agent) -> tuple[int, int]:
    return getattr(agent, "requests_used", 0), getattr(agent, "tokens_used", 0)


def log_usage(spec: str, requests: int, tokens: int) -> None:
    if requests:
        logging.getLogger("playlens").info(f"{spec} used {requests:,} requests and {tokens:,} tokens.")


def checkpoint_source(name: str) -> str:
    """The folder or Hub id that `pocket`, `strands`, `decider:X` or a bare X stands for."""
    name = name.strip()
    return {"pocket": str(POCKET), "strands": STRANDS}.get(name.lower()) or re.sub("(?i)^(decider|lm):", "", name)


def _users_agent(target: Any, spec: str) -> Agent:
    if isinstance(target, type):
        try:
            target = target()
        except Exception as error:
            raise UserCodeError(f"creating {spec} failed: {summarise(error)}.") from error
    if hasattr(target, "answer"):
        return UsersAgent(target, spec)
    if callable(target):
        return UsersAgent(FunctionAgent(target, spec), spec)
    raise InputError(f"{spec} is not an agent. Give a function (state, instructions, options), or an Agent class.")
