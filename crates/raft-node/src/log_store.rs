//! The Raft log, the vote and the node's identity, in a RocksDB database of their own.

use std::fmt::Debug;
use std::io;
use std::ops::{Bound, Range, RangeBounds};
use std::path::Path;
use std::sync::{Arc, Weak, mpsc};
use std::time::Instant;

use bytes::Bytes;
use iceraft_proto::system_keys::numbered;
use iceraft_proto::{self as pb, Identity};
use iceraft_state_machine::{StateError, Usage, base_options};
use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::{LogState, OptionalSend, RaftLogReader};
use parking_lot::Mutex;
use prost::Message;
use rocksdb::{DB, DBRecoveryMode, ReadOptions, WriteBatch};

use crate::types::{self, Entry, LogId, Types, Vote};
use crate::watermark::Watermark;

const ENTRIES: &[u8] = b"e";
const IDENTITY: &[u8] = b"identity";
const PURGED: &[u8] = b"purged";
const VOTE: &[u8] = b"vote";

/// A batch for a follower ends once it holds this much, so it is never larger than this and one command.
const BATCH_BYTES: usize = 2 << 20;
/// openraft waits for each append to return, and has far fewer in flight than this.
const MAX_UNSYNCED_APPENDS: usize = 65_536;
/// So many of the newest entries are taken to be still in memory.
const RECENT_ENTRIES: u64 = 256;

#[derive(Clone)]
pub(crate) struct LogStore {
    db: Arc<DB>,
    watermark: Arc<Watermark>,
    unsynced: mpsc::SyncSender<IOFlushed<Types>>,
    /// Entries that are small and recent, which are quicker to read than to hand to another thread.
    at_hand: Arc<Mutex<Range<u64>>>,
}

fn fault(error: impl Into<StateError>) -> io::Error {
    error.into().into()
}

fn entry_key(index: u64) -> Vec<u8> {
    numbered(ENTRIES, index, &[])
}

impl LogStore {
    pub fn open(path: &Path) -> io::Result<Self> {
        // RocksDB always has a write-ahead file, and would open without it as if its last writes had never been made.
        let names: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|file| file.file_name()).collect();
        let any = |test: fn(&str) -> bool| names.iter().any(|name| name.to_str().is_some_and(test));
        if any(|name| name.starts_with("OPTIONS-")) && !any(|name| name.ends_with(".log")) {
            return Err(io::Error::other("part of its log is missing: empty the directory, and the node will rejoin"));
        }
        let mut options = base_options();
        // The default drops all that follows a damaged record, and with it votes and entries that were acknowledged.
        options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
        let db = Arc::new(DB::open(&options, path).map_err(fault)?);
        let (unsynced, queue) = mpsc::sync_channel(MAX_UNSYNCED_APPENDS);
        let watermark = Arc::new(Watermark::open(path, db.latest_sequence_number())?);
        let (weak, mark) = (Arc::downgrade(&db), watermark.clone());
        std::thread::Builder::new().name("log-sync".into()).spawn(move || sync_appends(&weak, &mark, &queue))?;
        Ok(Self { db, watermark, unsynced, at_hand: Arc::default() })
    }

    pub fn identity(&self) -> io::Result<Option<Identity>> {
        self.get(IDENTITY)
    }

    pub fn save_identity(&self, identity: &Identity) -> io::Result<()> {
        self.write_synced(|batch| batch.put(IDENTITY, identity.encode_to_vec()))
    }

    pub fn purged(&self) -> io::Result<Option<pb::LogId>> {
        self.get(PURGED)
    }

    /// True until the node has voted or taken an entry.
    pub fn is_blank(&self) -> io::Result<bool> {
        Ok(self.get::<pb::VoteState>(VOTE)?.is_none() && self.purged()?.is_none() && self.last_entry()?.is_none())
    }

    /// Empties the log and gives it a new identity, at once.
    pub fn start_over(&self, identity: &Identity, at: pb::LogId) -> io::Result<()> {
        self.write_synced(|batch| {
            batch.delete_range(entry_key(0), entry_key(u64::MAX));
            batch.put(IDENTITY, identity.encode_to_vec());
            batch.put(PURGED, at.encode_to_vec());
            batch.put(VOTE, pb::VoteState { term: at.term, node_id: at.node_id, committed: false }.encode_to_vec());
        })
    }

    pub fn usage(&self) -> Usage {
        Usage::of(&self.db)
    }

    /// The entries from `start` up to `end`, or as many of them as reach `max_bytes`.
    pub fn entries(&self, start: u64, end: u64, max_bytes: usize) -> io::Result<Vec<pb::LogEntry>> {
        let mut options = ReadOptions::default();
        options.set_iterate_upper_bound(entry_key(end));
        let mut cursor = self.db.raw_iterator_opt(options);
        cursor.seek(entry_key(start));
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while bytes < max_bytes
            && let Some(value) = cursor.value()
        {
            bytes += value.len();
            entries.push(pb::LogEntry::decode(Bytes::copy_from_slice(value)).map_err(fault)?);
            cursor.next();
        }
        cursor.status().map_err(fault)?;
        Ok(entries)
    }

    async fn read(&self, start: u64, end: u64, max_bytes: usize) -> io::Result<Vec<Entry>> {
        let entries = if self.at_hand.lock().contains(&start) {
            self.entries(start, end, max_bytes)?
        } else {
            let this = self.clone();
            tokio::task::spawn_blocking(move || this.entries(start, end, max_bytes)).await??
        };
        entries.into_iter().map(types::decode_entry).collect()
    }

    fn last_entry(&self) -> io::Result<Option<pb::LogEntry>> {
        let mut cursor = self.db.raw_iterator();
        cursor.seek_for_prev(entry_key(u64::MAX));
        cursor.status().map_err(fault)?;
        cursor.value().map(|value| pb::LogEntry::decode(value).map_err(fault)).transpose()
    }

    fn get<M: Message + Default>(&self, key: &[u8]) -> io::Result<Option<M>> {
        self.db.get_pinned(key).map_err(fault)?.map(|value| M::decode(&*value).map_err(fault)).transpose()
    }

    fn write_synced(&self, fill: impl FnOnce(&mut WriteBatch)) -> io::Result<()> {
        let mut batch = WriteBatch::default();
        fill(&mut batch);
        self.db.write(batch).map_err(fault)?;
        sync(&self.db, &self.watermark).map_err(fault)
    }

    async fn write_aside(&self, fill: impl FnOnce(&mut WriteBatch) + Send + 'static) -> io::Result<()> {
        let this = self.clone();
        tokio::task::spawn_blocking(move || this.write_synced(fill)).await?
    }
}

