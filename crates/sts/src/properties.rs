//! What engines are told about a store and their keys, as Iceberg's FileIO properties.

use std::borrow::Cow;
use std::collections::BTreeMap;

use iceraft_storage::s3::sigv4::Style;
use iceraft_storage::{Credentials, Store};
use iceraft_table_format::{AzureContainer, Location, Provider};
use secrecy::{ExposeSecret, SecretString};

pub type Properties = BTreeMap<Cow<'static, str>, String>;

fn properties<const N: usize>(pairs: [(&'static str, &str); N]) -> Properties {
    pairs.into_iter().map(|(name, value)| (name.into(), value.to_owned())).collect()
}

/// What an engine needs, besides keys, to reach `location` as the catalog does.
pub fn store_properties(store: &Store, location: &Location) -> Properties {
    let bucket = location.bucket().unwrap_or_default();
    match location.provider() {
        Provider::S3 => s3_properties(store, bucket),
        Provider::Azure => {
            let Some(container) = AzureContainer::parse(bucket) else { return Properties::new() };
            properties([("adls.account-name", container.account)])
        }
        Provider::Gcs => {
            let config = store.config(Provider::Gcs);
            let Some(endpoint) = config.public_endpoint.or(config.endpoint) else { return Properties::new() };
            properties([("gcs.service.host", endpoint.as_str().trim_end_matches('/'))])
        }
        Provider::File => Properties::new(),
    }
}

fn s3_properties(store: &Store, bucket: &str) -> Properties {
    let settings = &store.s3().settings;
    let mut all = properties([("s3.region", &settings.region), ("client.region", &settings.region)]);
    if let Some(endpoint) = &settings.engine_endpoint {
        // This ends in a slash, without which ClickHouse reads a wrong key.
        all.insert("s3.endpoint".into(), endpoint.as_str().into());
        let is_by_path = matches!(settings.style(bucket), Style::Path);
        all.insert("s3.path-style-access".into(), is_by_path.to_string());
        if !is_by_path {
            all.insert("s3.force-virtual-addressing".into(), "true".into());
        }
    }
    all
}

/// Java and iceberg-rust read the first two, and PyIceberg the others.
pub fn encryption_properties(kms_key: &str) -> Properties {
    properties([
        ("s3.sse.type", "kms"),
        ("s3.sse.key", kms_key),
        ("s3.server-side-encryption", "aws:kms"),
        ("s3.sse-kms-key-id", kms_key),
    ])
}

/// Keys for `location`, and their expiry.
pub fn key_properties(credentials: &Credentials, expires_at_ms: i64, location: &Location) -> Properties {
    let expiry = &expires_at_ms.to_string();
    match credentials {
        Credentials::S3 { access_key_id, secret_access_key, session_token } => properties([
            ("s3.access-key-id", access_key_id),
            ("s3.secret-access-key", secret_access_key.expose_secret()),
            ("s3.session-token", session_token.as_ref().map_or("", SecretString::expose_secret)),
            ("s3.session-token-expires-at-ms", expiry),
        ]),
        Credentials::AzureSas(sas) => {
            let host = location.bucket().and_then(|bucket| bucket.split('@').nth(1)).unwrap_or_default();
            // Java reads the token under the account's host, and PyArrow without it.
            let mut all = properties([("adls.sas-token", sas.expose_secret())]);
            all.insert(format!("adls.sas-token.{host}").into(), sas.expose_secret().into());
            all.insert(format!("adls.sas-token-expires-at-ms.{host}").into(), expiry.clone());
            all
        }
        Credentials::GcsToken(token) => {
            properties([("gcs.oauth2.token", token.expose_secret()), ("gcs.oauth2.token-expires-at", expiry)])
        }
        // These are the catalog's own.
        Credentials::AzureAccountKey(_) | Credentials::AzureClientSecret { .. } | Credentials::GcsServiceAccount(_) => {
            Properties::new()
        }
    }
}

#[cfg(test)]
mod tests {
    use iceraft_storage::StoreConfig;
    use url::Url;

    use super::*;

    async fn told(path_style: Option<bool>) -> Properties {
        let config = StoreConfig {
            endpoint: Some(Url::parse("http://localhost:1").unwrap()),
            public_endpoint: Some(Url::parse("https://store.example").unwrap()),
            region: Some("eu-west-1".to_owned()),
            path_style,
            ..StoreConfig::default()
        };
        store_properties(&Store::new(config).await.unwrap(), &Location::parse("s3://lake/t").unwrap())
    }

    #[tokio::test]
    async fn engines_are_told_the_public_endpoint_and_its_style() {
        let usual = told(None).await;
        assert_eq!(usual["s3.endpoint"], "https://store.example/");
        assert_eq!(usual["client.region"], "eu-west-1");
        assert_eq!(usual["s3.path-style-access"], "true");
        let by_host = told(Some(false)).await;
        assert_eq!(by_host["s3.path-style-access"], "false");
        assert_eq!(by_host["s3.force-virtual-addressing"], "true");
    }
}
