//! Runs the operations' statements on a blocking or an async connection. Unlike a pull, they write.

use std::future::ready;
use std::marker::PhantomData;

use diesel::connection::LoadConnection;
use diesel::query_dsl::methods::ExecuteDsl;

use crate::dialect::FactRow;
use crate::feed::FeedOn;
use crate::feed::sql::Sql;
use crate::query::executor::{Blocking, Executor, Pending};
use crate::{Dialect, Error};

pub(super) trait Session<DB: Dialect>: Send {
    /// Returns the number of rows that were changed.
    fn execute(&mut self, statement: Sql<DB>) -> Pending<'_, usize>;
    fn facts(&mut self, statement: Sql<DB>) -> Pending<'_, Vec<FactRow>>;
}

pub(super) struct OnBlocking<'c, C, M>(pub &'c mut C, pub PhantomData<fn() -> M>);

impl<DB: Dialect, C: LoadConnection<Backend = DB>, M: FeedOn<DB>> Session<DB> for OnBlocking<'_, C, M> {
    fn execute(&mut self, statement: Sql<DB>) -> Pending<'_, usize> {
        Box::pin(ready(ExecuteDsl::execute(statement, self.0).map_err(Error::from)))
    }

    fn facts(&mut self, mut statement: Sql<DB>) -> Pending<'_, Vec<FactRow>> {
        let mut executor = Blocking::<C, M::SqlType>::new(self.0);
        Box::pin(async move { Executor::<DB, M>::facts(&mut executor, &mut statement).await })
    }
}

#[cfg(feature = "async")]
pub(super) struct OnAsync<'c, C, M>(pub &'c mut C, pub PhantomData<fn() -> M>);

#[cfg(feature = "async")]
impl<DB, C, M> Session<DB> for OnAsync<'_, C, M>
where
    DB: Dialect,
    C: diesel_async::AsyncConnectionCore<Backend = DB>,
    M: FeedOn<DB>,
{
    fn execute(&mut self, statement: Sql<DB>) -> Pending<'_, usize> {
        use futures_util::TryFutureExt;
        Box::pin(diesel_async::methods::ExecuteDsl::execute(statement, self.0).err_into())
    }

    fn facts(&mut self, mut statement: Sql<DB>) -> Pending<'_, Vec<FactRow>> {
        let mut executor = crate::query::executor::NonBlocking::<C, M::SqlType>::new(self.0);
        Box::pin(async move { Executor::<DB, M>::facts(&mut executor, &mut statement).await })
    }
}
