"""What a frontend has no room for is refused at once with 503 and `Retry-After`, and is not applied."""

import json
import resource
import socket
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import pytest

from e2e.operations.unfinished import Unfinished
from harness import commits, eventually, together, unique_name

MIB = 1 << 20


def assert_shed(reply, what):
    reply.error(503, "ServiceUnavailableException", containing=what)
    assert int(reply.headers["Retry-After"]) > 0


def unfinished_commit(table, name, padding=0):
    body = json.dumps(commits.commit([commits.set_properties({name: "set"})])).encode() + b" " * padding
    return Unfinished(table.warehouse.client, "POST", table.warehouse.path + table.path, body)


def marks(table):
    return {name for name, value in table.metadata()["properties"].items() if value == "set"}


def test_requests_past_the_limit_are_shed_while_probes_and_those_admitted_go_on(make_standalone, minio, proxy):
    server = make_standalone(unique_name("w"), minio=minio, flags={"--max-requests": 2, **proxy.flags})
    first, second, third = (server.warehouse().create_table(name=f"t{n}") for n in range(3))

    def writes_metadata(call):
        return call.method == "PUT" and call.location.endswith(".metadata.json")

    @contextmanager
    def both_places_taken(name):
        proxy.calls.clear()
        with ExitStack() as stack:
            requests = [stack.enter_context(unfinished_commit(table, name)) for table in (first, second)]
            with proxy.holding(writes_metadata):
                for request in requests:
                    request.send(MIB)
                eventually(lambda: sum(map(writes_metadata, proxy.calls)) == 2, "both commits to reach the store")
                assert_shed(third.set_properties({"shed": "set"}), "too many requests")
                assert_shed(third.get(), "too many requests")
                assert server.ready()
            yield requests

    with both_places_taken("before") as (staying, leaving):
        leaving.socket.close()
        staying.reply().ok()
    # This queues behind the commit of the client that hung up, whose place is then free too.
    eventually(lambda: second.set_properties({"between": "set"}).ok())
    with both_places_taken("after") as requests:
        for request in requests:
            request.reply().ok()

    assert marks(first) == {"before", "after"}
    assert marks(third) == set()


def test_in_a_flood_exactly_the_commits_answered_200_are_applied(make_standalone):
    table = make_standalone(flags={"--max-requests": 2}).warehouse().create_table()

    def send(client):
        return {f"{client}-{n}": table.set_properties({f"{client}-{n}": "set"}) for n in range(10)}

    replies = {name: reply for sent in together(lambda n=n: send(n) for n in range(24)) for name, reply in sent.items()}

    applied = {name for name, reply in replies.items() if reply.status == 200}
    assert 0 < len(applied) < len(replies)
    for name in replies.keys() - applied:
        assert_shed(replies[name], "too many requests")
    assert marks(table) == applied


def test_of_large_bodies_that_do_not_fit_together_the_oldest_gives_way(make_standalone):
    # Bodies that are still arriving have 101 MiB of this.
    table = make_standalone(flags={"--memory-mb": 1024}).warehouse().create_table()

    with ExitStack() as stack:
        large = [stack.enter_context(unfinished_commit(table, f"large{n}", 26 * MIB)) for n in range(4)]
        for request in large:
            request.send(26 * MIB)
        assert_shed(large[0].reply(), "too many large requests")
        table.set_properties({"small": "set"}).ok()
        large[1].finish().ok()

    assert marks(table) == {"small", "large1"}


def test_body_that_never_arrives_is_refused_at_the_request_timeout(make_standalone):
    server = make_standalone(flags={"--request-timeout": "1s"})

    with Unfinished(server.client(), "POST", "/_admin/tenants", b'{"name": "late"}') as request:
        request.reply().error(400, containing="did not arrive in time")


def test_caches_stay_within_their_size_and_answer_rightly(make_standalone):
    server = make_standalone(flags={"--cache-mb": 1})
    values = {f"t{n}": f"{n:02}" * 50_000 for n in range(20)}
    tables = [server.warehouse().create_table(name=name, properties={"k": value}) for name, value in values.items()]

    assert {table.name: table.metadata()["properties"]["k"] for table in tables} == values

    assert server.metrics().value("iceraft_cache_requests_total", cache="metadata", result="miss") >= 15
    eventually(lambda: 0 < server.metrics().value("iceraft_cache_bytes") <= MIB, "the caches to be within their size")


@pytest.mark.slow
def test_connection_past_the_limit_takes_the_place_of_a_strangers_or_else_waits(make_standalone):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    server = make_standalone()
    address = ("127.0.0.1", int(server.address.rpartition(":")[2]))
    credentials = f"authorization: Bearer {server.client().signed_in().token}\r\n"

    with ExitStack() as stack:

        def ask(headers):
            # From an address of their own, so that they use up nobody else's ports.
            connection = stack.enter_context(socket.create_connection(address, 60, ("127.0.0.2", 0)))
            connection.sendall(f"GET /_admin/whoami HTTP/1.1\r\nhost: iceraft\r\n{headers}\r\n".encode())
            return connection

        def status_on(connection):
            with HTTPResponse(connection) as response:
                response.begin()
                response.read()
                return response.status

        stranger = ask("")
        assert status_on(stranger) == 401
        for _ in range(16_384):
            last = ask(credentials)
            assert status_on(last) == 200
        assert stranger.recv(1) == b""

        waiting = ask(credentials)
        waiting.settimeout(2)
        with pytest.raises(TimeoutError):
            waiting.recv(1024)
        last.close()
        waiting.settimeout(60)
        assert status_on(waiting) == 200
