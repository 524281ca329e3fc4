//! One commit's changes to snapshots, refs, the snapshot log and statistics.
//!
//! Whatever would walk a whole list is put off until the commit's end and done once, so that a commit of many updates
//! costs their number plus the history's length, not the product.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::TableMetadata;
use super::list::{Record, Records, Rendered};
use super::records::{PartitionStatisticsFile, SnapshotLogEntry, StatisticsFile};
use crate::error::{ensure, invalid};
use crate::limits::MAX_CLOCK_SKEW_MS;
use crate::snapshot::{MAIN, NO_SNAPSHOT};
use crate::{Error, Snapshot, SnapshotRef, Unknown};

/// Scanning the ids is far cheaper than hashing them, so they are indexed only for a commit that asks often.
const SCANS_BEFORE_INDEX: usize = 16;
const OPERATIONS: [&str; 4] = ["append", "replace", "overwrite", "delete"];

#[derive(Default)]
pub(super) struct History {
    /// The timestamps of the snapshots that this commit added, by id.
    added: BTreeMap<i64, i64>,
    /// These stay in the table's list until `finish`.
    removed: BTreeSet<i64>,
    /// Each snapshot that this commit put on `main`, in order.
    heads: Vec<i64>,
    /// By snapshot id. `None` removes the entry.
    pub statistics: BTreeMap<i64, Option<StatisticsFile>>,
    pub partition_statistics: BTreeMap<i64, Option<PartitionStatisticsFile>>,
    scans: usize,
    index: Option<HashSet<i64>>,
}

impl History {
    /// Whether the snapshot is in the table's list, even if this commit is removing it.
    fn listed(&mut self, table: &TableMetadata, id: i64) -> bool {
        if self.added.contains_key(&id) {
            return true;
        }
        self.scans += 1;
        if self.scans <= SCANS_BEFORE_INDEX {
            return table.snapshots.find(id).is_some();
        }
        self.index.get_or_insert_with(|| table.snapshots.ids().collect()).contains(&id)
    }

    fn exists(&mut self, table: &TableMetadata, id: i64) -> bool {
        !self.removed.contains(&id) && self.listed(table, id)
    }

    pub(super) fn add_snapshot(&mut self, table: &mut TableMetadata, snapshot: &Arc<Snapshot>) -> Result<(), Error> {
        let (id, number, version) = (snapshot.id(), snapshot.sequence_number(), table.core.format_version);
        ensure!(id != NO_SNAPSHOT, "Snapshot id {NO_SNAPSHOT} is reserved");
        ensure!(!self.listed(table, id), "Snapshot already exists for id: {id}");
        ensure!(snapshot.timestamp_ms() >= 0, "timestamp-ms cannot be negative");
        ensure!(
            snapshot.first_row_id().is_none() || snapshot.added_rows().is_some(),
            "A snapshot that has first-row-id needs added-rows"
        );
        if let Some(operation) = snapshot.operation() {
            ensure!(OPERATIONS.contains(&operation), "Unknown snapshot operation {operation:?}");
        }
        let last = table.core.last_sequence_number;
        if version == 1 {
            ensure!(number == 0, "Cannot add snapshot with sequence number {number} to a v1 table");
        } else {
            ensure!(snapshot.manifest_list().is_some(), "A snapshot needs a manifest-list from v2");
            // A snapshot without a parent replaces the table, and racing replaces all land.
            if number <= last && snapshot.parent_id().is_some() {
                return Err(Error::Conflict(format!(
                    "Cannot add snapshot with sequence number {number} older than last sequence number {last}"
                )));
            }
        }
        if version >= 3 {
            let (Some(first), Some(rows)) = (snapshot.first_row_id(), snapshot.added_rows()) else {
                return Err(invalid!("A snapshot needs first-row-id and added-rows from v3"));
            };
            let next = table.core.next_row_id;
            if first < next {
                return Err(Error::Conflict(format!(
                    "Cannot add a snapshot, first-row-id is behind table next-row-id: {first} < {next}"
                )));
            }
            // Java adds the rows to `next`, which would hand out ids twice after a gap.
            table.core.next_row_id = first.checked_add(rows).ok_or_else(|| invalid!("added-rows is too large"))?;
        }
        table.core.last_sequence_number = last.max(number);
        table.snapshots.push(Arc::clone(snapshot));
        self.added.insert(id, snapshot.timestamp_ms());
        Ok(())
    }

