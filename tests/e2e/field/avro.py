"""Avro container files. fastavro encodes the records, and the framing is done here so that a test can vary it."""

import bz2
import io
import json
import zlib
from dataclasses import dataclass, field

import fastavro
import pyarrow as pa

from harness.commits import Json

SYNC = b"sixteen sync byt"
CODECS = {
    "null": lambda data: data,
    "deflate": lambda data: zlib.compress(data, wbits=-15),
    "snappy": lambda data: pa.compress(data, "snappy", asbytes=True) + zlib.crc32(data).to_bytes(4, "big"),
    "zstandard": lambda data: pa.compress(data, "zstd", asbytes=True),
    "bzip2": bz2.compress,
}


def encode(schema, *values) -> bytes:
    sink, parsed = io.BytesIO(), fastavro.parse_schema(schema)
    for value in values:
        fastavro.schemaless_writer(sink, parsed, value)
    return sink.getvalue()


@dataclass
class Avro:
    """A file that is yet to be written. Members of a record that the schema lacks are left out."""

    schema: Json
    records: list[Json]
    metadata: dict[str, str] = field(default_factory=dict)
    # None leaves the codec out of the header, which means "null".
    codec: str | None = "deflate"
    records_per_block: int = 500
    empty_blocks: bool = False

    def fields(self, *path: str) -> list[Json]:
        """Those of the record at `path`, to be changed in place."""
        fields = self.schema["fields"]
        for name in path:
            fields = next(one for one in fields if one["name"] == name)["type"]["fields"]
        return fields

    def header(self) -> bytes:
        keys = {"avro.schema": json.dumps(self.schema), **self.metadata}
        if self.codec:
            keys["avro.codec"] = self.codec
        return b"Obj\x01" + encode({"type": "map", "values": "string"}, keys) + SYNC

    def block(self, records: list[Json]) -> bytes:
        data = CODECS.get(self.codec, CODECS["null"])(encode(self.schema, *records))
        return encode("long", len(records), len(data)) + data + SYNC

    def __bytes__(self) -> bytes:
        size, gap = self.records_per_block, self.block([]) if self.empty_blocks else b""
        blocks = [self.block(self.records[at : at + size]) + gap for at in range(0, len(self.records), size)]
        return self.header() + gap + b"".join(blocks)
