//! Whole statements: the user's query, confined to its tenant, and then our clauses.
//!
//! Unless it is grouped, the confined query ends in its `WHERE` clause, so a seek is ` AND ..`
//! written after it. Nothing inside the query changes from one statement to the next, and a boxed
//! query, which cannot be cloned, serves any number of them.

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};

use super::condition::direction;
use super::{Edge, Seek, Shape};
use crate::Dialect;
use crate::dialect::Strategy;
use crate::model::Bind;
use crate::plan::Range;

pub(crate) struct Statement<'s, 'a, DB: Backend> {
    /// Such as `EXPLAIN `.
    pub prefix: &'static str,
    /// Lent as `&mut` because Diesel's boxed queries are `Send` but not `Sync`.
    pub query: &'s mut (dyn QueryFragment<DB> + Send + 'a),
    pub shape: &'s Shape<'a, DB>,
    pub body: Body<'s, DB>,
}

/// Counts are bound, so that a page size makes no new prepared statement.
pub(crate) enum Body<'s, DB: Backend> {
    /// Every row, in no order.
    All,
    Page {
        seek: &'s Seek<DB>,
        ranges: &'s [Range],
        limit: Bind<DB>,
        offset: Option<Bind<DB>>,
    },
    /// Any one row whose `equal` keys have the edge's values and whose `present` keys are not NULL.
    Find {
        edge: &'s Edge<DB>,
        equal: &'s [usize],
        present: &'s [usize],
    },
    Count {
        cap: Option<Bind<DB>>,
    },
}

type Out<'o, 'p, 'b, DB> = &'o mut AstPass<'p, 'b, DB>;

impl<DB: Dialect> QueryFragment<DB> for Statement<'_, '_, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let out = &mut out;
        if !self.prefix.is_empty() {
            // SQLite would go on explaining a cached statement by the schema that it was prepared under.
            out.unsafe_to_cache_prepared();
            out.push_sql(self.prefix);
        }
        match &self.body {
            Body::All => self.query.walk_ast(out.reborrow()),
            Body::Page { seek, ranges, limit, offset } => {
                self.page(seek, ranges, limit, out)?;
                clause(" OFFSET ", offset.as_ref(), out)?;
                // A range has the lock inside.
                self.lock(seek.until.is_none(), out);
                Ok(())
            }
            Body::Find { edge, equal, present } => self.find(edge, equal, present, out),
            Body::Count { cap } => self.derive("COUNT(*)", out, |out| {
                self.query.walk_ast(out.reborrow())?;
                clause(" LIMIT ", cap.as_ref(), out)
            }),
        }
    }
}

impl<DB: Dialect> Statement<'_, '_, DB> {
    /// Selects from `inner` as a table whose columns are `c0`, `c1` and so on. Their own names
    /// may be missing or repeated.
    fn derive<'b>(
        &'b self,
        select: &str,
        out: Out<'_, '_, 'b, DB>,
        inner: impl FnOnce(Out<'_, '_, 'b, DB>) -> QueryResult<()>,
    ) -> QueryResult<()> {
        out.push_sql("WITH pagination_rows (c0");
        for column in 1..self.shape.width {
            out.push_sql(&format!(", c{column}"));
        }
        out.push_sql(") AS (");
        inner(out)?;
        out.push_sql(") SELECT ");
        out.push_sql(select);
        out.push_sql(" FROM pagination_rows WHERE 1 = 1");
        Ok(())
    }

