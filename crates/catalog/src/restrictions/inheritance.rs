//! Restrictions (data filters, Denies and tags) stay with a table, with its name, and with its files.
//!
//! A rebuild shows all three. `orders` has a filter. It is renamed to `backup`, and takes the filter along, while a copy
//! waits on the name. `orders_new` is renamed to `orders`, and gets that copy. `backup` is dropped, and whoever
//! registers its files gets the filter from the record of the drop. Allows are never inherited.

use std::collections::BTreeMap;
use std::sync::Arc;

use iceraft_data_filter::Inherited;
use iceraft_policy::{PolicyError, Selection, Statements, Target};
use iceraft_proto::{self as pb, CLIENT_LEVEL_INHERITANCE, Dropped};
use iceraft_state_client::{Change, Key, Reader, Stored};
use iceraft_table_format::Namespace;
use prost::Message;

use super::moving_filters;
use crate::authorize::{Entity, NewName, ResolvedNamespace, WarehouseTxn};
use crate::error::{Error, Result};
use crate::kind::Kind;
use crate::limits::MAX_SETTINGS_BYTES;
use crate::metadata::Metadata;
use crate::records::grants::Terms;
use crate::records::{NamespaceRecord, StoredPolicy, Warehouse, keys, setting, stored_policy};

type Tags = BTreeMap<String, String>;

/// Where a table stands or stood, with the rules above it.
struct Position {
    warehouse: String,
    namespace: Vec<String>,
    name: String,
    catalog: Option<Arc<Warehouse>>,
    levels: Vec<Arc<NamespaceRecord>>,
}

impl Position {
    fn new(namespace: &ResolvedNamespace, name: &str) -> Self {
        Self {
            warehouse: namespace.warehouse.name().into(),
            namespace: namespace.words().to_vec(),
            name: name.into(),
            catalog: Some(namespace.warehouse.clone()),
            levels: namespace.levels.clone(),
        }
    }

    /// With the rules that its namespaces had at the drop, and the filters that they have got since.
    async fn of_dropped(reader: &Reader, dropped: &Dropped) -> Result<Self> {
        let pb::FullName { warehouse, namespace, name } = dropped.name.clone().unwrap_or_default();
        let catalog = reader.get(&keys::warehouse(&warehouse)).await?;
        let mut levels = Vec::new();
        for (index, mut level) in dropped.levels.iter().cloned().enumerate() {
            let path = Namespace::parse(namespace.iter().take(index + 1))?;
            let today = [keys::namespace(&warehouse, path.levels()), keys::waiting_namespace(&warehouse, &path)];
            for now in reader.get_all(&today).await?.into_iter().flatten() {
                level.filters.retain(|then| now.record.filters.iter().all(|filter| filter.id != then.id));
                level.filters.extend(now.record.filters.iter().cloned());
            }
            levels.push(Arc::new(NamespaceRecord::parse(level)?));
        }
        Ok(Self { warehouse, namespace, name, catalog, levels })
    }

    /// A namespace that is also above `now` counts with its rules of today.
    fn seen_from(mut self, now: &Self) -> Self {
        for index in 0..self.levels.len() {
            if self.shares(now, index + 1) {
                self.levels[index] = now.levels[index].clone();
            }
        }
        self
    }

    /// Whether both lie in one warehouse, and in one namespace of this depth.
    fn shares(&self, other: &Self, depth: usize) -> bool {
        let prefix = self.namespace.get(..depth);
        self.warehouse == other.warehouse && prefix.is_some() && prefix == other.namespace.get(..depth)
    }

    fn target(&self, own_tags: &Tags) -> Target {
        let tags = self.levels.iter().flat_map(|level| &level.tags).chain(own_tags);
        Target {
            namespace: self.namespace.join("/"),
            name: self.name.clone(),
            tags: tags.map(|(key, value)| (key.clone(), value.clone())).collect(),
        }
    }

    /// The catalog's, and then each level's, parsed and as text.
    fn policies(&self) -> impl Iterator<Item = (&StoredPolicy, &str)> {
        let of_catalog = self.catalog.as_ref().map(|catalog| (&catalog.policy, catalog.record.policy.as_str()));
        let of_levels = self.levels.iter().map(|level| (&level.policy, level.policy_text().unwrap_or_default()));
        std::iter::once(of_catalog.unwrap_or((&None, ""))).chain(of_levels)
    }
}

