//! Applies one commit's updates, in order, to a copy of a table.

use std::mem::replace;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

use super::TableMetadata;
use super::history::History;
use super::list::Rendered;
use super::update::Update;
use crate::error::ensure;
use crate::ids::resolve;
use crate::properties::{check_for_table, check_key};
use crate::{Error, PartitionSpec};

pub(super) struct Builder {
    table: TableMetadata,
    history: History,
    last_schema: Option<i32>,
    last_spec: Option<i32>,
    last_order: Option<i32>,
}

impl Builder {
    /// The resulting table, and whether it differs from the given one. An empty table is being created.
    pub(super) fn run(table: TableMetadata, updates: &[Update], now_ms: i64) -> Result<(TableMetadata, bool), Error> {
        let creating = table.schemas.count() == 0;
        let changes_layout = updates.iter().any(Update::is_layout);
        // A table that was registered in that state must still be able to change.
        let was_loadable = changes_layout && table.check_former_layouts().is_ok();
        let mut builder =
            Builder { table, history: History::default(), last_schema: None, last_spec: None, last_order: None };
        let mut changed = false;
        for (index, update) in updates.iter().enumerate() {
            changed |=
                builder.apply(update).map_err(|error| error.at(format!("updates[{index}] ({})", update.action())))?;
        }
        let Builder { mut table, history, .. } = builder;
        changed |= history.finish(&mut table, now_ms)?;
        if creating {
            ensure!(table.schemas.count() > 0, "Cannot create a table without a schema");
            if table.specs.count() == 0 {
                table.specs.add(PartitionSpec::first(Vec::new()));
            }
        }
        if changes_layout {
            table.supply_unsorted_order();
            table.check_layout()?;
        }
        if was_loadable {
            table.check_former_layouts()?;
        }
        // Frontends' clocks differ, and readers refuse a table that was last updated long before its logs end.
        let logged = table.snapshot_log.values().next_back().map_or(now_ms, |entry| entry.timestamp_ms);
        table.core.last_updated_ms = table.core.last_updated_ms.max(now_ms).max(logged);
        Ok((table, changed))
    }

    /// Says whether anything changed, leaving out what `History::finish` will report.
    fn apply(&mut self, update: &Update) -> Result<bool, Error> {
        let table = &mut self.table;
        let entries = |table: &TableMetadata| table.schemas.count() + table.specs.count() + table.sort_orders.count();
        let before = entries(table);
        Ok(match update {
            Update::AssignUuid(uuid) => {
                // Java allows it, but everything that knows the table knows it by its UUID.
                ensure!(*uuid == table.core.table_uuid, "Cannot reassign the UUID of a table");
                false
            }
            Update::UpgradeFormatVersion(version) => {
                let old = replace(&mut table.core.format_version, *version);
                ensure!(*version >= old, "Cannot downgrade v{old} table to v{version}");
                *version != old
            }
            Update::AddSchema(schema) => {
                self.last_schema = Some(table.add_schema(schema)?);
                entries(table) != before
            }
            Update::AddSpec(spec) => {
                self.last_spec = Some(table.add_spec(spec)?);
                entries(table) != before
            }
            Update::AddSortOrder(order) => {
                self.last_order = Some(table.add_sort_order(order)?);
                entries(table) != before
            }
            Update::SetCurrentSchema(id) => table.set_current_schema(resolve(*id, self.last_schema, "schema")?)?,
            Update::SetDefaultSpec(id) => table.set_default_spec(resolve(*id, self.last_spec, "spec")?)?,
            Update::SetDefaultSortOrder(id) => {
                table.set_default_sort_order(resolve(*id, self.last_order, "sort order")?)?
            }
            Update::RemoveSchemas(ids) => table.remove_schemas(ids)?,
            Update::RemoveSpecs(ids) => table.remove_specs(ids)?,
            Update::AddSnapshot(snapshot) => {
                self.history.add_snapshot(table, snapshot)?;
                true
            }
            Update::RemoveSnapshots(ids) => {
                self.history.remove_snapshots(table, ids);
                false
            }
            Update::SetRef(name, target) => self.history.set_ref(table, name, target)?,
            Update::RemoveRef(name) => Arc::make_mut(&mut table.refs).remove(name.as_str()).is_some(),
            Update::SetLocation(location) => replace(&mut table.core.location, location.clone()) != *location,
            Update::SetProperties(properties) => {
                check_for_table(properties)?;
                Arc::make_mut(&mut table.properties).extend(properties.clone());
                !properties.is_empty()
            }
            Update::RemoveProperties(names) => {
                let properties = Arc::make_mut(&mut table.properties);
                for name in names {
                    properties.remove(name);
                }
                !names.is_empty()
            }
            Update::SetStatistics(file) => {
                self.history.statistics.insert(file.snapshot_id, Some(file.clone()));
                false
            }
            Update::RemoveStatistics(id) => {
                self.history.statistics.insert(*id, None);
                false
            }
            Update::SetPartitionStatistics(file) => {
                self.history.partition_statistics.insert(file.snapshot_id, Some(file.clone()));
                false
            }
            Update::RemovePartitionStatistics(id) => {
                self.history.partition_statistics.insert(*id, None);
                false
            }
            Update::AddEncryptionKey(key) => {
                let id = key.key_id.as_str();
                check_key("an encryption key", id)?;
                let text = &key.encrypted_key_metadata;
                let is_base64 = BASE64_STANDARD.decode(text).or_else(|_| BASE64_STANDARD_NO_PAD.decode(text)).is_ok();
                ensure!(is_base64, "encrypted-key-metadata must be in base64");
                let is_new = !table.encryption_keys.contains_key(id);
                if is_new {
                    Arc::make_mut(&mut table.encryption_keys).insert(Arc::from(id), Rendered::shared(key.clone()));
                }
                is_new
            }
            Update::RemoveEncryptionKey(id) => Arc::make_mut(&mut table.encryption_keys).remove(id.as_str()).is_some(),
        })
    }
}
