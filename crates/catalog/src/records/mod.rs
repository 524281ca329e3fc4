//! What is stored: the keys of all records, and the parsed forms of those that carry rules.

pub mod grants;
pub mod keys;
mod pages;
mod rules;
mod subjects;

pub use pages::Pages;
pub use rules::{EntityRecord, NamespaceRecord, StorageAccess, StoredPolicy, Warehouse, setting, stored_policy};
pub use subjects::{EVERYONE, Subjects};
