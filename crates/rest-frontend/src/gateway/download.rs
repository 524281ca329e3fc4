//! Passes the store's reply on to the client.

use std::io;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::{HeaderName, StatusCode, header};
use iceraft_storage::s3::{ErrorBody, may_pass_later};
use s3s::{S3ErrorCode, S3Result};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::error::{from_body, refusal};
use crate::limits::GATEWAY_STALL_TIMEOUT;

fn is_passed_on(name: &HeaderName) -> bool {
    let name = name.as_str();
    ["accept-ranges", "cache-control", "etag", "expires", "last-modified"].contains(&name)
        || name.starts_with("content-")
        || name.starts_with("x-amz-")
}

/// `permit` is held until the body has been sent.
pub(super) async fn pass_on(reply: reqwest::Response, permit: impl Send + 'static) -> S3Result<Response> {
    let status = reply.status();
    if !status.is_success() && status != StatusCode::NOT_MODIFIED {
        let range = reply.headers().get(header::CONTENT_RANGE).cloned();
        // Rendered anew, since the store's own can quote the catalog's session token.
        let mut body = timeout(GATEWAY_STALL_TIMEOUT, ErrorBody::read(reply)).await.unwrap_or_default();
        if status.is_client_error() && may_pass_later(&body.code, &body.message) {
            return Err(refusal(S3ErrorCode::ServiceUnavailable, format!("the store answered {}", body.code)));
        }
        if status == StatusCode::FORBIDDEN {
            body.message = format!("the store refused the catalog's own keys: {}", body.message);
        }
        let mut error = from_body(if status.is_redirection() { StatusCode::BAD_GATEWAY } else { status }, body);
        error.set_headers(range.map(|range| (header::CONTENT_RANGE, range)).into_iter().collect());
        return Err(error);
    }
    let headers = reply.headers().iter().filter(|(name, _)| is_passed_on(name));
    let headers = headers.map(|(name, value)| (name.clone(), value.clone())).collect();
    let mut response =
        Response::new(if reply.content_length() == Some(0) { Body::empty() } else { relayed(reply, permit) });
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    Ok(response)
}

/// Read by a task of its own, since nothing polls the body of a client that has stopped reading.
fn relayed(mut reply: reqwest::Response, permit: impl Send + 'static) -> Body {
    // `None` marks the true end. A body that stops without it must not look whole.
    let (sender, receiver) = mpsc::channel::<Option<Bytes>>(1);
    tokio::spawn(async move {
        let _permit = permit;
        let moved = metrics::counter!("iceraft_gateway_bytes_total", "direction" => "down");
        while let Ok(Ok(piece)) = timeout(GATEWAY_STALL_TIMEOUT, reply.chunk()).await {
            let is_end = piece.is_none();
            moved.increment(piece.as_ref().map_or(0, Bytes::len) as u64);
            if sender.send_timeout(piece, GATEWAY_STALL_TIMEOUT).await.is_err() || is_end {
                return;
            }
        }
    });
    let next = |mut receiver: mpsc::Receiver<Option<Bytes>>| async move {
        let piece = receiver.recv().await.ok_or_else(|| io::Error::other("the transfer broke off"))?;
        Ok::<_, io::Error>(piece.map(|piece| (piece, receiver)))
    };
    Body::from_stream(futures::stream::try_unfold(receiver, next))
}
