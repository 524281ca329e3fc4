//! What one transaction reads. All of it holds at one revision, and becomes the guards of its command.
//!
//! A record that comes from the leader can be newer than the reader. The reader then moves forward if nothing that it
//! has read changed in between, and otherwise fails as stale. So no transaction sees half of another.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use iceraft_proto::system_keys::HOUSEKEEPING;
use iceraft_proto::{Housekeeping, Page, RangeGuard, ReadRequest, Record, Scan};
use metrics::{Counter, counter};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::cache::{Cached, Moment};
use crate::error::{Result, StateError};
use crate::guards::Guards;
use crate::key::{Key, Revision, Stored};
use crate::listing::Listing;
use crate::source::{Calls, Scanned, Source};

static HITS: LazyLock<Counter> =
    LazyLock::new(|| counter!("iceraft_cache_requests_total", "cache" => "records", "result" => "hit"));

struct Reads {
    at: Moment,
    records: Vec<(Bytes, u64)>,
    ranges: Vec<RangeGuard>,
}

pub struct Reader {
    source: Arc<Source>,
    deadline: Instant,
    reads: Mutex<Reads>,
}

impl Reader {
    pub(crate) fn new(source: Arc<Source>, at: Moment, deadline: Instant) -> Self {
        Self { source, deadline, reads: Mutex::new(Reads { at, records: Vec::with_capacity(12), ranges: Vec::new() }) }
    }

    fn at(&self) -> Moment {
        self.reads.lock().at
    }

    pub fn revision(&self) -> Revision {
        Revision(self.at().revision)
    }

    /// Changes whenever this process may have missed changes, or has met another cluster.
    pub fn generation(&self) -> u64 {
        self.at().generation
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn guards(&self) -> Guards {
        let reads = self.reads.lock();
        Guards {
            barrier: self.source.cache.moment().revision,
            records: reads.records.iter().cloned().collect(),
            ranges: reads.ranges.clone(),
        }
    }

    /// A reader of its own, for a record that changes often and that this transaction does not depend on.
    pub fn unguarded(&self) -> Self {
        Self::new(self.source.clone(), self.source.cache.moment(), self.deadline)
    }

    pub async fn get<T: Stored>(&self, key: &Key<T>) -> Result<Option<Arc<T>>> {
        match self.source.cache.get(key.bytes(), self.at()) {
            Some(cached) => {
                HITS.increment(1);
                self.note(key.bytes(), cached)
            }
            None => Ok(self.get_all(std::slice::from_ref(key)).await?.pop().flatten()),
        }
    }

    /// Fetches all that are not cached in one call.
    pub async fn get_all<T: Stored>(&self, keys: &[Key<T>]) -> Result<Vec<Option<Arc<T>>>> {
        let mut values = vec![None; keys.len()];
        let mut missing = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            match self.source.cache.get(key.bytes(), self.at()) {
                Some(cached) => values[index] = self.note(key.bytes(), cached)?,
                None => missing.push(index),
            }
        }
        HITS.increment((keys.len() - missing.len()) as u64);
        if missing.is_empty() {
            return Ok(values);
        }
        counter!("iceraft_cache_requests_total", "cache" => "records", "result" => "miss")
            .increment(missing.len() as u64);
        let wanted = missing.iter().map(|index| keys[*index].bytes().clone()).collect();
        let (reply, read) = self.calls().fetch(wanted, Vec::new()).await?;
        let fetched = reply.records.iter().map(|record| self.keep::<T>(record, read)).collect::<Result<Vec<_>>>()?;
        // All of them stand at the newest `since`, which the reader must reach before it takes any.
        let newest = fetched.iter().map(|cached| cached.since).max_by_key(|since| since.revision);
        self.reach(newest.unwrap_or(read))?;
        for (index, cached) in missing.into_iter().zip(fetched) {
            values[index] = self.note(keys[index].bytes(), cached)?;
        }
        Ok(values)
    }

    /// Past the cache, for records that are read once. One that is absent has the version 0.
    pub async fn fetch_unguarded(&self, keys: Vec<Bytes>) -> Result<Vec<Record>> {
        let (reply, read) = self.calls().fetch(keys, Vec::new()).await?;
        self.reach(read)?;
        Ok(reply.records)
    }

    /// The state machine's bookkeeping, and how long the leader has events kept if it says so.
    pub async fn housekeeping_unguarded(&self) -> Result<(Housekeeping, Option<u64>)> {
        let (mut reply, _) = self.calls().fetch(vec![HOUSEKEEPING.into()], Vec::new()).await?;
        Ok((Housekeeping::read(reply.records.pop().unwrap_or_default().value)?, reply.event_retention_ms))
    }

    /// The first `limit` records under a prefix, after the key `after`, or fewer if they are large.
    pub async fn list_unguarded(&self, prefix: &[u8], after: &[u8], limit: u32) -> Result<Page> {
        self.page(Scan { after: Bytes::copy_from_slice(after), limit, ..under(prefix) }).await
    }

