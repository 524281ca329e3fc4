//! Compression of replies. A table's metadata is compressed once, and spliced between the parts that differ by caller.

use bytes::Bytes;
use flate2::Crc;
use iceraft_catalog::metadata::Rendered;

const HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty block that is marked as the last.
const FINAL_BLOCK: &[u8] = &[1, 0, 0, 0xff, 0xff];

/// One gzip member that holds `before`, the shared bytes and `after`.
pub async fn spliced(before: &[u8], shared: &Rendered, after: &[u8]) -> [Bytes; 3] {
    let deflated = shared.deflated().await;
    let mut crc = Crc::new();
    crc.update(before);
    crc.combine(&deflated.crc);
    crc.update(after);

    let mut start = HEADER.to_vec();
    store(&mut start, before);
    let mut end = Vec::new();
    store(&mut end, after);
    end.extend(FINAL_BLOCK);
    end.extend(crc.sum().to_le_bytes());
    end.extend(crc.amount().to_le_bytes());
    [start.into(), deflated.blocks.clone(), end.into()]
}

/// Appends deflate's uncompressed blocks (RFC 1951, 3.2.4).
fn store(stream: &mut Vec<u8>, bytes: &[u8]) {
    for block in bytes.chunks(usize::from(u16::MAX)) {
        let length = block.len() as u16;
        stream.push(0);
        stream.extend(length.to_le_bytes().into_iter().chain((!length).to_le_bytes()));
        stream.extend_from_slice(block);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[tokio::test]
    async fn spliced_stream_is_one_valid_gzip_member() {
        let shared = Rendered::new("metadata ".repeat(20_000));
        for (before, after) in [(String::new(), String::new()), ("{".into(), "x".repeat(70_000))] {
            let stream = spliced(before.as_bytes(), &shared, after.as_bytes()).await.concat();
            let mut text = Vec::new();
            flate2::read::GzDecoder::new(&stream[..]).read_to_end(&mut text).unwrap();
            assert_eq!(text, [before.as_bytes(), &shared.bytes, after.as_bytes()].concat());
        }
    }
}
