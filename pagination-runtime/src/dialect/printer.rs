//! Writes a tree as SQL. Where the databases spell a node differently, it asks the [`Syntax`].

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};

use super::Syntax;
use crate::plan::{Range, Step, Test};
use crate::tree::{Bind, Condition, Edge, KeySql, Rows, SecondOrder, Select, Source, Term, Trust};

/// A tree together with the query that it reads, ready to run.
///
/// Nothing inside the query changes from one statement to the next. So a boxed query, which cannot
/// be cloned, serves any number of them.
pub(crate) struct Statement<'s, 'a, DB: Backend> {
    /// Such as `EXPLAIN `.
    pub explain: Option<&'static str>,
    /// Borrowed as `&mut` because Diesel's boxed queries are `Send` but not `Sync`.
    pub query: &'s mut (dyn QueryFragment<DB> + Send + 'a),
    pub source: &'s Source<'a, DB>,
    pub select: &'s Select<'s, DB>,
}

impl<DB: Syntax> QueryFragment<DB> for Statement<'_, '_, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if let Some(explain) = self.explain {
            // SQLite would go on explaining a cached statement by the schema that it was prepared under.
            out.unsafe_to_cache_prepared();
            out.push_sql(explain);
        }
        self.print(self.select, &mut Printer::new(out, &self.source.keys))
    }
}

impl<DB: Syntax> Statement<'_, '_, DB> {
    fn print<'b>(&'b self, select: &'b Select<'b, DB>, printer: &mut Printer<'_, 'b, DB>) -> QueryResult<()> {
        printer.naming = match &select.from {
            Rows::Query => self.query.walk_ast(printer.out.reborrow()).map(|()| Naming::Expression)?,
            Rows::Derived(inner) => self.print_derived(inner, "*", printer)?,
            Rows::Counted(inner) => self.print_derived(inner, "COUNT(*)", printer)?,
            Rows::Repeated(inner, columns) => {
                let naming = self.print_derived(inner, "1", printer)?;
                let columns: Vec<_> = (0..*columns).map(|column| format!("c{column}")).collect();
                printer.sql(&format!(" GROUP BY {} HAVING COUNT(*) > 1", columns.join(", ")));
                naming
            }
            &Rows::Misranked(key, SecondOrder { suspect, function }) => {
                self.open_derived(printer);
                self.query.walk_ast(printer.out.reborrow())?;
                printer.naming = Naming::Expression;
                printer.template(&format!(" AND ({suspect}))"), key, None)?;
                printer.naming = Naming::Derived;
                let ranks =
                    format!("RANK() OVER (ORDER BY #) AS own, RANK() OVER (ORDER BY {function}(#)) AS other");
                printer.template(
                    &format!(" SELECT 1 FROM (SELECT {ranks} FROM pagination_rows) ranks WHERE own <> other"),
                    key,
                    None,
                )?;
                Naming::Derived
            }
            Rows::Union(branches) => {
                for (i, branch) in branches.iter().enumerate() {
                    printer.sql(if i == 0 { "(" } else { " UNION ALL (" });
                    self.print(branch, printer)?;
                    printer.sql(")");
                }
                Naming::Number
            }
        };
        for condition in &select.conditions {
            match condition {
                Condition::Within(_, [Range::ALL]) => {}
                Condition::Proviso(seek) => DB::print_proviso(printer, seek)?,
                Condition::NoneOf(inner) => {
                    let naming = printer.naming;
                    printer.sql(" AND NOT EXISTS (");
                    self.print(inner, printer)?;
                    printer.sql(")");
                    printer.naming = naming;
                }
                Condition::Unmoved => self.print_unmoved(printer)?,
                _ => {
                    printer.sql(" AND ");
                    printer.condition(condition)?;
                }
            }
        }
        for (i, &term) in select.order.iter().enumerate() {
            printer.sql(if i == 0 { " ORDER BY " } else { ", " });
            match term {
                Term::Key { key, step, has_nulls } => printer.term(key, step, has_nulls)?,
                Term::Tenant { tenant, descending } => {
                    self.source.tenants[tenant].walk_ast(printer.out.reborrow())?;
                    printer.sql(if descending { " DESC" } else { " ASC" });
                }
            }
        }
        DB::print_limit(printer, select)?;
        printer.sql(if select.lock { " FOR UPDATE" } else { "" });
        Ok(())
    }

    /// The inner query reads the statement's snapshot, while the outer row is as it is now:
    ///
    /// ```sql
    /// AND EXISTS (SELECT FROM (SELECT score AS k0, id AS k1) pagination_row
    ///     WHERE EXISTS (query AND score = pagination_row.k0 AND id = pagination_row.k1))
    /// ```
    ///
    /// `OFFSET 0` keeps the planner from turning these into a join, which would change the scan.
    fn print_unmoved<'b>(&'b self, printer: &mut Printer<'_, 'b, DB>) -> QueryResult<()> {
        let keys = printer.keys;
        for key in 0..keys.len() {
            printer.sql(if key == 0 { " AND (EXISTS (SELECT FROM (SELECT " } else { ", " });
            printer.key(key)?;
            printer.sql(&format!(" AS k{key}"));
        }
        printer.sql(" OFFSET 0) pagination_row WHERE EXISTS (");
        self.query.walk_ast(printer.out.reborrow())?;
        for (key, KeySql { nullable, .. }) in keys.iter().enumerate() {
            printer.sql(" AND ");
            printer.key(key)?;
            printer.sql(&format!(
                " {} pagination_row.k{key}",
                if *nullable { "IS NOT DISTINCT FROM" } else { "=" }
            ));
        }
        printer.sql(" OFFSET 0) OFFSET 0)");
        // A key such as `random()` never equals itself, and must not empty the list.
        for key in (0..keys.len()).filter(|&key| !keys[key].is_column) {
            printer.sql(" OR ");
            printer.key(key)?;
            printer.sql(" IS DISTINCT FROM ");
            printer.key(key)?;
        }
        printer.sql(")");
        Ok(())
    }

    fn open_derived(&self, printer: &mut Printer<'_, '_, DB>) {
        printer.sql("WITH pagination_rows (c0");
        for column in 1..self.source.width {
            printer.sql(&format!(", c{column}"));
        }
        printer.sql(") AS (");
    }

    fn print_derived<'b>(
        &'b self,
        inner: &'b Select<'b, DB>,
        output: &str,
        printer: &mut Printer<'_, 'b, DB>,
    ) -> QueryResult<Naming> {
        self.open_derived(printer);
        self.print(inner, printer)?;
        printer.sql(") SELECT ");
        printer.sql(output);
        printer.sql(" FROM pagination_rows WHERE 1 = 1");
        Ok(Naming::Derived)
    }
}

