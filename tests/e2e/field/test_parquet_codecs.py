"""Data filters read Parquet files in every codec that Java's writer offers."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.field.handmade import Handmade, rows_of
from e2e.field.plans import filtered, ids_in, pages
from e2e.filters.foreign_files import parquet


def ids_through_a_filter(warehouse, disk, content):
    made = Handmade.create(warehouse, disk)
    made.commit(made.manifest([made.written(0, content)]))
    return ids_in(pages(filtered(made.table, "id > 6 AND name = 'p0'")), disk)


# PyArrow's `lz4` is the format's LZ4_RAW.
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_file_is_filtered(warehouse, disk, codec, page_version):
    content = parquet(rows_of(0), compression=codec, data_page_version=page_version)
    assert ids_through_a_filter(warehouse, disk, content) == [7, 8, 9]


def test_file_whose_footer_names_the_older_lz4_is_filtered(warehouse, disk):
    content = parquet(rows_of(0), compression="lz4")
    start = len(content) - 8 - pq.read_metadata(pa.BufferReader(content)).serialized_size
    footer = content[start:]
    for column in b"id", b"name":
        # In a column's metadata the codec follows the path: LZ4_RAW is 7 and LZ4 is 5, both doubled.
        assert footer.count(column + b"\x15\x0e") == 1
        footer = footer.replace(column + b"\x15\x0e", column + b"\x15\x0a")
    assert ids_through_a_filter(warehouse, disk, content[:start] + footer) == [7, 8, 9]
