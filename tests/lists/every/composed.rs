//! Orderings that are composed at run time from Diesel expressions.

use diesel::dsl::{count, sum};
use diesel::sql_types::{BigInt, Integer, Nullable};

use super::*;

define_sql_function!(fn lower(text: Nullable<Text>) -> Nullable<Text>);
define_sql_function!(fn coalesce(value: Nullable<Integer>, fallback: Integer) -> Integer);
define_sql_function!(fn abs(value: Integer) -> Integer);

#[test]
fn the_database_computes_every_key() {
    let rows = "(1, 'cherry'), (2, 'Banana'), (3, 'apple'), (4, 'BANANA')";
    let (_database, mut conn) =
        Database::with(&format!("{SCHEMA} INSERT INTO items (id, label) VALUES {rows}"));
    assert_walks(&[3, 2, 4, 1], &[1, 2], |request| {
        list_of_ids(request).by(Key::asc(lower(items::label))).load(&mut conn)
    });
}

#[test]
fn a_value_in_a_key_binds_the_token() {
    let (_database, mut conn) = random(21, 50);
    let near = |request: &PageRequest, target: i32| {
        list_of_ids(request)
            .by(Key::asc(abs(coalesce(items::due, 3) - target)))
            .by(Key::desc(items::label).nulls_last())
    };
    let expected = oracle(&mut conn, "abs(coalesce(due, 3) - 2), label IS NULL, label DESC, id DESC");
    assert_walks(&expected, &[1, 6], |request| near(request, 2).load(&mut conn));

    let first: Page<i64> = near(&PageRequest::default(), 2).load(&mut conn).unwrap();
    let request = PageRequest::default().cursor(first.next_cursor.unwrap());
    assert_eq!(near(&request, 5).load::<i64, _>(&mut conn).unwrap_err().code(), "query_changed");
}

/// A page sorts by `notes.item_id` in the place of `items.id`, so that one index can serve it.
#[test]
fn a_joined_column_that_is_declared_an_integer_and_stored_as_text_does_not_stand_in_for_the_id() {
    let columns: &[_] = match KIND {
        // It does not compare the two.
        Kind::Postgres => &[("BIGINT", "")],
        Kind::Sqlite => &[("TEXT", ""), ("TEXT", "0"), ("", "")],
        Kind::Mysql | Kind::Mariadb => &[("VARCHAR(9)", ""), ("VARCHAR(9)", "0")],
    };
    for (column, zeros) in columns {
        let schema = SCHEMA.replace("item_id BIGINT", &format!("item_id {column}"));
        let (_database, mut conn) =
            Database::with(&format!("{schema} CREATE INDEX starred ON notes (stars, item_id)"));
        for id in 1..=12 {
            let note = format!("({id}, '{zeros}{id}', {})", id % 2);
            run(&mut conn, &format!("INSERT INTO items (id) VALUES ({id}); INSERT INTO notes VALUES {note}"));
        }
        let list = |request: &PageRequest| {
            let list = items::table.inner_join(notes::table).paginate::<Item>(&paginator(), request);
            list.scope(1).by(Key::asc(notes::stars)).select(items::id)
        };
        let expected = [2, 4, 6, 8, 10, 12, 1, 3, 5, 7, 9, 11];
        assert_walks(&expected, &[1, 5], |request| list(request).load::<i64, _>(&mut conn));
        assert_walks(&expected, &[2], |request| {
            list(request).merge_over(notes::stars, &[0, 1]).load::<i64, _>(&mut conn)
        });
        let around = list(&PageRequest::default().limit(3)).around_id(&10).load::<i64, _>(&mut conn);
        assert_eq!(around.unwrap().items, [8, 10, 12], "{column} {zeros}");
    }
}

#[test]
fn conditional_keys_count_only_when_they_hold() {
    let (_database, mut conn) = random(22, 40);
    let conditional = |request: &PageRequest, pinned, by_due| {
        list_of_ids(request)
            .by_if(pinned, Key::desc(items::priority.eq(1)))
            .by_if(by_due, ItemSortKey::Due.asc())
    };
    for (pinned, by_due, order) in [
        (true, true, "priority = 1 DESC, due, id"),
        (true, false, "priority = 1 DESC, id DESC"),
        (false, true, "due, id"),
        (false, false, "id"),
    ] {
        assert_walks(&oracle(&mut conn, order), &[5], |request| {
            conditional(request, pinned, by_due).load(&mut conn)
        });
    }
    let first: Page<i64> = conditional(&PageRequest::default(), true, true).load(&mut conn).unwrap();
    let request = PageRequest::default().cursor(first.next_cursor.unwrap());
    assert_eq!(
        conditional(&request, false, true).load::<i64, _>(&mut conn).unwrap_err().code(),
        "query_changed"
    );
}

/// Items 1, 2 and 3 have 4, 9 and 0 notes, whose stars add up to 20, 9 and NULL.
fn voted() -> (Database, Conn) {
    let (database, mut conn) = counted(3);
    let notes: Vec<_> =
        (1..=13).map(|id| if id <= 4 { format!("({id}, 1, 5)") } else { format!("({id}, 2, 1)") }).collect();
    run(&mut conn, &format!("INSERT INTO notes VALUES {}", notes.join(", ")));
    (database, conn)
}

#[test]
fn a_subquery_is_a_key() {
    let (_database, mut conn) = voted();
    let votes = notes::table.filter(notes::item_id.eq(items::id)).count().single_value();
    let pages = forwards(2, |request| list_of_ids(request).by(Key::desc(votes)).load::<i64, _>(&mut conn));
    assert_eq!(pages, [&[2, 1][..], &[3]]);
}

#[test]
fn aggregates_see_all_of_their_rows() {
    let (_database, mut conn) = voted();
    let grouped = |request: &PageRequest| {
        let query = items::table.left_join(notes::table).group_by(items::id);
        query
            .paginate::<Item>(&paginator(), request)
            .scope(1)
            .select((items::id, count(notes::id.nullable())))
    };
    assert_walks(&[(1, 4), (2, 9), (3, 0)], &[1, 2], |request| {
        let list = grouped(request).by(Key::desc(sum(notes::stars.nullable())).nulls_last());
        let page: Page<(i64, i64)> = list.total(CountMode::Exact).load(&mut conn)?;
        assert_eq!(page.total, Some(Total::Exact(3)));
        Ok(page)
    });
}

#[test]
fn windows_see_all_of_their_rows() {
    let (_database, mut conn) = counted(5);
    let place = || sql::<BigInt>("count(*) OVER (ORDER BY id)");
    let expected: Vec<(i64, i64)> = (1..=5).map(|id| (id, id)).collect();
    assert_walks(&expected, &[2], |request| {
        items::table
            .paginate::<Item>(&paginator(), request)
            .scope(1)
            .select((items::id, place()))
            .load(&mut conn)
    });
}

#[test]
fn a_null_in_a_key_that_was_declared_not_null_is_named() {
    let (_database, mut conn) = counted(3);
    let list = list_of_ids(&PageRequest::default()).by(Key::asc(items::due.assume_not_null()));
    let error = list.load::<i64, _>(&mut conn).unwrap_err();
    assert!(error.code() == "unsupported_query" && error.to_string().contains("Nullable"), "{error}");
}
