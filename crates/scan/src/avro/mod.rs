//! Reading Avro files, as far as manifests and manifest lists need it.
//!
//! This is our own, since no library reads all that Java does: names that Avro forbids, fields found by id, and the
//! `fixed` values that Java writes with a length before them. It also inflates no block past the memory budget.

mod codec;
mod container;
mod decoder;
mod schema;

pub(crate) use container::Container;
pub(crate) use decoder::{Datum, Decoder, Fixed};
pub(crate) use schema::{Field, Kind, Record, Type};
