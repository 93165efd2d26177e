//! Finds the top-level clauses in rendered SQL.
//!
//! A query's own `order`, `limit`, `offset` or `distinct_on` would fight with the page's, and the
//! result would look like a page all the same. So they are refused here, before any SQL runs.

use std::ops::Range;

use super::lexer::{Lexer, Piece};
use super::rendered::left_open;
use crate::dialect::Lexicon;
use crate::error::{Error, Result};

/// One entry of the select list.
#[derive(Debug)]
pub(super) struct Item {
    pub text: Range<usize>,
    /// Which of the query's placeholders it holds.
    pub placeholders: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Clauses {
    pub items: Vec<Item>,
    /// From `FROM` to the end of the SQL.
    pub tail: Range<usize>,
    /// Where the list of bound values starts.
    pub binds_at: usize,
    pub placeholders: usize,
    pub distinct: bool,
    /// Whether the tail is more than `FROM table`.
    pub narrowed: bool,
    /// Whether it has a top-level `WHERE`.
    pub filtered: bool,
    pub joined: bool,
    pub has_subquery: bool,
    /// Whether a row's values depend on other rows, through `GROUP BY` or a window function.
    pub aggregated: bool,
}

pub(super) struct Scanner<'s> {
    sql: &'s str,
    lexicon: &'static Lexicon,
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
    pub(crate) fn new(sql: &'s str, lexicon: &'static Lexicon) -> Self {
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

    pub(crate) fn run(mut self) -> Result<Clauses> {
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
            // A subquery's windows say nothing of this query's rows.
            _ if self.subquery.is_some() => {}
            _ if word.eq_ignore_ascii_case("SELECT") => {
                self.subquery = Some(self.depth);
                self.clauses.has_subquery = true;
            }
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
            let item = self.item.get_or_insert(Item { text: span.clone(), placeholders: first..first });
            item.text.end = span.end;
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
        self.clauses.joined |= self.subquery.is_none() && word.eq_ignore_ascii_case("JOIN");
        if self.depth > 0 || word.is_empty() {
            return Ok(());
        }
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        let follows = |keyword: &str| self.previous.eq_ignore_ascii_case(keyword);
        if is("BY") && follows("ORDER") {
            return Err(own_clause("order", "declare it with `#[sort]`, or compose it with `.by(..)`"));
        }
        // Where a column may be called `offset`, the word is a clause only after a LIMIT.
        if is("OFFSET") && (self.has_limit || self.lexicon.reserves_offset) {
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
        self.clauses.filtered |= is("WHERE");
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
        // A limit is refused only now, since Diesel also writes one for a query that has only an offset.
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

    fn scan(sql: &str) -> Result<Clauses> {
        Scanner::new(&format!("{sql} -- binds: []"), &Lexicon::SQLITE).run()
    }

    #[test]
    fn each_selected_item_has_its_text_and_its_placeholders() {
        let sql = "SELECT DISTINCT a, f(?, ?), (SELECT ? FROM u) FROM t WHERE b = ?";
        let clauses = scan(sql).unwrap();
        let items: Vec<_> =
            clauses.items.into_iter().map(|item| (&sql[item.text], item.placeholders)).collect();
        assert_eq!(items, [("a", 0..0), ("f(?, ?)", 0..2), ("(SELECT ? FROM u)", 2..3)]);
        assert_eq!(clauses.placeholders, 4);
        assert!(clauses.distinct && clauses.has_subquery && clauses.narrowed);
    }

    #[test]
    fn joins_and_groups_count_only_outside_subqueries() {
        for (sql, joined, aggregated) in [
            ("SELECT a FROM (t INNER JOIN u ON (b))", true, false),
            ("SELECT a FROM t GROUP BY a", false, true),
            ("SELECT rank() OVER () FROM t", false, true),
            ("SELECT a FROM t WHERE a IN (SELECT b FROM u JOIN v GROUP BY b)", false, false),
        ] {
            let clauses = scan(sql).unwrap();
            assert_eq!((clauses.joined, clauses.aggregated), (joined, aggregated), "{sql}");
        }
    }

    #[test]
    fn only_a_where_of_the_query_itself_is_its_filter() {
        for (sql, filtered) in [
            ("SELECT a FROM (t INNER JOIN u ON (b)) WHERE (c)", true),
            ("SELECT a FROM t\nwhere(c)", true),
            ("SELECT (SELECT b FROM u WHERE c) FROM t", false),
            ("SELECT a FROM (t INNER JOIN u ON (b = ' WHERE ' AND c IN (SELECT d FROM v WHERE e)))", false),
        ] {
            assert_eq!(scan(sql).unwrap().filtered, filtered, "{sql}");
        }
    }

    #[test]
    fn what_would_fight_with_the_page_is_refused_by_name() {
        for (sql, name) in [
            ("SELECT a FROM t order by a", "`order`"),
            ("SELECT a FROM t LIMIT ?", "`limit`"),
            ("SELECT a FROM t FETCH FIRST 1 ROW ONLY", "`limit`"),
            ("SELECT a FROM t LIMIT -1 OFFSET ?", "`offset`"),
            ("SELECT DISTINCT ON (a) a FROM t", "`distinct_on`"),
            ("SELECT a FROM t FOR SHARE", "`for_update`"),
            ("SELECT a FROM t EXCEPT SELECT a FROM u", "`union`"),
            ("SELECT t.* FROM t", "`*`"),
            ("SELECT a", "`FROM`"),
            ("DELETE FROM t", "`SELECT`"),
        ] {
            let error = scan(sql).unwrap_err().to_string();
            assert!(error.contains(name), "{sql}: {error}");
        }
    }
}
