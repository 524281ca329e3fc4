//! A table's or a view's metadata, and a commit to either, behind one face.

use std::collections::BTreeMap;
use std::sync::Arc;

use iceraft_state_client::long_scan_weight;
use iceraft_table_format::{
    Error as FormatError, Location, Part, TableCommit, TableMetadata, ViewCommit, ViewMetadata, write_locations,
};
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::kind::Kind;

/// A record's key without its member's name, and its value's framing.
const KEY_BYTES: usize = 64;

/// A view is small, and is stored whole as this one part.
const VIEW_PART: &[u8] = b"view";

#[derive(Clone)]
pub(crate) enum Metadata {
    Table(Arc<TableMetadata>),
    View(Arc<ViewMetadata>),
}

impl From<TableMetadata> for Metadata {
    fn from(table: TableMetadata) -> Self {
        Self::Table(Arc::new(table))
    }
}

impl From<ViewMetadata> for Metadata {
    fn from(view: ViewMetadata) -> Self {
        Self::View(Arc::new(view))
    }
}

impl Metadata {
    /// `spare_uuid` is for a table so old that it has none.
    pub fn parse(kind: Kind, file: &[u8], spare_uuid: Uuid) -> Result<Self, FormatError> {
        if kind == Kind::View {
            ViewMetadata::parse(file).map(Self::from)
        } else {
            TableMetadata::parse_adopting(file, spare_uuid).map(Self::from)
        }
    }

    /// From all the parts, or from `base` and those that changed since.
    pub fn from_parts(kind: Kind, base: Option<&Self>, mut parts: Vec<Part>) -> Result<Self> {
        if kind == Kind::Table {
            let base = base.map(Self::table).transpose()?.map(Arc::as_ref);
            return TableMetadata::from_parts(base, parts).map(Self::from).map_err(Error::unreadable);
        }
        match parts.pop().and_then(|part| part.value) {
            Some(file) => ViewMetadata::from_stored(&file).map(Self::from).map_err(Error::unreadable),
            None => base.cloned().ok_or_else(|| Error::unreadable("a view has no metadata")),
        }
    }

    pub fn changes_since(&self, base: Option<&Self>) -> Vec<Part> {
        match self {
            Self::Table(table) => table.changes_since(base.and_then(|base| base.table().ok()).map(Arc::as_ref)),
            Self::View(view) => vec![Part { key: VIEW_PART.into(), value: Some(view.render().into()) }],
        }
    }

    pub fn table(&self) -> Result<&Arc<TableMetadata>> {
        match self {
            Self::Table(table) => Ok(table),
            Self::View(_) => Err(Error::unreadable("a view stands where a table should")),
        }
    }

    pub fn render(&self) -> Vec<u8> {
        match self {
            Self::Table(table) => table.render(),
            Self::View(view) => view.render(),
        }
    }

    /// About the length of [`Self::render`].
    pub fn size(&self) -> usize {
        match self {
            Self::Table(table) => table.rendered_len_hint(),
            Self::View(view) => view.render().len(),
        }
    }

    /// About the bytes that it takes in memory beyond its `size`.
    pub fn parsed_overhead(&self, size: usize) -> usize {
        match self {
            Self::Table(table) => table.parsed_overhead(),
            Self::View(_) => 3 * size,
        }
    }

    /// At most what reading its records from the leader takes, if it has `size` bytes.
    pub fn reading_weight(&self, size: usize) -> usize {
        let (records, names) = self.table().map_or((1, 0), |table| table.members());
        long_scan_weight(records, size + names + records * KEY_BYTES)
    }

    pub fn uuid(&self) -> Uuid {
        match self {
            Self::Table(table) => table.uuid(),
            Self::View(view) => view.uuid(),
        }
    }

    pub fn location(&self) -> &str {
        match self {
            Self::Table(table) => table.location(),
            Self::View(view) => view.location(),
        }
    }

    pub fn properties(&self) -> &BTreeMap<String, String> {
        match self {
            Self::Table(table) => table.properties(),
            Self::View(view) => view.properties(),
        }
    }

    /// Whether a property has this value, in any letter case.
    pub fn says(&self, property: &str, value: &str) -> bool {
        self.properties().get(property).is_some_and(|actual| actual.trim().eq_ignore_ascii_case(value))
    }

    pub fn write_locations(&self) -> Result<Vec<Location>> {
        Ok(write_locations(self.location(), self.properties())?)
    }
}

pub enum Commit {
    Table(TableCommit),
    View(ViewCommit),
}

impl Commit {
    pub(crate) fn is_replay_on(&self, base: &Metadata) -> bool {
        matches!((self, base), (Self::Table(commit), Metadata::Table(table)) if commit.is_replay_on(table))
    }

    /// Checks the requirements and applies the updates. `None` if nothing changes.
    pub(crate) fn apply(&self, base: &Metadata, now_ms: i64) -> Result<Option<Metadata>> {
        match (self, base) {
            (Self::Table(commit), Metadata::Table(table)) => {
                Ok(commit.check(table).and_then(|()| commit.apply(table, now_ms))?.map(Metadata::from))
            }
            (Self::View(commit), Metadata::View(view)) => {
                Ok(commit.check(view).and_then(|()| commit.apply(view, now_ms))?.map(Metadata::from))
            }
            _ => Err(Error::unreadable("a table and a view are mixed up")),
        }
    }

    /// The kind of each update in it.
    pub(crate) fn actions(&self) -> Vec<&'static str> {
        match self {
            Self::Table(commit) => commit.actions(),
            Self::View(commit) => commit.actions(),
        }
    }

    /// How many of its updates look through all columns, or all earlier schemas or versions.
    pub(crate) fn passes(&self) -> usize {
        self.actions().iter().filter(|action| action.starts_with("add-") && **action != "add-snapshot").count()
    }

    pub(crate) fn added_snapshot_id(&self) -> Option<i64> {
        match self {
            Self::Table(commit) => commit.added_snapshot_id(),
            Self::View(_) => None,
        }
    }
}
