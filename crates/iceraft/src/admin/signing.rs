//! Signing a request with SigV4.

use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, SignableBody, SignableRequest, SigningParams, SigningSettings, sign,
};
use aws_sigv4::sign::v4;
use iceraft_storage::StoreError;
use iceraft_storage::s3::{OwnKeys, configured_region};
use reqwest::RequestBuilder;

/// The request must have its body and all headers that are to be signed.
pub fn signed(request: RequestBuilder, key: Credentials, region: &str, service: &str) -> Result<RequestBuilder> {
    let (client, request) = request.build_split();
    let request = request.context("cannot make the request")?;
    let mut settings = SigningSettings::default();
    settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    let identity = key.into();
    let builder = v4::SigningParams::builder().identity(&identity).region(region).name(service);
    let params: SigningParams<'_> = builder.time(SystemTime::now()).settings(settings).build()?.into();
    let payload = SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
    let headers = request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let signable = SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, payload)?;
    let (instructions, _) = sign(signable, &params)?.into_parts();
    let request = RequestBuilder::from_parts(client, request);
    Ok(instructions.headers().fold(request, |request, (name, value)| request.header(name, value)))
}

/// Signs for a service of AWS, with the keys that its SDKs would find.
pub struct AwsSigner {
    keys: OwnKeys,
    pub region: String,
    service: String,
}

impl AwsSigner {
    pub async fn new(service: &str, region: Option<&str>) -> Result<Self> {
        let region = match region {
            Some(region) => region.to_owned(),
            None => {
                configured_region().await.context("give the source's region, with --source-region or AWS_REGION")?
            }
        };
        let is_word = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        anyhow::ensure!(is_word(&region), "{region:?} is not the name of a region");
        anyhow::ensure!(is_word(service), "{service:?} is not the name of a service");
        Ok(Self { keys: OwnKeys::new(&region, None), region, service: service.to_owned() })
    }

    pub async fn sign(&self, request: RequestBuilder) -> Result<RequestBuilder> {
        let key = self.keys.get().await.map_err(|error| match error {
            StoreError::Refused(_) => {
                anyhow!("no AWS keys for the source: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
            }
            other => other.into(),
        })?;
        signed(request, key, &self.region, &self.service)
    }
}
