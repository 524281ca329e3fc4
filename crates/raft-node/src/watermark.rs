//! Numbers about the log that are noted outside it, in small files that are synced seldom or never.
//!
//! A mark is written after the fact that it notes, so it can lag, but it never leads.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::UNIX_EPOCH;

use iceraft_proto::FileIdentity;

/// A file of `N` numbers, each followed by its complement.
pub(crate) struct Watermark<const N: usize>(File);

impl<const N: usize> Watermark<N> {
    pub fn open(path: &Path) -> io::Result<Self> {
        OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path).map(Self)
    }

    /// `None` if it was never written, or is damaged.
    pub fn read(&self) -> Option<[u64; N]> {
        let mut pairs = [[[0; 8]; 2]; N];
        self.0.read_exact_at(pairs.as_flattened_mut().as_flattened_mut(), 0).ok()?;
        let pairs = pairs.map(|pair| pair.map(u64::from_be_bytes));
        let is_whole = pairs.iter().all(|[number, complement]| *number == !complement);
        is_whole.then(|| pairs.map(|[number, _]| number))
    }

    pub fn note(&self, numbers: [u64; N]) {
        let pairs = numbers.map(|number| [number, !number].map(u64::to_be_bytes));
        // If this fails, the mark only lags.
        let _ = self.0.write_all_at(pairs.as_flattened().as_flattened(), 0);
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    pub fn file_identity(&self) -> io::Result<FileIdentity> {
        let metadata = self.0.metadata()?;
        let created = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Ok(FileIdentity { inode: metadata.ino(), created_ns: created.map_or(0, |age| age.as_nanos() as u64) })
    }
}
