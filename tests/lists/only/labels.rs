//! `ENUM` and `SET` keys of MySQL and MariaDB, where nothing in a loaded value shows that it is a label.

use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { jobs { id -> Integer, queue -> Integer, state -> Binary, name -> Text } }

#[derive(Debug, PartialEq, Queryable, Selectable, Paginate)]
#[paginate(order(by_name, by(name)))]
struct Job {
    #[tiebreak]
    id: i32,
    #[sort]
    state: Vec<u8>,
    name: String,
}

/// The same table, with a key that is an expression and one that is declared as a number.
mod disguised {
    use diesel::dsl::sql;
    use diesel::expression::SqlLiteral;
    use diesel::prelude::*;
    use diesel::sql_types::Text;
    use pagination_runtime::prelude::*;

    diesel::table! { jobs { id -> Integer, queue -> Integer, state -> Nullable<Binary>, name -> Integer } }

    #[derive(Debug, Queryable, Selectable, Paginate)]
    #[paginate(order(by_name, by(name)), order(by_title, by(title)), order(by_digest, by(digest)))]
    #[diesel(table_name = jobs)]
    pub struct Task {
        #[tiebreak]
        pub id: i32,
        pub name: i32,
        #[diesel(select_expression = sql::<Text>("name"), select_expression_type = SqlLiteral<Text>)]
        pub title: String,
        #[diesel(select_expression = sql::<Text>("HEX(name)"), select_expression_type = SqlLiteral<Text>)]
        pub digest: String,
    }

    #[derive(Debug, Queryable, Selectable, Paginate)]
    #[diesel(table_name = jobs)]
    pub struct MaybeStated {
        #[tiebreak]
        pub id: i32,
        #[sort(desc)]
        pub state: Option<Vec<u8>>,
    }
}

/// Labels that look like UUIDs, and whose bytes are in another order than their numbers.
const LONG_LABELS: &str = "ENUM(x'fe0102030405060708090a0b0c0d0e0f', x'ff0102030405060708090a0b0c0d0e0f', \
    x'fd0102030405060708090a0b0c0d0e0f')";

/// Two jobs for each of the numbers from 1 to `last`, one in each queue.
fn schema(state: &str, name: &str, last: i32) -> String {
    let row = |id: i32| format!("({id}, {}, {1}, {1})", id / last, id % last + 1);
    let rows: Vec<_> = (0..2 * last).map(row).collect();
    format!(
        "CREATE TABLE jobs (id INTEGER PRIMARY KEY, queue INTEGER NOT NULL, state {state} NOT NULL, name {name} NOT NULL);
        CREATE INDEX by_state ON jobs (state, id); CREATE INDEX by_name ON jobs (name, id);
        CREATE INDEX by_queue ON jobs (queue, state, id); INSERT INTO jobs VALUES {}",
        rows.join(", ")
    )
}

