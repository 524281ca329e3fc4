//! A request's body, decoded. Its last bytes are given out only once its hash, signatures and checksum have all proved
//! right, so the store never gets the whole of a bad one.

use bytes::Bytes;
use futures::StreamExt;
use http::{HeaderMap, HeaderValue, Method, header};
use iceraft_memory::{Exhausted, budget};
use s3s::checksum::ChecksumHasher;
use s3s::{Body, S3ErrorCode, S3Request, S3Result, TrailingHeaders};
use tokio::time::timeout;

use super::error::refusal;
use super::intake::Taken;
use crate::limits::{GATEWAY_STALL_TIMEOUT, MAX_GATEWAY_DOCUMENT_BYTES};

/// An upload of at most this size is read whole. An empty one has no last bytes to hold back.
const SMALL_BYTES: u64 = 64 << 10;

pub(super) struct Upload {
    pub content: Content,
    pub trailer: Option<TrailingChecksum>,
    /// The SHA-256 that its sender has signed, if it has.
    pub payload_hash: Option<String>,
}

pub(super) enum Content {
    Whole(Bytes),
    Streamed(Box<Pieces>),
}

#[derive(Clone)]
pub(super) struct TrailingChecksum {
    /// Such as `x-amz-checksum-crc32`.
    pub name: String,
    pub value_length: usize,
    trailers: TrailingHeaders,
}

pub(super) struct Pieces {
    pub length: u64,
    left: u64,
    body: Body,
    taken: Taken,
    checksum: Option<(TrailingChecksum, ChecksumHasher)>,
}

impl Upload {
    /// Also returns the request's headers, less those about the framing of its body.
    pub async fn begin(request: S3Request<Body>, taken: Taken) -> S3Result<(HeaderMap, Self)> {
        let S3Request { input: body, method, mut headers, trailing_headers, .. } = request;
        let text = |value: HeaderValue| value.to_str().ok().map(str::to_ascii_lowercase);
        let is_chunked = trailing_headers.is_some();
        let decoded_length = headers.remove("x-amz-decoded-content-length").filter(|_| is_chunked);
        let length = match decoded_length.or(headers.remove(header::CONTENT_LENGTH)) {
            None if !headers.contains_key(header::TRANSFER_ENCODING) => Some(0),
            given => given.and_then(text).and_then(|text| text.parse().ok()),
        };
        let length = length.ok_or_else(|| refusal(S3ErrorCode::MissingContentLength, "a body needs its length"))?;
        let payload_hash = headers.remove("x-amz-content-sha256").and_then(text).filter(|hash| hash.len() == 64);
        let checksum = headers.remove("x-amz-trailer").and_then(text).zip(trailing_headers);
        let checksum = checksum.map(|(name, trailers)| TrailingChecksum::new(name, trailers)).transpose()?;
        let trailer = checksum.as_ref().map(|(trailer, _)| trailer.clone());
        remove_chunked_encoding(&mut headers);

        let pieces = Pieces { length, left: length, body, taken, checksum };
        let content = match method {
            Method::PUT if length > SMALL_BYTES => Content::Streamed(Box::new(pieces)),
            _ if length <= MAX_GATEWAY_DOCUMENT_BYTES => Content::Whole(pieces.read_all().await?),
            _ => {
                let message = format!("the body is over the limit of {MAX_GATEWAY_DOCUMENT_BYTES} bytes");
                return Err(refusal(S3ErrorCode::MaxMessageLengthExceeded, message));
            }
        };
        Ok((headers, Self { content, trailer, payload_hash }))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Whole(bytes) => str::from_utf8(bytes).ok(),
            Content::Streamed(_) => None,
        }
    }
}

fn remove_chunked_encoding(headers: &mut HeaderMap) {
    let lines = headers.get_all(header::CONTENT_ENCODING).iter().filter_map(|line| line.to_str().ok());
    let encodings = lines.flat_map(|line| line.split(',')).map(str::trim);
    let others = encodings.filter(|name| !["", "aws-chunked"].contains(name)).collect::<Vec<_>>().join(",");
    headers.remove(header::CONTENT_ENCODING);
    if !others.is_empty() {
        headers.extend(HeaderValue::from_str(&others).ok().map(|value| (header::CONTENT_ENCODING, value)));
    }
}

