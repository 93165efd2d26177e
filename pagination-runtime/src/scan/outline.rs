//! What the user's query selects, and which rows it has.

use std::ops::Range;

use diesel::query_builder::QueryFragment;

use super::Rendered;
use super::rendered::{bind_list, render, value_starts, write_unnumbered};
use super::scanner::{Clauses, Scanner};
use crate::dialect::{Dialect, Lexicon};
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct Outline {
    full: String,
    lexicon: &'static Lexicon,
    clauses: Clauses,
}

impl Outline {
    pub(crate) fn of<DB: Dialect>(query: &dyn QueryFragment<DB>) -> Result<Self> {
        Self::parse(render(query, 512)?, DB::LEXICON)
    }

    /// `full` is the output of `diesel::debug_query`.
    pub(crate) fn parse(full: String, lexicon: &'static Lexicon) -> Result<Self> {
        let clauses = Scanner::new(&full, lexicon).run()?;
        Ok(Self { full, lexicon, clauses })
    }

    /// The number of selected columns.
    pub(crate) fn width(&self) -> usize {
        self.clauses.items.len()
    }

    pub(crate) fn has_values(&self) -> bool {
        !bind_list(&self.full[self.clauses.binds_at..]).is_empty() || self.clauses.placeholders > 0
    }

    pub(crate) fn placeholders(&self) -> usize {
        self.clauses.placeholders
    }

    pub(crate) fn is_distinct(&self) -> bool {
        self.clauses.distinct
    }

    pub(crate) fn is_aggregated(&self) -> bool {
        self.clauses.aggregated
    }

    pub(crate) fn is_joined(&self) -> bool {
        self.clauses.joined
    }

    pub(crate) fn has_subquery(&self) -> bool {
        self.clauses.has_subquery
    }

    /// A column of `table` that an inner join makes equal to `column` in every row.
    pub(crate) fn twin(&self, column: &str, table: &str) -> Option<&str> {
        let equalities = super::joins::equalities(&self.full[self.clauses.tail.clone()], self.lexicon);
        let mut pairs = equalities.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        Some(pairs.find(|&(a, b)| a == column && self.lexicon.table(b) == Some(table))?.1)
    }

    pub(crate) fn is_bare_table(&self) -> bool {
        !self.clauses.narrowed && !self.clauses.distinct
    }

    /// The bound values of some placeholders, or `None` if they cannot be told from the others.
    fn binds(&self, placeholders: Range<usize>) -> Option<&str> {
        let list = bind_list(&self.full[self.clauses.binds_at..]);
        if placeholders.is_empty() {
            return Some("");
        }
        if placeholders.len() == self.clauses.placeholders {
            return Some(list);
        }
        let starts = value_starts(list);
        if starts.len() != self.clauses.placeholders + 1 {
            return None;
        }
        list.get(starts[placeholders.start]..starts[placeholders.end] - 2)
    }

    /// The place of `key` in the select list.
    pub(crate) fn column_of(&self, key: &Rendered) -> Option<usize> {
        self.clauses.items.iter().position(|item| {
            key.has_text(&self.full[item.text.clone()])
                && self.binds(item.placeholders.clone()) == Some(key.binds())
        })
    }

    /// Appends all that decides which rows the query has.
    pub(crate) fn write_filter(&self, out: &mut Vec<u8>) {
        let Clauses { items, tail, placeholders, distinct, binds_at, .. } = &self.clauses;
        let selected = items.last().map_or(0, |item| item.placeholders.end);
        let all = bind_list(&self.full[*binds_at..]);
        let binds = if selected == 0 { all } else { self.binds(selected..*placeholders).unwrap_or(all) };
        out.push(u8::from(*distinct));
        write_unnumbered(&self.full[tail.clone()], self.lexicon, out);
        out.push(0);
        out.extend_from_slice(binds.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(sql: &str, binds: &str, lexicon: &'static Lexicon) -> Result<Outline> {
        Outline::parse(format!("{sql} -- binds: [{binds}]"), lexicon)
    }

    #[test]
    fn keywords_in_quotes_comments_and_subqueries_are_not_clauses() {
        for (lexicon, filter) in [
            (&Lexicon::POSTGRES, "a = $x$ ORDER BY ' $x$ AND b ? 'k' /* /* LIMIT */ LIMIT */"),
            (&Lexicon::POSTGRES, r"a = E'it''s \' LIMIT' AND t.offset = 'c:\'"),
            (&Lexicon::SQLITE, "[limit] = 1 AND offset > 2 -- ORDER BY\n"),
            (&Lexicon::MYSQL, "a = 'x\\' LIMIT' AND `order by` = 1--1 # LIMIT\n"),
            (&Lexicon::MYSQL, "a IN (SELECT max(b) OVER () FROM u GROUP BY c ORDER BY c LIMIT 1)"),
        ] {
            let sql = format!("SELECT a, f(b, c), a IS DISTINCT FROM b FROM t WHERE {filter}");
            let outline = parse(&sql, "", lexicon).expect(filter);
            assert_eq!((outline.width(), outline.is_aggregated()), (3, false), "{filter}");
        }
    }

    #[test]
    fn raw_sql_that_would_escape_its_parentheses_is_refused() {
        for filter in ["a) OR (b", "(a", "a = 'b", "a -- rest", "a /* rest"] {
            let error = parse(&format!("SELECT a FROM t WHERE {filter}"), "", &Lexicon::SQLITE).unwrap_err();
            assert!(error.to_string().contains("unbalanced"), "{filter}: {error}");
        }
    }

    #[test]
    fn the_filter_leaves_out_the_select_list_and_its_values() {
        let filter = |sql, binds| {
            let mut out = Vec::new();
            parse(sql, binds, &Lexicon::POSTGRES).unwrap().write_filter(&mut out);
            out
        };
        let plain = filter("SELECT a FROM t WHERE b = $1", "7");
        assert_eq!(plain, filter("SELECT a, f($1, $2) FROM t WHERE b = $3", r#""x, \"y", [1, 2], 7"#));
        assert_ne!(plain, filter("SELECT a FROM t WHERE b = $1", "8"));
    }
}
