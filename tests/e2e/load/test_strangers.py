"""Callers who have not proved who they are cannot crowd out those who have, nor take a frontend past its memory."""

from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from e2e.load.raw_requests import allow_many_connections, head, sent
from e2e.load.tight import MIB, assert_within_limit
from e2e.load.tight import cluster as cluster
from e2e.load.tight import tight as tight
from harness import Key
from harness.sigv4 import sign

GO_ON = b"HTTP/1.1 100 Continue\r\n\r\n"


def junk_token(client, path):
    return {"authorization": "Bearer junk"}


def unknown_key(client, path):
    return sign(Key.random(), "POST", path, {"host": client.host}, b"junk")


def wrong_secret(client, path):
    """A key's id is no secret, and only the whole body shows the signature to be wrong."""
    return sign(Key(client.key.id, "wrong"), "POST", path, {"host": client.host}, b"junk")


STRANGERS = [junk_token, unknown_key, wrong_secret]


def upload_head(table, stranger, length, **headers):
    client, path = table.warehouse.client, table.warehouse.path + table.path
    return head("POST", path, {"host": client.host, "content-length": length, **stranger(client, path), **headers})


def stall(stack, client, request, count):
    """Each asks before it sends its body, so that it is known to have been admitted or refused."""
    connections = [stack.enter_context(sent(client, request)) for _ in range(count)]
    for connection in connections:
        assert connection.recv(len(GO_ON)).startswith(b"HTTP/1.1 ")


def test_large_body_behind_a_junk_token_is_refused_before_it_is_sent(table):
    with sent(table.warehouse.client, upload_head(table, junk_token, 30 * MIB)) as connection:
        connection.settimeout(20)
        with HTTPResponse(connection) as response:
            response.begin()
            assert response.status == 401


@pytest.mark.parametrize("stranger", STRANGERS)
@pytest.mark.parametrize("signed_in", [False, True], ids=["signature", "token"])
def test_stalled_large_uploads_leave_room_for_a_large_commit(table, tight, stranger, signed_in):
    client = tight.client()
    table = table.via(client)
    with ExitStack() as stack:
        # Ever smaller ones, to fill whatever room there is to the brim.
        for size in [30 * MIB] * 10 + [4 * MIB] * 8 + [MIB // 2] * 8 + [MIB // 8] * 8:
            stack.enter_context(sent(client, upload_head(table, stranger, size) + bytes(size - 1)))

        table.via(client.signed_in() if signed_in else client).set_properties({"large": "x" * MIB}).ok()
        assert_within_limit(tight)


@pytest.mark.parametrize("stranger", STRANGERS)
def test_stalled_tiny_uploads_take_no_request_slot(cluster, table, stranger):
    with cluster.add_frontend({"--max-requests": 8}) as frontend, ExitStack() as stack:
        table = table.via(frontend.wait_ready().client())
        stall(stack, table.warehouse.client, upload_head(table, stranger, 10, expect="100-continue"), 50)

        table.set_properties({"k": "v"}).ok()
        assert table.metadata()["properties"]["k"] == "v"


def test_stalled_sign_ins_take_no_request_slot(cluster, table):
    with cluster.add_frontend({"--max-requests": 8}) as frontend, ExitStack() as stack:
        client = frontend.wait_ready().client()
        headers = {"host": client.host, "content-length": 10, "expect": "100-continue"}
        stall(stack, client, head("POST", "/iceberg/v1/oauth/tokens", headers), 50)

        table.via(client.signed_in()).load()


def test_thousands_of_stalled_small_uploads_stay_within_the_limit(table, tight):
    allow_many_connections()
    client = tight.client()
    table = table.via(client)
    with ExitStack() as stack:
        request = upload_head(table, wrong_secret, 64 << 10) + bytes((64 << 10) - 1)
        for _ in range(4000):
            stack.enter_context(sent(client, request))

        table.via(tight.client()).set_properties({"k": "v"}).ok()
        assert_within_limit(tight)


@pytest.mark.parametrize(("count", "size"), [(1000, 380_000), (6000, 60_000)], ids=["long", "many"])
def test_unfinished_heads_stay_within_the_limit(table, tight, count, size):
    allow_many_connections()
    client = tight.client()
    with ExitStack() as stack:
        request = head("GET", "/healthz", {"host": client.host, "x-padding": "x" * size}).rstrip()
        for _ in range(count):
            stack.enter_context(sent(client, request))

        table.via(tight.client()).load()
        assert_within_limit(tight)


@pytest.mark.slow
def test_idle_connections_that_once_sent_a_long_head_stay_within_the_limit(table, tight):
    allow_many_connections()
    client = tight.client()
    with ExitStack() as stack:
        request = head("GET", "/healthz", {"host": client.host, "x-padding": "x" * 60_000})
        stall(stack, client, request, 5000)

        table.via(tight.client()).load()
        assert_within_limit(tight)
