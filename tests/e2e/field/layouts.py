"""The Avro schemas of manifests and manifest lists, by format version, as the table spec has them."""

from harness.commits import Json


def required(field_id: int, name: str, kind: str | Json) -> Json:
    return {"name": name, "type": kind, "field-id": field_id}


def optional(field_id: int, name: str, kind: str | Json) -> Json:
    return {"name": name, "type": ["null", kind], "default": None, "field-id": field_id}


def record(name: str, fields: list[Json]) -> Json:
    return {"type": "record", "name": name, "fields": fields}


def _array(element_id: int, kind: str | Json) -> Json:
    return {"type": "array", "items": kind, "element-id": element_id}


def _by_column(key_id: int, kind: str) -> Json:
    pair = record(f"k{key_id}_v{key_id + 1}", [required(key_id, "key", "int"), required(key_id + 1, "value", kind)])
    return {"type": "array", "items": pair, "logicalType": "map"}


def manifest_entry(version: int, partition: list[Json]) -> Json:
    file = [
        required(100, "file_path", "string"),
        required(101, "file_format", "string"),
        required(102, "partition", record("r102", partition)),
        required(103, "record_count", "long"),
        required(104, "file_size_in_bytes", "long"),
        optional(109, "value_counts", _by_column(119, "long")),
        optional(110, "null_value_counts", _by_column(121, "long")),
        optional(125, "lower_bounds", _by_column(126, "bytes")),
        optional(128, "upper_bounds", _by_column(129, "bytes")),
        optional(131, "key_metadata", "bytes"),
        optional(132, "split_offsets", _array(133, "long")),
        optional(140, "sort_order_id", "int"),
    ]
    entry = [required(0, "status", "int")]
    if version == 1:
        file.insert(5, required(105, "block_size_in_bytes", "long") | {"default": 1 << 26})
        entry.append(required(1, "snapshot_id", "long"))
    else:
        file.insert(0, required(134, "content", "int"))
        file += [optional(135, "equality_ids", _array(136, "int")), optional(143, "referenced_data_file", "string")]
        entry += [optional(1, "snapshot_id", "long"), optional(3, "sequence_number", "long")]
        entry.append(optional(4, "file_sequence_number", "long"))
    if version == 3:
        file += [optional(142, "first_row_id", "long"), optional(144, "content_offset", "long")]
        file.append(optional(145, "content_size_in_bytes", "long"))
    return record("manifest_entry", [*entry, required(2, "data_file", record("r2", file))])


def manifest_file(version: int) -> Json:
    count = optional if version == 1 else required
    summary = [
        required(509, "contains_null", "boolean"),
        optional(518, "contains_nan", "boolean"),
        optional(510, "lower_bound", "bytes"),
        optional(511, "upper_bound", "bytes"),
    ]
    fields = [
        required(500, "manifest_path", "string"),
        required(501, "manifest_length", "long"),
        required(502, "partition_spec_id", "int"),
        count(503, "added_snapshot_id", "long"),
        count(504, "added_files_count", "int"),
        count(505, "existing_files_count", "int"),
        count(506, "deleted_files_count", "int"),
        count(512, "added_rows_count", "long"),
        count(513, "existing_rows_count", "long"),
        count(514, "deleted_rows_count", "long"),
        optional(507, "partitions", _array(508, record("r508", summary))),
        optional(519, "key_metadata", "bytes"),
    ]
    if version >= 2:
        fields[3:3] = [
            required(517, "content", "int"),
            required(515, "sequence_number", "long"),
            required(516, "min_sequence_number", "long"),
        ]
    if version == 3:
        fields.append(optional(520, "first_row_id", "long"))
    return record("manifest_file", fields)
