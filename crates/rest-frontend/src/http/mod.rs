//! Requests and replies as they are on the wire.

mod certificate;
pub mod cors;
mod gzip;
pub mod header_case;
mod linger;
mod precondition;
mod reply;
mod request;
mod separator;
mod status;

pub use certificate::Certificate;
pub use linger::{LINGER, linger};
pub use reply::{Reply, json_string};
pub use request::{Request, encode_segment, path_params, request_id};
pub use separator::Separator;
