"""The manifests of an unpartitioned table, and the commit of its one snapshot."""

import io
import uuid
from collections.abc import Iterable

import fastavro

from e2e.field import layouts
from harness import Minio, Table, commits
from harness.commits import Json

ADDED = 1
DATA = 0
POSITION_DELETES = 1


def file(path: str, rows: int, size: int = 1000, **fields: object) -> Json:
    described = {"file_path": path, "file_format": "PARQUET", "record_count": rows, "file_size_in_bytes": size}
    return {"content": DATA, "partition": {}, **described, **fields}


def _avro(schema: Json, records: Iterable[Json]) -> bytes:
    sink = io.BytesIO()
    fastavro.writer(sink, schema, records, codec="deflate")
    return sink.getvalue()


def commit(table: Table, minio: Minio, manifests: Iterable[list[Json]]) -> None:
    """Each of `manifests` is a list of files with the same `content`."""
    metadata = table.metadata()
    body = commits.append(metadata)
    snapshot = commits.added_snapshot(body)
    listed = []
    for files in manifests:
        entries = ({"status": ADDED, "snapshot_id": snapshot["snapshot-id"], "data_file": one} for one in files)
        content = _avro(layouts.manifest_entry(2, []), entries)
        path = f"{metadata['location']}/metadata/{uuid.uuid4()}.avro"
        minio.write(path, content)
        listed.append(
            {
                "manifest_path": path,
                "manifest_length": len(content),
                "partition_spec_id": 0,
                "content": files[0]["content"],
                "sequence_number": snapshot["sequence-number"],
                "min_sequence_number": snapshot["sequence-number"],
                "added_snapshot_id": snapshot["snapshot-id"],
                "added_files_count": len(files),
                "added_rows_count": sum(one["record_count"] for one in files),
                **{f"{word}_{what}_count": 0 for word in ("existing", "deleted") for what in ("files", "rows")},
            }
        )
    minio.write(snapshot["manifest-list"], _avro(layouts.manifest_file(2), listed))
    table.post("", body).ok()
