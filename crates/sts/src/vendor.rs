//! Short-lived keys and signatures for engines, from one store.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures::future::BoxFuture;
use iceraft_memory::Cache;
use iceraft_storage::{Credentials, Store, StoreError};
use iceraft_table_format::{Location, Provider};
use secrecy::ExposeSecret;
use tokio::sync::Semaphore;

use crate::assume_role::Sts;
use crate::azure_sas::DelegationKeys;
use crate::gcs_token;
use crate::scope::Scope;
use crate::signing::{Inspected, Signed};
use crate::vended::{Vended, epoch_ms};

const LEAST_TIME_LEFT_MS: i64 = 20 * 60 * 1000;
const FRESH_FOR_MS: i64 = 5 * 60 * 1000;
const CACHE_BYTES: usize = 32 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 512;
const MAX_CONCURRENT_CALLS: usize = 32;
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub struct Vendor {
    store: Store,
    sts: Sts,
    delegation_keys: DelegationKeys,
    permits: Semaphore,
    cache: Cache<Session, Arc<Vended>>,
}

/// How much of their life keys must have left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Freshness {
    /// For a client that renews them.
    Usable,
    /// For one that never does.
    Fresh,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Session {
    who: String,
    scope: Scope,
}

impl Vendor {
    pub fn new(store: &Store) -> Self {
        // A counter that starts at 0 shows its first rise in a rate.
        metrics::counter!("iceraft_sts_errors_total").increment(0);
        Self {
            store: store.clone(),
            sts: Sts::default(),
            delegation_keys: DelegationKeys::default(),
            permits: Semaphore::new(MAX_CONCURRENT_CALLS),
            cache: Cache::new("keys", CACHE_BYTES, |session, vended| weight(session, vended)),
        }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Keys for one of [`Scope::parts`], for the principal `who`.
    pub async fn vend(&self, who: &str, scope: &Scope, freshness: Freshness) -> Result<Arc<Vended>, StoreError> {
        let session = Session { who: who.to_owned(), scope: scope.clone() };
        if let Some(vended) = self.cache.get(&session) {
            if epoch_ms(SystemTime::now()) < renew_at_ms(vended.issued_at_ms, vended.expires_at_ms, freshness) {
                return Ok(vended);
            }
            self.cache.remove(&session);
        }
        // Boxed, or the SDK's large future would be part of every caller's.
        let fetch: BoxFuture<'_, Result<Arc<Vended>, StoreError>> = Box::pin(self.issue_and_log(who, scope));
        Box::pin(self.cache.get_or_load(session, fetch)).await
    }

    /// Signs a request that was found to be within `scope`, with the catalog's own keys. A bulk delete on a store that
    /// may not check the body is signed with keys that reach `scope` alone.
    pub async fn sign(&self, who: &str, scope: &Scope, request: &Inspected) -> Result<Signed, StoreError> {
        let s3 = self.store.s3();
        if !request.needs_scoped_keys(&s3.settings) {
            return request.sign_for_engine(&s3.keys.get().await?, &s3.settings);
        }
        let vended = self.vend(who, scope, Freshness::Usable).await.map_err(|error| match error {
            StoreError::Refused(why) => StoreError::Refused(format!("a bulk delete needs STS on this store: {why}")),
            other => other,
        })?;
        let scoped = self.store.signed_in_with(Provider::S3, vended.credentials.clone());
        request.sign_for_engine(&scoped.s3().keys.get().await?, &s3.settings)
    }

    async fn issue_and_log(&self, principal: &str, scope: &Scope) -> Result<Arc<Vended>, StoreError> {
        let started = Instant::now();
        let outcome = self.issue(principal, scope).await;
        metrics::histogram!("iceraft_sts_seconds").record(started.elapsed().as_secs_f64());
        if let Ok(Vended { expires_at_ms, .. }) = &outcome {
            let locations = scope.readable().map(Location::as_str).collect::<Vec<_>>().join(" ");
            let writable = scope.writable;
            tracing::info!(target: "iceraft::audit", principal, locations, writable, expires_at_ms, "vended keys");
        } else {
            metrics::counter!("iceraft_sts_errors_total").increment(1);
        }
        outcome.map(Arc::new)
    }

    /// New keys, which are not cached.
    pub(crate) async fn issue(&self, who: &str, scope: &Scope) -> Result<Vended, StoreError> {
        let issuing = async {
            let _permit = self.permits.acquire().await;
            match scope.provider() {
                Provider::S3 => self.sts.assume_role(self.store.s3(), who, scope).await,
                Provider::Azure => self.delegation_keys.sas(&self.store, scope).await,
                Provider::Gcs => gcs_token::downscope(&self.store, scope).await,
                Provider::File => Err(StoreError::Refused("there are no keys for files on a disk".to_owned())),
            }
        };
        tokio::time::timeout(TIME_LIMIT, Box::pin(issuing)).await.unwrap_or_else(|_| {
            Err(StoreError::Unavailable(format!("STS did not answer within {} s", TIME_LIMIT.as_secs())))
        })
    }
}

/// Keys too short-lived to keep the usual margin are handed out for the first third of their life.
fn renew_at_ms(issued_at_ms: i64, expires_at_ms: i64, freshness: Freshness) -> i64 {
    let usable_until = match expires_at_ms.saturating_sub(issued_at_ms) {
        life if life > LEAST_TIME_LEFT_MS => expires_at_ms - LEAST_TIME_LEFT_MS,
        life => issued_at_ms + life / 3,
    };
    match freshness {
        Freshness::Usable => usable_until,
        Freshness::Fresh => usable_until.min(issued_at_ms + FRESH_FOR_MS),
    }
}

fn weight(session: &Session, vended: &Vended) -> usize {
    let locations: usize = session.scope.readable().map(|location| location.as_str().len()).sum();
    let token = match &vended.credentials {
        Credentials::S3 { session_token: Some(token), .. }
        | Credentials::AzureSas(token)
        | Credentials::GcsToken(token) => token.expose_secret().len(),
        _ => 0,
    };
    ENTRY_OVERHEAD_BYTES + session.who.len() + locations + token
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: i64 = 60_000;

    #[test]
    fn keys_are_renewed_well_before_they_expire() {
        assert_eq!(renew_at_ms(0, 60 * MINUTE, Freshness::Usable), 40 * MINUTE);
        assert_eq!(renew_at_ms(0, 15 * MINUTE, Freshness::Usable), 5 * MINUTE);
        assert!(renew_at_ms(MINUTE, 0, Freshness::Usable) <= MINUTE);
    }

    #[test]
    fn a_client_that_never_renews_gets_keys_at_most_five_minutes_old() {
        assert_eq!(renew_at_ms(0, 60 * MINUTE, Freshness::Fresh), 5 * MINUTE);
        assert_eq!(renew_at_ms(0, 3 * MINUTE, Freshness::Fresh), MINUTE);
    }

    #[test]
    fn debug_output_holds_no_secret() {
        let credentials = Credentials::S3 {
            access_key_id: "id".to_owned(),
            secret_access_key: "hunter2".into(),
            session_token: Some("hunter2".into()),
        };
        assert!(!format!("{:?}", Vended::new(credentials, 1)).contains("hunter2"));
    }
}
