//! Storage locations, which are the security boundary between tables.
//!
//! A location holds nothing that two programs could read differently, and nothing that would widen a session policy.

use std::fmt;

use crate::Error;
use crate::error::{ensure, invalid};
use crate::limits::MAX_LOCATION_BYTES;
use crate::storage_url::{Provider, SCHEMES, StorageUrl, check_segment};

/// A canonical location, such as `s3://bucket[/key]` or `file:///path`, with no trailing slash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(String);

impl Location {
    pub fn parse(text: &str) -> Result<Location, Error> {
        let bytes = text.len();
        ensure!(bytes <= MAX_LOCATION_BYTES, "Invalid location: it has {bytes} bytes, over {MAX_LOCATION_BYTES}");
        // What stands before an `@` may be a password, so this message does not repeat the text.
        let authority = text.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
        let names_a_container = text.starts_with("abfs") && !authority.contains(':');
        ensure!(names_a_container || !authority.contains('@'), "Invalid location: it holds user information");
        // Nor is a query repeated, which may hold a signature.
        let shown = text.split_inclusive('?').next().unwrap_or_default();
        let canonical = canonical(text).map_err(|reason| invalid!("Invalid location {shown:?}: {reason}"))?;
        ensure!(canonical.len() <= MAX_LOCATION_BYTES, "Invalid location: it has over {MAX_LOCATION_BYTES} bytes");
        Ok(Location(canonical))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn provider(&self) -> Provider {
        Provider::of_scheme(self.parts().0).expect("a location has a known scheme")
    }

    /// The bucket, or `None` for a file.
    pub fn bucket(&self) -> Option<&str> {
        Some(self.parts().1).filter(|bucket| !bucket.is_empty())
    }

    /// The scheme and the bucket, as in `s3://bucket`. It is `file://` for every file.
    pub fn root(&self) -> &str {
        &self.0[..self.0.len() - self.parts().2.len()]
    }

    /// The key, which has no leading slash and may be empty, or a file's absolute path.
    pub fn path(&self) -> &str {
        match self.parts() {
            (_, "", path) => path,
            (_, _, path) => path.trim_start_matches('/'),
        }
    }

    /// The scheme, the bucket, and the rest with its leading slash.
    fn parts(&self) -> (&str, &str, &str) {
        let (scheme, rest) = self.0.split_once("://").expect("a location has a scheme");
        let (bucket, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (scheme, bucket, path)
    }

    /// What the path of every object under this location starts with.
    pub fn key_prefix(&self) -> String {
        match self.path() {
            "" => String::new(),
            path => format!("{path}/"),
        }
    }

    /// Whether `other` is this location or lies under it, by whole segments.
    pub fn contains(&self, other: &Location) -> bool {
        other.0.strip_prefix(self.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn overlaps(&self, other: &Location) -> bool {
        self.contains(other) || other.contains(self)
    }

    /// The canonical locations strictly above this one, from the bucket's root or the first folder down.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        let start = self.root().len() + usize::from(self.bucket().is_none());
        self.0.match_indices('/').filter(move |(at, _)| *at >= start).map(move |(at, _)| &self.0[..at])
    }

    /// The location one or more segments below this one.
    pub fn join(&self, segments: &str) -> Result<Location, Error> {
        ensure!(!segments.trim_end_matches('/').is_empty(), "Invalid location under {self}: it has an empty segment");
        Location::parse(&format!("{self}/{segments}"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn canonical(text: &str) -> Result<String, &'static str> {
    if text.contains(['?', '#', '*', '\\']) || text.contains("${") {
        return Err("it holds one of ? # * \\ ${");
    }
    if text.contains(char::is_control) {
        return Err("it holds a control character");
    }
    let url = StorageUrl::parse(text)?;
    if url.scheme.contains(char::is_uppercase) {
        return Err(SCHEMES);
    }
    // In a bucket, `a//b` is a key of its own to some programs and `a/b` to others. On a disk it is `a/b` to all.
    let path = if url.bucket.is_some() { url.path.trim_end_matches('/') } else { &url.collapsed_path() };
    let root = format!("{}://{}", url.provider.scheme(), url.bucket.unwrap_or_default());
    if url.bucket.is_some() && path.is_empty() {
        return Ok(root);
    }
    for segment in path.split('/') {
        check_segment(segment)?;
        if hides_a_separator_or_dot(segment) {
            return Err("it holds an escaped separator or dot");
        }
    }
    Ok(format!("{root}/{path}"))
}

fn hides_a_separator_or_dot(segment: &str) -> bool {
    if !segment.contains('%') {
        return false;
    }
    let lower = segment.to_ascii_lowercase();
    ["%2f", "%5c", "%2e%2e"].into_iter().any(|escape| lower.contains(escape))
        || matches!(lower.as_str(), "%2e" | ".%2e" | "%2e.")
}
