"""Clients that do not read their replies hold no more than the limit, and not for long."""

import json
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPResponse, IncompleteRead
from pathlib import Path

import pytest

from e2e.field.disk import Disk
from e2e.field.handmade import Handmade
from e2e.field.plans import filtered
from e2e.load.raw_requests import has_begun_to_answer, sent, signed
from e2e.load.tight import LIMITED, MIB, assert_within_limit
from e2e.load.tight import cluster as cluster
from e2e.load.tight import tight as tight
from e2e.spec.objects import View
from harness import commits, eventually

LARGE = {f"k{n}": "x" * MIB for n in range(7)}


def path_of(thing):
    return thing.warehouse.path + thing.path


def versions_of_a_table(table, client):
    """Each is a reply of its own, which shares no bytes with the others."""
    table.set_properties(LARGE).ok()
    for n in range(45):
        table.warehouse.transaction((table, commits.commit([commits.set_properties({"n": str(n)})]))).ok()
        yield signed(client, "GET", path_of(table))


def commits_to_a_table(table, client):
    table.set_properties(LARGE).ok()
    for n in range(45):
        body = json.dumps(commits.commit([commits.set_properties({"n": str(n)})])).encode()
        yield signed(client, "POST", path_of(table), body)


def loads_of_a_table(table, client):
    table.set_properties(LARGE).ok()
    return [signed(client, "GET", path_of(table) + query) for query in ("", "?snapshots=refs")] * 50


def filtered_loads(table, client):
    wide = commits.schema(*(commits.column(n, f"{n}".ljust(250, "x")) for n in range(1, 10_000)))
    table = table.warehouse.create_table(name="wide", schema=wide)
    reader = client.with_key(filtered(table, "TRUE").warehouse.client.key)
    return [signed(reader, "GET", path_of(table))] * 120


def loads_of_a_view(table, client):
    view = View(table.warehouse)
    view.create(properties=LARGE).ok()
    return [signed(client, "GET", path_of(view))] * 60


def loads_of_a_namespace(table, client):
    table.warehouse.create_namespace("large", {"k": "x" * (MIB * 9 // 10)})
    return [signed(client, "GET", f"{table.warehouse.path}/namespaces/large")] * 350


def plans(table, client):
    made = Handmade(table, Disk(), table.metadata()["location"])
    made.commit(made.manifest([made.entry(f"{n}".ljust(4000, "x")) for n in range(1000)]))
    return [signed(client, "POST", f"{path_of(table)}/plan", b"{}")] * 90


@pytest.mark.parametrize(
    "requests",
    [
        loads_of_a_table,
        plans,
        *(
            pytest.param(kind, marks=pytest.mark.slow)
            for kind in (versions_of_a_table, commits_to_a_table, filtered_loads, loads_of_a_view, loads_of_a_namespace)
        ),
    ],
)
def test_unread_replies_stay_within_the_limit_and_others_are_served(table, tight, requests):
    with ExitStack() as stack:
        for request in requests(table, tight.client()):
            assert has_begun_to_answer(stack.enter_context(sent(tight.client(), request)))

        table.via(tight.client()).load()
        assert_within_limit(tight)


def is_connected(frontend, connection):
    """Whether the frontend still has its end open. The client cannot tell without reading."""
    port = f":{connection.getsockname()[1]:04X}"
    rows = [line.split() for line in Path(f"/proc/{frontend.pid}/net/tcp").read_text().splitlines()]
    return any(row[2].endswith(port) and row[3] == "01" for row in rows)


def test_client_that_reads_nothing_for_the_request_timeout_is_disconnected(cluster, table):
    table.set_properties(LARGE).ok()
    with cluster.add_frontend({"--request-timeout": "3s"}, LIMITED) as frontend:
        client = frontend.wait_ready().client()
        with sent(client, signed(client, "GET", path_of(table))) as connection:
            response = HTTPResponse(connection)
            response.begin()
            assert response.status == 200

            eventually(lambda: not is_connected(frontend, connection), "the frontend to hang up", 20)

            with response, pytest.raises((IncompleteRead, ConnectionResetError)):
                response.read()
    cluster.frontends.remove(frontend)


def test_client_that_reads_slowly_and_steadily_gets_its_reply(cluster, table):
    table.set_properties(LARGE).ok()
    with cluster.add_frontend({"--request-timeout": "2s"}) as frontend:
        client = frontend.wait_ready().client()
        with closing(HTTPConnection(client.host)) as connection:
            connection.request("GET", path_of(table), headers={"authorization": f"Bearer {client.signed_in().token}"})
            response = connection.getresponse()
            start = b""
            # Four seconds at 320 KiB a second, in which the kernel's buffers alone would show no progress.
            for _ in range(40):
                start += response.read(32 << 10)
                time.sleep(0.1)

            assert json.loads(start + response.read())["metadata"]["properties"].items() >= LARGE.items()
    cluster.frontends.remove(frontend)
