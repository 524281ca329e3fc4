//! A transaction inside one warehouse, whose policies decide all that it does.

use std::ops::Deref;
use std::sync::Arc;

use iceraft_policy::Action;
use iceraft_proto::warehouse::Phase;
use iceraft_state_client::Change;
use iceraft_table_format::{Name, WarehouseName};

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::records::{NamespaceRecord, Warehouse, keys};
use crate::rights::{Resource, Rights, Verdict};
use crate::txn::Txn;

#[derive(Clone)]
pub struct WarehouseTxn {
    txn: Arc<Txn>,
    pub(crate) warehouse: Arc<Warehouse>,
}

impl Deref for WarehouseTxn {
    type Target = Txn;

    fn deref(&self) -> &Txn {
        &self.txn
    }
}

fn is_open_to(txn: &Txn, warehouse: &Warehouse) -> bool {
    warehouse.record.phase() == Phase::Ready && txn.actor.sees(warehouse.tenant())
}

impl WarehouseTxn {
    /// Another tenant's warehouse is answered exactly as an unknown one.
    pub async fn enter(txn: &Arc<Txn>, name: &str) -> Result<Self> {
        let missing = || Error::NoSuchWarehouse(name.into());
        WarehouseName::new(name).map_err(|_| missing())?;
        match txn.reader.get(&keys::warehouse(name)).await? {
            Some(warehouse) if is_open_to(txn, &warehouse) => Ok(Self { txn: txn.clone(), warehouse }),
            _ => Err(missing()),
        }
    }

    /// Every warehouse that the caller can enter. They do not guard the transaction.
    pub(crate) async fn enter_all(txn: &Arc<Txn>) -> Result<Vec<Self>> {
        let all = txn.reader.listing_unguarded::<Warehouse>(keys::WAREHOUSES).await?;
        let open = all.iter().filter(|warehouse| is_open_to(txn, warehouse));
        Ok(open.map(|warehouse| Self { txn: txn.clone(), warehouse: warehouse.clone() }).collect())
    }

    pub(crate) async fn connection(&self) -> Result<Arc<Connection>> {
        self.catalog.store(&self.reader, &self.warehouse.store()).await
    }

    pub fn warehouse_name(&self) -> &str {
        self.warehouse.name()
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.actor.administers(self.warehouse.tenant())
    }

    pub(crate) fn add_event(&self, event: Event, change: &mut Change) {
        self.txn.add_event(event.in_warehouse(&self.warehouse), change);
    }

    /// Those levels of a namespace that exist, from the outermost.
    pub(crate) async fn levels(&self, names: &[Name]) -> Result<Vec<Arc<NamespaceRecord>>> {
        let keys: Vec<_> =
            (1..=names.len()).map(|depth| keys::namespace(self.warehouse_name(), &names[..depth])).collect();
        Ok(self.reader.get_all(&keys).await?.into_iter().map_while(|level| level).collect())
    }

    /// A namespace, or with no words the catalog itself.
    pub(crate) fn resource<'a>(&'a self, namespace: &'a [String], levels: &'a [Arc<NamespaceRecord>]) -> Resource<'a> {
        Resource { warehouse: &self.warehouse, namespace, levels, name: None, record: None }
    }

    pub(crate) fn rights(&self, resource: Resource<'_>) -> Rights {
        Rights::decide(self.asker(), resource)
    }

    pub(crate) fn require(&self, rights: &Rights, action: Action) -> Result<()> {
        if rights.allows(action) {
            return Ok(());
        }
        let reason = match rights.verdict(action) {
            Verdict::Deny(statement) => format!("denied by {statement}"),
            _ => "no policy allows it".into(),
        };
        Err(self.refuse(action.as_str(), &rights.arn(), &reason))
    }

    pub(crate) fn require_no_deny(&self, rights: &Rights, action: Action) -> Result<()> {
        if rights.denies(action) { self.require(rights, action) } else { Ok(()) }
    }

    /// Requires all that a call for this action needs.
    pub(crate) fn require_call(&self, rights: &Rights, action: Action) -> Result<()> {
        rights.first_refused(action).map_or(Ok(()), |refused| self.require(rights, refused))
    }
}
