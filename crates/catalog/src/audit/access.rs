//! Who can read a table. Everyone whom the catalog knows of is put to the authorizer that decides real requests.

use std::collections::{BTreeSet, HashMap};

use iceraft_api as api;
use iceraft_policy::{Action, Arn, FEDERATED_TENANT, Policy, SourceIp, is_federated};
use iceraft_proto::Tenant;

use crate::actor::Actor;
use crate::authorize::{Entity, WarehouseAdmin};
use crate::error::Result;
use crate::identity::{lookup, principals};
use crate::records::Subjects;
use crate::rights::{Asker, Resource, Rights, Verdict};

pub async fn access(admin: &WarehouseAdmin, table: &Entity) -> Result<api::AccessList> {
    let tenant = lookup::tenant(admin, admin.warehouse.tenant()).await?;
    let resource = Resource {
        name: Some(table.name.as_str()),
        record: Some(&table.stored),
        ..admin.resource(table.namespace.words(), &table.namespace.levels)
    };
    let mut access = Vec::new();
    let nobody_in_particular = (Arn::user(&tenant.name, ""), Vec::new());
    for (arn, groups) in [nobody_in_particular].into_iter().chain(local_users(admin, &tenant.name).await?) {
        let principal = if arn.name().is_empty() { "*".into() } else { arn.to_string() };
        access.extend(of(admin, resource, principal, &principals::supposed(admin, &tenant.name, arn, groups).await?));
    }
    for named in federated(admin, &tenant, resource).await? {
        let principal = named.to_string();
        let (arn, groups) =
            if named.is_group() { (Arn::user(named.tenant(), ""), vec![named]) } else { (named, Vec::new()) };
        access.extend(of(admin, resource, principal, &principals::supposed(admin, &tenant.name, arn, groups).await?));
    }
    access.extend(of(admin, resource, Actor::System.principal().into(), &Actor::System));
    let impersonators = tenant.impersonators.iter().map(|trusted| lookup::respelled(&trusted.principal)).collect();
    Ok(api::AccessList { access, impersonators })
}

/// Each with its groups.
async fn local_users(admin: &WarehouseAdmin, tenant: &str) -> Result<Vec<(Arn, Vec<Arn>)>> {
    let groups = lookup::groups_of(&admin.reader, |own| own == tenant).await?;
    let groups: HashMap<&String, Arn> = groups.iter().map(|group| (&group.id, lookup::group_arn(group))).collect();
    let mut users = Vec::new();
    for user in lookup::users_of(&admin.reader, |own| own == tenant).await? {
        users.push((lookup::user_arn(&user), user.groups.iter().filter_map(|id| groups.get(id).cloned()).collect()));
    }
    users.sort();
    Ok(users)
}

/// The catalog has no list of an identity provider's users and groups. These are the ones that its rules name.
async fn federated(admin: &WarehouseAdmin, tenant: &Tenant, resource: Resource<'_>) -> Result<Vec<Arn>> {
    let mut named: BTreeSet<Arn> = resource.policies().flat_map(Policy::named_principals).collect();
    let above = resource.levels.iter().flat_map(|level| &level.filtered);
    named.extend(above.chain(resource.record.iter().flat_map(|stored| &stored.filtered)).flat_map(Subjects::mentioned));
    named.extend(tenant.admins.iter().filter_map(|admin| admin.parse().ok()));
    let admin_roles = admin.catalog.config.federation.iter().flat_map(|federation| &federation.admin_roles);
    named.extend(admin_roles.map(|role| Arn::group(FEDERATED_TENANT, role)));
    let mut possible = Vec::new();
    for arn in named.into_iter().filter(|arn| is_federated(arn.tenant())) {
        if principals::why_no_caller_from(admin, arn.tenant(), &tenant.name).await?.is_none() {
            possible.push(arn);
        }
    }
    Ok(possible)
}

fn of(
    admin: &WarehouseAdmin,
    resource: Resource<'_>,
    principal: String,
    actor: &Actor,
) -> Option<api::PrincipalAccess> {
    let from = |source_ip| Rights::decide(Asker { actor, now_ms: admin.now_ms(), source_ip }, resource);
    let rights = from(SourceIp::Best);
    let Verdict::Allow(statement) = rights.verdict(Action::LoadTable) else { return None };
    Some(api::PrincipalAccess {
        principal,
        can_write: rights.allows(Action::UpdateTable),
        granted_by: statement.unwrap_or_else(|| "being an administrator".into()),
        data_filters: rights.filters().map(|filter| filter.name.clone()).collect(),
        depends_on_source_ip: !from(SourceIp::Worst).allows(Action::LoadTable),
    })
}
