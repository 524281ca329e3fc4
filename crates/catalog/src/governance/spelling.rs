//! Finds resources that are spelled as elsewhere: `sales.customers` or `lake/sales/customers` as in SQL, or
//! `sales/customers/*` as in S3, where `sales/customers` is meant.
//!
//! Each of those could be a name, so it is a fault only if it names nothing, and the other spelling names something.

use iceraft_policy::RESOURCE_PREFIX;
use iceraft_table_format::{Name, Namespace};

use crate::authorize::WarehouseTxn;
use crate::error::Result;
use crate::kind::Kind;
use crate::records::keys;

const KINDS: [Kind; 3] = [Kind::Table, Kind::View, Kind::Function];

/// What is wrong with a resource's path, or with a pattern for one.
pub(super) async fn fault(txn: &WarehouseTxn, path: &str) -> Result<Option<String>> {
    let meant = what_is_meant(txn, path).await?;
    Ok(meant.map(|meant| {
        format!("the resource {RESOURCE_PREFIX}{path} names nothing: did you mean {RESOURCE_PREFIX}{meant}?")
    }))
}

async fn what_is_meant(txn: &WarehouseTxn, path: &str) -> Result<Option<String>> {
    let segments: Vec<&str> = path.split('/').collect();
    let may_name_warehouse = path.strip_prefix(txn.warehouse_name()).is_some_and(|rest| rest.starts_with(['/', '.']));
    if !path.contains('.') && !path.ends_with("/*") && !may_name_warehouse {
        return Ok(None);
    }
    let mut parent = Vec::new();
    for (index, segment) in segments.iter().enumerate() {
        let (before, after) = (&segments[..index], &segments[index + 1..]);
        if let Some(name) = namespace_in(txn, &parent, segment).await? {
            parent.push(name);
        } else if names_something(txn, &parent, segment).await? {
            // It is no namespace, so nothing lies under it.
            let is_under_a_table = after == ["*"] && !segment.contains(['*', '?']);
            return Ok(is_under_a_table.then(|| segments[..=index].join("/")));
        } else if let Some(respelled) = with_slashes(txn, &parent, segment).await? {
            return Ok(Some([before, &[respelled.as_str()], after].concat().join("/")));
        } else if index == 0 && may_name_warehouse {
            let rest = &path[txn.warehouse_name().len() + 1..];
            let first = rest.split(['/', '.']).next().unwrap_or_default();
            return Ok(names_something(txn, &[], first).await?.then(|| rest.replace('.', "/")));
        } else {
            break;
        }
    }
    Ok(None)
}

/// `text` with slashes for some of its dots, if it then names something in `parent`.
async fn with_slashes(txn: &WarehouseTxn, parent: &[Name], text: &str) -> Result<Option<String>> {
    for (dot, _) in text.match_indices('.') {
        let (first, rest) = (&text[..dot], &text[dot + 1..]);
        let Some(name) = namespace_in(txn, parent, first).await? else { continue };
        let inner = [parent, &[name]].concat();
        if names_something(txn, &inner, rest).await? {
            return Ok(Some(format!("{first}/{rest}")));
        } else if let Some(rest) = Box::pin(with_slashes(txn, &inner, rest)).await? {
            return Ok(Some(format!("{first}/{rest}")));
        }
    }
    Ok(None)
}

async fn namespace_in(txn: &WarehouseTxn, parent: &[Name], text: &str) -> Result<Option<Name>> {
    let Ok(name) = Name::new(text) else { return Ok(None) };
    let key = keys::namespace(txn.warehouse_name(), &[parent, std::slice::from_ref(&name)].concat());
    Ok(txn.reader.get(&key).await?.map(|_| name))
}

/// Whether anything in `parent` has this name or, for a pattern, starts as it does.
async fn names_something(txn: &WarehouseTxn, parent: &[Name], text: &str) -> Result<bool> {
    let start = match text.find(['*', '?']) {
        Some(0) => return Ok(true),
        Some(wildcard) => text[..wildcard].to_owned(),
        None => format!("{text}\0"),
    };
    let warehouse = txn.warehouse_name();
    let mut lists = vec![keys::namespaces_under(warehouse, parent)];
    if let Ok(namespace) = Namespace::new(parent.to_vec()) {
        lists.extend(KINDS.map(|kind| keys::entities(warehouse, &namespace, kind)));
    }
    for list in lists {
        if !txn.reader.keys_unguarded(&[&list, start.as_bytes()].concat(), &[], 1).await?.records.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