/// How the clause that is being written refers to a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Naming {
    /// `lower(name)`.
    Expression,
    /// `c2`, a column of a derived table.
    Derived,
    /// `3`, which is all that the `ORDER BY` of a union can say.
    Number,
}

/// Writes conditions on keys, and terms that sort by them.
pub(crate) struct Printer<'p, 'b, DB: Backend> {
    out: AstPass<'p, 'b, DB>,
    pub keys: &'b [KeySql<'b, DB>],
    naming: Naming,
}

impl<'p, 'b, DB: Syntax> Printer<'p, 'b, DB> {
    pub(crate) fn new(out: AstPass<'p, 'b, DB>, keys: &'b [KeySql<'b, DB>]) -> Self {
        Self { out, keys, naming: Naming::Expression }
    }

    pub(crate) fn sql(&mut self, sql: &str) {
        self.out.push_sql(sql);
    }

    pub(super) fn limit_and_offset(&mut self, select: &'b Select<'b, DB>) -> QueryResult<()> {
        for (keyword, count) in [(" LIMIT ", &select.limit), (" OFFSET ", &select.offset)] {
            if let Some(count) = count {
                self.sql(keyword);
                self.value(count)?;
            }
        }
        Ok(())
    }

    pub(super) fn value(&mut self, value: &'b Bind<DB>) -> QueryResult<()> {
        DB::print_value(value, &mut self.out)
    }

    pub(super) fn key(&mut self, key: usize) -> QueryResult<()> {
        let KeySql { expression, is_column, place, .. } = &self.keys[key];
        match place {
            Some(place) if self.naming == Naming::Derived => self.sql(&format!("c{place}")),
            _ if *is_column => expression.walk_ast(self.out.reborrow())?,
            _ => {
                self.sql("(");
                expression.walk_ast(self.out.reborrow())?;
                self.sql(")");
            }
        }
        Ok(())
    }

    /// Writes `key < ?`, or `key IS NULL` if that is the edge's value.
    pub(super) fn compare(&mut self, key: usize, operator: &str, edge: &'b Edge<DB>) -> QueryResult<()> {
        let Some(value) = &edge.values[key] else {
            self.key(key)?;
            self.sql(DB::null_test(true));
            return Ok(());
        };
        match edge.doubts.iter().find(|(doubted, _)| *doubted == key) {
            Some(&(_, Trust::Rounded(digits))) => DB::print_rounded(self, key, operator, value, digits),
            Some(_) => DB::print_doubtful(self, key, operator, value),
            None => {
                self.key(key)?;
                self.sql(operator);
                self.value(value)
            }
        }
    }

    /// Writes `template`, with the key for each `#` and the value for each `?`.
    pub(super) fn template(
        &mut self,
        template: &str,
        key: usize,
        value: Option<&'b Bind<DB>>,
    ) -> QueryResult<()> {
        for piece in template.split_inclusive(['#', '?']) {
            self.sql(piece.trim_end_matches(['#', '?']));
            match (piece.as_bytes().last(), value) {
                (Some(b'#'), _) => self.key(key)?,
                (Some(b'?'), Some(value)) => self.value(value)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn condition(&mut self, condition: &Condition<'b, DB>) -> QueryResult<()> {
        match *condition {
            Condition::Within(edge, ranges) => {
                self.sql(if ranges.is_empty() { "(1 = 0" } else { "(" });
                for (i, &range) in ranges.iter().enumerate() {
                    self.sql(if i == 0 { "" } else { " OR " });
                    self.range(range, edge)?;
                }
                self.sql(")");
            }
            Condition::Equal(edge, key) => self.compare(key, " = ", edge)?,
            Condition::Reaches(edge, key) => self.compare(key, beyond(edge.steps[key], true), edge)?,
            Condition::NotNull(key) => {
                self.key(key)?;
                self.sql(DB::null_test(false));
            }
            // These need the whole statement, which prints them.
            Condition::Proviso(_) | Condition::NoneOf(_) | Condition::Unmoved => self.sql(DB::TRUE),
        }
        Ok(())
    }

    /// Writes `priority = ? AND (created, id) > (?, ?)`, or the like.
    fn range(&mut self, range: Range, edge: &'b Edge<DB>) -> QueryResult<()> {
        let Range { pinned, test } = range;
        for key in 0..pinned {
            DB::print_pin(self, edge, range, key)?;
            self.sql(" AND ");
        }
        match test {
            Test::Any => self.sql("1 = 1"),
            Test::IsNull | Test::NotNull => {
                self.key(pinned)?;
                self.sql(DB::null_test(test == Test::IsNull));
            }
            Test::Beyond { keys: 1, inclusive } => {
                self.compare(pinned, beyond(edge.steps[pinned], inclusive), edge)?;
            }
            Test::Beyond { keys, inclusive } => {
                for key in pinned..pinned + keys {
                    self.sql(if key == pinned { "(" } else { ", " });
                    self.key(key)?;
                }
                self.sql(")");
                self.sql(beyond(edge.steps[pinned], inclusive));
                for key in pinned..pinned + keys {
                    self.sql(if key == pinned { "(" } else { ", " });
                    edge.values[key].walk_ast(self.out.reborrow())?;
                }
                self.sql(")");
            }
        }
        Ok(())
    }

    /// Writes `key DESC`.
    pub(super) fn sort_by(&mut self, key: usize, step: Step) -> QueryResult<()> {
        let KeySql { is_column, place, .. } = self.keys[key];
        // An expression goes by its number. Written out, with its values bound again, it would not
        // be the one that is selected, and `DISTINCT` would refuse it.
        let by_number = self.naming == Naming::Number || (self.naming == Naming::Expression && !is_column);
        match place.filter(|_| by_number) {
            Some(place) => self.sql(&(place + 1).to_string()),
            None => self.key(key)?,
        }
        self.sql(if step.descending { " DESC" } else { " ASC" });
        Ok(())
    }

    fn term(&mut self, key: usize, step: Step, has_nulls: bool) -> QueryResult<()> {
        if has_nulls && !DB::is_native(step) {
            DB::print_moved_nulls(self, key, step)
        } else {
            self.sort_by(key, step)
        }
    }

    /// Writes every key as an `ORDER BY` term, with commas between.
    pub(crate) fn terms(&mut self, steps: &[Step]) -> QueryResult<()> {
        for (key, &step) in steps.iter().enumerate() {
            self.sql(if key == 0 { "" } else { ", " });
            self.term(key, step, true)?;
        }
        Ok(())
    }
}

fn beyond(step: Step, inclusive: bool) -> &'static str {
    match (step.descending, inclusive) {
        (false, false) => " > ",
        (false, true) => " >= ",
        (true, false) => " < ",
        (true, true) => " <= ",
    }
}
