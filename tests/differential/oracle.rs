//! The right order, as one statement with no `LIMIT` and no code of the library's.

use crate::case::{Case, Source};
use crate::plan::{Nulls, Order};
use crate::support::Kind;
use crate::written::{Ids, Written};

/// What the oracle's connection runs after the case's session, so that no sort cuts a value short.
pub fn session(database: Kind) -> Option<&'static str> {
    matches!(database, Kind::Mysql | Kind::Mariadb)
        .then_some("SET max_sort_length = 262144, sort_buffer_size = 33554432")
}

pub fn statement(database: Kind, case: &Case, order: Order) -> Written<Ids> {
    let (key, direction) = (case.key(), if order.descending { "DESC" } else { "ASC" });
    let mut sql = String::from("SELECT samples.id FROM samples");
    let grouped = matches!(case.source, Source::Aggregate(_));
    if grouped {
        sql += " JOIN parts ON parts.sample_id = samples.id";
    }
    sql.extend(case.filter.map(|filter| format!(" WHERE {filter}")));
    if grouped {
        sql += " GROUP BY samples.id";
    }
    sql += if order.led { " ORDER BY samples.grp, " } else { " ORDER BY " };
    sql += &match (order.nulls, database) {
        (Nulls::Native, _) => format!("{key} {direction}"),
        // `IS NULL` would not do: in a `WHERE` it is also true of a zero date.
        (Nulls::First, Kind::Mysql | Kind::Mariadb) => format!("({key}) <=> NULL DESC, {key} {direction}"),
        (Nulls::Last, Kind::Mysql | Kind::Mariadb) => format!("({key}) <=> NULL ASC, {key} {direction}"),
        (Nulls::First, _) => format!("{key} {direction} NULLS FIRST"),
        (Nulls::Last, _) => format!("{key} {direction} NULLS LAST"),
    };
    Written::new(&format!("{sql}, samples.id {direction}"), &case.binds)
}