    /// The query, ready for ` AND ..`.
    fn open<'b>(&'b self, out: Out<'_, '_, 'b, DB>) -> QueryResult<()> {
        if self.shape.derived {
            self.derive("*", out, |out| self.query.walk_ast(out.reborrow()))
        } else {
            self.query.walk_ast(out.reborrow())
        }
    }

    fn lock(&self, here: bool, out: Out<'_, '_, '_, DB>) {
        out.push_sql(if here && self.shape.lock { " FOR UPDATE" } else { "" });
    }

    fn page<'b>(
        &'b self,
        seek: &'b Seek<DB>,
        ranges: &[Range],
        limit: &'b Bind<DB>,
        out: Out<'_, '_, 'b, DB>,
    ) -> QueryResult<()> {
        let keys = self.shape.keys(true);
        if self.shape.derived {
            self.open(out)?;
            keys.and_any(ranges, &seek.from, out)?;
        } else if seek.until.is_some() {
            // The far bound is applied to one page of rows. In the seek itself it would not stop
            // the scan, which would go on to the end of the list looking for a full page.
            self.derive("*", out, |out| {
                self.seek(seek, ranges, limit, out)?;
                self.lock(true, out);
                Ok(())
            })?;
        } else {
            return self.seek(seek, ranges, limit, out);
        }
        if let Some(until) = &seek.until {
            keys.and_any(&until.ranges, until, out)?;
        }
        out.push_sql(" ORDER BY ");
        keys.terms(&seek.from.steps, out)?;
        clause(" LIMIT ", Some(limit), out)
    }

    fn seek<'b>(
        &'b self,
        seek: &'b Seek<DB>,
        ranges: &[Range],
        limit: &'b Bind<DB>,
        out: Out<'_, '_, 'b, DB>,
    ) -> QueryResult<()> {
        if DB::GRAMMAR.strategy != Strategy::Union || ranges.len() == 1 {
            return self.branch(seek, ranges, limit, out);
        }
        for (i, range) in ranges.chunks(1).enumerate() {
            out.push_sql(if i == 0 { "(" } else { ") UNION ALL (" });
            self.branch(seek, range, limit, out)?;
        }
        // SQL promises no order without this, and here it costs only a merge.
        for (key, step) in seek.from.steps.iter().enumerate() {
            out.push_sql(if key == 0 { ") ORDER BY " } else { ", " });
            out.push_sql(&(self.shape.columns[key] + 1).to_string());
            direction(*step, !DB::GRAMMAR.is_native(*step), out);
        }
        clause(" LIMIT ", Some(limit), out)
    }

    fn branch<'b>(
        &'b self,
        seek: &'b Seek<DB>,
        ranges: &[Range],
        limit: &'b Bind<DB>,
        out: Out<'_, '_, 'b, DB>,
    ) -> QueryResult<()> {
        let (keys, edge) = (self.shape.keys(false), &seek.from);
        self.query.walk_ast(out.reborrow())?;
        keys.and_any(ranges, edge, out)?;

        let mut before = " ORDER BY ";
        for tenant in &self.shape.leading {
            out.push_sql(std::mem::replace(&mut before, ", "));
            tenant.walk_ast(out.reborrow())?;
            out.push_sql(if self.shape.scans_backwards(seek) { " DESC" } else { " ASC" });
        }
        for (key, step) in edge.steps.iter().enumerate() {
            let all = |null| ranges.iter().all(|range| range.is_null(key, &edge.nulls) == Some(null));
            let (constant, has_nulls) = match DB::GRAMMAR.strategy {
                // The whole ordering, as the index has it.
                Strategy::Union => (false, true),
                // NULLS LAST uses an index only on the first term.
                Strategy::InTurn => (all(true) || ranges.iter().all(|range| key < range.pinned), !all(false)),
                // With a key in the ORDER BY that is pinned by IS NULL, everything is sorted.
                Strategy::OrChain => (all(true), !all(false)),
            };
            if !constant {
                out.push_sql(std::mem::replace(&mut before, ", "));
                keys.term(key, *step, has_nulls, out)?;
            }
        }
        clause(" LIMIT ", Some(limit), out)
    }

    fn find<'b>(
        &'b self,
        edge: &'b Edge<DB>,
        equal: &[usize],
        present: &[usize],
        out: Out<'_, '_, 'b, DB>,
    ) -> QueryResult<()> {
        let keys = self.shape.keys(self.shape.derived);
        self.open(out)?;
        for &key in equal {
            out.push_sql(" AND ");
            keys.compare(key, " = ", edge, out)?;
        }
        for &key in present {
            out.push_sql(" AND ");
            keys.key(key, out)?;
            out.push_sql(" IS NOT NULL");
        }
        out.push_sql(" LIMIT 1");
        Ok(())
    }
}

fn clause<'b, DB: Dialect>(
    keyword: &str,
    count: Option<&'b Bind<DB>>,
    out: Out<'_, '_, 'b, DB>,
) -> QueryResult<()> {
    count.map_or(Ok(()), |count| {
        out.push_sql(keyword);
        out.push_sql(DB::GRAMMAR.value_prefix);
        count.walk_ast(out.reborrow())
    })
}
