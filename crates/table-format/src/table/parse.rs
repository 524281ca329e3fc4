//! Reads a metadata file of any format version, and refuses one that Iceberg's readers would refuse.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::value::RawValue;
use uuid::Uuid;

use super::list::{List, Rendered};
use super::records::EncryptionKey;
use super::{TableMetadata, supported_version};
use crate::error::{ensure, invalid};
use crate::json::Object;
use crate::limits::MAX_CLOCK_SKEW_MS;
use crate::partition::FIRST_PARTITION_ID;
use crate::properties::check_key;
use crate::snapshot::{MAIN, NO_SNAPSHOT};
use crate::sort::UNSORTED_ID;
use crate::{Error, PartitionField, PartitionSpec, Schema, Snapshot, SnapshotRef, SortOrder, source_column};

impl TableMetadata {
    pub fn parse(bytes: &[u8]) -> Result<TableMetadata, Error> {
        TableMetadata::parse_adopting(bytes, Uuid::nil())
    }

    /// A file of format 1 need not have a UUID, and then gets `spare_uuid`.
    pub fn parse_adopting(bytes: &[u8], spare_uuid: Uuid) -> Result<TableMetadata, Error> {
        let mut file = Object::parse(bytes)?;
        let version = supported_version(file.required("format-version")?)?;
        let uuid: Uuid = match version {
            1 => file.optional("table-uuid")?.unwrap_or(spare_uuid),
            _ => file.required("table-uuid")?,
        };
        let location: String = file.required("location")?;
        let mut table = TableMetadata::empty(version, uuid, &location);
        table.core.last_updated_ms = file.required("last-updated-ms")?;
        table.core.last_column_id = file.required("last-column-id")?;
        table.core.last_sequence_number = counter(&mut file, "last-sequence-number", version >= 2)?;
        table.core.next_row_id = counter(&mut file, "next-row-id", version >= 3)?;
        table.read_schemas(&mut file)?;
        table.read_specs(&mut file)?;
        table.read_sort_orders(&mut file)?;
        table.check_layout()?;
        table.read_snapshots(&mut file)?;
        table.read_logs(&mut file)?;
        table.statistics = List::of(file.or_default("statistics")?);
        table.partition_statistics = List::of(file.or_default("partition-statistics")?);
        for key in file.or_default::<Vec<EncryptionKey>>("encryption-keys")? {
            check_key("an encryption key", &key.key_id)?;
            let id: Arc<str> = Arc::from(key.key_id.as_str());
            Arc::make_mut(&mut table.encryption_keys).insert(id, Rendered::shared(key));
        }
        table.properties = Arc::new(file.or_default("properties")?);
        table.properties.keys().try_for_each(|name| check_key("a property", name))?;
        table.unknown = Arc::new(file.rest()?);
        Ok(table)
    }

    fn read_schemas(&mut self, file: &mut Object<'_>) -> Result<(), Error> {
        let only = file.optional::<Schema>("schema");
        let current = file.optional::<i32>("current-schema-id");
        let (mut schemas, current) = match (file.optional::<Vec<Schema>>("schemas")?, only) {
            (Some(schemas), _) => (schemas, current?.ok_or_else(|| missing("current-schema-id"))?),
            (None, only) if self.core.format_version == 1 => {
                let only = only?.ok_or_else(|| missing("schemas"))?;
                let id = only.schema_id;
                (vec![only], id)
            }
            (None, _) => return Err(missing("schemas")),
        };
        for (index, schema) in schemas.iter_mut().enumerate() {
            schema.respell_defaults();
            schema.validate().map_err(|error| error.at(format!("schemas[{index}]")))?;
        }
        self.core.current_schema_id = current;
        self.schemas = List::of(schemas);
        unique_ids("schemas", self.schemas.ids())?;
        Ok(())
    }

    fn read_specs(&mut self, file: &mut Object<'_>) -> Result<(), Error> {
        let v1 = self.core.format_version == 1;
        let only = file.optional::<Vec<PartitionField>>("partition-spec");
        let default = file.optional::<i32>("default-spec-id");
        let (mut specs, default) = match (file.optional::<Vec<PartitionSpec>>("partition-specs")?, only) {
            (Some(specs), _) => (specs, default?.ok_or_else(|| missing("default-spec-id"))?),
            (None, only) if v1 => (vec![PartitionSpec::first(only?.ok_or_else(|| missing("partition-specs"))?)], 0),
            (None, _) => return Err(missing("partition-specs")),
        };
        for field in specs.iter_mut().flat_map(|spec| &mut spec.fields) {
            source_column::read(&field.transform, &mut field.source_id, &mut field.unknown)
                .map_err(|error| error.at("partition-specs"))?;
        }
        specs.iter_mut().for_each(PartitionSpec::number_by_position);
        self.core.last_partition_id = match file.optional::<i32>("last-partition-id")? {
            Some(id) => id,
            None if v1 => specs.iter().map(PartitionSpec::highest_field_id).fold(FIRST_PARTITION_ID - 1, i32::max),
            None => return Err(missing("last-partition-id")),
        };
        self.core.default_spec_id = default;
        self.specs = List::of(specs);
        unique_ids("partition-specs", self.specs.ids())?;
        Ok(())
    }

