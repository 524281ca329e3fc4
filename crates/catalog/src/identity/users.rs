//! Users.

use std::collections::BTreeSet;
use std::sync::Arc;

use iceraft_api as api;
use iceraft_policy::Arn;
use iceraft_proto::User;
use iceraft_state_client::Change;

use super::access_keys::UserKey;
use super::lookup::{self, user_arn};
use super::{names, tenants};
use crate::actor::Actor;
use crate::authorize::TenantAdmin;
use crate::error::Result;
use crate::event::AdminAction;
use crate::records::keys;
use crate::time::rfc3339;
use crate::txn::Txn;

fn shown(user: &User) -> api::User {
    api::User {
        arn: user_arn(user).to_string(),
        user_id: user.id.clone(),
        display_name: user.name.clone(),
        tenant: user.tenant.clone(),
        created_at: rfc3339(user.created_ms),
    }
}

pub fn whoami(txn: &Txn) -> api::Whoami {
    let actor = &txn.actor;
    let groups = if let Actor::Person(person) = actor { &person.groups[..] } else { &[] };
    api::Whoami {
        arn: actor.principal().into(),
        actor: actor.impersonator().map(String::from),
        tenant: actor.tenant().into(),
        groups: groups.iter().map(Arn::to_string).collect(),
        catalog_admin: actor.is_catalog_admin(),
        tenant_admin: actor.administers(actor.tenant()),
    }
}

/// With `named`, only the users who have that as their id, ARN or name.
pub async fn list(admin: &TenantAdmin, tenant: Option<&str>, named: Option<&str>) -> Result<api::UserList> {
    let is_listed = |its_tenant: &str| lookup::is_listed(admin, tenant, its_tenant);
    let mut users = match named {
        Some(text) => known_as(admin, text).await?.into_iter().filter(|user| is_listed(&user.tenant)).collect(),
        None => lookup::users_of(&admin.reader, is_listed).await?,
    };
    users.sort_by_cached_key(|user| user_arn(user));
    Ok(api::UserList { users: users.iter().map(|user| shown(user)).collect() })
}

async fn known_as(admin: &TenantAdmin, text: &str) -> Result<Vec<Arc<User>>> {
    let tenants = tenants::list(admin).await?.tenants;
    let arns = tenants.into_iter().map(|tenant| Arn::user(tenant.name, text)).chain(text.parse().ok());
    let holders = admin.reader.get_all(&arns.map(|arn| keys::principal(&arn)).collect::<Vec<_>>()).await?;
    let ids: BTreeSet<&str> = holders.iter().flatten().map(|holder| holder.id.as_str()).chain([text]).collect();
    let records: Vec<_> = ids.into_iter().filter(|id| lookup::is_id(id)).map(keys::user).collect();
    Ok(admin.reader.get_all(&records).await?.into_iter().flatten().collect())
}

pub async fn create(admin: &TenantAdmin, request: api::CreateUser) -> Result<api::User> {
    let name = request.display_name.to_string();
    let tenant = request.tenant.unwrap_or_else(|| admin.actor.tenant().into());
    let mut change = Change::default();
    let id = names::take(admin, &Arn::user(&tenant, &name), AdminAction::CreateUser, &mut change).await?;
    let user = User { id, name, tenant, created_ms: admin.now_ms(), ..User::default() };
    change.put(&keys::user(&user.id), &user);
    admin.commit(change, shown(&user)).await
}

pub async fn delete(admin: &TenantAdmin, id: &str) -> Result<()> {
    let user = lookup::user(admin, id).await?;
    let mut change = Change::default();
    names::release(admin, &user_arn(&user), AdminAction::DeleteUser, &mut change).await?;
    for key_id in &user.access_keys {
        if let Some(key) = UserKey::find(&admin.reader, key_id).await? {
            key.remove(&mut change);
        }
    }
    change.delete(&keys::user(&user.id));
    admin.commit(change, ()).await
}
