//! PostgreSQL's own types, partitions and standbys.

use std::io::Write;

use diesel::deserialize::{self, FromSql};
use diesel::dsl::sql;
use diesel::pg::{Pg, PgValue};
use diesel::prelude::*;
use diesel::serialize::{self, IsNull, Output, ToSql};
use diesel::sql_types::{Bool, Text};
use pagination_runtime::prelude::*;

use crate::items::*;
use crate::support::postgres::{Conn, Database, run};
use crate::support::*;
use crate::types::sql_types::LevelType;
use crate::types::{Level, keys_survive};

impl ToSql<LevelType, Pg> for Level {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        out.write_all(self.label().as_bytes())?;
        Ok(IsNull::No)
    }
}

impl FromSql<LevelType, Pg> for Level {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        Self::from_label(value.as_bytes())
    }
}

const INSTANTS: [&str; 3] =
    ["'2024-03-01 10:00:00+05'", "'2024-03-01 05:00:00.000001Z'", "'2024-03-01 05:00:00Z'"];

keys_survive!(enums: Level, LevelType, "level", ["'high'", "'low'", "'mid'"],
    after "CREATE TYPE level AS ENUM ('low', 'mid', 'high');");
keys_survive!(citext: String, Citext, "citext", ["'a'", "'A'", "'b'", "'B'", "'_'"], after "CREATE EXTENSION citext;");
keys_survive!(domains: String, Text, "slug", ["'a'", "'B'"], after "CREATE DOMAIN slug AS TEXT;");
keys_survive!(collations: String, Text, r#"TEXT COLLATE "und-x-icu""#, ["'a'", "'A'", "'ä'", "'B'", "'z'"]);
keys_survive!(uuids: uuid::Uuid, Uuid, "UUID", [
    "'00000000-0000-0000-0000-000000000000'",
    "'ffffffff-ffff-ffff-ffff-ffffffffffff'",
    "'80000000-0000-0000-0000-000000000001'",
]);
keys_survive!(special_floats: f64, Double, "DOUBLE PRECISION", ["'NaN'", "'Infinity'", "'-Infinity'", "'-0'", "0"]);
keys_survive!(arrays: Vec<i32>, Integers, "INTEGER[]", ["'{}'", "'{1}'", "'{1,2}'", "'{10}'", "'{2}'"]);
keys_survive!(chrono_instants: chrono::DateTime<chrono::Utc>, Timestamptz, "TIMESTAMPTZ", INSTANTS);
keys_survive!(time_instants: time::OffsetDateTime, Timestamptz, "TIMESTAMPTZ", INSTANTS);
keys_survive!(jiff_instants: jiff::Timestamp, Timestamptz, "TIMESTAMPTZ", INSTANTS);

fn page(conn: &mut Conn, sort: ItemSort, request: &PageRequest) -> pagination_runtime::Result<Page<i64>> {
    items::table.paginate::<Item>(&paginator(), request).scope(1).sort(sort).select(items::id).load(conn)
}

fn oracle(conn: &mut Conn, order: &str) -> Vec<i64> {
    let live = items::table.filter(sql::<Bool>("org = 1 AND NOT removed"));
    live.order(sql::<Text>(order)).select(items::id).load(conn).unwrap()
}

#[test]
fn citext_that_is_declared_as_text_is_named() {
    let schema = SCHEMA.replace("label STRING", "label citext");
    let (_database, mut conn) = Database::with(&format!(
        "CREATE EXTENSION citext; {schema} INSERT INTO items (id, label) VALUES (1, 'a')"
    ));
    let error = page(&mut conn, ItemSort::TwoNullable, &PageRequest::default()).unwrap_err();
    assert!(error.code() == "unsupported_query" && error.to_string().contains("Citext"), "{error}");
}

#[test]
fn distinct_on_and_for_update_are_refused_by_name() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let request = PageRequest::default();
    let list = items::table.distinct_on(items::priority).paginate::<Item>(&paginator(), &request).scope(1);
    assert!(list.load::<Item, _>(&mut conn).unwrap_err().to_string().contains("`distinct_on`"));
    let list = items::table.for_update().paginate::<Item>(&paginator(), &request).scope(1);
    assert!(list.load::<Item, _>(&mut conn).unwrap_err().to_string().contains("`for_update`"));
}

#[test]
fn a_token_for_a_timestamp_and_an_id_is_at_most_96_characters() {
    let rows = "(9223372036854775807, '2024-12-31 23:59:59.999999'), (1, '2024-01-01')";
    let (_database, mut conn) =
        Database::with(&format!("{SCHEMA} INSERT INTO items (id, created) VALUES {rows}"));
    let token =
        page(&mut conn, ItemSort::Newest, &PageRequest::default().limit(1)).unwrap().next_cursor.unwrap();
    assert!(token.len() <= 96, "{}", token.len());
}

#[test]
fn a_partitioned_table_walks_alike() {
    let hashed = (0..3).map(|n| {
        format!("CREATE TABLE items_{n} PARTITION OF items FOR VALUES WITH (MODULUS 3, REMAINDER {n});")
    });
    let schema = SCHEMA.replacen("    );", ") PARTITION BY HASH (id);", 1) + &hashed.collect::<String>();
    let (_database, mut conn) =
        Database::with(&(schema + &random_rows(&mut fastrand::Rng::with_seed(71), 1..=80)));
    for (sort, order) in ORDERINGS {
        assert_walks(&oracle(&mut conn, order), &[1, 7], |request| page(&mut conn, sort, request));
    }
}

#[test]
fn a_standby_takes_turns_with_its_primary() {
    let (database, mut primary) = Database::with(SCHEMA);
    run(&mut primary, &random_rows(&mut fastrand::Rng::with_seed(72), 1..=60));
    let written: String =
        diesel::select(sql::<Text>("pg_current_wal_insert_lsn()::text")).get_result(&mut primary).unwrap();
    let url = server_url("POSTGRES_STANDBY_URL");
    let mut standby = Conn::establish(&url).unwrap();
    let replayed =
        diesel::select(sql::<Bool>("pg_last_wal_replay_lsn() >= ").bind::<Text, _>(written).sql("::pg_lsn"));
    let caught_up = (0..1_200).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        replayed.clone().get_result(&mut standby).unwrap()
    });
    assert!(caught_up, "the standby did not catch up");

    let mut servers = [primary, Conn::establish(&with_database(&url, &database.name)).unwrap()];
    for (sort, order) in ORDERINGS {
        assert_walks(&oracle(&mut servers[0], order), &[4], |request| {
            servers.rotate_left(1);
            page(&mut servers[0], sort, request)
        });
    }
}

/// It compiles, as Diesel's `Json` may stand for a `jsonb` column.
#[test]
fn a_type_that_has_no_order_is_an_error() {
    let schema = SCHEMA.replace("label STRING", "label JSON");
    let (_database, mut conn) =
        Database::with(&format!("{schema} INSERT INTO items (id, label) VALUES (1, '1')"));
    let list =
        items::table.paginate::<Item>(&paginator(), &PageRequest::default()).scope(1).select(items::id);
    let error =
        list.by(Key::asc(sql::<diesel::sql_types::Json>("label"))).load::<i64, _>(&mut conn).unwrap_err();
    assert_eq!(error.code(), "database_error");
    assert!(error.database_error().unwrap().to_string().contains("ordering operator for type json"));
}