impl TrailingChecksum {
    fn new(name: String, trailers: TrailingHeaders) -> S3Result<(Self, ChecksumHasher)> {
        let none = ChecksumHasher::default();
        let (bytes, hasher): (usize, _) = match name.strip_prefix("x-amz-checksum-") {
            Some("crc32") => (4, ChecksumHasher { crc32: Some(Default::default()), ..none }),
            Some("crc32c") => (4, ChecksumHasher { crc32c: Some(Default::default()), ..none }),
            Some("crc64nvme") => (8, ChecksumHasher { crc64nvme: Some(Default::default()), ..none }),
            Some("sha1") => (20, ChecksumHasher { sha1: Some(Default::default()), ..none }),
            Some("sha256") => (32, ChecksumHasher { sha256: Some(Default::default()), ..none }),
            _ => {
                return Err(refusal(S3ErrorCode::InvalidRequest, "x-amz-trailer must name one checksum that S3 knows"));
            }
        };
        Ok((Self { name, value_length: bytes.div_ceil(3) * 4, trailers }, hasher))
    }

    /// Once the body has ended.
    pub fn value(&self) -> String {
        let read = |trailers: &HeaderMap| trailers.get(&self.name)?.to_str().ok().map(String::from);
        self.trailers.read(read).flatten().unwrap_or_default()
    }
}

impl Pieces {
    pub async fn next(&mut self) -> S3Result<Option<Bytes>> {
        if self.left == 0 {
            return Ok(None);
        }
        let piece = self.read().await?.ok_or_else(wrong_length)?;
        self.left = self.left.checked_sub(piece.len() as u64).ok_or_else(wrong_length)?;
        if let Some((_, hasher)) = &mut self.checksum {
            hasher.update(&piece);
        }
        if self.left == 0 {
            self.finish().await?;
        }
        Ok(Some(piece))
    }

    async fn read_all(mut self) -> S3Result<Bytes> {
        if self.length == 0 {
            self.finish().await?;
        }
        // It is parsed, too.
        let mut charge = budget().nothing().to_begin();
        let no_room = |cause: Exhausted| refusal(S3ErrorCode::SlowDown, cause.to_string());
        charge.grow_to(3 * self.length as usize).await.map_err(no_room)?;
        let mut all = Vec::with_capacity(self.length as usize);
        while let Some(piece) = self.next().await? {
            all.extend_from_slice(&piece);
        }
        Ok(charge.attach(all))
    }

    async fn read(&mut self) -> S3Result<Option<Bytes>> {
        let piece = timeout(GATEWAY_STALL_TIMEOUT, self.body.next()).await;
        self.taken.note();
        let piece = piece.map_err(|_| refusal(S3ErrorCode::RequestTimeout, "the body has stopped coming"))?;
        piece.transpose().map_err(|error| {
            let cause = error.to_string();
            let code = match cause.as_str() {
                cause if cause.contains("SignatureMismatch") => S3ErrorCode::SignatureDoesNotMatch,
                cause if cause.contains("Sha256Mismatch") => S3ErrorCode::BadDigest,
                _ => S3ErrorCode::IncompleteBody,
            };
            refusal(code, format!("the body cannot be used: {cause}"))
        })
    }

    /// `s3s` checks a hash, and the last signature, only when it meets the end.
    async fn finish(&mut self) -> S3Result<()> {
        while let Some(rest) = self.read().await? {
            if !rest.is_empty() {
                return Err(wrong_length());
            }
        }
        let Some((trailer, hasher)) = self.checksum.take() else { return Ok(()) };
        let sums = hasher.finalize();
        let all = [
            sums.checksum_crc32,
            sums.checksum_crc32c,
            sums.checksum_crc64nvme,
            sums.checksum_sha1,
            sums.checksum_sha256,
        ];
        if !all.contains(&Some(trailer.value())) {
            return Err(refusal(S3ErrorCode::BadDigest, format!("the body does not match its {}", trailer.name)));
        }
        Ok(())
    }
}

fn wrong_length() -> s3s::S3Error {
    refusal(S3ErrorCode::IncompleteBody, "the body does not have the length that was announced")
}