    fn read_sort_orders(&mut self, file: &mut Object<'_>) -> Result<(), Error> {
        let default = file.optional::<i32>("default-sort-order-id");
        match file.optional::<Vec<SortOrder>>("sort-orders")? {
            Some(mut orders) => {
                for field in orders.iter_mut().flat_map(|order| &mut order.fields) {
                    source_column::read(&field.transform, &mut field.source_id, &mut field.unknown)
                        .map_err(|error| error.at("sort-orders"))?;
                }
                self.core.default_sort_order_id = default?.ok_or_else(|| missing("default-sort-order-id"))?;
                self.sort_orders = List::of(orders);
            }
            None if self.core.format_version == 1 => {}
            None => return Err(missing("sort-orders")),
        }
        ensure!(
            self.sort_orders.values().all(|order| order.fields.is_empty() == (order.order_id == UNSORTED_ID)),
            "sort-orders: the unsorted order, and no other, must have id {UNSORTED_ID}"
        );
        self.supply_unsorted_order();
        unique_ids("sort-orders", self.sort_orders.ids())?;
        Ok(())
    }

    fn read_snapshots(&mut self, file: &mut Object<'_>) -> Result<(), Error> {
        let last = self.core.last_sequence_number;
        for (index, raw) in file.or_default::<Vec<&RawValue>>("snapshots")?.into_iter().enumerate() {
            let snapshot =
                Snapshot::parse(raw.get().as_bytes()).map_err(|error| error.at(format!("snapshots[{index}]")))?;
            let number = snapshot.sequence_number();
            ensure!(number <= last, "snapshots[{index}]: sequence number {number} is above the last one, {last}");
            self.snapshots.push(Arc::new(snapshot));
        }
        let ids = unique_ids("snapshots", self.snapshots.ids())?;

        let current = file.optional::<i64>("current-snapshot-id")?.filter(|id| *id != NO_SNAPSHOT);
        let mut refs: BTreeMap<String, SnapshotRef> = file.or_default("refs")?;
        if let Some(id) = current {
            refs.entry(MAIN.to_owned()).or_insert_with(|| SnapshotRef::branch(id));
        }
        ensure!(
            refs.get(MAIN).map(|main| main.snapshot_id) == current,
            "current-snapshot-id does not match the {MAIN} branch"
        );
        for (name, target) in refs {
            target.validate(&name).map_err(|error| error.at("refs"))?;
            let id = target.snapshot_id;
            ensure!(ids.contains(&id), "refs: {name} points at snapshot {id}, which does not exist");
            Arc::make_mut(&mut self.refs).insert(Arc::from(name), Rendered::shared(target));
        }
        Ok(())
    }

    fn read_logs(&mut self, file: &mut Object<'_>) -> Result<(), Error> {
        self.snapshot_log = List::of(file.or_default("snapshot-log")?);
        self.metadata_log = List::of(file.or_default("metadata-log")?);
        let end = self.core.last_updated_ms;
        check_times("snapshot-log", self.snapshot_log.values().map(|entry| entry.timestamp_ms), end)?;
        check_times("metadata-log", self.metadata_log.values().map(|entry| entry.timestamp_ms), end)
    }
}

fn missing(key: &str) -> Error {
    invalid!("missing field `{key}`")
}

/// A counter that later format versions require, and that means nothing before them.
fn counter(file: &mut Object<'_>, key: &str, in_use: bool) -> Result<i64, Error> {
    let found: Option<i64> = file.optional(key)?;
    let value = if in_use { found.ok_or_else(|| missing(key))? } else { 0 };
    ensure!(value >= 0, "{key} cannot be negative");
    Ok(value)
}

fn unique_ids(list: &str, ids: impl Iterator<Item = i64>) -> Result<HashSet<i64>, Error> {
    let mut seen = HashSet::new();
    for id in ids {
        ensure!(seen.insert(id), "{list}: id {id} is used twice");
    }
    Ok(seen)
}

fn check_times(log: &str, times: impl Iterator<Item = i64>, last_updated_ms: i64) -> Result<(), Error> {
    let mut earliest = i64::MIN;
    for time in times {
        ensure!(time >= earliest, "{log}: its entries are not sorted by time");
        earliest = time.saturating_sub(MAX_CLOCK_SKEW_MS);
    }
    ensure!(last_updated_ms >= earliest, "last-updated-ms is before the last entry of {log}");
    Ok(())
}
