//! A request that has been read whole, and the parts that handlers take from it.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use iceraft_catalog::access::Delegation;
use iceraft_catalog::{Result, bad_request, may_block};
use iceraft_table_format::{Identifier, parse_json};
use ipnet::IpNet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::separator::Separator;
use crate::admission::{Connection, Ticket};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Request {
    pub head: Parts,
    pub body: Bytes,
    pub id: String,
    pub ticket: Ticket,
    pub deadline: Instant,
    pub separator: Separator,
    /// The values of the route's `{...}` segments.
    pub params: Vec<(&'static str, String)>,
}

pub fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Decodes each segment once. Java writes a space as `+`, and no name holds a plus.
pub fn path_params(template: &'static str, path: &str) -> Result<Vec<(&'static str, String)>> {
    let mut params = Vec::with_capacity(3);
    for (pattern, segment) in template.split('/').zip(path.split('/')) {
        if let Some(name) = pattern.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            let spaced = segment.replace('+', " ");
            let decoded = percent_decode_str(&spaced).decode_utf8();
            params.push((name, decoded.map_err(|_| bad_request!("the {name} in the path is not UTF-8"))?.into_owned()));
        }
    }
    Ok(params)
}

pub fn request_id(head: &Parts) -> String {
    let sane = |id: &&str| {
        (1..=128).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    };
    let given = head.headers.get("x-request-id").and_then(|id| id.to_str().ok()).filter(sane);
    given.map_or_else(|| hex::encode(fastrand::u128(..).to_be_bytes()), String::from)
}

impl Request {
    /// Without its body and its path's parameters, which are read later.
    pub fn new(head: Parts, deadline: Instant, separator: Separator) -> Self {
        let connection = head.extensions.get::<Arc<Connection>>().expect("the server adds each request's connection");
        let ticket = Ticket::new(connection.clone());
        Self { id: request_id(&head), head, body: Bytes::new(), ticket, deadline, separator, params: Vec::new() }
    }

    pub fn maybe_param(&self, name: &str) -> Option<&str> {
        self.params.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_str())
    }

    pub fn param(&self, name: &str) -> &str {
        self.maybe_param(name).unwrap_or_default()
    }

    pub fn namespace(&self) -> Vec<String> {
        self.separator.split(self.param("namespace"))
    }

    /// The table, view or function in the path.
    pub fn identifier(&self) -> Identifier {
        let name = ["table", "view", "function"].into_iter().find_map(|kind| self.maybe_param(kind));
        Identifier { namespace: self.namespace(), name: name.unwrap_or_default().into() }
    }

    pub fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        let mut pairs = form_urlencoded::parse(self.head.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// For a parameter whose absence widens the request, so that a misspelled one must not pass for none.
    pub fn only_query(&self, name: &str) -> Result<Option<Cow<'_, str>>> {
        let mut pairs = form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes());
        match pairs.find(|(key, _)| key != name) {
            Some((other, _)) => Err(bad_request!("unknown parameter {other:?}: the only one is {name}")),
            None => Ok(self.query(name)),
        }
    }

    /// As [`Self::query`], where an empty value counts as absent.
    pub fn nonempty_query(&self, name: &str) -> Option<Cow<'_, str>> {
        self.query(name).filter(|text| !text.is_empty())
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        let text = self.nonempty_query(name);
        text.map(|text| text.parse().map_err(|_| bad_request!("{name} must be a whole number, not {text:?}")))
            .transpose()
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        let text = self.nonempty_query(name).unwrap_or("false".into());
        text.to_ascii_lowercase().parse().map_err(|_| bad_request!("{name} must be true or false, not {text:?}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        let lines = self.head.headers.get_all(http::header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
    }

    pub fn is_from_console(&self) -> bool {
        self.head.headers.contains_key("x-iceraft-console")
    }

    pub fn is_from_pyiceberg(&self) -> bool {
        self.header("user-agent").is_some_and(|agent| agent.starts_with("PyIceberg"))
    }

    pub fn is_from_java(&self) -> bool {
        self.header("x-client-version").is_some_and(|version| version.starts_with("Apache Iceberg"))
    }

    pub fn is_from_duckdb(&self) -> bool {
        self.header("user-agent").is_some_and(|agent| agent.to_ascii_lowercase().starts_with("duckdb"))
    }

    /// Which kinds of access to storage the client can use.
    pub fn delegation(&self) -> Delegation {
        let asked = self.header("x-iceberg-access-delegation").unwrap_or_default();
        if self.is_from_console() {
            Delegation::Nothing
        } else if asked.contains("remote-signing") && !asked.contains("vended-credentials") {
            Delegation::SignaturesOnly
        } else if self.is_from_pyiceberg() {
            Delegation::AnyWithoutRenewal
        } else {
            Delegation::Any
        }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        Ok(may_block(body.len(), || parse_json(body))?)
    }

    /// As [`Self::optional_json`], for a body that holds a secret. A parser's error would quote it.
    pub fn secret_json<T: DeserializeOwned>(&self, shape: &str) -> Result<T> {
        self.optional_json().map_err(|_| bad_request!("the body must be a JSON object with {shape}"))
    }

    /// As [`Self::json`], where no body is as good as `{}`.
    pub fn optional_json<T: DeserializeOwned>(&self) -> Result<T> {
        if self.body.is_empty() { Ok(parse_json(b"{}")?) } else { self.json() }
    }

    /// The nearest address that is not a trusted proxy's.
    pub fn source_ip(&self, proxies: &[IpNet]) -> Option<IpAddr> {
        let lines = self.head.headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = lines.flat_map(|line| line.to_str().unwrap_or("?").rsplit(','));
        let mut source = self.ticket.connection.peer;
        while proxies.iter().any(|proxy| proxy.contains(&source))
            && let Some(hop) = hops.next().map(str::trim)
        {
            let with_port = || hop.parse::<std::net::SocketAddr>().map(|address| address.ip());
            source = hop.parse::<IpAddr>().or_else(|_| with_port()).ok()?.to_canonical();
        }
        Some(source)
    }
}
