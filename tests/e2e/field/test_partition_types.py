"""A manifest's partition values are read in the types that it was written with."""

import uuid

import pytest

from e2e.field import layouts
from e2e.field.handmade import BY_NAME, Handmade
from e2e.field.plans import equals, partitions, planned
from harness import commits

JAVA = {"x-client-version": "Apache Iceberg 1.11.0"}
PYICEBERG = {"user-agent": "PyIceberg/0.12.0", "x-client-version": "PyIceberg 0.12.0"}
UUID = uuid.UUID(int=0xABCDEF << 100)


def fixed(size, **more):
    return {"type": "fixed", "name": f"fixed_{size}", "size": size, **more}


def decimal(size, precision):
    return fixed(size, logicalType="decimal", precision=precision, scale=2)


# For each type: its Avro type, a value as it is stored, and that value in a plan.
VALUES = {
    "string": ("string", "1234", "1234"),
    "int": ("int", 7, 7),
    "long": ("long", 1 << 40, 1 << 40),
    "float": ("float", 1.5, 1.5),
    "double": ("double", -2.25, -2.25),
    "boolean": ("boolean", True, True),
    "date": ({"type": "int", "logicalType": "date"}, 365, "1971-01-01"),
    "decimal(9,2)": (decimal(4, 9), (-1234).to_bytes(4, "big", signed=True), "-12.34"),
    "uuid": (fixed(16, logicalType="uuid"), UUID.bytes, str(UUID)),
    "fixed[3]": (fixed(3), b"\x00\xab\xff", "00ABFF"),
    "binary": ("bytes", b"\x00\xab", "00AB"),
}


def schema_with(kind):
    return commits.schema(commits.column(1, "id", "long"), commits.column(2, "name", kind))


def append_in(made, kind, n):
    stored_as, value, _ = VALUES[kind]
    made.partition = [layouts.optional(1000, "name", stored_as)]
    return made.commit(made.manifest([made.entry(n, partition={"name": value})]))


def create(warehouse, disk, kind):
    """With the file 0, in snapshot 1."""
    made = Handmade.create(warehouse, disk, schema=schema_with(kind), partition_spec=BY_NAME)
    append_in(made, kind, 0)
    return made


def use_schema(schema):
    return [{"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}]


@pytest.mark.parametrize("kind", VALUES)
def test_value_of_each_type_is_given_and_pruned_by(warehouse, disk, kind):
    table, value = create(warehouse, disk, kind).table, VALUES[kind][2]
    assert partitions(table, filter=equals("name", value)) == {0: [value]}
    assert planned(table, filter={"type": "is-null", "term": "name"}) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("string", "int"),
        ("int", "string"),
        ("int", "date"),
        ("date", "int"),
        ("float", "int"),
        ("long", "double"),
        ("binary", "string"),
        ("uuid", "boolean"),
    ],
)
def test_snapshot_from_before_a_replace_keeps_its_types(warehouse, disk, old, new):
    made = create(warehouse, disk, old)
    made.table.commit([{"action": "remove-snapshot-ref", "ref-name": "main"}, *use_schema(schema_with(new))]).ok()
    made.listed = []
    append_in(made, new, 1)
    before, after = VALUES[old][2], VALUES[new][2]

    assert partitions(made.table, snapshot_id=1, use_snapshot_schema=True) == {0: [before]}
    assert planned(made.table, snapshot_id=1, use_snapshot_schema=True, filter=equals("name", before)) == [0]
    assert partitions(made.table, filter=equals("name", after)) == {1: [after]}


@pytest.mark.parametrize(("old", "new"), [("int", "long"), ("float", "double"), ("decimal(9,2)", "decimal(30,2)")])
def test_value_is_widened_with_its_column(warehouse, disk, old, new):
    table, value = create(warehouse, disk, old).table, VALUES[old][2]
    table.commit(use_schema(schema_with(new))).ok()
    assert partitions(table, filter=equals("name", value)) == {0: [value]}


@pytest.fixture
def without_the_column(warehouse, disk):
    """The file 0 is partitioned by `name`, which has since been dropped, and the file 1 by `id`."""
    made = create(warehouse, disk, "string")
    spec = {"spec-id": 1, "fields": [{"source-id": 1, "field-id": 1001, "name": "id", "transform": "identity"}]}
    made.table.commit([{"action": "add-spec", "spec": spec}, {"action": "set-default-spec", "spec-id": -1}]).ok()
    made.table.commit(use_schema(commits.schema(commits.column(1, "id", "long")))).ok()
    made.partition = [layouts.optional(1001, "id", "long")]
    made.commit(made.manifest([made.entry(1, partition={"id": 10})]))
    return made.table


def called_by(table, headers):
    client = table.warehouse.client
    return table.via(type(client)(client.url, client.key, headers=headers))


def test_value_of_a_dropped_column_is_null_unless_the_scans_schema_has_the_column(without_the_column):
    table = called_by(without_the_column, JAVA)
    assert partitions(table) == {0: [None], 1: [10]}
    assert partitions(table, snapshot_id=1) == {0: [None]}
    assert partitions(table, snapshot_id=1, use_snapshot_schema=True) == {0: ["1234"]}


def test_pyiceberg_gets_the_value_of_a_dropped_column(without_the_column):
    assert partitions(called_by(without_the_column, PYICEBERG)) == {0: ["1234"], 1: [10]}
