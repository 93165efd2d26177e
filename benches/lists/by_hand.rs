//! The queries that a person would write for the same page, with no token.
//!
//! Their SQL is put together before the clock starts, and Diesel caches each as a prepared
//! statement. So they pay less than a query from Diesel's builder does.

use chrono::NaiveDateTime;
use diesel::backend::Backend;
use diesel::dsl::{AsSelect, SqlTypeOf};
use diesel::prelude::*;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;
use diesel::serialize::ToSql;
use diesel::sql_types::{BigInt, HasSqlType, Integer, Timestamp};

use crate::events::{Event, EventSort};
use crate::support::Kind;

#[derive(Clone, Copy)]
struct Key {
    name: &'static str,
    descending: bool,
    /// `None` for a column that is never NULL.
    nulls_last: Option<bool>,
}

fn keys(sort: EventSort, back: bool) -> Vec<Key> {
    let key = |name, descending: bool| Key { name, descending: descending != back, nulls_last: None };
    let due = |last: bool| Key { nulls_last: Some(last != back), ..key("due", false) };
    let sorted = match sort {
        EventSort::Default => vec![key("created", false)],
        EventSort::B => vec![key("priority", false)],
        EventSort::C => vec![key("priority", true), key("created", false)],
        EventSort::DFirst => vec![due(false)],
        EventSort::DLast => vec![due(true)],
        EventSort::EFirst => vec![key("priority", false), due(false)],
        EventSort::ELast => vec![key("priority", false), due(true)],
        EventSort::F => vec![key("status", false)],
        EventSort::G => vec![key("status", true)],
    };
    [sorted, vec![key("id", false)]].concat()
}

/// The queries for the page of tenant 1 that follows one row.
pub struct Writer {
    kind: Kind,
    keys: Vec<Key>,
    back: bool,
}

const SELECT: &str = "SELECT id, org, created, priority, due, status, title FROM events WHERE";

impl Writer {
    pub fn new(kind: Kind, sort: EventSort, back: bool) -> Self {
        Self { kind, keys: keys(sort, back), back }
    }

    /// `nulls` says whether the rows may have both values and NULLs.
    fn order(&self, keys: &[Key], nulls: bool) -> String {
        let term = |key: &Key| {
            let plain = format!("{} {}", key.name, if key.descending { "DESC" } else { "ASC" });
            let natively_last = key.descending != (self.kind == Kind::Postgres);
            match (key.nulls_last.filter(|&last| nulls && last != natively_last), self.kind) {
                (None, _) => plain,
                (Some(last), Kind::Mysql | Kind::Mariadb) => {
                    format!("due IS NULL {}, {plain}", if last { "ASC" } else { "DESC" })
                }
                (Some(last), _) => format!("{plain} NULLS {}", if last { "LAST" } else { "FIRST" }),
            }
        };
        keys.iter().map(term).collect::<Vec<_>>().join(", ")
    }

    /// What follows `SELECT`. MySQL is told the advised index, which spares it weighing the others.
    fn hint(&self) -> String {
        if self.kind != Kind::Mysql {
            return " ".to_owned();
        }
        let is_mixed = self.keys.iter().any(|key| key.descending != self.keys[0].descending);
        let parts = self.keys.iter().map(|key| (key.name, key.descending));
        let name: String = [("org", self.back)]
            .into_iter()
            .chain(parts)
            .map(|(name, descending)| format!("_{name}{}", if descending && is_mixed { "_desc" } else { "" }))
            .collect();
        format!(" /*+ INDEX(events events{name}_idx) */ ")
    }

    /// The index ranges past `row`, in order, each with the number of keys that it pins.
    fn ranges(&self, row: &Event, row_comparisons: bool) -> Vec<(usize, String)> {
        let is_null = |key: &Key| key.nulls_last.is_some() && row.due.is_none();
        let (mut ranges, mut end) = (Vec::new(), self.keys.len());
        for (at, key) in self.keys.iter().enumerate().rev() {
            let joins = |before: &Key| before.descending == key.descending && !is_null(before);
            if row_comparisons && key.nulls_last.is_none() && self.keys[..at].last().is_some_and(joins) {
                continue;
            }
            let pin = |key: &Key| match key.name {
                _ if is_null(key) => "due IS NULL AND ".to_owned(),
                "status" if row_comparisons => "status >= {status} AND status <= {status} AND ".to_owned(),
                name => format!("{name} = {{{name}}} AND "),
            };
            let pinned: String = self.keys[..at].iter().map(pin).collect();
            let names: Vec<&str> = self.keys[at..end].iter().map(|key| key.name).collect();
            let operator = if key.descending { '<' } else { '>' };
            let beyond = format!("({}) {operator} ({{{}}})", names.join(", "), names.join("}, {"));
            let tests = match (is_null(key), key.nulls_last) {
                (false, Some(true)) => vec![&*beyond, "due IS NULL"],
                (false, _) => vec![&*beyond],
                (true, Some(false)) => vec!["due IS NOT NULL"],
                (true, _) => vec![],
            };
            ranges.extend(tests.into_iter().map(|test| (at, format!("{pinned}{test}"))));
            end = at;
        }
        ranges
    }

