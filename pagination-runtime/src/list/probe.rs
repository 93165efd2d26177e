//! A request that asks the load for more than a page, on behalf of the checks in `testing`.
//!
//! The query and the connection stay inside the user's function, so a check travels there in the
//! request. No client can send one.

use std::sync::{Arc, OnceLock};

use super::PageRequest;
use super::slice::Slice;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Executor, Reader, fetch};
use crate::inspect::{IndexAdvice, find_scan_or_sort};
use crate::sql::Relation;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Question {
    /// The whole list, from one statement, in place of a page.
    WholeList,
    /// That, and how deep pages would be read.
    Plan,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Findings {
    /// How many rows the list has, before the user's function drops any.
    pub rows: usize,
    /// The fewest rows on which the question can be answered.
    pub needed: usize,
    pub max_size: u32,
    /// A line of a plan that scans or sorts, with the index that would cure it.
    pub unindexed: Option<(String, IndexAdvice)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Probe {
    question: Question,
    findings: Arc<OnceLock<Findings>>,
}

impl Probe {
    pub(crate) fn new(question: Question) -> Self {
        Self { question, findings: Arc::default() }
    }

    pub(crate) fn request(&self) -> PageRequest {
        let mut request = PageRequest::default();
        request.probe = Some(self.clone());
        request
    }

    /// `None` if the request never reached a listing.
    pub(crate) fn findings(&self) -> Option<Findings> {
        self.findings.get().cloned()
    }

    pub(super) async fn run<DB: Dialect>(
        self,
        executor: &mut dyn Executor<DB>,
        relation: &mut Relation<'_, DB>,
        max_size: u32,
        advice: IndexAdvice,
    ) -> Result<Slice> {
        let mut reader = Reader::new(&relation.ordering, 0);
        fetch::at_offset(executor, relation, 0, i32::MAX as usize, &mut reader).await?;
        let (numbers, keys) = reader.finish();
        let rows = numbers.len();
        // Two rows make one page edge.
        let needed = if self.question == Question::Plan { DB::ROWS_TO_PLAN } else { 2 };
        let mut unindexed = None;
        if self.question == Question::Plan && rows >= needed {
            unindexed = find_scan_or_sort(executor, relation, &keys, rows).await?.map(|plan| (plan, advice));
        }
        self.findings.get_or_init(|| Findings { rows, needed, max_size, unindexed });
        Ok(Slice { numbers, keys, rows: (0..rows).collect(), previous: None, next: None, truncated: false })
    }
}
