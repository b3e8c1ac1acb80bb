"""Choosing between the window and the browser."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from playlens.errors import check_range
from playlens.live.front import Front, in_front

LOOPBACK = "127.0.0.1"


@contextmanager
def open_front(caption: str, web: bool, port: int | None, host: str) -> Iterator[Front]:
    """Naming a port or a host asks for the browser, and so does having no display."""
    if port is not None:
        check_range("--port", port, 0, 65535)
    with ExitStack() as stack:
        front = None if web or port is not None or host != LOOPBACK else _window(stack, caption)
        if front is None:
            from playlens.web.front import open_page

            front = stack.enter_context(open_page(host, port))
        with in_front(front):
            yield front


def _window(stack: ExitStack, caption: str) -> Front | None:
    from playlens.window.display import NoDisplay, open_display
    from playlens.window.front import Window

    try:
        return Window(stack.enter_context(open_display(caption)))
    except NoDisplay:
        return None
