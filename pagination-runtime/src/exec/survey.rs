//! Remembers the indexes of each table that is paged.
//!
//! The cheapest statement for a page depends on them: ranges need an index, and without one a single
//! pass is the least work. They only ever choose between statements that have the same rows. So what
//! a thread remembers may be out of date, or of another database, at no cost but time. A page that
//! was slow makes the next one look again.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Executor, Reader};
use crate::dialect::{Dialect, Surveying};
use crate::error::Result;
use crate::memo;
use crate::scan::Indexes;
use crate::sql::Relation;
use crate::sql::support::{self, Situation, Subject};
use crate::tree::{Pieces, Seek, Support};

/// How long a survey is relied on.
const LIFETIME: Duration = Duration::from_secs(30);
/// A page that takes this long may have lost its index.
const SLOW: Duration = Duration::from_millis(20);
/// A page that lacked an index and takes this long can afford to look for a new one.
const SLOW_WITHOUT_INDEX: Duration = Duration::from_millis(2);
/// Raw SQL could name any number of tables.
const MOST_TABLES: usize = 1024;

struct Known {
    indexes: Arc<Indexes>,
    /// What they do for the lists that come again and again. Only one thread has these.
    answers: Mutex<Vec<(Situation, Support)>>,
    /// `None` if it is never asked for again.
    since: Option<Instant>,
    is_due: AtomicBool,
}

impl Known {
    fn support<DB: Dialect>(&self, relation: &Relation<'_, DB>, useful: Support) -> Support {
        let judge = || support::of_ordering(relation, &self.indexes, useful);
        let Some(situation) = Situation::of(relation, useful) else { return judge() };
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, support)) = answers.iter().find(|(known, _)| *known == situation) {
            return support;
        }
        let support = judge();
        answers.push((situation, support));
        support
    }
}

type Tables = BTreeMap<Box<str>, Arc<Known>>;

fn with_tables<DB: 'static, T>(act: impl FnOnce(&mut Tables) -> T) -> T {
    act(&mut memo::of::<DB, Rc<RefCell<Tables>>>(Rc::default).borrow_mut())
}

/// Makes the next page on this thread look at its table again.
#[cfg(feature = "testing")]
pub(crate) fn forget<DB: 'static>() {
    with_tables::<DB, _>(Tables::clear);
}

/// A browser's WebAssembly has no clock.
fn now() -> Option<Instant> {
    (!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now)
}

/// The indexes of a table as they are now.
pub(super) async fn ask<DB: Dialect>(executor: &mut dyn Executor<DB>, table: &str) -> Result<Indexes> {
    let rows = match executor.text_rows(&mut Pieces::new("").then(&DB::survey(table))).await {
        // It may be forbidden. The page can do without, unless the failure has ended a transaction.
        Err(_) if DB::SURVEYING == Surveying::Apart => Vec::new(),
        rows => rows?,
    };
    Ok(Indexes::parse(rows.iter().filter_map(|row| row.text(0)), DB::LEXICON))
}

fn remember<DB: Dialect>(table: &str, indexes: Indexes, since: Option<Instant>) -> Arc<Known> {
    let (answers, is_due) = Default::default();
    let known = Arc::new(Known { indexes: Arc::new(indexes), answers, since, is_due });
    with_tables::<DB, _>(|tables| {
        if tables.len() >= MOST_TABLES {
            tables.clear();
        }
        tables.insert(table.into(), known.clone());
    });
    known
}

/// What came of the column that asks for a survey.
#[derive(PartialEq, Eq)]
pub(super) enum Rider {
    Fine,
    /// The page failed because of it.
    Refused,
}

/// What one read knows of its table.
#[derive(Default)]
pub(crate) struct Survey {
    known: Option<Arc<Known>>,
    started: Option<Instant>,
    pub(super) lacks_index: bool,
}

impl Survey {
    fn recall<DB: Dialect>(&mut self, table: &str) -> bool {
        if self.known.is_none() {
            self.known = with_tables::<DB, _>(|tables| tables.get(table).cloned());
        }
        self.started = now();
        self.known.as_ref().is_some_and(|known| !known.is_due.load(Relaxed))
    }

    /// The table's indexes, from a statement of their own unless they are known.
    pub(crate) async fn indexes<DB: Dialect>(
        &mut self,
        executor: &mut dyn Executor<DB>,
        table: &str,
    ) -> Result<Arc<Indexes>> {
        if !self.recall::<DB>(table) {
            let indexes = ask(executor, table).await?;
            if executor.is_real() {
                self.known = Some(remember::<DB>(table, indexes, now()));
            }
            self.started = now();
        }
        Ok(self.known.as_ref().map(|known| known.indexes.clone()).unwrap_or_default())
    }

    /// What the indexes do for this seek. It may give `reader` a column to ask for them with.
    pub(super) async fn for_page<DB: Dialect>(
        &mut self,
        executor: &mut dyn Executor<DB>,
        relation: &mut Relation<'_, DB>,
        seek: &Seek<DB>,
        reader: &mut Reader<'_, DB>,
    ) -> Result<Support> {
        let (is_split, is_along) = (seek.from.ranges.len() > 1, DB::SURVEYING == Surveying::Along);
        let is_ordinary = !(relation.is_own || relation.source.aggregated || relation.source.lock);
        let Some(useful) = DB::useful_support(&relation.source, &seek.from).filter(|_| is_ordinary) else {
            return Ok(Support::Some);
        };
        let support = match support::subject(relation) {
            Subject::Unknown => Support::Some,
            Subject::Unindexable => Support::None,
            Subject::Table(table) => {
                if !self.recall::<DB>(table) {
                    if is_along {
                        reader.rider = Some(DB::survey(table));
                    } else {
                        let table = table.to_owned();
                        self.indexes(executor, &table).await?;
                    }
                }
                // Until it is confirmed, what was known is not enough to keep a plan.
                let useful = if reader.rider.is_none() { useful } else { Support::Some };
                self.known.as_ref().map_or(Support::Some, |known| known.support(relation, useful))
            }
        };
        if support == Support::None && !is_split {
            return Ok(Support::Some);
        }
        self.lacks_index |= support == Support::None;
        Ok(support)
    }

    /// Keeps the answer that came with the rows from `first` on, if one did.
    pub(super) fn take_rider<DB: Dialect>(
        &mut self,
        relation: &Relation<'_, DB>,
        reader: &mut Reader<'_, DB>,
        first: usize,
        read: &Result<()>,
    ) -> Rider {
        let Some(Subject::Table(table)) = reader.rider.take().map(|_| support::subject(relation)) else {
            return Rider::Fine;
        };
        if read.as_ref().is_err_and(DB::refuses_survey) {
            // Asking again would fail again, and end whatever transaction it was in.
            remember::<DB>(table, Indexes::default(), None);
            return Rider::Refused;
        }
        if let Some(answer) = reader.labels(first).next() {
            let known = remember::<DB>(table, Indexes::parse([answer].into_iter(), DB::LEXICON), now());
            // The survey itself made this page slow.
            self.known = self.lacks_index.then_some(known);
        }
        Rider::Fine
    }

    /// Decides whether the next read looks again. Doing so here, and not at its start, lets a dry run
    /// show the statements that it will take.
    pub(crate) fn close(self) {
        let Some((known, started)) = self.known.zip(self.started) else { return };
        let (end, slow) = (Instant::now(), if self.lacks_index { SLOW_WITHOUT_INDEX } else { SLOW });
        if known.since.is_some_and(|since| end - since > LIFETIME || end - started > slow) {
            known.is_due.store(true, Relaxed);
        }
    }
}
