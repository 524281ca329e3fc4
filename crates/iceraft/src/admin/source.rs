//! The catalog that `table import` reads. Nothing that could change it is ever sent to it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;

use super::catalog::{Catalog, Fetch, Inventory, Kind, Loaded, Object, UNIT_SEPARATOR};
use super::glue::Glue;
use super::signing::AwsSigner;
use super::transport::{self, ESCAPED, base_url, found, status, with_query};
use crate::secrets;

const LIST_VIEWS: &str = "GET /v1/{prefix}/namespaces/{namespace}/views";
/// A catalog sends its prefix and separator escaped, and may compare them as they are.
const ESCAPED_IN_SEPARATOR: &AsciiSet = &ESCAPED.remove(b'%');
const ESCAPED_IN_PREFIX: &AsciiSet = &percent_encoding::CONTROLS.add(b'?').add(b'#');

#[derive(clap::Args)]
pub struct SourceFlags {
    /// The URI of an Iceberg REST catalog, or `glue` for AWS Glue. Sign in to the first with ICERAFT_SOURCE_TOKEN, or ICERAFT_SOURCE_CREDENTIAL=id:secret
    #[arg(long, value_name = "URI")]
    from: String,
    /// The warehouse to ask that catalog for, or the id of a Glue catalog
    #[arg(long, value_name = "WAREHOUSE")]
    from_warehouse: Option<String>,
    /// Where the credential is traded for a token, if not at that catalog
    #[arg(long, env = "ICERAFT_SOURCE_OAUTH_URL", value_name = "URL")]
    source_oauth_url: Option<String>,
    /// The OAuth scope to ask for
    #[arg(long, env = "ICERAFT_SOURCE_SCOPE", default_value = "catalog", value_name = "SCOPE")]
    source_scope: String,
    /// Sign requests with your AWS keys, for a service such as glue, s3tables or execute-api
    #[arg(long, env = "ICERAFT_SOURCE_SIGV4", value_name = "SERVICE")]
    source_sigv4: Option<String>,
    /// The region, for SigV4 and Glue [default: from the AWS environment]
    #[arg(long, env = "ICERAFT_SOURCE_REGION", value_name = "REGION")]
    source_region: Option<String>,
    /// Where Glue is, unless at its usual address
    #[arg(long, env = "ICERAFT_SOURCE_ENDPOINT", value_name = "URL")]
    source_endpoint: Option<String>,
}

pub enum Origin {
    Rest(Box<Catalog<Source>>),
    Glue(Glue),
}

impl Origin {
    /// Signs in, and lists all that the source holds.
    pub async fn open(flags: &SourceFlags) -> Result<(Origin, Inventory)> {
        if flags.from.eq_ignore_ascii_case("glue") {
            let (endpoint, region) = (flags.source_endpoint.as_deref(), flags.source_region.as_deref());
            let read = Glue::read(endpoint, region, flags.from_warehouse.as_deref()).await;
            let (glue, inventory) = read.context("cannot read the source")?;
            return Ok((Origin::Glue(glue), inventory));
        }
        ensure!(flags.source_endpoint.is_none(), "--source-endpoint is only for --from glue");
        let catalog = connect(flags).await?;
        let inventory = catalog.inventory(&[Kind::Table, Kind::View]).await.context("cannot read the source")?;
        Ok((Origin::Rest(Box::new(catalog)), inventory))
    }

    pub async fn namespace(&self, levels: &[String]) -> Result<Value> {
        match self {
            Origin::Glue(glue) => Ok(glue.namespace(levels)),
            // A level that the source only implies is not found there, and has no properties.
            Origin::Rest(rest) => Ok(found(rest.api.fetch(&rest.namespace_path(levels)?).await)?.unwrap_or_default()),
        }
    }

    pub async fn load(&self, object: &Object) -> Result<Loaded> {
        match self {
            Origin::Glue(glue) => glue.load(object),
            Origin::Rest(rest) => rest.load(object).await,
        }
    }
}

pub struct Source {
    http: reqwest::Client,
    uri: String,
    sign_in: SignIn,
}

enum SignIn {
    Anonymous,
    Token(SecretString),
    Credential(OAuth),
    SigV4(AwsSigner),
}

struct OAuth {
    url: String,
    scope: String,
    /// `id:secret`.
    credential: SecretString,
    /// The token, and when to renew it. Locked during a renewal, so that there is one at a time.
    current: Mutex<Option<(SecretString, Option<Instant>)>>,
}

impl OAuth {
    async fn token(&self, http: &reqwest::Client, refused: Option<&SecretString>) -> Result<SecretString> {
        let mut current = self.current.lock().await;
        if let Some((token, renew_at)) = current.as_ref()
            && renew_at.is_none_or(|time| Instant::now() < time)
            && refused.is_none_or(|refused| refused.expose_secret() != token.expose_secret())
        {
            return Ok(token.clone());
        }
        let parts = self.credential.expose_secret().split_once(':');
        let (id, secret) = parts.context("ICERAFT_SOURCE_CREDENTIAL must have the form id:secret")?;
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", id),
            ("client_secret", secret),
            ("scope", self.scope.as_str()),
        ];
        let asked = Instant::now();
        let reply = transport::call::<Value>(http.post(self.url.as_str()).form(&form)).await;
        // Flattened, so that the token endpoint's status is not taken for that of the call that needed a token.
        let reply = reply.map_err(|error| anyhow::anyhow!("cannot get a token from {}: {error:#}", self.url))?;
        let token = reply["access_token"].as_str().context("the token endpoint gave no access_token")?;
        let token = SecretString::from(token.to_owned());
        let lifetime = reply["expires_in"].as_u64().map(Duration::from_secs);
        *current = Some((token.clone(), lifetime.and_then(|lifetime| asked.checked_add(lifetime / 5 * 4))));
        Ok(token)
    }
}

