//! What data filters leave of tables' metadata, kept for the next load or plan.

use std::sync::Arc;

use iceraft_data_filter::Restriction;
use iceraft_memory::{Cache, Charge, budget};
use iceraft_table_format::TableMetadata;

use super::loaded::Loaded;
use super::rendered::Rendered;
use crate::blocking::compute;
use crate::error::{Error, Result};

pub(crate) struct Visible {
    pub json: Arc<Rendered>,
    pub metadata: TableMetadata,
    charge: Charge,
}

/// By the version of the table, and the fingerprint of the restriction.
pub(crate) struct VisibleCache(Cache<(u64, String), Arc<Visible>>);

impl VisibleCache {
    pub fn new(max_bytes: usize) -> Self {
        Self(Cache::new("filtered", max_bytes, |_, visible| visible.charge.bytes() + visible.json.bytes.len()))
    }

    pub async fn get(&self, loaded: &Loaded, restriction: &Restriction, fingerprint: &str) -> Result<Arc<Visible>> {
        let make = async {
            let mut charge = budget().for_stored();
            charge.grow_to(loaded.weight()).await?;
            let work = || {
                let json = restriction.visible_metadata(loaded.metadata.table()?)?;
                let metadata = TableMetadata::parse(&json).map_err(Error::unreadable)?;
                charge.settle(json.len() + metadata.parsed_overhead());
                Ok(Arc::new(Visible { json: Arc::new(Rendered::new(json.into_boxed_slice())), metadata, charge }))
            };
            compute(loaded.size(), work).await
        };
        self.0.get_or_load((loaded.serial, fingerprint.to_owned()), Box::pin(make)).await
    }
}
