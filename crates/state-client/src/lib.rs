//! Transactions on the replicated state, which is a sorted map of versioned records.
//!
//! [`State::transact`] gives its work a [`Reader`] of one revision, taken after a barrier. What the reader has read
//! becomes the [`Guards`] of the [`Change`] that the work submits. If any of it has changed meanwhile, the work gets
//! [`StateError::Stale`] and is run again.
//!
//! ```text
//! state ──▶ reader ──▶ source ──▶ barrier ──▶ cache
//!   └─────▶ submit ──▶ group_commit      all on a `Leader`
//! ```

mod barrier;
mod cache;
mod change;
mod error;
mod group_commit;
mod guards;
mod key;
mod leader;
mod listing;
mod reader;
mod source;
mod state;
mod submit;

pub use change::Change;
pub use error::{CanBeStale, StateError};
pub use guards::Guards;
pub use iceraft_cluster::Turn;
pub use key::{Key, Revision, Stored};
pub use leader::Leader;
pub use listing::Listing;
pub use reader::Reader;
pub use source::{Scanned, long_scan_weight};
pub use state::State;
pub use submit::{Decided, Submission};
