//! Reading JSON with errors that name the field, and carrying JSON that we do not interpret.

use std::collections::BTreeMap;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::Error;
use crate::error::{ensure, invalid};
use crate::limits::{MAX_JSON_DEPTH, MAX_MEMBER_NAME_BYTES, MAX_NUMBER_BYTES};

/// The members of an object that this release does not know.
pub type Unknown = BTreeMap<String, RawJson>;

/// Parses one JSON document. The error names the field at fault.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    parse_at("", bytes)
}

/// Parses the value that stands at `place` in a larger document.
pub(crate) fn parse_at<'a, T: Deserialize<'a>>(place: &str, bytes: &'a [u8]) -> Result<T, Error> {
    serde_json::from_slice::<T>(bytes).map_err(|error| {
        // Tracking the path allocates for each key, so only a document that has failed pays for it.
        let mut again = serde_json::Deserializer::from_slice(bytes);
        let path = match serde_path_to_error::deserialize::<_, T>(&mut again) {
            Err(tracked) if tracked.path().iter().next().is_some() => tracked.path().to_string(),
            _ => String::new(),
        };
        let dot = if place.is_empty() || path.is_empty() || path.starts_with('[') { "" } else { "." };
        let place = format!("{place}{dot}{path}");
        let message = error.to_string();
        let fault = if error.is_data() {
            // The position may be relative to a fragment, and the path says more.
            let position = format!(" at line {} column {}", error.line(), error.column());
            Error::Invalid(message.strip_suffix(position.as_str()).unwrap_or(message.as_str()).to_owned())
        } else {
            invalid!("Malformed JSON: {message}")
        };
        if place.is_empty() { fault } else { fault.at(place) }
    })
}

pub(crate) fn write_json<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    serde_json::to_writer(out, value).expect("metadata has only text keys, and a Vec takes every write");
}

pub(crate) fn to_json<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut out = Vec::new();
    write_json(&mut out, value);
    out
}

/// Drops the white space between the tokens of valid JSON, and bounds its depth.
pub(crate) fn compact(json: &[u8]) -> Result<Vec<u8>, Error> {
    let mut out = Vec::with_capacity(json.len());
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for &byte in json {
        if in_string {
            in_string = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
        } else {
            match byte {
                b' ' | b'\t' | b'\n' | b'\r' => continue,
                b'"' => in_string = true,
                b'{' | b'[' => {
                    depth += 1;
                    ensure!(depth <= MAX_JSON_DEPTH, "JSON is nested more than {MAX_JSON_DEPTH} levels deep");
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        out.push(byte);
    }
    Ok(out)
}

/// Refuses compact JSON that has a longer number or member name than Java's JSON parser takes.
pub(crate) fn check_token_lengths(json: &[u8]) -> Result<(), Error> {
    let mut rest = json;
    while let Some(first) = rest.first() {
        let length = match first {
            b'"' => string_length(rest),
            b'0'..=b'9' => rest.iter().take_while(|byte| !b",]}".contains(byte)).count(),
            _ => 1,
        };
        let (token, after) = rest.split_at(length);
        if first.is_ascii_digit() {
            ensure!(token.len() <= MAX_NUMBER_BYTES, "a number has more than {MAX_NUMBER_BYTES} digits");
        } else if after.starts_with(b":") {
            ensure!(token.len() <= MAX_MEMBER_NAME_BYTES, "a member's name has over {MAX_MEMBER_NAME_BYTES} bytes");
        }
        rest = after;
    }
    Ok(())
}

/// Of the string at the start of `json`, with its quotes.
fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    json.len()
}

/// A JSON value kept as compact text, so that no number is ever rounded.
#[derive(Clone, Debug)]
pub struct RawJson(Box<RawValue>);

impl RawJson {
    pub(crate) fn of(value: &serde_json::Value) -> RawJson {
        RawJson(serde_json::value::to_raw_value(value).expect("a JSON value can be written as JSON"))
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.get().as_bytes()
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for RawJson {}

impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let compacted = compact(raw.get().as_bytes()).map_err(<D::Error as de::Error>::custom)?;
        if compacted.len() == raw.get().len() {
            return Ok(RawJson(raw));
        }
        serde_json::from_slice::<Box<RawValue>>(&compacted).map(RawJson).map_err(de::Error::custom)
    }
}

/// An object whose members are parsed one at a time, since which ones it needs depends on another of them.
pub(crate) struct Object<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        parse_at("", bytes).map(Object)
    }

    /// Takes a member out. A null counts as absent.
    pub(crate) fn optional<T: Deserialize<'a>>(&mut self, key: &str) -> Result<Option<T>, Error> {
        match self.0.remove(key) {
            Some(raw) => parse_at::<Option<T>>(key, raw.get().as_bytes()),
            None => Ok(None),
        }
    }

    pub(crate) fn required<T: Deserialize<'a>>(&mut self, key: &str) -> Result<T, Error> {
        self.optional(key)?.ok_or_else(|| invalid!("missing field `{key}`"))
    }

    /// For a member that early Java clients send under another name.
    pub(crate) fn required_or_formerly<T: Deserialize<'a>>(&mut self, key: &str, former: &str) -> Result<T, Error> {
        if self.0.contains_key(former) && !self.0.contains_key(key) {
            return self.required(former);
        }
        self.required(key)
    }

    /// Drops the members that are null, and says whether there were any.
    pub(crate) fn drop_nulls(&mut self) -> bool {
        let before = self.0.len();
        self.0.retain(|_, value| value.get() != "null");
        self.0.len() < before
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        to_json(&self.0)
    }

    pub(crate) fn or_default<T: Deserialize<'a> + Default>(&mut self, key: &str) -> Result<T, Error> {
        Ok(self.optional::<T>(key)?.unwrap_or_default())
    }

    /// Parses the members that are left as one object.
    pub(crate) fn rest<T: DeserializeOwned>(self) -> Result<T, Error> {
        parse_json(&self.to_json())
    }
}

/// Parses a list of objects that are told apart by their member `tag`. Errors start like `updates[2] (add-schema)`.
pub(crate) fn parse_tagged<T>(
    list: &str,
    tag: &str,
    items: &[RawJson],
    read: fn(&str, Object<'_>) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let mut parsed = Vec::with_capacity(items.len());
    for (index, item) in items.iter().enumerate() {
        let located = |error: Error| error.at(format!("{list}[{index}]"));
        check_token_lengths(item.as_bytes()).map_err(located)?;
        let mut object = Object::parse(item.as_bytes()).map_err(located)?;
        let kind: String = object.required(tag).map_err(located)?;
        parsed.push(
            read(&kind.to_ascii_lowercase(), object).map_err(|error| error.at(format!("{list}[{index}] ({kind})")))?,
        );
    }
    Ok(parsed)
}
