//! Requests signed with AWS Signature Version 4 in the `Authorization` header, for any service and region.

mod canonical;
mod signing_keys;

use std::fmt;
use std::sync::LazyLock;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::format::{Item, Parsed, StrftimeItems};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use http::request::Parts;

use self::canonical::CanonicalRequest;
pub use self::signing_keys::SigningKeys;
use crate::error::{AuthError, rejected};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const CLOCK_WINDOW_MINUTES: u64 = 15;
const MAX_SIGNED_HEADERS: usize = 64;

static TIME_FORMAT: LazyLock<Vec<Item<'static>>> = LazyLock::new(|| StrftimeItems::new("%Y%m%dT%H%M%SZ").collect());

/// A signature that has been read but not checked.
#[derive(Clone)]
pub struct Signature {
    access_key_id: String,
    /// `<day>/<region>/<service>/aws4_request`
    scope: String,
    signed_headers: String,
    mac: [u8; 32],
}

impl Signature {
    pub fn parse(headers: &HeaderMap) -> Result<Self, AuthError> {
        let fields = headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.strip_prefix(ALGORITHM)?.strip_prefix(' '))
            .ok_or_else(|| rejected(format!("the Authorization header is not an {ALGORITHM} signature")))?;
        let (access_key_id, scope) = split_credential(field(fields, "Credential")?)
            .ok_or_else(|| rejected("the signature's Credential is not <key>/<day>/<region>/<service>/aws4_request"))?;
        let signed_headers = field(fields, "SignedHeaders")?;
        check_signed_headers(signed_headers)?;
        let mut mac = [0u8; 32];
        hex::decode_to_slice(field(fields, "Signature")?, &mut mac)
            .map_err(|_| rejected("the signature is not 64 hexadecimal digits"))?;
        Ok(Self {
            access_key_id: access_key_id.to_owned(),
            scope: scope.to_owned(),
            signed_headers: signed_headers.to_owned(),
            mac,
        })
    }

    /// The key whose secret [`Signature::verify`] needs.
    pub fn access_key_id(&self) -> &str {
        &self.access_key_id
    }

    pub fn covers(&self, header: &str) -> bool {
        self.signed_headers.split(';').any(|signed| signed == header)
    }

    /// Checks the time and the signature, which always covers the body. The URI must be as the client sent it.
    pub fn verify(
        &self,
        keys: &SigningKeys,
        secret: &str,
        Parts { method, uri, headers, .. }: &Parts,
        body: &[u8],
        now_ms: i64,
    ) -> Result<(), AuthError> {
        let timestamp = self.timestamp(headers, now_ms)?;
        let request = CanonicalRequest::new(method, uri, headers, &self.signed_headers, body_hash(headers, body)?)?;
        let is_genuine = keys.try_key(secret, &self.scope, |key| {
            request.any_spelling(|hash| {
                let text = [ALGORITHM, timestamp, self.scope.as_str(), hash].join("\n");
                hmac::verify(key, text.as_bytes(), &self.mac).is_ok()
            })
        });
        if is_genuine {
            Ok(())
        } else {
            Err(rejected(
                "the signature does not match: check the secret key, and that no proxy changes the Host header, the \
                 path or the body",
            ))
        }
    }

    fn timestamp<'h>(&self, headers: &'h HeaderMap, now_ms: i64) -> Result<&'h str, AuthError> {
        let text = headers.get("x-amz-date").and_then(|value| value.to_str().ok()).unwrap_or_default();
        let mut parsed = Parsed::new();
        let time = chrono::format::parse(&mut parsed, text, TIME_FORMAT.iter())
            .and_then(|()| parsed.to_naive_datetime_with_offset(0))
            .map_err(|_| rejected("a signed request needs an x-amz-date header such as 20300131T120000Z"))?;
        if text.split('T').next() != self.scope.split('/').next() {
            return Err(rejected("the day in the signature's Credential is not that of x-amz-date"));
        }
        if time.and_utc().timestamp_millis().abs_diff(now_ms) > CLOCK_WINDOW_MINUTES * 60_000 {
            return Err(rejected(format!(
                "the request was signed at {text}, more than {CLOCK_WINDOW_MINUTES} minutes from the server's clock"
            )));
        }
        Ok(text)
    }
}

/// Leaves out the MAC, with which the request could be replayed.
impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signature").field("access_key_id", &self.access_key_id).finish_non_exhaustive()
    }
}

fn field<'a>(fields: &'a str, name: &str) -> Result<&'a str, AuthError> {
    fields
        .split(',')
        .find_map(|field| field.trim().strip_prefix(name)?.strip_prefix('='))
        .ok_or_else(|| rejected(format!("the Authorization header has no {name}")))
}

fn split_credential(credential: &str) -> Option<(&str, &str)> {
    let (slash, _) = credential.strip_suffix("/aws4_request")?.rmatch_indices('/').nth(2)?;
    Some((&credential[..slash], &credential[slash + 1..]))
}

fn check_signed_headers(list: &str) -> Result<(), AuthError> {
    for (position, name) in list.split(';').enumerate() {
        if position == MAX_SIGNED_HEADERS {
            return Err(rejected(format!("at most {MAX_SIGNED_HEADERS} headers may be signed")));
        }
        if list.split(';').take(position).any(|earlier| earlier.eq_ignore_ascii_case(name)) {
            return Err(rejected("SignedHeaders names a header twice"));
        }
    }
    if list.split(';').any(|name| name == "host") { Ok(()) } else { Err(rejected("the Host header must be signed")) }
}

/// The body's hash in hexadecimal. What the client declares is only compared: Java sends base64, PyIceberg nothing.
fn body_hash(headers: &HeaderMap, body: &[u8]) -> Result<String, AuthError> {
    let hash = digest(&SHA256, body);
    let text = canonical::hexadecimal(&hash);
    let Some(declared) = headers.get("x-amz-content-sha256").map(|value| value.as_bytes()) else {
        return Ok(text);
    };
    if declared == text.as_bytes() || declared == STANDARD.encode(hash.as_ref()).as_bytes() {
        Ok(text)
    } else if declared == b"UNSIGNED-PAYLOAD" {
        Err(rejected("UNSIGNED-PAYLOAD is not accepted: the signature must cover the body"))
    } else {
        Err(rejected("x-amz-content-sha256 is not the SHA-256 of the body"))
    }
}
