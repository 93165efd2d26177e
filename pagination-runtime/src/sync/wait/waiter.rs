//! One client that waits.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use diesel_async::AsyncConnection;
use tokio::time::{Instant, timeout_at};

use super::authorize::Authorize;
use super::notifier::Subscription;
use super::shared::Shared;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::registry::AppBatch;
use crate::sync::request::SyncRequest;

/// The pause after a batch that was held back. Nothing is written when that ends, so no notification comes.
const RETRY: Duration = Duration::from_secs(1);
/// A waiter pulls at least this often, for a transaction that stayed open longer than the poller looks,
/// and for a change that wrote no entry.
const PATIENCE: Duration = Duration::from_secs(600);

/// The pauses after pulls that failed grow from the first of these to the second.
const BACK_OFF: RangeInclusive<Duration> = Duration::from_millis(250)..=Duration::from_secs(8);

/// Whether the same pull may succeed later, as when the database or the application's own has been away.
pub(crate) fn is_passing(error: &Error) -> bool {
    let is_unreadable =
        matches!(error.database_error(), Some(diesel::result::Error::DeserializationError(_)));
    matches!(error.kind(), ErrorKind::Database | ErrorKind::Application)
        && !error.is_client_error()
        && !is_unreadable
}

pub(crate) struct Waiter<Caller, C: AsyncConnection<Backend: Dialect>, A> {
    shared: Arc<Shared<Caller, C>>,
    subscription: Subscription<C::Backend>,
    authorize: A,
    request: SyncRequest,
    /// When to pull, if no notification comes before.
    due: Instant,
    /// Whether the client knows that its copy is complete. An empty batch is otherwise news to it.
    is_complete: Option<bool>,
    /// The pause after the last pull, if that failed.
    back_off: Option<Duration>,
}

impl<Caller, C, DB, A> Waiter<Caller, C, A>
where
    Caller: Send + 'static,
    C: AsyncConnection<Backend = DB> + 'static,
    DB: Dialect,
    A: Authorize<Caller>,
{
    pub(super) fn new(shared: &Arc<Shared<Caller, C>>, authorize: A, request: &SyncRequest) -> Self {
        let (subscription, due) = (Subscription::new(&shared.notifier), Instant::now());
        Self {
            shared: shared.clone(),
            subscription,
            authorize,
            request: request.clone(),
            due,
            is_complete: None,
            back_off: None,
        }
    }

    /// Pulls now. Returns the batch, and whether it tells the client anything. After an error, the next pull is
    /// due after a pause.
    pub(crate) async fn pull(&mut self) -> Result<(AppBatch, bool)> {
        let outcome = self.try_pull().await;
        let longer = |pause: Duration| (2 * pause).min(*BACK_OFF.end());
        self.back_off = outcome.is_err().then(|| self.back_off.map_or(*BACK_OFF.start(), longer));
        if let Some(pause) = self.back_off {
            self.due = Instant::now() + pause;
            // The client has been told of the fault, so even an empty batch that is complete is news to it.
            self.is_complete = Some(false);
        }
        outcome
    }

    async fn try_pull(&mut self) -> Result<(AppBatch, bool)> {
        let pull = {
            let caller = self.authorize.caller().await?;
            let caller = caller
                .ok_or_else(|| Error::new(ErrorKind::Forbidden, "the caller's credential has ended"))?;
            self.shared.registry.0.plan_all(&caller, &self.request)?
        };
        // Before the pull, so that no commit falls between the two.
        if self.subscription.follow(pull.journals.tables()) {
            tokio::spawn(self.shared.clone().poll());
        }
        let was_complete = *self.is_complete.get_or_insert(pull.journals.was_complete);
        let batch = self.shared.run(pull).await?;

        self.request = self.request.clone().cursor(&batch.cursor);
        let pause = if batch.held_back { RETRY } else { PATIENCE };
        self.due = Instant::now() + if batch.has_more { Duration::ZERO } else { pause };
        let is_news = !batch.changes.is_empty()
            || !batch.replace.is_empty()
            || batch.acknowledgement.is_some()
            || batch.totals.is_some()
            || (batch.is_caught_up() && !was_complete);
        if is_news {
            self.is_complete = Some(batch.is_caught_up());
        }
        Ok((batch, is_news))
    }

    /// Waits until a pull is worth making. Returns false if `deadline` came first.
    pub(crate) async fn is_due_by(&mut self, deadline: Instant) -> bool {
        Instant::now() < deadline
            && (self.due <= Instant::now()
                || timeout_at(deadline.min(self.due), self.subscription.woken.notified()).await.is_ok()
                || self.due <= deadline)
    }

    /// The next batch that tells the client anything, or `None` if there was none for `silence`.
    pub(crate) async fn next(&mut self, silence: Duration) -> Result<Option<AppBatch>> {
        let deadline = Instant::now() + silence;
        while self.is_due_by(deadline).await {
            if let (batch, true) = self.pull().await? {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }
}
