//! A request whose token has been verified, from there to its batch. Making one runs no SQL.

use super::by_time::TimePull;
use super::change::{BatchLimit, RawBatch};
use super::model::FeedForm;
use super::pull::JournalPull;
use super::request::SyncRequest;
use super::session::{Connection, Driver, Session};
use super::source::Source;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Trace;

pub(super) enum Plan<DB: Dialect> {
    Journal(Box<JournalPull<DB>>),
    ByTime(Box<TimePull<DB>>),
}

impl<DB: Dialect> Plan<DB> {
    /// A pull of one feed.
    pub(super) fn of(paginator: &Paginator, source: Source<DB>, request: &SyncRequest) -> Result<Self> {
        request.check()?;
        let rows = source.options.sizes.resolve(request.size)? as usize;
        let limit = BatchLimit { rows, bytes: source.options.max_bytes.max(1) };
        let token = request.cursor.as_deref();
        Ok(match source.view.layout.form {
            FeedForm::Journal => {
                Self::Journal(Box::new(JournalPull::of_one(paginator, source, token, limit)?))
            }
            FeedForm::ByTime => Self::ByTime(Box::new(TimePull::new(paginator, source, token, limit)?)),
        })
    }

    async fn load(self, connection: &mut dyn Connection<DB>) -> Result<RawBatch> {
        match self {
            Self::Journal(pull) => pull.load(connection).await,
            Self::ByTime(pull) => pull.load(connection.executor(0)).await,
        }
    }
}

/// Runs a pull inside its span, which also records a refusal of the request. `drivers` has one for each of
/// the plan's feeds.
pub(super) async fn run<C: Send, DB: Dialect>(
    plan: Result<Plan<DB>>,
    trace: Trace,
    conn: &mut C,
    drivers: &[Driver<C, DB>],
) -> Result<RawBatch> {
    let mut session = Session::new(conn, drivers, &trace);
    trace.run(async { plan?.load(&mut session).await }, |batch| batch.changes.len()).await
}
