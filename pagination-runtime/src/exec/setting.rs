//! Changes a setting of the session for a few statements.

use super::Executor;
use crate::dialect::{Adjustment, Dialect, Setting};
use crate::error::Result;
use crate::tree::Pieces;

/// The statement that puts a setting back, if it was changed.
#[must_use]
pub(crate) struct Restore(Option<String>);

impl Restore {
    /// Makes the change, if there is one to make.
    pub(crate) async fn after<DB: Dialect>(
        executor: &mut dyn Executor<DB>,
        setting: Option<Setting>,
    ) -> Result<Self> {
        let Some(Setting { ask, wanted, change }) = setting else { return Ok(Self(None)) };
        let rows = executor.text_rows(&mut Pieces::new(ask)).await?;
        let Some(Adjustment { apply, undo }) = change(&rows, wanted)? else { return Ok(Self(None)) };
        if let Some(apply) = apply {
            executor.execute(&mut Pieces::new(apply)).await?;
        }
        Ok(Self(Some(undo)))
    }

    pub(super) fn is_needed(&self) -> bool {
        self.0.is_some()
    }

    /// Puts the setting back whether or not the work went well, and returns the first error.
    pub(crate) async fn run<DB: Dialect, T>(
        self,
        executor: &mut dyn Executor<DB>,
        work: Result<T>,
    ) -> Result<T> {
        let Some(undo) = self.0 else { return work };
        let restored = executor.execute(&mut Pieces::new(undo)).await;
        work.and_then(|output| restored.map(|_| output))
    }
}
