//! A request that asks the load for more than a page.
//!
//! The query and the connection stay inside the user's function, so a check travels there in the
//! request. No client can send one: only this module makes them.

use std::sync::{Arc, OnceLock};

use super::Failure;
use crate::query::executor::Executor;
use crate::query::fetch::Reader;
use crate::query::prepared::Prepared;
use crate::query::slice::Slice;
use crate::{Dialect, IndexAdvice, PageRequest, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Question {
    WholeList,
    Plan,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Findings {
    /// How many rows the list has, before the function drops any.
    pub rows: usize,
    pub max_size: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Probe {
    question: Question,
    findings: Arc<OnceLock<Result<Findings, Failure>>>,
}

impl Probe {
    /// Gets the whole list, from one statement, in place of a page.
    pub(super) fn whole_list() -> Self {
        Self { question: Question::WholeList, findings: Arc::default() }
    }

    /// Also has deep pages explained.
    pub(super) fn plan() -> Self {
        Self { question: Question::Plan, findings: Arc::default() }
    }

    pub(super) fn request(&self) -> PageRequest {
        let mut request = PageRequest::default();
        request.probe = Some(self.clone());
        request
    }

    pub(super) fn findings(&self) -> Result<Findings, Failure> {
        self.findings.get().cloned().unwrap_or(Err(Failure::RequestUnused))
    }
}

/// A probe that has reached its listing.
pub(crate) struct Task {
    pub probe: Probe,
    pub advice: IndexAdvice,
}

impl Task {
    /// Answers with the whole list, from one statement.
    pub async fn run<DB: Dialect, R: Send + 'static>(
        self,
        prepared: &mut Prepared<'_, DB>,
        executor: &mut dyn Executor<DB, R>,
    ) -> Result<Slice<R>> {
        let mut reader = Reader::new(&prepared.shape, 0);
        prepared.fetch_at(executor, 0, i32::MAX as usize, &mut reader).await?;
        let (items, keys) = reader.finish();
        let (rows, Probe { question, findings }) = (items.len(), self.probe);
        // Two rows make one page edge.
        let needed = if question == Question::Plan { DB::GRAMMAR.rows_to_plan } else { 2 };
        let failure = match question {
            _ if rows < needed => Some(Failure::TooFewRows { needed }),
            Question::WholeList => None,
            Question::Plan => {
                let plan = super::plan::find_fault(prepared, executor, &keys, rows).await?;
                plan.map(|plan| Failure::Unindexed { plan, advice: self.advice })
            }
        };
        findings.get_or_init(|| failure.map_or(Ok(Findings { rows, max_size: prepared.sizes.max }), Err));
        Ok(Slice { items, keys, rows: (0..rows).collect(), previous: None, next: None, truncated: false })
    }
}
