//! Changes a setting of the session for a few statements.

use super::Executor;
use crate::dialect::{Adjustment, Dialect, Setting};
use crate::error::Result;
use crate::tree::Pieces;

/// The statement that puts a setting back.
#[must_use]
pub(crate) struct Restore(String);

impl Restore {
    /// Makes the change. `None` if there was none to make.
    pub(crate) async fn after<DB: Dialect>(
        executor: &mut dyn Executor<DB>,
        setting: Setting,
    ) -> Result<Option<Self>> {
        let rows = executor.text_rows(&mut Pieces::new(setting.ask)).await?;
        let Some(Adjustment { apply, undo }) = (setting.change)(&rows)? else { return Ok(None) };
        if let Some(apply) = apply {
            executor.execute(&mut Pieces::new(apply)).await?;
        }
        Ok(Some(Self(undo)))
    }

    /// Puts the setting back whether or not the work went well, and returns the first error.
    pub(crate) async fn run<DB: Dialect, T>(
        self,
        executor: &mut dyn Executor<DB>,
        work: Result<T>,
    ) -> Result<T> {
        let restored = executor.execute(&mut Pieces::new(self.0)).await;
        work.and_then(|output| restored.map(|_| output))
    }
}
