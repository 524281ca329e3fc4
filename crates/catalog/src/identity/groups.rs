//! Groups. Membership is kept on the user, where every request needs it.

use std::collections::HashMap;
use std::sync::Arc;

use iceraft_api as api;
use iceraft_policy::Arn;
use iceraft_proto::{Group, User};
use iceraft_state_client::Change;

use super::lookup::{self, group_arn, user_arn};
use super::names;
use crate::authorize::TenantAdmin;
use crate::bad_request;
use crate::error::{Error, Result};
use crate::event::{AdminAction, Details, Event};
use crate::limits::MAX_GROUPS_OF_USER;
use crate::records::keys;
use crate::time::rfc3339;

/// Each member is an id and a name.
fn shown(group: Group, members: Vec<(String, String)>) -> api::Group {
    let (members, member_names) = members.into_iter().unzip();
    api::Group {
        arn: group_arn(&group).to_string(),
        group_id: group.id,
        name: group.name,
        tenant: group.tenant,
        members,
        member_names,
        created_at: rfc3339(group.created_ms),
    }
}

pub async fn list(admin: &TenantAdmin, tenant: Option<&str>) -> Result<api::GroupList> {
    let is_listed = |its_tenant: &str| lookup::is_listed(admin, tenant, its_tenant);
    let mut groups = lookup::groups_of(&admin.reader, is_listed).await?;
    groups.sort_by_cached_key(|group| group_arn(group));
    let users = lookup::users_of(&admin.reader, is_listed).await?;
    let mut members = HashMap::<&String, Vec<_>>::new();
    for user in &users {
        for group in &user.groups {
            members.entry(group).or_default().push((user.id.clone(), user.name.clone()));
        }
    }
    let with_members = |group: Arc<Group>| {
        let members = members.remove(&group.id).unwrap_or_default();
        shown(Arc::unwrap_or_clone(group), members)
    };
    Ok(api::GroupList { groups: groups.into_iter().map(with_members).collect() })
}

pub async fn create(admin: &TenantAdmin, request: api::CreateGroup) -> Result<api::Group> {
    let name = request.name.to_string();
    let tenant = request.tenant.unwrap_or_else(|| admin.actor.tenant().into());
    let mut change = Change::default();
    let id = names::take(admin, &Arn::group(&tenant, &name), AdminAction::CreateGroup, &mut change).await?;
    let group = Group { id, name, tenant, created_ms: admin.now_ms() };
    change.put(&keys::group(&group.id), &group);
    admin.commit(change, shown(group, Vec::new())).await
}

pub async fn delete(admin: &TenantAdmin, id: &str) -> Result<()> {
    let group = lookup::group(admin, id).await?;
    let mut change = Change::default();
    names::release(admin, &group_arn(&group), AdminAction::DeleteGroup, &mut change).await?;
    change.delete(&keys::group(&group.id));
    admin.commit(change, ()).await
}

pub async fn add_member(admin: &TenantAdmin, group_id: &str, request: api::AddGroupMember) -> Result<api::GroupMember> {
    let group = lookup::group(admin, group_id).await?;
    let mut user = (*lookup::user(admin, &request.user_id).await?).clone();
    if user.tenant != group.tenant {
        return Err(bad_request!("user_id: the user and the group belong to different tenants"));
    }
    // Groups that have been deleted are dropped here, so that they do not count towards the limit.
    let group_keys: Vec<_> = user.groups.iter().map(|id| keys::group(id)).collect();
    user.groups = admin.reader.get_all(&group_keys).await?.iter().flatten().map(|other| other.id.clone()).collect();
    user.groups.retain(|id| *id != group.id);
    user.groups.push(group.id.clone());
    if user.groups.len() > MAX_GROUPS_OF_USER {
        return Err(bad_request!("a user can be in {MAX_GROUPS_OF_USER} groups"));
    }
    let change = members_changed(admin, &group, &user, AdminAction::AddGroupMember);
    admin.commit(change, api::GroupMember { group_id: group.id.clone(), user_id: user.id }).await
}

pub async fn remove_member(admin: &TenantAdmin, group_id: &str, user_id: &str) -> Result<()> {
    let group = lookup::group(admin, group_id).await?;
    let mut user = (*lookup::user(admin, user_id).await?).clone();
    if !user.groups.contains(&group.id) {
        return Err(Error::NotFound(format!("{} is not a member of {}", user.name, group.name)));
    }
    user.groups.retain(|id| *id != group.id);
    admin.commit(members_changed(admin, &group, &user, AdminAction::RemoveGroupMember), ()).await
}

fn members_changed(admin: &TenantAdmin, group: &Group, user: &User, action: AdminAction) -> Change {
    let mut change = Change::default();
    change.put(&keys::user(&user.id), user);
    let event = Event::new(action, group_arn(group).to_string()).in_tenant(&group.tenant);
    admin.add_event(event.with(Details::GroupMember { member: user_arn(user).to_string() }), &mut change);
    change
}
