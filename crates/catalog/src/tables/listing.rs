//! Listings, in name order. A page goes on after a name, so paging is stable while others create and drop.

use iceraft_proto::Record;
use iceraft_state_client::Reader;

use crate::authorize::{ResolvedNamespace, WarehouseTxn};
use crate::error::Result;
use crate::kind::Kind;
use crate::limits::MAX_PAGE_SIZE;
use crate::records::keys;

pub enum Paging {
    Whole,
    /// `after` is the last name of the page before, and empty for the first.
    Page {
        after: Vec<u8>,
        size: u32,
    },
}

pub struct NamePage {
    pub names: Vec<String>,
    pub has_more: bool,
}

pub async fn list(txn: &WarehouseTxn, namespace: &ResolvedNamespace, kind: Kind, paging: Paging) -> Result<NamePage> {
    txn.require_on_namespace(namespace, kind.list())?;
    names_under(&txn.reader, &keys::entities(txn.warehouse_name(), &namespace.name, kind), paging).await
}

pub(crate) async fn names_under(reader: &Reader, prefix: &[u8], paging: Paging) -> Result<NamePage> {
    let names = |records: &[Record]| {
        records.iter().map(|record| keys::name_under(prefix, &record.key).map(String::from)).collect::<Result<_>>()
    };
    match paging {
        Paging::Whole => {
            Ok(NamePage { names: names(&reader.scan_keys_unguarded(prefix).await?.records)?, has_more: false })
        }
        Paging::Page { after, size } => {
            let page =
                reader.keys_unguarded(prefix, &keys::named(prefix, &after), size.clamp(1, MAX_PAGE_SIZE)).await?;
            Ok(NamePage { names: names(&page.records)?, has_more: page.more })
        }
    }
}
