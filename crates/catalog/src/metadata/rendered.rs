//! Metadata as the bytes that many replies share. They stay charged for as long as any reply holds them.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::{DeflateEncoder, GzEncoder};
use flate2::{Compression, Crc};
use iceraft_memory::budget;
use tokio::sync::OnceCell;

use crate::blocking::compute;

const IN_MEMORY: &str = "writing to memory cannot fail";
/// Smaller replies are bounded by the number of connections.
const UNCHARGED_BYTES: usize = 4 << 10;

pub struct Rendered {
    pub bytes: Bytes,
    deflated: OnceCell<Deflated>,
}

/// Deflate blocks that end on a whole byte and are not final, so that they can stand anywhere in a stream.
pub struct Deflated {
    pub blocks: Bytes,
    /// Of the plain bytes.
    pub crc: Crc,
}

fn charged(bytes: impl Into<Bytes>) -> Bytes {
    let bytes = bytes.into();
    if bytes.len() > UNCHARGED_BYTES { budget().for_stored().attach(bytes) } else { bytes }
}

impl Rendered {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: charged(bytes), deflated: OnceCell::new() }
    }

    pub async fn deflated(&self) -> &Deflated {
        self.deflated.get_or_init(|| compute(self.bytes.len(), || self.deflate().expect(IN_MEMORY))).await
    }

    fn deflate(&self) -> io::Result<Deflated> {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.bytes)?;
        let mut crc = Crc::new();
        crc.update(&self.bytes);
        Ok(Deflated { blocks: charged(encoder.flush_finish()?.into_boxed_slice()), crc })
    }

    pub(crate) async fn gzip_file(&self) -> Bytes {
        let compress = || {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(&self.bytes).and_then(|()| encoder.finish())
        };
        charged(compute(self.bytes.len(), compress).await.expect(IN_MEMORY))
    }
}
