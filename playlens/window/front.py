"""The window, as `play` and `watch` use it."""

from pathlib import Path

from playlens.live.session import Session
from playlens.live.viewing import Viewing
from playlens.window.controls import waiting_picture
from playlens.window.display import Display
from playlens.window.live import LiveWindow
from playlens.window.viewer import Viewer


class Window:
    def __init__(self, display: Display) -> None:
        self._display = display

    @property
    def closed(self) -> bool:
        return self._display.closed

    @closed.setter
    def closed(self, closed: bool) -> None:
        self._display.closed = closed

    def show_waiting(self, message: str, detail: str, seconds: float) -> None:
        self._display.poll()
        self._display.show(waiting_picture(self._display.size, message, detail, seconds))

    def play(self, session: Session) -> None:
        LiveWindow(self._display, session).run()

    def watch(self, viewing: Viewing, folder: Path) -> None:
        Viewer(self._display, viewing, folder).run()
