"""Posting to one server, over connections that stay open. Nothing is retried or redirected."""

import ipaddress
import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi
import urllib3

from scorecheck.errors import UsageError


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _proxy_for(url: str) -> str | None:
    """As the environment has it. No proxy can reach this machine's own servers."""
    parts, proxies = urlsplit(url), getproxies()
    if is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


class Connections:
    def __init__(self, url: str, headers: Mapping[str, str], timeout: float, most: int) -> None:
        self.headers, self.url = dict(headers), url
        how: dict[str, Any] = {
            "maxsize": most,
            "retries": False,
            "timeout": urllib3.Timeout(connect=min(30, timeout), read=timeout),
        }
        if url.startswith("https:"):
            how["ssl_context"] = context = ssl.create_default_context()
            context.load_verify_locations(certifi.where())  # some Pythons come with none
        self.pool: Any
        if proxy := _proxy_for(url):
            parts = urlsplit(proxy)
            if parts.scheme not in ("http", "https"):
                hint = "Name an HTTP proxy in HTTPS_PROXY, or the server in NO_PROXY."
                raise UsageError(f"A {parts.scheme} proxy cannot be used.", hint)
            login = parts.username and unquote(f"{parts.username}:{parts.password or ''}")
            greeting = urllib3.make_headers(proxy_basic_auth=login or None)
            address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
            self.pool = urllib3.ProxyManager(address, proxy_headers=greeting, **how)
        else:
            self.pool, self.url = urllib3.connection_from_url(url, **how), urlsplit(url).path

    def post(self, path: str, body: bytes) -> urllib3.BaseHTTPResponse:
        response: urllib3.BaseHTTPResponse = self.pool.urlopen(
            "POST", self.url + path, body=body, headers=self.headers, redirect=False
        )
        return response

    def close(self) -> None:
        self.pool.__exit__(None, None, None)
