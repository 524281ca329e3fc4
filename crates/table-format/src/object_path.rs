//! The name of one object. It allows more than a [`Location`], since engines put any partition value in a key.

use std::fmt;

use crate::Location;
use crate::error::{Error, invalid};
use crate::storage_url::{Provider, StorageUrl, check_segment};

const MAX_QUOTED_CHARS: usize = 300;

/// The text is the key: nothing is percent-decoded.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectPath {
    provider: Provider,
    bucket: Option<String>,
    path: String,
}

impl ObjectPath {
    /// Reads a URL with no `.`, `..` or empty segment.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let refuse = |why: &str| invalid!("{:?} cannot name an object: {why}", format!("{text:.MAX_QUOTED_CHARS$}"));
        let StorageUrl { provider, bucket, path, .. } = StorageUrl::parse(text).map_err(refuse)?;
        if bucket.is_some() && path.is_empty() {
            return Err(refuse("it needs a bucket and a key"));
        }
        if path.contains('\0') {
            return Err(refuse("it holds a NUL"));
        }
        path.split('/').try_for_each(check_segment).map_err(refuse)?;
        Ok(match bucket {
            Some(bucket) => Self::unchecked(provider, Some(bucket), path.to_owned()),
            None => Self::unchecked(provider, None, format!("/{path}")),
        })
    }

    /// The objects that `text` may name, the likeliest first. There are two if a key has `//`, as old writers left
    /// after a location that ended in a slash: S3FileIO wrote that very key, and Hadoop the one with a single slash.
    pub fn readings(text: &str) -> Result<Vec<Self>, Error> {
        let url = match StorageUrl::parse(text) {
            Ok(url) if url.path.starts_with('/') || url.path.contains("//") => url,
            _ => return Ok(vec![Self::parse(text)?]),
        };
        let root = format!("{}://{}", url.provider.scheme(), url.bucket.unwrap_or_default());
        let collapsed = Self::parse(&format!("{root}/{}", url.collapsed_path()))?;
        let literal = url.bucket.map(|bucket| Self::unchecked(url.provider, Some(bucket), url.path.to_owned()));
        Ok(literal.into_iter().chain([collapsed]).collect())
    }

    /// Those of [`ObjectPath::readings`] that lie in one of `locations`.
    pub fn owned_readings(text: &str, locations: &[Location]) -> Vec<Self> {
        let mut readings = Self::readings(text).unwrap_or_default();
        readings.retain(|object| locations.iter().any(|location| object.is_inside(location)));
        readings
    }

    /// The object that `text` names, if it lies in one of `locations`. No other path in metadata or a manifest is trusted.
    pub fn owned(text: &str, locations: &[Location]) -> Option<Self> {
        Self::parse(text).ok().filter(|object| locations.iter().any(|location| object.is_inside(location)))
    }

    /// For names that the store itself gave, which may be as odd as a folder marker.
    pub fn unchecked(provider: Provider, bucket: Option<&str>, path: String) -> Self {
        Self { provider, bucket: bucket.map(str::to_owned), path }
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// As [`Location::root`].
    pub fn root(&self) -> String {
        format!("{}://{}", self.provider.scheme(), self.bucket().unwrap_or_default())
    }

    /// `None` for a file.
    pub fn bucket(&self) -> Option<&str> {
        self.bucket.as_deref()
    }

    /// The key, or a file's absolute path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether this lies under `location/`, by whole segments.
    pub fn is_inside(&self, location: &Location) -> bool {
        self.provider == location.provider()
            && self.bucket() == location.bucket()
            && self.path.starts_with(&location.key_prefix())
    }
}

impl From<&Location> for ObjectPath {
    fn from(location: &Location) -> Self {
        Self::unchecked(location.provider(), location.bucket(), location.path().to_owned())
    }
}

impl fmt::Display for ObjectPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.bucket {
            Some(bucket) => write!(f, "{}://{bucket}/{}", self.provider.scheme(), self.path),
            None => write!(f, "file://{}", self.path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_object_are_equal() {
        for text in ["s3://bkt/t/a=x%2Fy/*", "s3a://bkt/t/a=x%2Fy/*", "s3n://bkt/t/a=x%2Fy/*"] {
            assert_eq!(ObjectPath::parse(text).unwrap().to_string(), "s3://bkt/t/a=x%2Fy/*");
        }
        for text in ["file:/a/b c", "file:///a/b c", "/a/b c"] {
            assert_eq!(ObjectPath::parse(text).unwrap().to_string(), "file:///a/b c");
        }
    }

    #[test]
    fn ambiguous_names_are_refused() {
        for text in ["s3://bkt", "s3://bkt/a/", "s3://bkt/a//b", "s3://bkt/a/../b", "s3://../a", "file://host/a", "a/b"]
        {
            assert!(ObjectPath::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn doubled_slash_has_two_readings_in_a_bucket_and_neither_leaves_the_table() {
        let locations = [Location::parse("s3://bkt/w/t").unwrap(), Location::parse("/w//t").unwrap()];
        let read = |text: &str| -> Vec<String> {
            ObjectPath::owned_readings(text, &locations).iter().map(ToString::to_string).collect()
        };
        assert_eq!(read("s3://bkt/w/t//m/x"), ["s3://bkt/w/t//m/x", "s3://bkt/w/t/m/x"]);
        assert_eq!(read("s3://bkt/w//t/x"), ["s3://bkt/w/t/x"]);
        assert_eq!(read("file:/w/t//m/x"), ["file:///w/t/m/x"]);
        assert!(read("s3://bkt/w/t//../u/x").is_empty());
    }

    #[test]
    fn inside_goes_by_whole_segments() {
        let inside = |path: &str, location: &str| {
            ObjectPath::parse(path).unwrap().is_inside(&Location::parse(location).unwrap())
        };
        assert!(inside("s3a://bkt/t1/x", "s3://bkt/t1"));
        assert!(inside("s3://bkt/t1/x", "s3://bkt"));
        assert!(inside("file:/t1/x", "file:///t1"));
        for path in ["s3://bkt/t10/x", "s3://bkt/t1", "s3://other/t1/x", "gs://bkt/t1/x", "file:///t1/x"] {
            assert!(!inside(path, "s3://bkt/t1"), "{path}");
        }
    }
}
