"""Manifests and manifest lists are planned, whatever the habits of their writer."""

import pytest
from pyiceberg.table import StaticTable

from e2e.field import layouts
from e2e.field.avro import CODECS
from e2e.field.handmade import DELETED, EXISTING, Handmade
from e2e.field.plans import equals, filtered, ids_in, pages, partitions, planned
from harness import commits

PARTITIONS = {n: [f"p{n % 4}"] for n in range(6)}
RECORDS = [(), ("data_file",)]


def is_optional(field):
    return isinstance(field["type"], list)


def fields_of(file):
    """The lists of fields of a manifest's entry and data file, or the one of a manifest list."""
    return [file.fields(*path) for path in RECORDS[: 2 if file.schema["name"] == "manifest_entry" else 1]]


def rename(file, names):
    for fields in fields_of(file):
        for field in fields:
            field["name"] = names.get(field["name"], field["name"])
    for record in file.records:
        for members in record, record.get("data_file", {}):
            members |= {new: members[old] for old, new in names.items() if old in members}


def no_codec(file):
    file.codec = None


def empty_blocks(file):
    file.records_per_block = 2
    file.empty_blocks = True


def no_optional_fields(file):
    for fields in fields_of(file):
        fields[:] = [field for field in fields if not is_optional(field)]


def fields_in_reverse(file):
    for fields in fields_of(file):
        fields.reverse()


def null_last_in_unions(file):
    for fields in fields_of(file):
        for field in filter(is_optional, fields):
            field["type"].reverse()
            del field["default"]


def every_field_nullable(file):
    for fields in reversed(fields_of(file)):
        for field in fields:
            if not is_optional(field):
                field.pop("default", None)
                field["type"] = ["null", field["type"]]


def unknown_fields(file):
    for fields in fields_of(file):
        fields.insert(1, layouts.optional(9000 + len(fields), "novelty", {"type": "map", "values": "double"}))
    for record in file.records:
        record["novelty"] = {"a": 0.5}


def old_names_of_counts(file):
    rename(file, {f"{word}_files_count": f"{word}_data_files_count" for word in ("added", "existing", "deleted")})


def other_names_for_the_same_ids(file):
    rename(file, {"file_path": "path", "record_count": "rows", "manifest_path": "path", "added_files_count": "added"})


def retired_fields(file):
    if file.schema["name"] == "manifest_entry":
        columns = {"type": "array", "items": "int", "element-id": 112}
        retired = [layouts.optional(106, "file_ordinal", "int"), layouts.optional(107, "sort_columns", columns)]
        file.fields("data_file")[6:6] = retired


def format_in_lower_case(file):
    for record in file.records:
        record.get("data_file", {})["file_format"] = "parquet"


def bare_header(file):
    file.metadata = {}


def documented_and_namespaced(file):
    file.schema |= {"namespace": "org.example.tables", "doc": 'A "logicalType" à la carte'}


HABITS = [
    no_codec,
    empty_blocks,
    no_optional_fields,
    fields_in_reverse,
    null_last_in_unions,
    every_field_nullable,
    unknown_fields,
    old_names_of_counts,
    other_names_for_the_same_ids,
    retired_fields,
    format_in_lower_case,
    bare_header,
    documented_and_namespaced,
]


def assert_planned_with(habit, made):
    manifests = [made.manifest(made.entries(numbers), habit) for numbers in (range(3), [3], [4, 5])]
    made.commit(*manifests, habit=habit)
    assert partitions(made.table) == PARTITIONS
    assert planned(made.table, filter=equals("name", "p1")) == [1, 5]


@pytest.mark.parametrize("version", [1, 2])
def test_pyiceberg_reads_a_handmade_table(warehouse, disk, version):
    made = Handmade.partitioned(warehouse, disk, version)
    made.append_rows([0, 1])
    table = StaticTable.from_metadata(made.table.load()["metadata-location"])
    assert table.scan("name = 'p1'").to_arrow()["id"].to_pylist() == list(range(10, 20))


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("habit", HABITS)
def test_writers_habit_changes_no_plan(warehouse, disk, habit, version):
    assert_planned_with(habit, Handmade.partitioned(warehouse, disk, version))


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec_is_read(warehouse, disk, codec):
    def habit(file):
        file.codec = codec
        empty_blocks(file)

    assert_planned_with(habit, Handmade.partitioned(warehouse, disk))


