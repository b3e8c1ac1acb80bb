"""A chat server's reply, with a model's thinking set apart from what it says."""

import re
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from playlens.agents.remote.failure import Failure, Fault
from playlens.agents.remote.network import token_count

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
THINKING_BEGINS = re.compile(rf"(?i)[<\[◁]\|?(?:begin_of_|start_)?{_TAG}\b|<\|channel")
THINKING_ENDS = re.compile(
    rf"(?i)[<\[◁](?:/\|?|\|/|\|end_(?:of_)?){_TAG}\|?[>\]▷]|<\|channel\|>final<\|message\|>|<channel\|>"
)


class Completion(NamedTuple):
    #: What it said after any thinking.
    text: str
    #: The first token's likeliest alternatives. Empty unless that token begins `text`.
    top: list[tuple[str, float]]
    thought: bool
    #: The limit of tokens ended it.
    cut: bool
    tokens: int
    written_tokens: int


class _Token(BaseModel):
    token: str
    logprob: float | None = None


class _Position(_Token):
    top_logprobs: list[_Token] | None = None


class _Logprobs(BaseModel):
    content: list[_Position] | None = None


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


def read_completion(content: bytes) -> Completion:
    try:
        body = _Body.model_validate_json(content)
    except ValidationError:
        raise Failure(Fault.MALFORMED, "its answer is not a chat completion") from None
    choice = body.choices[0]
    message, cut = choice.message, choice.finish_reason == "length"
    parts = message.content if isinstance(message.content, list) else [_Part(type="text", text=message.content or "")]
    written = "".join(part.text for part in parts if part.type == "text")
    # A chat template may have opened the thinking, so its end can come without its beginning.
    text = THINKING_BEGINS.split(THINKING_ENDS.split(written)[-1])[0]
    first = choice.logprobs.content[0] if choice.logprobs and choice.logprobs.content else None
    details = body.usage.get("completion_tokens_details") if isinstance(body.usage, dict) else None
    thought = bool(
        text != written
        or message.reasoning
        or message.reasoning_content
        or token_count(details, "reasoning_tokens")
        or any(part.type != "text" for part in parts)
        or (first and THINKING_BEGINS.match(first.token.strip()))
        or (cut and not written)
    )
    listed = (first.top_logprobs or []) if first and not thought else []
    top = [(entry.token, entry.logprob) for entry in listed if entry.logprob is not None]
    counts = (token_count(body.usage, name) for name in ("prompt_tokens", "completion_tokens"))
    return Completion(text.strip(), top, thought, cut, *counts)