    /// The statements that seek best on this database, to be run in turn until the page is full.
    ///
    /// `hide` writes `+?` for each value on SQLite, and `LIMIT (SELECT $n)` on PostgreSQL, which Diesel's
    /// builder cannot.
    pub fn seek(&self, row: &Event, hide: bool) -> Vec<Statement> {
        let ranges = self.ranges(row, self.kind == Kind::Postgres);
        let order = self.order(&self.keys, true);
        let unpinned = |pinned: usize, range: &str| {
            let keys = self.keys[pinned..]
                .iter()
                .copied()
                .filter(|key| key.name != "due" || !range.contains("due IS NULL"));
            self.order(&keys.collect::<Vec<_>>(), self.keys[pinned].name != "due" && !range.contains("due"))
        };
        let one = |range: &str, order: &str| {
            format!("{SELECT} org = {{org}} AND {range} ORDER BY {order} LIMIT {{limit}}")
        };
        let texts = match self.kind {
            Kind::Sqlite => ranges
                .iter()
                .map(|(pinned, range)| {
                    one(range, &unpinned(*pinned, range)).replace('{', if hide { "+{" } else { "{" })
                })
                .collect(),
            // A limit that the planner cannot see lets it keep its plan.
            Kind::Postgres => {
                let branches: Vec<String> = ranges.iter().map(|(_, range)| one(range, &order)).collect();
                let whole = match &branches[..] {
                    [only] => only.clone(),
                    _ => format!("({}) ORDER BY {order} LIMIT {{limit}}", branches.join(") UNION ALL (")),
                };
                vec![if hide { whole.replace("{limit}", "(SELECT {limit})") } else { whole }]
            }
            Kind::Mysql | Kind::Mariadb => {
                let apart = self.keys[0].nulls_last == Some(!self.keys[0].descending);
                let of_nulls = |(_, range): &(usize, String)| range.starts_with("due IS NULL");
                let chain = |ranges: &[(usize, String)]| {
                    let order = if apart || ranges.iter().all(of_nulls) {
                        unpinned(0, &ranges[0].1)
                    } else {
                        order.clone()
                    };
                    let any: Vec<&str> = ranges.iter().map(|(_, range)| &**range).collect();
                    let mut select = SELECT.replacen(' ', &self.hint(), 1);
                    if self.kind == Kind::Mariadb && any.len() > 1 {
                        select.insert_str(0, "SET STATEMENT optimizer_switch = 'index_merge=off' FOR ");
                    }
                    format!(
                        "{select} org >= {{org}} AND org <= {{org}} AND ({}) ORDER BY org {}, {order} LIMIT {{limit}}",
                        any.join(" OR "),
                        if self.back { "DESC" } else { "ASC" }
                    )
                };
                ranges.chunk_by(|a, b| !apart || of_nulls(a) == of_nulls(b)).map(chain).collect()
            }
        };
        texts.iter().map(|text| Statement::new(text, Some(row))).collect()
    }

    pub fn or_chain(&self, row: &Event) -> Statement {
        let any: Vec<String> = self.ranges(row, false).into_iter().rev().map(|(_, range)| range).collect();
        let order = self.order(&self.keys, true);
        Statement::new(
            &format!("{SELECT} org = {{org}} AND ({}) ORDER BY {order} LIMIT {{limit}}", any.join(" OR ")),
            Some(row),
        )
    }

    pub fn offset(&self, rows: i64) -> Statement {
        let order = self.order(&self.keys, true);
        Statement::new(
            &format!("{SELECT} org = {{org}} ORDER BY {order} LIMIT {{limit}} OFFSET {rows}"),
            None,
        )
    }
}

enum Part {
    Text(String),
    Integer(i32),
    BigInt(i64),
    Time(NaiveDateTime),
    Limit,
}

pub struct Statement(Vec<Part>);

impl Statement {
    /// Each `{name}` in `text` becomes a bound value.
    fn new(text: &str, row: Option<&Event>) -> Self {
        let part = |(at, piece): (usize, &str)| match (piece, row) {
            _ if at % 2 == 0 => Part::Text(piece.to_owned()),
            ("org", _) => Part::Integer(1),
            ("limit", _) => Part::Limit,
            ("id", Some(row)) => Part::BigInt(row.id),
            ("created", Some(row)) => Part::Time(row.created),
            ("priority", Some(row)) => Part::Integer(row.priority),
            ("status", Some(row)) => Part::Integer(row.status),
            ("due", Some(Event { due: Some(due), .. })) => Part::Integer(*due),
            _ => panic!("no value for {piece}"),
        };
        Self(text.split(['{', '}']).enumerate().map(part).collect())
    }

    pub fn limit<DB>(&self, limit: usize) -> Limited<'_, DB> {
        Limited(&self.0, limit as i64, std::marker::PhantomData)
    }
}

pub struct Limited<'s, DB>(&'s [Part], i64, std::marker::PhantomData<DB>);

impl<DB: Backend> Query for Limited<'_, DB> {
    type SqlType = SqlTypeOf<AsSelect<Event, DB>>;
}

impl<DB> QueryId for Limited<'_, DB> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<DB> RunQueryDslSupport for Limited<'_, DB> {}

impl<DB: Backend + HasSqlType<Timestamp>> QueryFragment<DB> for Limited<'_, DB>
where
    i32: ToSql<Integer, DB>,
    i64: ToSql<BigInt, DB>,
    NaiveDateTime: ToSql<Timestamp, DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        for part in self.0 {
            match part {
                Part::Text(text) => out.push_sql(text),
                Part::Integer(value) => out.push_bind_param::<Integer, _>(value)?,
                Part::BigInt(value) => out.push_bind_param::<BigInt, _>(value)?,
                Part::Time(value) => out.push_bind_param::<Timestamp, _>(value)?,
                Part::Limit => out.push_bind_param::<BigInt, _>(&self.1)?,
            }
        }
        Ok(())
    }
}
