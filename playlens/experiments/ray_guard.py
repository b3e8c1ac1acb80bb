"""Keeping a Ray that we start off the network. All use of Ray's private names is here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def without_cloud_lookups() -> Iterator[None]:
    """A head node that starts in here has no API server.

    Even with the dashboard and usage reports off, that server asks the cloud metadata addresses where it
    runs, and Ray has no setting to stop it. If Ray renames the method, this fails before anything starts.
    """
    from ray._private.node import Node

    def start_nothing(node: Any, **settings: Any) -> None:
        node._webui_url = ""

    start, Node.start_api_server = Node.start_api_server, start_nothing
    try:
        yield
    finally:
        Node.start_api_server = start