    pub(super) fn remove_snapshots(&mut self, table: &TableMetadata, ids: &[i64]) {
        for &id in ids {
            if self.listed(table, id) {
                self.removed.insert(id);
                self.statistics.insert(id, None);
                self.partition_statistics.insert(id, None);
            }
        }
    }

    /// Says whether anything changed.
    pub(super) fn set_ref(&mut self, table: &mut TableMetadata, name: &str, to: &SnapshotRef) -> Result<bool, Error> {
        if table.snapshot_ref(name) == Some(to) {
            return Ok(false);
        }
        let id = to.snapshot_id;
        to.validate(name)?;
        ensure!(self.exists(table, id), "Cannot set {name} to unknown snapshot: {id}");
        Arc::make_mut(&mut table.refs).insert(Arc::from(name), Rendered::shared(to.clone()));
        if name == MAIN {
            self.heads.push(id);
        }
        Ok(true)
    }

    /// Does what was put off, and says whether that changed anything.
    pub(super) fn finish(mut self, table: &mut TableMetadata, now_ms: i64) -> Result<bool, Error> {
        let expired = !self.removed.is_empty();
        if expired {
            self.expire(table)?;
        }
        self.log_heads(table, now_ms);
        let statistics = replace_files(&mut table.statistics, self.statistics);
        let partition_statistics = replace_files(&mut table.partition_statistics, self.partition_statistics);
        Ok(expired || statistics || partition_statistics)
    }

    fn expire(&mut self, table: &mut TableMetadata) -> Result<(), Error> {
        // Java drops such a ref. But the client did not see it, or it would have moved or removed it: it lost a race.
        for (name, target) in table.refs.iter() {
            let (kind, id) = (target.value.kind, target.value.snapshot_id);
            if self.removed.contains(&id) {
                return Err(Error::Conflict(format!("Cannot remove snapshot {id}: {kind} {name} still points at it")));
            }
        }
        // A gap in the log would make time travel answer with the wrong snapshot, so all before it goes too.
        let last_gone = table.snapshot_log.ids().rposition(|id| !self.exists(table, id));
        table.snapshot_log.remove_first(last_gone.map_or(0, |index| index + 1));
        table.snapshots.remove_where(|id| self.removed.contains(&id));
        Ok(())
    }

    fn log_heads(&self, table: &mut TableMetadata, now_ms: i64) {
        let current = table.current_snapshot_id();
        for &snapshot_id in &self.heads {
            if self.removed.contains(&snapshot_id) {
                table.snapshot_log.remove_first(usize::MAX);
                continue;
            }
            let wanted = match self.added.get(&snapshot_id) {
                // No reader ever saw it as current.
                Some(_) if current != Some(snapshot_id) => continue,
                Some(&written) if written <= now_ms.saturating_add(MAX_CLOCK_SKEW_MS) => written,
                _ => now_ms,
            };
            // A client's clock may be wrong, and readers refuse a log that steps far back.
            let previous = table.snapshot_log.values().next_back().map_or(i64::MIN, |entry| entry.timestamp_ms);
            let timestamp_ms = if wanted < previous.saturating_sub(MAX_CLOCK_SKEW_MS) { previous } else { wanted };
            table.snapshot_log.add(SnapshotLogEntry { timestamp_ms, snapshot_id, unknown: Unknown::new() });
        }
    }
}

fn replace_files<T: Record>(files: &mut Records<T>, changes: BTreeMap<i64, Option<T>>) -> bool {
    let mut changed = !changes.is_empty() && files.remove_where(|id| changes.contains_key(&id));
    for file in changes.into_values().flatten() {
        files.add(file);
        changed = true;
    }
    changed
}
