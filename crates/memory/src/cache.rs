//! A cache that is bounded in bytes, drops what was used longest ago, and loads a missing value once for all who want it.

use std::hash::Hash;
use std::sync::Arc;

use moka::policy::EvictionPolicy;

/// What the cache itself spends on each item.
const ITEM_BYTES: usize = 256;

/// Clones share their items.
#[derive(Clone)]
pub struct Cache<K, V>(moka::future::Cache<K, V>);

impl<K, V> Cache<K, V>
where
    K: Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// `weigh` gives about the bytes that an item holds on the heap.
    pub fn new(bytes: usize, weigh: fn(&K, &V) -> usize) -> Self {
        let weigher = move |key: &K, value: &V| u32::try_from(ITEM_BYTES + weigh(key, value)).unwrap_or(u32::MAX);
        let builder = moka::future::Cache::builder().max_capacity(bytes as u64);
        Cache(builder.eviction_policy(EvictionPolicy::lru()).weigher(weigher).build())
    }

    /// A failure is shared with those who wait at the time, and is not kept.
    pub async fn get_or_load<E>(&self, key: K, load: impl Future<Output = Result<V, E>>) -> Result<V, E>
    where
        E: Clone + Send + Sync + 'static,
    {
        let entry = self.0.entry(key).or_try_insert_with(load).await.map_err(Arc::unwrap_or_clone)?;
        if entry.is_fresh() {
            // Otherwise nothing is evicted until dozens of items have come, however large they are.
            self.0.run_pending_tasks().await;
        }
        Ok(entry.into_value())
    }
}