    /// The first `limit` records under a prefix, after the key `after`, without their values.
    pub async fn keys_unguarded(&self, prefix: &[u8], after: &[u8], limit: u32) -> Result<Page> {
        let mut found = Page { more: true, ..Page::default() };
        while found.more && found.records.len() < limit as usize {
            let after = found.records.last().map_or_else(|| Bytes::copy_from_slice(after), |last| last.key.clone());
            let limit = limit - found.records.len() as u32;
            let page = self.page(Scan { after, limit, keys_only: true, ..under(prefix) }).await?;
            found.records.extend(page.records);
            found.more = page.more;
        }
        Ok(found)
    }

    async fn page(&self, scan: Scan) -> Result<Page> {
        let (mut reply, read) = self.calls().fetch(Vec::new(), vec![Scan { limit: scan.limit.max(1), ..scan }]).await?;
        self.reach(read)?;
        Ok(reply.pages.pop().unwrap_or_default())
    }

    /// All the records under a prefix.
    pub async fn scan_unguarded(&self, prefix: &[u8]) -> Result<Scanned> {
        self.scan(under(prefix)).await
    }

    /// The same, without their values.
    pub async fn scan_keys_unguarded(&self, prefix: &[u8]) -> Result<Scanned> {
        self.scan(Scan { keys_only: true, ..under(prefix) }).await
    }

    /// The same, or only those that have changed since a revision of this reader's generation. `None` if none has.
    pub async fn changed_keys_unguarded(&self, prefix: &[u8], since: Revision) -> Result<Option<Scanned>> {
        let at = self.at();
        let then = Moment { revision: since.0, ..at };
        if self.source.cache.is_quiet(then, at.revision, |key| key.starts_with(prefix)) {
            return Ok(None);
        }
        self.scan(Scan { keys_only: true, changed_since: since.0, ..under(prefix) }).await.map(Some)
    }

    async fn scan(&self, scan: Scan) -> Result<Scanned> {
        let scanned = self.calls().scan_all(&[], scan).await?;
        self.reach(scanned.read)?;
        Ok(scanned)
    }

    pub async fn list_all_unguarded<T: Stored>(&self, prefix: &[u8]) -> Result<Vec<T>> {
        self.scan_unguarded(prefix).await?.records.drain(..).map(|record| T::read(record.value)).collect()
    }

    /// The same, for records of which a request needs few. Only those that changed since the last time are read.
    pub async fn listing_unguarded<T: Stored>(&self, prefix: &[u8]) -> Result<Arc<Listing<T>>> {
        let cache = &self.source.cache;
        let kept = cache.listing(prefix, self.at());
        let kept = kept.and_then(|kept| Some((kept.value?.downcast::<Listing<T>>().ok()?, kept.since.revision)));
        let changed_since = kept.as_ref().map_or(0, |(_, revision)| *revision);
        let scanned = self.scan(Scan { changed_since, ..under(prefix) }).await?;
        let listing = match kept.filter(|_| scanned.only_changes) {
            Some((listing, _)) if scanned.records.is_empty() => listing,
            Some((listing, _)) => Arc::new(listing.with(&scanned.records)?),
            None => Arc::new(Listing::empty().with(&scanned.records)?),
        };
        let value = Some(listing.clone() as Arc<dyn Any + Send + Sync>);
        cache.keep_listing(prefix, Cached { since: scanned.read, version: 0, value, weight: listing.weight() });
        Ok(listing)
    }

    /// All records under the prefixes, guarded against any change. `None` if one prefix has more than `limit`.
    pub async fn ranges(&self, mut prefixes: Vec<Bytes>, limit: u32) -> Result<Option<Vec<Record>>> {
        // What this reader has found empty stays so for it, and has its guard.
        prefixes.retain(|prefix| !self.reads.lock().ranges.iter().any(|seen| seen.count == 0 && seen.prefix == prefix));
        if prefixes.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let scans = prefixes.iter().map(|prefix| Scan { prefix: prefix.clone(), limit, ..Scan::default() }).collect();
        let (reply, read) = self.calls().fetch(Vec::new(), scans).await?;
        self.reach(read)?;
        if reply.pages.iter().any(|page| page.more) {
            return Ok(None);
        }
        let guards = prefixes.into_iter().zip(&reply.pages).map(|(prefix, page)| RangeGuard {
            prefix,
            count: page.records.len() as u32,
            newest: page.records.iter().map(|record| record.version).max().unwrap_or(0),
        });
        self.reads.lock().ranges.extend(guards);
        Ok(Some(reply.pages.into_iter().flat_map(|page| page.records).collect()))
    }

    pub async fn is_empty(&self, prefixes: Vec<Bytes>) -> Result<bool> {
        Ok(self.ranges(prefixes, 1).await?.is_some_and(|records| records.is_empty()))
    }

