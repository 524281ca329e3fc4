//! Authentication: from a signature, a token or a session to the catalog's actor.

mod claims;
mod credentials;
pub mod gateway_keys;
pub mod oauth;

pub use claims::Claims;
pub use credentials::{Caller, SESSION_COOKIE, authenticate, has_token, require_credentials};
