//! Listings, in name order. A page token is the last name, so paging is stable while others create and drop.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::Kind;
use crate::error::{ApiError, Result, bad_request};
use crate::http::{Call, Reply, json_string, split_levels};
use crate::limits::{DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE};
use crate::state::keys;

pub async fn namespaces(call: &Call) -> Result<Reply> {
    let parent = match call.request.query("parent").filter(|parent| !parent.is_empty()) {
        None => call.decide_on_namespace(&[]).await.map(|_| Vec::new())?,
        Some(text) => parent_named(call, &text).await?,
    };
    let prefix = keys::namespaces_under(&call.warehouse()?.record.name, &parent);
    let before: String = parent.iter().map(|level| json_string(level.as_str()) + ",").collect();
    page(call, &prefix, "namespaces", |name| format!("[{before}{name}]")).await
}

/// Some releases of PyIceberg encode the levels twice, so that reading is tried when the plain one finds nothing.
async fn parent_named(call: &Call, text: &str) -> Result<Vec<iceraft_table_format::Name>> {
    let mut place = call.place(&split_levels(text)).await;
    if place.as_ref().is_err_and(ApiError::is_refusal)
        && let Ok(std::borrow::Cow::Owned(decoded)) = percent_encoding::percent_decode_str(text).decode_utf8()
    {
        place = call
            .place(&split_levels(&decoded))
            .await
            .or_else(|second| if second.is_refusal() { place } else { Err(second) });
    }
    Ok(place?.namespace.levels().to_vec())
}

pub async fn entries(call: &Call) -> Result<Reply> {
    let (place, kind) = (call.place(&call.request.namespace()).await?, call.kind());
    let prefix = keys::entries(&place.warehouse.record.name, &place.namespace, kind);
    let levels = place.namespace.words().iter().map(|level| json_string(level)).collect::<Vec<_>>().join(",");
    let identifier = |name: &str| match kind {
        Kind::Function => format!("[{levels},{name}]"),
        _ => format!(r#"{{"namespace":[{levels}],"name":{name}}}"#),
    };
    page(call, &prefix, "identifiers", identifier).await
}

/// `item` is given each name as a JSON string.
async fn page(call: &Call, prefix: &[u8], field: &str, item: impl Fn(&str) -> String) -> Result<Reply> {
    let size = call.request.number("pageSize")?.unwrap_or(DEFAULT_PAGE_SIZE.into());
    if size == 0 {
        return Err(bad_request!("pageSize must be at least 1"));
    }
    let (after, limit) = match call.request.query("pageToken") {
        None => (Vec::new(), 0),
        Some(token) => {
            let name =
                BASE64_URL_SAFE_NO_PAD.decode(&*token).map_err(|_| bad_request!("pageToken is not one of ours"))?;
            (keys::named(prefix, &name), size.min(MAX_PAGE_SIZE.into()) as u32)
        }
    };
    let page = call.view.list(prefix, &after, limit).await?;
    let names = page.records.iter().map(|record| keys::name_under(prefix, &record.key)).collect::<Result<Vec<_>>>()?;
    let next: Value = json!(names.last().filter(|_| page.more).map(|last| BASE64_URL_SAFE_NO_PAD.encode(last)));
    let items = names.iter().map(|name| item(&json_string(name))).collect::<Vec<_>>().join(",");
    Ok(Reply::json_bytes(format!(r#"{{"{field}":[{items}],"next-page-token":{next}}}"#)))
}