    /// The parts stored under a record's key, or only those changed since its version `have`, and last the record.
    /// Returns them with the revision at which they were read.
    pub async fn get_with_parts<T: Stored>(&self, key: &Key<T>, have: Revision) -> Result<(Scanned, Revision)> {
        let scan = Scan { prefix: key.bytes().clone(), changed_since: have.0, ..Scan::default() };
        let mut scanned = self.calls().scan_all(std::slice::from_ref(key.bytes()), scan).await?;
        let (parent, read) = (scanned.keyed.pop().unwrap_or_default(), scanned.read);
        self.note::<T>(key.bytes(), self.keep::<T>(&parent, read)?)?;
        scanned.records.retain(|record| record.key != parent.key);
        scanned.records.push(parent);
        Ok((scanned, Revision(read.revision)))
    }

    /// Takes `version` of a record as read, if that is known to be its version for this reader.
    /// `through` is a revision at which it still stood.
    pub fn confirm<T>(&self, key: &Key<T>, version: Revision, through: Revision) -> Result<bool> {
        let at = self.at();
        let cache = &self.source.cache;
        let stands = cache.get(key.bytes(), at).is_some_and(|cached| cached.version == version.0)
            || (through.0 >= at.revision && version.0 <= cache.moment().revision);
        if stands {
            self.reach(Moment { revision: version.0, ..at })?;
            self.reads.lock().records.push((key.bytes().clone(), version.0));
        }
        Ok(stands)
    }

    /// Fails as stale unless all that has been read still stood at `revision`, which the cluster has reached.
    pub async fn advance_to(&self, revision: Revision) -> Result<()> {
        if revision.0 > self.source.cache.moment().revision {
            self.source.barriers.wait(self.deadline).await?;
        }
        self.reach(Moment { revision: revision.0, ..self.at() })
    }

    /// Fails as stale unless all that has been read still stands now.
    pub async fn advance_to_now(&self) -> Result<()> {
        self.reach(self.source.barriers.wait(self.deadline).await?)
    }

    /// The log's clock, brought up to date. It counts the time that leaders have seen pass.
    pub async fn clock_ms_unguarded(&self) -> Result<u64> {
        let since = self.source.cache.moment().revision;
        let request = ReadRequest { since, keys: vec![HOUSEKEEPING.into()], advance_clock: true, ..Default::default() };
        let mut reply = self.source.leader.read(request, self.deadline).await?;
        Ok(Housekeeping::read(reply.records.pop().unwrap_or_default().value)?.clock_ms)
    }

    /// Caches a record that this process's own command has written.
    pub fn remember<T: Stored>(&self, key: &Key<T>, version: Revision, value: T, weight: usize) {
        let since = Moment { revision: version.0, ..self.at() };
        let cached = Cached { since, version: version.0, value: Some(Arc::new(value)), weight };
        self.source.cache.fill(key.bytes(), cached, since);
    }

    fn calls(&self) -> Calls<'_> {
        Calls { source: &self.source, generation: self.at().generation, deadline: self.deadline }
    }

    fn keep<T: Stored>(&self, record: &Record, read: Moment) -> Result<Cached> {
        let cached = match record.version {
            0 => Cached { since: read, version: 0, value: None, weight: 0 },
            version => Cached {
                since: Moment { revision: version, ..read },
                version,
                // A copy, since a slice would keep the whole reply in memory.
                value: Some(Arc::new(T::read(Bytes::copy_from_slice(&record.value))?) as Arc<dyn Any + Send + Sync>),
                weight: record.value.len() * T::GROWTH,
            },
        };
        self.source.cache.fill(&record.key, cached.clone(), read);
        Ok(cached)
    }

    fn note<T: Stored>(&self, key: &Bytes, cached: Cached) -> Result<Option<Arc<T>>> {
        self.reach(cached.since)?;
        self.reads.lock().records.push((key.clone(), cached.version));
        let typed =
            cached.value.map(|value| value.downcast().map_err(|_| StateError::unreadable("it has another type")));
        typed.transpose()
    }

    /// Moves the reader on to a later revision, unless anything that it has read changed in between.
    fn reach(&self, moment: Moment) -> Result<()> {
        let mut reads = self.reads.lock();
        if moment.revision > reads.at.revision {
            let was_read = |key: &[u8]| {
                reads.records.iter().any(|(read, _)| read == key)
                    || reads.ranges.iter().any(|range| key.starts_with(&range.prefix))
            };
            if !self.source.cache.is_quiet(reads.at, moment.revision, was_read) {
                return Err(StateError::Stale);
            }
            reads.at.revision = moment.revision;
        }
        Ok(())
    }
}

fn under(prefix: &[u8]) -> Scan {
    Scan { prefix: Bytes::copy_from_slice(prefix), ..Scan::default() }
}
