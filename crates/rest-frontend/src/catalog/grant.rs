//! Storage access for engines: what a caller may reach, and the keys or signer settings that give it that.

use std::collections::BTreeMap;
use std::sync::Arc;

use iceraft_policy::Action;
use iceraft_sts::{Scope, StoreError, Vended};
use iceraft_table_format::Location;
use serde_json::{Value, json};

use super::loaded::Loaded;
use crate::access::{Found, StorageAccess};
use crate::error::{Result, bad_request};
use crate::http::{Call, encode_segment};

const PLANNING_MODE: &str = "scan-planning-mode";

/// The files of one table that one caller may reach.
pub struct Reach {
    pub found: Found,
    /// `None` if it may reach none.
    pub scope: Option<Scope>,
    /// How the table's metadata spells its location. Clients match keys to files by plain prefix.
    spelling: Option<String>,
    purpose: Purpose,
    plans_on_server: bool,
}

#[derive(PartialEq, Clone, Copy, Debug)]
enum Purpose {
    Table,
    Staged,
    /// Filtered copies, which are read by name and never listed.
    Copies,
}

#[derive(PartialEq, Clone, Copy, Debug)]
enum Way {
    Keys,
    Signatures,
    Neither,
}

impl Reach {
    fn new(found: &Found, locations: Option<Vec<Location>>, writable: bool, purpose: Purpose) -> Self {
        let scope =
            locations.map(|locations| Scope { locations, writable, kms_key: found.place.kms_key().map(String::from) });
        let plans_on_server = purpose == Purpose::Copies || plans_on_server(&found.place.warehouse.record.properties);
        Self { found: found.clone(), scope, spelling: None, purpose, plans_on_server }
    }

    pub fn table(call: &Call, found: &Found, loaded: &Loaded) -> Result<Self> {
        let readable = call.may(found, Action::LoadTable)? && call.may_reach_storage(found)?;
        let (locations, writable) = (readable.then(|| loaded.locations.clone()), call.may(found, Action::UpdateTable)?);
        let mut reach = Self::new(found, locations, writable, Purpose::Table);
        reach.spelling = Some(loaded.metadata.location().into());
        if loaded.metadata.properties().contains_key(PLANNING_MODE) {
            reach.plans_on_server = plans_on_server(loaded.metadata.properties());
        }
        Ok(reach)
    }

    /// Whoever may create a table may write the files that it will start with.
    pub fn staged(call: &Call, found: &Found, locations: Vec<Location>) -> Result<Self> {
        Ok(Self::new(found, call.may_reach_storage(found)?.then_some(locations), true, Purpose::Staged))
    }

    pub fn copies(found: &Found, folder: Option<Location>) -> Self {
        Self::new(found, folder.map(|folder| vec![folder]), false, Purpose::Copies)
    }

    pub fn is_listable(&self) -> bool {
        self.purpose != Purpose::Copies
    }

    fn way(&self, call: &Call) -> Way {
        let on_s3 =
            self.scope.as_ref().is_some_and(|scope| scope.locations.iter().all(|location| location.bucket().is_some()));
        let asked = call.request.header("x-iceberg-access-delegation").unwrap_or_default();
        match self.found.place.warehouse.access {
            _ if !on_s3 || call.request.is_from_console() => Way::Neither,
            StorageAccess::None => Way::Neither,
            StorageAccess::Vended if asked.contains("vended-credentials") || !asked.contains("remote-signing") => {
                Way::Keys
            }
            _ => Way::Signatures,
        }
    }

    /// All that decides what [`offer`] gives, for the ETag.
    pub fn summary(&self, call: &Call) -> String {
        let rights = self.scope.as_ref().map(|scope| (scope.writable, &scope.kms_key));
        format!("{:?} {rights:?} {}", self.way(call), self.plans_on_server)
    }

    /// Relative to the catalog's URI, as clients resolve it.
    fn endpoint(&self, call: &str) -> String {
        let place = &self.found.place;
        let (namespace, table) =
            (encode_segment(&place.namespace.join("\u{1f}")), encode_segment(self.found.name.as_str()));
        format!("v1/ws/{}/namespaces/{namespace}/tables/{table}/{call}", place.warehouse.record.name)
    }
}

