//! Listing dropped tables, and giving one a name again.

use std::cmp::Reverse;
use std::sync::Arc;

use iceraft_api as api;
use iceraft_data_filter::Inherited;
use iceraft_proto::claim::State;
use iceraft_proto::dropped::Purge;
use iceraft_proto::{Dropped, FullName};
use iceraft_state_client::Change;
use iceraft_storage::StoreError;
use iceraft_table_format::ObjectPath;
use uuid::Uuid;

use super::quota;
use crate::authorize::WarehouseAdmin;
use crate::bad_request;
use crate::error::{Error, Result};
use crate::event::{AdminAction, Details, Event, VersionDetails};
use crate::fields::unless_empty;
use crate::ids::{JobId, TableId};
use crate::kind::Kind;
use crate::locations::{self, Claimant};
use crate::metadata::Loaded;
use crate::records::keys;
use crate::restrictions::inheritance;
use crate::schedule::unschedule;
use crate::time::rfc3339;

/// The newest first.
pub(super) async fn restorable(admin: &WarehouseAdmin, uuid: Option<Uuid>) -> Result<Vec<Dropped>> {
    let mut prefix = keys::restorables(admin.warehouse_name()).to_vec();
    if let Some(uuid) = uuid {
        prefix = keys::named(&prefix, uuid.to_string().as_bytes());
    }
    let mut all = admin.reader.list_all_unguarded::<Dropped>(&prefix).await?;
    all.sort_by_key(|dropped| Reverse(dropped.dropped_ms));
    Ok(all)
}

pub async fn list_dropped(admin: &WarehouseAdmin) -> Result<api::DroppedList> {
    let shown = |dropped: Dropped| {
        let purge = dropped.purge() != Purge::None;
        let name = dropped.name.unwrap_or_default();
        api::DroppedTable {
            table_uuid: dropped.head.unwrap_or_default().uuid,
            namespace: name.namespace,
            name: name.name,
            dropped_at: rfc3339(dropped.dropped_ms),
            dropped_by: unless_empty(&dropped.dropped_by),
            restorable_until: rfc3339(dropped.due_ms),
            purge,
        }
    };
    Ok(api::DroppedList { dropped: restorable(admin, None).await?.into_iter().map(shown).collect() })
}

/// The table that was last dropped under a name, with dots between its levels.
pub(crate) async fn last_dropped_as(admin: &WarehouseAdmin, dotted: &str) -> Result<Option<Dropped>> {
    let is_named = |name: &FullName| {
        dotted.ends_with(&name.name) && format!("{}.{}", name.namespace.join("."), name.name) == dotted
    };
    let all = admin.reader.listing_unguarded::<Dropped>(&keys::restorables(admin.warehouse_name())).await?;
    let mut named: Vec<_> = all.iter().filter(|dropped| dropped.name.as_ref().is_some_and(is_named)).collect();
    named.sort_by_key(|dropped| Reverse(dropped.dropped_ms));
    if named.windows(2).any(|pair| pair[0].name != pair[1].name) {
        return Err(bad_request!("{dotted} can be read as the names of several dropped tables: give a UUID"));
    }
    Ok(named.first().map(|dropped| Dropped::clone(dropped)))
}

/// The whole record of a table that was `listed` as one that can be restored. `asked` is what the caller called it.
pub(super) async fn read_dropped(
    admin: &WarehouseAdmin,
    listed: Option<Dropped>,
    asked: &str,
) -> Result<(TableId, Arc<Dropped>)> {
    let missing = || {
        Error::NotFound(format!(
            "No dropped table {asked} can be restored: it is unknown, too old, or its purge has begun"
        ))
    };
    let id = TableId::stored(&listed.and_then(|listed| listed.entity).ok_or_else(missing)?.id);
    let dropped = admin.reader.get(&keys::dropped(&id)).await?;
    Ok((id, dropped.filter(|dropped| dropped.restorable).ok_or_else(missing)?))
}

/// A copy that was registered has the UUID of its original. Of several, the one that had the wanted name is meant.
async fn last_dropped_with(admin: &WarehouseAdmin, uuid: Uuid, wanted: &api::RestoreTable) -> Result<Option<Dropped>> {
    let had_the_name = |was: &FullName| {
        wanted.name.as_ref() == Some(&was.name) && wanted.namespace.as_ref().is_none_or(|new| *new == was.namespace)
    };
    let all = restorable(admin, Some(uuid)).await?;
    Ok(all.iter().find(|dropped| dropped.name.as_ref().is_some_and(had_the_name)).or(all.first()).cloned())
}

pub async fn undrop(
    admin: &WarehouseAdmin,
    uuid_or_name: &str,
    request: api::RestoreTable,
) -> Result<api::RestoredTable> {
    let listed = match uuid_or_name.parse() {
        Ok(uuid) => last_dropped_with(admin, uuid, &request).await?,
        Err(_) => last_dropped_as(admin, uuid_or_name).await?,
    };
    let (id, dropped) = read_dropped(admin, listed, uuid_or_name).await?;
    let was = dropped.name.clone().unwrap_or_default();
    let namespace = request.namespace.unwrap_or(was.namespace);
    let name = request.name.unwrap_or(was.name);
    let new = admin.any_name(Kind::Table, &namespace, &name).await?;
    new.require_free()?;
    let loaded = admin.catalog.metadata.get(&admin.reader, Kind::Table, &id).await?.loaded;
    let record = inheritance::restored(&admin.reader, &dropped, &new).await?;
    let table = inheritance::take_name(admin, &new, record, Some(&loaded.metadata))?;
    locations::require_encrypted(&table.namespace, &loaded.locations)?;
    let mut change = Change::default();
    let claimed = Claimant::new(admin, &table, State::Live).extend(&[], &loaded.locations, &mut change).await?;
    let table =
        inheritance::take_files(admin, table, &claimed.former_owners, &loaded.metadata, Inherited::Name).await?;
    require_files(admin, &loaded).await?;

    inheritance::store_under_name(&new, &table, &mut change);
    change.delete(&keys::dropped(&id));
    change.delete(&keys::restorable(&was.warehouse, &loaded.head.uuid, &id));
    unschedule(&admin.reader, &JobId::new(dropped.due_ms, id.bytes()), &mut change).await?;
    quota::count_in(&table, &mut change);
    let details = Details::Version(VersionDetails::of(&loaded));
    admin.add_event(Event::new(AdminAction::RestoreTable, table.arn()).with(details), &mut change);
    admin.commit(change, api::RestoredTable { table_uuid: loaded.head.uuid.clone(), namespace, name }).await
}

/// An engine may have purged the table by itself.
async fn require_files(admin: &WarehouseAdmin, loaded: &Loaded) -> Result<()> {
    let store = &admin.connection().await?.store;
    let table = loaded.metadata.table()?;
    let manifest_list = table.current_snapshot_id().and_then(|id| table.snapshot(id)?.manifest_list());
    for path in [loaded.head.metadata_location.as_str()].into_iter().chain(manifest_list) {
        let Some(file) = store.pick(ObjectPath::owned_readings(path, &loaded.locations)).await? else { continue };
        match store.size(&file).await {
            Ok(_) => {}
            Err(StoreError::NotFound(_)) => {
                // If the catalog's own purge has begun meanwhile, that is the answer.
                admin.reader.advance_to_now().await?;
                let message = format!("The table cannot be restored, since its files have gone: {path} is missing");
                return Err(Error::Conflict(message));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
