"""TLS and proxies, with every server and proxy on loopback."""

import socket
import socketserver
import ssl
import threading
from contextlib import suppress

import pytest
import trustme
from helpers import ONCE
from servers import Server, sums

import scorecheck
from scorecheck.models import connection


@pytest.fixture
def secure(tmp_path):
    """A server with a certificate of our own making, and the file that vouches for it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with Server(tls=context) as server:
        yield server, str(tmp_path / "authority.pem")


def run(server, store):
    return scorecheck.run(items=sums(3), model="openai:m", base_url=server.url, store=store, **ONCE)


def test_a_certificate_must_be_trusted(secure, store, monkeypatch):
    server, authority = secure
    with pytest.raises(scorecheck.UsageError, match="certificate verify failed"):
        run(server, store)
    assert server.seen == []
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    run(server, store)
    assert len(server.seen) == 3


def test_a_proxy_tunnels_to_any_server_but_a_local_one(secure, tmp_path, monkeypatch):
    (server, authority), greetings = secure, []

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            greetings.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            with socket.create_connection(server.server_address) as onward:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=pump, args=(onward, self.request), daemon=True).start()
                pump(self.request, onward)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://me:pw@127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("SSL_CERT_FILE", authority)
        run(server, tmp_path / "direct")
        assert greetings == []
        monkeypatch.setattr(connection, "is_loopback", lambda url: False)
        run(server, tmp_path / "tunnelled")
        proxy.shutdown()
    assert greetings[0].startswith(f"CONNECT 127.0.0.1:{server.server_port} ")
    assert "Basic bWU6cHc=" in greetings[0]
    assert len(server.seen) == 6
    assert "proxy-authorization" not in server.headers[-1]