fn sync(db: &DB, watermark: &Watermark) -> Result<(), rocksdb::Error> {
    let written = db.latest_sequence_number();
    db.flush_wal(true).map(|()| watermark.note(written))
}

/// Acknowledges appends once they are on disk. All that arrived during one fsync share the next.
fn sync_appends(db: &Weak<DB>, watermark: &Watermark, queue: &mpsc::Receiver<IOFlushed<Types>>) {
    while let Ok(first) = queue.recv()
        && let Some(db) = db.upgrade()
    {
        let waiting: Vec<_> = std::iter::once(first).chain(queue.try_iter()).collect();
        let started = Instant::now();
        let synced = sync(&db, watermark);
        drop(db);
        metrics::histogram!("iceraft_log_fsync_seconds").record(started.elapsed());
        for append in waiting {
            append.io_completed(synced.clone().map_err(fault));
        }
    }
}

impl RaftLogReader<Types> for LogStore {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<Entry>>
    where
        R: RangeBounds<u64> + Clone + Debug + OptionalSend,
    {
        let start = match range.start_bound() {
            Bound::Included(index) => *index,
            Bound::Excluded(index) => index.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(index) => index.saturating_add(1),
            Bound::Excluded(index) => *index,
            Bound::Unbounded => u64::MAX,
        };
        self.read(start, end, usize::MAX).await
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        self.read(start, end, BATCH_BYTES).await
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Ok(self.get(VOTE)?.map(types::decode_vote))
    }
}

impl RaftLogStorage<Types> for LogStore {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let purged = self.purged()?;
        let last = self.last_entry()?.and_then(|entry| entry.log_id).or(purged);
        Ok(LogState {
            last_purged_log_id: purged.map(types::decode_log_id),
            last_log_id: last.map(types::decode_log_id),
        })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        let vote = types::encode_vote(*vote).encode_to_vec();
        self.write_aside(|batch| batch.put(VOTE, vote)).await
    }

    async fn append<I>(&mut self, entries: I, callback: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry> + OptionalSend,
        I::IntoIter: OptionalSend,
    {
        let (mut batch, mut end) = (WriteBatch::default(), 0);
        for entry in entries {
            end = entry.log_id.index + 1;
            batch.put(entry_key(entry.log_id.index), types::encode_entry(entry).encode_to_vec());
        }
        metrics::counter!("iceraft_log_appended_bytes_total").increment(batch.size_in_bytes() as u64);
        // A small write only copies to memory and the page cache, which is quicker than changing threads.
        if batch.size_in_bytes() < BATCH_BYTES {
            self.db.write(batch).map_err(fault)?;
            let mut at_hand = self.at_hand.lock();
            *at_hand = at_hand.start.max(end.saturating_sub(RECENT_ENTRIES))..end;
        } else {
            *self.at_hand.lock() = end..end;
            let db = self.db.clone();
            tokio::task::spawn_blocking(move || db.write(batch)).await?.map_err(fault)?;
        }
        self.unsynced.try_send(callback).map_err(|_| io::Error::other("the disk has stopped syncing the log"))
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> io::Result<()> {
        let first_removed = last.map_or(0, |id| id.index + 1);
        self.write_aside(move |batch| batch.delete_range(entry_key(first_removed), entry_key(u64::MAX))).await
    }

    async fn purge(&mut self, through: LogId) -> io::Result<()> {
        self.write_aside(move |batch| {
            batch.put(PURGED, types::encode_log_id(through).encode_to_vec());
            batch.delete_range(entry_key(0), entry_key(through.index + 1));
        })
        .await
    }
}
