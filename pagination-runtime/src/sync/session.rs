//! One connection, blocking or async, as a pull uses it: for the rows of several models, and for a
//! transaction.

use std::future::ready;
use std::task::{Context, Waker};

use diesel::connection::{LoadConnection, TransactionManager};

use super::model::FeedOn;
use crate::dialect::{Dialect, TextRow};
use crate::exec::{AnyStatement, Blocking, Executor, Pending, RowSink, Trace};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TransactionCommand {
    Begin,
    /// Runs these statements in the transaction that has just begun.
    Isolate(&'static str),
    Commit,
    Rollback,
}

/// A session with its connection's type erased.
pub(super) trait Connection<DB: Dialect>: Send {
    /// An executor that loads rows as the model of this one of the pull's feeds. Any of them serves for a
    /// statement that loads none.
    fn executor(&mut self, feed: usize) -> &mut dyn Executor<DB>;

    fn transaction(&mut self, command: TransactionCommand) -> Pending<'_, ()>;
}

/// Makes an executor of one model's rows.
pub(super) type ExecutorFactory<C, DB> = for<'c> fn(&'c mut C) -> Box<dyn Executor<DB> + 'c>;

/// It goes through Diesel's transaction manager, so that a pool knows the state of the connection.
type TransactionRunner<C> = for<'c> fn(&'c mut C, TransactionCommand) -> Pending<'c, ()>;

/// How to use a connection of the type `C` for one model.
pub(super) struct Driver<C, DB: Dialect> {
    pub executor: ExecutorFactory<C, DB>,
    transaction: TransactionRunner<C>,
}

impl<C, DB: Dialect> Driver<C, DB> {
    pub(super) fn blocking<M: FeedOn<DB>>() -> Self
    where
        C: LoadConnection<Backend = DB>,
    {
        Self {
            executor: |conn| Box::new(Blocking::<C, M::SqlType, M>::new(conn)),
            transaction: run_blocking::<C>,
        }
    }

    #[cfg(feature = "async")]
    pub(super) fn non_blocking<M: FeedOn<DB>>() -> Self
    where
        C: diesel_async::AsyncConnection<Backend = DB>,
    {
        Self {
            executor: |conn| Box::new(crate::exec::NonBlocking::<C, M::SqlType, M>::new(conn)),
            transaction: run_non_blocking::<C>,
        }
    }
}

impl<C, DB: Dialect> Clone for Driver<C, DB> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C, DB: Dialect> Copy for Driver<C, DB> {}

fn run_blocking<C: LoadConnection>(conn: &mut C, command: TransactionCommand) -> Pending<'_, ()> {
    let outcome = match command {
        TransactionCommand::Begin => C::TransactionManager::begin_transaction(conn),
        TransactionCommand::Isolate(statements) => conn.batch_execute(statements),
        TransactionCommand::Commit => C::TransactionManager::commit_transaction(conn),
        TransactionCommand::Rollback => C::TransactionManager::rollback_transaction(conn),
    };
    Box::pin(ready(outcome.map_err(Into::into)))
}

#[cfg(feature = "async")]
fn run_non_blocking<C: diesel_async::AsyncConnection>(
    conn: &mut C,
    command: TransactionCommand,
) -> Pending<'_, ()> {
    use diesel_async::TransactionManager;

    Box::pin(async move {
        let outcome = match command {
            TransactionCommand::Begin => C::TransactionManager::begin_transaction(conn).await,
            TransactionCommand::Isolate(statements) => conn.batch_execute(statements).await,
            TransactionCommand::Commit => C::TransactionManager::commit_transaction(conn).await,
            TransactionCommand::Rollback => C::TransactionManager::rollback_transaction(conn).await,
        };
        Ok(outcome?)
    })
}

pub(super) struct Session<'s, C, DB: Dialect> {
    conn: &'s mut C,
    /// One for each feed of the pull. There is at least one.
    drivers: &'s [Driver<C, DB>],
    /// The feed whose model the next statement's rows load as.
    feed: usize,
    trace: &'s Trace,
    is_in_transaction: bool,
}

impl<'s, C, DB: Dialect> Session<'s, C, DB> {
    pub(super) fn new(conn: &'s mut C, drivers: &'s [Driver<C, DB>], trace: &'s Trace) -> Self {
        Self { conn, drivers, feed: 0, trace, is_in_transaction: false }
    }

    /// For the application's code, which runs inside the session's transaction.
    #[cfg(feature = "registry")]
    pub(super) fn conn(&mut self) -> &mut C {
        self.conn
    }
}

impl<C: Send, DB: Dialect> Connection<DB> for Session<'_, C, DB> {
    fn executor(&mut self, feed: usize) -> &mut dyn Executor<DB> {
        self.feed = feed;
        self
    }

    fn transaction(&mut self, command: TransactionCommand) -> Pending<'_, ()> {
        Box::pin(async move {
            // It is false while the transaction begins or ends. If that is dropped, nobody knows whether it
            // took effect, and one rollback too many could end a transaction of the caller's.
            self.is_in_transaction &= matches!(command, TransactionCommand::Isolate(_));
            (self.drivers[0].transaction)(self.conn, command).await?;
            self.is_in_transaction |= command == TransactionCommand::Begin;
            Ok(())
        })
    }
}

/// Runs one call on an executor of the present model, and counts it for the span.
macro_rules! forward {
    ($session:ident.$call:ident($($argument:ident),*)) => {
        Box::pin(async move {
            let mut executor = ($session.drivers[$session.feed].executor)($session.conn);
            let mut counting = $session.trace.counting(&mut *executor);
            counting.executor().$call($($argument),*).await
        })
    };
}

impl<C: Send, DB: Dialect> Executor<DB> for Session<'_, C, DB> {
    fn rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>, sink: RowSink<'f, DB>) -> Pending<'f, ()> {
        forward!(self.rows(statement, sink))
    }

    fn text_rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, Vec<TextRow>> {
        forward!(self.text_rows(statement))
    }

    fn execute<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, usize> {
        forward!(self.execute(statement))
    }
}

/// A pull that is dropped half-way would leave its transaction open, with its locks, until the pool next
/// looks at the connection. A drop cannot wait for an answer, but the first poll sends the rollback.
impl<C, DB: Dialect> Drop for Session<'_, C, DB> {
    fn drop(&mut self) {
        if self.is_in_transaction && !std::thread::panicking() {
            let mut rollback = (self.drivers[0].transaction)(self.conn, TransactionCommand::Rollback);
            let _ = rollback.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        }
    }
}
