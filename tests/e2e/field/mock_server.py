"""A small HTTP server on loopback that records its requests."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from harness import free_port


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes


class MockServer:
    """`answer` gives a status and a body, which is sent as JSON."""

    def __init__(self, answer: Callable[[Request], tuple[int, object]]) -> None:
        self.requests: list[Request] = []
        requests, port = self.requests, free_port()

        class Handler(BaseHTTPRequestHandler):
            def respond(self) -> None:
                sent = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = Request(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, sent)
                requests.append(request)
                status, body = answer(request)
                content = json.dumps(body).encode()
                self.send_response_only(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(content)))
                self.send_header("connection", "close")
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_DELETE = respond

        self.url = f"http://127.0.0.1:{port}"
        self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self._server.socket.listen(128)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