/// True of a policy that this release cannot read.
fn has_deny_to_carry(policy: &StoredPolicy, before: &Target, after: Option<&Target>) -> bool {
    policy.as_ref().is_some_and(|read| read.as_ref().map_or(true, |policy| policy.has_deny_to_carry(before, after)))
}

fn cannot_carry(cause: impl std::fmt::Display) -> Error {
    Error::Conflict(format!(
        "Restrictions cannot be carried over, so nothing was changed: {cause}. An administrator must remove some first"
    ))
}

fn statements(text: &str) -> Result<Statements> {
    Statements::parse(text).map_err(cannot_carry)
}

/// A policy that this release cannot read refuses everything, and is kept whole.
fn denies_of(policy: &str) -> String {
    let denies: Result<String, PolicyError> = Statements::parse(policy).and_then(|all| all.denies().into_text());
    denies.unwrap_or_else(|_| policy.to_owned())
}

/// Changes a table's own `policy` so that the Denies which held on it at one position and set of tags hold at another.
fn keep_denies(
    policy: &mut Statements,
    (from, old_tags): (&Position, &Tags),
    (to, new_tags): (&Position, &Tags),
    selection: Selection,
) -> Result<()> {
    let before = from.target(old_tags);
    let after = to.target(new_tags);
    policy.follow(&before, &after);
    for (depth, (parsed, text)) in from.policies().enumerate() {
        let stays_above = from.shares(to, depth);
        if !has_deny_to_carry(parsed, &before, stays_above.then_some(&after)) {
            continue;
        }
        let mut above = statements(text)?;
        if stays_above {
            above = above.not_denying(&after);
        }
        policy.add(above.held(&before, &after, selection));
    }
    Ok(())
}

/// A table and a view take each other's names, and a Deny of loading the one must stop the loading of the other.
fn convert(denies: &mut Statements, from: Kind, to: Kind) {
    if from != to {
        denies.extend_actions(&[
            (from.create(), to.create()),
            (from.load(), to.load()),
            (from.update(), to.update()),
            (from.rename(), to.rename()),
            (from.remove(), to.remove()),
        ]);
    }
}

fn inherit_tag(record: &mut pb::Entity, key: &str, value: &str) {
    let replaced = record.tags.insert(key.into(), value.into());
    if replaced.as_deref() != Some(value) && !record.inherited_tags.iter().any(|known| known == key) {
        record.inherited_tags.push(key.into());
    }
}

/// Gives a table the tags that it had through its namespaces, where its new ones say nothing.
fn keep_namespace_tags(record: &mut pb::Entity, from: &Position, to: &Position) {
    let present = to.target(&record.tags).tags;
    for (key, value) in from.target(&Tags::new()).tags.iter().filter(|(key, _)| !present.contains_key(*key)) {
        inherit_tag(record, key, value);
    }
}

/// Gives a table the filters of the namespaces that it leaves.
fn keep_namespace_filters(record: &mut pb::Entity, from: &Position, to: &Position) {
    let left = (0..from.levels.len()).filter(|index| !from.shares(to, index + 1));
    let own = |filter: &pb::DataFilter| pb::DataFilter { id: uuid::Uuid::new_v4().to_string(), ..filter.clone() };
    let filters: Vec<_> = left.flat_map(|index| &from.levels[index].record.filters).map(own).collect();
    moving_filters::inherit(&mut record.filters, &filters, None, Inherited::Name);
}

fn finished(mut record: pb::Entity, policy: Statements) -> Result<pb::Entity> {
    record.policy = policy.into_text().map_err(cannot_carry)?;
    if record.encoded_len() > MAX_SETTINGS_BYTES {
        return Err(cannot_carry(format!("they would take more than {MAX_SETTINGS_BYTES} bytes")));
    }
    Ok(record)
}

fn put_waiting<T: Stored>(key: &Key<T>, waiting: &T::Wire, change: &mut Change) {
    change.put(key, waiting);
    change.require_client_level(CLIENT_LEVEL_INHERITANCE);
}

