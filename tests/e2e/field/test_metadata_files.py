"""Metadata files that Java's parser reads are registered, and what is stored has the spec's spelling."""

import json
import uuid

import pytest

from e2e.field.handmade import Handmade
from e2e.field.plans import equals, planned
from harness import commits

OPTIONAL_IN_FORMAT_1 = [
    ("table-uuid",),
    ("schemas", "current-schema-id"),
    ("partition-specs", "default-spec-id"),
    ("last-partition-id",),
    ("sort-orders", "default-sort-order-id"),
    ("properties",),
    ("refs",),
    ("snapshot-log", "metadata-log"),
]


def remove(metadata, names):
    for name in names:
        metadata.pop(name, None)


@pytest.mark.parametrize("absent", [*OPTIONAL_IN_FORMAT_1, sum(OPTIONAL_IN_FORMAT_1, ())], ids=lambda it: it[-1])
def test_format_1_file_needs_no_optional_member(warehouse, disk, absent):
    made = Handmade.partitioned(warehouse, disk, version=1)
    made.append([0, 1])
    made.table.register(made.rewrite_metadata(lambda metadata: remove(metadata, absent))).ok()
    made.append([5])
    assert planned(made.table, filter=equals("name", "p1")) == [1, 5]


def test_format_1_snapshot_needs_no_summary_or_schema(warehouse, disk):
    made = Handmade.partitioned(warehouse, disk, version=1)
    made.append([0])
    file = made.rewrite_metadata(lambda metadata: remove(metadata["snapshots"][0], ["summary", "schema-id"]))
    made.table.register(file).ok()
    assert planned(made.table, snapshot_id=1, use_snapshot_schema=True) == [0]


def test_table_without_a_uuid_gets_one_that_lasts(make_standalone, disk):
    server = make_standalone()
    made = Handmade.create(server.warehouse(), disk, version=1)
    file = made.rewrite_metadata(lambda metadata: metadata.pop("table-uuid"))
    content = disk.read(file)

    given = made.table.register(file).ok()["metadata"]["table-uuid"]

    assert uuid.UUID(given) and disk.read(file) == content
    server.restart()
    assert made.table.metadata()["table-uuid"] == given
    made.append([0])
    assert json.loads(disk.read(made.table.load()["metadata-location"]))["table-uuid"] == given


def test_format_2_file_must_have_a_uuid(warehouse, disk):
    made = Handmade.create(warehouse, disk)
    made.table.register(made.rewrite_metadata(lambda it: it.pop("table-uuid"))).error(400, containing="table-uuid")


def test_format_3_fields_with_several_sources_and_an_unknown_transform_are_kept(warehouse, disk):
    made = Handmade.create(warehouse, disk, version=3)
    field = {"source-ids": [1, 2], "field-id": 1000, "name": "both", "transform": "zorder"}
    order = {"source-ids": [1, 2], "transform": "zorder", "direction": "asc", "null-order": "nulls-first"}
    members = {
        "partition-specs": [{"spec-id": 0, "fields": [field]}],
        "last-partition-id": 1000,
        "sort-orders": [{"order-id": 1, "fields": [order]}],
        "default-sort-order-id": 1,
    }
    made.table.register(made.rewrite_metadata(lambda metadata: metadata.update(members))).ok()

    stored = made.table.set_properties({"a": "b"}).ok()["metadata"]

    assert stored["partition-specs"][0]["fields"][0].items() >= field.items()
    assert stored["sort-orders"][0]["fields"][0].items() >= order.items()


def add_column(warehouse, kind, default):
    table = warehouse.create_table(properties={"format-version": "3"})
    schema = commits.schema()
    schema["fields"].append(commits.column(3, "c", kind) | {"initial-default": default, "write-default": default})
    return table.commit([{"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}])


@pytest.mark.parametrize(
    ("kind", "sent", "stored"),
    [("double", 1, "1.0"), ("float", -2, "-2.0"), ("timestamp", "2024-03-01 10:20:30", '"2024-03-01T10:20:30"')],
)
def test_default_is_stored_in_the_specs_spelling(warehouse, disk, kind, sent, stored):
    file = add_column(warehouse, kind, sent).ok()["metadata-location"]
    column = json.loads(disk.read(file))["schemas"][-1]["fields"][-1]
    assert json.dumps(column["initial-default"]) == json.dumps(column["write-default"]) == stored


@pytest.mark.parametrize(("kind", "sent"), [("int", 1 << 31), ("date", "soon"), ("boolean", 2), ("uuid", "abc")])
def test_default_that_is_no_value_of_its_type_is_refused(warehouse, kind, sent):
    add_column(warehouse, kind, sent).error(400, containing="default")
