//! A request that asks the load for more than a page, on behalf of the checks in `testing`.
//!
//! The query and the connection stay inside the user's function, so a check travels there in the
//! request. No client can send one.

use std::sync::{Arc, Mutex, PoisonError};

use super::PageRequest;
use super::options::List;
use super::slice::Slice;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Executor, Reader, fetch};
use crate::inspect::{IndexAdvice, find_waste};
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

#[derive(Debug, Clone)]
pub(crate) struct Probe {
    question: Question,
    /// One for each list that the request reached: a timeline has several, and so has `per`.
    findings: Arc<Mutex<Vec<Findings>>>,
}

impl PartialEq for Probe {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.findings, &other.findings)
    }
}

impl Eq for Probe {}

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
        let all = self.findings.lock().unwrap_or_else(PoisonError::into_inner).clone();
        all.into_iter().reduce(|a, b| Findings {
            // Each list has to be long enough to plan, while a walk needs just one edge.
            rows: if self.question == Question::Plan { a.rows.min(b.rows) } else { a.rows + b.rows },
            max_size: a.max_size.min(b.max_size),
            unindexed: a.unindexed.or(b.unindexed),
            ..a
        })
    }
}

/// A probe that has reached a list.
pub(super) struct Armed {
    probe: Probe,
    max_size: u32,
    advice: IndexAdvice,
}

impl Armed {
    pub(super) fn new<DB: Dialect>(request: &PageRequest, list: &List<'_, DB>) -> Result<Option<Self>> {
        let Some(probe) = request.probe.clone() else { return Ok(None) };
        let Relation { ordering, source, .. } = &list.relation;
        let parent = source.parents.as_ref().map(|parents| &parents.column.sql);
        let advice = IndexAdvice::new(&list.model, ordering, parent, source.aggregated)?;
        Ok(Some(Self { probe, max_size: list.sizes.max, advice }))
    }

    pub(super) async fn run<DB: Dialect>(
        self,
        executor: &mut dyn Executor<DB>,
        relation: &mut Relation<'_, DB>,
    ) -> Result<Slice> {
        let Self { probe: Probe { question, findings }, max_size, mut advice } = self;
        let mut reader = Reader::new(&relation.ordering, 0);
        fetch::at_offset(executor, relation, 0, i32::MAX as usize, &mut reader).await?;
        let (numbers, keys) = reader.finish();
        let rows = numbers.len();
        // Two rows make one page edge.
        let needed = if question == Question::Plan { DB::ROWS_TO_PLAN } else { 2 };
        let mut unindexed = None;
        if question == Question::Plan && rows >= needed {
            unindexed = find_waste(executor, relation, &keys, rows).await?.map(|(plan, caveat)| {
                advice.caveats.extend(caveat);
                (plan, advice)
            });
        }
        let found = Findings { rows, needed, max_size, unindexed };
        findings.lock().unwrap_or_else(PoisonError::into_inner).push(found);
        Ok(Slice::new(numbers, keys, (0..rows).collect()))
    }
}
