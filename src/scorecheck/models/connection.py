"""Posting to one server, over connections that stay open. Nothing is retried or redirected."""

import base64
import ipaddress
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi

from scorecheck.core.errors import UsageError

IDLE = 2.0  # seconds; many servers hang up on a connection after five


class Unreachable(OSError):
    """No connection was made, so nothing was sent."""


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # names in lower case
    text: str


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _proxy_for(url: str) -> SplitResult | None:
    """The proxy that the environment names. None can reach this machine's own servers."""
    parts, proxies = urlsplit(url), getproxies()
    name = proxies.get(parts.scheme) or proxies.get("all")
    if not name or is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxy = urlsplit(name if "://" in name else f"http://{name}")
    if proxy.scheme != "http":
        hint = "Name an http:// proxy in HTTPS_PROXY, or the server in NO_PROXY."
        raise UsageError(f"A {proxy.scheme} proxy cannot be used.", hint)
    return proxy


class Connections:
    """Safe in threads: each request takes a connection, and puts it back."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        self.server, self.proxy, self.timeout = urlsplit(url), _proxy_for(url), timeout
        self.headers, self.login = dict(headers), dict[str, str]()
        self.prefix, self.context = quote(self.server.path, safe="/%:@"), None
        self.idle: list[tuple[HTTPConnection, float]] = []
        if self.proxy and self.proxy.username:
            pair = unquote(f"{self.proxy.username}:{self.proxy.password or ''}").encode()
            self.login = {"proxy-authorization": f"Basic {base64.b64encode(pair).decode()}"}
        if self.server.scheme == "https":
            self.context = ssl.create_default_context()
            self.context.load_verify_locations(certifi.where())  # some Pythons come with none
        elif self.proxy:
            self.prefix, self.headers = url, self.headers | self.login

    def _take(self) -> HTTPConnection:
        with suppress(IndexError):
            while True:
                connection, since = self.idle.pop()
                if time.monotonic() - since < IDLE:
                    return connection
                connection.close()
        first = self.proxy or self.server
        port = first.port or (443 if first.scheme == "https" else 80)
        address, patience = (str(first.hostname), port), min(30, self.timeout)
        if self.context is None:
            connection = HTTPConnection(*address, timeout=patience)
        else:
            connection = HTTPSConnection(*address, timeout=patience, context=self.context)
            if self.proxy:
                connection.set_tunnel(self.server.netloc, headers=self.login)
        try:
            connection.connect()
        except OSError as error:
            connection.close()
            raise Unreachable(error.strerror or error) from None
        connection.sock.settimeout(self.timeout)
        return connection

    def post(self, path: str, body: bytes) -> Response:
        connection, reusable = self._take(), False
        try:
            connection.request("POST", self.prefix + path, body, self.headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
            reusable = response.status == 200 and connection.sock is not None
        finally:
            if reusable:
                self.idle.append((connection, time.monotonic()))
            else:
                connection.close()
        return Response(response.status, {k.lower(): v for k, v in response.getheaders()}, text)

    def close(self) -> None:
        while self.idle:
            self.idle.pop()[0].close()
