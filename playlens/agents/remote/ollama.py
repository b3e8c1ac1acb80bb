"""Where a user's Ollama listens."""

import ipaddress
import os
import re
from contextlib import suppress

DEFAULT_PORTS = {"": "11434", "http": "80", "https": "443"}
# A server may listen on every address, but a client has to pick one.
LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def ollama_url(target: str) -> str:
    """The chat address for `NAME#OPTIONS`, with OLLAMA_HOST read as Ollama reads it."""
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
