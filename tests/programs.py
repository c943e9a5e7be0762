"""Starting real programs on loopback, and stopping them."""

import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path


def installed(name):
    return str(Path(sys.executable).with_name(name))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.002)


@contextmanager
def started(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*map(str, command)], **quiet | options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def serving(*command):
    """Gives the address of a server that takes --host and --port, once it is healthy."""
    port = free_port()

    def healthy():
        assert process.poll() is None, f"{command[0]} ended with status {process.returncode}"
        time.sleep(0.1)
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False

    with started(*command, "--host", "127.0.0.1", "--port", port) as process:
        until(healthy)
        yield f"http://127.0.0.1:{port}/v1"
