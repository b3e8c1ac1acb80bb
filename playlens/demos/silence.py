"""Why a demo never called our server, guessed from its source."""

import re
from pathlib import Path

from playlens.demos.demo import Demo
from playlens.demos.program import URL
from playlens.demos.sources import sources_of

MOST_FILES, MOST_BYTES = 100, 2**20
_ADDRESS = re.compile(r"https?://([\w.-]+(?::\d+)?)([^\s\"'`<>]*)")
_MODELS_ADDRESS = re.compile(r"systemone|typesafe|decision|openrouter|ai-gateway|jev|laya", re.IGNORECASE)
_GIVEN_ADDRESS = re.compile(r"(?i:base_?url|endpoint|api_?url)\W{1,6}https?://([\w.-]+(?::\d+)?)")
_VARIABLE = re.compile(r"(?:environ(?:\.get)?|getenv|process\.env)\W{1,3}(\w*(?:URL|ENDPOINT|BASE|HOST|SERVER)\w*)")
_FLAG = re.compile(r"[\"'](--[\w-]*(?:url|endpoint|server|api-base)[\w-]*)")
_IMPORTS_A_MODEL = re.compile(r"^\s*(?:import|from) (?:laya|strands_decider)\b", re.MULTILINE)
_IS_A_PAGE = re.compile(r"<script|document\.(?:getElement|querySelector)")
ANYTHING = (
    "If it has its server's address written in, add --redirect HOST. If it takes one, put {url} in the command. "
    "If it is a web page, use --page."
)


def likely_remedy(demo: Demo) -> str:
    words, redirected = demo.words, demo.redirect
    if not words:
        return "A page that asks through a server of its own needs that server's command as --run."
    source, typed = "\n".join(map(_text_of, sources_of(words)[:MOST_FILES])), " ".join(words)
    hosts = [found[1] for found in _ADDRESS.finditer(source) if _MODELS_ADDRESS.search(found[0])]
    hosts += _GIVEN_ADDRESS.findall(source) + ["ai-gateway.vercel.sh"] * ("experimental_decide" in source)
    remedies = []
    if _IS_A_PAGE.search(source) and not demo.page:
        remedies.append("it is a web page: add --page with its file or address")
    if URL not in typed:
        names = [name for name in _VARIABLE.findall(source) if name != "TYPESAFE_BASE_URL"]
        remedies += [f"it reads the address from {name}: begin the command with {name}={URL}" for name in names[:1]]
        remedies += [
            f"it takes the address from {flag}: add {flag} {URL} to the command" for flag in _FLAG.findall(source)[:1]
        ]
    hosts = [host for host in hosts if host.lower() not in redirected and host.partition(":")[0] not in redirected]
    remedies += [f"it has {host} written in: add --redirect {host}" for host in hosts[:1]]
    if (redirected or _IMPORTS_A_MODEL.search(source)) and {"-S", "-I", "-E"}.intersection(words):
        remedies.append("it can only be reached from inside: run Python without -S, -I and -E")
    return f"By its source, {'; or '.join(remedies)}." if remedies else ANYTHING


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(MOST_BYTES)
    except OSError:
        return ""