@pytest.mark.parametrize("name", ["a-b", "9col", "a b", "a.b", "größe", "a/b", "$"])
def test_partition_field_may_have_a_name_that_avro_forbids(warehouse, disk, name):
    schema = commits.schema(commits.column(1, "id", "long"), commits.column(2, name))
    spec = {"fields": [{"source-id": 2, "name": name, "transform": "identity"}]}
    made = Handmade.create(warehouse, disk, schema=schema, partition_spec=spec)
    made.partition = [layouts.optional(1000, name, "string")]
    made.commit(made.manifest([made.entry(n, partition={name: f"p{n % 4}"}) for n in range(6)]))

    assert partitions(made.table) == PARTITIONS
    assert planned(made.table, filter=equals(name, "p1")) == [1, 5]


def test_partition_values_are_found_by_id_in_any_order(warehouse, disk):
    schema = commits.schema(commits.column(1, "id", "long"), commits.column(2, "a"), commits.column(3, "b"))
    spec = {"fields": [{"source-id": n, "name": name, "transform": "identity"} for n, name in [(2, "a"), (3, "b")]]}
    made = Handmade.create(warehouse, disk, schema=schema, partition_spec=spec)
    made.partition = [layouts.optional(1001, "b", "string"), layouts.optional(1000, "a", "string")]
    made.commit(made.manifest([made.entry(0, partition={"a": "A", "b": "B"})]))

    assert partitions(made.table, filter=equals("a", "A")) == {0: ["A", "B"]}


def test_null_counts_in_a_list_mean_that_the_manifest_must_be_read(warehouse, disk):
    made = Handmade.partitioned(warehouse, disk, version=1)
    unknown = {f"{word}_{of}_count": None for word in ("added", "existing", "deleted") for of in ("files", "rows")}
    entries = [made.entry(0), made.entry(1, EXISTING), made.entry(2, DELETED)]
    made.commit(made.manifest(entries, **unknown))
    assert planned(made.table) == [0, 1]


def test_format_1_files_are_planned_after_an_upgrade(warehouse, disk):
    made = Handmade.partitioned(warehouse, disk, version=1)
    made.append(range(6))
    made.table.commit([{"action": "upgrade-format-version", "format-version": 3}]).ok()
    assert partitions(made.table) == PARTITIONS


def test_empty_list_is_an_empty_table(warehouse, disk):
    made = Handmade.create(warehouse, disk)
    made.commit(summary={"total-data-files": "0"})
    assert planned(made.table) == []


@pytest.fixture
def without_lists(warehouse, disk):
    """Snapshot 1 has the files 0 to 2, and snapshot 2 adds 3 to 5. Each names its manifests itself."""
    made = Handmade.partitioned(warehouse, disk, version=1)
    made.append_rows(range(3))
    made.append_rows(range(3, 6))
    paths = [manifest["manifest_path"] for manifest in reversed(made.listed)]

    def inline(metadata):
        for count, snapshot in enumerate(metadata["snapshots"], 1):
            disk.remove(snapshot.pop("manifest-list"))
            snapshot["manifests"] = paths[:count]

    made.table.register(made.rewrite_metadata(inline)).ok()
    return made


def test_snapshot_that_names_its_manifests_itself_is_planned(without_lists):
    table = without_lists.table
    assert partitions(table) == PARTITIONS
    assert planned(table, snapshot_id=1) == [0, 1, 2]
    assert planned(table, filter=equals("name", "p1")) == [1, 5]
    assert planned(table, start_snapshot_id=1, end_snapshot_id=2) == [3, 4, 5]


def test_snapshot_that_names_its_manifests_itself_is_filtered_and_checked(without_lists, disk, cli):
    table = without_lists.table
    assert cli.json("table", "check", "--warehouse", table.warehouse.name)["whole"] == 1
    assert ids_in(pages(filtered(table, "id IN (3, 55)")), disk) == [3, 55]


def test_manifest_that_no_list_describes_has_the_spec_of_its_own_header(warehouse, disk):
    made = Handmade.create(warehouse, disk, version=1)
    made.append([0])
    spec = {"spec-id": 1, "fields": [{"source-id": 2, "field-id": 1000, "name": "name", "transform": "identity"}]}
    made.table.commit([{"action": "add-spec", "spec": spec}, {"action": "set-default-spec", "spec-id": -1}]).ok()
    made.partition = [layouts.optional(1000, "name", "string")]
    made.append([1])

    def inline(metadata):
        del metadata["snapshots"][1]["manifest-list"]
        metadata["snapshots"][1]["manifests"] = [manifest["manifest_path"] for manifest in made.listed]

    made.table.register(made.rewrite_metadata(inline)).ok()
    assert partitions(made.table) == {0: [], 1: ["p1"]}
