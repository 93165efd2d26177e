//! Paging never changes which rows a query has.

use std::sync::atomic::{AtomicBool, Ordering};

use diesel::expression::{SqlLiteral, ValidGrouping, is_aggregate};
use diesel::query_builder::{AstPass, QueryFragment, QueryId};
use diesel::sql_types::{Bool, Integer};

use super::*;

#[test]
fn distinct_is_kept_or_refused_before_the_first_page() {
    let rows = "(1, 7), (2, 8), (3, 7), (4, 8), (5, 9)";
    let (_database, mut conn) =
        Database::with(&format!("{SCHEMA} INSERT INTO items (id, priority) VALUES {rows}"));
    let distinct = || items::table.distinct();
    let by_cursor = |conn: &mut Conn, request: &PageRequest| {
        distinct()
            .paginate::<Item>(&paginator(), request)
            .scope(1)
            .select(items::priority)
            .load::<i32, _>(conn)
    };
    let numbered = distinct().paginate_numbered::<Item>(&NumberedRequest::default()).scope(1);
    let batches = distinct().in_batches::<Item>(2).scope(1).select(items::priority);
    for error in [
        by_cursor(&mut conn, &PageRequest::default().limit(1)).unwrap_err(),
        by_cursor(&mut conn, &PageRequest::last()).unwrap_err(),
        numbered.select(items::priority).load::<i32, _>(&mut conn).unwrap_err(),
        batches.walk::<i32>().unwrap().next_batch(&mut conn).unwrap_err(),
    ] {
        assert!(error.code() == "unsupported_query" && error.to_string().contains("`DISTINCT`"), "{error}");
    }

    // Where no two rows are equal, the keys change nothing.
    run(&mut conn, "DELETE FROM items WHERE id IN (3, 4)");
    assert_walks(&[7, 8, 9], &[1, 2], |request| by_cursor(&mut conn, request));
}

/// A filter that writes its value into the SQL, and says so.
#[derive(QueryId)]
struct HasPriority(i32);

impl Expression for HasPriority {
    type SqlType = Bool;
}

impl AppearsOnTable<items::table> for HasPriority {}

impl ValidGrouping<()> for HasPriority {
    type IsAggregate = is_aggregate::No;
}

impl QueryFragment<Db> for HasPriority {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Db>) -> QueryResult<()> {
        out.unsafe_to_cache_prepared();
        out.push_sql(&format!("priority = {}", self.0));
        Ok(())
    }
}

#[test]
fn sql_that_must_not_be_cached_is_rendered_for_each_page() {
    let rows = "(1, 7), (2, 8), (3, 7), (4, 8)";
    let (_database, mut conn) =
        Database::with(&format!("{SCHEMA} INSERT INTO items (id, priority) VALUES {rows}"));
    for (priority, expected) in [(7, [1, 3]), (8, [2, 4])] {
        assert_walks(&expected, &[1], |request| {
            let query = items::table.filter(HasPriority(priority)).select((items::id, items::priority));
            let page =
                query.paginate::<Item>(&paginator(), request).scope(1).load::<(i64, i32), _>(&mut conn)?;
            Ok(page.map(|(id, _)| id))
        });
    }
}

static BY_ORG: AtomicBool = AtomicBool::new(false);

/// It renders as a plain column does, but not always as the same one.
fn chosen_column() -> SqlLiteral<Integer> {
    let column = if BY_ORG.load(Ordering::Relaxed) { "`items`.`org`" } else { "`items`.`priority`" };
    sql(&column.replace('`', if KIND == Kind::Postgres { "\"" } else { "`" }))
}

#[derive(Queryable, Selectable, Paginate)]
#[diesel(table_name = items)]
struct Chosen {
    #[tiebreak]
    id: i64,
    #[sort]
    #[diesel(select_expression = chosen_column(), select_expression_type = SqlLiteral<Integer>)]
    value: i32,
}

#[test]
fn a_select_expression_is_evaluated_for_each_page() {
    let rows = "(1, 1, 3), (2, 2, 2), (3, 3, 1)";
    let (_database, mut conn) =
        Database::with(&format!("{SCHEMA} INSERT INTO items (id, org, priority) VALUES {rows}"));
    for (by_org, expected) in [(false, [3, 2, 1]), (true, [1, 2, 3])] {
        BY_ORG.store(by_org, Ordering::Relaxed);
        assert_walks(&expected, &[1], |request| {
            items::table.paginate::<Chosen>(&paginator(), request).select(items::id).load::<i64, _>(&mut conn)
        });
    }
}

diesel::table! {
    wide {
        id -> Integer,
        part -> Integer,
        a -> Nullable<Integer>,
        b -> Nullable<Integer>,
        c -> Nullable<Integer>,
        d -> Nullable<Integer>,
    }
}

#[derive(Queryable, Selectable, Paginate)]
#[diesel(table_name = wide)]
struct Wide {
    #[tiebreak]
    id: i32,
    #[narrowing]
    part: i32,
    #[sort(nulls_last)]
    a: Option<i32>,
    #[sort(desc, nulls_last)]
    b: Option<i32>,
    #[sort(nulls_last)]
    c: Option<i32>,
    #[sort(desc, nulls_last)]
    d: Option<i32>,
}

impl Access<()> for Wide {
    fn grant((): &()) -> Option<Grant<Self>> {
        Some(Grant::scope(()).narrow(0..10_000))
    }
}

#[test]
fn ten_thousand_narrowing_values_work_with_many_ranges() {
    let (database, mut conn) = Database::with(
        "CREATE TABLE wide (id INTEGER PRIMARY KEY, part INTEGER NOT NULL, a INTEGER, b INTEGER, c INTEGER, d INTEGER);
         INSERT INTO wide VALUES (1, 0, 1, 1, 1, 1), (2, 9999, 1, 1, 1, NULL), (3, 5, 1, 1, 2, 1),
             (4, 10000, 1, 0, 1, 1), (5, 7, 1, NULL, 1, 1), (6, 7, NULL, 1, 1, 1)",
    );
    let list = |request: &PageRequest| {
        wide::table.paginate::<Wide>(&paginator(), request).access(&()).unwrap().select(wide::id)
    };
    assert_walks(&[1, 2, 3, 5, 6], &[2], |request| list(request).load::<i32, _>(&mut conn));

    let token =
        list(&PageRequest::default().limit(1)).load::<i32, _>(&mut conn).unwrap().next_cursor.unwrap();
    let rest = async {
        let mut conn = database.connect_async().await;
        list(&PageRequest::default().cursor(token)).load_async::<i32, _>(&mut conn).await.unwrap().items
    };
    assert_eq!(tokio::runtime::Runtime::new().unwrap().block_on(rest), [2, 3, 5, 6]);
}
