//! One connection, for the rows of several models and for a transaction.

use std::marker::PhantomData;

use diesel::connection::{LoadConnection, TransactionManager};

use crate::dialect::Dialect;
use crate::exec::{Blocking, Executor, Pending};
use crate::feed::FeedOn;
use crate::feed::pull::journal::{Desk, Seat};

#[derive(Clone, Copy)]
pub(in crate::feed) enum Control {
    Begin,
    Commit,
    Rollback,
}

pub(in crate::feed) trait Transacts<DB: Dialect>: Desk<DB> {
    /// It goes through Diesel, so that a pool discards a connection whose pull was cancelled half-way.
    fn control(&mut self, control: Control) -> Pending<'_, ()>;
}

/// Stands for the model `M` in a list of many.
pub(in crate::feed) struct Lender<M>(pub PhantomData<fn() -> M>);

/// A connection, with a lender for each feed of a registry.
pub(in crate::feed) struct Attended<'c, C, L: ?Sized> {
    pub conn: &'c mut C,
    pub lenders: Vec<&'c L>,
}

/// Writes the two kinds of connection alike. The bounds are on the method, since a registry has none.
macro_rules! lends {
    ($lends:ident, $connection:ident, $executor:ident) => {
        pub(in crate::feed) trait $lends<C>: Send + Sync {
            /// The connection, as an executor of the model's rows.
            fn lend<'c>(&self, conn: &'c mut C) -> Box<dyn Executor<C::Backend> + 'c>
            where
                C: $connection<Backend: Dialect>;
        }

        impl<M: FeedOn<DB>, C: $connection<Backend = DB>, DB: Dialect> $lends<C> for Lender<M> {
            fn lend<'c>(&self, conn: &'c mut C) -> Box<dyn Executor<DB> + 'c> {
                Box::new($executor::<C, M::SqlType, M>::new(conn))
            }
        }

        impl<C: $connection<Backend = DB>, DB: Dialect> Desk<DB> for Attended<'_, C, dyn $lends<C>> {
            fn seat(&mut self, table: usize) -> Seat<'_, DB> {
                Seat::Boxed(self.lenders[table].lend(self.conn))
            }
        }
    };
}

lends!(Lends, LoadConnection, Blocking);

impl<C: LoadConnection<Backend = DB>, DB: Dialect> Transacts<DB> for Attended<'_, C, dyn Lends<C>> {
    fn control(&mut self, control: Control) -> Pending<'_, ()> {
        let outcome = match control {
            Control::Begin => C::TransactionManager::begin_transaction(self.conn),
            Control::Commit => C::TransactionManager::commit_transaction(self.conn),
            Control::Rollback => C::TransactionManager::rollback_transaction(self.conn),
        };
        Box::pin(std::future::ready(outcome.map_err(Into::into)))
    }
}

#[cfg(feature = "async")]
pub(in crate::feed) use non_blocking::LendsAsync;

#[cfg(feature = "async")]
mod non_blocking {
    use diesel_async::{AsyncConnection, AsyncConnectionCore, TransactionManager};

    use super::{Attended, Control, Desk, Dialect, Executor, FeedOn, Lender, Pending, Seat, Transacts};
    use crate::exec::NonBlocking;

    lends!(LendsAsync, AsyncConnectionCore, NonBlocking);

    impl<C: AsyncConnection<Backend = DB>, DB: Dialect> Transacts<DB> for Attended<'_, C, dyn LendsAsync<C>> {
        fn control(&mut self, control: Control) -> Pending<'_, ()> {
            let conn = &mut *self.conn;
            Box::pin(async move {
                Ok(match control {
                    Control::Begin => C::TransactionManager::begin_transaction(conn).await,
                    Control::Commit => C::TransactionManager::commit_transaction(conn).await,
                    Control::Rollback => C::TransactionManager::rollback_transaction(conn).await,
                }?)
            })
        }
    }
}
