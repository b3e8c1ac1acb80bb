"""In a demo's own Python: its HTTP clients reach the audit's server in place of some hosts, and so need no TLS."""

from __future__ import annotations

import socket
from importlib.abc import Loader
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit


class Redirecting(Loader):
    def __init__(self, loader: Any, server: str, hosts: list[str]) -> None:
        self._loader, self._server, self._hosts = loader, server, hosts

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[union-attr]
        self._loader.exec_module(module)
        redirect(module, self._server, self._hosts)


def redirect(module: Any, server: str, hosts: list[str]) -> None:
    ours = urlsplit(server)

    def is_named(host: str, port: int | None) -> bool:
        return host.lower() in hosts or f"{host.lower()}:{port}" in hosts

    def connecting(usual: Any) -> Any:
        def connect(self: Any) -> None:
            if not is_named(self.host, self.port):
                return usual(self)
            timeout = self.timeout if isinstance(self.timeout, (int, float)) else None
            self.sock = socket.create_connection((ours.hostname, ours.port or 0), timeout)
            self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # Or urllib3 would warn of a certificate.
            self.is_verified = True
            return None

        return connect

    def handling(usual: Any) -> Any:
        def handle(self: Any, request: Any) -> Any:
            url = request.url
            if is_named(url.host, url.port or {"https": 443}.get(url.scheme, 80)):
                request.url = url.copy_with(scheme="http", host=ours.hostname, port=ours.port)
            return usual(self, request)

        return handle

    if module.__name__.startswith("httpx"):
        module.HTTPTransport.handle_request = handling(module.HTTPTransport.handle_request)
        module.AsyncHTTPTransport.handle_async_request = handling(module.AsyncHTTPTransport.handle_async_request)
    else:
        for connection in (module.HTTPConnection, getattr(module, "HTTPSConnection", module.HTTPConnection)):
            connection.connect = connecting(connection.connect)
