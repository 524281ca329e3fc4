"""Data files pass through a frontend, under a filter or through the gateway, within its memory."""

from contextlib import ExitStack
from functools import partial

import pyarrow as pa
import pytest

from e2e.field import plans
from e2e.field.disk import Disk
from e2e.field.handmade import ARROW_SCHEMA, EQUALITY_DELETES, POSITION_DELETES, Handmade
from e2e.filters.foreign_files import parquet
from e2e.gateway.folder import GATEWAY, Folder
from e2e.gateway.payloads import UNSIGNED, Chunked
from e2e.load.raw_requests import has_begun_to_answer, head, sent
from e2e.load.tight import LIMITED, MIB, assert_settled, assert_within_limit
from e2e.load.tight import cluster as cluster
from e2e.load.tight import tight as tight
from harness import together


@pytest.fixture
def made(warehouse):
    return Handmade.create(warehouse, Disk())


def rows(count, name):
    return pa.table({"id": range(count), "name": pa.repeat(name, count)}, ARROW_SCHEMA)


def filtered_plan(made, frontend):
    reader = plans.filtered(made.table, "name <> 'hidden'").warehouse.client
    return made.table.via(frontend.client().with_key(reader.key)).post("/plan", {})


# Each has one row group of 300 MB.
FILES = {
    "large row group": lambda: parquet(rows(30_000, "x" * 10_000), compression="none", use_dictionary=False),
    "page that inflates": lambda: parquet(
        rows(30_000, "x" * 10_000), compression="zstd", use_dictionary=False, data_page_size=1 << 30
    ),
    "long value in a dictionary": lambda: parquet(rows(1000, "x" * 300_000), compression="zstd"),
}


@pytest.mark.parametrize("kind", FILES)
def test_filtered_copy_of_a_large_file(made, tight, kind):
    made.commit(made.manifest([made.written(0, FILES[kind]())]))

    assert_settled(filtered_plan(made, tight))
    assert_within_limit(tight)


@pytest.mark.slow
def test_filtered_copy_under_large_equality_deletes(made, tight):
    made.append_rows([0])
    names = pa.table({"name": [f"{n}".ljust(16_000, "x") for n in range(15_000)]}, pa.schema([ARROW_SCHEMA[1]]))
    content = parquet(names, compression="zstd", row_group_size=500)
    made.commit(made.manifest([made.written(1, content, content=EQUALITY_DELETES, equality_ids=[2])]))

    assert_settled(filtered_plan(made, tight))
    assert_within_limit(tight)


def test_filtered_copy_under_position_deletes_with_long_paths(made, tight):
    made.append_rows([0])
    schema = pa.schema(
        [
            pa.field("file_path", pa.string(), False, {"PARQUET:field_id": "2147483546"}),
            pa.field("pos", pa.int64(), False, {"PARQUET:field_id": "2147483545"}),
        ]
    )
    content = parquet(pa.table([pa.repeat("x" * 300_000, 1000), range(1000)], schema=schema), compression="zstd")
    made.commit(made.manifest([made.written(1, content, content=POSITION_DELETES)]))

    assert_settled(filtered_plan(made, tight))
    assert_within_limit(tight)


@pytest.fixture
def gateway(make_cluster, minio):
    """Its frontend, and a table's folder."""
    cluster = make_cluster(nodes=1, frontends=1, minio=minio, env=LIMITED)
    return cluster.frontends[0], Folder.of_new_table(cluster.client().create_warehouse(properties=GATEWAY))


def assert_stalled_within_limit(frontend, requests):
    """They are sent at once, since one that has to wait for its place is not read meanwhile."""
    with ExitStack() as stack:
        for connection in together(partial(sent, frontend.client(), request) for request in requests):
            stack.enter_context(connection)

        frontend.client().get("/_admin/whoami").ok()
        assert_within_limit(frontend)


@pytest.mark.slow
def test_uploads_that_stall_inside_a_signed_chunk(gateway):
    frontend, folder = gateway

    def stalled(size):
        target = folder.path("f")
        headers, body = folder.prepare("PUT", target, bytes(size), payload=Chunked(signed=True, chunk_bytes=size))
        return head("PUT", target, headers) + body[: size - 1]

    assert_stalled_within_limit(frontend, [stalled(16 * MIB)] * 8 + [stalled(MIB)] * 200)


@pytest.mark.slow
def test_bulk_deletes_that_stall(gateway):
    frontend, folder = gateway
    target = f"/{folder.bucket}?delete"
    headers, body = folder.prepare("POST", target, b"<Delete>".ljust(4 * MIB), payload=UNSIGNED)

    assert_stalled_within_limit(frontend, [head("POST", target, headers) + body[:-1]] * 100)


@pytest.mark.slow
def test_downloads_that_nobody_reads(gateway):
    frontend, folder = gateway
    folder.write("f", bytes(8 * MIB))
    request = head("GET", folder.path("f"), folder.prepare("GET", folder.path("f"))[0])

    with ExitStack() as stack:
        assert all(
            map(has_begun_to_answer, [stack.enter_context(sent(frontend.client(), request)) for _ in range(250)])
        )

        frontend.client().get("/_admin/whoami").ok()
        assert_within_limit(frontend)
