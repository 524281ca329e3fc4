//! The table metadata that a restricted caller sees. It is built from a list of what may be shown, so whatever a
//! later format version adds stays out.

use std::collections::BTreeMap;

use iceberg::spec::{NestedField, Schema};
use iceraft_table_format::{RefKind, TableMetadata};
use serde::Serialize;
use serde_json::{Value, json};

use crate::FilterError;
use crate::columns::select;
use crate::error::failed;

/// Stands for every manifest list. No engine can open it, and each repeats the scheme or the path in its error.
const NO_MANIFESTS: &str =
    "data-filter-needs-server-side-scan-planning://this_table_has_a_data_filter/turn_on_server_side_scan_planning.avro";

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Table<'a> {
    #[serde(flatten)]
    small: Value,
    refs: BTreeMap<&'a str, Ref>,
    snapshots: Vec<Snapshot<'a>>,
    snapshot_log: Vec<LogEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Ref {
    snapshot_id: i64,
    #[serde(rename = "type")]
    kind: RefKind,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Snapshot<'a> {
    snapshot_id: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_snapshot_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence_number: Option<i64>,
    timestamp_ms: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema_id: Option<i32>,
    manifest_list: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<Summary<'a>>,
}

#[derive(Serialize)]
struct Summary<'a> {
    operation: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct LogEntry {
    snapshot_id: i64,
    timestamp_ms: i64,
}

/// `visible` is the part of the current schema that may be shown.
pub(crate) fn render(visible: &Schema, metadata: &TableMetadata) -> Result<Vec<u8>, FilterError> {
    let has_sequence_numbers = metadata.format_version() > 1;
    let snapshots = metadata.snapshots().map(|full| Snapshot {
        snapshot_id: full.id(),
        parent_snapshot_id: full.parent_id(),
        sequence_number: has_sequence_numbers.then(|| full.sequence_number()),
        timestamp_ms: full.timestamp_ms(),
        schema_id: full.schema_id(),
        manifest_list: NO_MANIFESTS,
        summary: full.operation().map(|operation| Summary { operation }),
    });
    let refs = metadata.refs().map(|(name, to)| (name, Ref { snapshot_id: to.snapshot_id, kind: to.kind }));
    let log = metadata.snapshot_log().map(|(timestamp_ms, snapshot_id)| LogEntry { snapshot_id, timestamp_ms });
    let small = without_history(visible, metadata)?;
    let table = Table { small, refs: refs.collect(), snapshots: snapshots.collect(), snapshot_log: log.collect() };
    serde_json::to_vec(&table).map_err(failed)
}

fn without_history(visible: &Schema, metadata: &TableMetadata) -> Result<Value, FilterError> {
    let keep = |leaf: &NestedField| visible.field_by_id(leaf.id).map(|_| leaf.field_type.as_ref().clone());
    let mut schemas = Vec::new();
    for schema in metadata.schemas() {
        schemas.push(select(&iceraft_scan::schema(metadata, schema.schema_id)?, &keep)?);
    }
    let version = metadata.format_version();
    let mut table = json!({
        "format-version": version,
        "table-uuid": metadata.uuid(),
        "location": metadata.location(),
        "last-updated-ms": metadata.last_updated_ms(),
        "last-column-id": schemas.iter().map(|schema| schema.highest_field_id()).max(),
        "current-schema-id": metadata.current_schema().schema_id,
        "schemas": serde_json::to_value(&schemas).map_err(failed)?,
        "default-spec-id": 0,
        "partition-specs": [{"spec-id": 0, "fields": []}],
        "last-partition-id": 999,
        "default-sort-order-id": 0,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": {},
        "current-snapshot-id": metadata.current_snapshot_id().or((version < 3).then_some(-1)),
        "metadata-log": [],
    });
    if version == 1 {
        table["schema"] = serde_json::to_value(visible).map_err(failed)?;
        table["partition-spec"] = json!([]);
    } else {
        table["last-sequence-number"] = json!(metadata.last_sequence_number());
    }
    if version >= 3 {
        // Row ids count hidden rows too.
        table["next-row-id"] = json!(0);
    }
    Ok(table)
}
