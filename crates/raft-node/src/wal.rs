//! RocksDB's write-ahead files, as far as a damaged one must be prepared for it.
//!
//! RocksDB 11.8 never returns from opening a file in which a header has the type of a recycled file's record. These files
//! are never recycled, so such a type is damage. It is changed to one that fails the checksum, as other damage does.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Each block begins with a header: four bytes of checksum, two of length and one of type.
const BLOCK_BYTES: u64 = 32 << 10;
const HEADER_BYTES: usize = 7;
const RECYCLED_TYPES: [u8; 6] = [5, 6, 7, 8, 11, 131];
const UNKNOWN_TYPE: u8 = 127;

pub(crate) fn replace_recycled_types(path: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let mut block = Vec::new();
    for start in (0..file.metadata()?.len()).step_by(BLOCK_BYTES as usize) {
        block.clear();
        (&file).take(BLOCK_BYTES).read_to_end(&mut block)?;
        let mut at = 0;
        while let Some(&[_, _, _, _, low, high, kind]) = block.get(at..at + HEADER_BYTES) {
            if RECYCLED_TYPES.contains(&kind) {
                file.write_all_at(&[UNKNOWN_TYPE], start + (at + HEADER_BYTES - 1) as u64)?;
                break;
            }
            at += HEADER_BYTES + usize::from(u16::from_le_bytes([low, high]));
        }
    }
    Ok(())
}
