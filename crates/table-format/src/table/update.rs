//! The updates that a commit can make to a table, as a request spells them.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::value::RawValue;
use uuid::Uuid;

use super::records::{EncryptionKey, PartitionStatisticsFile, StatisticsFile};
use super::supported_version;
use crate::error::{ensure, invalid};
use crate::json::Object;
use crate::properties::Properties;
use crate::{Error, PartitionSpec, Schema, Snapshot, SnapshotRef, SortOrder};

#[derive(Clone, Debug)]
pub(super) enum Update {
    AssignUuid(Uuid),
    UpgradeFormatVersion(u8),
    AddSchema(Schema),
    SetCurrentSchema(i32),
    RemoveSchemas(BTreeSet<i64>),
    AddSpec(PartitionSpec),
    SetDefaultSpec(i32),
    RemoveSpecs(BTreeSet<i64>),
    AddSortOrder(SortOrder),
    SetDefaultSortOrder(i32),
    AddSnapshot(Arc<Snapshot>),
    RemoveSnapshots(Vec<i64>),
    SetRef(String, SnapshotRef),
    RemoveRef(String),
    /// Without a trailing slash.
    SetLocation(String),
    SetProperties(Properties),
    RemoveProperties(Vec<String>),
    SetStatistics(StatisticsFile),
    RemoveStatistics(i64),
    SetPartitionStatistics(PartitionStatisticsFile),
    RemovePartitionStatistics(i64),
    AddEncryptionKey(EncryptionKey),
    RemoveEncryptionKey(String),
}

impl Update {
    pub(super) fn read(action: &str, mut object: Object<'_>) -> Result<Update, Error> {
        Ok(match action {
            "assign-uuid" => Self::AssignUuid(object.required("uuid")?),
            "upgrade-format-version" => {
                Self::UpgradeFormatVersion(supported_version(object.required("format-version")?)?)
            }
            "add-schema" => Self::AddSchema(object.required("schema")?),
            "set-current-schema" => Self::SetCurrentSchema(object.required("schema-id")?),
            "remove-schemas" => Self::RemoveSchemas(object.required("schema-ids")?),
            "add-spec" => Self::AddSpec(object.required("spec")?),
            "set-default-spec" => Self::SetDefaultSpec(object.required("spec-id")?),
            "remove-partition-specs" => Self::RemoveSpecs(object.required("spec-ids")?),
            "add-sort-order" => Self::AddSortOrder(object.required("sort-order")?),
            "set-default-sort-order" => Self::SetDefaultSortOrder(object.required("sort-order-id")?),
            "add-snapshot" => {
                let raw: &RawValue = object.required("snapshot")?;
                let snapshot = Snapshot::parse(raw.get().as_bytes()).map_err(|error| error.at("snapshot"))?;
                Self::AddSnapshot(Arc::new(snapshot))
            }
            "remove-snapshots" => Self::RemoveSnapshots(object.required("snapshot-ids")?),
            "set-snapshot-ref" => {
                let name: String = object.required("ref-name")?;
                Self::SetRef(name, object.rest()?)
            }
            "remove-snapshot-ref" => Self::RemoveRef(object.required("ref-name")?),
            "set-location" => {
                let given: String = object.required("location")?;
                let location = given.trim_end_matches('/');
                ensure!(!location.is_empty(), "location cannot be empty");
                Self::SetLocation(location.to_owned())
            }
            "set-properties" => Self::SetProperties(object.required_or_formerly("updates", "updated")?),
            "remove-properties" => Self::RemoveProperties(object.required_or_formerly("removals", "removed")?),
            "set-statistics" => {
                let file: StatisticsFile = object.required("statistics")?;
                let repeated: Option<i64> = object.optional("snapshot-id")?;
                ensure!(repeated.is_none_or(|id| id == file.snapshot_id), "snapshot-id is not that of the statistics");
                Self::SetStatistics(file)
            }
            "remove-statistics" => Self::RemoveStatistics(object.required("snapshot-id")?),
            "set-partition-statistics" => Self::SetPartitionStatistics(object.required("partition-statistics")?),
            "remove-partition-statistics" => Self::RemovePartitionStatistics(object.required("snapshot-id")?),
            "add-encryption-key" => Self::AddEncryptionKey(object.required("encryption-key")?),
            "remove-encryption-key" => Self::RemoveEncryptionKey(object.required("key-id")?),
            _ => return Err(invalid!("Unknown update action for a table")),
        })
    }

    pub(super) fn action(&self) -> &'static str {
        match self {
            Self::AssignUuid(_) => "assign-uuid",
            Self::UpgradeFormatVersion(_) => "upgrade-format-version",
            Self::AddSchema(_) => "add-schema",
            Self::SetCurrentSchema(_) => "set-current-schema",
            Self::RemoveSchemas(_) => "remove-schemas",
            Self::AddSpec(_) => "add-spec",
            Self::SetDefaultSpec(_) => "set-default-spec",
            Self::RemoveSpecs(_) => "remove-partition-specs",
            Self::AddSortOrder(_) => "add-sort-order",
            Self::SetDefaultSortOrder(_) => "set-default-sort-order",
            Self::AddSnapshot(_) => "add-snapshot",
            Self::RemoveSnapshots(_) => "remove-snapshots",
            Self::SetRef(..) => "set-snapshot-ref",
            Self::RemoveRef(_) => "remove-snapshot-ref",
            Self::SetLocation(_) => "set-location",
            Self::SetProperties(_) => "set-properties",
            Self::RemoveProperties(_) => "remove-properties",
            Self::SetStatistics(_) => "set-statistics",
            Self::RemoveStatistics(_) => "remove-statistics",
            Self::SetPartitionStatistics(_) => "set-partition-statistics",
            Self::RemovePartitionStatistics(_) => "remove-partition-statistics",
            Self::AddEncryptionKey(_) => "add-encryption-key",
            Self::RemoveEncryptionKey(_) => "remove-encryption-key",
        }
    }

    /// Whether it is about schemas, specs or sort orders.
    pub(super) fn is_layout(&self) -> bool {
        matches!(
            self,
            Self::AddSchema(_)
                | Self::SetCurrentSchema(_)
                | Self::RemoveSchemas(_)
                | Self::AddSpec(_)
                | Self::SetDefaultSpec(_)
                | Self::RemoveSpecs(_)
                | Self::AddSortOrder(_)
                | Self::SetDefaultSortOrder(_)
        )
    }
}
