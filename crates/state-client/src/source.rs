//! Reads from the leader, bounded in number and in size.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use iceraft_memory::{Charge, budget};
use iceraft_proto::{Page, ReadReply, ReadRequest, Record, Scan};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::barrier::Barriers;
use crate::cache::{Cache, Moment};
use crate::error::{Result, StateError};
use crate::leader::Leader;

/// A reply's size is not known until it comes, so these bound what replies take, here and on the leader.
const MAX_READS: usize = 64;
const MAX_LONG_SCANS: usize = 4;
/// A scan that has more is a long one.
const SHORT_SCAN_BYTES: u32 = 512 << 10;
/// What a page of a long scan takes on its way in.
const PAGE_BYTES: usize = 8 << 20;
/// Records are held as they came, and decoded.
const GROWTH: usize = 2;
const RECORD_BYTES: usize = 400;

/// What all readers of a process share.
pub(crate) struct Source {
    pub leader: Arc<dyn Leader>,
    pub cache: Arc<Cache>,
    pub barriers: Barriers,
    reads: Arc<Semaphore>,
    long_scans: Arc<Semaphore>,
}

/// One reader's calls.
#[derive(Clone, Copy)]
pub(crate) struct Calls<'a> {
    pub source: &'a Source,
    pub generation: u64,
    pub deadline: Instant,
}

/// All the records under a prefix at one revision, with the room to decode them.
pub struct Scanned {
    pub records: Vec<Record>,
    /// They are only those that changed since the revision that was asked for. A deleted one has version 0.
    pub only_changes: bool,
    pub charge: Charge,
    /// The records of the keys that were asked for beside the scan.
    pub(crate) keyed: Vec<Record>,
    pub(crate) read: Moment,
    _permit: Option<OwnedSemaphorePermit>,
}

/// What it takes to read and decode so many records of so many bytes together.
fn scan_weight(records: usize, bytes: usize) -> usize {
    GROWTH * bytes + RECORD_BYTES * records
}

/// The most that is charged while they are read in pages.
pub fn long_scan_weight(records: usize, bytes: usize) -> usize {
    scan_weight(records, bytes) + PAGE_BYTES
}

fn weight(records: &[Record]) -> usize {
    scan_weight(records.len(), records.iter().map(|record| record.key.len() + record.value.len()).sum())
}

impl Source {
    pub fn new(leader: Arc<dyn Leader>, cache: Arc<Cache>, barriers: Barriers) -> Self {
        let permits = |count: usize| Arc::new(Semaphore::new(count));
        Self { leader, cache, barriers, reads: permits(MAX_READS), long_scans: permits(MAX_LONG_SCANS) }
    }
}

impl Calls<'_> {
    async fn permit(self, permits: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
        let permit = timeout_at(self.deadline, Arc::clone(permits).acquire_owned()).await.ok().and_then(Result::ok);
        permit.ok_or_else(|| StateError::Unavailable("too many reads are waiting for the leader".into()))
    }

    pub async fn fetch(self, keys: Vec<Bytes>, scans: Vec<Scan>) -> Result<(ReadReply, Moment)> {
        let _permit = self.permit(&self.source.reads).await?;
        let cache = &self.source.cache;
        let now = cache.moment();
        if now.generation != self.generation {
            return Err(StateError::Stale);
        }
        let request = ReadRequest { since: now.revision, keys, scans, ..ReadRequest::default() };
        let reply = self.source.leader.read(request, self.deadline).await?;
        match reply.changes.as_ref().and_then(|changes| cache.pass_read(changes)) {
            Some(read) if read.generation == self.generation => Ok((reply, read)),
            _ => Err(StateError::Stale),
        }
    }

    async fn page(self, keys: &[Bytes], scan: Scan) -> Result<(Vec<Record>, Page, Moment)> {
        let (mut reply, read) = self.fetch(keys.to_vec(), vec![Scan { limit: u32::MAX, ..scan }]).await?;
        Ok((reply.records, reply.pages.pop().unwrap_or_default(), read))
    }

    /// All of `scan`, and the records of `keys` at the same revision.
    pub async fn scan_all(self, keys: &[Bytes], scan: Scan) -> Result<Scanned> {
        let mut charge = budget().for_stored().to_begin();
        let (keyed, page, read) = self.page(keys, Scan { max_bytes: SHORT_SCAN_BYTES, ..scan.clone() }).await?;
        if !page.more && charge.try_grow_to(weight(&page.records)).is_ok() {
            return Ok(Scanned {
                records: page.records,
                only_changes: page.only_changes,
                charge,
                keyed,
                read,
                _permit: None,
            });
        }
        // Nothing is held during the waits that follow.
        drop((keyed, page));
        Box::pin(self.scan_in_pages(keys, Scan { changed_since: 0, ..scan }, charge)).await
    }

    /// The pages are of several revisions. What changed after the first is read again at the end.
    async fn scan_in_pages(self, keys: &[Bytes], scan: Scan, mut charge: Charge) -> Result<Scanned> {
        let _permit = Some(self.permit(&self.source.long_scans).await?);
        let mut records: Vec<Record> = Vec::new();
        let mut held = 0;
        let mut first = None;
        let (mut keyed, mut read) = loop {
            charge.grow_to(held + PAGE_BYTES).await?;
            let after = records.last().map(|last| last.key.clone()).unwrap_or_default();
            let (keyed, page, read) = self.page(keys, Scan { after, ..scan.clone() }).await?;
            first.get_or_insert(read.revision);
            held += weight(&page.records);
            records.extend(page.records);
            if !page.more {
                break (keyed, read);
            }
        };
        if let Some(changed_since) = first.filter(|first| *first < read.revision) {
            let changes;
            (keyed, changes, read) = self.page(keys, Scan { changed_since, ..scan }).await?;
            if !changes.only_changes {
                return Err(StateError::Stale);
            }
            records = overlay(records, changes.records);
        }
        charge.grow_to(held).await?;
        Ok(Scanned { records, only_changes: false, charge, keyed, read, _permit })
    }
}

fn overlay(records: Vec<Record>, changes: Vec<Record>) -> Vec<Record> {
    if changes.is_empty() {
        return records;
    }
    let newest: BTreeMap<Bytes, Record> =
        records.into_iter().chain(changes).map(|one| (one.key.clone(), one)).collect();
    newest.into_values().filter(|record| record.version > 0).collect()
}
