//! Who gets a frontend's room and time when there is not enough for all.
//!
//! Until a caller has proved who it is, what it holds is in a [`Crowd`], where the oldest gives way. From then on its body
//! is charged to the memory budget, and its tenant's requests are counted and paced by [`Tenants`].

mod connection;
mod crowd;
mod pace;
mod tenants;
mod ticket;

pub use connection::{Connection, Watched};
pub use crowd::Crowd;
pub use tenants::{Kind, Tenants};
pub use ticket::Ticket;
