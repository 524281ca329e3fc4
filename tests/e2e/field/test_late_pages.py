"""A fetched page whose filtered copies are not made in time is never taken for a whole one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from e2e.field.handmade import ROWS, Handmade
from e2e.field.plans import LONG_FILTER, fetch, filtered, first_reply, ids_in
from harness.shim import Shim
from harness.store_proxy import StoreProxy

# One more than the first page has room for.
FILES = 17


@pytest.fixture
def late(make_standalone, minio, tmp_path):
    """Plans as the client with these headers. Gives its table, the first reply, and the late answer to the second."""

    def fetch_late(headers):
        table = reader.via(replace(reader.warehouse.client, headers=headers))
        first = first_reply(table, filter=LONG_FILTER)
        (task,) = first["plan-tasks"]
        clock = shim.stop_clock(server)
        # Two slow calls, since the store gets only 10 s for one.
        with proxy.holding(lambda call: call.method == "PUT" and "/_filtered/" in call.location) as writing:
            with proxy.holding(lambda call: call.method == "GET" and "/data/" in call.location) as reading:
                second = pool.submit(table.post, "/tasks", {"plan-task": task})
                reading.wait()
                clock.advance(8)
            writing.wait()
            clock.assert_end_after(7, second)
        return table, first, second.result()

    shim = Shim(tmp_path)
    with StoreProxy(minio) as proxy, ThreadPoolExecutor() as pool:
        server = make_standalone(None, minio=minio, flags=proxy.flags, env=shim.env)
        made = Handmade.create(server.client().create_warehouse(), minio)
        made.append_rows(range(FILES))
        reader = filtered(made.table, "id >= 0")
        yield fetch_late


def test_unknown_client_gets_503_and_the_page_when_it_asks_again(late, minio):
    table, first, second = late({})
    second.error(503)
    assert ids_in([first, fetch(table, first["plan-tasks"][0])], minio) == list(range(FILES * ROWS))


@pytest.mark.parametrize("headers", [{"x-client-version": "Apache Iceberg 1.11.0"}, {"user-agent": "PyIceberg/0.12.0"}])
def test_client_that_follows_further_plan_tasks_gets_the_rest_as_one(late, minio, headers):
    table, first, second = late(headers)
    (rest,) = second.ok()["plan-tasks"]
    assert ids_in([first, second.json, fetch(table, rest)], minio) == list(range(FILES * ROWS))
