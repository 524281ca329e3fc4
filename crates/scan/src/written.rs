//! The types that a manifest was written with.
//!
//! Replacing a table keeps each column's id and may give it any type, while the old snapshots stay. So a bound or a
//! partition value is never read in a type other than its own, or one that this was promoted to.

use std::collections::HashMap;

use iceberg::spec::{PrimitiveType, Transform, Type};
use iceraft_table_format::{self as format, TableMetadata};

use crate::avro::{self, Kind};
use crate::error::{Fault, malformed};
use crate::manifest::Manifest;
use crate::partition::{Spec, WrittenField, WrittenSpec};
use crate::types;

/// Every type that some columns have had, the newest first.
pub(crate) struct ColumnTypes(HashMap<i32, Vec<PrimitiveType>>);

impl ColumnTypes {
    pub fn of(metadata: &TableMetadata, ids: impl IntoIterator<Item = i32>) -> ColumnTypes {
        let mut found = ColumnTypes(ids.into_iter().map(|id| (id, Vec::new())).collect());
        if !found.0.is_empty() {
            for schema in std::iter::once(metadata.current_schema()).chain(metadata.schemas().rev()) {
                found.add(&schema.fields);
            }
        }
        found
    }

    fn add(&mut self, fields: &[format::Field]) {
        for field in fields {
            match (&field.field_type, self.0.get_mut(&field.id)) {
                (format::Type::Struct(inner), _) => self.add(&inner.fields),
                (format::Type::Primitive(primitive), Some(kinds)) => {
                    // The bounds of a type that is never compared must not pass for those of another.
                    let kind = types::primitive(primitive).unwrap_or(PrimitiveType::Fixed(0));
                    if !kinds.contains(&kind) && *primitive != format::Primitive::Unknown {
                        kinds.push(kind);
                    }
                }
                _ => {}
            }
        }
    }

    /// The columns whose types are not all promotions of one another, ascending.
    pub fn retyped(&self) -> Vec<i32> {
        let is_retyped = |kinds: &[PrimitiveType]| kinds.iter().any(|kind| !are_alike(kind, &kinds[0]));
        let mut ids: Vec<i32> = self.0.iter().filter(|(_, kinds)| is_retyped(kinds)).map(|(id, _)| *id).collect();
        ids.sort_unstable();
        ids
    }

    /// Whether the column has had no type but `kind` and those like it.
    pub fn is_always(&self, id: i32, kind: &PrimitiveType) -> bool {
        self.kinds(id).iter().all(|had| are_alike(had, kind))
    }

    fn kinds(&self, id: i32) -> &[PrimitiveType] {
        self.0.get(&id).map_or(&[], Vec::as_slice)
    }

    /// For each retyped column, only the type that the manifest's own schema gives it, if that is one of them.
    pub fn in_manifest(&self, manifest: &Manifest) -> ColumnTypes {
        let retyped = self.retyped();
        let mut narrowed = ColumnTypes(self.0.clone());
        let Some(schema) = (!retyped.is_empty()).then(|| manifest.table_schema()).flatten() else { return narrowed };
        let mut own = ColumnTypes(retyped.into_iter().map(|id| (id, Vec::new())).collect());
        own.add(&schema.fields);
        for (id, kinds) in own.0 {
            if kinds.first().is_some_and(|kind| self.kinds(id).contains(kind)) {
                narrowed.0.insert(id, kinds);
            }
        }
        narrowed
    }

    /// Where a manifest has each field of `spec`, and in which type. `self` is narrowed to that manifest.
    pub fn written_spec(&self, spec: &Spec, stored: &[avro::Field]) -> Result<WrittenSpec, Fault> {
        let by_id = |id: i32| stored.iter().position(|field| field.id == Some(id));
        // Some writers number the fields from 1000 whatever the spec says.
        let has_ids = spec.fields.iter().all(|field| field.transform == Transform::Void || by_id(field.id).is_some());
        if !has_ids && stored.len() != spec.fields.len() {
            return Err(malformed!("its partitions do not have the fields of spec {}", spec.id));
        }
        let mut fields = Vec::new();
        for (index, field) in spec.fields.iter().enumerate() {
            let position = if has_ids { by_id(field.id) } else { Some(index) };
            let kind = position.map_or(PrimitiveType::Binary, |position| {
                self.partition_kind(field.source_id, field.transform, stored[position].field_type.non_null())
            });
            fields.push(WrittenField { source_id: field.source_id, transform: field.transform, position, kind });
        }
        Ok(WrittenSpec { id: spec.id, fields })
    }

    /// The table's type, if only one fits. Avro's own says less: a writer may leave out that an int is a date.
    fn partition_kind(&self, source_id: Option<i32>, transform: Transform, stored: &avro::Type) -> PrimitiveType {
        let result = |source: &PrimitiveType| match transform.result_type(&Type::Primitive(source.clone())) {
            Ok(Type::Primitive(kind)) if transform != Transform::Unknown => Some(kind),
            _ => None,
        };
        let own = avro_kind(stored);
        let sources = source_id.map_or(&[][..], |id| self.kinds(id));
        let mut fitting = sources.iter().filter_map(result).filter(|kind| fits(kind, stored));
        match fitting.next() {
            Some(newest) if fitting.all(|other| are_alike(&other, &newest)) => newest,
            _ => own,
        }
    }
}

/// Whether values of the two mean the same, as they do after a promotion.
pub(crate) fn are_alike(one: &PrimitiveType, other: &PrimitiveType) -> bool {
    use PrimitiveType as P;
    match (one, other) {
        (P::Int | P::Long, P::Int | P::Long) | (P::Float | P::Double, P::Float | P::Double) => true,
        (P::Decimal { scale, .. }, P::Decimal { scale: other, .. }) => scale == other,
        _ => one == other,
    }
}

fn avro_kind(stored: &avro::Type) -> PrimitiveType {
    stored.logical.clone().unwrap_or(match stored.kind {
        Kind::Boolean => PrimitiveType::Boolean,
        Kind::Int => PrimitiveType::Int,
        Kind::Long | Kind::Millis => PrimitiveType::Long,
        Kind::Float => PrimitiveType::Float,
        Kind::Double => PrimitiveType::Double,
        Kind::String => PrimitiveType::String,
        _ => PrimitiveType::Binary,
    })
}

fn fits(kind: &PrimitiveType, stored: &avro::Type) -> bool {
    use PrimitiveType as P;
    match (kind, &stored.logical, &stored.kind) {
        // Writers leave out whether a timestamp has a zone.
        (P::Timestamp | P::Timestamptz, Some(P::Timestamp | P::Timestamptz), _) => true,
        (P::TimestampNs | P::TimestamptzNs, Some(P::TimestampNs | P::TimestamptzNs), _) => true,
        (_, Some(logical), _) => are_alike(kind, logical),
        (P::Boolean, _, Kind::Boolean) | (P::Float | P::Double, _, Kind::Float | Kind::Double) => true,
        (P::Int | P::Long | P::Date, _, Kind::Int | Kind::Long) => true,
        (P::Time | P::Timestamp | P::Timestamptz | P::TimestampNs | P::TimestamptzNs, _, Kind::Long) => true,
        (P::String | P::Uuid, _, Kind::String | Kind::Bytes) => true,
        (P::Uuid | P::Fixed(_) | P::Binary | P::Decimal { .. }, _, Kind::Bytes | Kind::Fixed(_)) => true,
        _ => false,
    }
}
