//! The future of an async load.

use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::Pending;
use crate::error::Result;

/// A load in progress on a diesel-async connection.
///
/// It is `Send`, and names none of the query's types. A future that named them would make the
/// compiler prove Diesel's bounds for every lifetime, which it often cannot.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Loading<'f, T>(Pending<'f, T>);

impl<'f, T> Loading<'f, T> {
    pub(crate) fn new(future: impl Future<Output = Result<T>> + Send + 'f) -> Self {
        Self(Box::pin(future))
    }
}

impl<T> Future for Loading<'_, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.0.as_mut().poll(context)
    }
}

impl<T> fmt::Debug for Loading<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loading").finish_non_exhaustive()
    }
}