/// Writes a table's, view's or function's own record.
pub(crate) fn put_record(entity: &Entity, change: &mut Change) {
    let record = entity.record();
    change.put(&entity.key(), record);
    entity.indexed().update(&Terms::default(), &Terms::of_entity(&entity.stored), change);
    if !record.inherited_tags.is_empty() || record.filters.iter().any(|filter| filter.bound.is_empty()) {
        change.require_client_level(CLIENT_LEVEL_INHERITANCE);
    }
}

/// Removes a table or view from its name, and leaves a copy of its restrictions there. `metadata` is needed if there
/// are filters.
pub(crate) fn leave_name(entity: &Entity, metadata: Option<&Metadata>, change: &mut Change) {
    change.delete(&entity.key());
    entity.indexed().update(&Terms::of_entity(&entity.stored), &Terms::default(), change);
    let record = entity.record();
    let waiting = pb::Entity {
        policy: denies_of(&record.policy),
        tags: record.tags.clone(),
        filters: moving_filters::leaving(&record.filters, metadata),
        ..pb::Entity::default()
    };
    if waiting != pb::Entity::default() {
        let waiting = pb::Entity { left_by_view: entity.kind == Kind::View, ..waiting };
        put_waiting(&entity.namespace.waiting_key(&entity.name), &waiting, change);
    }
}

/// What the name stands for once `record` has taken it, with all that waited there. Without `metadata`, filters are left
/// unbound.
pub(crate) fn take_name(
    txn: &WarehouseTxn,
    new: &NewName,
    mut record: pb::Entity,
    metadata: Option<&Metadata>,
) -> Result<Entity> {
    let Some(waiting) = &new.waiting else { return new.with_record(txn, record) };
    let waiting = &waiting.record;
    let mut policy = statements(&record.policy)?;
    let own_tags = record.tags.clone();
    for (key, value) in &waiting.tags {
        inherit_tag(&mut record, key, value);
    }
    if own_tags.iter().any(|(key, value)| record.tags[key] != *value) {
        let here = Position::new(&new.namespace, new.name.as_str());
        keep_denies(&mut policy, (&here, &own_tags), (&here, &record.tags), Selection::All)?;
    }
    let mut denies = statements(&waiting.policy)?;
    convert(&mut denies, if waiting.left_by_view { Kind::View } else { Kind::Table }, new.kind);
    policy.add(denies);
    moving_filters::inherit(&mut record.filters, &waiting.filters, metadata, Inherited::Name);
    new.with_record(txn, finished(record, policy)?)
}

/// Stores what [`take_name`] has made.
pub(crate) fn store_under_name(new: &NewName, entity: &Entity, change: &mut Change) {
    put_record(entity, change);
    if new.waiting.is_some() {
        change.delete(&new.namespace.waiting_key(&new.name));
    }
}

/// A table's own rules as they must be after a rename.
pub(crate) fn renamed(old: &Entity, to: &NewName) -> Result<pb::Entity> {
    let from = Position::new(&old.namespace, old.name.as_str());
    moved(old.kind, old.record().clone(), &from, &Position::new(&to.namespace, to.name.as_str()))
}

/// The same for a dropped table that gets a name again.
pub(crate) async fn restored(reader: &Reader, dropped: &Dropped, to: &NewName) -> Result<pb::Entity> {
    let (to_kind, to) = (to.kind, Position::new(&to.namespace, to.name.as_str()));
    let from = Position::of_dropped(reader, dropped).await?.seen_from(&to);
    moved(to_kind, dropped.entity.clone().unwrap_or_default(), &from, &to)
}

fn moved(kind: Kind, mut record: pb::Entity, from: &Position, to: &Position) -> Result<pb::Entity> {
    if kind == Kind::Table {
        keep_namespace_filters(&mut record, from, to);
    }
    let old_tags = record.tags.clone();
    keep_namespace_tags(&mut record, from, to);
    // Within its namespace, a table may outgrow a Deny on a kind of name, as a rebuild's temporary table must.
    let selection = if from.namespace == to.namespace { Selection::ByName } else { Selection::All };
    let mut policy = statements(&record.policy)?;
    keep_denies(&mut policy, (from, &old_tags), (to, &record.tags), selection)?;
    finished(record, policy)
}

