//! The transaction in which a pull reads, so that all its statements see one moment of the database.

use super::engine;
use super::session::{Connection, TransactionCommand};
use crate::dialect::Dialect;
use crate::error::Result;

/// Whose transaction a pull reads in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use = "a snapshot has to be closed"]
pub(super) enum Snapshot {
    /// Its own, in which every statement sees the same commits.
    Own,
    /// The caller's, whose isolation level may show each statement a later moment.
    Callers,
}

impl Snapshot {
    /// Begins a transaction, unless the connection is inside one.
    pub(super) async fn open<DB: Dialect>(connection: &mut dyn Connection<DB>) -> Result<Self> {
        let engine = engine::of::<DB>();
        if engine.is_in_transaction(connection.executor(0)).await? {
            return Ok(Self::Callers);
        }
        if let Err(error) = connection.transaction(TransactionCommand::Begin).await {
            return if engine.begin_fails_only_when_nested() { Ok(Self::Callers) } else { Err(error) };
        }
        if let Some(statements) = engine.isolate_open_transaction()
            && let Err(error) = connection.transaction(TransactionCommand::Isolate(statements)).await
        {
            return Self::Own.close(connection, Err(error)).await;
        }
        Ok(Self::Own)
    }

    /// Ends the transaction if it is the pull's own, and passes on the outcome of the work in it.
    pub(super) async fn close<DB: Dialect, T>(
        self,
        connection: &mut dyn Connection<DB>,
        outcome: Result<T>,
    ) -> Result<T> {
        if self == Self::Callers {
            return outcome;
        }
        let command = if outcome.is_ok() { TransactionCommand::Commit } else { TransactionCommand::Rollback };
        let ended = connection.transaction(command).await;
        // The work's own error says more than a failure to roll it back.
        let value = outcome?;
        ended.map(|()| value)
    }
}
