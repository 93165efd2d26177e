//! Rows in a total order: what a list, a batch job and a feed all read.

use diesel::backend::Backend;
use diesel::query_builder::QueryFragment;

use super::{Confine, Scanned};
use crate::dialect::{Dialect, Statement};
use crate::error::{Error, Result};
use crate::ordering::{Ordering, SortKey};
use crate::plan::{Range, Travel};
use crate::tree::{Edge, Seek, Select, Source};
use crate::value::Bookmark;

/// A query after its checks, confined to its caller's rows, with its types erased.
pub(crate) struct Relation<'a, DB: Backend> {
    query: Box<dyn QueryFragment<DB> + Send + 'a>,
    pub ordering: Ordering<'a, DB>,
    pub source: Source<'a, DB>,
    /// How many columns the user selected, if the query is `DISTINCT` and the keys that we added
    /// might tell equal rows apart.
    pub distinct_on_fewer: Option<usize>,
}

impl<'a, DB: Dialect> Relation<'a, DB> {
    pub(crate) fn new(
        query: Scanned<'a, DB>,
        ordering: Ordering<'a, DB>,
        confine: Confine<DB>,
        lock: bool,
    ) -> Result<Self> {
        let (width, aggregated) = (query.outline.width(), query.outline.is_aggregated());
        if lock {
            DB::check_locks()?;
            if aggregated {
                return Err(Error::unsupported(
                    "`for_update` cannot lock the rows of a query with groups or windows",
                ));
            }
        }
        let keys = ordering.keys.iter().enumerate().map(|(i, key)| {
            let place = match query.selects_keys {
                true => (width + i).checked_sub(ordering.keys.len()),
                false => query.outline.column_of(&key.sql),
            };
            place.map(|place| key.at(Some(place))).ok_or_else(|| {
                Error::unsupported(format!(
                    "the key `{}` is not in the select list; select it, or move `.select(..)` after \
                     `.paginate(..)`, where it adds the keys by itself",
                    key.name(ordering.info)
                ))
            })
        });
        let keys = keys.collect::<Result<_>>()?;

        // A `DISTINCT` query and a derived table can be sorted only by what they select.
        let heads_order = !aggregated && !query.outline.is_distinct();
        let tenants = confine.tenants.iter().filter(|(_, value)| heads_order && value.is_some());
        let tenants = tenants.map(|(column, _)| column.clone()).collect();
        let condition = confine.condition(heads_order);
        // A branch also has a limit, and compares each key at most twice, with the key's own values.
        let compared = ordering
            .keys
            .iter()
            .map(|key| key.column.expression.count_binds(&DB::default()).map(|own| 2 * own + 2));
        let ours = compared.sum::<diesel::QueryResult<usize>>()? + condition.count_binds(&DB::default())? + 2;
        let binds = query.outline.placeholders() + ours;
        let source = Source { keys, width, aggregated, tenants, reversed: ordering.reversed, lock, binds };
        let distinct_on_fewer = distinct_on_fewer(&query, &ordering);
        Ok(Self { query: query.confine(condition), ordering, source, distinct_on_fewer })
    }

    /// The rows past `from`. `until` leads back from the far end of a range.
    pub(crate) fn seek(&self, from: &Bookmark, until: Option<&Bookmark>) -> Result<Seek<DB>> {
        let edge = |bookmark: &Bookmark| match &bookmark.position {
            Some(position) => self.ordering.edge(position, bookmark.travel, bookmark.inclusive),
            None => Ok(self.whole(bookmark.travel)),
        };
        Ok(Seek { travel: from.travel, from: edge(from)?, until: until.map(edge).transpose()? })
    }

    /// Every row.
    pub(crate) fn whole(&self, travel: Travel) -> Edge<DB> {
        Edge::open(self.ordering.steps(travel))
    }

    /// The ranges of each statement, to be run in turn until the page is full.
    pub(crate) fn turns(&self, seek: &Seek<DB>) -> Vec<Vec<Range>> {
        match &seek.from.ranges[..] {
            [] => Vec::new(),
            // No index serves a derived table, so one pass over it is the least work.
            ranges if self.source.aggregated => vec![ranges.to_vec()],
            _ => DB::split(&self.source, &seek.from),
        }
    }

    /// The statement to run, with the ordering that its rows are read by.
    pub(crate) fn statement<'s>(
        &'s mut self,
        select: &'s Select<'s, DB>,
    ) -> (Statement<'s, 'a, DB>, &'s Ordering<'a, DB>) {
        (Statement { explain: None, query: &mut *self.query, source: &self.source, select }, &self.ordering)
    }
}

fn distinct_on_fewer<DB: Dialect>(query: &Scanned<'_, DB>, ordering: &Ordering<'_, DB>) -> Option<usize> {
    if !(query.selects_keys && query.outline.is_distinct()) {
        return None;
    }
    let selected = query.outline.width() - ordering.keys.len();
    let is_selected =
        |key: &SortKey<'_, DB>| query.outline.column_of(&key.sql).is_some_and(|place| place < selected);
    // Rows with one id agree in every column of its table.
    let has_id = ordering.keys.iter().filter(|key| key.identifies).all(is_selected);
    let follows = |key: &SortKey<'_, DB>| {
        has_id && key.field.is_some_and(|field| ordering.info.fields[field].is_column)
    };
    (!ordering.keys.iter().all(|key| is_selected(key) || follows(key))).then_some(selected)
}
