//! Where a table may lie.

use aws_lc_rs::digest::{SHA256, digest};
use iceraft_sts::{Scope, check_policy_size};
use iceraft_table_format::{Location, Namespace, Provider};

use crate::authorize::{Entity, ResolvedNamespace, WarehouseTxn};
use crate::bad_request;
use crate::error::Result;
use crate::records::{NamespaceRecord, Warehouse, setting};

/// Deeper namespaces get a short folder, so that their tables' locations fit a session policy.
const MAX_NAMESPACE_FOLDER_BYTES: usize = 160;

/// Locations as a record holds them.
pub(crate) fn texts(locations: &[Location]) -> Vec<String> {
    locations.iter().map(|location| location.as_str().into()).collect()
}

/// A namespace's `location` property, as it is spelled.
pub(crate) fn of_namespace(warehouse: &Warehouse, namespace: &Namespace, level: &NamespaceRecord) -> String {
    if let Some(given) = level.record.properties.get(setting::LOCATION) {
        return given.clone();
    }
    let mut folder = namespace.levels().iter().map(|level| level.path_segment()).collect::<Vec<_>>().join("/");
    if folder.len() > MAX_NAMESPACE_FOLDER_BYTES {
        let hash = hex::encode(&digest(&SHA256, folder.as_bytes()).as_ref()[..12]);
        folder = format!("{}--{hash}", namespace.last().path_segment());
    }
    format!("{}/{folder}", warehouse.record.location)
}

pub(super) fn folder_of(namespace: &ResolvedNamespace) -> String {
    of_namespace(&namespace.warehouse, &namespace.name, namespace.own_level()).trim_end_matches('/').into()
}

pub(crate) fn require_in_warehouse(warehouse: &Warehouse, location: &Location) -> Result<()> {
    if !warehouse.location.contains(location) {
        return Err(bad_request!(
            "the location {location} is outside the warehouse, which is at {}",
            warehouse.location
        ));
    }
    Ok(())
}

/// Anyone but an administrator keeps to the namespace's location.
pub(crate) fn require_in_namespace(txn: &WarehouseTxn, entity: &Entity, location: &Location) -> Result<()> {
    let folder = Location::parse(&folder_of(&entity.namespace))?;
    if txn.is_admin() || (folder.contains(location) && folder != *location) {
        return Ok(());
    }
    let reason = format!("it is not under the namespace's location, {folder}");
    Err(txn.refuse(&format!("use the location {location}"), &entity.arn(), &reason))
}

/// Where the caller may put a table of this namespace.
pub(crate) fn open_to(txn: &WarehouseTxn, entity: &Entity) -> Result<Location> {
    if txn.is_admin() {
        return Ok(txn.warehouse.location.clone());
    }
    Ok(Location::parse(&folder_of(&entity.namespace))?)
}

pub(crate) fn require_encrypted(namespace: &ResolvedNamespace, locations: &[Location]) -> Result<()> {
    for prefix in namespace.levels.iter().filter_map(|level| level.required_prefix.as_ref()) {
        if let Some(outside) = locations.iter().find(|location| !prefix.contains(location)) {
            return Err(bad_request!(
                "the location {outside} is not under {prefix}, as the namespace's encryption policy requires"
            ));
        }
    }
    Ok(())
}

/// A table's own and read-only locations must all fit into one session policy.
pub(crate) fn require_fit_for_keys(table: &Entity, owned: &[Location]) -> Result<()> {
    let scope = Scope {
        read_only: table.stored.read_only_locations.clone(),
        kms_key: table.namespace.kms_key().map(String::from),
        ..Scope::writing(owned.to_vec())
    };
    if scope.provider() == Provider::S3 {
        check_policy_size(&scope).map_err(|error| bad_request!("{error}"))?;
    }
    Ok(())
}

/// Whether one store's endpoint and credentials serve both. On Azure they belong to an account.
pub(crate) fn is_on_same_store(one: &Location, other: &Location) -> bool {
    let host = |location: &'_ Location| location.bucket().and_then(|bucket| bucket.split('@').nth(1)).map(String::from);
    one.provider() == other.provider() && host(one) == host(other)
}
