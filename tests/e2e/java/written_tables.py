"""Tables that Java's library writes. Their data and delete files are only entries in manifests."""

import struct
from itertools import count

from e2e.java.jvm import Java
from harness import commits
from harness.commits import Json


def partition_field(source_id: int, name: str, transform: str = "identity") -> Json:
    return {"source-id": source_id, "name": name, "transform": transform}


def id_bounds(low: int, high: int) -> Json:
    """The statistics of column 1, a long."""

    def of_id(value: object) -> Json:
        return {"keys": [1], "values": [value]}

    counts = {"value-counts": of_id(10), "null-value-counts": of_id(0), "column-sizes": of_id(80)}
    lower, upper = (of_id(struct.pack("<q", value).hex().upper()) for value in (low, high))
    return counts | {"lower-bounds": lower, "upper-bounds": upper}


class WrittenTable:
    """Its first column is `id long`. `file` is its newest metadata file."""

    def __init__(
        self, java: Java, location: str, version: int, columns: dict, fields: list[Json], codec: str | None = None
    ) -> None:
        self.java = java
        self.location = location
        self.codec = codec
        self._numbers = count()
        properties = {"format-version": str(version)}
        self.file = java("create", location=location, properties=properties, **_layout(columns, fields))

    def metadata(self) -> Json:
        return self.java("tableFile", location=self.file)

    def change(self, change: str, **arguments: object) -> None:
        self.file = self.java("change", location=self.file, codec=self.codec, change=change, **arguments)

    def replace(self, columns: dict, fields: list[Json]) -> None:
        self.change("replace", **_layout(columns, fields))

    def data_file(self, partition: list) -> Json:
        """Each has ten ids of its own, from 0 up. A column whose partition is null is counted as all null."""
        number, metadata = next(self._numbers), self.metadata()
        (spec,) = (spec for spec in metadata["partition-specs"] if spec["spec-id"] == metadata["default-spec-id"])
        statistics = id_bounds(10 * number, 10 * number + 9)
        for field, value in zip(spec["fields"], partition, strict=True):
            if value is None and field["transform"] != "void":
                for counts in statistics["value-counts"], statistics["null-value-counts"]:
                    counts["keys"].append(field["source-id"])
                    counts["values"].append(10)
        return {
            "spec-id": spec["spec-id"],
            "content": "data",
            "file-path": f"{self.location}/data/{number}.parquet",
            "file-format": "parquet",
            "partition": partition,
            "file-size-in-bytes": 900 + number,
            "record-count": 10,
            "split-offsets": [4],
            "sort-order-id": 0,
            **statistics,
        }

    def append(self, *partitions: list) -> list[Json]:
        files = [self.data_file(partition) for partition in partitions]
        self.change("append", files=files)
        return files

    def _delete_file(self, content: str, like: Json) -> Json:
        kept = {key: like[key] for key in ("spec-id", "partition", "file-format", "file-size-in-bytes")}
        path = f"{self.location}/data/{next(self._numbers)}-deletes.parquet"
        return kept | {"content": content, "file-path": path, "record-count": 2}

    def position_deletes(self, partition_of: Json) -> Json:
        return self._delete_file("position-deletes", partition_of)

    def file_deletes(self, target: Json) -> Json:
        """Position deletes that name their one data file by the bounds of the column `file_path`."""
        bounds = {"keys": [2147483546], "values": [target["file-path"].encode().hex().upper()]}
        return self.position_deletes(target) | {"lower-bounds": bounds, "upper-bounds": bounds}

    def deletion_vector(self, target: Json) -> Json:
        place = {"referenced-data-file": target["file-path"], "content-offset": 4, "content-size-in-bytes": 40}
        return self.position_deletes(target) | {"file-format": "puffin"} | place

    def equality_deletes(self, partition_of: Json) -> Json:
        """Its bounds span every id. Java leaves out one whose bounds miss a file, which a plan need not do."""
        return self._delete_file("equality-deletes", partition_of) | {"equality-ids": [1]} | id_bounds(0, 10**6)

    def delete(self, *deletes: Json, adding: tuple[Json, ...] = ()) -> None:
        self.change("row-delta", files=adding, deletes=deletes)


def _layout(columns: dict, fields: list[Json]) -> Json:
    numbered = enumerate(({"id": "long"} | columns).items(), 1)
    schema = commits.schema(*(commits.column(number, name, kind) for number, (name, kind) in numbered))
    return {"schema": schema, "spec": {"spec-id": 0, "fields": fields}}
