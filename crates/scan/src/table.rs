//! The table that is scanned, with its schemas and partition specs in the iceberg crate's types.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use iceberg::spec::Schema;
use iceraft_storage::Store;
use iceraft_table_format::{self as format, Location, ObjectPath, TableMetadata};
use serde_json::Value;

use crate::{Column, PlanError, types};

#[derive(Clone, Debug)]
pub struct Table {
    pub metadata: Arc<TableMetadata>,
    pub store: Store,
    /// All that the table owns or may read. Nothing outside them is read, whatever metadata and manifests say.
    pub locations: Vec<Location>,
}

impl Table {
    /// The objects that `path` may name, of those that the table may read. There is at least one.
    pub fn readings(&self, path: &str) -> Result<Vec<ObjectPath>, PlanError> {
        let readings = ObjectPath::owned_readings(path, &self.locations);
        if readings.is_empty() { Err(PlanError::Outside(path.to_owned())) } else { Ok(readings) }
    }

    /// The object that `path` names, if the table may read it.
    pub async fn locate(&self, path: &str) -> Result<ObjectPath, PlanError> {
        self.store.pick(self.readings(path)?).await?.ok_or_else(|| PlanError::Outside(path.to_owned()))
    }

    pub(crate) async fn fetch(&self, path: &str, max_bytes: u64) -> Result<Bytes, PlanError> {
        Ok(self.store.get(&self.locate(path).await?, max_bytes).await?)
    }
}

/// A schema without its defaults and docs.
pub fn schema(metadata: &TableMetadata, id: i32) -> Result<Schema, PlanError> {
    let schema = metadata.schema(id).ok_or_else(|| PlanError::Invalid(format!("Cannot find schema with ID {id}")))?;
    let built = Schema::builder().with_schema_id(id).with_fields(types::fields(&schema.fields)).build();
    built.map_err(|error| PlanError::Unsupported(format!("Cannot plan a scan in schema {id}: {error}")))
}

pub fn current_schema(metadata: &TableMetadata) -> Result<Schema, PlanError> {
    schema(metadata, metadata.current_schema().schema_id)
}

/// A column as it is today or, if it has been dropped, as it last was.
pub fn newest_column(metadata: &TableMetadata, id: i32) -> Result<Option<Column>, PlanError> {
    let mut schemas = std::iter::once(metadata.current_schema()).chain(metadata.schemas().rev());
    match schemas.find(|schema| has_field(&schema.fields, id)) {
        Some(found) => Ok(Column::of(&schema(metadata, found.schema_id)?, id)),
        None => Ok(None),
    }
}

/// The initial defaults that are not null, by field id, of every field that the table has or had.
pub fn initial_defaults(metadata: &TableMetadata) -> Result<BTreeMap<i32, Value>, PlanError> {
    let mut defaults = BTreeMap::new();
    let mut pending: Vec<&format::Field> = metadata.schemas().flat_map(|schema| &schema.fields).collect();
    while let Some(field) = pending.pop() {
        if let Some(json) = field.initial_default.as_ref().filter(|json| json.as_str() != "null") {
            let value = serde_json::from_str::<Value>(json.as_str())
                .map_err(|_| PlanError::Unsupported(format!("The default of field {} cannot be read", field.id)))?;
            defaults.entry(field.id).or_insert(value);
        }
        pending.extend(inner_fields(&field.field_type));
    }
    Ok(defaults)
}

fn has_field(fields: &[format::Field], id: i32) -> bool {
    fields.iter().any(|field| {
        field.id == id || matches!(&field.field_type, format::Type::Struct(inner) if has_field(&inner.fields, id))
    })
}

/// The fields of the outermost structs in a type.
fn inner_fields(outer: &format::Type) -> Vec<&format::Field> {
    match outer {
        format::Type::Primitive(_) => Vec::new(),
        format::Type::Struct(inner) => inner.fields.iter().collect(),
        format::Type::List(list) => inner_fields(&list.element),
        format::Type::Map(map) => [inner_fields(&map.key), inner_fields(&map.value)].concat(),
    }
}
