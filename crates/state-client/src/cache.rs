//! Records by key, absent ones too. Whatever is in the cache is the record's value at the history's revision or later.
//!
//! Changes remove their keys before the history's revision moves, and a fill is checked against the changes that
//! overtook it. Both hold the history's lock, so a fill that races with a change never leaves the older value behind.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use iceraft_proto::Changes;
use parking_lot::RwLock;

/// How many changes are remembered for fills and readers that are in progress.
const MAX_RECENT: usize = 65_536;

/// A point in the state's history. The generation changes whenever changes may have been missed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moment {
    pub generation: u64,
    pub revision: u64,
}

#[derive(Clone)]
pub struct Cached {
    /// The value has stood since then.
    pub since: Moment,
    pub version: u64,
    pub value: Option<Arc<dyn Any + Send + Sync>>,
    pub weight: usize,
}

#[derive(Default)]
struct History {
    cluster_id: u64,
    /// The level that the state needs of its clients.
    client_level: u32,
    now: Moment,
    /// Every change after this revision is in `recent`.
    floor: u64,
    recent: VecDeque<(u64, Bytes)>,
}

impl History {
    /// Whether it is certain that no key of interest changed after `from` and up to `to`.
    fn is_quiet(&self, from: Moment, to: u64, of_interest: impl Fn(&[u8]) -> bool) -> bool {
        let start = self.recent.partition_point(|(revision, _)| *revision <= from.revision);
        let mut changes = self.recent.range(start..).take_while(|(revision, _)| *revision <= to);
        from.generation == self.now.generation
            && (from.revision >= to || from.revision >= self.floor)
            && !changes.any(|(_, key)| of_interest(key))
    }
}

pub struct Cache {
    history: RwLock<History>,
    /// Listings too, under keys that no record has.
    records: iceraft_memory::Cache<Bytes, Cached>,
    max_listing_bytes: usize,
}

fn listing_key(prefix: &[u8]) -> Vec<u8> {
    [b"\xfflisting\0", prefix].concat()
}

impl Cache {
    pub fn new(max_bytes: usize) -> Self {
        let weigh = |key: &Bytes, cached: &Cached| key.len() + cached.weight;
        let records = iceraft_memory::Cache::new("records", max_bytes, weigh);
        Self { history: RwLock::default(), records, max_listing_bytes: max_bytes / 2 }
    }

    pub fn moment(&self) -> Moment {
        self.history.read().now
    }

    /// Only a barrier can lead to another cluster, since barriers come in order and reads do not.
    pub fn pass_barrier(&self, changes: &Changes) -> Moment {
        let mut history = self.history.write();
        if history.cluster_id != changes.cluster_id {
            self.forget_all(&mut history, changes);
        }
        history.client_level = changes.client_level;
        self.advance(&mut history, changes)
    }

    pub fn client_level(&self) -> u32 {
        self.history.read().client_level
    }

    /// Takes in the changes that came with a read, and returns the moment of that read.
    pub fn pass_read(&self, changes: &Changes) -> Option<Moment> {
        let mut history = self.history.write();
        (history.cluster_id == changes.cluster_id)
            .then(|| Moment { revision: changes.revision, ..self.advance(&mut history, changes) })
    }

    fn advance(&self, history: &mut History, changes: &Changes) -> Moment {
        if changes.since > history.now.revision {
            self.forget_all(history, changes);
        }
        let known = history.now.revision;
        for change in changes.changes.iter().filter(|change| change.revision > known) {
            if self.records.get(&change.key).is_some_and(|cached| cached.since.revision < change.revision) {
                self.records.remove(&change.key);
            }
            history.recent.push_back((change.revision, Bytes::copy_from_slice(&change.key)));
            if history.recent.len() > MAX_RECENT
                && let Some((revision, _)) = history.recent.pop_front()
            {
                history.floor = revision;
            }
        }
        history.now.revision = known.max(changes.revision);
        history.now
    }

    fn forget_all(&self, history: &mut History, changes: &Changes) {
        let now = Moment { generation: history.now.generation + 1, revision: changes.revision };
        *history = History { cluster_id: changes.cluster_id, now, floor: now.revision, ..History::default() };
        self.records.clear();
    }

