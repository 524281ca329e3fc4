"""Metadata files with every member that their format version has. No manifest list exists."""

from harness import commits
from harness.commits import Json

UUID = "5c0ffee0-1b2c-4d3e-8f40-a1b2c3d4e5f6"
TIME = 1_700_000_000_000


def _schema(schema_id: int) -> Json:
    tags = {"type": "list", "element-id": 5, "element": "string", "element-required": False}
    sizes = {"type": "map", "key-id": 6, "key": "string", "value-id": 7, "value": "int", "value-required": True}
    columns = [commits.column(1, "id", "long", required=True) | {"doc": "Key"}, commits.column(2, "at", "timestamp")]
    if schema_id > 0:
        columns += [commits.column(3, "tags", tags), commits.column(4, "sizes", sizes)]
    return commits.schema(*columns) | {"schema-id": schema_id, "identifier-field-ids": [1]}


def _by_day() -> list[Json]:
    return [{"name": "at_day", "transform": "day", "source-id": 2, "field-id": 1000}]


def sort_order() -> Json:
    field = {"transform": "identity", "source-id": 1, "direction": "desc", "null-order": "nulls-last"}
    return {"order-id": 1, "fields": [field]}


def snapshot(version: int, location: str, number: int) -> Json:
    made = {
        "snapshot-id": 10 + number,
        "timestamp-ms": TIME + number,
        "summary": {"operation": "append", "added-records": "5"},
        "manifest-list": f"{location}/metadata/snap-{number}.avro",
        "schema-id": 1,
    }
    if number > 1:
        made["parent-snapshot-id"] = 9 + number
    if version >= 2:
        made["sequence-number"] = number
    if version >= 3:
        made |= {"first-row-id": 5 * (number - 1), "added-rows": 5}
    return made


def partition_statistics(location: str) -> Json:
    return {"snapshot-id": 12, "statistics-path": f"{location}/metadata/12.stats", "file-size-in-bytes": 90}


def statistics(location: str) -> Json:
    blob = {"type": "theta", "snapshot-id": 12, "sequence-number": 2, "fields": [1], "properties": {"ndv": "5"}}
    return partition_statistics(location) | {"file-footer-size-in-bytes": 40, "blob-metadata": [blob]}


def encryption_key(key_id: str) -> Json:
    return {"key-id": key_id, "encrypted-key-metadata": "c2VjcmV0", "encrypted-by-id": "k0", "properties": {"a": "b"}}


def early_table(location: str) -> Json:
    """Format 1 as its first writers had it: one schema, one spec, and manifests named in the snapshot."""
    first = {"snapshot-id": 11, "timestamp-ms": TIME, "manifests": [f"{location}/metadata/m.avro"]}
    return {
        "format-version": 1,
        "table-uuid": UUID,
        "location": location,
        "last-updated-ms": TIME,
        "last-column-id": 2,
        "schema": _schema(0),
        "partition-spec": _by_day(),
        "properties": {},
        "current-snapshot-id": 11,
        "snapshots": [first],
    }


def table(version: int, location: str) -> Json:
    retention = {"min-snapshots-to-keep": 2, "max-snapshot-age-ms": 1000, "max-ref-age-ms": 2000}
    made = {
        "format-version": version,
        "table-uuid": UUID,
        "location": location,
        "last-updated-ms": TIME + 2,
        "last-column-id": 7,
        "current-schema-id": 1,
        "schemas": [_schema(0), _schema(1)],
        "default-spec-id": 1,
        "partition-specs": [{"spec-id": 0, "fields": []}, {"spec-id": 1, "fields": _by_day()}],
        "last-partition-id": 1000,
        "default-sort-order-id": 1,
        "sort-orders": [{"order-id": 0, "fields": []}, sort_order()],
        "properties": {"owner": "me", "commit.retry.num-retries": "4"},
        "current-snapshot-id": 12,
        "refs": {"main": {"snapshot-id": 12, "type": "branch"} | retention, "v1": {"snapshot-id": 11, "type": "tag"}},
        "snapshots": [snapshot(version, location, number) for number in (1, 2)],
        "statistics": [statistics(location)],
        "partition-statistics": [partition_statistics(location)],
        "snapshot-log": [{"timestamp-ms": TIME + number, "snapshot-id": 10 + number} for number in (1, 2)],
        "metadata-log": [{"timestamp-ms": TIME, "metadata-file": f"{location}/metadata/0.metadata.json"}],
    }
    if version == 1:
        made |= {"schema": _schema(1), "partition-spec": _by_day()}
    if version >= 2:
        made["last-sequence-number"] = 2
    if version >= 3:
        made |= {"next-row-id": 10, "encryption-keys": [encryption_key("k1")]}
        made["schemas"][1]["fields"][0] |= {"initial-default": 1, "write-default": 2}
    return made


def view_version(version_id: int) -> Json:
    return {
        "version-id": version_id,
        "timestamp-ms": TIME + version_id,
        "schema-id": 0,
        "summary": {"engine-name": "spark"},
        "default-catalog": "lake",
        "default-namespace": ["db"],
        "representations": [{"type": "sql", "sql": f"select {version_id}", "dialect": "spark"}],
    }


def view(location: str) -> Json:
    return {
        "view-uuid": UUID.replace("5c", "6c"),
        "format-version": 1,
        "location": location,
        "properties": {"comment": "A view"},
        "schemas": [_schema(0)],
        "current-version-id": 2,
        "versions": [view_version(1), view_version(2)],
        "version-log": [{"timestamp-ms": TIME + number, "version-id": number} for number in (1, 2)],
    }
