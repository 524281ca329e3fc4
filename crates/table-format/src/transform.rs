//! Partition and sort transforms, and the types that each applies to.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::columns::Columns;
use crate::error::{ensure, invalid};
use crate::primitive::{arguments, size};
use crate::{Error, Primitive, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Transform {
    Identity,
    Bucket(u32),
    Truncate(u32),
    Year,
    Month,
    Day,
    Hour,
    Void,
    /// One that this release does not know. A registered table may keep it, but no commit may add it.
    Other(String),
}

impl Transform {
    pub fn parse(text: &str) -> Transform {
        let width = |name: &str| arguments(text, name, '[', ']').and_then(size).filter(|width| *width > 0);
        match text.to_ascii_lowercase().as_str() {
            "identity" => Transform::Identity,
            "year" => Transform::Year,
            "month" => Transform::Month,
            "day" => Transform::Day,
            "hour" => Transform::Hour,
            "void" => Transform::Void,
            _ => match (width("bucket"), width("truncate")) {
                (Some(count), _) => Transform::Bucket(count),
                (_, Some(length)) => Transform::Truncate(length),
                _ => Transform::Other(text.to_owned()),
            },
        }
    }

    pub(crate) fn check_known(&self) -> Result<(), Error> {
        match self {
            Transform::Other(text) => Err(invalid!("Unknown transform {text:?}")),
            _ => Ok(()),
        }
    }

    /// Java applies the transform of an old field to its column, if the column is still there.
    pub(crate) fn check_former_source(&self, source_id: Option<i32>, columns: &Columns<'_>) -> Result<(), Error> {
        match (self, source_id.and_then(|id| columns.get(id))) {
            (Transform::Void | Transform::Other(_), _) | (_, None) => Ok(()),
            (_, Some(source)) => self.check_source(source.column_type),
        }
    }

    pub(crate) fn check_source(&self, source: &Type) -> Result<(), Error> {
        use Primitive as P;
        let Type::Primitive(source) = source else {
            return Err(invalid!("Cannot apply transform {self} to a struct, list or map"));
        };
        let timestamp = matches!(source, P::Timestamp | P::Timestamptz | P::TimestampNs | P::TimestamptzNs);
        let truncatable = matches!(source, P::Int | P::Long | P::Decimal { .. } | P::String | P::Binary);
        let fits = match self {
            Transform::Identity => !matches!(source, P::Variant | P::Geometry(_) | P::Geography(_)),
            Transform::Bucket(_) => {
                timestamp || truncatable || matches!(source, P::Date | P::Time | P::Uuid | P::Fixed(_))
            }
            Transform::Truncate(_) => truncatable,
            Transform::Year | Transform::Month | Transform::Day => timestamp || *source == P::Date,
            Transform::Hour => timestamp,
            Transform::Void | Transform::Other(_) => true,
        };
        ensure!(fits, "Invalid source type {source} for transform: {self}");
        Ok(())
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Transform::Identity => f.write_str("identity"),
            Transform::Bucket(count) => write!(f, "bucket[{count}]"),
            Transform::Truncate(length) => write!(f, "truncate[{length}]"),
            Transform::Year => f.write_str("year"),
            Transform::Month => f.write_str("month"),
            Transform::Day => f.write_str("day"),
            Transform::Hour => f.write_str("hour"),
            Transform::Void => f.write_str("void"),
            Transform::Other(text) => f.write_str(text),
        }
    }
}

impl Serialize for Transform {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Transform {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Transform::parse(&String::deserialize(deserializer)?))
    }
}
