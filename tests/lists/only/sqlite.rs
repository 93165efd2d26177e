//! SQLite compares values as they are stored, whatever Rust reads them as.

use chrono::{DateTime, NaiveDateTime, Utc};
use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::expression::AsExpression;
use diesel::prelude::*;
use diesel::serialize::{self, Output, ToSql};
use diesel::sql_types::Timestamp;
use diesel::sqlite::{Sqlite, SqliteType, SqliteValue};
use pagination_runtime::prelude::*;
use serde::{Deserialize, Serialize};

use crate::items::*;
use crate::support::sqlite::{Database, run};
use crate::support::*;
use crate::types::keys_survive;

/// Diesel reads the first five as any date type, the next two as all but jiff's, and Unix seconds
/// as none.
const SPELLINGS: [&str; 9] = [
    "'2024-03-01 10:00:00'",
    "'2024-03-01 10:00:00.000'",
    "'2024-03-01T10:00:00Z'",
    "'2024-03-01 09:00:00'",
    "'2024-03-01T11:00:00.250'",
    "'2024-03-01 10:00:00+00:00'",
    "2460370.75",
    "1709287200",
    "1709287201",
];

/// Reads Unix seconds too, and always writes text.
#[derive(Debug, Clone, Serialize, Deserialize, AsExpression, FromSqlRow)]
#[diesel(sql_type = Timestamp)]
struct AnyDate(NaiveDateTime);

impl FromSql<Timestamp, Sqlite> for AnyDate {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        if value.value_type() == Some(SqliteType::Long) {
            return Ok(Self(
                DateTime::from_timestamp(value.read_long(), 0).ok_or("out of range")?.naive_utc(),
            ));
        }
        FromSql::<Timestamp, Sqlite>::from_sql(value).map(Self)
    }
}

impl ToSql<Timestamp, Sqlite> for AnyDate {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Sqlite>) -> serialize::Result {
        ToSql::<Timestamp, Sqlite>::to_sql(&self.0, out)
    }
}

keys_survive!(dates_in_every_spelling: AnyDate, Timestamp, "TIMESTAMP", SPELLINGS);
keys_survive!(zoneless_dates: NaiveDateTime, Timestamp, "TIMESTAMP", &SPELLINGS[..7]);
keys_survive!(utc_dates: DateTime<Utc>, TimestamptzSqlite, "TIMESTAMP", &SPELLINGS[..7]);
keys_survive!(time_dates: time::OffsetDateTime, TimestamptzSqlite, "TIMESTAMP", &SPELLINGS[..7]);
keys_survive!(jiff_dates: jiff::civil::DateTime, Timestamp, "TIMESTAMP", &SPELLINGS[..5]);
keys_survive!(booleans_of_any_value: bool, Bool, "BOOLEAN", ["0", "1", "2", "-1"]);
keys_survive!(text_without_case: String, Text, "TEXT COLLATE NOCASE", ["'a'", "'A'", "'b'", "'B'", "'_'"]);
keys_survive!(infinities: f64, Double, "REAL", ["9e999", "-9e999", "0.0", "-0.0"]);

#[test]
fn a_typed_cursor_without_its_row_is_used_only_where_it_is_safe() {
    let created = "2024-03-01T10:00:00".parse().unwrap();
    let request = PageRequest::default().after(&ItemNewestCursor { created, id: 2 });
    for (stored, expected) in
        [("2024-03-01 10:00:00", Ok(vec![1])), ("2024-03-01T10:00:00Z", Err("unsupported_query"))]
    {
        let (_database, mut conn) = Database::with(&format!(
            "{SCHEMA} INSERT INTO items (id, created) VALUES (1, '{stored}'), (3, '{stored}')"
        ));
        let list = items::table.paginate::<Item>(&paginator(), &request).scope(1).sort(ItemSort::Newest);
        assert_eq!(list.load(&mut conn).map(|page| ids(&page)).map_err(|error| error.code()), expected);
    }
}

#[test]
fn text_that_is_not_utf8_is_named() {
    let (_database, mut conn) = Database::with(SCHEMA);
    run(&mut conn, "INSERT INTO items (id, label) VALUES (1, CAST(X'ff' AS TEXT)), (2, '\u{fffd}')");
    let list = items::table.paginate::<Item>(&paginator(), &PageRequest::default()).scope(1);
    let error = list.sort(ItemSort::TwoNullable).load::<Item, _>(&mut conn).unwrap_err();
    assert!(error.code() == "unsupported_query" && error.to_string().contains("`label`"), "{error}");
}

#[test]
fn a_date_that_diesel_cannot_read_is_named() {
    let (_database, mut conn) =
        Database::with(&format!("{SCHEMA} INSERT INTO items (id, created) VALUES (1, 1709287200)"));
    let list = || {
        items::table.paginate::<Item>(&paginator(), &PageRequest::default()).scope(1).sort(ItemSort::Newest)
    };
    for error in [
        list().load::<Item, _>(&mut conn).unwrap_err(),
        list().select(items::id).load::<i64, _>(&mut conn).unwrap_err(),
    ] {
        assert!(error.code() == "database_error" && error.to_string().contains("`created`"), "{error}");
    }
}

#[test]
fn a_page_that_cannot_pass_its_cursor_is_an_error() {
    let database = Database::new();
    let conn = &mut database.connect();
    // Every value is greater than every other, and than itself.
    conn.register_collation("endless", |_, _| std::cmp::Ordering::Greater).unwrap();
    run(conn, &SCHEMA.replace("label STRING", "label TEXT COLLATE endless"));
    run(conn, "INSERT INTO items (id, label) VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')");
    let (mut request, mut seen) = (PageRequest::default().limit(2), Vec::new());
    let end = loop {
        let list =
            items::table.paginate::<Item>(&paginator(), &request).scope(1).by(ItemSortKey::Label.asc());
        let page: Page<Item> = match list.load(conn) {
            Ok(page) => page,
            Err(error) => break Err((error.code(), error.to_string().contains("`label`"))),
        };
        seen.extend(ids(&page));
        assert!(seen.len() <= 4, "the walk repeats itself: {seen:?}");
        match page.next_cursor {
            Some(token) => request = request.cursor(token),
            None => break Ok(()),
        }
    };
    seen.sort_unstable();
    assert!(
        end == Err(("unsupported_query", true)) || (end.is_ok() && seen == [1, 2, 3, 4]),
        "{end:?} after {seen:?}"
    );
}
