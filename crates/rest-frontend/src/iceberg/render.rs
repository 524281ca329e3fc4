//! Metadata and storage access in the form that engines expect.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::header;
use iceraft_catalog::access::{GatewayScope, Method, ShownTable, StorageAccess};
use iceraft_storage::Credentials;
use iceraft_sts::{Properties, Scope, key_properties};
use iceraft_table_format::{Location, Provider};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::auth::gateway_keys::GatewayKeys;
use crate::call::Call;
use crate::http::{Reply, encode_segment, json_string};

#[derive(Serialize)]
pub struct StorageCredential {
    /// Clients match keys to files by this.
    prefix: String,
    /// Rendered once, since an answer has it several times.
    config: Arc<RawValue>,
}

#[derive(Default)]
pub struct ClientAccess {
    /// Without any keys.
    config: Properties,
    pub credentials: Vec<StorageCredential>,
    /// When the first of the keys do, or 0.
    expires_at_ms: i64,
}

/// Relative to the catalog's URI, as clients resolve it.
fn endpoint(call: &Call, access: &StorageAccess, operation: &str) -> String {
    let namespace = encode_segment(&access.table.namespace.join(&call.request.separator.character().to_string()));
    let table = encode_segment(&access.table.name);
    format!("v1/ws/{}/namespaces/{namespace}/tables/{table}/{operation}", access.table.warehouse)
}

/// PyIceberg signs for all tables of a store with the signer of the one that it opened last, so its signer names none.
fn signer_endpoint(call: &Call, access: &StorageAccess) -> String {
    if call.request.is_from_pyiceberg() { "v1/aws/s3/sign".to_owned() } else { endpoint(call, access, "sign") }
}

/// The address by which this client has reached the frontends, since it may not reach `--public-url`. What a header
/// says here changes only its own sender's answer.
fn gateway_endpoint(Call { app, request, .. }: &Call) -> String {
    let public_url = app.config.public_url.as_ref();
    let host = request.header("host").or(public_url.map(|url| url.authority())).unwrap_or_default();
    let is_public_and_secure = public_url.is_some_and(|url| url.scheme() == "https" && url.authority() == host);
    let is_forwarded_secure = request.header("x-forwarded-proto").is_some_and(|schemes| schemes.starts_with("https"));
    let is_secure = app.config.tls.is_some() || is_public_and_secure || is_forwarded_secure;
    format!("{}://{host}/", if is_secure { "https" } else { "http" })
}

impl ClientAccess {
    pub fn new(call: &Call, mut access: StorageAccess) -> Self {
        let mut shown = Self { config: std::mem::take(&mut access.properties), ..Self::default() };
        match &access.method {
            Method::Keys(parts) => {
                // Only Azure has several parts. Java uses one SAS for an account, and fails if it is given more.
                let most = if call.request.is_from_java() { 1 } else { parts.len() };
                for (scope, keys) in parts.iter().take(most) {
                    shown.add_keys(call, &access, scope, &keys.credentials, keys.expires_at_ms);
                }
            }
            Method::Gateway(scope) => {
                shown.set("s3.endpoint", gateway_endpoint(call));
                shown.set("s3.path-style-access", "true");
                shown.config.remove("s3.force-virtual-addressing");
                let issued_for = GatewayScope::new(&access.table, scope);
                let (keys, expires_at_ms) = GatewayKeys::issue(&call.app, call.claims.as_ref(), issued_for);
                shown.add_keys(call, &access, scope, &keys, expires_at_ms);
            }
            Method::Signatures => {
                shown.set("s3.remote-signing-enabled", "true");
                let signer = signer_endpoint(call, &access);
                shown.set("s3.signer.endpoint", &signer);
                shown.set("signer.endpoint", signer);
                // PyIceberg can sign only through this FileIO.
                shown.set("s3.signer", "S3V4RestSigner");
                shown.set("py-io-impl", "pyiceberg.io.fsspec.FsspecFileIO");
            }
            Method::Neither => {}
        }
        shown
    }

    fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.config.insert(name.into(), value.into());
    }

    fn add_keys(&mut self, call: &Call, access: &StorageAccess, scope: &Scope, keys: &Credentials, expires_at_ms: i64) {
        let Some(first) = scope.readable().next() else { return };
        let mut own = key_properties(keys, expires_at_ms, first);
        let renewal = match first.provider() {
            Provider::Azure => "adls.refresh-credentials-endpoint",
            Provider::Gcs => "gcs.oauth2.refresh-credentials-endpoint",
            Provider::S3 | Provider::File => "client.refresh-credentials-endpoint",
        };
        let query = access.staged.as_ref().map(|label| format!("?staged={label}")).unwrap_or_default();
        own.insert(renewal.into(), endpoint(call, access, "credentials") + &query);
        let config: BTreeMap<_, _> = self.config.iter().chain(&own).collect();
        let config: Arc<RawValue> = to_raw_value(&config).expect("a map of strings is JSON").into();
        if self.credentials.is_empty() || expires_at_ms < self.expires_at_ms {
            self.expires_at_ms = expires_at_ms;
        }

        let spelled = |location: &Location| match &access.spelling {
            Some(spelling) if spelling != location.as_str() && Location::parse(spelling).as_ref() == Ok(location) => {
                spelling.clone()
            }
            _ => location.to_string(),
        };
        // Java fails on more than one credential. DuckDB uses a single one for the table's location alone.
        let prefixes = match scope.readable().count() {
            1 => vec![spelled(first)],
            _ if call.request.is_from_duckdb() => scope.readable().map(spelled).collect(),
            _ => vec![first.provider().scheme().to_owned()],
        };
        let credential = |prefix| StorageCredential { prefix, config: config.clone() };
        self.credentials.extend(prefixes.into_iter().map(credential));
    }

    /// The members that follow `metadata` in an answer, and its end.
    fn rest_of_answer(&self) -> String {
        let Some(first) = self.credentials.first() else {
            let config = serde_json::to_string(&self.config).expect("a map of strings is JSON");
            return [r#","config":"#, &config, "}"].concat();
        };
        let credentials = serde_json::to_string(&self.credentials).expect("credentials are JSON");
        // With the first keys, since older clients read them only from here.
        [r#","config":"#, first.config.get(), r#","storage-credentials":"#, &credentials, "}"].concat()
    }
}

/// The second half of its ETag is when its keys expire, or 0.
pub fn table_reply(call: &Call, table: ShownTable) -> Reply {
    let access = table.storage.map(|access| ClientAccess::new(call, access));
    let before = match &table.metadata_location {
        Some(location) => format!(r#"{{"metadata-location":{},"metadata":"#, json_string(location)),
        None => r#"{"metadata":"#.into(),
    };
    let after = access.as_ref().map_or_else(|| "}".into(), ClientAccess::rest_of_answer);
    let reply = Reply::spliced(before, table.metadata, after);
    let expires_at_ms = access.map_or(0, |access| access.expires_at_ms);
    match table.version_tag {
        Some(version) => reply.with_header(header::ETAG, &format!("\"{version}.{expires_at_ms}\"")),
        None => reply,
    }
}
