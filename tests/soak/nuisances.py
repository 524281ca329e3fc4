"""Clients that misbehave. All that is asked is that the other workloads do not suffer."""

import random
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import urlsplit

from harness import Client, Key, commits
from harness.sigv4 import sign

from .histories import SNAPSHOTS, adding
from .workload import Actor, Workload

TABLES = 3
# Past the frontends' request time-out.
STALL_SECONDS = 40
PAUSE_SECONDS = 20
STALLED_READERS = 150
SLOW_READERS = 10
LARGE_UPLOADS = 10
TINY_UPLOADS = 2_000
UNFINISHED_HEADS = 500
JUNK_TOKEN = {"authorization": "Bearer junk"}


def _head(method: str, path: str, headers: Mapping[str, str]) -> bytes:
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode()


class Nuisances(Workload):
    """Its tally counts connections."""

    def set_up(self) -> None:
        for n in range(TABLES):
            created = self.table(f"t{n}").create().ok()["metadata"]
            self.table(f"t{n}").post("", commits.commit(adding(created, range(1, self.scaled(SNAPSHOTS))))).ok()

    def actors(self) -> list[Actor]:
        crowds: list[tuple[int, Callable[[Client], bytes]]] = [
            (STALLED_READERS, self._load),
            (LARGE_UPLOADS, partial(self._upload, 30 << 20)),
            (TINY_UPLOADS, partial(self._upload, 100)),
            (UNFINISHED_HEADS, self._unfinished_head),
        ]
        stalling = [Actor(partial(self._stall, self.scaled(size), request), PAUSE_SECONDS) for size, request in crowds]
        return [*stalling, *[Actor(self._read_slowly, PAUSE_SECONDS)] * self.scaled(SLOW_READERS)]

    def _path(self) -> str:
        return self.warehouse().path + self.table(f"t{random.randrange(TABLES)}").path

    def _load(self, client: Client) -> bytes:
        assert client.key
        path = self._path()
        return _head("GET", path, sign(client.key, "GET", path, {"host": client.host}))

    def _upload(self, size: int, client: Client) -> bytes:
        """All but the last byte, behind a junk token or the signature of an unknown key."""
        path = self._path()
        credentials = random.choice([JUNK_TOKEN, sign(Key.random(), "POST", path, {"host": client.host}, b"junk")])
        return _head("POST", path, {**credentials, "host": client.host, "content-length": str(size)}) + bytes(size - 1)

    def _unfinished_head(self, client: Client) -> bytes:
        return _head("GET", self._path(), {"host": client.host, "x-padding": "x" * 100_000})[:-4]

    def _send(self, request: Callable[[Client], bytes]) -> socket.socket:
        began = time.monotonic()
        client = self.client()
        address = urlsplit(client.url)
        connection = socket.socket()
        # Or the kernel would take a reply off the frontend's hands.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
        connection.settimeout(2)
        # A frontend may stop reading, or hang up.
        with suppress(OSError):
            connection.connect((address.hostname, address.port))
            connection.sendall(request(client))
        self.tally.answered(began)
        return connection

    def _stall(self, clients: int, request: Callable[[Client], bytes]) -> None:
        with ExitStack() as connections:
            for _ in range(clients):
                if not self.stopping.is_set():
                    connections.enter_context(self._send(request))
            self.stopping.wait(STALL_SECONDS)

    def _read_slowly(self) -> None:
        """At 10 to 500 KiB a second, so some are below the least that a frontend accepts."""
        bytes_a_tick = random.choice([1, 10, 50]) << 10
        deadline = time.monotonic() + STALL_SECONDS
        with self._send(self._load) as connection, suppress(OSError):
            while time.monotonic() < deadline and not self.stopping.wait(0.1) and connection.recv(bytes_a_tick):
                pass
