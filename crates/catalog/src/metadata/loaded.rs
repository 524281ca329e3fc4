//! One version of a table or view.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use iceraft_data_filter::Fingerprints;
use iceraft_memory::{Charge, budget};
use iceraft_proto::Head;
use iceraft_table_format::Location;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::document::Metadata;
use super::rendered::Rendered;
use crate::blocking::compute;
use crate::error::{Error, Result};

/// Rendering only copies, and so gets through this many bytes while parsing gets through one.
const RENDER_SPEEDUP: usize = 16;

static VERSIONS: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Loaded {
    pub head: Head,
    /// All that it owns.
    pub locations: Vec<Location>,
    pub metadata: Metadata,
    /// No other version in this process has it.
    pub serial: u64,
    pub fingerprints: Fingerprints,
    size: usize,
    /// Successive versions share most of their memory, and so one charge for it.
    charge: Arc<Mutex<Charge>>,
    json: OnceCell<Arc<Rendered>>,
    refs_json: OnceCell<Arc<Rendered>>,
}

/// Locations as a record holds them.
pub(crate) fn parse_locations(texts: &[String]) -> Result<Vec<Location>> {
    texts.iter().map(|text| Location::parse(text).map_err(Error::unreadable)).collect()
}

impl Loaded {
    /// `base` is the version that `metadata` was made from.
    pub fn new(head: Head, metadata: Metadata, base: Option<&Loaded>) -> Result<Self> {
        let locations = parse_locations(&head.locations)?;
        let size = metadata.size();
        let charge = base.map_or_else(|| Arc::new(Mutex::new(budget().for_stored())), |base| base.charge.clone());
        charge.lock().settle(size + metadata.parsed_overhead(size));
        let serial = VERSIONS.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            head,
            locations,
            metadata,
            serial,
            fingerprints: Fingerprints::default(),
            size,
            charge,
            json: OnceCell::new(),
            refs_json: OnceCell::new(),
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Parsed, rendered and compressed.
    pub fn weight(&self) -> usize {
        self.size * 9 / 4 + self.metadata.parsed_overhead(self.size)
    }

    /// It waits for room, but cannot fail: it may be the answer to a change that has been made.
    pub async fn json(&self) -> Arc<Rendered> {
        let render = || async {
            let mut room = budget().for_stored();
            let _ = room.grow_to(self.size).await;
            Arc::new(Rendered::new(compute(self.size / RENDER_SPEEDUP, || self.metadata.render()).await))
        };
        self.json.get_or_init(render).await.clone()
    }

    /// With only the snapshots that a branch or tag points at.
    pub async fn refs_json(&self) -> Result<Arc<Rendered>> {
        let table = self.metadata.table()?;
        let render = || compute(self.size / RENDER_SPEEDUP, || Arc::new(Rendered::new(table.render_refs_only())));
        Ok(self.refs_json.get_or_init(render).await.clone())
    }
}
