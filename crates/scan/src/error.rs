//! The ways in which planning fails.

use iceraft_memory::Exhausted;
use iceraft_storage::StoreError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum PlanError {
    /// The request is wrong: 400.
    #[error("{0}")]
    Invalid(String),
    /// The table uses something that cannot be planned here: 406.
    #[error("{0}")]
    Unsupported(String),
    #[error(transparent)]
    Storage(#[from] StoreError),
    /// A file of the table is damaged, or does not fit the table's metadata.
    #[error("{path} cannot be read: {cause}")]
    Unreadable { path: String, cause: String },
    /// The table names a file that it neither owns nor may read.
    #[error("{0} lies outside the table's locations")]
    Outside(String),
    #[error("{path} cannot be read: {cause}")]
    Memory { path: String, cause: Exhausted },
}

/// Why a file cannot be read, where its name is not known.
#[derive(Debug)]
pub(crate) enum Fault {
    Malformed(String),
    Memory(Exhausted),
}

impl Fault {
    pub fn of(self, path: impl ToString) -> PlanError {
        match self {
            Fault::Malformed(cause) => PlanError::Unreadable { path: path.to_string(), cause },
            Fault::Memory(cause) => PlanError::Memory { path: path.to_string(), cause },
        }
    }
}

impl From<Exhausted> for Fault {
    fn from(cause: Exhausted) -> Fault {
        Fault::Memory(cause)
    }
}

macro_rules! malformed {
    ($($text:tt)+) => {
        $crate::error::Fault::Malformed(format!($($text)+))
    };
}

pub(crate) use malformed;
