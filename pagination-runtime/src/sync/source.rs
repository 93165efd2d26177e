//! A feed and what one caller may read of it, with their Rust types erased.

use std::time::Duration;

use super::model::FeedModel;
use super::view::View;
use crate::access::Narrowing;
use crate::dialect::Dialect;
use crate::fingerprint;
use crate::model::Tenant;
use crate::plan::Direction;
use crate::request::SizePolicy;
use crate::token::{TokenContext, TokenKind};

/// The default for the bytes of a batch's rows.
pub(super) const BATCH_BYTES: usize = 4 << 20;

/// What the program chose for a feed.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub sizes: SizePolicy,
    pub max_bytes: usize,
    pub epoch: u32,
    pub settle: Option<Duration>,
    pub retention: Option<Duration>,
}

/// A feed that the caller may read.
pub(super) struct Source<DB: Dialect> {
    pub view: View<DB>,
    /// The tenant, as MessagePack.
    pub scope: Vec<u8>,
    pub options: Options,
}

impl<DB: Dialect> Source<DB> {
    pub(super) fn new(
        feed: FeedModel<DB>,
        tenant: Tenant<DB>,
        narrowing: Option<Narrowing<DB>>,
        options: Options,
    ) -> Self {
        Self { view: View::new(feed, tenant.values, narrowing), scope: tenant.packed, options }
    }

    /// What the tokens of this feed alone are bound to: the tenant, the keys, `version` and the narrowing.
    pub(super) fn binding(&self, version: &[u8]) -> TokenContext {
        let info = self.view.feed.model.info;
        let keys = self.view.layout.keys().map(|key| (&info.fields[key.field], Direction::ASCENDING));
        let mut description = fingerprint::of_fields(&keys.collect::<Vec<_>>());
        description.extend(version);
        description.extend(self.view.narrowing.iter().flat_map(|narrowing| &narrowing.description));
        TokenContext {
            purpose: TokenKind::Feed,
            ..fingerprint::binding(info, self.scope.clone(), description)
        }
    }
}
