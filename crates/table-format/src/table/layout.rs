//! Changes to a table's layout: its schemas, partition specs and sort orders.
//!
//! An `add_` method returns the id of an equal entry if there is one. The others say whether anything changed.

use std::collections::{BTreeSet, HashMap};
use std::mem::replace;

use super::TableMetadata;
use crate::columns::Columns;
use crate::error::ensure;
use crate::ids::next_id;
use crate::sort::UNSORTED_ID;
use crate::{Error, PartitionField, PartitionSpec, Schema, SortOrder, Transform, source_column};

impl TableMetadata {
    pub(super) fn add_schema(&mut self, schema: &Schema) -> Result<i32, Error> {
        let schema = &schema.admitted()?;
        let columns = Columns::of(schema)?;
        columns.check_version(self.core.format_version)?;
        if let Some(equal) = self.schemas.values().find(|old| old.same_as(schema)) {
            return Ok(equal.schema_id);
        }
        let schema_id = next_id(self.schemas.values().map(|old| old.schema_id), 0)?;
        self.core.last_column_id = self.core.last_column_id.max(columns.highest_id());
        self.schemas.add(Schema { schema_id, ..schema.clone() });
        Ok(schema_id)
    }

    pub(super) fn add_spec(&mut self, spec: &PartitionSpec) -> Result<i32, Error> {
        let mut spec = spec.clone();
        for field in &mut spec.fields {
            field.transform.check_known()?;
            field.source_id = Some(source_column::take(field.source_id, &mut field.unknown)?);
        }
        self.number_partition_fields(&mut spec);
        spec.check_against(&self.current_columns()?)?;
        if let Some(equal) = self.specs.values().find(|old| old.same_as(&spec)) {
            return Ok(equal.spec_id);
        }
        ensure!(
            self.core.format_version > 1 || spec.has_consecutive_ids(),
            "Spec does not use sequential IDs that are required in v1"
        );
        let spec_id = next_id(self.specs.values().map(|old| old.spec_id), 0)?;
        self.core.last_partition_id = self.core.last_partition_id.max(spec.highest_field_id());
        self.specs.add(PartitionSpec { spec_id, ..spec });
        Ok(spec_id)
    }

    /// From v2 an id means one source and transform in every spec, so a field without one first looks for its twin.
    fn number_partition_fields(&self, spec: &mut PartitionSpec) {
        if self.core.format_version == 1 {
            spec.number_by_position();
        }
        if spec.fields.iter().all(|field| field.field_id.is_some()) {
            return;
        }
        let mut known: HashMap<(Option<i32>, Transform), i32> = HashMap::new();
        for field in self.specs.values().flat_map(|old| &old.fields) {
            known.extend(field.field_id.map(|id| ((field.source_id, field.transform.clone()), id)));
        }
        let mut last = self.core.last_partition_id.max(spec.highest_field_id());
        for field in spec.fields.iter_mut().filter(|field| field.field_id.is_none()) {
            field.field_id = known.remove(&(field.source_id, field.transform.clone()));
            if field.field_id.is_none() {
                last = last.saturating_add(1);
                field.field_id = Some(last);
            }
        }
    }

    pub(super) fn add_sort_order(&mut self, order: &SortOrder) -> Result<i32, Error> {
        let mut order = order.clone();
        for field in &mut order.fields {
            field.transform.check_known()?;
            field.source_id = Some(source_column::take(field.source_id, &mut field.unknown)?);
        }
        order.check_against(&self.current_columns()?)?;
        if let Some(equal) = self.sort_orders.values().find(|old| old.fields == order.fields) {
            return Ok(equal.order_id);
        }
        let order_id = if order.fields.is_empty() {
            UNSORTED_ID
        } else {
            next_id(self.sort_orders.values().map(|old| old.order_id), UNSORTED_ID + 1)?
        };
        self.sort_orders.add(SortOrder { order_id, ..order });
        Ok(order_id)
    }

    pub(super) fn set_current_schema(&mut self, id: i32) -> Result<bool, Error> {
        ensure!(self.schemas.value(id).is_some(), "Cannot set current schema to unknown schema: {id}");
        Ok(replace(&mut self.core.current_schema_id, id) != id)
    }

    pub(super) fn set_default_spec(&mut self, id: i32) -> Result<bool, Error> {
        // A table that is being created has spec 0 as its default even before any is added.
        let known = id == self.core.default_spec_id || self.specs.value(id).is_some();
        ensure!(known, "Cannot set default spec to unknown spec: {id}");
        Ok(replace(&mut self.core.default_spec_id, id) != id)
    }

    pub(super) fn set_default_sort_order(&mut self, id: i32) -> Result<bool, Error> {
        let known = id == UNSORTED_ID || self.sort_orders.value(id).is_some();
        ensure!(known, "Cannot set default sort order to unknown sort order: {id}");
        Ok(replace(&mut self.core.default_sort_order_id, id) != id)
    }

    pub(super) fn remove_schemas(&mut self, ids: &BTreeSet<i64>) -> Result<bool, Error> {
        ensure!(!ids.contains(&i64::from(self.core.current_schema_id)), "Cannot remove the current schema");
        Ok(self.schemas.remove_where(|id| ids.contains(&id)))
    }

    pub(super) fn remove_specs(&mut self, ids: &BTreeSet<i64>) -> Result<bool, Error> {
        ensure!(!ids.contains(&i64::from(self.core.default_spec_id)), "Cannot remove the default partition spec");
        Ok(self.specs.remove_where(|id| ids.contains(&id)))
    }

    /// The unsorted order can be the default without ever having been added.
    pub(super) fn supply_unsorted_order(&mut self) {
        if self.core.default_sort_order_id == UNSORTED_ID && self.sort_orders.value(UNSORTED_ID).is_none() {
            self.sort_orders.add(SortOrder::unsorted());
        }
    }

    /// The default spec and order must fit the current schema. Older ones need not.
    pub(super) fn check_layout(&self) -> Result<(), Error> {
        let (schema, spec, order) = self.layout()?;
        let columns = Columns::of(schema)?;
        spec.check_against(&columns)?;
        order.check_against(&columns)
    }

    /// Java binds every spec and order to the current schema, and cannot load the table if one clashes with it.
    pub(super) fn check_former_layouts(&self) -> Result<(), Error> {
        let columns = self.current_columns()?;
        for spec in self.specs.values() {
            spec.check_no_clash(&columns).map_err(|error| error.at(format!("partition spec {}", spec.spec_id)))?;
        }
        let mut meanings: HashMap<Option<i32>, &PartitionField> = HashMap::new();
        for field in self.specs.values().flat_map(|spec| &spec.fields) {
            let earlier = meanings.entry(field.field_id).or_insert(field);
            let has_void = earlier.transform == Transform::Void || field.transform == Transform::Void;
            ensure!(
                earlier.source_id == field.source_id && (has_void || earlier.transform == field.transform),
                "Conflicting partition fields: {} and {} have one id, so Java could not read the table",
                earlier.name,
                field.name
            );
            if field.transform != Transform::Void {
                *earlier = field;
            }
        }
        for order in self.sort_orders.values() {
            order.check_no_clash(&columns).map_err(|error| error.at(format!("sort order {}", order.order_id)))?;
        }
        Ok(())
    }

    /// A table that is being created has no columns until its first schema is added.
    fn current_columns(&self) -> Result<Columns<'_>, Error> {
        match self.schemas.value(self.core.current_schema_id) {
            Some(schema) => Columns::of(schema),
            None => Ok(Columns::default()),
        }
    }
}
