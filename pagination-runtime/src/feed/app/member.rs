//! One feed of a registry, with its Rust types erased.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use crate::access::Narrowing;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::RawRow;
use crate::feed::FeedOn;
use crate::feed::model::FeedModel;
use crate::feed::pull::{Content, Settings, unpack_one};
use crate::model::Tenant;

/// What one caller may read of a feed, and the feed's settings.
pub(in crate::feed) struct Granted<DB: Dialect> {
    pub settings: Settings,
    pub narrowing: Option<Narrowing<DB>>,
    pub tenant: Tenant<DB>,
}

/// Turns an id or a time from MessagePack into JSON.
pub(super) type Transcribe = fn(&[u8]) -> Result<Box<RawValue>>;

pub(in crate::feed) struct Member<DB: Dialect> {
    pub(super) feed: FeedModel<DB>,
    pub(super) granted: Option<Granted<DB>>,
    /// The tenant with this MessagePack, for a caller who has lost the resource.
    pub(super) tenant: fn(&[u8]) -> Option<Tenant<DB>>,
    pub(super) keep: fn(&mut dyn RawRow<DB>) -> Result<Content>,
    pub(super) id: Transcribe,
    pub(super) time: Transcribe,
}

impl<DB: Dialect> Member<DB> {
    pub(crate) fn of<M: FeedOn<DB, Id: Serialize, UpdatedAt: Serialize> + Serialize>(
        granted: Option<Granted<DB>>,
    ) -> Self {
        Self {
            feed: M::erased_feed(),
            granted,
            tenant: |bytes| M::tenant(M::unpack_scope(bytes)?).ok(),
            keep: |row| {
                row.load()?;
                json(&row.loaded().and_then(|row| row.downcast_ref::<M>())).map(Content::Json)
            },
            id: transcribe::<M::Id>,
            time: transcribe::<M::UpdatedAt>,
        }
    }
}

fn transcribe<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<Box<RawValue>> {
    json(&unpack_one::<T>(bytes, "tiebreak or the update time")?)
}

fn json<V: Serialize>(value: &V) -> Result<Box<RawValue>> {
    to_raw_value(value).map_err(|_| no_json::<V>())
}

/// The serializer's own message could quote the value.
pub(in crate::feed) fn no_json<V>() -> Error {
    Error::unsupported(format!("a value of `{}` has no form in JSON", std::any::type_name::<V>()))
}
