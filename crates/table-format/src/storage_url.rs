//! The one parser of storage URLs. Locations and object paths add their own rules to it.

/// A kind of store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Provider {
    S3,
    /// Azure Data Lake Storage Gen2. Its bucket is `container@account.dfs.core.windows.net`.
    Azure,
    Gcs,
    File,
}

impl Provider {
    /// In the canonical spelling.
    pub fn scheme(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::Azure => "abfss",
            Self::Gcs => "gs",
            Self::File => "file",
        }
    }

    pub(crate) fn of_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "s3" | "s3a" | "s3n" => Some(Self::S3),
            "abfs" | "abfss" => Some(Self::Azure),
            "gs" => Some(Self::Gcs),
            "file" => Some(Self::File),
            _ => None,
        }
    }
}

/// A URL taken apart. Nothing is percent-decoded: the text is the key.
pub(crate) struct StorageUrl<'a> {
    pub scheme: &'a str,
    pub provider: Provider,
    /// `None` for a file.
    pub bucket: Option<&'a str>,
    /// Without its leading slash.
    pub path: &'a str,
}

pub(crate) const SCHEMES: &str = "it must start with s3://, s3a://, s3n://, abfss://, abfs://, gs://, file:/ or /";

impl<'a> StorageUrl<'a> {
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (scheme, rest) =
            if text.starts_with('/') { ("file", text) } else { text.split_once(':').ok_or(SCHEMES)? };
        let provider = Provider::of_scheme(&scheme.to_ascii_lowercase()).ok_or(SCHEMES)?;
        if provider == Provider::File {
            let path = rest.strip_prefix("//").unwrap_or(rest).strip_prefix('/');
            let path = path.ok_or("a file location needs an absolute path and no host")?;
            return Ok(Self { scheme, provider, bucket: None, path });
        }
        let rest = rest.strip_prefix("//").ok_or(SCHEMES)?;
        let (bucket, path) = rest.split_once('/').unwrap_or((rest, ""));
        if provider == Provider::Azure && AzureContainer::parse(bucket).is_none() {
            return Err("it needs container@account.dfs.core.windows.net, in lower case");
        }
        if provider != Provider::Azure && !is_bucket_name(bucket) {
            return Err("it needs a bucket name of letters, digits, dots, hyphens and underscores");
        }
        Ok(Self { scheme, provider, bucket: Some(bucket), path })
    }

    /// The path without empty segments, which is how a file system and Hadoop read it.
    pub fn collapsed_path(&self) -> String {
        self.path.split('/').filter(|segment| !segment.is_empty()).collect::<Vec<_>>().join("/")
    }
}

/// The parts of `container@account.dfs.core.windows.net`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AzureContainer<'a> {
    pub name: &'a str,
    pub account: &'a str,
    /// `core.windows.net`, or that of a national cloud.
    pub suffix: &'a str,
}

impl<'a> AzureContainer<'a> {
    /// Only lower case is taken, since Azure ignores case here and one place must have one spelling.
    pub fn parse(bucket: &'a str) -> Option<Self> {
        let (name, host) = bucket.split_once('@')?;
        let (account, suffix) = host.split_once(".dfs.")?;
        let is_label = |text: &str| {
            !text.is_empty()
                && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
        };
        (is_label(name) && is_label(account) && suffix.split('.').all(is_label)).then_some(Self {
            name,
            account,
            suffix,
        })
    }
}

/// Refuses the segments that two programs could resolve differently.
pub(crate) fn check_segment(segment: &str) -> Result<(), &'static str> {
    match segment {
        "" => Err("it has an empty segment"),
        "." | ".." => Err("it has a . or .. segment"),
        _ => Ok(()),
    }
}

/// Wider than AWS's rule for new buckets, since old buckets and other stores allow more.
pub fn is_bucket_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}
