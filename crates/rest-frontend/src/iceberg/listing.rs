//! Listings. A page token is the last name of the page before.

use std::borrow::Cow;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use iceraft_catalog::limits::DEFAULT_PAGE_SIZE;
use iceraft_catalog::tables::{self, NamePage, Paging};
use iceraft_catalog::{Kind, ResolvedNamespace, Result, WarehouseTxn, bad_request, namespaces};
use iceraft_policy::Action;
use percent_encoding::percent_decode_str;
use serde_json::json;

use crate::call::Call;
use crate::http::{Reply, Request, Separator, json_string};

pub async fn namespaces(txn: WarehouseTxn, Call { request, .. }: Call) -> Result<Reply> {
    let parent = match request.nonempty_query("parent") {
        Some(text) => Some(parent_named(&txn, &text, request.separator).await?),
        None => None,
    };
    let page = namespaces::list(&txn, parent.as_ref(), paging(&request)?).await?;
    let levels = parent.as_ref().map(|parent| levels_json(parent) + ",").unwrap_or_default();
    Ok(page_reply(&page, "namespaces", |name| format!("[{levels}{name}]")))
}

/// Some releases of PyIceberg encode the levels twice, so that reading is tried when the plain one finds nothing.
async fn parent_named(txn: &WarehouseTxn, text: &str, separator: Separator) -> Result<ResolvedNamespace> {
    let refusal = match txn.namespace(Action::ListNamespaces, &separator.split(text)).await {
        Err(error) if error.is_refusal() => error,
        result => return result,
    };
    let Ok(Cow::Owned(decoded)) = percent_decode_str(text).decode_utf8() else { return Err(refusal) };
    match txn.namespace(Action::ListNamespaces, &separator.split(&decoded)).await {
        Err(error) if error.is_refusal() => Err(refusal),
        result => result,
    }
}

pub async fn entities(txn: WarehouseTxn, Call { request, kind, .. }: Call) -> Result<Reply> {
    let namespace = txn.namespace(kind.list(), &request.namespace()).await?;
    let page = tables::list(&txn, &namespace, kind, paging(&request)?).await?;
    let levels = levels_json(&namespace);
    Ok(page_reply(&page, "identifiers", |name| match kind {
        Kind::Function => format!("[{levels},{name}]"),
        _ => format!(r#"{{"namespace":[{levels}],"name":{name}}}"#),
    }))
}

fn levels_json(namespace: &ResolvedNamespace) -> String {
    let levels: Vec<_> = namespace.name.levels().iter().map(|level| json_string(level.as_str())).collect();
    levels.join(",")
}

fn paging(request: &Request) -> Result<Paging> {
    let size = match request.number("pageSize")? {
        None => DEFAULT_PAGE_SIZE,
        Some(0) => return Err(bad_request!("pageSize must be at least 1")),
        Some(size) => size.try_into().unwrap_or(u32::MAX),
    };
    let Some(token) = request.query("pageToken") else { return Ok(Paging::Whole) };
    let after = BASE64_URL_SAFE_NO_PAD.decode(&*token).map_err(|_| bad_request!("pageToken is not one of ours"))?;
    Ok(Paging::Page { after, size })
}

/// `item` is given each name as a JSON string.
fn page_reply(page: &NamePage, field: &str, item: impl Fn(&str) -> String) -> Reply {
    let last = page.names.last().filter(|_| page.has_more);
    let next = json!(last.map(|last| BASE64_URL_SAFE_NO_PAD.encode(last)));
    let items: Vec<_> = page.names.iter().map(|name| item(&json_string(name))).collect();
    Reply::json_bytes(format!(r#"{{"{field}":[{}],"next-page-token":{next}}}"#, items.join(",")))
}
