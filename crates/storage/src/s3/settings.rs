//! Where an S3 store and its STS are, with the defaults filled in.

use aws_config::default_provider::use_fips::use_fips_provider;
use aws_config::environment::region::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::region::ProfileFileRegionProvider;
use aws_config::provider_config::ProviderConfig;
use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use url::Url;

use super::sigv4::{self, Style};
use crate::config::StoreConfig;
use crate::error::StoreError;

pub(crate) const DEFAULT_REGION: &str = "us-east-1";
/// MinIO and its like ignore the role, but the request must name one.
const PLACEHOLDER_ROLE: &str = "arn:aws:iam::000000000000:role/iceraft";

#[derive(Debug)]
pub struct Settings {
    pub region: String,
    /// Where the catalog itself goes.
    pub endpoint: Url,
    /// What engines are told, unless they can work it out from the region.
    pub engine_endpoint: Option<Url>,
    /// Every address for which requests are signed.
    pub signed_endpoints: Vec<Url>,
    pub is_aws: bool,
    pub uses_fips: bool,
    pub sts_endpoint: Option<Url>,
    pub role_arn: Option<String>,
    pub external_id: Option<String>,
    path_style: bool,
    is_loopback: bool,
}

impl Settings {
    pub(crate) async fn resolve(config: &StoreConfig) -> Result<Self, StoreError> {
        let region = match config.region.clone() {
            Some(region) => region,
            None => configured_region().await.unwrap_or_else(|| DEFAULT_REGION.to_owned()),
        };
        if region.is_empty() || !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            return Err(StoreError::Refused(format!("{region:?} is not the name of a region")));
        }
        check_endpoint("the endpoint (--s3-endpoint)", config.endpoint.as_ref())?;
        check_endpoint("the public endpoint (--s3-public-endpoint)", config.public_endpoint.as_ref())?;

        let domain = aws_domain(&region).await;
        let belongs_to_aws = |url: &Url| {
            let domains = [domain.as_str(), "amazonaws.com", "amazonaws.com.cn"];
            url.host_str().is_some_and(|host| domains.iter().any(|domain| host.ends_with(&format!(".{domain}"))))
        };
        let uses_fips = use_fips_provider(&ProviderConfig::default()).await == Some(true);
        let endpoint = match &config.endpoint {
            Some(endpoint) => endpoint.clone(),
            None if uses_fips => https(&format!("s3-fips.{region}.{domain}"))?,
            None => https(&format!("s3.{region}.{domain}"))?,
        };
        let is_aws = belongs_to_aws(&endpoint);
        let path_style = config.path_style.unwrap_or(!is_aws);
        let mut signed_endpoints = vec![endpoint.clone()];
        signed_endpoints.extend(config.public_endpoint.clone());
        if !path_style && signed_endpoints.iter().any(|url| url.domain().is_none()) {
            return Err(StoreError::Refused("an endpoint that is an IP address needs path style".to_owned()));
        }
        if is_aws && region == DEFAULT_REGION {
            signed_endpoints.push(https("s3.amazonaws.com")?);
        }
        let sts_endpoint = config.sts_endpoint.clone().or_else(|| (!is_aws).then(|| endpoint.clone()));
        let ignores_role = sts_endpoint.as_ref().is_some_and(|url| !belongs_to_aws(url));
        let is_usual = config.endpoint.is_none() && !uses_fips;
        Ok(Self {
            engine_endpoint: config.public_endpoint.clone().or_else(|| (!is_usual).then(|| endpoint.clone())),
            role_arn: config.role_arn.clone().or_else(|| ignores_role.then(|| PLACEHOLDER_ROLE.to_owned())),
            external_id: config.external_id.clone(),
            is_loopback: config.is_loopback(),
            region,
            endpoint,
            signed_endpoints,
            is_aws,
            uses_fips,
            sts_endpoint,
            path_style,
        })
    }

    /// A role reaches only the buckets of its own partition, so its ARN tells.
    pub fn partition(&self) -> &str {
        match &self.role_arn {
            Some(arn) if self.is_aws => arn.split(':').nth(1).unwrap_or("aws"),
            _ => "aws",
        }
    }

    pub fn style(&self, bucket: &str) -> Style {
        // A certificate covers one more label, and a host name has no capitals or underscores.
        let fits_a_host = bucket.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
        if self.path_style || !fits_a_host { Style::Path } else { Style::VirtualHost }
    }

    /// At the endpoint that the catalog itself uses.
    pub fn address(&self, bucket: &str, key: &str, query: &[(String, String)]) -> String {
        sigv4::address(&self.endpoint, self.style(bucket), bucket, key, query)
    }

    /// Whether a body is safe from tampering on its way without a signed hash.
    pub fn protects_bodies(&self) -> bool {
        self.endpoint.scheme() == "https" || self.is_loopback
    }
}

