//! What a handler answers, and its form on the wire.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::StatusCode;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use iceraft_catalog::metadata::Rendered;
use serde::Serialize;
use serde_json::Value;

use super::gzip;

/// Smaller replies are not worth compressing.
const MIN_GZIP_BYTES: usize = 1024;

pub struct Reply {
    pub status: StatusCode,
    headers: Vec<(HeaderName, HeaderValue)>,
    content: Content,
}

enum Content {
    Nothing,
    Spliced { before: String, shared: Arc<Rendered>, after: String },
    Stream(parking_lot::Mutex<Body>),
}

pub fn json_string(text: &str) -> String {
    Value::from(text).to_string()
}

impl Reply {
    pub fn empty(status: StatusCode) -> Self {
        Self { status, headers: Vec::new(), content: Content::Nothing }
    }

    pub fn no_content() -> Self {
        Self::empty(StatusCode::NO_CONTENT)
    }

    pub fn json(value: &impl Serialize) -> Self {
        Self::json_bytes(serde_json::to_vec(value).expect("a reply is JSON"))
    }

    pub fn json_bytes(bytes: impl Into<Bytes>) -> Self {
        Self::spliced(String::new(), Arc::new(Rendered::new(bytes)), String::new())
    }

    /// JSON of which the large middle is shared with other replies.
    pub fn spliced(before: String, shared: Arc<Rendered>, after: String) -> Self {
        Self { content: Content::Spliced { before, shared, after }, ..Self::empty(StatusCode::OK) }
    }

    pub fn stream(body: Body) -> Self {
        let reply = Self { content: Content::Stream(body.into()), ..Self::empty(StatusCode::OK) };
        reply.with_header(header::CONTENT_TYPE, "application/octet-stream")
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// A value that cannot stand in a header is left out.
    pub fn with_header(mut self, name: HeaderName, value: &str) -> Self {
        self.headers.extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
        self
    }

    /// The body without what was spliced around it.
    pub fn shared_bytes(&self) -> Bytes {
        self.shared().map(|shared| shared.bytes.clone()).unwrap_or_default()
    }

    pub fn length(&self) -> usize {
        self.shared().map_or(0, |shared| shared.bytes.len())
    }

    /// The bytes that it holds and no cache does.
    pub fn own_bytes(&self) -> usize {
        self.shared().filter(|shared| Arc::strong_count(shared) == 1).map_or(0, |shared| shared.bytes.len())
    }

    fn shared(&self) -> Option<&Arc<Rendered>> {
        match &self.content {
            Content::Spliced { shared, .. } => Some(shared),
            _ => None,
        }
    }

    pub async fn into_response(self, request: &HeaderMap) -> Response {
        let mut headers = HeaderMap::with_capacity(8);
        let body = match self.content {
            Content::Nothing => Body::empty(),
            Content::Stream(body) => body.into_inner(),
            Content::Spliced { before, shared, after } => {
                headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
                let large = shared.bytes.len() >= MIN_GZIP_BYTES;
                if large {
                    headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
                }
                let parts = if large && accepts_gzip(request) {
                    headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
                    gzip::spliced(before.as_bytes(), &shared, after.as_bytes()).await
                } else {
                    [before.into(), shared.bytes.clone(), after.into()]
                };
                headers.insert(header::CONTENT_LENGTH, parts.iter().map(Bytes::len).sum::<usize>().into());
                let parts = parts.into_iter().filter(|part| !part.is_empty());
                Body::from_stream(futures::stream::iter(parts.map(Ok::<_, Infallible>)))
            }
        };
        for (name, value) in self.headers {
            match name {
                header::SET_COOKIE => drop(headers.append(name, value)),
                _ => drop(headers.insert(name, value)),
            }
        }
        let mut response = Response::new(body);
        *response.status_mut() = self.status;
        *response.headers_mut() = headers;
        response
    }
}

fn accepts_gzip(request: &HeaderMap) -> bool {
    let offers = request.get_all(header::ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    offers.flat_map(|list| list.split(',')).any(|offer| {
        let (coding, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let weight = weight.trim().strip_prefix("q=").and_then(|weight| weight.parse::<f32>().ok());
        coding.trim().eq_ignore_ascii_case("gzip") && weight.is_none_or(|weight| weight > 0.0)
    })
}
