//! The whole application's feed as server-sent events.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use axum::response::Response;
use axum::response::sse::{Event, Sse};
use diesel_async::AsyncConnection;
use futures_util::{StreamExt, stream};
use pagination_sync_protocol::response::uncached;

use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::integrations::problem::Problem;
use crate::integrations::withheld::log_if_withheld;
use crate::sync::{AppBatch, Authorize, SyncRequest, Watcher, is_passing};

/// After this much silence a comment is sent. It keeps proxies from closing the stream, and shows the
/// server a client that has gone without a word.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// A request for the feed as server-sent events. It has a [`SyncRequest`]'s parameters, and the header
/// `Last-Event-ID` takes the place of `cursor`, so that an `EventSource` resumes by itself.
#[derive(Debug, Clone)]
pub struct SyncEvents {
    request: SyncRequest,
    /// An `EventSource` closes for good on any status but 200, and does not show which.
    is_event_source: bool,
}

impl<S: Sync> FromRequestParts<S> for SyncEvents {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let request = SyncRequest::from_request_parts(parts, state).await?;
        let request = match parts.headers.get("last-event-id").filter(|id| !id.is_empty()) {
            Some(id) => request.cursor(String::from_utf8_lossy(id.as_bytes())),
            None => request,
        };
        let accepted = parts.headers.get(ACCEPT).and_then(|accepted| accepted.to_str().ok());
        let is_event_source =
            accepted.is_some_and(|accepted| accepted.to_ascii_lowercase().contains("text/event-stream"));
        Ok(Self { request, is_event_source })
    }
}

impl SyncEvents {
    /// Responds with a `batch` event at once, and with another whenever there is news. Its id is its
    /// cursor. While the database is away, each try is an `unavailable` event and the stream goes on. Any other
    /// error is a `problem` event, which ends it. The response has `Cache-Control: private, no-store`.
    ///
    /// # Errors
    /// Such an error of the first pull, so that a bad cursor gets its own status. A request that accepts
    /// `text/event-stream` gets the event instead, since an `EventSource` cannot see a status.
    pub async fn respond<Caller, C, DB>(
        self,
        watcher: &Watcher<Caller, C>,
        authorize: impl Authorize<Caller>,
    ) -> Result<Response>
    where
        Caller: Send + 'static,
        C: AsyncConnection<Backend = DB> + 'static,
        DB: Dialect,
    {
        let mut waiter = watcher.waiter(authorize, &self.request);
        let first = match waiter.pull().await {
            Err(error) if !is_passing(&error) && !self.is_event_source => return Err(error),
            outcome => outcome.map(|(batch, _)| Some(batch)),
        };
        let rest = stream::unfold(goes_on(&first).then_some(waiter), |waiter| async move {
            let mut waiter = waiter?;
            let next = waiter.next(HEARTBEAT).await;
            let waiter = goes_on(&next).then_some(waiter);
            Some((event(next), waiter))
        });
        // The header keeps nginx from holding events back.
        Ok(uncached(([("x-accel-buffering", "no")], Sse::new(stream::iter([event(first)]).chain(rest)))))
    }
}

fn goes_on(outcome: &Result<Option<AppBatch>>) -> bool {
    outcome.as_ref().err().is_none_or(is_passing)
}

fn event(outcome: Result<Option<AppBatch>>) -> Result<Event, axum::Error> {
    match outcome {
        Ok(Some(batch)) => Event::default().event("batch").id(batch.cursor.as_str()).json_data(batch),
        Ok(None) => Ok(Event::default().comment("")),
        Err(error) => {
            log_if_withheld(&error);
            let name = if is_passing(&error) { "unavailable" } else { "problem" };
            Event::default().event(name).json_data(Problem::from(&error))
        }
    }
}
