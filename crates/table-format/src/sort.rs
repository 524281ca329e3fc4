//! Sort orders, and whether one fits a schema.

use serde::{Deserialize, Deserializer, Serialize};

use crate::columns::Columns;
use crate::error::{ensure, invalid};
use crate::json_object::json_object;
use crate::{Error, Primitive, Transform, Type, Unknown, loose};

/// The id of the order that has no fields.
pub(crate) const UNSORTED_ID: i32 = 0;

json_object! {
    pub struct SortOrder {
        defaulted order_id: i32 = "order-id",
        required fields: Vec<SortField> = "fields",
    }
}

json_object! {
    pub struct SortField {
        required transform: Transform = "transform",
        /// Absent only where an unknown transform takes several columns.
        optional source_id: i32 = "source-id",
        required direction: SortDirection = "direction",
        required null_order: NullOrder = "null-order",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SortDirection {
    Asc,
    Desc,
}

impl<'de> Deserialize<'de> for SortDirection {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        loose::word(deserializer, &[("asc", Self::Asc), ("desc", Self::Desc)])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NullOrder {
    NullsFirst,
    NullsLast,
}

impl<'de> Deserialize<'de> for NullOrder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        loose::word(deserializer, &[("nulls-first", Self::NullsFirst), ("nulls-last", Self::NullsLast)])
    }
}

impl SortOrder {
    pub(crate) fn unsorted() -> SortOrder {
        SortOrder { order_id: UNSORTED_ID, fields: Vec::new(), unknown: Unknown::new() }
    }

    pub(crate) fn check_against(&self, columns: &Columns<'_>) -> Result<(), Error> {
        for field in &self.fields {
            let Some(id) = field.source_id else { continue };
            let source = columns.get(id).ok_or_else(|| invalid!("Cannot find source column {id} for sort field"))?;
            ensure!(*source.column_type != Type::Primitive(Primitive::Variant), "Cannot sort by a variant");
            field.transform.check_source(source.column_type)?;
        }
        Ok(())
    }

    /// What holds for an order that is not the default too, whose columns may be gone.
    pub(crate) fn check_no_clash(&self, columns: &Columns<'_>) -> Result<(), Error> {
        self.fields.iter().try_for_each(|field| field.transform.check_former_source(field.source_id, columns))
    }
}
