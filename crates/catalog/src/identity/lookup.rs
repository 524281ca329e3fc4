//! Finding the tenants, users and groups that an administrator may see.

use std::sync::Arc;

use iceraft_policy::Arn;
use iceraft_proto::{Group, Tenant, User};
use iceraft_state_client::Reader;
use iceraft_table_format::Name;

use crate::actor::DEFAULT_TENANT;
use crate::authorize::TenantAdmin;
use crate::error::{Error, Result};
use crate::records::keys;
use crate::txn::Txn;

pub(super) fn is_tenant_name(name: &str) -> bool {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    starts_well && name.len() <= 63 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Whether text from a request can be an id at all, and so be part of a key.
pub(super) fn is_id(text: &str) -> bool {
    Name::new(text).is_ok()
}

/// A tenant that the caller administers. `default` exists without a record.
pub(crate) async fn tenant(txn: &Txn, name: &str) -> Result<Tenant> {
    let missing = || Error::NotFound(format!("Tenant does not exist: {name}"));
    if !is_tenant_name(name) || !txn.actor.administers(name) {
        return Err(missing());
    }
    match txn.reader.get(&keys::tenant(name)).await? {
        Some(tenant) => Ok((*tenant).clone()),
        None if name == DEFAULT_TENANT => Ok(Tenant { name: name.into(), ..Tenant::default() }),
        None => Err(missing()),
    }
}

pub(super) async fn user(admin: &TenantAdmin, id: &str) -> Result<Arc<User>> {
    let user = if is_id(id) { admin.reader.get(&keys::user(id)).await? } else { None };
    user.filter(|user| admin.actor.administers(&user.tenant))
        .ok_or_else(|| Error::NotFound(format!("User does not exist: {id}")))
}

pub(super) async fn group(admin: &TenantAdmin, id: &str) -> Result<Arc<Group>> {
    let group = if is_id(id) { admin.reader.get(&keys::group(id)).await? } else { None };
    let visible = group.filter(|group| admin.actor.administers(&group.tenant));
    visible.ok_or_else(|| Error::NotFound(format!("Group does not exist: {id}")))
}

/// Takes principals off a tenant's lists of admins and impersonators, and says whether that has changed them. An
/// impersonator goes with the identity provider whose users it acts for.
pub(super) fn forget(tenant: &mut Tenant, is_gone: impl Fn(&Arn) -> bool) -> bool {
    let count = |tenant: &Tenant| tenant.admins.len() + tenant.impersonators.len();
    let before = count(tenant);
    let stays = |stored: &str| !stored.parse().is_ok_and(|arn| is_gone(&arn));
    tenant.admins.retain(|admin| stays(admin));
    tenant.impersonators.retain(|each| stays(&each.principal) && !is_gone(&Arn::user(&each.users_from, "")));
    count(tenant) < before
}

/// A principal of those lists, as the API spells it.
pub(crate) fn respelled(stored: &str) -> String {
    stored.parse::<Arn>().map_or_else(|_| stored.to_owned(), |arn| arn.to_string())
}

/// The id of the user or group with this ARN.
pub(crate) async fn id_of(txn: &Txn, arn: &Arn) -> Result<Option<String>> {
    Ok(txn.reader.get(&keys::principal(arn)).await?.map(|holder| holder.id.clone()).filter(|id| !id.is_empty()))
}

/// The users of the tenants that `is_wanted` picks.
pub(crate) async fn users_of(reader: &Reader, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Arc<User>>> {
    let all = reader.listing_unguarded::<User>(keys::USERS).await?;
    Ok(all.iter().filter(|user| is_wanted(&user.tenant)).cloned().collect())
}

/// Their groups.
pub(crate) async fn groups_of(reader: &Reader, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Arc<Group>>> {
    let all = reader.listing_unguarded::<Group>(keys::GROUPS).await?;
    Ok(all.iter().filter(|group| is_wanted(&group.tenant)).cloned().collect())
}

/// Whether a listing covers a tenant, if it was asked for `only` one or for all.
pub(super) fn is_listed(admin: &TenantAdmin, only: Option<&str>, tenant: &str) -> bool {
    admin.actor.sees(tenant) && only.is_none_or(|only| only == tenant)
}

pub(crate) fn user_arn(user: &User) -> Arn {
    Arn::user(&user.tenant, &user.name)
}

pub(crate) fn group_arn(group: &Group) -> Arn {
    Arn::group(&group.tenant, &group.name)
}
