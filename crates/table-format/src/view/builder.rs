//! Applies one commit's changes to a copy of a view, and expires its old versions.

use std::collections::BTreeSet;

use super::document::{Document, LogEntry, ViewVersion};
use crate::error::{ensure, invalid};
use crate::ids::{next_id, resolve};
use crate::properties::integer;
use crate::{Error, Schema, Unknown};

const HISTORY_SIZE: &str = "version.history.num-entries";
const DEFAULT_HISTORY_SIZE: i32 = 10;
const DROP_DIALECT_ALLOWED: &str = "replace.drop-dialect.allowed";

pub(super) struct Builder {
    pub view: Document,
    /// Those of the version that was current before the commit.
    dialects: BTreeSet<String>,
    added_versions: BTreeSet<i32>,
    last_schema: Option<i32>,
    last_version: Option<i32>,
    /// A commit logs only the version that it ends on.
    entry: Option<LogEntry>,
}

impl Builder {
    pub(super) fn new(view: Document) -> Result<Builder, Error> {
        let dialects = view.version(view.current_version_id).map(ViewVersion::dialects).transpose()?;
        Ok(Builder {
            view,
            dialects: dialects.unwrap_or_default(),
            added_versions: BTreeSet::new(),
            last_schema: None,
            last_version: None,
            entry: None,
        })
    }

    pub(super) fn add_schema(&mut self, schema: &Schema) -> Result<(), Error> {
        let schema = &schema.admitted()?;
        let schemas = &mut self.view.schemas;
        let equal = schemas.iter().find(|old| old.same_as(schema)).map(|old| old.schema_id);
        self.last_schema = equal;
        if equal.is_none() {
            let schema_id = next_id(schemas.iter().map(|old| old.schema_id), 0)?;
            schemas.push(Schema { schema_id, ..schema.clone() });
            self.last_schema = Some(schema_id);
        }
        Ok(())
    }

    pub(super) fn add_version(&mut self, version: &ViewVersion) -> Result<(), Error> {
        let schema_id = resolve(version.schema_id, self.last_schema, "schema")?;
        let known = self.view.schemas.iter().any(|schema| schema.schema_id == schema_id);
        ensure!(known, "Cannot add version with unknown schema: {schema_id}");
        ensure!(!version.representations.is_empty(), "Cannot add a version without representations");
        version.dialects()?;
        ensure!(
            version.default_namespace.iter().all(|level| !level.contains('\0')),
            "default-namespace cannot hold a NUL"
        );
        let version = ViewVersion { schema_id, ..version.clone() };
        let versions = &mut self.view.versions;
        let equal = versions.iter().find(|old| old.same_as(&version)).map(|old| old.version_id);
        self.last_version = equal;
        if equal.is_none() {
            let version_id = next_id(versions.iter().map(|old| old.version_id), version.version_id.max(0))?;
            versions.push(ViewVersion { version_id, ..version });
            self.added_versions.insert(version_id);
            self.last_version = Some(version_id);
        }
        Ok(())
    }

    pub(super) fn set_current_version(&mut self, id: i32, now_ms: i64) -> Result<(), Error> {
        let version_id = resolve(id, self.last_version, "version")?;
        let version = self
            .view
            .version(version_id)
            .ok_or_else(|| invalid!("Cannot set current version to unknown version: {version_id}"))?;
        let timestamp_ms = if self.added_versions.contains(&version_id) { version.timestamp_ms } else { now_ms };
        if self.view.current_version_id != version_id {
            self.view.current_version_id = version_id;
            self.entry = Some(LogEntry { timestamp_ms, version_id, unknown: Unknown::new() });
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Document, Error> {
        let Builder { mut view, dialects: before, added_versions: mut needed, entry, .. } = self;
        view.log.extend(entry);

        let after = view.current_version()?.dialects()?;
        let may_drop = view.properties.get(DROP_DIALECT_ALLOWED).is_some_and(|text| text.eq_ignore_ascii_case("true"));
        ensure!(
            may_drop || before.is_subset(&after),
            "Cannot replace view due to loss of view dialects ({DROP_DIALECT_ALLOWED}=false): \
             previous dialects: {before:?}, new dialects: {after:?}"
        );

        let size = integer(&view.properties, HISTORY_SIZE)?.unwrap_or(DEFAULT_HISTORY_SIZE);
        ensure!(size > 0, "{HISTORY_SIZE} must be positive but was {size}");
        needed.insert(view.current_version_id);
        expire(&mut view, needed.len().max(usize::try_from(size).unwrap_or(usize::MAX)));
        Ok(view)
    }
}

/// Keeps `count` versions: the current one and those with the highest ids.
fn expire(view: &mut Document, count: usize) {
    if view.versions.len() <= count {
        return;
    }
    let current = view.current_version_id;
    let others: BTreeSet<i32> = view.versions.iter().map(|old| old.version_id).filter(|id| *id != current).collect();
    let kept: BTreeSet<i32> = std::iter::once(current).chain(others.into_iter().rev()).take(count).collect();
    view.versions.retain(|version| kept.contains(&version.version_id));
    if let Some(last_gone) = view.log.iter().rposition(|entry| !kept.contains(&entry.version_id)) {
        view.log.drain(..=last_gone);
    }
}
