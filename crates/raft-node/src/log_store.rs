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
use openraft::{EntryPayload, LogState, OptionalSend, RaftLogReader};
use parking_lot::Mutex;
use prost::Message;
use rocksdb::{DB, DBRecoveryMode, ErrorKind, ReadOptions, WriteBatch};

use crate::types::{self, Entry, LogId, Types, Vote};
use crate::wal;
use crate::watermark::Watermark;

const SYNCED: &str = "SYNCED";
const ENTRIES: &[u8] = b"e";
const IDENTITY: &[u8] = b"identity";
const PURGED: &[u8] = b"purged";
/// By index, the first entry of each leader. These outlast the entries.
const TERM_STARTS: &[u8] = b"t";
const VOTE: &[u8] = b"vote";

/// A batch for a follower ends once it holds this much, so it is never larger than this and one command.
const BATCH_BYTES: usize = 2 << 20;
/// openraft waits for each append to return, and has far fewer in flight than this.
const MAX_UNSYNCED_APPENDS: usize = 65_536;
/// How many terms a snapshot tells of.
const MAX_TERM_STARTS: usize = 4096;
/// So many of the newest entries are taken to be still in memory.
const RECENT_ENTRIES: u64 = 256;

#[derive(Clone)]
pub(crate) struct LogStore {
    db: Arc<DB>,
    /// The RocksDB sequence number up to which the log is on disk.
    synced: Arc<Watermark<1>>,
    /// The newest entry that is known to be committed. The state cannot tell, since it loses its end in a crash.
    committed: Arc<Mutex<Option<pb::LogId>>>,
    committed_mark: Arc<Watermark<3>>,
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

fn term_start_key(index: u64) -> Vec<u8> {
    numbered(TERM_STARTS, index, &[])
}

/// RocksDB's default drops all that follows a damaged record, and with it votes and entries that were acknowledged. That
/// is allowed only if the damage lies after all that is known to have been synced: a power cut can leave anything there.
fn open_database(path: &Path) -> io::Result<DB> {
    let mut options = base_options();
    options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
    let damage = match DB::open(&options, path) {
        Err(error) if error.kind() == ErrorKind::Corruption => error,
        opened => return opened.map_err(fault),
    };
    options.set_wal_recovery_mode(DBRecoveryMode::PointInTime);
    let whole = DB::open_for_read_only(&options, path, false).map(|db| db.latest_sequence_number());
    match (Watermark::open(&path.join(SYNCED))?.read(), whole) {
        (Some([synced]), Ok(whole)) if synced <= whole => {
            tracing::warn!(%damage, "dropping the end of the log, which was never synced");
            DB::open(&options, path).map_err(fault)
        }
        _ => Err(fault(damage)),
    }
}

impl LogStore {
    pub fn open(path: &Path) -> io::Result<Self> {
        // RocksDB always has a write-ahead file, and would open without it as if its last writes had never been made.
        let names: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|file| file.file_name()).collect();
        let any = |test: fn(&str) -> bool| names.iter().any(|name| name.to_str().is_some_and(test));
        if any(|name| name.starts_with("OPTIONS-")) && !any(|name| name.ends_with(".log")) {
            return Err(io::Error::other("part of its log is missing: empty the directory, and the node will rejoin"));
        }
        for name in names.iter().filter(|name| Path::new(name).extension().is_some_and(|end| end == "log")) {
            wal::replace_recycled_types(&path.join(name))?;
        }
        let db = Arc::new(open_database(path)?);
        let (unsynced, queue) = mpsc::sync_channel(MAX_UNSYNCED_APPENDS);
        let synced = Arc::new(Watermark::open(&path.join(SYNCED))?);
        // RocksDB must accept a write-ahead file that ends in a torn write, and damage near its end can look like one.
        if synced.read().is_some_and(|[mark]| mark > db.latest_sequence_number()) {
            return Err(io::Error::other(
                "the end of its log is corrupt: empty the directory, and the node will rejoin",
            ));
        }
        // Once it is on disk it is only overwritten in place, so a power cut leaves at worst an earlier mark.
        sync(&db, &synced).map_err(fault)?;
        synced.sync()?;
        let committed_mark = Arc::new(Watermark::open(&path.join("COMMITTED"))?);
        let committed = committed_mark.read().map(|[term, node_id, index]| pb::LogId { term, node_id, index });
        let (weak, mark) = (Arc::downgrade(&db), synced.clone());
        std::thread::Builder::new().name("log-sync".into()).spawn(move || sync_appends(&weak, &mark, &queue))?;
        Ok(Self {
            db,
            synced,
            committed: Arc::new(committed.into()),
            committed_mark,
            unsynced,
            at_hand: Arc::default(),
        })
    }

    /// Of a file that changes with every write, so that no tool which copies the directory leaves it in place.
    pub fn marker(&self) -> io::Result<pb::FileIdentity> {
        self.synced.file_identity()
    }