/// The SDK's own chain is not used, since it ends by asking the instance metadata service.
pub async fn configured_region() -> Option<String> {
    let chain = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new());
    chain.region().await.map(|region| region.to_string())
}

/// The domain of the region's partition, such as `amazonaws.eu`. The SDK tells it only as part of an endpoint.
pub async fn aws_domain(region: &str) -> String {
    let resolved = async {
        let params = Params::builder().region(region).build().ok()?;
        let endpoint = DefaultResolver::new().resolve_endpoint(&params).await.ok()?;
        endpoint.url().strip_prefix(&format!("https://sts.{region}.")).map(String::from)
    };
    resolved.await.unwrap_or_else(|| "amazonaws.com".to_owned())
}

fn check_endpoint(what: &str, endpoint: Option<&Url>) -> Result<(), StoreError> {
    let Some(url) = endpoint else { return Ok(()) };
    if matches!(url.scheme(), "http" | "https") && url.as_str() == format!("{}/", url.origin().ascii_serialization()) {
        return Ok(());
    }
    Err(StoreError::Refused(format!("{what} must be http://HOST[:PORT] or https://HOST[:PORT], and nothing more")))
}

fn https(host: &str) -> Result<Url, StoreError> {
    Url::parse(&format!("https://{host}")).map_err(|error| StoreError::Refused(format!("{host}: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(region: &str, endpoint: Option<&str>) -> StoreConfig {
        let endpoint = endpoint.map(|text| Url::parse(text).unwrap());
        StoreConfig { region: Some(region.to_owned()), endpoint, ..StoreConfig::default() }
    }

    async fn resolve(region: &str, endpoint: Option<&str>) -> Result<Settings, StoreError> {
        Settings::resolve(&config(region, endpoint)).await
    }

    #[tokio::test]
    async fn the_region_decides_the_endpoint() {
        for (region, address) in [
            ("eu-west-1", "https://lake.s3.eu-west-1.amazonaws.com/k"),
            ("cn-north-1", "https://lake.s3.cn-north-1.amazonaws.com.cn/k"),
            ("eusc-de-east-1", "https://lake.s3.eusc-de-east-1.amazonaws.eu/k"),
            ("us-iso-east-1", "https://lake.s3.us-iso-east-1.c2s.ic.gov/k"),
        ] {
            let settings = resolve(region, None).await.unwrap();
            assert!(settings.is_aws, "{region}");
            assert_eq!(settings.address("lake", "k", &[]), address);
        }
    }

    #[tokio::test]
    async fn the_role_decides_the_partition_on_aws() {
        let role_arn = Some("arn:aws-eusc:iam::1:role/engines".to_owned());
        for (endpoint, partition) in [(None, "aws-eusc"), (Some("http://minio:9000"), "aws")] {
            let config = StoreConfig { role_arn: role_arn.clone(), ..config("eusc-de-east-1", endpoint) };
            assert_eq!(Settings::resolve(&config).await.unwrap().partition(), partition);
        }
    }

    #[tokio::test]
    async fn only_aws_gets_virtual_hosts_unasked() {
        let fips = resolve("us-east-1", Some("https://s3-fips.us-east-1.amazonaws.com")).await.unwrap();
        assert_eq!(fips.address("lake", "", &[]), "https://lake.s3-fips.us-east-1.amazonaws.com/");
        assert_eq!(fips.address("a.b", "k", &[]), "https://s3-fips.us-east-1.amazonaws.com/a.b/k");
        let other = config("us-east-1", Some("http://minio:9000"));
        assert_eq!(Settings::resolve(&other).await.unwrap().address("lake", "k", &[]), "http://minio:9000/lake/k");
        let asked = Settings::resolve(&StoreConfig { path_style: Some(false), ..other }).await.unwrap();
        assert_eq!(asked.address("lake", "k", &[]), "http://lake.minio:9000/k");
    }

    #[tokio::test]
    async fn only_other_stores_get_a_placeholder_role() {
        assert_eq!(resolve("eu-west-1", None).await.unwrap().role_arn, None);
        let minio = resolve("eu-west-1", Some("http://minio:9000")).await.unwrap();
        assert_eq!(minio.role_arn.as_deref(), Some(PLACEHOLDER_ROLE));
        assert_eq!(minio.sts_endpoint, Some(minio.endpoint));
    }

    #[tokio::test]
    async fn an_endpoint_with_a_password_or_path_is_refused_unquoted() {
        for endpoint in ["http://me:hunter2@minio", "http://minio/hunter2", "ftp://minio"] {
            let message = resolve("eu-west-1", Some(endpoint)).await.unwrap_err().to_string();
            assert!(message.contains("--s3-endpoint") && !message.contains("hunter2"), "{message}");
        }
    }
}
