//! The types that JSON spells as one string, such as `long` or `decimal(9, 2)`.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Error;
use crate::error::{ensure, invalid};

const MAX_DECIMAL_PRECISION: u32 = 38;
const EDGE_ALGORITHMS: [&str; 5] = ["spherical", "vincenty", "thomas", "andoyer", "karney"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: u32,
        scale: u32,
    },
    Date,
    Time,
    Timestamp,
    Timestamptz,
    TimestampNs,
    TimestamptzNs,
    String,
    Uuid,
    Fixed(u32),
    Binary,
    Unknown,
    Variant,
    /// With the text between its parentheses, if it has any.
    Geometry(Option<String>),
    /// With the text between its parentheses, if it has any.
    Geography(Option<String>),
}

static NAMED: [(&str, Primitive); 18] = [
    ("boolean", Primitive::Boolean),
    ("int", Primitive::Int),
    ("long", Primitive::Long),
    ("float", Primitive::Float),
    ("double", Primitive::Double),
    ("date", Primitive::Date),
    ("time", Primitive::Time),
    ("timestamp", Primitive::Timestamp),
    ("timestamptz", Primitive::Timestamptz),
    ("timestamp_ns", Primitive::TimestampNs),
    ("timestamptz_ns", Primitive::TimestamptzNs),
    ("string", Primitive::String),
    ("uuid", Primitive::Uuid),
    ("binary", Primitive::Binary),
    ("unknown", Primitive::Unknown),
    ("variant", Primitive::Variant),
    ("geometry", Primitive::Geometry(None)),
    ("geography", Primitive::Geography(None)),
];

impl Primitive {
    pub fn parse(text: &str) -> Result<Primitive, Error> {
        if let Some((_, named)) = NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
            return Ok(named.clone());
        }
        let unknown = || invalid!("Unknown type {text:?}");
        if let Some(length) = arguments(text, "fixed", '[', ']') {
            return size(length).map(Primitive::Fixed).ok_or_else(unknown);
        }
        if let Some((precision, scale)) = arguments(text, "decimal", '(', ')').and_then(|both| both.split_once(',')) {
            let (precision, scale) = size(precision).zip(size(scale)).ok_or_else(unknown)?;
            ensure!(
                (1..=MAX_DECIMAL_PRECISION).contains(&precision),
                "Invalid type {text:?}: the precision must be 1 to {MAX_DECIMAL_PRECISION}"
            );
            return Ok(Primitive::Decimal { precision, scale });
        }
        let geometry = arguments(text, "geometry", '(', ')').map(|crs| Primitive::Geometry(Some(crs.to_owned())));
        let geography = arguments(text, "geography", '(', ')').map(|crs| Primitive::Geography(Some(crs.to_owned())));
        geometry.or(geography).ok_or_else(unknown)
    }

    pub(crate) fn is_geospatial(&self) -> bool {
        matches!(self, Primitive::Geometry(_) | Primitive::Geography(_))
    }

    /// Refuses the parameters of a geometry or geography that Java refuses.
    pub(crate) fn check_parameters(&self) -> Result<(), Error> {
        let is_crs = |crs: &str| !crs.trim().is_empty() && !crs.contains([',', ')']);
        let is_algorithm = |name: &str| EDGE_ALGORITHMS.iter().any(|known| known.eq_ignore_ascii_case(name.trim()));
        match self {
            Primitive::Geometry(Some(crs)) => {
                ensure!(is_crs(crs), "Invalid type {self}: it takes one CRS, which holds no comma or parenthesis");
            }
            Primitive::Geography(Some(parameters)) => {
                let (crs, algorithm) = parameters.split_once(',').unwrap_or((parameters, EDGE_ALGORITHMS[0]));
                ensure!(
                    is_crs(crs) && is_algorithm(algorithm),
                    "Invalid type {self}: it takes a CRS and, if any, one of the algorithms {}",
                    EDGE_ALGORITHMS.join(", ")
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// The first format version that has this type.
    pub(crate) fn since_version(&self) -> u8 {
        match self {
            Primitive::TimestampNs
            | Primitive::TimestamptzNs
            | Primitive::Unknown
            | Primitive::Variant
            | Primitive::Geometry(_)
            | Primitive::Geography(_) => 3,
            _ => 1,
        }
    }
}

/// What stands between the brackets of a text like `name(...)`.
pub(crate) fn arguments<'a>(text: &'a str, name: &str, open: char, close: char) -> Option<&'a str> {
    let (head, rest) = text.split_once(open)?;
    let inner = rest.strip_suffix(close)?.trim();
    (head.trim_end().eq_ignore_ascii_case(name) && !inner.is_empty()).then_some(inner)
}

/// A number that is not negative and fits Java's `int`.
pub(crate) fn size(text: &str) -> Option<u32> {
    u32::try_from(text.trim().parse::<i32>().ok()?).ok()
}

impl fmt::Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Primitive::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Primitive::Fixed(length) => write!(f, "fixed[{length}]"),
            Primitive::Geometry(Some(parameters)) => write!(f, "geometry({parameters})"),
            Primitive::Geography(Some(parameters)) => write!(f, "geography({parameters})"),
            _ => {
                let found = NAMED.iter().find(|(_, named)| named == self);
                f.write_str(found.expect("every type without parameters is in NAMED").0)
            }
        }
    }
}

impl Serialize for Primitive {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
