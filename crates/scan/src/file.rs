//! A file that a scan reads, and its place in the scan.

use std::sync::Arc;

use iceberg::spec::{PrimitiveType, Transform};
use serde::{Deserialize, Serialize};

use crate::partition::{WrittenField, WrittenSpec};
use crate::written::are_alike;
use crate::{Entry, ManifestFile, Scalar};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    /// Among the snapshots that the scan reads.
    pub snapshot: usize,
    /// In that snapshot's list.
    pub manifest: usize,
    pub entry: usize,
}

impl Position {
    /// After every file.
    pub const END: Position = Position { snapshot: u32::MAX as usize, manifest: 0, entry: 0 };

    pub fn next_entry(self) -> Position {
        Position { entry: self.entry + 1, ..self }
    }

    pub fn next_manifest(self) -> Position {
        Position { manifest: self.manifest + 1, entry: 0, ..self }
    }

    pub fn start_of(snapshot: usize) -> Position {
        Position { snapshot, manifest: 0, entry: 0 }
    }
}

#[derive(Clone)]
pub struct PlannedFile {
    pub data: ContentFile,
    pub deletes: Vec<Arc<ContentFile>>,
    pub(crate) at: Position,
}

/// A live entry, with what it inherits from its manifest.
#[derive(Clone)]
pub struct ContentFile {
    pub entry: Arc<Entry>,
    pub(crate) spec: Arc<WrittenSpec>,
    pub(crate) sequence_number: i64,
    pub(crate) first_row_id: Option<i64>,
}

impl ContentFile {
    /// The value that a column has in every row, if the file's partition gives one.
    pub fn constant(&self, id: i32, kind: &PrimitiveType) -> Option<Scalar<'_>> {
        let is_it = |field: &&WrittenField| field.source_id == Some(id) && field.transform == Transform::Identity;
        let field = self.spec.fields.iter().find(is_it).filter(|field| are_alike(&field.kind, kind))?;
        field.value(&self.entry).ok()?
    }

    pub(crate) fn new(entry: &Arc<Entry>, manifest: &ManifestFile, spec: &Arc<WrittenSpec>) -> ContentFile {
        let sequence_number = entry.sequence_number.unwrap_or(manifest.sequence_number);
        ContentFile { entry: Arc::clone(entry), spec: Arc::clone(spec), sequence_number, first_row_id: None }
    }
}
