//! S3, and the stores that speak its API.
//!
//! The calls do not go through the `object_store` crate, which has no bucket calls, cannot name a folder marker, fails
//! a whole listing on one odd key, and quotes error bodies that can hold a session token.

pub mod aws_chunked;
mod backend;
mod buckets;
mod client;
mod delete;
mod list;
mod own_keys;
mod settings;
pub mod sigv4;
mod trials;
mod upload;

pub use buckets::BucketState;
pub use client::{ErrorBody, S3Client, may_pass_later};
pub(crate) use client::{has_dot_segment, read_xml};
pub(crate) use list::Listing;
pub use own_keys::OwnKeys;
pub use settings::{Settings, aws_domain, configured_region};
