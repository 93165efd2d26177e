//! The top-level clauses of the user's query.
//!
//! A query's own `order`, `limit`, `offset` or `distinct_on` would fight with the page's, and the
//! result would look like a page all the same. So they are refused here, before any SQL runs.

use std::ops::Range;

use diesel::query_builder::QueryFragment;

use super::Rendered;
use super::lexer::{Lexer, Piece};
use super::rendered::{bind_list, left_open, render, value_starts, write_unnumbered};
use crate::dialect::Lexicon;
use crate::{Dialect, Error, Result};

#[derive(Debug)]
pub(crate) struct Outline {
    full: String,
    lexicon: Lexicon,
    clauses: Clauses,
}

/// One entry of the select list.
#[derive(Debug)]
struct Item {
    text: Range<usize>,
    /// Which of the query's placeholders it holds.
    placeholders: Range<usize>,
}

#[derive(Debug, Default)]
struct Clauses {
    items: Vec<Item>,
    /// From `FROM` to the end of the SQL.
    tail: Range<usize>,
    /// Where the list of bound values starts.
    binds_at: usize,
    placeholders: usize,
    distinct: bool,
    /// Whether the tail is more than `FROM table`.
    narrowed: bool,
    /// Whether a row's values depend on other rows, through `GROUP BY` or a window function.
    aggregated: bool,
}

impl Outline {
    pub fn of<DB: Dialect>(query: &dyn QueryFragment<DB>) -> Result<Self> {
        Self::parse(render(query, 512)?, DB::GRAMMAR.lexicon)
    }

    /// `full` is the output of `diesel::debug_query`.
    pub fn parse(full: String, lexicon: Lexicon) -> Result<Self> {
        let clauses = Scanner::new(&full, lexicon).run()?;
        Ok(Self { full, lexicon, clauses })
    }

    /// The number of selected columns.
    pub fn width(&self) -> usize {
        self.clauses.items.len()
    }

    pub fn has_values(&self) -> bool {
        !bind_list(&self.full[self.clauses.binds_at..]).is_empty() || self.clauses.placeholders > 0
    }

    pub fn is_distinct(&self) -> bool {
        self.clauses.distinct
    }

    pub fn is_aggregated(&self) -> bool {
        self.clauses.aggregated
    }

