//! How records lie in RocksDB: eight big-endian bytes of version, then the value.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use bytes::Bytes;
use iceraft_memory::budget;
use iceraft_proto::Record;
use prost::Message;
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, Cache, DB, DBCompressionType, Options, ReadOptions, Snapshot, WriteBatch,
    WriteOptions,
};

use crate::StateError;

/// One cache for all databases of the process, indexes and filters included, so memory does not grow with the catalog.
static BLOCK_CACHE: LazyLock<Cache> = LazyLock::new(|| Cache::new_lru_cache(3 * buffer_bytes()));

/// RocksDB is not charged to the memory budget. It has up to seven of these, out of what the budget leaves.
fn buffer_bytes() -> usize {
    (budget().limit() / 32).min(32 << 20)
}

/// The options that the state and the log share.
pub fn base_options() -> Options {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(&BLOCK_CACHE);
    table.set_bloom_filter(10.0, false);
    table.set_cache_index_and_filter_blocks(true);
    // In pieces of a few KiB. A whole file's index is too large to stay in the cache, and too slow to read for each key.
    table.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
    table.set_partition_filters(true);
    table.set_pin_l0_filter_and_index_blocks_in_cache(true);
    let mut options = Options::default();
    options.set_block_based_table_factory(&table);
    options.create_if_missing(true);
    options.set_compression_type(DBCompressionType::Lz4);
    options.set_write_buffer_size(buffer_bytes());
    options.set_target_file_size_base(32 << 20);
    options.set_max_open_files(512);
    options.set_keep_log_file_num(2);
    options.set_max_log_file_size(4 << 20);
    options
}

/// The bytes that a database takes.
#[derive(Debug, Default, Clone, Copy)]
pub struct Usage {
    pub disk: u64,
    pub memory: u64,
}

impl Usage {
    pub fn of(db: &DB) -> Self {
        let property = |name: &str| db.property_int_value(name).ok().flatten().unwrap_or(0);
        Self { disk: property("rocksdb.total-sst-files-size"), memory: property("rocksdb.cur-size-all-mem-tables") }
    }
}

pub(crate) fn open(path: &Path) -> Result<DB, StateError> {
    Ok(DB::open(&base_options(), path)?)
}

/// The Raft log is the state's write-ahead log: after a crash the state is a whole earlier one, and the log is replayed.
pub(crate) fn write(db: &DB, batch: WriteBatch) -> Result<(), StateError> {
    let mut options = WriteOptions::default();
    options.disable_wal(true);
    Ok(db.write_opt(batch, &options)?)
}

pub(crate) fn put(batch: &mut WriteBatch, key: &[u8], version: u64, value: &[u8]) {
    batch.put(key, [&version.to_be_bytes(), value].concat());
}

fn split(stored: &[u8]) -> Result<(u64, &[u8]), StateError> {
    let (version, value) = stored.split_first_chunk().ok_or(StateError::Corrupt("a record has no version".into()))?;
    Ok((u64::from_be_bytes(*version), value))
}

/// The records at one instant.
pub(crate) struct Reader<'db>(Snapshot<'db>);

impl<'db> Reader<'db> {
    pub fn new(db: &'db DB) -> Self {
        Self(db.snapshot())
    }

    pub fn version(&self, key: &[u8]) -> Result<u64, StateError> {
        self.0.get_pinned(key)?.map_or(Ok(0), |stored| Ok(split(&stored)?.0))
    }

    pub fn record(&self, key: Bytes) -> Result<Record, StateError> {
        let Some(stored) = self.0.get_pinned(&key)? else { return Ok(Record { key, ..Record::default() }) };
        let (version, value) = split(&stored)?;
        Ok(Record { key, version, value: Bytes::copy_from_slice(value) })
    }

    pub fn message<M: Message + Default>(&self, key: &[u8]) -> Result<Option<M>, StateError> {
        self.0.get_pinned(key)?.map(|stored| Ok(M::decode(split(&stored)?.1)?)).transpose()
    }

    /// Visits key, version and value under `prefix` and after the key `after`. True if the visitor stopped early.
    pub fn scan(
        &self,
        prefix: &[u8],
        after: &[u8],
        mut visit: impl FnMut(&[u8], u64, &[u8]) -> Result<ControlFlow<()>, StateError>,
    ) -> Result<bool, StateError> {
        let mut options = ReadOptions::default();
        options.set_iterate_range(rocksdb::PrefixRange(prefix));
        let mut cursor = self.0.raw_iterator_opt(options);
        cursor.seek(prefix.max(after));
        while let Some((key, stored)) = cursor.item() {
            let (version, value) = split(stored)?;
            if key != after && visit(key, version, value)?.is_break() {
                return Ok(true);
            }
            cursor.next();
        }
        cursor.status()?;
        Ok(false)
    }
}
