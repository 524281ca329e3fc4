//! A cache that is bounded in bytes, drops what was used longest ago, and loads a missing value once for all who want it.

use std::any::Any;
use std::borrow::Borrow;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Weak};

use moka::policy::EvictionPolicy;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

/// What the cache itself spends on each item.
const ITEM_BYTES: usize = 256;
/// moka evicts only every 64 writes or 300 ms. After an item of this size it is made to at once.
const LARGE_BYTES: usize = 128 << 10;

static CACHES: Mutex<Vec<Weak<dyn Listed>>> = Mutex::new(Vec::new());

type Load<V> = Arc<OnceCell<Result<V, Arc<dyn Any + Send + Sync>>>>;

/// Clones share their items.
pub struct Cache<K, V>(Arc<Shared<K, V>>);

struct Shared<K, V> {
    name: &'static str,
    items: moka::sync::Cache<K, V>,
    weigh: fn(&K, &V) -> usize,
    loads: Mutex<HashMap<K, Load<V>>>,
}

impl<K, V> Clone for Cache<K, V> {
    fn clone(&self) -> Self {
        Cache(Arc::clone(&self.0))
    }
}

impl<K, V> Cache<K, V>
where
    K: Clone + Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// `weigh` gives about the bytes that an item holds on the heap. No item counts as more than half the cache, or it
    /// would be loaded anew for every request. Such an item must hold a [`crate::Charge`].
    pub fn new(name: &'static str, bytes: usize, weigh: fn(&K, &V) -> usize) -> Self {
        let weigher =
            move |key: &K, value: &V| u32::try_from(ITEM_BYTES + weigh(key, value).min(bytes / 2)).unwrap_or(u32::MAX);
        let builder = moka::sync::Cache::builder().max_capacity(bytes as u64).eviction_policy(EvictionPolicy::lru());
        let shared = Arc::new(Shared { name, items: builder.weigher(weigher).build(), weigh, loads: Mutex::default() });
        let mut caches = CACHES.lock();
        caches.retain(|cache| cache.strong_count() > 0);
        caches.push(Arc::downgrade(&shared) as Weak<dyn Listed>);
        Cache(shared)
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.items.get(key)
    }

    pub fn insert(&self, key: K, value: V) {
        let is_large = (self.0.weigh)(&key, &value) >= LARGE_BYTES;
        self.0.items.insert(key, value);
        if is_large {
            self.0.items.run_pending_tasks();
        }
    }

    pub fn remove<Q: Hash + Eq + ?Sized>(&self, key: &Q)
    where
        K: Borrow<Q>,
    {
        self.0.items.invalidate(key);
    }

    pub fn clear(&self) {
        self.0.items.invalidate_all();
    }

    /// A failure is shared with those who wait at the time, and is not kept. All callers must have one type of error.
    pub async fn get_or_load<E>(&self, key: K, load: impl Future<Output = Result<V, E>>) -> Result<V, E>
    where
        E: Clone + Send + Sync + 'static,
    {
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        let waiting = Waiting::new(&self.0.loads, &key);
        let load_once = || async {
            // Another load may have ended since the first look.
            if let Some(value) = self.get(&key) {
                return Ok(value);
            }
            let value = load.await.map_err(|error| Arc::new(error) as Arc<dyn Any + Send + Sync>)?;
            self.insert(key.clone(), value.clone());
            Ok(value)
        };
        let outcome = waiting.load().get_or_init(load_once).await.clone();
        outcome.map_err(|error| error.downcast_ref::<E>().expect("a cache's loads have one type of error").clone())
    }
}

/// One caller's interest in a load, which is forgotten once it has ended or nobody waits for it.
struct Waiting<'a, K: Hash + Eq, V> {
    loads: &'a Mutex<HashMap<K, Load<V>>>,
    key: &'a K,
    load: Option<Load<V>>,
}

