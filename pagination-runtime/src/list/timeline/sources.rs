//! The row types of a timeline's sources, as a list that the compiler follows.

use std::marker::PhantomData;

use diesel::connection::LoadConnection;

use super::Merge;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Blocking, Decodes, finish};
#[cfg(feature = "async")]
use crate::exec::{Loading, NonBlocking};

/// The sources `Earlier` of a [`Timeline`](crate::Timeline), and one more whose rows have the SQL type
/// `ST`, load as `R` and become items `T`.
#[derive(Debug)]
pub struct TimelineSource<Earlier, ST, R, T> {
    earlier: Earlier,
    item: fn(R) -> T,
    sql_type: PhantomData<fn() -> ST>,
}

impl<Earlier, ST, R, T> TimelineSource<Earlier, ST, R, T> {
    pub(super) fn new(earlier: Earlier, item: fn(R) -> T) -> Self {
        Self { earlier, item, sql_type: PhantomData }
    }
}

/// The sources of a [`Timeline`](crate::Timeline) of items `T`. It is implemented for you.
pub trait TimelineSources<DB: Dialect, T>: Send {
    /// The items that were read from each source.
    #[doc(hidden)]
    fn load<C: LoadConnection<Backend = DB>>(
        self,
        conn: &mut C,
        merge: &mut Merge<'_, DB>,
    ) -> Result<Vec<Vec<T>>>;

    #[doc(hidden)]
    #[cfg(feature = "async")]
    fn load_async<'f, C>(self, conn: &'f mut C, merge: &'f mut Merge<'_, DB>) -> Loading<'f, Vec<Vec<T>>>
    where
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        T: Send + 'f,
        Self: 'f;
}

impl<DB: Dialect, T> TimelineSources<DB, T> for () {
    fn load<C: LoadConnection<Backend = DB>>(self, _: &mut C, _: &mut Merge<'_, DB>) -> Result<Vec<Vec<T>>> {
        Ok(Vec::new())
    }

    #[cfg(feature = "async")]
    fn load_async<'f, C>(self, _: &'f mut C, _: &'f mut Merge<'_, DB>) -> Loading<'f, Vec<Vec<T>>>
    where
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        T: Send + 'f,
    {
        Loading::new(std::future::ready(Ok(Vec::new())))
    }
}

impl<DB, Earlier, ST, R, T> TimelineSources<DB, T> for TimelineSource<Earlier, ST, R, T>
where
    DB: Dialect,
    Earlier: TimelineSources<DB, T>,
    ST: Decodes<DB, R>,
    R: Send + 'static,
{
    fn load<C: LoadConnection<Backend = DB>>(
        self,
        conn: &mut C,
        merge: &mut Merge<'_, DB>,
    ) -> Result<Vec<Vec<T>>> {
        let mut items = self.earlier.load(conn, merge)?;
        let mut executor = Blocking::<C, ST, R>::new(conn);
        let numbers = finish(merge.read_next(&mut executor))?;
        items.push(executor.loaded.pick(&numbers).into_iter().map(self.item).collect());
        Ok(items)
    }

    #[cfg(feature = "async")]
    fn load_async<'f, C>(self, conn: &'f mut C, merge: &'f mut Merge<'_, DB>) -> Loading<'f, Vec<Vec<T>>>
    where
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        T: Send + 'f,
        Self: 'f,
    {
        Loading::new(async move {
            let mut items = self.earlier.load_async(&mut *conn, &mut *merge).await?;
            let mut executor = NonBlocking::<C, ST, R>::new(conn);
            let numbers = merge.read_next(&mut executor).await?;
            items.push(executor.loaded.pick(&numbers).into_iter().map(self.item).collect());
            Ok(items)
        })
    }
}
