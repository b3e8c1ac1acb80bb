"""Commands, written so that the user can paste them into their own shell."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping

WINDOWS = sys.platform == "win32"


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted_for_windows, words)) if WINDOWS else shlex.join(words)


def setting_variables(variables: Mapping[str, str]) -> str:
    """On Windows this is for PowerShell, since it and cmd have no form in common."""
    if WINDOWS:
        return "; ".join(f"$env:{name}='{value}'" for name, value in variables.items())
    return shlex.join(["export", *(f"{name}={value}" for name, value in variables.items())])


def _quoted_for_windows(word: str) -> str:
    """Quote for both cmd and PowerShell. `subprocess.list2cmdline` would leave the & of an agent's options bare."""
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    # A backslash is an escape only before a quote, and that includes the closing one.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
