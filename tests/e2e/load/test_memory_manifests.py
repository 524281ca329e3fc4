"""However much a small manifest or manifest list holds, the frontend that reads it stays within its memory."""

from functools import cache, partial

import pytest

from e2e.field import plans
from e2e.field.avro import CODECS, SYNC, Avro, encode
from e2e.field.disk import Disk
from e2e.field.handmade import EQUALITY_DELETES, Handmade
from e2e.load.tight import MIB, assert_never_fits, assert_settled, assert_within_limit, served_of
from e2e.load.tight import cluster as cluster
from e2e.load.tight import tight as tight

INFLATED = 250 * MIB


@pytest.fixture
def made(warehouse):
    return Handmade.create(warehouse, Disk())


@cache
def block_of_zeros(codec):
    data = CODECS[codec](bytes(INFLATED))
    return encode("long", 1, len(data)) + data + SYNC


def commit_manifest(made, entries, content, files=None):
    """Commits a manifest whose bytes `content` makes from the `Avro` of these entries."""
    written = []
    listed = made.manifest(entries, written.append)
    data = content(written[0])
    made.store.write(listed["manifest_path"], data)
    made.commit(listed | {"manifest_length": len(data), "added_files_count": files or len(entries)})


def replace_list(made, content):
    written = []
    made.commit(made.manifest(made.entries([0])), habit=written.append)
    made.store.write(made.manifest_list, content(written[0]))


def inflating(codec, file: Avro):
    file.codec = codec
    return file.header() + block_of_zeros(codec)


def repeated(times, file: Avro):
    return file.header() + file.block(file.records) * times


def plan(made, frontend, **request):
    return made.table.via(frontend.client()).post("/plan", request)


@pytest.mark.parametrize("codec", ["deflate", "zstandard", "bzip2"])
def test_manifest_that_inflates_past_the_budget_is_refused(made, tight, codec):
    commit_manifest(made, made.entries([0]), partial(inflating, codec))

    reply = plan(made, tight)

    assert_within_limit(tight)
    assert_never_fits(reply)


def test_snappy_block_is_refused_by_the_size_that_it_declares(made, tight):
    commit_manifest(made, made.entries([0]), partial(inflating, "snappy"))

    plan(made, tight).error(400, containing="inflates")
    assert_within_limit(tight)


def test_long_name_counts_at_each_use_of_its_type(made, tight):
    def with_repeated_type(file: Avro):
        record = {"type": "record", "name": "R", "fields": [{"name": "x" * 700_000, "type": "int"}]}
        file.schema["fields"].append({"name": "extra", "type": [record] + ["R"] * 1200})
        return file.header()

    commit_manifest(made, made.entries([0]), with_repeated_type)

    plan(made, tight).error(400, containing="schema is larger")
    assert_within_limit(tight)


def test_manifest_of_millions_of_empty_blocks(made, tight):
    empty_block = encode("long", 1024, 0) + SYNC
    commit_manifest(made, made.entries([0]), lambda file: file.header() + empty_block * 2_000_000)

    plan(made, tight).error(400, containing="counts more than")
    assert_within_limit(tight)


def test_field_that_is_skipped_cannot_inflate_without_end(made, tight):
    def with_padding(file: Avro):
        file.codec = "zstandard"
        file.schema["fields"].append({"name": "padding", "type": "bytes"})
        file.records[0]["padding"] = bytes(16 * MIB)
        return repeated(1000, file)

    commit_manifest(made, made.entries([0]), with_padding, files=1000)

    plan(made, tight).error(400, containing="inflate to more than")


def test_manifest_list_that_inflates_past_the_budget_is_refused(made, tight):
    replace_list(made, partial(inflating, "zstandard"))

    reply = plan(made, tight)

    assert_within_limit(tight)
    assert_never_fits(reply)


def test_check_of_a_table_whose_manifests_inflate(made, tight):
    for n in range(3):
        commit_manifest(made, made.entries([n]), partial(inflating, "zstandard"))

    assert_settled(made.table.via(tight.client()).get("/check"))
    assert_within_limit(tight)


def test_manifest_whose_blocks_inflate_only_together(made, tight):
    commit_manifest(made, [made.entry(0, key_metadata=bytes(MIB))], partial(repeated, 250), files=250)

    assert_settled(plan(made, tight))
    assert_within_limit(tight)


@pytest.mark.slow
def test_manifests_that_inflate_only_together(made, tight):
    for n in range(12):
        commit_manifest(made, [made.entry(n, key_metadata=bytes(MIB))], partial(repeated, 30), files=30)

    assert_settled(plan(made, tight, filter=plans.equals("id", -1)))
    assert_within_limit(tight)


def test_page_of_files_with_long_paths(made, tight):
    entry = made.entry(0, file_path=f"{made.location}/data/{'x' * 50_000}.parquet")
    commit_manifest(made, [entry], partial(repeated, 2000), files=2000)

    assert_settled(plan(made, tight))
    assert_within_limit(tight)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["plan", "check"])
def test_manifest_with_a_million_tiny_entries(made, tight, route):
    commit_manifest(made, [made.entry("f")] * 1000, partial(repeated, 1000), files=1_000_000)
    table = made.table.via(tight.client(timeout=300))

    assert_settled(table.post("/plan", {}) if route == "plan" else table.get("/check"))
    assert_within_limit(tight)


@pytest.mark.slow
def test_data_file_with_half_a_million_delete_files(made, tight):
    made.append([0])
    deletes = [made.entry("d", content=EQUALITY_DELETES, equality_ids=[1])] * 1000
    commit_manifest(made, deletes, partial(repeated, 500), files=500_000)

    assert_settled(plan(made, tight))
    assert_within_limit(tight)


@pytest.mark.slow
def test_manifest_list_with_a_million_manifests(made, tight):
    def content(file):
        file.records *= 1000
        return repeated(1000, file)

    replace_list(made, content)

    assert_settled(plan(made, tight))
    assert_within_limit(tight)


def test_simultaneous_plans_of_different_tables(warehouse, tight):
    warehouse.create_namespace()
    tables = []
    for n in range(40):
        table = warehouse.create_table(name=f"t{n}")
        made = Handmade(table, Disk(), table.metadata()["location"])
        commit_manifest(made, [made.entry(0, key_metadata=bytes(MIB))], partial(repeated, 20), files=20)
        tables.append(table.via(tight.client()))

    served = served_of(partial(table.post, "/plan", {"filter": plans.equals("id", -1)}) for table in tables)

    assert all(reply.json["file-scan-tasks"] == [] for reply in served)
    assert_within_limit(tight)
