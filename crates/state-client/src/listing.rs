//! All the records under a prefix, decoded once and then caught up from those that have changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use iceraft_proto::Record;

use crate::error::Result;
use crate::key::Stored;

/// What a record takes in a listing, beside its key and value.
const ENTRY_BYTES: usize = 128;

pub struct Listing<T> {
    /// Each with its weight.
    records: BTreeMap<Bytes, (Arc<T>, usize)>,
}

impl<T: Stored> Listing<T> {
    pub(crate) fn empty() -> Self {
        Self { records: BTreeMap::new() }
    }

    /// In the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.records.values().map(|(value, _)| value)
    }

    /// These records with `changes`, among which a deleted one has the version 0.
    pub(crate) fn with(&self, changes: &[Record]) -> Result<Self> {
        let mut records = self.records.clone();
        for Record { key, version, value } in changes {
            if *version == 0 {
                records.remove(key);
                continue;
            }
            // Copies, since a slice would keep the whole reply in memory.
            let decoded = Arc::new(T::read(Bytes::copy_from_slice(value))?);
            records.insert(Bytes::copy_from_slice(key), (decoded, ENTRY_BYTES + key.len() + value.len() * T::GROWTH));
        }
        Ok(Self { records })
    }

    pub(crate) fn weight(&self) -> usize {
        self.records.values().map(|(_, weight)| weight).sum()
    }
}
