//! The catalog's own keys for the store: given, or else found through the usual AWS chain and renewed in time.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use parking_lot::RwLock;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use crate::config;
use crate::error::StoreError;

const LOOKUP_TIME_LIMIT: Duration = Duration::from_secs(6);
const LONGEST_USE: Duration = Duration::from_secs(15 * 60);
const SHORTEST_USE: Duration = Duration::from_secs(10);
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct OwnKeys(Arc<Shared>);

struct Shared {
    region: String,
    given: Option<Credentials>,
    /// Locked for the length of a lookup, so that there is one at a time.
    chain: Mutex<Option<SharedCredentialsProvider>>,
    current: RwLock<Option<Current>>,
}

struct Current {
    keys: Credentials,
    renew_at: SystemTime,
}

impl OwnKeys {
    pub fn new(region: &str, credentials: Option<&config::Credentials>) -> Self {
        let given = match credentials {
            Some(config::Credentials::S3 { access_key_id, secret_access_key, session_token }) => {
                let token = session_token.as_ref().map(|token| token.expose_secret().to_owned());
                Some(Credentials::new(access_key_id, secret_access_key.expose_secret(), token, None, "given"))
            }
            _ => None,
        };
        Self(Arc::new(Shared { region: region.to_owned(), given, chain: Mutex::new(None), current: RwLock::new(None) }))
    }

    pub async fn get(&self) -> Result<Credentials, StoreError> {
        if let Some(keys) = self.0.given.clone().or_else(|| self.fresh()) {
            return Ok(keys);
        }
        let mut chain = self.0.chain.lock().await;
        if let Some(keys) = self.fresh() {
            return Ok(keys);
        }
        // Boxed, or the SDK's large future would be part of every caller's.
        let lookup: futures::future::BoxFuture<'_, Result<Credentials, StoreError>> =
            Box::pin(look_up(&mut chain, &self.0.region));
        let found = tokio::time::timeout(LOOKUP_TIME_LIMIT, lookup).await.unwrap_or_else(|_| {
            Err(StoreError::Unavailable("looking up the catalog's AWS credentials timed out".to_owned()))
        });
        self.keep(found)
    }

    fn fresh(&self) -> Option<Credentials> {
        let current = self.0.current.read();
        current.as_ref().filter(|current| SystemTime::now() < current.renew_at).map(|current| current.keys.clone())
    }

    fn keep(&self, found: Result<Credentials, StoreError>) -> Result<Credentials, StoreError> {
        let now = SystemTime::now();
        let mut current = self.0.current.write();
        let keys = match (found, current.take()) {
            (Ok(keys), _) => keys,
            (Err(error), Some(old)) if old.keys.expiry().is_none_or(|expiry| now < expiry) => {
                tracing::warn!(%error, "could not renew the object store's keys; the current ones still hold");
                old.keys
            }
            (Err(error), _) => return Err(error),
        };
        let usable = keys.expiry().map_or(LONGEST_USE, |expiry| {
            expiry.duration_since(now).unwrap_or_default().saturating_sub(RENEW_BEFORE_EXPIRY)
        });
        *current = Some(Current { keys: keys.clone(), renew_at: now + usable.clamp(SHORTEST_USE, LONGEST_USE) });
        Ok(keys)
    }
}

async fn look_up(chain: &mut Option<SharedCredentialsProvider>, region: &str) -> Result<Credentials, StoreError> {
    let missing = || {
        let advice = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, give it a profile or a role, or give the store credentials";
        StoreError::Refused(format!("the catalog has no keys for the object store: {advice}"))
    };
    if chain.is_none() {
        let loader = aws_config::defaults(BehaviorVersion::latest()).region(Region::new(region.to_owned()));
        *chain = loader.load().await.credentials_provider();
    }
    let provider = chain.clone().ok_or_else(missing)?;
    // The error's causes are left out: they can quote what a credential process printed.
    provider.provide_credentials().await.map_err(|error| match error {
        CredentialsError::CredentialsNotLoaded(_) => missing(),
        other => StoreError::Unavailable(format!("looking up the catalog's AWS credentials failed: {other}")),
    })
}

impl std::fmt::Debug for OwnKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OwnKeys").finish_non_exhaustive()
    }
}

impl ProvideCredentials for OwnKeys {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async move { self.get().await.map_err(CredentialsError::provider_error) })
    }
}
