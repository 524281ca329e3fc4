//! The canonical request, in each of the spellings that clients sign.
//!
//! | Client | Path | Query |
//! |---|---|---|
//! | Java, PyIceberg, the AWS SDKs | as sent, encoded once more | decoded, encoded and sorted |
//! | DuckDB | encoded once, but `%2F` twice | as sent |
//! | botocore given a whole URL | as sent, encoded once more | as sent, sorted |
//! | S3 signers | as sent | either sorted form |

use aws_lc_rs::digest::{Digest, SHA256, digest};
use http::header::HOST;
use http::{HeaderMap, Method, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::error::{AuthError, rejected};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED.remove(b'/');

pub(super) struct CanonicalRequest<'a> {
    method: &'a Method,
    uri: &'a Uri,
    headers: &'a HeaderMap,
    host: &'a str,
    signed_headers: &'a str,
    body_hash: String,
}

impl<'a> CanonicalRequest<'a> {
    pub(super) fn new(
        method: &'a Method,
        uri: &'a Uri,
        headers: &'a HeaderMap,
        signed_headers: &'a str,
        body_hash: String,
    ) -> Result<Self, AuthError> {
        let host = match headers.get(HOST) {
            Some(value) => value.to_str().ok(),
            None => uri.authority().map(|authority| authority.as_str()),
        };
        let host = host.ok_or_else(|| rejected("the request has no Host header"))?;
        if let Some(name) = signed_headers.split(';').find(|name| *name != "host" && !headers.contains_key(*name)) {
            return Err(rejected(format!("the header {name:?} was signed but did not arrive")));
        }
        Ok(Self { method, uri, headers, host, signed_headers, body_hash })
    }

    /// Offers the hexadecimal hash of each spelling, the commonest first, until one is accepted.
    pub(super) fn any_spelling(&self, accepts: impl Fn(&str) -> bool) -> bool {
        let path = self.uri.path();
        let query = self.uri.query().unwrap_or_default();
        let usual_path = percent_encode(path.as_bytes(), ESCAPED_IN_PATH).to_string();
        let usual_query = sorted(query, |part| reencoded(&part.replace('+', " ")));
        let usual = (usual_path.as_str(), usual_query.as_str(), self.host);
        if accepts(&self.hash(usual)) {
            return true;
        }

        let duckdb_path = path.split('/').map(reencoded).collect::<Vec<_>>().join("/").replace("%2F", "%252F");
        let sorted_query = sorted(query, str::to_owned);
        // botocore and Java sign the host in lower case or without a default port, whatever their HTTP client sends.
        let bare_host = self.host.strip_suffix(":80").or_else(|| self.host.strip_suffix(":443")).unwrap_or(self.host);
        let lower_host = bare_host.to_ascii_lowercase();
        let mut tried = vec![usual];
        for path in [usual.0, duckdb_path.as_str(), path] {
            for query in [usual.1, query, sorted_query.as_str()] {
                for host in [self.host, bare_host, lower_host.as_str()] {
                    let spelling = (path, query, host);
                    if !tried.contains(&spelling) {
                        if accepts(&self.hash(spelling)) {
                            return true;
                        }
                        tried.push(spelling);
                    }
                }
            }
        }
        false
    }

    fn hash(&self, (path, query, host): (&str, &str, &str)) -> String {
        let mut text: Vec<u8> = Vec::with_capacity(1024);
        for line in [self.method.as_str(), path, query] {
            text.extend_from_slice(line.as_bytes());
            text.push(b'\n');
        }
        for name in self.signed_headers.split(';') {
            text.extend_from_slice(name.as_bytes());
            text.push(b':');
            if name == "host" {
                text.extend_from_slice(host.as_bytes());
            } else {
                for (position, value) in self.headers.get_all(name).iter().enumerate() {
                    if position > 0 {
                        text.push(b',');
                    }
                    push_words(&mut text, value.as_bytes());
                }
            }
            text.push(b'\n');
        }
        for line in [self.signed_headers, self.body_hash.as_str()] {
            text.push(b'\n');
            text.extend_from_slice(line.as_bytes());
        }
        hexadecimal(&digest(&SHA256, &text))
    }
}

pub(super) fn hexadecimal(hash: &Digest) -> String {
    hex_simd::encode_to_string(hash, hex_simd::AsciiCase::Lower)
}

/// Appends a header's value, trimmed and with one space between its words.
fn push_words(text: &mut Vec<u8>, value: &[u8]) {
    for (position, word) in value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).enumerate() {
        if position > 0 {
            text.push(b' ');
        }
        text.extend_from_slice(word);
    }
}

fn reencoded(part: &str) -> String {
    percent_encode(&percent_decode_str(part).collect::<Vec<u8>>(), ESCAPED).to_string()
}

/// The query's parameters, sorted by name and value once those are spelled. Empty values stay.
fn sorted(query: &str, spell: impl Fn(&str) -> String) -> String {
    let mut pairs: Vec<[String; 2]> = query
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(name, value)| [spell(name), spell(value)])
        .collect();
    pairs.sort_unstable();
    pairs.iter().map(|pair| pair.join("=")).collect::<Vec<_>>().join("&")
}
