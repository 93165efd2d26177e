//! Counts the statements of a pull that goes through several executors.

use super::session::{Control, Transacts};
use crate::dialect::{Dialect, TextRow};
use crate::exec::{AnyStatement, Executor, Pending, RowSink, Trace};
use crate::feed::pull::journal::{Desk, Seat};

/// A connection or one of its seats, with the trace that counts for it.
pub(super) struct Traced<'t, T>(pub &'t Trace, pub T);

impl<DB: Dialect> Desk<DB> for Traced<'_, &mut (dyn Transacts<DB> + '_)> {
    fn seat(&mut self, table: usize) -> Seat<'_, DB> {
        Seat::Boxed(Box::new(Traced(self.0, self.1.seat(table))))
    }
}

impl<DB: Dialect> Transacts<DB> for Traced<'_, &mut (dyn Transacts<DB> + '_)> {
    fn control(&mut self, control: Control) -> Pending<'_, ()> {
        self.1.control(control)
    }
}

impl<DB: Dialect> Executor<DB> for Traced<'_, Seat<'_, DB>> {
    fn rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>, sink: RowSink<'f, DB>) -> Pending<'f, ()> {
        Box::pin(async move { self.0.counting(self.1.executor()).executor().rows(statement, sink).await })
    }

    fn text_rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, Vec<TextRow>> {
        Box::pin(async move { self.0.counting(self.1.executor()).executor().text_rows(statement).await })
    }

    fn execute<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, usize> {
        Box::pin(async move { self.0.counting(self.1.executor()).executor().execute(statement).await })
    }
}
