//! Answers a request again whose idempotency key has a receipt.

use std::sync::Arc;

use bytes::Bytes;
use iceraft_proto::Subject;
use iceraft_state_client::CanBeStale;
use iceraft_table_format::{Identifier, ObjectPath};

use crate::access::{Delegation, ShownTable, Snapshots, TableAccess, temporary};
use crate::authorize::WarehouseTxn;
use crate::error::{Error, Result};
use crate::ids::TableId;
use crate::kind::Kind;
use crate::metadata::{Rendered, read_file};
use crate::records::keys;
use crate::txn::Txn;

pub enum Replayed {
    /// The body is JSON, or empty.
    Stored {
        status: u32,
        body: Bytes,
    },
    Table(Box<ShownTable>),
}

/// The answer that this request has had before, if any. It is looked for before any decision, since a request that
/// landed must not be refused because its rights have gone since. `kind` is that of what the answer may show.
pub async fn replay(txn: &Arc<Txn>, kind: Kind, delegation: Delegation) -> Result<Option<Replayed>> {
    let Some(receipt) = txn.earlier_receipt().await? else { return Ok(None) };
    let Some(subject) = &receipt.subject else {
        return Ok(Some(Replayed::Stored { status: receipt.status, body: receipt.body.clone() }));
    };
    let shown = match as_it_is_now(txn, kind, subject, &receipt.body, delegation).await {
        Ok(Some(shown)) => shown,
        Err(error) if error.is_stale() => return Err(error),
        _ if subject.id.is_empty() => staged(&receipt.body),
        // The change has landed, so no answer from here on may say that it has not.
        _ => as_it_was(txn, kind, subject).await.map_err(|error| {
            Error::unknown(format!("it was applied, but its answer cannot be given again: {error}"))
        })?,
    };
    Ok(Some(Replayed::Table(Box::new(shown))))
}

fn staged(metadata: &Bytes) -> ShownTable {
    let metadata = Arc::new(Rendered::new(metadata.clone()));
    ShownTable { metadata_location: None, metadata, storage: None, version_tag: None }
}

/// Newer metadata and keys go only to a caller who may still have them.
async fn as_it_is_now(
    txn: &Arc<Txn>,
    kind: Kind,
    subject: &Subject,
    staged_metadata: &Bytes,
    delegation: Delegation,
) -> Result<Option<ShownTable>> {
    let name = subject.name.clone().unwrap_or_default();
    let txn = WarehouseTxn::enter(txn, &name.warehouse).await?;
    let identifier = Identifier { namespace: name.namespace, name: name.name };
    if subject.id.is_empty() {
        let Some(reach) = temporary::staged(&txn, &identifier, None).await? else { return Ok(None) };
        return Ok(Some(ShownTable { storage: Some(reach.offer(&txn, delegation).await?), ..staged(staged_metadata) }));
    }
    let entity = txn.find(kind.load(), &identifier).await?;
    if *entity.id.bytes() != subject.id {
        Ok(None)
    } else if subject.with_access {
        TableAccess::open(&txn, entity).await?.show(&txn, delegation, Snapshots::All).await.map(Some)
    } else if entity.rights.allows(kind.update()) {
        Ok(Some(
            ShownTable::without_access(&txn.catalog.metadata.get(&txn.reader, kind, &entity.id).await?.loaded).await,
        ))
    } else {
        Ok(None)
    }
}

/// The metadata that the first answer held: from the catalog if it is still current, else from its file.
async fn as_it_was(txn: &Arc<Txn>, kind: Kind, subject: &Subject) -> Result<ShownTable> {
    let id = TableId::stored(&subject.id);
    let head = txn.reader.get(&keys::head(&id)).await?;
    if head.as_ref().is_some_and(|head| head.metadata_location == subject.metadata_location) {
        return Ok(ShownTable::without_access(&txn.catalog.metadata.get(&txn.reader, kind, &id).await?.loaded).await);
    }
    let warehouse = subject.name.as_ref().map_or("", |name| &name.warehouse);
    let connection = WarehouseTxn::enter(txn, warehouse).await?.connection().await?;
    let file = ObjectPath::readings(&subject.metadata_location)?.swap_remove(0);
    let uuid = head.and_then(|head| head.uuid.parse().ok()).unwrap_or_default();
    let (metadata, _charge) =
        read_file(&connection.store, kind, &file, uuid).await?.map_err(|cause| cause.of(&file))?;
    let metadata = Arc::new(Rendered::new(metadata.render()));
    Ok(ShownTable {
        metadata_location: Some(subject.metadata_location.clone()),
        metadata,
        storage: None,
        version_tag: None,
    })
}
