//! Finds principals that no caller can be, since a rule that names one protects nothing.

use iceraft_api::OidcReach;
use iceraft_policy::{Arn, FEDERATED_TENANT, is_federated, provider_in};
use iceraft_proto::Marker;
use iceraft_state_client::Change;

use super::lookup::{self, group_arn, user_arn};
use crate::actor::{Actor, DEFAULT_TENANT, Person};
use crate::bad_request;
use crate::error::Result;
use crate::fields::is_short_name;
use crate::records::keys;
use crate::txn::Txn;

/// No name is longer, and comparing costs the product of two lengths.
const MAX_COMPARED_CHARS: usize = 255;
/// A shorter name is part of another by chance.
const LEAST_PART_CHARS: usize = 3;

/// Each of `named` that can match nobody in this tenant's warehouses, with the reason.
pub(crate) async fn faults<'a>(txn: &Txn, tenant: &str, named: &'a [Arn]) -> Result<Vec<(&'a Arn, String)>> {
    let holders = txn.reader.get_all(&named.iter().map(keys::principal).collect::<Vec<_>>()).await?;
    let mut faults = Vec::new();
    for (arn, holder) in named.iter().zip(holders) {
        let reason = match holder {
            Some(holder) if arn.tenant() == tenant && !holder.id.is_empty() => continue,
            _ if arn.name().contains(":iam::") => "holds more than one ARN: give each as an item of a list".into(),
            _ if is_federated(arn.tenant()) => match why_no_caller_from(txn, arn.tenant(), tenant).await? {
                Some(reason) => reason,
                None => continue,
            },
            _ if arn.tenant() != tenant => format!("is not of the tenant {tenant}, and so can never come here"),
            Some(_) => "has been deleted".into(),
            None => "does not exist".into(),
        };
        faults.push((arn, format!("{arn} {reason}")));
    }
    Ok(faults)
}

/// Why nobody from an identity provider, named as in ARNs, can come to this tenant's warehouses.
pub(crate) async fn why_no_caller_from(txn: &Txn, provider: &str, tenant: &str) -> Result<Option<String>> {
    if provider == FEDERATED_TENANT {
        return Ok(why_no_caller_by_flags(txn, tenant).map(String::from));
    }
    let Some(name) = provider_in(provider).filter(|name| is_short_name(name)) else {
        return Ok(Some(format!(
            "is from no identity provider: those are {FEDERATED_TENANT} and {FEDERATED_TENANT}.<name>"
        )));
    };
    Ok(match txn.reader.get(&keys::identity_provider(name)).await? {
        Some(record) if record.tenant == tenant => None,
        // Another tenant's is answered as one that does not exist.
        _ => Some(format!("is from the identity provider {name}, and the tenant {tenant} has none of that name")),
    })
}

/// The caller that a principal with these groups would be, at a warehouse of this tenant.
pub(crate) async fn supposed(txn: &Txn, mut tenant: &str, arn: Arn, groups: Vec<Arn>) -> Result<Actor> {
    let mut is_catalog_admin = false;
    if let Some(federation) = &txn.catalog.config.federation
        && arn.tenant() == FEDERATED_TENANT
    {
        is_catalog_admin =
            federation.admin_roles.iter().any(|role| groups.contains(&Arn::group(FEDERATED_TENANT, role)));
        if !federation.names_tenants {
            tenant = DEFAULT_TENANT;
        }
    }
    let mut person = Person::new(&txn.reader, arn, groups, tenant).await?;
    person.is_catalog_admin = is_catalog_admin;
    Ok(Actor::Person(person))
}

fn why_no_caller_by_flags(txn: &Txn, tenant: &str) -> Option<&'static str> {
    let Some(federation) = &txn.catalog.config.federation else {
        return Some("is from an identity provider, and none is configured");
    };
    let is_out_of_reach = tenant != DEFAULT_TENANT && federation.reach() == OidcReach::Default;
    is_out_of_reach.then_some("is from the identity provider, whose callers are all in the tenant default")
}

/// Refuses the first that can match nobody. `field` says where in the request they stand.
pub(crate) async fn check(txn: &Txn, tenant: &str, field: &str, named: &[Arn]) -> Result<()> {
    let Some((arn, fault)) = faults(txn, tenant, named).await?.into_iter().next() else { return Ok(()) };
    Err(bad_request!("{field}: {}", with_nearest(fault, arn, &existing(txn, tenant).await?)))
}

/// The tenant's users and groups.
pub(crate) async fn existing(txn: &Txn, tenant: &str) -> Result<Vec<Arn>> {
    let reader = txn.reader.unguarded();
    let users = lookup::users_of(&reader, |own| own == tenant).await?;
    let groups = lookup::groups_of(&reader, |own| own == tenant).await?;
    Ok(users.iter().map(|user| user_arn(user)).chain(groups.iter().map(|group| group_arn(group))).collect())
}

/// Adds to a fault the principal with the most similar name, and of two such the one of the same kind. A name is similar
/// if it holds the wanted one or is its start, or if at most half of the longer one must be changed.
pub fn with_nearest(fault: String, wanted: &Arn, existing: &[Arn]) -> String {
    let name: String = wanted.name().to_lowercase().chars().take(MAX_COMPARED_CHARS).collect();
    let distance =
        |arn: &&Arn| (strsim::osa_distance(&arn.name().to_lowercase(), &name), arn.is_group() != wanted.is_group());
    let is_similar = |arn: &&Arn| {
        let other = arn.name().to_lowercase();
        let (own_length, other_length) = (name.chars().count(), other.chars().count());
        let is_part = other.contains(&name) || name.starts_with(&other);
        (is_part && own_length.min(other_length) >= LEAST_PART_CHARS)
            || 2 * distance(arn).0 <= own_length.max(other_length)
    };
    match existing.iter().filter(is_similar).min_by_key(distance) {
        Some(nearest) => format!("{fault}; did you mean {nearest}?"),
        None => fault,
    }
}

/// Notes that a rule of this tenant names them, so that no namesake ever gets their names.
pub(crate) fn mark_as_named<'a>(tenant: &str, named: impl IntoIterator<Item = &'a Arn>, change: &mut Change) {
    for arn in named.into_iter().filter(|arn| arn.tenant() == tenant) {
        change.put(&keys::mentioned(arn), &Marker {});
    }
}