/// `entity` with every restriction of the dropped tables whose files it now reaches.
pub(crate) async fn take_files(
    txn: &WarehouseTxn,
    mut entity: Entity,
    former_owners: &[Arc<Dropped>],
    metadata: &Metadata,
    inherited: Inherited,
) -> Result<Entity> {
    for dropped in former_owners {
        let here = Position::new(&entity.namespace, entity.name.as_str());
        let then = Position::of_dropped(&txn.reader, dropped).await?.seen_from(&here);
        let old = dropped.entity.clone().unwrap_or_default();
        let mut record = entity.record().clone();
        for (key, value) in old.tags.iter().filter(|(key, _)| !entity.record().tags.contains_key(*key)) {
            inherit_tag(&mut record, key, value);
        }
        keep_namespace_tags(&mut record, &then, &here);
        if !dropped.is_view {
            keep_namespace_filters(&mut record, &then, &here);
        }

        let mut denies = statements(&old.policy)?.denies();
        keep_denies(&mut denies, (&then, &old.tags), (&here, &record.tags), Selection::All)?;
        convert(&mut denies, if dropped.is_view { Kind::View } else { Kind::Table }, entity.kind);
        let mut policy = statements(&record.policy)?;
        policy.add(denies);
        moving_filters::inherit(&mut record.filters, &moving_filters::of_dropped(dropped), Some(metadata), inherited);
        entity = entity.with_record(txn, finished(record, policy)?)?;
    }
    Ok(entity)
}

/// Whether whoever takes a dropped table's files would inherit anything.
pub(crate) async fn has_restrictions(reader: &Reader, dropped: &Dropped) -> Result<bool> {
    let then = Position::of_dropped(reader, dropped).await?;
    let record = dropped.entity.clone().unwrap_or_default();
    let target = then.target(&record.tags);
    let own = stored_policy(&record.policy);
    let mut policies = then.policies().map(|(parsed, _)| parsed).chain([&own]);
    let is_denied = policies.any(|policy| has_deny_to_carry(policy, &target, None));
    let has_filters_above = !dropped.is_view && then.levels.iter().any(|level| !level.record.filters.is_empty());
    Ok(is_denied || has_filters_above || !record.filters.is_empty() || !target.tags.is_empty())
}

/// Leaves a dropped namespace's Denies, tags, filters, quota and encryption rule on its name.
pub(crate) fn leave_namespace(namespace: &ResolvedNamespace, change: &mut Change) {
    let level = namespace.own_level();
    let stays = |name: &str| match name {
        // New tables must go under the encryption rule's prefix, which this may be needed for.
        setting::LOCATION => level.required_prefix.is_some(),
        setting::PROTECTED => false,
        _ => name.starts_with(setting::PREFIX) && !name.starts_with(setting::ROLE),
    };
    let mut waiting = level.record.clone();
    waiting.properties.retain(|name, _| stays(name));
    if let Some(policy) = waiting.properties.remove(setting::POLICY) {
        let denies = denies_of(&policy);
        if !denies.is_empty() {
            waiting.properties.insert(setting::POLICY.into(), denies);
        }
    }
    if waiting != pb::Namespace::default() {
        put_waiting(&keys::waiting_namespace(namespace.warehouse.name(), &namespace.name), &waiting, change);
    }
}

/// A new namespace with what waited on its name. A setting that an administrator gives it wins, but no Deny is lost.
pub(crate) async fn take_namespace(
    txn: &WarehouseTxn,
    name: &Namespace,
    given: NamespaceRecord,
    change: &mut Change,
) -> Result<NamespaceRecord> {
    let key = keys::waiting_namespace(txn.warehouse_name(), name);
    let Some(waiting) = txn.reader.get(&key).await? else { return Ok(given) };
    let mut merged = waiting.record.clone();
    merged.properties.extend(given.record.properties.clone());
    if let (Some(own), Some(denies)) = (given.policy_text(), waiting.policy_text()) {
        let mut policy = statements(own)?;
        policy.add(statements(denies)?);
        merged.properties.insert(setting::POLICY.into(), policy.into_text().map_err(cannot_carry)?);
    }
    change.delete(&key);
    NamespaceRecord::parse(merged)
}
