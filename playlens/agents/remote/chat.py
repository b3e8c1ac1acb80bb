"""Any OpenAI-compatible server, read by the top log-probabilities of one token."""

import math
import os
import re
import string
from typing import Any

import openai
from strands_decider.prompting import render_content

from playlens.agents.contract import AgentInfo
from playlens.agents.numbering import numbered_prompt, numbers
from playlens.agents.remote.address import NO_KEY, parse_address
from playlens.agents.remote.network import NetworkAgent
from playlens.errors import InputError, PlaylensError, shorten
from playlens.protocol.messages import Probabilities, Question, Reply, Request, make_reply, options_of

TIMEOUT_S = 60
TOP_TOKENS, WRITTEN_TOKENS = 20, 32
# Newer OpenAI models refuse the first name, and most other servers know only that one.
LENGTH_FIELDS = ("max_tokens", "max_completion_tokens")


class NoOptionNamed(Exception):
    pass


class ChatAgent(NetworkAgent):
    def __init__(self, kind: str, target: str) -> None:
        address = parse_address(_ollama_url(target) if kind == "ollama" else target, TIMEOUT_S)
        if not address.model:
            raise InputError("a chat agent needs a model. Write chat:URL#model=NAME.")
        super().__init__(address)
        root = address.url.removesuffix("/chat/completions")
        client = openai.OpenAI(
            # The library would otherwise send the user's OpenAI key and account to this server.
            api_key=address.key or NO_KEY,
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            base_url=root if root.count("/") > 2 else f"{root}/v1",
            default_query=address.query,
            timeout=address.timeout_s,
            http_client=openai.DefaultHttpxClient(event_hooks={"request": [address.sign]}, follow_redirects=False),
        )
        self._clients = {True: client, False: client.with_options(max_retries=0)}
        spec = f"ollama:{target}" if kind == "ollama" else f"chat:{address.public}"
        self.info = AgentInfo(spec, address.model, probabilities=self._learn_dialect(spec))

    def ask(self, request: Request, retry: bool) -> Reply:
        answers, tokens = {}, 0
        try:
            for name, question in request.questions.items():
                answers[name], used = self._read(request, question, retry)
                tokens += used
        except (openai.OpenAIError, NoOptionNamed) as error:
            return Reply(error=self.address.scrub(str(error)))
        return make_reply(request, answers, self.info.name, tokens)

    def _read(self, request: Request, question: Question, retry: bool) -> tuple[Probabilities, int]:
        options = list(options_of(question))
        # One token has to tell the options apart, and "10" may be two.
        by_letter = 9 < len(options) <= len(string.ascii_uppercase)
        labels = list(string.ascii_uppercase[: len(options)]) if by_letter else numbers(len(options))
        named = dict(zip(labels, options, strict=True))
        prompt: Any = numbered_prompt(render_content(request.state), question, labels)
        if request.images:
            urls = [
                image if image.startswith("data:") else f"data:image/png;base64,{image}" for image in request.images
            ]
            prompt = [
                *({"type": "image_url", "image_url": {"url": url}} for url in urls),
                {"type": "text", "text": prompt},
            ]
        weights = dict.fromkeys(options, 0.0)
        if self.info.probabilities and len(labels[0]) == 1:
            _, top, tokens = self._complete(prompt, retry, with_logprobs=True)
            for token, logprob in top:
                if option := named.get(token.strip()):
                    weights[option] += math.exp(min(logprob, 0))
            if total := sum(weights.values()):
                return {option: weight / total for option, weight in weights.items()}, tokens
        text, _, tokens = self._complete(prompt, retry, with_logprobs=False)
        return weights | {_option_named(text, named): 1.0}, tokens

    def _complete(self, prompt: Any, retry: bool, with_logprobs: bool) -> tuple[str, list[tuple[str, float]], int]:
        """The text, the first token's likeliest alternatives, and the tokens read."""
        settings: dict[str, Any] = {self._length_field: 1 if with_logprobs else WRITTEN_TOKENS}
        if with_logprobs:
            settings |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        completion = self._clients[retry].chat.completions.create(
            model=str(self.address.model), messages=[{"role": "user", "content": prompt}], temperature=0, **settings
        )
        try:
            choice = completion.choices[0]
            listed = choice.logprobs.content[0].top_logprobs if choice.logprobs and choice.logprobs.content else []
            top = [(str(entry.token), float(entry.logprob)) for entry in listed or []]
            text, tokens = (
                str(choice.message.content or ""),
                int(completion.usage.prompt_tokens if completion.usage else 0),
            )
        except (AttributeError, IndexError, TypeError, ValueError):
            raise NoOptionNamed("its answer is not a chat completion") from None
        self.count(tokens)
        return text, top, tokens

    def _learn_dialect(self, spec: str) -> bool:
        """Find the parameters that this server takes, which also loads its model. True if it gives probabilities."""
        for with_logprobs in (True, False):
            for self._length_field in LENGTH_FIELDS:
                try:
                    return bool(self._complete("Reply with the number 1.", True, with_logprobs)[1])
                except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                    refusal: Exception = error
                except (openai.OpenAIError, NoOptionNamed, ValueError) as error:
                    raise self._unusable(spec, error) from None
        raise self._unusable(spec, refusal)

    def _unusable(self, spec: str, error: Exception) -> PlaylensError:
        reason = self.address.scrub(str(error)).rstrip(".")
        return PlaylensError(f"{spec} does not answer: {reason}. Check that the server is up and has this model.")


def _ollama_url(target: str) -> str:
    host = os.environ.get("OLLAMA_HOST") or "127.0.0.1"
    if "://" not in host:
        host = f"http://{host}" if ":" in host else f"http://{host}:11434"
    name, _, options = target.partition("#")
    return f"{host.rstrip('/')}/v1#model={name}" + (f"&{options}" if options else "")


def _option_named(text: str, named: dict[str, str]) -> str:
    """The option whose label or name comes first in `text`."""
    meanings = {label.lstrip("0"): option for label, option in named.items()} | named
    meanings = {option: option for option in named.values()} | meanings
    longest_first = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    if found := re.search(rf"(?<!\w)({longest_first})(?!\w)", text) or re.search(
        rf"\b({longest_first})\b", text.lower()
    ):
        return meanings[found[1]]
    raise NoOptionNamed(f"it wrote {shorten(text)!r}, which names no option")
