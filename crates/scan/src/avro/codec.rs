//! The compression of Avro blocks.

use std::io::Read;

use iceraft_memory::{Charge, budget};

use crate::error::{Fault, malformed};
use crate::limits::BLOCK_BYTES;

/// Manifests shrink to about a sixth. A buffer that is too small is doubled.
const EXPECTED_RATIO: usize = 8;
const LEAST_BUFFER_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) enum Codec {
    Null,
    Deflate,
    Snappy,
    Zstandard,
    Bzip2,
}

/// The bytes of one block at a time.
pub(super) struct Inflated {
    pub bytes: Vec<u8>,
    charge: Charge,
}

impl Codec {
    pub fn named(name: &[u8]) -> Result<Codec, Fault> {
        Ok(match name {
            b"null" => Codec::Null,
            b"deflate" => Codec::Deflate,
            b"snappy" => Codec::Snappy,
            b"zstandard" => Codec::Zstandard,
            b"bzip2" => Codec::Bzip2,
            _ => return Err(malformed!("its codec \"{:.40}\" is unknown", name.escape_ascii().to_string())),
        })
    }
}

impl Inflated {
    pub fn new() -> Inflated {
        Inflated { bytes: Vec::new(), charge: budget().nothing() }
    }

    pub fn fill(&mut self, codec: Codec, stored: &[u8]) -> Result<(), Fault> {
        self.bytes.clear();
        match codec {
            Codec::Null => self.read(stored, stored.len()),
            Codec::Deflate => self.read(flate2::bufread::DeflateDecoder::new(stored), stored.len() * EXPECTED_RATIO),
            Codec::Bzip2 => self.read(bzip2::bufread::MultiBzDecoder::new(stored), stored.len() * EXPECTED_RATIO),
            Codec::Zstandard => {
                let decoder = zstd::stream::read::Decoder::with_buffer(stored).map_err(damaged)?;
                self.read(decoder, stored.len() * EXPECTED_RATIO)
            }
            Codec::Snappy => {
                let (packed, checksum) = stored.split_last_chunk::<4>().ok_or_else(|| damaged("it has no checksum"))?;
                let length = snap::raw::decompress_len(packed).map_err(damaged)?;
                self.reserve(length)?;
                self.bytes.resize(length, 0);
                snap::raw::Decoder::new().decompress(packed, &mut self.bytes).map_err(damaged)?;
                if crc32fast::hash(&self.bytes) != u32::from_be_bytes(*checksum) {
                    return Err(damaged("its checksum is wrong"));
                }
                Ok(())
            }
        }
    }

    fn read(&mut self, mut source: impl Read, expected: usize) -> Result<(), Fault> {
        let mut capacity = (expected + 1).clamp(LEAST_BUFFER_BYTES, BLOCK_BYTES);
        loop {
            // With a byte to spare, `read_to_end` has no reason to grow the buffer by itself.
            self.reserve(capacity)?;
            let room = capacity - self.bytes.len();
            if source.by_ref().take(room as u64).read_to_end(&mut self.bytes).map_err(damaged)? < room {
                return Ok(());
            }
            capacity = (capacity * 2).min(BLOCK_BYTES).max(capacity + 1);
        }
    }

    fn reserve(&mut self, length: usize) -> Result<(), Fault> {
        if length > BLOCK_BYTES {
            return Err(malformed!("one of its blocks inflates to over the limit of {} MiB", BLOCK_BYTES >> 20));
        }
        if length >= self.bytes.capacity() {
            // The old buffer is held until it has been copied.
            self.charge.try_grow_to(self.bytes.capacity() + length)?;
            self.bytes.reserve_exact(length + 1 - self.bytes.len());
        }
        Ok(())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Fault {
    malformed!("one of its blocks cannot be decompressed: {cause}")
}
