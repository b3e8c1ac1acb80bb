"""A remote agent's address, with its options and secrets."""

import ipaddress
import os
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from playlens.errors import InputError, shorten, unknown
from playlens.redaction import shareable

JEV_KEY, JEV_HOST = "TYPESAFE_API_KEY", "api.typesafe.ai"
TUNING = ("limit", "timeout", "rpm")
OPTIONS = ("model", "key_env", *TUNING)

DEFAULT_PORTS = {"": "11434", "http": "80", "https": "443"}
# A server may listen on every address, but a client has to pick one.
LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    """`URL#model=NAME&key_env=VAR&limit=N&timeout=SECONDS&rpm=N`, taken apart."""

    #: Without its password or query, so fit to record.
    url: str
    public: str
    model: str | None
    limit: int
    timeout_s: float
    rpm: float | None
    key: str | None = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)
    query: dict[str, str] = field(repr=False)

    def sign(self, request: Any) -> None:
        """Send the URL's login, unless there is a key: the header has room for one of them."""
        if self.login and not self.key:
            request.headers["Authorization"] = f"Basic {self._basic}"

    @property
    def _basic(self) -> str:
        return b64encode(":".join(self.login or ()).encode()).decode()

    @property
    def secrets(self) -> tuple[str, ...]:
        """The key, the login, and every value of the query, since any of those may be a key."""
        secrets = list(self.query.values())
        if self.key:
            secrets.append(self.key)
        if self.login:
            user, password = self.login
            secrets += [password or user, self._basic]
        return tuple(secrets)

    def scrub(self, text: str) -> str:
        """Return a server's words as one line that is fit to keep. Servers quote what they were sent in errors."""
        return shorten(shareable(text, self.secrets), 240)


def secrets_of_address(text: str) -> list[str]:
    """Return the login and the query of an agent's address, even of one that cannot be read."""
    login, at, rest = text.rpartition("://")[2].rpartition("@")
    query = rest.partition("#")[0].partition("?")[2]
    has_login = bool(at) and (":" in login or "://" in text)
    return [secret for secret in (login if has_login else "", query) if secret]


def without_tuning(spec: str) -> str:
    """How fast an agent is asked is no part of who it is, so a run can go on at another pace."""
    name, _, options = spec.partition("#")
    kept = [option for option in options.split("&") if option and option.partition("=")[0] not in TUNING]
    return f"{name}#{'&'.join(kept)}" if kept else name


def parse_address(text: str, default_timeout_s: float, key_env: str | None = None, rpm: float | None = None) -> Address:
    try:
        parts = urlsplit(text.strip())
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    # After a password with / or # in it, the real host looks like part of the path or the options.
    if not host or parts.scheme not in ("http", "https") or "@" in parts.path + parts.fragment.partition("=")[0]:
        raise InputError(
            "cannot read the agent's address. Write it like http://127.0.0.1:8000#model=NAME, "
            "and percent-encode a password."
        )
    options = {name: unquote(value) for name, _, value in (p.partition("=") for p in parts.fragment.split("&") if p)}
    for name in options.keys() - set(OPTIONS):
        raise unknown("agent option", name[:12], OPTIONS)
    if options.get("key_env") == JEV_KEY and host != JEV_HOST and not key_env:
        raise InputError(f"{JEV_KEY} is sent to Jev only. Put this server's key in another variable.")
    key = None
    if variable := options.get("key_env", key_env):
        key = os.environ.get(variable, "").strip()
        if not (key and key.isascii() and key.isprintable() and " " not in key):
            # Someone who pasted the key itself after key_env= must not see it echoed.
            named = variable if variable.isidentifier() and variable.isupper() else "that key_env names"
            raise InputError(f"the environment variable {named} holds no usable key. Set it to the key.")
    try:
        limit, timeout_s = int(options.get("limit", 8)), float(options.get("timeout", default_timeout_s))
    except ValueError:
        limit = timeout_s = 0
    if not (1 <= limit <= 256 and 0 < timeout_s <= 3600):
        raise InputError("cannot use the agent's limit or timeout. Write limit=1 to 256, and timeout in seconds.")
    if "rpm" in options:
        rpm = float(options["rpm"]) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", options["rpm"]) else 0
        if rpm < 0.1:
            raise InputError("cannot use the agent's rpm. Write the requests allowed in a minute, such as rpm=500.")
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    public = without_tuning(f"{url}#{parts.fragment}")
    return Address(url, public, options.get("model"), limit, timeout_s, rpm, key, login, dict(parse_qsl(parts.query)))


def ollama_url(target: str) -> str:
    """Return the chat address for `NAME#OPTIONS`, with OLLAMA_HOST read as Ollama reads it."""
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'").strip()
    scheme, _, rest = ("https://ollama.com" if given == "ollama.com" else given).rpartition("://")
    place, _, path = rest.partition("/")
    login, at, place = place.rpartition("@")
    split = re.fullmatch(r"(\[.*\]|[^:]*):([^:\]]*)", place)
    host, port = (split[1], split[2]) if split else (place, "")
    if not (port.isascii() and port.isdigit() and int(port) <= 65535):
        port = DEFAULT_PORTS.get(scheme, DEFAULT_PORTS[""])
    with suppress(ValueError):
        host = str(ipaddress.ip_address(host.strip("[]")))
    host = LOOPBACK.get(host, host)
    root = f"{scheme or 'http'}://{login}{at}{f'[{host}]' if ':' in host else host}:{port}/{path}".rstrip("/")
    name, _, options = target.partition("#")
    return f"{root.removesuffix('/v1')}/v1#model={name}" + (f"&{options}" if options else "")
