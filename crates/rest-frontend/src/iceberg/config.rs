//! `GET /v1/config`.

use std::sync::Arc;

use iceraft_catalog::{Result, Txn, WarehouseTxn, access, bad_request};
use serde_json::json;

use crate::call::Call;
use crate::http::Reply;
use crate::limits::IDEMPOTENCY_KEY_LIFETIME;

pub async fn get(txn: Arc<Txn>, Call { app, request, .. }: Call) -> Result<Reply> {
    let Some(name) = request.nonempty_query("warehouse") else {
        return Err(bad_request!(
            "the warehouse parameter is required: set the client's `warehouse` to a warehouse's name"
        ));
    };
    if name.contains(":/") {
        return Err(bad_request!(
            "warehouse must be a warehouse's name, such as analytics, not a location such as {name}"
        ));
    }
    let txn = WarehouseTxn::enter(&txn, &name).await?;
    // PyIceberg takes the planning mode only from here, and not from a table.
    let client = access::client_defaults(&txn, request.is_from_pyiceberg()).await?;
    let mut defaults = json!({"warehouse": client.location});
    if client.plans_on_server {
        defaults["scan-planning-mode"] = "server".into();
    }
    let mut overrides = json!({"prefix": format!("ws/{}", txn.warehouse_name())});
    if let Some(separator) = request.separator.advertised() {
        overrides["namespace-separator"] = separator.into();
    }
    Ok(Reply::json(&json!({
        "defaults": defaults,
        "overrides": overrides,
        "endpoints": app.endpoints,
        "idempotency-key-lifetime": IDEMPOTENCY_KEY_LIFETIME,
    })))
}
