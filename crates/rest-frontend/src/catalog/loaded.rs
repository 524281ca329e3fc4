//! The cache of parsed metadata and its rendered bytes. A changed table is caught up from the parts that changed.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use iceraft_proto::Head;
use iceraft_table_format::{Location, Part};
use metrics::counter;
use prost::Message;

use super::metadata::Metadata;
use super::{Kind, Lanes};
use crate::app::crunch;
use crate::error::{ApiError, Result, unreadable};
use crate::http::Rendered;
use crate::state::{View, keys};

/// The cache evicts only every 64 writes or 300 ms. After a table of this size it is made to at once.
const LARGE_TABLE_BYTES: usize = 64 << 10;

/// One version of a table or view.
pub struct Loaded {
    pub head: Head,
    pub locations: Vec<Location>,
    pub metadata: Metadata,
    size: usize,
    json: OnceLock<Arc<Rendered>>,
    refs_json: OnceLock<Arc<Rendered>>,
}

impl Loaded {
    pub fn new(head: Head, metadata: Metadata) -> Result<Self> {
        let (locations, size) = (super::locations::of_head(&head)?, metadata.size());
        Ok(Self { head, locations, metadata, size, json: OnceLock::new(), refs_json: OnceLock::new() })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn json(&self) -> Arc<Rendered> {
        self.json.get_or_init(|| Arc::new(Rendered::new(crunch(self.size, || self.metadata.render())))).clone()
    }

    /// With only the snapshots that a branch or tag points at.
    pub fn refs_json(&self) -> Result<Arc<Rendered>> {
        let table = self.metadata.table()?;
        Ok(self.refs_json.get_or_init(|| Arc::new(Rendered::new(table.render_refs_only()))).clone())
    }
}

#[derive(Clone)]
pub struct Versioned {
    pub loaded: Arc<Loaded>,
    pub version: u64,
    /// It was still current at this revision.
    through: u64,
}

pub struct MetadataCache {
    tables: moka::sync::Cache<Bytes, Versioned>,
    fills: Lanes,
}

impl MetadataCache {
    pub fn new(max_bytes: u64) -> Self {
        // Parsed, rendered and compressed. One table may always stay, or it would be read whole for every request.
        let weigh = move |_: &Bytes, table: &Versioned| {
            u32::try_from((4096 + 3 * table.loaded.size as u64).min(max_bytes / 2)).unwrap_or(u32::MAX)
        };
        let builder = moka::sync::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self { tables: builder.max_capacity(max_bytes).weigher(weigh).build(), fills: Lanes::default() }
    }

    pub fn bytes(&self) -> u64 {
        self.tables.weighted_size()
    }

    /// The table as the view sees it. Its version becomes one of the view's guards.
    pub async fn get(&self, view: &View, kind: Kind, id: &Bytes) -> Result<Versioned> {
        let key = keys::head(id);
        let cached = || match self.tables.get(id) {
            Some(table) if view.confirm(&key, table.version, table.through)? => Ok(Ok(table)),
            older => Ok::<_, ApiError>(Err(older)),
        };
        if let Ok(table) = cached()? {
            counter!("iceraft_cache_requests_total", "cache" => "metadata", "result" => "hit").increment(1);
            return Ok(table);
        }
        counter!("iceraft_cache_requests_total", "cache" => "metadata", "result" => "miss").increment(1);
        let _filling = self.fills.enter(id, view.deadline()).await?;
        let older = match cached()? {
            Ok(table) => return Ok(table),
            Err(older) => older,
        };
        let (mut page, through) = view.family(&key, older.as_ref().map_or(0, |older| older.version)).await?;
        // Without a head it has been dropped since its name was read.
        let head = page.records.pop().filter(|head| head.version > 0).ok_or(ApiError::Retry)?;
        let loaded = match older.filter(|_| page.only_changes) {
            Some(same) if same.version == head.version => same.loaded,
            base => {
                let bytes = page.records.iter().map(|record| record.value.len()).sum();
                let parts = page.records.into_iter().map(|record| Part {
                    key: record.key[key.bytes().len()..].to_vec(),
                    value: (record.version > 0).then_some(record.value),
                });
                let base = base.as_ref().map(|base| &base.loaded.metadata);
                let metadata = crunch(bytes, || Metadata::from_parts(kind, base, parts.collect()))?;
                Arc::new(Loaded::new(Head::decode(head.value).map_err(unreadable)?, metadata)?)
            }
        };
        let table = Versioned { loaded, version: head.version, through };
        self.keep(id, table.clone());
        Ok(table)
    }

    /// As [`Self::get`], for a view that has read nothing else. It may be this frontend's own commit, which no barrier
    /// has shown yet.
    pub async fn newest(&self, view: &View, kind: Kind, id: &Bytes) -> Result<Versioned> {
        match self.tables.get(id) {
            Some(table) if table.through >= view.revision() => Ok(table),
            _ => self.get(view, kind, id).await,
        }
    }

    /// Keeps what this frontend has just committed.
    pub fn committed(&self, view: &View, id: &Bytes, loaded: Arc<Loaded>, version: u64) {
        view.remember(&keys::head(id), version, loaded.head.clone(), 2 * loaded.head.encoded_len());
        self.keep(id, Versioned { loaded, version, through: version });
    }

    /// Notes that the cached version has been replaced by one that we do not have.
    pub fn outdated(&self, id: &Bytes, version: u64) {
        if let Some(table) = self.tables.get(id).filter(|table| table.version == version) {
            self.tables.insert(id.clone(), Versioned { through: 0, ..table });
        }
    }

    fn keep(&self, id: &Bytes, table: Versioned) {
        if self.tables.get(id).is_none_or(|kept| kept.through <= table.through) {
            let is_large = table.loaded.size >= LARGE_TABLE_BYTES;
            self.tables.insert(Bytes::copy_from_slice(id), table);
            if is_large {
                self.tables.run_pending_tasks();
            }
        }
    }
}
