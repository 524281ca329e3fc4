//! Partition specs, and whether one fits a schema.

use std::collections::HashSet;

use crate::columns::Columns;
use crate::error::{ensure, invalid};
use crate::json_object::json_object;
use crate::{Error, Transform, Unknown};

/// The id of a table's first partition field.
pub(crate) const FIRST_PARTITION_ID: i32 = 1000;

json_object! {
    pub struct PartitionSpec {
        defaulted spec_id: i32 = "spec-id",
        required fields: Vec<PartitionField> = "fields",
    }
}

json_object! {
    pub struct PartitionField {
        required name: String = "name",
        required transform: Transform = "transform",
        /// Absent only where an unknown transform takes several columns.
        optional source_id: i32 = "source-id",
        /// A request may leave it out. In a table's metadata it is always there.
        optional field_id: i32 = "field-id",
    }
}

impl PartitionSpec {
    pub(crate) fn first(fields: Vec<PartitionField>) -> PartitionSpec {
        PartitionSpec { spec_id: 0, fields, unknown: Unknown::new() }
    }

    /// Whether the two partition in the same way under the same names, whatever their ids.
    pub(crate) fn same_as(&self, other: &PartitionSpec) -> bool {
        self.fields.len() == other.fields.len()
            && self.fields.iter().zip(&other.fields).all(|(ours, theirs)| {
                ours.source_id == theirs.source_id && ours.transform == theirs.transform && ours.name == theirs.name
            })
    }

    /// Gives each field without an id the one that its position implies in v1.
    pub(crate) fn number_by_position(&mut self) {
        for (field, id) in self.fields.iter_mut().zip(FIRST_PARTITION_ID..) {
            field.field_id = Some(field.field_id.unwrap_or(id));
        }
    }

    pub(crate) fn has_consecutive_ids(&self) -> bool {
        self.fields.iter().zip(FIRST_PARTITION_ID..).all(|(field, id)| field.field_id == Some(id))
    }

    pub(crate) fn highest_field_id(&self) -> i32 {
        self.fields.iter().filter_map(|field| field.field_id).fold(FIRST_PARTITION_ID - 1, i32::max)
    }

    pub(crate) fn check_against(&self, columns: &Columns<'_>) -> Result<(), Error> {
        let (mut names, mut ids) = (HashSet::new(), HashSet::new());
        for field in &self.fields {
            let name = field.name.as_str();
            ensure!(!name.is_empty(), "Cannot use an empty partition name");
            ensure!(names.insert(name), "Cannot use partition name more than once: {name}");
            ensure!(ids.insert(field.field_id), "Cannot use the id of partition field {name} more than once");
            // In v1 a dropped partition field stays as void, and may outlive its column.
            if field.transform == Transform::Void {
                continue;
            }
            let Some(source_id) = field.source_id else { continue };
            let source = columns
                .get(source_id)
                .ok_or_else(|| invalid!("Cannot find source column {source_id} for partition field {name}"))?;
            ensure!(!source.in_collection, "Cannot partition by {}: it lies in a list or map", source.name);
            ensure!(
                columns.id_of(name).is_none_or(|id| id == source_id),
                "Cannot name a partition field {name}: a column other than its source has that name"
            );
            field.transform.check_source(source.column_type)?;
        }
        Ok(())
    }

    /// What holds for a spec that is not the default too, whose columns may be gone.
    pub(crate) fn check_no_clash(&self, columns: &Columns<'_>) -> Result<(), Error> {
        for field in &self.fields {
            let name = &field.name;
            ensure!(
                columns.id_of(name).is_none_or(|id| Some(id) == field.source_id),
                "its field {name} has the name of a column other than its source, so Java could not load the table. \
                 Give the column another name, or remove the spec"
            );
            field.transform.check_former_source(field.source_id, columns)?;
        }
        Ok(())
    }
}
