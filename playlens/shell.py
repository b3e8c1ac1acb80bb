"""A command, quoted so that the user can paste it into their own shell."""

import re
import shlex
import sys
from collections.abc import Iterable

WINDOWS = sys.platform == "win32"


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted_for_windows, words)) if WINDOWS else shlex.join(words)


def _quoted_for_windows(word: str) -> str:
    """Quote for both cmd and PowerShell. `subprocess.list2cmdline` would leave the & of an agent's options bare."""
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    # A backslash is an escape only before a quote, and that includes the closing one.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
