"""Finding secrets, and taking them out of any text that is printed, stored or handed to someone else's program."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, quote_plus

STARS = "***"
#: Stands in for a key where a program must be given one. The client libraries refuse to start without.
NO_KEY = "no-key"

#: A name looks like a secret's if one of its words is among these, or ends in one of the next.
SECRET_WORDS = {"key", "pass", "pat", "auth", "authorization", "cookie", "credential", "credentials", "passphrase"}
SECRET_ENDINGS = ("token", "secret", "password", "passwd", "apikey")
#: Unless its last word says that it holds something about the secret, as `key_env` and `HF_TOKEN_PATH` do.
ABOUT_A_SECRET = {"env", "file", "path", "dir", "url", "name", "type", "mode", "limit"}
#: Games have keys and tokens too. With one of these in its name, even a plain word is taken for a secret.
_SURELY_SECRET = re.compile(r"api|access|auth|secret|passw", re.IGNORECASE)

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PLAIN_WORD = re.compile(r"[^\W\d]{1,11}")
#: A value such as these would be found all over a text.
_TRIVIAL = re.compile(rf".{{0,3}}|[\d.,/%+-]{{1,7}}|true|false|none|null|{NO_KEY}|\{{\w+\}}.*", re.IGNORECASE)

_NAME = r"[\w.-]{0,60}?(?:key|token|secret|pass|auth|cookie|credential)[\w.-]{0,40}"
_VALUE = r"""["']?(?:(?:Bearer|Basic) )?(?P<secret>[^\s"'&,;#-][^\s"'&,;#]*)"""
_LOGIN = re.compile(r"://(?P<secret>[^/?#\s]+)@")
_PATTERNS = (
    _LOGIN,
    re.compile(rf"""(?<![\w.-])(?P<name>{_NAME})["']? ?[=:] ?{_VALUE}""", re.IGNORECASE),
    re.compile(rf"""(?<![^\s"'])(?P<name>-{_NAME}) {_VALUE}""", re.IGNORECASE),
    re.compile(r"\bBearer (?P<secret>[\w.~+/=-]+)"),
    # The beginnings that well-known vendors give their keys.
    re.compile(r"(?<![\w-])(?P<secret>(?:sk|pplx)-[\w-]{6,}|(?:hf_|ghp_|gsk_|AIza)[A-Za-z0-9]{20}[\w-]*)"),
)


def redact(text: str, secrets: Iterable[str] = (), *, guess: bool = True, mask: str = STARS) -> str:
    """Return `text` with `mask` in place of each of `secrets` and, with `guess`, of whatever else looks like one."""
    spellings = {
        spelling
        for secret in secrets
        if not _TRIVIAL.fullmatch(secret)
        for spelling in (secret, quote(secret), quote(secret, safe=""), quote_plus(secret))
    }
    # The longest goes first, since one secret may hold another.
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, mask)
    if guess:
        for pattern in _PATTERNS:
            text = pattern.sub(lambda match: _masked(match, mask), text)
    return text


def shareable(text: str, secrets: Iterable[str] = ()) -> str:
    """Return `text` as a folder that users publish may hold it: with no secret, and without their home folder."""
    return without_home(redact(text, {*secrets, *environment_secrets()}))


def without_home(text: str) -> str:
    """Return `text` with the user's home folder as `~`, for anything that may be shared."""
    home = str(Path.home())
    if len(home) <= 1:
        return text
    # JSON doubles the backslashes of Windows.
    for spelling in {home, home.replace("\\", "\\\\")}:
        if spelling in text:
            text = re.sub(rf"(?:(?<![\w.~-])|(?<=\\[nt])){re.escape(spelling)}(?![\w-]|\.\w)", "~", text)
    return text


def secrets_in(text: str) -> set[str]:
    """Return the values in a text, such as a command, that look like secrets."""
    secrets = set(_logins_in(text))
    for pattern in _PATTERNS:
        secrets.update(match["secret"] for match in pattern.finditer(text) if _is_secret(match))
    return secrets


def is_secret_variable(name: str, value: str) -> bool:
    """Return whether a variable of the environment, or a parameter of an address, looks like a secret."""
    return _is_secret_name(name) and not _TRIVIAL.fullmatch(value.strip())


def environment_secrets() -> set[str]:
    """Return the secrets in this process's variables that could not be mistaken for ordinary words."""
    secrets: set[str] = set()
    for name, value in os.environ.items():
        secrets.update(_logins_in(value))
        if is_secret_variable(name, value):
            secrets.add(value.strip())
    return unmistakable(secrets)


def unmistakable(secrets: Iterable[str]) -> set[str]:
    """Return those secrets that would not turn up by chance in a game's text or in a path."""
    return {secret for secret in secrets if not _PLAIN_WORD.fullmatch(secret)}


def _is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    if not words or words[-1] in ABOUT_A_SECRET:
        return False
    return any(word in SECRET_WORDS or word.endswith(SECRET_ENDINGS) for word in words)


def _is_secret(match: re.Match[str]) -> bool:
    name, value = match.groupdict().get("name"), match["secret"]
    if name is None:
        return True
    if not is_secret_variable(name, value):
        return False
    return bool(_SURELY_SECRET.search(name)) or not _PLAIN_WORD.fullmatch(value)


def _masked(match: re.Match[str], mask: str) -> str:
    if not _is_secret(match):
        return match[0]
    before = match.string[match.start() : match.start("secret")]
    after = match.string[match.end("secret") : match.end()]
    return before + mask + after


def _logins_in(text: str) -> Iterator[str]:
    """Yield the password of each address in a text, or its user's name where that stands alone, as a token does."""
    for match in _LOGIN.finditer(text):
        user, _, password = match["secret"].partition(":")
        yield password or user
