//! Checking a table's files.

use iceraft_catalog::access::Check;
use iceraft_catalog::{Result, WarehouseTxn};
use iceraft_policy::Action;

use crate::call::Call;
use crate::http::{Reply, Request};

async fn open(txn: &WarehouseTxn, request: &Request) -> Result<Check> {
    Check::open(txn, txn.find(Action::LoadTable, &request.identifier()).await?).await
}

pub async fn files(txn: WarehouseTxn, Call { request, .. }: Call) -> Result<Reply> {
    let mut check = open(&txn, &request).await?;
    if let Some(location) = request.nonempty_query("metadata-location") {
        check = check.of_file(&location).await?;
    }
    Ok(Reply::json(&check.page(request.nonempty_query("pageToken").as_deref()).await?))
}

pub async fn metadata_files(txn: WarehouseTxn, Call { request, .. }: Call) -> Result<Reply> {
    Ok(Reply::json(&open(&txn, &request).await?.metadata_files().await?))
}
