"""Where a text names a question's options, in any language."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from strands_decider.prompting import render_content

from playlens.protocol.messages import ChoiceQuestion, NoulQuestion, Request, options_of

# Scripts that put no space between words, or none before an ending. Each of their characters is a token.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
FIGURE = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?")
TOKEN = re.compile(rf"{FIGURE.pattern}|{_LETTER}(?:(?!(?<=[a-z])[A-Z]){_LETTER})*|\S")
_SENTENCE = re.compile(r"(?:[^.!?;。！？；]|\.(?=\w))+[.!?;。！？；]*|[.!?;。！？；]+")
_COMMAS, _JOINERS = frozenset(",，、"), frozenset("_-")
#: A name such as `B` or `option_2`, which says nothing without its description.
_OPAQUE = re.compile(r"[A-Za-z]|[A-Za-z]{0,12}[\W_]?\d+|(?i:option|choice)[\W_]?[A-Za-z]")
#: Stand for the ends of a sentence, and for any number, among the words round a mention.
START, END, ANY_NUMBER = "<start>", "<end>", "<number>"

#: For each first token: the runs of tokens that begin so, longest first, with the options that each can mean.
Handles = Mapping[str, list[tuple[tuple[str, ...], frozenset[str]]]]


class Mention(NamedTuple):
    options: frozenset[str]
    #: The tokens since the last mention, and those up to the next, within the sentence.
    preceding: tuple[str, ...]
    following: tuple[str, ...]
    #: Where it lies in the sentence, and where its clause does.
    span: tuple[int, int]
    clause: tuple[int, int]

    @property
    def neighbours(self) -> str:
        return " ".join([*self.preceding[-1:], *self.following[:1]])


def tokens(text: str) -> list[str]:
    return [token.casefold() for token in TOKEN.findall(text)]


def sentences(text: str) -> list[str]:
    """Joined again, they are the text."""
    return _SENTENCE.findall(text)


def is_opaque(name: str) -> bool:
    return bool(_OPAQUE.fullmatch(name))


def handles_of(request: Request, question: str | None = None) -> Handles:
    """Return how a text could name the options of one question, or of any.

    A yes-or-no question is an option among its kind, and goes by the question's name.
    """
    named: dict[str, str] = {}
    for name, asked in request.questions.items():
        if isinstance(asked, ChoiceQuestion) and question in (None, name):
            named |= options_of(asked)
    if question is None or isinstance(request.questions[question], NoulQuestion):
        nouls = {name: asked for name, asked in request.questions.items() if isinstance(asked, NoulQuestion)}
        named |= {name: render_content(asked.instructions) * (len(nouls) > 1) for name, asked in nouls.items()}
    return _handles(tuple(sorted((name, text if is_opaque(name) else "") for name, text in named.items())))


@lru_cache(256)
def _handles(options: tuple[tuple[str, str], ...]) -> Handles:
    meant: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for name, description in options:
        for token in filter(lambda token: token[-1].isalnum(), tokens(f"{name} {description}")):
            meant[token,].add(name)
    # A word that every option has names none of them.
    runs = {run: names for run, names in meant.items() if len(names) < len(options)}
    runs |= {tuple(token for token in tokens(name) if token not in _JOINERS): {name} for name, _ in options}
    found = defaultdict(list)
    for run in sorted(filter(None, runs), key=len, reverse=True):
        found[run[0]].append((run, frozenset(runs[run])))
    return dict(found)


def mentions(sentence: str, handles: Handles) -> Iterator[Mention]:
    found = [token for token in TOKEN.finditer(sentence) if token[0] not in _JOINERS]
    words = tuple(token[0].casefold() for token in found)
    spans, at = [], 0
    while at < len(words):
        run, options = next(((r, o) for r, o in handles.get(words[at], ()) if words[at : at + len(r)] == r), ((), None))
        if options:
            spans.append((at, at + len(run), options))
        at += len(run) or 1
    if not spans:
        return
    shown = (START, *(ANY_NUMBER if word[-1].isdigit() else word for word in words), END)
    commas = [token.end() for token in found if token[0] in _COMMAS]
    for index, (start, end, options) in enumerate(spans):
        since = spans[index - 1][1] + 1 if index else 0
        until = spans[index + 1][0] + 1 if index + 1 < len(spans) else len(shown)
        span = found[start].start(), found[end - 1].end()
        opens = max((comma for comma in commas if comma <= span[0]), default=0)
        closes = min((comma for comma in commas if comma > span[1]), default=len(sentence))
        yield Mention(options, shown[since : start + 1], shown[end + 1 : until], span, (opens, closes))


def named_in(text: str, handles: Handles) -> frozenset[str]:
    return frozenset().union(*(mention.options for mention in mentions(text, handles)))
