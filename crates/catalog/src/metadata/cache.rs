//! The cache of loaded tables and views. One that has changed is caught up from the parts that changed.

use std::sync::Arc;

use bytes::Bytes;
use iceraft_memory::Cache;
use iceraft_proto::Head;
use iceraft_state_client::{Reader, Revision, Stored};
use iceraft_table_format::Part;
use metrics::counter;
use prost::Message;

use super::document::Metadata;
use super::loaded::Loaded;
use super::locks::TableLocks;
use crate::blocking::compute;
use crate::error::{Error, Result};
use crate::ids::TableId;
use crate::kind::Kind;
use crate::records::keys;

#[derive(Clone)]
pub(crate) struct Versioned {
    pub loaded: Arc<Loaded>,
    pub version: Revision,
    /// It was still current at this revision.
    through: Revision,
}

enum Lookup {
    Current(Versioned),
    Older(Versioned),
    Missing,
}

pub(crate) struct MetadataCache {
    tables: Cache<TableId, Versioned>,
    /// So that many requests for one table share one read.
    fills: TableLocks,
}

impl MetadataCache {
    pub fn new(max_bytes: usize) -> Self {
        let weigh = |_: &TableId, table: &Versioned| 4096 + table.loaded.weight();
        Self { tables: Cache::new("metadata", max_bytes, weigh), fills: TableLocks::default() }
    }

    /// The table as the reader sees it. Its version becomes one of the reader's guards.
    pub async fn get(&self, reader: &Reader, kind: Kind, id: &TableId) -> Result<Versioned> {
        if let Lookup::Current(table) = self.look_up(reader, id)? {
            counter!("iceraft_cache_requests_total", "cache" => "metadata", "result" => "hit").increment(1);
            return Ok(table);
        }
        counter!("iceraft_cache_requests_total", "cache" => "metadata", "result" => "miss").increment(1);
        let _filling = self.fills.lock_until(id, reader.deadline()).await?;
        match self.look_up(reader, id)? {
            Lookup::Current(table) => Ok(table),
            Lookup::Older(older) => self.fetch(reader, kind, id, Some(older)).await,
            Lookup::Missing => self.fetch(reader, kind, id, None).await,
        }
    }

    fn look_up(&self, reader: &Reader, id: &TableId) -> Result<Lookup> {
        Ok(match self.tables.get(id) {
            Some(table) if reader.confirm(&keys::head(id), table.version, table.through)? => Lookup::Current(table),
            Some(table) => Lookup::Older(table),
            None => Lookup::Missing,
        })
    }

    async fn fetch(&self, reader: &Reader, kind: Kind, id: &TableId, older: Option<Versioned>) -> Result<Versioned> {
        let key = keys::head(id);
        let have = older.as_ref().map_or(Revision::ABSENT, |older| older.version);
        let (mut page, through) = reader.get_with_parts(&key, have).await?;
        let head = page.records.pop().unwrap_or_default();
        let version = Revision(head.version);
        if version == Revision::ABSENT {
            // It has been dropped since its name was read.
            return Err(Error::stale());
        }
        let base = if page.only_changes { older } else { None };
        let loaded = match base {
            Some(same) if same.version == version => same.loaded,
            base => {
                let bytes = page.records.iter().map(|record| record.value.len()).sum();
                let parts = page.records.drain(..).map(|record| Part {
                    key: record.key[key.bytes().len()..].to_vec(),
                    value: (record.version > 0).then_some(record.value),
                });
                let base = base.as_ref().map(|base| &*base.loaded);
                let parse = || Metadata::from_parts(kind, base.map(|base| &base.metadata), parts.collect());
                let metadata = compute(bytes, parse).await?;
                // A copy, since a slice would keep a whole page in memory.
                Arc::new(Loaded::new(Head::read(Bytes::copy_from_slice(&head.value))?, metadata, base)?)
            }
        };
        let table = Versioned { loaded, version, through };
        self.keep(id, table.clone());
        Ok(table)
    }

    /// As [`Self::get`], but it may be this process's own commit, which no barrier has shown yet.
    pub async fn newest_unguarded(&self, reader: &Reader, kind: Kind, id: &TableId) -> Result<Versioned> {
        match self.tables.get(id) {
            Some(table) if table.through >= reader.revision() => Ok(table),
            _ => self.get(reader, kind, id).await,
        }
    }

    /// Keeps what this process has just committed.
    pub fn committed(&self, reader: &Reader, id: &TableId, loaded: Arc<Loaded>, version: Revision) {
        reader.remember(&keys::head(id), version, loaded.head.clone(), 2 * loaded.head.encoded_len());
        self.keep(id, Versioned { loaded, version, through: version });
    }

    fn keep(&self, id: &TableId, table: Versioned) {
        if self.tables.get(id).is_none_or(|kept| kept.through <= table.through) {
            self.tables.insert(id.detached(), table);
        }
    }
}
