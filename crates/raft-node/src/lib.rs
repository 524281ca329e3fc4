//! One member of the Raft group: openraft with its log in RocksDB, the transport, membership and the gRPC server.
//!
//! Imports point down this list.
//!
//! | Modules | Their job |
//! |---|---|
//! | `node`, `rebuild` | Starting and stopping a node; restoring and recovering a stopped one |
//! | `server`, `catalog_service`, `peer_service` | Answering frontends and other nodes |
//! | `founding`, `upkeep`, `copied`, `clock`, `feature_level`, `hello` | A running node's duties |
//! | `running` | What those share |
//! | `network`, `machine`, `log_store` | What openraft drives: calls to other nodes, the state machine and the log |
//! | `data_dir`, `identity`, `committed`, `watermark` | What a node knows of itself across restarts |
//! | `membership`, `vote_guard`, `contention` | Decisions, without I/O |

mod alarm;
mod catalog_service;
mod clock;
mod committed;
mod config;
mod copied;
mod data_dir;
mod error;
mod feature_level;
mod founding;
mod hello;
mod identity;
mod log_store;
mod machine;
mod membership;
mod network;
mod node;
mod peer_service;
mod rebuild;
mod running;
mod server;
mod turns;
mod types;
mod upkeep;
mod vote_guard;
mod wal;
mod watermark;

#[cfg(test)]
mod storage_suite;

pub use config::Config;
pub use error::NodeError;
pub use node::Node;
pub use rebuild::{BackupSummary, recover, restore, trust_copy, verify_backup};
