//! Matches a cursor of the whole application with the feeds that its caller may read now.

use sha2::{Digest, Sha256};

use pagination_sync_protocol::ResyncReason;

use super::builder::BatchBuilder;
use super::cursor::{JournalCursor, TableProgress, ValueSet, short_hash};
use super::driver::Pull;
use super::resume::{JournalPull, Subject, too_many_values};
use super::table::TablePull;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::fault::explain;
use crate::sync::model::FeedModel;
use crate::sync::source::Source;
use crate::sync::view::View;
use crate::token::{TokenContext, TokenKind};
use crate::value::NIL;

/// One feed of a registry, as one caller finds it.
pub(in crate::sync) enum Candidate<DB: Dialect> {
    Granted(Box<Source<DB>>),
    Forbidden(FeedModel<DB>),
}

impl<DB: Dialect> Candidate<DB> {
    pub(in crate::sync) fn feed(&self) -> &FeedModel<DB> {
        match self {
            Self::Granted(source) => &source.view.feed,
            Self::Forbidden(feed) => feed,
        }
    }

    pub(in crate::sync) fn source(&self) -> Option<&Source<DB>> {
        if let Self::Granted(source) = self { Some(source) } else { None }
    }
}

/// What the caller may read of one feed, in a cursor's terms.
struct Granted {
    name: u32,
    /// The tenant, as MessagePack.
    scope: Vec<u8>,
    scope_hash: u32,
    values: ValueSet,
}

/// `identity` is the MessagePack of who the caller is. At least one of the candidates is granted.
pub(in crate::sync) fn pull_of_all<DB: Dialect>(
    paginator: &Paginator,
    candidates: Vec<Candidate<DB>>,
    identity: Option<&[u8]>,
    token: Option<&str>,
    size: usize,
) -> Result<JournalPull<DB>> {
    // The tenants differ from table to table, so the cursor has a hash of each in place of a binding.
    let binding = TokenContext {
        purpose: TokenKind::Feed,
        resource: "",
        scope: NIL.to_vec(),
        description: Default::default(),
        confidential: candidates.iter().any(|candidate| candidate.feed().model.info.confidential),
    };
    let granted = |source: &Source<DB>| Granted {
        name: short_hash(source.view.feed.model.info.resource),
        scope: source.scope.clone(),
        scope_hash: short_hash(&source.scope),
        values: ValueSet::granted(source.view.narrowing.as_ref()),
    };
    let grants: Vec<_> = candidates.iter().filter_map(Candidate::source).map(granted).collect();
    let grant_of = |name| grants.iter().find(|grant| grant.name == name).map(|grant| &grant.values);
    let identity = identity.map(|identity| Sha256::digest(identity)[..12].to_vec());

    let mut cursor = match token {
        Some(token) => {
            let payload = paginator.0.open(&binding, token).map_err(|error| explain(error, []))?;
            JournalCursor::decode(&payload, &grant_of).ok_or_else(too_many_values)?
        }
        None => JournalCursor { identity: identity.clone(), ..JournalCursor::default() },
    };
    refuse_foreign(&cursor, identity.as_deref(), &grants)?;

    let mut tables = Vec::new();
    for (feed, candidate) in candidates.into_iter().enumerate() {
        let name = short_hash(candidate.feed().model.info.resource);
        let known =
            cursor.tables.iter().position(|known| known.name == name).map(|at| cursor.tables.swap_remove(at));
        match (candidate, known) {
            (Candidate::Granted(source), known) => {
                let grant = grant_of(name).cloned().unwrap_or_default();
                tables.push(TablePull::new(
                    feed,
                    source.view,
                    source.scope,
                    grant,
                    source.options.epoch,
                    known,
                ));
            }
            (Candidate::Forbidden(model), Some(known)) => {
                tables.push(lost_resource(feed, model, known, &grants)?)
            }
            (Candidate::Forbidden(_), None) => {}
        }
    }

    // A revocation names rows that the caller may not read, which is harmless only if this same caller
    // once could. Anyone else would learn the ids from a borrowed cursor.
    let is_callers_own = identity.is_some() && cursor.identity == identity;
    if !is_callers_own && tables.iter().any(|table| !table.progress.revocations.is_empty()) {
        return Err(Error::resync(
            ResyncReason::AccessChanged,
            "the caller has lost access, and the cursor is not known to be this caller's",
        ));
    }
    // Nobody has compared the unknown tables with this caller's grants, so with any the cursor stays anonymous.
    let identity = identity.filter(|_| is_callers_own || cursor.tables.is_empty());
    Ok(JournalPull {
        paginator: paginator.clone(),
        binding,
        subject: Subject::Application { identity, unknown: cursor.tables },
        pull: Pull { tables, batch: BatchBuilder::new(size) },
        #[cfg(feature = "wait")]
        was_complete: cursor.is_complete,
    })
}

fn refuse_foreign(cursor: &JournalCursor, identity: Option<&[u8]>, grants: &[Granted]) -> Result<()> {
    if cursor.identity.as_deref().zip(identity).is_some_and(|(theirs, ours)| theirs != ours) {
        return Err(Error::new(ErrorKind::InvalidSignature, "the cursor was issued to another caller"));
    }
    let has_other_tenant = |known: &TableProgress| {
        grants.iter().any(|grant| grant.name == known.name && grant.scope_hash != known.scope)
    };
    let shares_tenant = |known: &TableProgress| grants.iter().any(|grant| grant.scope_hash == known.scope);
    let shares_none = !cursor.tables.is_empty() && !cursor.tables.iter().any(shares_tenant);
    if shares_none || cursor.tables.iter().any(has_other_tenant) {
        return Err(Error::new(ErrorKind::InvalidSignature, "the cursor was issued to another tenant"));
    }
    Ok(())
}

/// A table that the cursor has and the caller may no longer read. The cursor has only a hash of its
/// tenant, so that has to be the tenant of another of the caller's resources, or none.
fn lost_resource<DB: Dialect>(
    feed: usize,
    model: FeedModel<DB>,
    known: TableProgress,
    grants: &[Granted],
) -> Result<TablePull<DB>> {
    let scope = grants.iter().find(|grant| grant.scope_hash == known.scope).map_or(NIL, |grant| &grant.scope);
    let tenant = (model.unpack_tenant)(scope).filter(|tenant| short_hash(&tenant.packed) == known.scope);
    let tenant = tenant.ok_or_else(|| {
        Error::resync(
            ResyncReason::AccessChanged,
            "the caller has lost a resource, and no other has its tenant",
        )
    })?;
    let view = View::new(model, tenant.values, None);
    Ok(TablePull::new(feed, view, tenant.packed, ValueSet::default(), known.epoch, Some(known)))
}