macro_rules! tests {
    ($backend:ident, $feature:literal) => {
        #[cfg(feature = $feature)]
        mod $backend {
            use super::*;
            use crate::support::$backend::{Database, Db, KIND};
            use crate::support::*;

            #[test]
            fn an_enum_or_a_set_of_bytes_loses_no_row() {
                for (column, last) in [
                    ("ENUM('low', 'mid', 'high')", 3),
                    ("ENUM('1', '2', '3', '4', '5', '6', '7', '8', '9', '10', '11')", 11),
                    ("ENUM('z', x'ff', 'a')", 3),
                    (LONG_LABELS, 3),
                    ("SET('b', 'a', 'c')", 7),
                ] {
                    println!("{column}");
                    let state = format!("{column} CHARACTER SET binary");
                    let (_database, mut conn) = Database::with(&schema(&state, "VARCHAR(9)", last));
                    let ids: Vec<i32> = (0..last).flat_map(|id| [id, id + last]).collect();
                    let list = |request: &PageRequest| {
                        jobs::table.select(Job::as_select()).paginate::<Job>(&paginator(), request)
                    };
                    assert_walks(&ids, &[1, 3, 30], |request| {
                        Ok(list(request).load(&mut conn)?.map(|job: Job| job.id))
                    });
                    assert_walks(&ids, &[1, 3, 30], |request| {
                        let merged = list(request).merge_over(jobs::queue, &[0, 1]);
                        Ok(merged.load(&mut conn)?.map(|job: Job| job.id))
                    });
                    let pages = list(&PageRequest::default().limit(30)).per(jobs::queue, &[0, 1]);
                    let (_, first_queue) = pages.load::<Job, _>(&mut conn).unwrap().remove(0);
                    assert_eq!(first_queue.map(|job| job.id).items, Vec::from_iter(0..last));
                }
            }

            #[test]
            fn the_filters_of_a_cursor_refuse_an_enum_or_a_set_by_name() {
                for (column, label) in [("ENUM('low', 'mid', 'high')", "mid"), ("SET('b', 'a')", "a")] {
                    let state = format!("{column} CHARACTER SET binary");
                    let (_database, mut conn) = Database::with(&schema(&state, column, 3));
                    let by_state = JobCursor { state: label.into(), id: 9 };
                    let by_name = JobByNameCursor { name: label.into(), id: 9 };
                    // The second round runs the prepared statements that have failed once.
                    for _ in 0..2 {
                        for (key, filter) in [
                            ("state", by_state.after::<Db>()),
                            ("state", by_state.before()),
                            ("name", by_name.after()),
                            ("name", by_name.before()),
                        ] {
                            let ids = jobs::table.select(jobs::id).filter(filter).load::<i32>(&mut conn);
                            let message = ids.unwrap_err().to_string();
                            assert!(
                                message.contains(&format!("the key {key} is an ENUM or a SET")),
                                "{message}"
                            );
                        }
                    }
                }
            }

            #[test]
            fn long_labels_of_bytes_lose_no_row_beside_nulls() {
                use disguised::{MaybeStated, jobs};
                let state = format!("{LONG_LABELS} CHARACTER SET binary");
                let schema = schema(&state, "VARCHAR(9)", 3).replace("binary NOT NULL", "binary");
                let (_database, mut conn) = Database::with(&format!("{schema}, (6, 0, NULL, '')"));
                assert_walks(&[5, 2, 4, 1, 3, 0, 6], &[1, 3], |request| {
                    let query = jobs::table.select(MaybeStated::as_select());
                    let page = query.paginate::<MaybeStated>(&paginator(), request).load(&mut conn)?;
                    Ok(page.map(|job: MaybeStated| job.id))
                });
            }

            #[test]
            fn the_filters_of_a_cursor_refuse_labels_that_the_catalog_does_not_show() {
                use disguised::*;
                // Only the third label is not its own number.
                let schema = schema("VARBINARY(9)", "ENUM('1', '2', '10')", 3);
                for schema in [schema.clone(), schema.replace("CREATE TABLE", "CREATE TEMPORARY TABLE")] {
                    let (_database, mut conn) = Database::with("SELECT 1");
                    diesel::connection::SimpleConnection::batch_execute(&mut conn, &schema).unwrap();
                    for _ in 0..2 {
                        for (key, filter) in [
                            ("name", TaskByNameCursor { name: 10, id: 2 }.before::<Db>()),
                            ("title", TaskByTitleCursor { title: "10".into(), id: 2 }.after()),
                        ] {
                            let ids =
                                jobs::table.select(jobs::id).filter(filter).limit(1).load::<i32>(&mut conn);
                            let message = ids.unwrap_err().to_string();
                            assert!(
                                message.contains(&format!("the key {key} is an ENUM or a SET")),
                                "{message}"
                            );
                        }
                    }
                    // Text that is computed from a label sorts as text.
                    let after = TaskByDigestCursor { digest: "31".into(), id: 3 }.after();
                    let query = jobs::table.select(jobs::id).filter(after).order(TaskByDigestCursor::order());
                    assert_eq!(query.load::<i32>(&mut conn), Ok(vec![2, 5, 1, 4]));
                }
            }

            #[test]
            fn the_filters_of_a_cursor_take_no_other_type_for_a_label() {
                let by_name = JobByNameCursor { name: "".into(), id: 0 };
                let by_state = JobCursor { state: vec![], id: 0 };
                let own_type = if KIND == Kind::Mariadb { "UUID" } else { "CHAR(36)" };
                for (state, name) in [("BIT(64)", own_type), ("BINARY(8)", "LONGTEXT")] {
                    let (_database, mut conn) = Database::with(&format!(
                        "CREATE TABLE jobs (id INTEGER PRIMARY KEY, state {state}, name {name});
                        INSERT INTO jobs VALUES (1, x'8000000000000001', '123e4567-e89b-12d3-a456-426614174000')"
                    ));
                    for filter in [by_name.after::<Db>(), by_state.after()] {
                        let ids = jobs::table.select(jobs::id).filter(filter).load::<i32>(&mut conn);
                        assert_eq!(ids.err(), None, "{state}, {name}");
                    }
                }
                let view = "CREATE TABLE numbers (id INTEGER PRIMARY KEY); INSERT INTO numbers VALUES (1);
                    CREATE VIEW jobs AS SELECT id, CAST(id AS CHAR) AS name FROM numbers";
                let (_database, mut conn) = Database::with(view);
                let after = jobs::table.select(jobs::id).filter(by_name.after());
                assert_eq!(after.load::<i32>(&mut conn), Ok(vec![1]));
            }

            #[test]
            fn the_filters_of_a_cursor_select_and_delete_by_other_strings() {
                let (_database, mut conn) = Database::with(&schema("VARBINARY(9)", "VARCHAR(9)", 3));
                let by_name = JobByNameCursor { name: "2".into(), id: 1 };
                let after =
                    jobs::table.select(jobs::id).filter(by_name.after()).order(JobByNameCursor::order());
                assert_eq!(after.load::<i32>(&mut conn), Ok(vec![4, 2, 5]));
                let by_state = JobCursor { state: "2".into(), id: 4 };
                assert_eq!(diesel::delete(jobs::table.filter(by_state.before())).execute(&mut conn), Ok(3));
            }
        }
    };
}

tests!(mysql, "mysql");
tests!(mariadb, "mariadb");
