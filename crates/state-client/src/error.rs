//! The ways in which a transaction fails. Only [`StateError::Unknown`] leaves it open whether its change applies.

use iceraft_cluster::NoLeader;
use iceraft_memory::Exhausted;

pub(crate) type Result<T, E = StateError> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum StateError {
    /// Something that the transaction read has changed. Its caller sees this only once the deadline has passed.
    #[error("the catalog kept changing under this request, which was not applied")]
    Stale,
    #[error("{0}")]
    Unavailable(String),
    /// A counter is at its limit.
    #[error("{0}")]
    OverLimit(String),
    #[error("{0}")]
    TooLarge(String),
    /// The command was sent, and its outcome never came.
    #[error("The change may or may not have been applied: {0}")]
    Unknown(String),
    #[error("a stored record cannot be read: {0}")]
    Unreadable(String),
}

impl StateError {
    pub fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

impl From<Exhausted> for StateError {
    fn from(cause: Exhausted) -> Self {
        match cause {
            Exhausted::Busy => Self::Unavailable(cause.to_string()),
            Exhausted::TooLarge { .. } => Self::TooLarge(format!("the request cannot be served: {cause}")),
        }
    }
}

impl From<NoLeader> for StateError {
    fn from(error: NoLeader) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// An error of the work in a transaction.
pub trait CanBeStale: From<StateError> {
    fn is_stale(&self) -> bool;
}
