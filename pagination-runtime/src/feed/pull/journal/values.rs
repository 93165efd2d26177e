//! A part of a tenant, as a set of values of its narrowing.

use std::collections::BTreeSet;

use crate::access::Narrowing;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::feed::fault::resync;
use crate::feed::layout::Tracked;
use crate::feed::pull::view::View;
use crate::sql::one_of;
use crate::tree::{Fragment, Pieces, verbatim};

/// The listed values, or all but those. The default is none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(in crate::feed) struct ValueSet {
    pub(super) all_but: bool,
    /// As MessagePack.
    pub(super) listed: BTreeSet<Vec<u8>>,
}

impl ValueSet {
    /// What a caller with this narrowing is granted.
    pub(crate) fn of<DB: Dialect>(narrowing: Option<&Narrowing<DB>>) -> Self {
        let listed = narrowing.iter().flat_map(|narrowing| narrowing.packed.iter().cloned());
        Self { all_but: narrowing.is_none(), listed: listed.collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.all_but && self.listed.is_empty()
    }

    fn combine(&self, other: &Self, keep: impl Fn(bool, bool) -> bool) -> Self {
        let all_but = keep(self.all_but, other.all_but);
        let has = |set: &Self, value| set.listed.contains(value) != set.all_but;
        let listed = self
            .listed
            .union(&other.listed)
            .filter(|&value| keep(has(self, value), has(other, value)) != all_but);
        Self { all_but, listed: listed.cloned().collect() }
    }

    pub(crate) fn with(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a || b)
    }

    pub(crate) fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && !b)
    }

    /// The condition that a row is in the set. `column` names the narrowing in the row's table.
    pub(super) fn test<DB: Dialect>(
        &self,
        view: &View<DB>,
        column: impl Fn(&Tracked) -> Fragment<'static, DB>,
    ) -> Result<Fragment<'static, DB>> {
        let Some(tracked) = view.layout.narrowing.as_ref().filter(|_| !self.listed.is_empty()) else {
            return Ok(verbatim(if self.all_but { "1 = 1" } else { "1 = 0" }));
        };
        // A value that the caller has lost is only in the cursor.
        let bind = |value: &Vec<u8>| {
            let granted = view.narrowing.as_ref().and_then(|narrowing| {
                narrowing.packed.binary_search(value).ok().map(|at| narrowing.values[at].clone())
            });
            granted.or_else(|| (view.feed.bind_narrowing)(value)).ok_or_else(|| {
                resync("the caller's access has changed, and the type of the narrowing does not deserialize")
            })
        };
        let listed = one_of(&column(tracked), &self.listed.iter().map(bind).collect::<Result<Vec<_>>>()?);
        Ok(if self.all_but { Pieces::new("(").then(&listed).text(" IS NOT TRUE)").shared() } else { listed })
    }
}
