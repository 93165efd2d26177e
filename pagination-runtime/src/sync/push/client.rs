//! The table of clients as a feed's model. A caller is a tenant of it, and a pull is narrowed to one client.

use diesel::{Queryable, Selectable};
use pagination_runtime_derive::Paginate;
use pagination_sync_protocol::Acknowledgement;
use sha2::{Digest, Sha256};

use super::ledger::Ledger;
use crate::error::{Error, ErrorKind, Result};

diesel::table! {
    #[sql_name = "__sync_clients"]
    clients {
        id -> Text,
        owner -> Text,
        last_write -> BigInt,
        refused -> Text,
        digests -> Text,
    }
}

/// What a pull reads of a client's row. It is public only because a bound of `mutation` names it.
#[derive(Queryable, Selectable, Paginate)]
#[diesel(table_name = clients)]
#[paginate(crate = crate, resource = "__sync_clients")]
#[sync(journal)]
pub struct SyncClient {
    #[tiebreak]
    #[narrowing]
    id: String,
    #[tenant_scope]
    owner: String,
    last_write: i64,
    refused: String,
    digests: String,
}

impl SyncClient {
    pub(in crate::sync) fn acknowledgement(&self) -> Result<Acknowledgement> {
        let ledger = parse_ledger(self.last_write, &self.refused, &self.digests).ok_or_else(damaged)?;
        Ok(Owner(self.owner.clone()).acknowledgement(ledger))
    }
}

/// Stands for a caller, in the table and on the wire. It does not depend on a secret, as those are retired.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::sync) struct Owner(pub(super) String);

impl Owner {
    /// `identity` is the MessagePack of who the caller is.
    pub(in crate::sync) fn of(identity: &[u8]) -> Self {
        Self(Sha256::digest(identity)[..16].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub(super) fn acknowledgement(&self, ledger: Ledger) -> Acknowledgement {
        let mut acknowledgement = Acknowledgement::new(ledger.last_write, ledger.refused);
        acknowledgement.digest = ledger.digests.last().copied();
        acknowledgement.caller = Some(self.0.clone());
        acknowledgement
    }
}

/// Every database compares such text alike, and no collation takes two of them for one.
pub(in crate::sync) fn is_client_id(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    (16..=64).contains(&id.len()) && id.bytes().all(is_allowed)
}

/// `refused` is JSON, and `digests` is hexadecimal numbers with spaces between them.
pub(super) fn parse_ledger(last_write: i64, refused: &str, digests: &str) -> Option<Ledger> {
    let digests = digests.split_whitespace().map(|digest| u32::from_str_radix(digest, 16).ok());
    Some(Ledger {
        last_write: last_write.try_into().ok()?,
        refused: serde_json::from_str(refused).ok()?,
        digests: digests.collect::<Option<_>>()?,
    })
}

pub(super) fn damaged() -> Error {
    Error::new(ErrorKind::Database, "a row of `__sync_clients` could not be read")
}