    /// A record that a reader at `at` can use: it stands at that moment, or at a later one that the history has reached.
    pub fn get(&self, key: &[u8], at: Moment) -> Option<Cached> {
        let reached = |revision| revision <= at.revision || revision <= self.moment().revision;
        self.records
            .get(key)
            .filter(|cached| cached.since.generation == at.generation && reached(cached.since.revision))
    }

    /// Keeps a record that was true at `read`, unless it is known to be out of date already.
    pub fn fill(&self, key: &[u8], cached: Cached, read: Moment) {
        let history = self.history.read();
        if history.is_quiet(read, history.now.revision, |changed| changed == key) {
            self.records.insert(Bytes::copy_from_slice(key), cached);
        }
    }

    /// Changes do not remove a listing. It is true at its `since`, and whoever uses it catches up from there.
    pub fn listing(&self, prefix: &[u8], at: Moment) -> Option<Cached> {
        self.records.get(listing_key(prefix).as_slice()).filter(|cached| cached.since.generation == at.generation)
    }

    pub fn keep_listing(&self, prefix: &[u8], cached: Cached) {
        if cached.weight <= self.max_listing_bytes {
            self.records.insert(listing_key(prefix).into(), cached);
        }
    }

    pub fn is_quiet(&self, from: Moment, to: u64, of_interest: impl Fn(&[u8]) -> bool) -> bool {
        let history = self.history.read();
        to <= history.now.revision && history.is_quiet(from, to, of_interest)
    }
}

#[cfg(test)]
mod tests {
    use iceraft_proto::changes::Change;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Revision `n` changes the key `history[n - 1]`.
    fn changes(history: &[u8], since: u64, complete: bool) -> Changes {
        let all = (1..).zip(history).map(|(revision, key)| Change { revision, key: vec![*key].into() });
        let revision = history.len() as u64;
        let since = if complete { since } else { revision };
        let changes = all.filter(|change| change.revision > since).collect();
        Changes { cluster_id: 1, revision, since, changes, client_level: 0 }
    }

    fn version(history: &[u8], key: u8) -> u64 {
        history.iter().rposition(|changed| *changed == key).map_or(0, |index| index as u64 + 1)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_order_of_fills_and_changes_leaves_an_old_value(steps in prop::collection::vec((0..9u8, 0..3u8), 1..80)) {
            let (cache, mut history, mut in_flight) = (Cache::new(1 << 20), Vec::new(), Vec::new());
            cache.pass_barrier(&changes(&history, 0, true));
            for (step, key) in steps {
                let told = changes(&history, cache.moment().revision, step != 8);
                match step {
                    0 | 1 => history.push(key),
                    2 | 3 => in_flight.push((key, version(&history, key), told)),
                    4 | 5 if !in_flight.is_empty() => {
                        let (key, version, told) = in_flight.remove(usize::from(key) % in_flight.len());
                        let read = cache.pass_read(&told).unwrap();
                        let since = Moment { revision: if version > 0 { version } else { read.revision }, ..read };
                        cache.fill(&[key], Cached { since, version, value: None, weight: 0 }, read);
                    }
                    _ => {
                        let at = cache.pass_barrier(&told);
                        for key in 0..3 {
                            let cached = cache.get(&[key], at).map(|cached| cached.version);
                            prop_assert!(cached.is_none_or(|cached| cached == version(&history, key)));
                        }
                    }
                }
            }
        }
    }

    #[test]
    fn fill_is_kept_until_its_key_or_the_cluster_changes() {
        let cache = Cache::new(1 << 20);
        let at = cache.pass_barrier(&changes(&[7], 0, true));
        cache.fill(&[7], Cached { since: at, version: 1, value: None, weight: 0 }, at);
        assert!(cache.get(&[7], cache.pass_barrier(&changes(&[7, 8], 1, true))).is_some());
        assert!(cache.get(&[7], cache.pass_barrier(&Changes { cluster_id: 2, ..changes(&[7, 8], 2, true) })).is_none());
    }
}
