"""Finding out which parameters a chat server takes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from playlens.agents.remote.completion import Completion
from playlens.agents.remote.retries import Failure, Fault

Parameters = dict[str, Any]
#: Sends a trivial question with these parameters.
Trial = Callable[[Parameters], Completion]

WRITTEN_TOKENS = 64
#: Each in order of preference. Newer OpenAI models refuse the first name, and most other servers know only that one.
LENGTH_FIELDS = ("max_tokens", "max_completion_tokens")
THINKING_TOKENS = (8192, 2048, 512)
SHORTEST_TOKENS = (1, 4, 16)
TOP_TOKENS = (20, 10, 5)
WISHES: tuple[list[Parameters], ...] = (
    [{"reasoning_effort": effort} for effort in ("none", "minimal", "low")],
    [{"chat_template_kwargs": {"enable_thinking": False}}],
    [{"temperature": 0}],
)
#: These say nothing about the parameters.
NOT_A_REFUSAL = (None, 401, 402, 404, 429)


@dataclass(frozen=True)
class Dialect:
    always: Parameters = field(default_factory=dict)
    length_field: str | None = LENGTH_FIELDS[0]
    #: None where the server gives no log-probabilities, or the model thinks first.
    top_tokens: int | None = None
    shortest: int = WRITTEN_TOKENS
    #: For a reply in writing, and for one that needs more than that.
    usual: int = WRITTEN_TOKENS
    roomy: int | None = None

    def for_text(self, tokens: int | None) -> Parameters:
        return self.always | ({self.length_field: tokens} if self.length_field and tokens else {})

    def for_logprobs(self, whole_reply: bool = False) -> Parameters:
        return self.for_text(self.usual if whole_reply else self.shortest) | {
            "logprobs": True,
            "top_logprobs": self.top_tokens,
        }


def negotiate(trial: Trial) -> Dialect:
    """This takes two or three requests where the server takes everything.

    Otherwise each parameter is tried on its own.
    """
    refusals: list[Failure] = []

    def taken(parameters: Parameters) -> Completion | None:
        try:
            return trial(parameters)
        except Failure as failure:
            if failure.status in NOT_A_REFUSAL or failure.fault is Fault.MALFORMED or "quota" in str(failure):
                raise
            refusals.append(failure)
            return None

    def first(dialects: Iterable[Dialect], send: Callable[[Dialect], Parameters]) -> tuple[Dialect, Completion] | None:
        return next(((dialect, reply) for dialect in dialects if (reply := taken(send(dialect)))), None)

    def in_writing(dialect: Dialect) -> Parameters:
        return dialect.for_text(dialect.usual)

    best = Dialect({name: value for choices in WISHES for name, value in choices[0].items()})
    found = first([best], in_writing)
    if found is None:
        # Some servers refuse a limit that a thinking model would not finish within.
        bare = [Dialect({}, name, usual=n) for n in (WRITTEN_TOKENS, THINKING_TOKENS[0]) for name in LENGTH_FIELDS]
        if (found := first([*bare, Dialect({}, None)], in_writing)) is None:
            raise refusals[-1]
        for choices in WISHES:
            found = first([replace(found[0], always=found[0].always | wish) for wish in choices], in_writing) or found
    dialect, reply = found

    if reply.thought or reply.cut:
        roomier = first([replace(dialect, roomy=n) for n in THINKING_TOKENS], lambda d: d.for_text(d.roomy))
        dialect, finished = roomier or found
        if reply.thought or finished.thought:
            return replace(dialect, usual=dialect.roomy or dialect.usual)

    if (found := first([replace(dialect, top_tokens=TOP_TOKENS[0], shortest=1)], Dialect.for_logprobs)) is None:
        counts = [replace(dialect, top_tokens=count, shortest=dialect.usual) for count in TOP_TOKENS]
        if found := first(counts, Dialect.for_logprobs):
            found = first([replace(found[0], shortest=n) for n in SHORTEST_TOKENS], Dialect.for_logprobs) or found
    return found[0] if found and found[1].top else dialect