pub fn plans_on_server(properties: &BTreeMap<String, String>) -> bool {
    properties.get(PLANNING_MODE).is_some_and(|mode| mode.trim().eq_ignore_ascii_case("server"))
}

#[derive(Default)]
pub struct Grant {
    config: BTreeMap<&'static str, String>,
    /// With the prefix that they are for.
    keys: Option<(String, Arc<Vended>)>,
}

impl Grant {
    fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.config.insert(name, value.into());
    }

    pub fn expires_at_ms(&self) -> Option<i64> {
        self.keys.as_ref().map(|(_, keys)| keys.expires_at_ms)
    }

    /// One credential for all of a table's locations, since Java fails on more.
    pub fn credentials_json(&self) -> Value {
        self.keys.iter().map(|(prefix, _)| json!({"prefix": prefix, "config": self.config})).collect()
    }

    /// The members that follow `metadata` in an answer. Older clients read keys only from `config`.
    pub fn json_members(&self) -> String {
        let config = serde_json::to_string(&self.config).expect("a map of strings is JSON");
        match &self.keys {
            Some((prefix, _)) => {
                let prefix = crate::http::json_string(prefix);
                let credentials = r#","storage-credentials":[{"prefix":"#;
                [r#","config":"#, &config, credentials, &prefix, r#","config":"#, &config, "}]"].concat()
            }
            None => format!(r#","config":{config}"#),
        }
    }
}

/// The access that comes with a table's metadata, which may be none.
pub async fn offer(call: &Call, reach: &Reach) -> Result<Grant> {
    let (mut grant, way) = (Grant::default(), reach.way(call));
    if reach.plans_on_server {
        grant.set(PLANNING_MODE, "server");
    }
    let kms_key = reach.found.place.kms_key();
    for (name, value) in call.app.store.client_properties(kms_key) {
        if way != Way::Neither || name.starts_with("s3.sse.") {
            grant.set(name, value);
        }
    }
    match (way, &reach.scope) {
        (Way::Keys, Some(scope)) => vend(call, reach, scope, &mut grant).await?,
        (Way::Signatures, _) => {
            grant.set("s3.remote-signing-enabled", "true");
            grant.set("s3.signer.endpoint", reach.endpoint("sign"));
            grant.set("signer.endpoint", reach.endpoint("sign"));
            // PyIceberg can sign only through this FileIO.
            grant.set("s3.signer", "S3V4RestSigner");
            grant.set("py-io-impl", "pyiceberg.io.fsspec.FsspecFileIO");
        }
        _ => {}
    }
    Ok(grant)
}

/// Keys that were asked for by themselves: to withhold them is an error.
pub async fn demand(call: &Call, reach: &Reach) -> Result<Grant> {
    if reach.scope.is_none() {
        return Err(call.refuse(Action::LoadCredentials.as_str(), &reach.found.arn(), "a policy denies it"));
    }
    offer(call, reach).await
}

async fn vend(call: &Call, reach: &Reach, scope: &Scope, grant: &mut Grant) -> Result<()> {
    let (vendor, principal) = (&call.app.vendor, call.caller.principal());
    let keys = match &scope.locations[..] {
        [folder] if !reach.is_listable() => vendor.vend_unlisted(principal, folder).await,
        _ => vendor.vend(principal, scope).await,
    };
    // A scope that is too large is the table's fault and not the store's. Finding that out costs a whole policy.
    if let Err(StoreError::Refused(_)) = keys {
        scope.check_size().map_err(|error| bad_request!("{error}"))?;
    }
    let keys = keys?;
    keys.properties().for_each(|(name, value)| grant.set(name, value));
    let mut renewal = reach.endpoint("credentials");
    if reach.purpose == Purpose::Staged {
        renewal += &format!("?staged={}", super::leases::label(reach.found.id()));
    }
    grant.set("client.refresh-credentials-endpoint", renewal);
    let prefix = match &scope.locations[..] {
        [only] => {
            reach.spelling.as_deref().filter(|text| Location::parse(text).as_ref() == Ok(only)).unwrap_or(only.as_str())
        }
        _ => "s3",
    };
    grant.keys = Some((prefix.into(), keys));
    Ok(())
}
