//! What the tests of real listings share.

use diesel::connection::LoadConnection;
use diesel::prelude::*;
use diesel::query_builder::SqlQuery;
use diesel::query_dsl::LoadQuery;
use diesel::sql_types::Integer;

pub const SIZES: [u32; 2] = [1, 6];
pub const TIMES: [&str; 3] =
    ["'2024-03-01 10:00:00'", "'2024-03-01 10:00:00.000100'", "'2024-05-01 00:00:00'"];

/// An `INSERT` of rows numbered from 1, each further column being one of its choices at random.
pub fn insert(table: &str, rows: u32, columns: &[&[&str]]) -> String {
    let mut rng = fastrand::Rng::with_seed(rows.into());
    let row = |number| {
        let values: Vec<&str> = columns.iter().map(|choices| choices[rng.usize(..choices.len())]).collect();
        format!("({number}, {})", values.join(", "))
    };
    format!("INSERT INTO {table} VALUES {};", (1..=rows).map(row).collect::<Vec<_>>().join(", "))
}

#[derive(QueryableByName)]
pub struct Id {
    #[diesel(sql_type = Integer)]
    id: i32,
}

/// The oracle: the column `id` of one plain query.
pub fn plain_ids<C: LoadConnection>(conn: &mut C, sql: &str) -> Vec<i32>
where
    SqlQuery: LoadQuery<'static, C, Id>,
{
    let ids: Vec<i32> =
        diesel::sql_query(sql).load(conn).unwrap().into_iter().map(|row: Id| row.id).collect();
    assert!(ids.len() > 3, "too few rows to page: {sql}");
    ids
}
