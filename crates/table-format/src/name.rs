//! Names of warehouses, namespaces, tables, views and functions, as types that cannot hold a bad value.

use std::fmt;
use std::net::Ipv4Addr;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::Error;
use crate::error::{ensure, invalid};
use crate::limits::{MAX_NAME_BYTES, MAX_NAMESPACE_LEVELS, MAX_PATH_SEGMENT_BYTES};

const FORBIDDEN: &str = "/:*?\"<>|#+`";
const HASH_MARK: &str = "--";
const HASH_DIGITS: usize = 12;

/// A table's or view's name as a request gives it. It is not validated, since a bad name is merely not found.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identifier {
    pub namespace: Vec<String>,
    pub name: String,
}

impl Identifier {
    /// Whether `other` is this one, with its namespace in levels or, as ClickHouse sends it, joined by dots.
    pub fn is_spelled_by(&self, other: &Identifier) -> bool {
        self.name == other.name && (self.namespace == other.namespace || other.namespace == [self.namespace.join(".")])
    }
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for level in &self.namespace {
            write!(f, "{level}.")?;
        }
        f.write_str(&self.name)
    }
}

/// The name of a table, view or function, or one level of a namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Name(String);

impl Name {
    pub fn new(text: &str) -> Result<Name, Error> {
        ensure!(!text.is_empty(), "Invalid name: it is empty");
        ensure!(text.len() <= MAX_NAME_BYTES, "Invalid name: it has {} bytes, over {MAX_NAME_BYTES}", text.len());
        ensure!(text != "." && text != "..", "Invalid name {text:?}: it is a relative path");
        ensure!(text.trim() == text, "Invalid name {text:?}: it starts or ends with white space");
        match text.chars().find(|c| c.is_control() || FORBIDDEN.contains(*c)) {
            Some(found) => Err(invalid!("Invalid name {text:?}: it holds the character {found:?}")),
            None => Ok(Name(text.to_owned())),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A short form that is safe in any client, URL and policy. A plain name stays as it is. Any other keeps what it
    /// can and gains a hash of the whole, and so does a name that merely looks like such a result.
    pub fn path_segment(&self) -> String {
        let text = self.as_str();
        let safe = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let looks_hashed = text
            .rsplit_once(HASH_MARK)
            .is_some_and(|(_, tail)| tail.len() == HASH_DIGITS && tail.bytes().all(|b| b.is_ascii_hexdigit()));
        let plain = text.split('.').all(|piece| !piece.is_empty() && piece.chars().all(safe));
        if plain && !looks_hashed && text.len() <= MAX_PATH_SEGMENT_BYTES {
            return text.to_owned();
        }
        let room = MAX_PATH_SEGMENT_BYTES - HASH_MARK.len() - HASH_DIGITS;
        let stem: String = text.chars().take(room).map(|c| if safe(c) { c } else { '_' }).collect();
        let hash = fnv1a(text);
        let folded = (hash ^ (hash >> (4 * HASH_DIGITS))) & ((1u64 << (4 * HASH_DIGITS)) - 1);
        format!("{stem}{HASH_MARK}{folded:0HASH_DIGITS$x}")
    }
}

/// The standard library's hashers may change between releases, and paths may not.
fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Name::new(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// One or more levels, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Namespace(Vec<Name>);

impl Namespace {
    pub fn new(levels: Vec<Name>) -> Result<Namespace, Error> {
        ensure!(
            (1..=MAX_NAMESPACE_LEVELS).contains(&levels.len()),
            "Invalid namespace: it has {} levels, and must have 1 to {MAX_NAMESPACE_LEVELS}",
            levels.len()
        );
        Ok(Namespace(levels))
    }

    /// Validates each level, then their number.
    pub fn parse<S: AsRef<str>>(levels: impl IntoIterator<Item = S>) -> Result<Namespace, Error> {
        Namespace::new(levels.into_iter().map(|level| Name::new(level.as_ref())).collect::<Result<_, _>>()?)
    }

    pub fn levels(&self) -> &[Name] {
        &self.0
    }

    pub fn words(&self) -> Vec<String> {
        self.0.iter().map(|level| level.as_str().into()).collect()
    }

    pub fn parent(&self) -> Option<Namespace> {
        let (_, outer) = self.0.split_last()?;
        (!outer.is_empty()).then(|| Namespace(outer.to_vec()))
    }

    pub fn last(&self) -> &Name {
        self.0.last().expect("a namespace has at least one level")
    }

    pub fn child(&self, name: Name) -> Result<Namespace, Error> {
        let mut levels = self.0.clone();
        levels.push(name);
        Namespace::new(levels)
    }

    /// Every namespace that holds this one, outermost first, and then this one.
    pub fn ancestry(&self) -> impl DoubleEndedIterator<Item = Namespace> {
        (1..=self.0.len()).map(move |depth| Namespace(self.0[..depth].to_vec()))
    }

    pub fn join(&self, separator: &str) -> String {
        self.0.iter().map(Name::as_str).collect::<Vec<_>>().join(separator)
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.join("."))
    }
}

impl<'de> Deserialize<'de> for Namespace {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Namespace::new(Vec::<Name>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// A name that follows S3's rules for buckets, both alone and after `iceberg-`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct WarehouseName(String);

impl WarehouseName {
    pub fn new(text: &str) -> Result<WarehouseName, Error> {
        const LONGEST: usize = 63 - "iceberg-".len();
        const RESERVED_STARTS: [&str; 3] = ["xn--", "sthree-", "amzn-s3-demo-"];
        const RESERVED_ENDS: [&str; 5] = ["-s3alias", "--ol-s3", ".mrap", "--x-s3", "--table-s3"];
        ensure!((3..=LONGEST).contains(&text.len()), "Invalid warehouse name: it must have 3 to {LONGEST} characters");
        ensure!(
            text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.')),
            "Invalid warehouse name {text:?}: only lower-case letters, digits, hyphens and dots are allowed"
        );
        ensure!(
            text.split('.').all(|label| !label.is_empty() && label.trim_matches('-') == label),
            "Invalid warehouse name {text:?}: a letter or digit must stand at each end and on each side of a dot"
        );
        ensure!(text.parse::<Ipv4Addr>().is_err(), "Invalid warehouse name {text:?}: it looks like an IP address");
        let bucket = format!("iceberg-{text}");
        let reserved = RESERVED_STARTS.iter().any(|start| text.starts_with(*start))
            || RESERVED_ENDS.iter().any(|end| bucket.ends_with(*end));
        ensure!(!reserved, "Invalid warehouse name {text:?}: S3 reserves the way it starts or ends");
        Ok(WarehouseName(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for WarehouseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for WarehouseName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        WarehouseName::new(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
