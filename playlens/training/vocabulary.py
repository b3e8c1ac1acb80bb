"""A tokenizer for a from-scratch model, learnt from its examples.

Text is cut into phrases at punctuation and before each number. A common phrase is one token, and so
is a number with the words after it ("137 px ahead,"). Anything else falls back to byte pairs, so no
text is ever lost.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

PAD = "<|pad|>"
TAGS = r"(?:\n?</?[a-z][^<>\n]*>)+(?:\n\z)?"
# The head needs a token wholly inside each option's line, so a bare option does not take the newline.
BEFORE_BARE_OPTION = r"\n(?=[0-9]+\. [^\n—]*\n)"
PHRASE = r"(?=[\s\S])\s*—?(?:[0-9]+(?:\.[0-9]+)?\.?)?(?:[^0-9\s.,:—]| (?![0-9—]))*[.,:]?"
NUMBERED = re.compile(r"([^0-9]*)([0-9]{1,6})(?:\.([0-9]{1,2}))?([^0-9]*)")
BYTE_PAIR_TOKENS = 768
MOST_PHRASES, MOST_PATTERNS, MOST_VALUES, MOST_NUMBER_TOKENS = 1000, 200, 1200, 10_000
LEAST_COUNT = 3
# Numbers somewhat larger than any seen get tokens too.
HEADROOM = 1.3


@dataclass(frozen=True)
class Quantity:
    """Tokens that differ only in their number."""

    token_ids: list[int]
    values: list[float]
    #: The values as they occur in the examples, repeats included.
    seen: list[float]


def learn_tokenizer(texts: Iterable[str]) -> tuple[Any, list[Quantity]]:
    tokenizer = Tokenizer(models.BPE(ignore_merges=True))
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    splitter = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(f"{TAGS}|{BEFORE_BARE_OPTION}|{PHRASE}"), "isolated"), as_bytes]
    )
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoders.ByteLevel()
    pieces = Counter(piece for text in texts for piece, _ in splitter.pre_tokenize_str(text))
    # A list, because the tokenizer is locked while it trains and a generator that used it would deadlock.
    words = [tokenizer.decoder.decode([piece]) for piece in pieces if not re.search("[0-9]", piece)]
    trainer = trainers.BpeTrainer(
        vocab_size=BYTE_PAIR_TOKENS,
        initial_alphabet=as_bytes.alphabet(),
        special_tokens=[PAD],
        show_progress=False,
    )
    tokenizer.train_from_iterator(words, trainer)

    description = json.loads(tokenizer.to_str())
    vocabulary: dict[str, int] = description["model"]["vocab"]
    phrases = [piece for piece, n in pieces.most_common() if n >= LEAST_COUNT and not NUMBERED.fullmatch(piece)]
    for phrase in phrases[:MOST_PHRASES]:
        vocabulary.setdefault(phrase, len(vocabulary))
    quantities = _add_quantities(pieces, vocabulary)
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(description)), pad_token=PAD
    ), quantities


def _add_quantities(pieces: Counter[str], vocabulary: dict[str, int]) -> list[Quantity]:
    # Each number is counted in units of its last digit.
    patterns: defaultdict[tuple[str, int, str], list[int]] = defaultdict(list)
    for piece, count in pieces.items():
        if found := NUMBERED.fullmatch(piece):
            before, whole, decimals, after = found.groups("")
            patterns[before, len(decimals), after] += [int(whole + decimals)] * count
    quantities = []
    room = MOST_NUMBER_TOKENS
    for (before, places, after), seen in sorted(patterns.items(), key=lambda item: -len(item[1]))[:MOST_PATTERNS]:
        step = math.gcd(*set(seen)) or 1
        span = range(0, math.ceil(max(seen) * HEADROOM) + step, step)
        if len(seen) < LEAST_COUNT or len(span) > min(MOST_VALUES, room):
            continue
        room -= len(span)
        values = [units / 10**places for units in span]
        ids = [vocabulary.setdefault(f"{before}{value:.{places}f}{after}", len(vocabulary)) for value in values]
        quantities.append(Quantity(ids, values, [units / 10**places for units in seen]))
    return quantities
