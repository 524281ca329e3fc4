//! Scan planning.

use iceraft_catalog::access::{Late, PlanPage, Scan};
use iceraft_catalog::{Result, WarehouseTxn};
use iceraft_policy::Action;
use iceraft_scan::Page;
use serde::{Deserialize, Serialize};

use super::render::{ClientAccess, StorageCredential};
use crate::call::Call;
use crate::http::{Reply, Request};

/// Planning is done within the request, so a plan has no other status.
const COMPLETED: Option<&str> = Some("completed");

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Answer {
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan_id: Option<String>,
    #[serde(flatten)]
    page: Page,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    plan_tasks: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    storage_credentials: Vec<StorageCredential>,
}

async fn open<'a>(txn: &'a WarehouseTxn, request: &Request) -> Result<Scan<'a>> {
    let table = txn.find(Action::LoadTable, &request.identifier()).await?;
    Scan::open(txn, table).await
}

pub async fn plan(txn: WarehouseTxn, call: Call) -> Result<Reply> {
    let scan = open(&txn, &call.request).await?;
    let page = scan.plan(&call.request.optional_json()?, call.request.delegation()).await?;
    Ok(page_reply(&call, COMPLETED, page))
}

pub async fn result(txn: WarehouseTxn, call: Call) -> Result<Reply> {
    let scan = open(&txn, &call.request).await?;
    let page = scan.first_page_again(call.request.param("plan-id"), call.request.delegation()).await?;
    Ok(page_reply(&call, COMPLETED, page))
}

pub async fn cancel(txn: WarehouseTxn, call: Call) -> Result<Reply> {
    open(&txn, &call.request).await?.cancel(call.request.param("plan-id"))?;
    Ok(Reply::no_content())
}

pub async fn tasks(txn: WarehouseTxn, call: Call) -> Result<Reply> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Fetch {
        plan_task: String,
    }
    let scan = open(&txn, &call.request).await?;
    let Fetch { plan_task } = call.request.json()?;
    // These two follow a page that names another to the end, and neither repeats a POST that got 503.
    let follows_pages = call.request.is_from_pyiceberg() || call.request.is_from_java();
    let late = if follows_pages { Late::NameTheRest } else { Late::Refuse };
    Ok(page_reply(&call, None, scan.further_page(&plan_task, late).await?))
}

fn page_reply(call: &Call, status: Option<&'static str>, planned: PlanPage) -> Reply {
    let PlanPage { plan_id, mut page, plan_tasks, storage } = planned;
    if call.request.is_from_pyiceberg() {
        page.omit_null_partition_values();
    } else {
        page.clear_dropped_partition_values();
    }
    let storage_credentials = storage.map(|access| ClientAccess::new(call, access).credentials).unwrap_or_default();
    Reply::json(&Answer { status, plan_id, page, plan_tasks, storage_credentials })
}