impl<'a, K: Clone + Hash + Eq, V> Waiting<'a, K, V> {
    fn new(loads: &'a Mutex<HashMap<K, Load<V>>>, key: &'a K) -> Self {
        let load = Arc::clone(loads.lock().entry(key.clone()).or_default());
        Waiting { loads, key, load: Some(load) }
    }

    fn load(&self) -> &Load<V> {
        self.load.as_ref().expect("it is taken only on drop")
    }
}

impl<K: Hash + Eq, V> Drop for Waiting<'_, K, V> {
    fn drop(&mut self) {
        let mut loads = self.loads.lock();
        drop(self.load.take());
        if loads.get(self.key).is_some_and(|load| load.initialized() || Arc::strong_count(load) == 1) {
            loads.remove(self.key);
        }
    }
}

trait Listed: Send + Sync {
    fn name(&self) -> &'static str;
    fn bytes(&self) -> u64;
    fn drop_large_items(&self);
}

impl<K: Hash + Eq + Send + Sync + 'static, V: Clone + Send + Sync + 'static> Listed for Shared<K, V> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn bytes(&self) -> u64 {
        // This also frees what was replaced or evicted, which an idle cache would go on holding.
        self.items.run_pending_tasks();
        self.items.weighted_size()
    }

    fn drop_large_items(&self) {
        for (key, _) in self.items.iter().filter(|(key, value)| (self.weigh)(key, value) >= LARGE_BYTES) {
            self.items.invalidate(&*key);
        }
        self.items.run_pending_tasks();
    }
}

fn all_caches() -> Vec<Arc<dyn Listed>> {
    CACHES.lock().iter().filter_map(Weak::upgrade).collect()
}

/// Makes room for work that does not fit beside the caches.
pub fn drop_large_items() {
    all_caches().iter().for_each(|cache| cache.drop_large_items());
}

pub(crate) fn bytes_by_name() -> BTreeMap<&'static str, u64> {
    let mut sizes = BTreeMap::new();
    for cache in all_caches() {
        *sizes.entry(cache.name()).or_default() += cache.bytes();
    }
    sizes
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::{FutureExt, poll};
    use tokio::sync::oneshot;

    use super::*;

    fn cache() -> Cache<u8, usize> {
        Cache::new("test", 10 << 20, |_, bytes| *bytes)
    }

    #[test]
    fn oldest_goes_first_and_an_oversized_item_stays() {
        let cache = cache();
        for (key, mib) in [(1, 3), (2, 3), (3, 100)] {
            cache.insert(key, mib << 20);
        }
        assert_eq!([1, 2, 3].map(|key| cache.get(&key).is_some()), [false, true, true]);
    }

    #[tokio::test]
    async fn those_who_wait_share_one_failure_and_the_next_caller_tries_again() {
        let cache = cache();
        let (fail, failed) = oneshot::channel::<()>();
        let mut first = cache.get_or_load(1, failed.map(|_| Err("first"))).boxed();
        let mut second = cache.get_or_load(1, ready(Err("second"))).boxed();
        assert!(poll!(&mut first).is_pending() && poll!(&mut second).is_pending());
        drop(fail);
        assert_eq!((first.await, second.await), (Err("first"), Err("first")));
        assert_eq!(cache.get_or_load(1, ready(Ok::<_, &str>(7))).await, Ok(7));
    }

    #[tokio::test]
    async fn load_whose_caller_gives_up_passes_to_the_next_and_leaves_nothing() {
        let cache = cache();
        let mut first = cache.get_or_load(1, pending::<Result<_, ()>>()).boxed();
        let mut second = cache.get_or_load(1, ready(Ok::<_, ()>(7))).boxed();
        assert!(poll!(&mut first).is_pending() && poll!(&mut second).is_pending());
        drop(first);
        assert_eq!(second.await, Ok(7));
        assert!(cache.0.loads.lock().is_empty());
    }
}
