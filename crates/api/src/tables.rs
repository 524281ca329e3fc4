//! The check of a table's files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One page of a check. A table is whole if no page has a problem.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TableCheck {
    pub metadata_location: String,
    pub last_updated_ms: i64,
    /// Null if the table has no current snapshot.
    pub snapshot_id: Option<i64>,
    /// The data and delete files that this page looked for.
    pub files: u64,
    pub problems: Vec<FileProblem>,
    pub next_page_token: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FileProblem {
    pub path: String,
    pub problem: Problem,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    Missing,
    WrongSize,
    Unreadable,
    OutOfReach,
}

/// The newest first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MetadataFiles {
    pub metadata_files: Vec<String>,
}