impl Fetch for Source {
    async fn fetch<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let url = format!("{}{path}", self.uri);
        let signed = |token: &SecretString| self.http.get(url.as_str()).bearer_auth(token.expose_secret());
        match &self.sign_in {
            SignIn::Anonymous => transport::call(self.http.get(url.as_str())).await,
            SignIn::Token(token) => transport::call(signed(token)).await,
            SignIn::SigV4(signer) => transport::call(signer.sign(self.http.get(url.as_str())).await?).await,
            SignIn::Credential(oauth) => {
                let token = oauth.token(&self.http, None).await?;
                match transport::call(signed(&token)).await {
                    Err(error) if matches!(status(&error), Some(401 | 419)) => {}
                    outcome => return outcome,
                }
                let renewed = oauth.token(&self.http, Some(&token)).await?;
                transport::call(signed(&renewed)).await
            }
        }
    }
}

async fn connect(flags: &SourceFlags) -> Result<Catalog<Source>> {
    let uri = base_url("--from", &flags.from)?;
    let sign_in = match (secrets::read("ICERAFT_SOURCE_TOKEN")?, secrets::read("ICERAFT_SOURCE_CREDENTIAL")?) {
        (None, None) => match &flags.source_sigv4 {
            Some(service) => SignIn::SigV4(AwsSigner::new(service, flags.source_region.as_deref()).await?),
            None => SignIn::Anonymous,
        },
        _ if flags.source_sigv4.is_some() => {
            bail!("--source-sigv4 cannot be used with ICERAFT_SOURCE_TOKEN or ICERAFT_SOURCE_CREDENTIAL")
        }
        (Some(token), None) => SignIn::Token(token),
        (None, Some(credential)) => {
            let url = match &flags.source_oauth_url {
                Some(url) => base_url("--source-oauth-url", url).map(|_| url.clone())?,
                None => format!("{uri}/v1/oauth/tokens"),
            };
            SignIn::Credential(OAuth { url, scope: flags.source_scope.clone(), credential, current: Mutex::new(None) })
        }
        (Some(_), Some(_)) => bail!("set ICERAFT_SOURCE_TOKEN or ICERAFT_SOURCE_CREDENTIAL, not both"),
    };
    let source = Source { http: transport::http_client()?, uri, sign_in };
    let path = with_query("/v1/config", &[("warehouse", flags.from_warehouse.as_deref())]);
    let config: Value = source.fetch(&path).await.context("cannot read the source's configuration")?;
    configure(source, &config)
}

fn configure(mut source: Source, config: &Value) -> Result<Catalog<Source>> {
    if let Some(uri) = config["overrides"]["uri"].as_str() {
        let uri = base_url("the uri in the source's configuration", uri)?;
        ensure!(
            uri.starts_with("https:") || source.uri.starts_with("http:"),
            "the source's configuration leads from HTTPS to {uri}: give that as --from if it is meant"
        );
        source.uri = uri;
    }
    let property = |name: &str| config["overrides"][name].as_str().or(config["defaults"][name].as_str());
    let root = match property("prefix").unwrap_or_default().trim_matches('/') {
        "" => "/v1".to_owned(),
        prefix => format!("/v1/{}", utf8_percent_encode(prefix, ESCAPED_IN_PREFIX)),
    };
    let separator = property("namespace-separator").filter(|text| !text.is_empty()).unwrap_or(UNIT_SEPARATOR);
    let separator = utf8_percent_encode(separator, ESCAPED_IN_SEPARATOR).to_string();
    let endpoints = config["endpoints"].as_array().filter(|endpoints| !endpoints.is_empty());
    let serves_views = endpoints.map(|endpoints| endpoints.iter().any(|one| one.as_str() == Some(LIST_VIEWS)));
    Ok(Catalog { api: source, root, separator, serves_views })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn configured(config: Value) -> Result<Catalog<Source>> {
        let http = reqwest::Client::builder().tls_certs_only(Vec::new()).build().unwrap();
        configure(Source { http, uri: "https://127.0.0.1:1".into(), sign_in: SignIn::Anonymous }, &config)
    }

    #[test]
    fn empty_configuration_means_the_defaults_of_the_spec() {
        let catalog = configured(json!({})).unwrap();
        assert_eq!(catalog.namespace_path(&["a b".into(), "c".into()]).unwrap(), "/v1/namespaces/a%20b%1Fc");
        assert_eq!(catalog.serves_views, None);
    }

    #[test]
    fn overrides_win_and_are_not_escaped_twice() {
        let config = json!({
            "defaults": {"prefix": "other", "namespace-separator": "%2E"},
            "overrides": {"prefix": "ws/main%7Cx", "uri": "https://127.0.0.1:2/api/"},
            "endpoints": ["GET /v1/{prefix}/namespaces"],
        });
        let catalog = configured(config).unwrap();
        assert_eq!(catalog.api.uri, "https://127.0.0.1:2/api");
        assert_eq!(catalog.namespace_path(&["a".into(), "b".into()]).unwrap(), "/v1/ws/main%7Cx/namespaces/a%2Eb");
        assert_eq!(catalog.serves_views, Some(false));
    }

    #[test]
    fn token_is_not_led_off_https() {
        assert!(configured(json!({"overrides": {"uri": "http://127.0.0.1:2"}})).is_err());
    }
}
