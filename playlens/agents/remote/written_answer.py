"""The option that a model's text chooses. Only a plain statement counts, since a mention is no choice."""

import re
from collections.abc import Mapping

MARKUP = re.compile(r"[*`\"“”$#{}]|\\boxed|</?answer>|(?<!\w)['_]|['_](?!\w)")
INTRODUCTION = (
    r"(?:(?:so|therefore|thus|sure|ok|okay),? )?"
    r"(?:(?:(?:the|my) )?(?:(?:best|correct|right|final|safest) )?(?:option|answer|choice|action|move)"
    r"(?: here)?(?:(?: is| would be):?\s+|:\s*)"
    r"|i(?: would| will|'d|'ll)? (?:(?:choose|pick|select|go with) )?)"
)
DOUBT = re.compile(r"(?i)\b(?:no|not|actually|but|however|instead|hmm|maybe|or|though|avoid|fatal|worst)\b|n't|\?")


def option_chosen(text: str, labelled: Mapping[str, str], descriptions: Mapping[str, str]) -> str | None:
    """`labelled` gives each label's option. None unless the text states one option, and does not go back on it."""
    text = MARKUP.sub("", text.replace("’", "'")).strip()
    stated = {
        option: found
        for label, option in labelled.items()
        if (found := _statement(label, option, descriptions[option]).search(text))
    }
    if len(stated) != 1:
        return None
    ((chosen, found),) = stated.items()
    afterwards = text[found.end() :]
    others = "|".join(rf"{_label(label)}\b|{_name(option)}" for label, option in labelled.items() if option != chosen)
    return None if DOUBT.search(afterwards) or re.search(rf"(?i)\b(?:{others})", afterwards) else chosen


def _statement(label: str, option: str, description: str) -> re.Pattern[str]:
    mark, name = rf"[(\[]?{_label(label)}[)\]]?", _name(option)
    echo = rf"(?:: {re.escape(MARKUP.sub('', ' '.join(description.split())).rstrip('.'))})?"
    both = rf"{mark}[.:,]?(?: [-–—])? \(?{name}\)?{echo}"
    # A level's name is a number, which could be taken for another level's label.
    alone = "(?!)" if option.isdigit() else name
    which = rf"(?:(?:option|number|letter) )?(?:{both}|{mark}|(?:to )?{alone})"
    # After a colon, a line may be one case among several.
    begins, ends = (
        r"(?:^|(?<=[^:\s]\n)|(?<=[^:\s]\n\n)|(?<=[.!] ))",
        r"(?: now| here)?(?:[.!](?=\s|$)| *(?=\n|$)|,? because\b)",
    )
    # Among other text, an option that stands bare may be an item of a list, unless it is a label that comes first.
    return re.compile(rf"(?i){begins}{INTRODUCTION}{which}{ends}|^{which}[.!]?$|^{mark}(?=\n\n)")


def _label(label: str) -> str:
    return f"0*{label.lstrip('0')}" if label.isdigit() else f"(?-i:{label})"


def _name(option: str) -> str:
    return "[_ ]".join(map(re.escape, option.split("_")))
