"""Commands, written so that the user can paste them into their own shell."""

import shlex
import sys
from collections.abc import Iterable, Mapping

import mslex

WINDOWS = sys.platform == "win32"


def command_line(argv: Iterable[str]) -> str:
    """Return the command as one line, quoted for a POSIX shell or, on Windows, for cmd."""
    return mslex.join(list(argv)) if WINDOWS else shlex.join(argv)


def setting_variables(variables: Mapping[str, str]) -> str:
    """Return a line that sets these variables. On Windows it is for PowerShell."""
    if WINDOWS:
        return "; ".join(f"$env:{name}='{value}'" for name, value in variables.items())
    return shlex.join(["export", *(f"{name}={value}" for name, value in variables.items())])
