//! Tokens: the signed text that carries a position to a client and back.
//!
//! Clients store tokens, so the format is versioned and never changes within a version.
//! `docs/token-format.md` specifies it.

#[cfg(feature = "encryption")]
mod cipher;
mod context;
mod envelope;
mod fingerprint_input;
mod keyring;
mod secret;
mod timeline;

pub(crate) use context::{TokenContext, TokenKind};
pub(crate) use fingerprint_input::FingerprintInput;
pub(crate) use keyring::Keyring;
pub use pagination_sync_protocol::Token;
pub(crate) use timeline::TimelineContext;