    pub fn committed(&self) -> Option<pb::LogId> {
        *self.committed.lock()
    }

    pub fn note_committed(&self, id: pb::LogId) {
        let mut committed = self.committed.lock();
        if committed.is_none_or(|known| known.index < id.index) {
            *committed = Some(id);
            self.committed_mark.note([id.term, id.node_id, id.index]);
        }
    }

    pub fn vote(&self) -> io::Result<Option<pb::VoteState>> {
        self.get(VOTE)
    }

    pub fn last_log_id(&self) -> io::Result<Option<pb::LogId>> {
        Ok(self.last_entry()?.and_then(|entry| entry.log_id).or(self.purged()?))
    }

    pub fn log_id_at(&self, index: u64) -> io::Result<Option<pb::LogId>> {
        Ok(self.get::<pb::LogEntry>(&entry_key(index))?.and_then(|entry| entry.log_id))
    }

    /// The first entries of the newest leaders, up to the index `through`.
    pub fn term_starts(&self, through: u64) -> io::Result<Vec<pb::LogId>> {
        let mut cursor = self.db.raw_iterator();
        cursor.seek_for_prev(term_start_key(through));
        let mut starts = Vec::new();
        while starts.len() < MAX_TERM_STARTS
            && let Some((key, value)) = cursor.item()
            && key.starts_with(TERM_STARTS)
        {
            starts.push(pb::LogId::decode(value).map_err(fault)?);
            cursor.prev();
        }
        cursor.status().map_err(fault)?;
        Ok(starts)
    }

    /// For a snapshot that ends at `through`. Our own may include leaders whose entries were never committed.
    pub async fn replace_term_starts(&self, through: u64, starts: Vec<pb::LogId>) -> io::Result<()> {
        self.write_aside(move |batch| {
            batch.delete_range(term_start_key(0), term_start_key(through + 1));
            for start in starts {
                batch.put(term_start_key(start.index), start.encode_to_vec());
            }
        })
        .await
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
        Ok(self.vote()?.is_none() && self.purged()?.is_none() && self.last_entry()?.is_none())
    }

    /// Empties the log and gives it a new identity, at once.
    pub fn start_over(&self, identity: &Identity, at: pb::LogId) -> io::Result<()> {
        self.write_synced(|batch| {
            batch.delete_range(entry_key(0), entry_key(u64::MAX));
            batch.delete_range(term_start_key(0), term_start_key(u64::MAX));
            batch.put(IDENTITY, identity.encode_to_vec());
            batch.put(PURGED, at.encode_to_vec());
            batch.put(VOTE, pb::VoteState { term: at.term, node_id: at.node_id, committed: false }.encode_to_vec());
        })?;
        self.note_committed(at);
        Ok(())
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
        sync(&self.db, &self.synced).map_err(fault)
    }

    async fn write_aside(&self, fill: impl FnOnce(&mut WriteBatch) + Send + 'static) -> io::Result<()> {
        let this = self.clone();
        tokio::task::spawn_blocking(move || this.write_synced(fill)).await?
    }
}

fn sync(db: &DB, watermark: &Watermark<1>) -> Result<(), rocksdb::Error> {
    let written = db.latest_sequence_number();
    db.flush_wal(true).map(|()| watermark.note([written]))
}

/// Acknowledges appends once they are on disk. All that arrived during one fsync share the next.
fn sync_appends(db: &Weak<DB>, watermark: &Watermark<1>, queue: &mpsc::Receiver<IOFlushed<Types>>) {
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
        Ok(self.vote()?.map(types::decode_vote))
    }
}

impl RaftLogStorage<Types> for LogStore {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        Ok(LogState {
            last_purged_log_id: self.purged()?.map(types::decode_log_id),
            last_log_id: self.last_log_id()?.map(types::decode_log_id),
        })
    }

    /// Never read back by openraft, since the mark can be ahead of what this node's own disk holds.
    async fn save_committed(&mut self, committed: Option<LogId>) -> io::Result<()> {
        if let Some(id) = committed {
            self.note_committed(types::encode_log_id(id));
        }
        Ok(())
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
            if matches!(entry.payload, EntryPayload::Blank) {
                batch.put(term_start_key(entry.log_id.index), types::encode_log_id(entry.log_id).encode_to_vec());
            }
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
        self.write_aside(move |batch| {
            batch.delete_range(entry_key(first_removed), entry_key(u64::MAX));
            batch.delete_range(term_start_key(first_removed), term_start_key(u64::MAX));
        })
        .await
    }

    async fn purge(&mut self, through: LogId) -> io::Result<()> {
        self.write_aside(move |batch| {
            batch.put(PURGED, types::encode_log_id(through).encode_to_vec());
            batch.delete_range(entry_key(0), entry_key(through.index + 1));
        })
        .await
    }
}
