//! Reading the change feed. Events are written by the command that makes the change, so none is lost or doubled.

use iceraft_api as api;
use iceraft_proto::{Event, Housekeeping};
use iceraft_state_client::Reader;

use crate::authorize::TenantAdmin;
use crate::error::{Error, Result};
use crate::identity::lookup;
use crate::time::rfc3339;

/// The revision after which only new events come.
pub fn now(admin: &TenantAdmin) -> u64 {
    admin.reader.revision().0
}

/// Whether anything has happened after that revision. If the caller's own rights have changed, it starts again.
pub async fn has_moved_past(admin: &TenantAdmin, revision: u64) -> Result<bool> {
    admin.reader.advance_to_now().await?;
    Ok(now(admin) > revision)
}

/// The events that the caller may see, after a revision or from the oldest that is kept.
pub async fn page(admin: &TenantAdmin, after: Option<u64>, warehouse: Option<&str>) -> Result<api::EventPage> {
    let reader = &admin.reader;
    let tenant = lookup::tenant(admin, admin.actor.tenant()).await?;
    let run = admin.catalog.event_tail.after(reader, after.unwrap_or(0)).await?;
    if let Some(after) = after {
        require_nothing_missed(reader, &run.kept, after)?;
    }
    let mut events = Vec::new();
    for batch in &run.batches {
        for event in &batch.events {
            let is_own = event.tenant == tenant.name && batch.revision > tenant.created_after;
            if (is_own || admin.actor.is_catalog_admin()) && warehouse.is_none_or(|only| only == event.warehouse) {
                events.push(shown(batch.revision, event.clone())?);
            }
        }
    }
    Ok(api::EventPage { events, next: run.through, more: run.more })
}

fn require_nothing_missed(reader: &Reader, kept: &Housekeeping, after: u64) -> Result<()> {
    let gap = kept.breaks.iter().find(|gap| gap.last_revision < after && after < gap.first_revision);
    let reason = if after < kept.expired_event {
        format!("Events up to revision {} are no longer kept", kept.expired_event)
    } else if let Some(gap) = gap {
        format!("The cluster was restored to revision {}: the changes after that are lost", gap.last_revision)
    } else if after > reader.revision().0 {
        format!("This cluster has not reached revision {after}, so that is of another")
    } else {
        return Ok(());
    };
    Err(Error::Gone(reason))
}

fn shown(revision: u64, event: Event) -> Result<api::Event> {
    let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
    let details = unless_empty(event.details).map(|json| serde_json::from_str(&json)).transpose();
    Ok(api::Event {
        revision,
        time: rfc3339(event.time_ms),
        principal: unless_empty(event.principal),
        action: event.action,
        tenant: unless_empty(event.tenant),
        warehouse: unless_empty(event.warehouse),
        resource: unless_empty(event.resource),
        request_id: unless_empty(event.request_id),
        details: details.map_err(Error::unreadable)?.unwrap_or_default(),
    })
}
