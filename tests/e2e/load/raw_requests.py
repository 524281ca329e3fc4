"""Requests on bare sockets, for clients that stop halfway."""

import resource
import socket
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from harness import Client
from harness.sigv4 import sign


def head(method: str, path: str, headers: Mapping[str, object]) -> bytes:
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode()


def signed(client: Client, method: str, path: str, body: bytes = b"") -> bytes:
    headers = sign(client.key, method, path, {"host": client.host}, body)
    return head(method, path, headers | {"content-length": len(body)}) + body


def sent(client: Client, request: bytes) -> socket.socket:
    """A connection that has sent as much of the request as the frontend takes, and leaves the reply with it."""
    address = urlsplit(client.url)
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    # Small segments keep the frontend's send buffer small too.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
    connection.settimeout(60)
    connection.connect((address.hostname, address.port))
    with suppress(ConnectionError):
        connection.sendall(request)
    return connection


def has_begun_to_answer(connection: socket.socket) -> bool:
    """Waits for the first byte of a reply, and leaves it unread. False if the frontend hangs up instead."""
    with suppress(ConnectionError):
        return bool(connection.recv(1, socket.MSG_PEEK))
    return False


def allow_many_connections() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
