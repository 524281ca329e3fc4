//! The process's memory budget, and the one kind of cache.
//!
//! Whatever has a size that a caller or a file chooses takes a [`Charge`] on the [`budget`] before it is allocated, and
//! keeps that for as long as it lives. A [`Cache`] bounds, in bytes, what is kept for later.

mod budget;
mod cache;

pub use budget::{Budget, Charge, Exhausted, budget};
pub use cache::Cache;
