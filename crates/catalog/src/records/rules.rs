//! Warehouses, namespaces and names as the cache holds them: with their rules parsed, once.

use std::collections::BTreeMap;
use std::time::Duration;

use iceraft_policy::{Arn, Policy, Role};
use iceraft_proto as pb;
use iceraft_state_client::{StateError, Stored};
use iceraft_table_format::Location;

use super::subjects::Subjects;
use crate::bad_request;
use crate::error::{Error, Result};
use crate::ids::{Place, StoreId};
use crate::time::parse_duration;

/// The names of the properties that hold a namespace's settings.
pub mod setting {
    pub const PREFIX: &str = "__";
    pub const POLICY: &str = "__policy";
    pub const TAG: &str = "__tag:";
    pub const ROLE: &str = "__role:";
    pub const QUOTA: &str = "__quota_max_tables";
    pub const REQUIRED_PREFIX: &str = "__encryption_required_prefix";
    pub const KMS_KEY: &str = "__encryption_kms_key_id";
    pub const PROTECTED: &str = "__protected";
    pub const LOCATION: &str = "location";
}

/// An error stands for a stored policy that this release cannot read, which refuses every request.
pub type StoredPolicy = Option<std::result::Result<Policy, String>>;

pub fn stored_policy(text: &str) -> StoredPolicy {
    (!text.is_empty()).then(|| Policy::parse(text).map_err(|error| error.to_string()))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StorageAccess {
    Auto,
    Vended,
    Gateway,
    Signing,
    None,
}

pub struct Warehouse {
    pub record: pb::Warehouse,
    pub location: Location,
    pub policy: StoredPolicy,
    pub access: StorageAccess,
    pub purge_delay: Duration,
}

impl Stored for Warehouse {
    type Wire = pb::Warehouse;
    const GROWTH: usize = 6;

    fn from_wire(record: pb::Warehouse) -> Result<Self, StateError> {
        Self::parse(record).map_err(StateError::unreadable)
    }
}

impl Warehouse {
    pub fn parse(record: pb::Warehouse) -> Result<Self> {
        let property = |name: &str| record.properties.get(name).map(|value| value.trim());
        let access = match property("storage.access").map(str::to_ascii_lowercase).as_deref() {
            None | Some("auto") => StorageAccess::Auto,
            Some("vended") => StorageAccess::Vended,
            Some("gateway") => StorageAccess::Gateway,
            Some("signing") => StorageAccess::Signing,
            Some("none") => StorageAccess::None,
            Some(other) => {
                return Err(bad_request!(
                    "storage.access must be auto, vended, gateway, signing or none, not {other:?}"
                ));
            }
        };
        let delay = property("drop.purge-delay").map(parse_duration).transpose();
        let purge_delay = delay.map_err(|error| bad_request!("drop.purge-delay: {error}"))?.unwrap_or_default();
        let location = Location::parse(&record.location)?;
        let policy = stored_policy(&record.policy);
        Ok(Self { record, location, policy, access, purge_delay })
    }

    pub fn name(&self) -> &str {
        &self.record.name
    }

    pub fn tenant(&self) -> &str {
        &self.record.tenant
    }

    pub(crate) fn store(&self) -> StoreId {
        StoreId::stored(&self.record.store)
    }

    pub(crate) fn place(&self) -> Place {
        Place(self.record.place)
    }

    /// Whether its storage goes when it does.
    pub fn owns_storage(&self) -> bool {
        !self.record.adopted && !self.record.keeps_files
    }

    /// The bucket that is made and deleted with it.
    pub fn own_bucket(&self) -> Option<&str> {
        let is_whole_bucket = self.owns_storage() && self.location.path().is_empty();
        if is_whole_bucket { self.location.bucket() } else { None }
    }
}

pub struct Binding {
    pub role: Role,
    pub principals: Vec<Arn>,
    pub policy: Policy,
}

/// One level of a namespace.
#[derive(Default)]
pub struct NamespaceRecord {
    pub record: pb::Namespace,
    pub policy: StoredPolicy,
    pub bindings: Vec<Binding>,
    pub tags: BTreeMap<String, String>,
    pub quota: Option<u64>,
    pub required_prefix: Option<Location>,
    pub kms_key: Option<String>,
    pub is_protected: bool,
    /// For each of the record's filters, whom it binds.
    pub filtered: Vec<Subjects>,
}

impl Stored for NamespaceRecord {
    type Wire = pb::Namespace;
    const GROWTH: usize = 6;

    fn from_wire(record: pb::Namespace) -> Result<Self, StateError> {
        Self::parse(record).map_err(StateError::unreadable)
    }
}

impl NamespaceRecord {
    /// Fails on a setting that is malformed, so it also checks one that is about to be stored.
    pub fn parse(record: pb::Namespace) -> Result<Self> {
        let mut level = Self::default();
        for (name, value) in record.properties.iter().filter(|(name, _)| name.starts_with(setting::PREFIX)) {
            level.take_setting(name, value).map_err(|error| bad_request!("{name}: {error}"))?;
        }
        Ok(Self { filtered: Subjects::of_each(&record.filters)?, record, ..level })
    }

    pub fn policy_text(&self) -> Option<&str> {
        self.record.properties.get(setting::POLICY).map(String::as_str)
    }

    fn take_setting(&mut self, name: &str, value: &str) -> Result<()> {
        if let Some(key) = name.strip_prefix(setting::TAG) {
            self.tags.insert(key.into(), value.into());
        } else if let Some(role) = name.strip_prefix(setting::ROLE) {
            let role = role.parse()?;
            let principals = principal_list(value)?;
            self.bindings.push(Binding { role, policy: Policy::binding(role, &principals), principals });
        } else {
            match name {
                setting::POLICY => self.policy = Some(Policy::parse(value).map_err(|error| error.to_string())),
                setting::QUOTA => {
                    self.quota = Some(value.trim().parse().map_err(|_| bad_request!("not a whole number"))?)
                }
                setting::PROTECTED => {
                    self.is_protected =
                        value.trim().to_lowercase().parse().map_err(|_| bad_request!("not true or false"))?
                }
                setting::REQUIRED_PREFIX => self.required_prefix = Some(Location::parse(value)?),
                setting::KMS_KEY
                    if value.is_empty()
                        || !value.bytes().all(|b| b.is_ascii_alphanumeric() || b":/_-".contains(&b)) =>
                {
                    return Err(bad_request!("not a KMS key id, alias or ARN"));
                }
                setting::KMS_KEY => self.kms_key = Some(value.into()),
                _ => {
                    return Err(bad_request!(
                        "names that start with __ are for settings, and there is no such setting"
                    ));
                }
            }
        }
        Ok(())
    }
}

/// A JSON list of ARNs, or ARNs with commas between them.
fn principal_list(text: &str) -> Result<Vec<Arn>> {
    let words: Vec<String> = if text.trim_start().starts_with('[') {
        iceraft_table_format::parse_json(text.as_bytes())?
    } else {
        text.split(',').map(|word| word.trim().into()).collect()
    };
    words.iter().map(|word| Ok(word.parse()?)).collect()
}

/// What a name stands for.
pub struct EntityRecord {
    pub record: pb::Entity,
    pub policy: StoredPolicy,
    /// For each of the record's filters, whom it binds.
    pub filtered: Vec<Subjects>,
    pub read_only_locations: Vec<Location>,
}

impl Stored for EntityRecord {
    type Wire = pb::Entity;
    const GROWTH: usize = 6;

    fn from_wire(record: pb::Entity) -> Result<Self, StateError> {
        Self::parse(record).map_err(StateError::unreadable)
    }
}

impl EntityRecord {
    pub fn parse(record: pb::Entity) -> Result<Self> {
        let filtered = Subjects::of_each(&record.filters)?;
        let read_only = record.read_only_locations.iter().map(|text| Location::parse(text).map_err(Error::unreadable));
        let read_only_locations = read_only.collect::<Result<_>>()?;
        Ok(Self { policy: stored_policy(&record.policy), filtered, read_only_locations, record })
    }
}
