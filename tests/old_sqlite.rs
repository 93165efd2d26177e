//! A SQLite older than 3.30 lacks `NULLS FIRST` and `NULLS LAST`. A page there is right, or fails with
//! an error that says so. `scripts/test-sqlite 3.24.0 old_sqlite` runs this on such a version.

#[allow(dead_code, reason = "the list tests use the rest")]
#[path = "lists/items.rs"]
mod items;
mod support;

use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};
use pagination_runtime::Result;
use pagination_runtime::prelude::*;

use items::{Item, ItemSort, ORDERINGS, SCHEMA, items as rows, random_rows};
use support::paginator;
use support::sqlite::{Conn, Database};

fn has_nulls_clause(conn: &mut Conn) -> bool {
    let version: String = diesel::select(sql::<Text>("sqlite_version()")).get_result(conn).unwrap();
    version.split('.').map(|number| number.parse().unwrap()).collect::<Vec<u32>>() >= vec![3, 30]
}

fn walk(conn: &mut Conn, sort: ItemSort) -> Result<Vec<i64>> {
    let (mut request, mut ids) = (PageRequest::default().limit(7), Vec::new());
    while ids.len() < 1_000 {
        let listing = rows::table.paginate::<Item>(&paginator(), &request).scope(1).sort(sort);
        let page = listing.select(rows::id).load::<i64, _>(conn)?;
        ids.extend(page.items);
        let Some(token) = page.next_cursor else { break };
        request = request.cursor(token);
    }
    Ok(ids)
}

fn numbered(conn: &mut Conn, sort: ItemSort) -> Result<Vec<i64>> {
    let listing = rows::table.paginate_numbered::<Item>(&NumberedRequest::default().limit(100));
    Ok(listing.scope(1).sort(sort).select(rows::id).load::<i64, _>(conn)?.items)
}

#[test]
fn every_ordering_is_right_or_says_what_the_version_lacks() {
    let filled = format!("{SCHEMA} {}", random_rows(&mut fastrand::Rng::with_seed(81), 1..=90));
    let (_database, mut conn) = Database::with(&filled);
    for (sort, order) in ORDERINGS {
        let live = rows::table.filter(sql::<Bool>("org = 1 AND NOT removed"));
        let expected: Vec<i64> = live.order(sql::<Text>(order)).select(rows::id).load(&mut conn).unwrap();
        for result in [walk(&mut conn, sort), numbered(&mut conn, sort)] {
            match result {
                Ok(ids) => assert_eq!(ids, expected, "{sort}"),
                Err(error) => {
                    println!("{sort}: {}: {error}", error.code());
                    // Only these put NULLs where SQLite does not by itself.
                    assert!(matches!(sort, ItemSort::DueLast | ItemSort::TwoNullable), "{sort}: {error:?}");
                    assert!(!has_nulls_clause(&mut conn), "{sort}: {error:?}");
                    assert_eq!(error.code(), "unsupported_query", "{sort}: {error:?}");
                    assert!(error.to_string().contains("SQLite 3.30"), "{sort}: {error}");
                }
            }
        }
    }
}
