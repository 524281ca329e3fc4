//! Metadata files in the store: reading one, and the number in its name.

use std::io::Read;

use iceraft_storage::{Store, StoreError};
use iceraft_table_format::ObjectPath;
use uuid::Uuid;

use super::document::Metadata;
use crate::bad_request;
use crate::blocking::may_block;
use crate::error::Result;
use crate::kind::Kind;
use crate::limits::MAX_REGISTERED_BYTES;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// `spare_uuid` is for a table so old that it has none.
pub(crate) async fn read_file(store: &Store, kind: Kind, path: &ObjectPath, spare_uuid: Uuid) -> Result<Metadata> {
    let unusable = |cause: &dyn std::fmt::Display| bad_request!("metadata-location: cannot use {path}: {cause}");
    let mut bytes = match store.get(path, MAX_REGISTERED_BYTES as u64).await {
        Err(error @ StoreError::Unavailable(_)) => return Err(error.into()),
        result => result.map_err(|error| unusable(&error))?,
    };
    if bytes.starts_with(GZIP_MAGIC) {
        let mut plain = Vec::new();
        let mut limited = flate2::read::MultiGzDecoder::new(&bytes[..]).take(MAX_REGISTERED_BYTES as u64 + 1);
        may_block(MAX_REGISTERED_BYTES, || limited.read_to_end(&mut plain)).map_err(|error| unusable(&error))?;
        if plain.len() > MAX_REGISTERED_BYTES {
            return Err(unusable(&format!("unpacked, it is over the limit of {MAX_REGISTERED_BYTES} bytes")));
        }
        bytes = plain.into();
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    may_block(text.len(), || Metadata::parse(kind, text, spare_uuid)).map_err(|error| unusable(&error))
}

/// 7 for `.../00007-<uuid>.metadata.json`, and for Hadoop's `.../v7.metadata.json`.
pub(crate) fn number_of(file: &str) -> Option<u32> {
    file.rsplit('/').next()?.trim_start_matches('v').split(['-', '.']).next()?.parse().ok()
}
