"""Tables whose manifests are written field by field, so that they can have the habits of any writer."""

import json
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa

from e2e.field import layouts
from e2e.field.avro import Avro
from e2e.field.disk import Disk
from e2e.filters.foreign_files import parquet
from harness import S3Store, Table, Warehouse, commits
from harness.commits import Json

EXISTING, ADDED, DELETED = range(3)
DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
ROWS = 10
BY_NAME = {"fields": [{"source-id": 2, "name": "name", "transform": "identity"}]}
ARROW_SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False, metadata={"PARQUET:field_id": "1"}),
        pa.field("name", pa.string(), metadata={"PARQUET:field_id": "2"}),
    ]
)

# Changes a manifest or a manifest list before it is written.
Habit = Callable[[Avro], None]


def as_the_spec_says(_: Avro) -> None:
    pass


@dataclass
class Handmade:
    """By default it has the columns `id` and `name`. The file `<n>.parquet` has the ids 10n to 10n + 9."""

    table: Table
    store: S3Store | Disk
    # What the writer puts in front of `/data` and `/metadata`.
    location: str
    # The Avro fields of a partition.
    partition: list[Json] = field(default_factory=list)
    # The records of the last manifest list.
    listed: list[Json] = field(default_factory=list)
    # The id that the next snapshot gets.
    snapshot_id: int = 1

    @classmethod
    def create(cls, warehouse: Warehouse, store: S3Store | Disk, version: int = 2, **fields: object) -> Self:
        table = warehouse.create_table(properties={"format-version": str(version)}, **fields)
        return cls(table, store, table.metadata()["location"])

    @classmethod
    def partitioned(cls, warehouse: Warehouse, store: S3Store | Disk, version: int = 2) -> Self:
        """By `name`, which is `p<n % 4>` in the file `<n>.parquet`."""
        made = cls.create(warehouse, store, version, partition_spec=BY_NAME)
        made.partition = [layouts.optional(1000, "name", "string")]
        return made

    @property
    def manifest_list(self) -> str:
        """That of the last snapshot."""
        return self._list_path(self.snapshot_id - 1)

    def entry(self, n: int | str, status: int = ADDED, **fields: object) -> Json:
        """For a file that is not written. `fields` are the data file's."""
        file = {
            "content": DATA,
            "file_path": f"{self.location}/data/{n}.parquet",
            "file_format": "PARQUET",
            "partition": {},
            "record_count": ROWS,
            "file_size_in_bytes": 1000,
        }
        if isinstance(n, int):
            file["partition"] = {"name": f"p{n % 4}"}
            for name, bound in ("lower_bounds", n * ROWS), ("upper_bounds", n * ROWS + ROWS - 1):
                file[name] = [{"key": 1, "value": bound.to_bytes(8, "little")}]
        return {"status": status, "snapshot_id": self.snapshot_id, "data_file": file | fields}

    def entries(self, numbers: Iterable[int]) -> list[Json]:
        return [self.entry(n) for n in numbers]

    def written(self, n: int, data: bytes | None = None, **fields: object) -> Json:
        """Writes the file, and returns its entry."""
        data = data or parquet(rows_of(n))
        entry = self.entry(n, file_size_in_bytes=len(data), **fields)
        self.store.write(entry["data_file"]["file_path"], data)
        return entry

    def manifest(self, entries: list[Json], habit: Habit = as_the_spec_says, **fields: object) -> Json:
        """Writes a manifest, and returns its record for the list, with `fields` in place of the true values."""
        metadata = self.table.metadata()
        version, spec_id = metadata["format-version"], metadata["default-spec-id"]
        (schema,) = (one for one in metadata["schemas"] if one["schema-id"] == metadata["current-schema-id"])
        (spec,) = (one for one in metadata["partition-specs"] if one["spec-id"] == spec_id)
        has_deletes = any(entry["data_file"]["content"] != DATA for entry in entries)
        header = {
            "schema": json.dumps(schema),
            "partition-spec": json.dumps(spec["fields"]),
            "partition-spec-id": str(spec_id),
            "format-version": str(version),
            "content": "deletes" if has_deletes else "data",
        }
        sequence_number = metadata.get("last-sequence-number", 0) + 1
        listed = {
            "manifest_path": f"{self.location}/metadata/{uuid.uuid4()}-m0.avro",
            "partition_spec_id": spec_id,
            "content": int(has_deletes),
            "sequence_number": sequence_number,
            "min_sequence_number": min(entry.get("sequence_number", sequence_number) for entry in entries),
            "added_snapshot_id": self.snapshot_id,
        }
        for status, word in enumerate(["existing", "added", "deleted"]):
            rows = [entry["data_file"]["record_count"] for entry in entries if entry["status"] == status]
            listed |= {f"{word}_files_count": len(rows), f"{word}_rows_count": sum(rows)}

        file = Avro(layouts.manifest_entry(version, json.loads(json.dumps(self.partition))), entries, header)
        habit(file)
        content = bytes(file)
        listed |= {"manifest_length": len(content), **fields}
        self.store.write(listed["manifest_path"], content)
        return listed

    def commit(self, *manifests: Json, habit: Habit = as_the_spec_says, summary: Json | None = None) -> int:
        """Adds the manifests to those that are `listed`, and returns the snapshot's id."""
        metadata = self.table.metadata()
        body = commits.append(metadata, snapshot_id=self.snapshot_id)
        snapshot = commits.added_snapshot(body)
        snapshot["manifest-list"] = self._list_path(self.snapshot_id)
        snapshot["summary"] |= summary or {}
        if metadata["format-version"] == 3:
            snapshot["added-rows"] = 0
            for manifest in manifests:
                if manifest["content"] == DATA:
                    manifest["first_row_id"] = snapshot["first-row-id"] + snapshot["added-rows"]
                    snapshot["added-rows"] += manifest["added_rows_count"] + manifest["existing_rows_count"]
        self.listed = [*manifests, *self.listed]

        file = Avro(layouts.manifest_file(metadata["format-version"]), [dict(one) for one in self.listed])
        habit(file)
        self.store.write(snapshot["manifest-list"], bytes(file))
        self.table.post("", body).ok()
        self.snapshot_id += 1
        return snapshot["snapshot-id"]

    def append(self, numbers: Iterable[int]) -> int:
        """Commits files that are not written."""
        return self.commit(self.manifest(self.entries(numbers)))

    def append_rows(self, numbers: Iterable[int]) -> int:
        return self.commit(self.manifest([self.written(n) for n in numbers]))

    def rewrite_metadata(self, change: Callable[[Json], object]) -> str:
        """Unregisters the table, and returns the location of a changed copy of its metadata."""
        metadata = self.table.post("/unregister").ok()["metadata"]
        location = f"{metadata['location']}/metadata/v9.metadata.json"
        change(metadata)
        self.store.write(location, json.dumps(metadata).encode())
        return location

    def _list_path(self, snapshot_id: int) -> str:
        return f"{self.location}/metadata/snap-{snapshot_id}.avro"


def rows_of(n: int) -> pa.Table:
    return pa.table({"id": range(n * ROWS, n * ROWS + ROWS), "name": [f"p{n % 4}"] * ROWS}, ARROW_SCHEMA)
