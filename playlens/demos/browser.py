"""Plays a demo that is a web page, and prints the page's text.

It is run as a script, in the place of a demo's command. It imports nothing of playlens, to start quickly.
"""

import argparse
import asyncio
import base64
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from playwright.async_api import APIRequestContext, Browser, Error, Page, Playwright, Route, async_playwright

#: A file's folder is served from here, since modules and `fetch` do not work from a file.
FOLDER = "http://demo.localhost"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
SIZE: Any = {"width": 960, "height": 720}
#: A page is finished once it has not called for so long: the first if its text stands still too.
STILL_S, SILENT_S = 2, 10
SERVER_S, CLICK_S, LOOK_EVERY_S = 120, 10, 0.1
FILM_S, FILM_RATE = 10, 10
# xorshift128, with its first draws thrown away, since near seeds begin alike.
SEEDED = """(seed => {
  let [a, b, c, d] = [seed ^ 0x9e3779b9, 0x243f6a88, 0xb7e15162, Math.imul(seed, 0x85ebca6b)];
  Math.random = () => {
    const t = a ^ (a << 11);
    [a, b, c] = [b, c, d];
    d = d ^ (d >>> 19) ^ t ^ (t >>> 8);
    return (d >>> 0) / 2 ** 32;
  };
  for (let i = 0; i < 64; i++) Math.random();
})"""


class Visit:
    def __init__(self, options: argparse.Namespace, ours: APIRequestContext) -> None:
        self._options, self._ours = options, ours
        self._hosts = os.environ.get("PLAYLENS_REDIRECT", "").split()
        self._file = None if re.match("https?://", options.page) else Path(options.page)
        self.address = f"{FOLDER}/{quote(self._file.name)}{options.query}" if self._file else options.page

    async def route(self, route: Route) -> None:
        request, url = route.request, urlsplit(route.request.url)
        # The page may close while a call is held.
        with suppress(Error):
            if self._is_ours(request.method, request.url, request.post_data_buffer or b""):
                headers = {name: value for name, value in request.headers.items() if name.startswith("content-")}
                given = await self._ours.fetch(
                    url.path, method=request.method, headers=headers, data=request.post_data_buffer, timeout=0
                )
                allowed = {"access-control-allow-origin": request.headers.get("origin", "*")}
                allowed |= {"access-control-allow-credentials": "true", "access-control-expose-headers": "*"}
                await route.fulfill(response=given, headers=given.headers | allowed)
            elif self._file and request.url.startswith(f"{FOLDER}/"):
                folder = self._file.parent.resolve()
                path = Path(os.path.normpath(folder / unquote(url.path).lstrip("/")))
                found = path.is_relative_to(folder) and path.is_file()
                await (route.fulfill(path=path) if found else route.fulfill(status=404))
            else:
                await route.continue_()

    def _is_ours(self, method: str, address: str, body: bytes) -> bool:
        url = urlsplit(address)
        own = url.netloc == urlsplit(self.address).netloc
        if url.hostname in self._hosts or url.netloc in self._hosts or address.startswith(f"{self._options.url}/"):
            return method == "POST" or not own
        # The page's own server may add help, so it has to be the one that asks us.
        if own and self._options.server:
            return False
        with suppress(ValueError):
            fields = json.loads(body)
            asks = isinstance(fields, dict) and "questions" in fields
            return method == "POST" and asks and not fields.keys().isdisjoint(["state", "stateParts", "input"])
        return False

    async def final_text(self, page: Page) -> str:
        text, changed, started = "", time.monotonic(), time.monotonic()
        while True:
            status = await (await self._ours.get(self._options.status)).json()
            # A page may be loading itself again.
            with suppress(Error):
                now = "\n".join([await frame.evaluate("document.body?.innerText ?? ''") for frame in page.frames])
                text, changed = now, changed if now == text else time.monotonic()
            idle_s = min(status["idle_s"], time.monotonic() - started)
            still = min(idle_s, time.monotonic() - changed) >= STILL_S
            ended = (
                (still or idle_s >= SILENT_S) and not self._options.endless if status["calls"] else idle_s >= SILENT_S
            )
            if status["over"] or ended:
                return text
            await asyncio.sleep(LOOK_EVERY_S)


async def film(page: Page, frames: dict[int, bytes]) -> None:
    """Keep the last picture of each tenth of a second, by its number."""
    session, started = await page.context.new_cdp_session(page), time.monotonic()

    async def keep(frame: dict[str, Any]) -> None:
        if (seconds := time.monotonic() - started) < FILM_S:
            frames[int(seconds * FILM_RATE)] = base64.b64decode(frame["data"])
            with suppress(Error):
                await session.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    session.on("Page.screencastFrame", keep)
    await session.send("Page.startScreencast", {"format": "jpeg", "quality": 70, "maxWidth": 640, "maxHeight": 480})


async def launch(playwright: Playwright) -> Browser:
    own = playwright.chromium.executable_path
    if not (path := own if Path(own).exists() else next(filter(None, map(shutil.which, BROWSERS)), None)):
        sys.exit("There is no Chromium. Install it, or run: playwright install chromium")
    return await playwright.chromium.launch(executable_path=path)


def start_server(command: list[str], address: str) -> None:
    """The audit ends it, with all else that a run started."""
    url = urlsplit(address)

    def listens() -> bool:
        with (
            suppress(OSError),
            socket.create_connection((url.hostname, url.port or (443 if url.scheme == "https" else 80)), 1),
        ):
            return True
        return False

    if listens():
        sys.exit(f"Something already listens at {url.netloc}, and would not ask us. Stop it, or leave --run out.")
    server, started = subprocess.Popen(command, stdout=sys.stderr), time.monotonic()
    while not listens():
        if server.poll() or time.monotonic() - started > SERVER_S:
            sys.exit(f"The page's server did not come up at {url.netloc}. Check --run and --page.")
        time.sleep(LOOK_EVERY_S)


async def play(options: argparse.Namespace) -> None:
    frames: dict[int, bytes] = {}
    async with async_playwright() as playwright:
        visit = Visit(options, await playwright.request.new_context(base_url=options.url))
        context = await (await launch(playwright)).new_context(viewport=SIZE, service_workers="block")
        await context.add_init_script(f"{SEEDED}({options.seed})")
        await context.route(lambda address: True, visit.route)
        page = await context.new_page()
        page.on("console", lambda message: print(message.text, file=sys.stderr))
        page.on("pageerror", lambda error: print(error, file=sys.stderr))
        # Such a page asks for a key, and any will do.
        page.on("dialog", lambda dialog: dialog.accept(os.environ["TYPESAFE_API_KEY"]))
        await page.goto(visit.address)
        if options.film:
            await film(page, frames)
        for selector in options.click:
            try:
                await page.locator(selector).first.click(timeout=CLICK_S * 1000)
            except Error:
                sys.exit(f"Nothing that matches {selector} could be clicked. Change --click.")
        sys.stdout.buffer.write((await visit.final_text(page)).encode(errors="replace") + b"\n")
    if options.film:
        with zipfile.ZipFile(options.film, "w") as archive:
            for number, picture in frames.items():
                archive.writestr(f"{number:03}.jpg", picture)


if __name__ == "__main__":
    given = argparse.Namespace(**json.loads(sys.argv[1]))
    if given.server:
        start_server(given.server, given.page)
    try:
        asyncio.run(play(given))
    except Error as error:
        sys.exit(f"The browser failed: {error.message.splitlines()[0]}")