    pub fn is_bare_table(&self) -> bool {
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
    pub fn column_of(&self, key: &Rendered) -> Option<usize> {
        self.clauses.items.iter().position(|item| {
            key.has_text(&self.full[item.text.clone()])
                && self.binds(item.placeholders.clone()) == Some(key.binds())
        })
    }

    /// Appends all that decides which rows the query has.
    pub fn write_filter(&self, out: &mut Vec<u8>) {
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

struct Scanner<'s> {
    sql: &'s str,
    lexicon: Lexicon,
    clauses: Clauses,
    /// The item being read, while in the select list.
    item: Option<Item>,
    in_tail: bool,
    depth: usize,
    /// The depth of the outermost subquery that is open.
    subquery: Option<usize>,
    /// The piece before this one, if it was a word.
    previous: &'s str,
    has_limit: bool,
}

impl<'s> Scanner<'s> {
    fn new(sql: &'s str, lexicon: Lexicon) -> Self {
        let clauses = Clauses { items: Vec::with_capacity(16), ..Clauses::default() };
        Self {
            sql,
            lexicon,
            clauses,
            item: None,
            in_tail: false,
            depth: 0,
            subquery: None,
            previous: "",
            has_limit: false,
        }
    }

    fn run(mut self) -> Result<Clauses> {
        let mut lexer = Lexer::new(self.sql, self.lexicon);
        if !lexer.next().is_some_and(|(_, span)| self.sql[span].eq_ignore_ascii_case("SELECT")) {
            return Err(Error::unsupported("only a `SELECT` can be paged"));
        }
        for (piece, span) in lexer {
            if piece == Piece::End {
                return self.finish(span);
            }
            let word = if piece == Piece::Word { &self.sql[span.clone()] } else { "" };
            if self.in_tail {
                self.read_tail(word)?;
            } else {
                self.read_select_list(piece, word, span)?;
            }
            self.track(piece, word)?;
        }
        Err(left_open())
    }

    fn track(&mut self, piece: Piece, word: &'s str) -> Result<()> {
        match piece {
            Piece::Open => self.depth += 1,
            Piece::Close => {
                self.subquery.take_if(|depth| *depth == self.depth);
                self.depth = self.depth.checked_sub(1).ok_or_else(left_open)?;
            }
            Piece::Placeholder => self.clauses.placeholders += 1,
            _ if self.subquery.is_some() => {}
            _ if word.eq_ignore_ascii_case("SELECT") => self.subquery = Some(self.depth),
            _ if word.eq_ignore_ascii_case("OVER") && !self.in_tail => self.clauses.aggregated = true,
            _ => {}
        }
        self.previous = word;
        Ok(())
    }

    fn read_select_list(&mut self, piece: Piece, word: &str, span: Range<usize>) -> Result<()> {
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        let after_distinct = self.previous.eq_ignore_ascii_case("DISTINCT");
        if self.item.is_none() && self.clauses.items.is_empty() {
            if is("DISTINCT") {
                self.clauses.distinct = true;
                return Ok(());
            }
            if after_distinct && is("ON") {
                return Err(own_clause("distinct_on", "filter to one row of each group instead"));
            }
        }
        // `IS DISTINCT FROM` starts no clause.
        if self.depth == 0 && (piece == Piece::Comma || (is("FROM") && !after_distinct)) {
            self.end_item()?;
            self.in_tail = piece != Piece::Comma;
            self.clauses.tail = span;
        } else {
            let first = self.clauses.placeholders;
            self.item.get_or_insert(Item { text: span.clone(), placeholders: first..first }).text.end =
                span.end;
        }
        Ok(())
    }

    fn end_item(&mut self) -> Result<()> {
        let mut item =
            self.item.take().ok_or_else(|| Error::unsupported("the select list has an empty entry"))?;
        if self.sql[item.text.clone()].ends_with('*') {
            return Err(Error::unsupported("the select list has a `*`; name its columns"));
        }
        item.placeholders.end = self.clauses.placeholders;
        self.clauses.items.push(item);
        Ok(())
    }

    fn read_tail(&mut self, word: &str) -> Result<()> {
        self.clauses.narrowed |= !word.is_empty();
        if self.depth > 0 || word.is_empty() {
            return Ok(());
        }
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        let follows = |keyword: &str| self.previous.eq_ignore_ascii_case(keyword);
        if is("BY") && follows("ORDER") {
            return Err(own_clause("order", "declare it with `#[sort]`, or compose it with `.by(..)`"));
        }
        // Only PostgreSQL reserves OFFSET. Elsewhere it is a clause only after a LIMIT.
        if is("OFFSET") && (self.has_limit || self.lexicon == Lexicon::Postgres) {
            return Err(own_clause("offset", "follow the cursors, or use `.paginate_numbered(..)`"));
        }
        if (follows("FOR") && ["UPDATE", "SHARE", "NO", "KEY"].into_iter().any(is))
            || (follows("LOCK") && is("IN"))
        {
            return Err(own_clause(
                "for_update",
                "call `.for_update()` after `.paginate(..)`, which locks only the page",
            ));
        }
        if ["UNION", "INTERSECT", "EXCEPT"].into_iter().any(is) {
            return Err(own_clause("union", "page a view of it instead"));
        }
        self.clauses.aggregated |= (is("BY") && follows("GROUP")) || is("HAVING");
        self.has_limit |= is("LIMIT") || (follows("FETCH") && (is("FIRST") || is("NEXT")));
        Ok(())
    }

    fn finish(mut self, end: Range<usize>) -> Result<Clauses> {
        if self.depth > 0 {
            return Err(left_open());
        }
        if !self.in_tail {
            return Err(Error::unsupported("the query has no `FROM`"));
        }
        if self.has_limit {
            return Err(own_clause("limit", "set the page size on the request"));
        }
        self.clauses.tail.end = end.start;
        self.clauses.binds_at = end.end;
        Ok(self.clauses)
    }
}

fn own_clause(clause: &str, remedy: &str) -> Error {
    Error::unsupported(format!("the query has its own `{clause}` clause; remove it, and {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(sql: &str, binds: &str, lexicon: Lexicon) -> Result<Outline> {
        Outline::parse(format!("{sql} -- binds: [{binds}]"), lexicon)
    }

    #[test]
    fn keywords_in_quotes_comments_and_subqueries_are_not_clauses() {
        for (lexicon, filter) in [
            (Lexicon::Postgres, "a = $x$ ORDER BY ' $x$ AND b ? 'k' /* /* LIMIT */ LIMIT */"),
            (Lexicon::Postgres, r"a = E'it''s \' LIMIT' AND t.offset = 'c:\'"),
            (Lexicon::Sqlite, "[limit] = 1 AND offset > 2 -- ORDER BY\n"),
            (Lexicon::Mysql, "a = 'x\\' LIMIT' AND `order by` = 1--1 # LIMIT\n"),
            (Lexicon::Mysql, "a IN (SELECT max(b) OVER () FROM u GROUP BY c ORDER BY c LIMIT 1)"),
        ] {
            let sql = format!("SELECT a, f(b, c), a IS DISTINCT FROM b FROM t WHERE {filter}");
            let outline = parse(&sql, "", lexicon).expect(filter);
            assert_eq!((outline.width(), outline.is_aggregated()), (3, false), "{filter}");
        }
    }

    #[test]
    fn raw_sql_that_would_escape_its_parentheses_is_refused() {
        for filter in ["a) OR (b", "(a", "a = 'b", "a -- rest", "a /* rest"] {
            let error = parse(&format!("SELECT a FROM t WHERE {filter}"), "", Lexicon::Sqlite).unwrap_err();
            assert!(error.to_string().contains("unbalanced"), "{filter}: {error}");
        }
    }

    #[test]
    fn the_filter_leaves_out_the_select_list_and_its_values() {
        let filter = |sql, binds| {
            let mut out = Vec::new();
            parse(sql, binds, Lexicon::Postgres).unwrap().write_filter(&mut out);
            out
        };
        let plain = filter("SELECT a FROM t WHERE b = $1", "7");
        assert_eq!(plain, filter("SELECT a, f($1, $2) FROM t WHERE b = $3", r#""x, \"y", [1, 2], 7"#));
        assert_ne!(plain, filter("SELECT a FROM t WHERE b = $1", "8"));
    }
}
