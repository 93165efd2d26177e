//! A pull between its two tokens: the request's, which says where it starts, and the batch's.

use pagination_sync_protocol::ResyncReason;

use super::builder::BatchBuilder;
use super::cursor::{GrantSpelling, JournalCursor, TableProgress, ValueSet, Watermark};
use super::driver::Pull;
use super::table::TablePull;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
#[cfg(feature = "registry")]
use crate::error::ErrorKind;
use crate::error::{Error, Result};
use crate::sync::change::{RawBatch, Status};
use crate::sync::fault::explain;
use crate::sync::session::Connection;
use crate::sync::source::Source;
use crate::token::{Token, TokenContext};
use crate::value::NIL;

/// What a cursor is the cursor of.
pub(super) enum Subject {
    /// One table. Its token is bound to the grant, so the cursor needs nothing to follow a change of that.
    OneTable,
    #[cfg(feature = "registry")]
    Application {
        /// The hash of the caller's identity.
        identity: Option<Vec<u8>>,
        /// Tables that this version of the program does not know. In a rolling deploy, the next one does.
        unknown: Vec<TableProgress>,
    },
}

pub(in crate::sync) struct JournalPull<DB: Dialect> {
    pub(super) paginator: Paginator,
    pub(super) binding: TokenContext,
    pub(super) subject: Subject,
    pub(super) pull: Pull<DB>,
    /// Whether the batch that had the request's cursor left the copy complete.
    #[cfg(feature = "wait")]
    pub was_complete: bool,
}

impl<DB: Dialect> JournalPull<DB> {
    pub(in crate::sync) fn of_one(
        paginator: &Paginator,
        source: Source<DB>,
        token: Option<&str>,
        size: usize,
    ) -> Result<Self> {
        let binding = source.binding(NIL);
        let grant = ValueSet::granted(source.view.narrowing.as_ref());
        let epoch = source.options.epoch;
        let open = |token| -> Result<TableProgress> {
            let payload = paginator.0.open(&binding, token).map_err(|error| explain(error, []))?;
            let progress =
                JournalCursor::decode(&payload, &|_| Some(&grant)).and_then(|mut cursor| cursor.tables.pop());
            let progress = progress.filter(|progress| progress.epoch >= epoch);
            progress.ok_or_else(|| {
                Error::resync(
                    ResyncReason::FeedChanged,
                    "the cursor was issued for another version of the feed",
                )
            })
        };
        let known = token.map(open).transpose()?;
        // The token is bound to the tenant too, so the cursor has no hash of that.
        let table = TablePull::new(0, source.view, Vec::new(), grant, epoch, known);
        Ok(Self {
            paginator: paginator.clone(),
            binding,
            subject: Subject::OneTable,
            pull: Pull { tables: vec![table], batch: BatchBuilder::new(size) },
            #[cfg(feature = "wait")]
            was_complete: false,
        })
    }

    #[cfg(feature = "wait")]
    pub(in crate::sync) fn tables(&self) -> &[TablePull<DB>] {
        &self.pull.tables
    }

    pub(in crate::sync) async fn load(mut self, connection: &mut dyn Connection<DB>) -> Result<RawBatch> {
        let outcome = self.pull.run(connection).await;
        let status = outcome
            .map_err(|error| explain(error, self.pull.tables.iter().map(|table| &table.view.layout)))?;
        let cursor = self.seal(status)?;
        Ok(RawBatch { changes: self.pull.batch.finish(), cursor, status })
    }

    #[cfg_attr(
        not(feature = "registry"),
        allow(unused_variables, reason = "only a cursor of all tables has the status")
    )]
    fn seal(&self, status: Status) -> Result<Token> {
        let tables = &self.pull.tables;
        let grant_of =
            |name| tables.iter().find(|table| table.progress.name == name).map(|table| &table.grant);
        let seal = |cursor: &JournalCursor, spelling| {
            self.paginator
                .0
                .seal(&self.binding, &cursor.encode(spelling, &grant_of), || tables[0].view.key_name(0))
        };
        match &self.subject {
            Subject::OneTable => {
                let progress =
                    TableProgress { watermark: Watermark::default(), ..tables[0].progress.clone() };
                seal(
                    &JournalCursor { tables: vec![progress], ..JournalCursor::default() },
                    GrantSpelling::Hashed,
                )
            }
            #[cfg(feature = "registry")]
            Subject::Application { identity, unknown } => {
                let progress =
                    tables.iter().map(|table| &table.progress).filter(|progress| !progress.is_spent());
                let cursor = JournalCursor {
                    identity: identity.clone(),
                    is_complete: status == Status::Complete,
                    tables: progress.chain(unknown).cloned().collect(),
                };
                // A grant that is too long for a token is written as its hash. A change to it is then a resync.
                let sealed =
                    seal(&cursor, GrantSpelling::InFull).or_else(|_| seal(&cursor, GrantSpelling::Hashed));
                sealed.map_err(|_| too_large(tables))
            }
        }
    }
}

#[cfg(feature = "registry")]
fn too_large<DB: Dialect>(tables: &[TablePull<DB>]) -> Error {
    let is_changing =
        |table: &TablePull<DB>| table.progress.needs().iter().any(|(values, _)| *values != table.grant);
    if tables.iter().any(is_changing) {
        return too_many_values();
    }
    Error::new(
        ErrorKind::CursorTooLarge,
        "the tables' positions do not fit in a token, as they are many or an id is long; raise `Paginator::max_token_len`",
    )
}

#[cfg(feature = "registry")]
pub(super) fn too_many_values() -> Error {
    Error::resync(
        ResyncReason::AccessChanged,
        "the caller's access has changed, and has more values than a cursor can hold",
    )
}
