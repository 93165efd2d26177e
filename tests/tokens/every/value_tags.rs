//! What a model's own expressions and its tenant give the database, which only a listing can see.

use std::cell::Cell;

use diesel::dsl::sql;
use diesel::expression::{AsExpression, SqlLiteral};
use diesel::prelude::*;
use diesel::serialize::{self, Output, ToSql};
use diesel::sql_types::Integer;
use pagination_runtime::prelude::*;
use pagination_runtime::{Checkpoint, Result, Timeline};
use rmpv::Value;

use super::super::db::{Conn, Database, Db, KIND};
use crate::saved::Golden;
use crate::support::{Kind, SECRET, paginator};
use crate::verifier::{Inputs, ordering, pack, value_tag, verify};

diesel::table! {
    spots { id -> Integer, org -> Integer, x -> Integer }
}

const SCHEMA: &str = "
    CREATE TABLE spots (id INTEGER PRIMARY KEY, org INTEGER, x INTEGER);
    INSERT INTO spots VALUES (1, 1, 20), (2, 1, 60), (3, 1, 50), (4, 2, 10), (5, 2, 40), (6, 2, 30)";

thread_local!(static FACTOR: Cell<i32> = const { Cell::new(1) });

fn product() -> SqlLiteral<Integer> {
    sql(&format!("x * {}", FACTOR.get()))
}

#[derive(Queryable, Selectable, Paginate)]
#[paginate(order(by_written, by(written)))]
struct Spot {
    #[tiebreak]
    id: i32,
    #[sort]
    #[diesel(select_expression = spots::x * FACTOR.get())]
    #[diesel(select_expression_type = diesel::dsl::Mul<spots::x, i32>)]
    bound: i32,
    #[diesel(select_expression = product(), select_expression_type = SqlLiteral<Integer>)]
    written: i32,
}

/// A tenant that serializes alike for every value.
#[derive(Debug, Clone, Copy, AsExpression)]
#[diesel(sql_type = Integer)]
struct Redacted(i32);

impl ToSql<Integer, Db> for Redacted {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Db>) -> serialize::Result {
        ToSql::<Integer, Db>::to_sql(&self.0, out)
    }
}

impl serde::Serialize for Redacted {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(0)
    }
}

#[derive(Paginate)]
#[diesel(table_name = spots)]
struct OwnSpot {
    #[tiebreak]
    id: i32,
    #[tenant_scope]
    org: Redacted,
}

type Load = fn(&mut Conn, i32, &PageRequest) -> Result<Page<i32>>;

fn by_factor(conn: &mut Conn, sort: SpotSort, factor: i32, request: &PageRequest) -> Result<Page<i32>> {
    FACTOR.set(factor);
    let listing = spots::table.select(Spot::as_select()).paginate::<Spot>(&paginator(), request);
    Ok(listing.sort(sort).load(conn)?.map(|spot: Spot| spot.id))
}

const BY_BOUND_VALUE: Load = |conn, factor, request| by_factor(conn, SpotSort::default(), factor, request);
const BY_WRITTEN_VALUE: Load = |conn, factor, request| by_factor(conn, SpotSort::ByWritten, factor, request);
const OF_TENANT: Load = |conn, org, request| {
    spots::table.select(spots::id).paginate::<OwnSpot>(&paginator(), request).scope(Redacted(org)).load(conn)
};
const OF_TIMELINE: Load = |conn, org, request| {
    let source = spots::table.in_timeline::<OwnSpot>().scope(Redacted(org)).select(spots::id);
    Timeline::new(&paginator(), request, |id: &i32| *id).source(source, |id: i32| id).load(conn)
};

/// Each kind of list, with the ids of its second page for the value 1.
const LISTS: [(&str, Load, &[i32]); 4] = [
    ("a field that binds a value", BY_BOUND_VALUE, &[6, 5]),
    ("a field whose SQL varies", BY_WRITTEN_VALUE, &[6, 5]),
    ("a tenant of its own type", OF_TENANT, &[3]),
    ("a timeline of such a tenant", OF_TIMELINE, &[3]),
];

fn two() -> PageRequest {
    PageRequest::default().limit(2)
}

#[test]
fn a_token_is_refused_for_another_value() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let refusals = LISTS.map(|(name, load, second_page)| {
        let next = two().cursor(load(&mut conn, 1, &two()).unwrap().next_cursor.unwrap());
        assert_eq!(load(&mut conn, 1, &next).unwrap().items, second_page, "{name}");
        load(&mut conn, 2, &next).err().map(|error| error.code())
    });
    assert_eq!(refusals, [Some("query_changed"); 4]);
}

#[test]
fn a_checkpoint_is_refused_for_another_value() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let job = |org| spots::table.select(spots::id).in_batches::<OwnSpot>(2).scope(Redacted(org));
    let batch = job(1).walk::<i32>().unwrap().next_batch(&mut conn).unwrap().unwrap();
    let resume = |org, checkpoint: &Checkpoint| {
        job(org).resume(checkpoint).walk::<i32>().map(drop).map_err(|error| error.code())
    };
    let checkpoint: Checkpoint = batch.checkpoint().to_string().parse().unwrap();
    assert_eq!([resume(1, &checkpoint), resume(2, &checkpoint)], [Ok(()), Err("query_changed")]);

    let golden = Golden::read("tokens/golden/{}.txt", KIND);
    let saved = golden.get("a checkpoint of such a tenant, without a value tag");
    assert_eq!(resume(1, &saved.parse().unwrap()), Ok(()));
}

#[test]
fn saved_tokens_continue_at_the_next_row() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let golden = Golden::read("tokens/golden/{}.txt", KIND);
    let issue = |(name, load, _): (&str, Load, _)| {
        (format!("{name}, with a value tag"), load(&mut conn, 1, &two()).unwrap().next_cursor.unwrap().into())
    };
    golden.assert_has(&LISTS.map(issue));
    for (name, load, second_page) in LISTS {
        for form in ["without a value tag", "with a value tag"] {
            let page = load(&mut conn, 1, &two().cursor(golden.get(&format!("{name}, {form}"))));
            assert_eq!(page.unwrap().items, second_page, "{name}, {form}");
        }
    }
}

#[test]
fn a_listing_and_the_paginator_read_each_others_tokens() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let token = BY_BOUND_VALUE(&mut conn, 1, &two()).unwrap().next_cursor.unwrap();
    let cursor: SpotCursor = paginator().verify(&token, (), &()).unwrap();
    assert_eq!((cursor.bound, cursor.id), (20, 1));
    let signed = paginator().sign(&cursor, (), &()).unwrap();
    assert_eq!(BY_BOUND_VALUE(&mut conn, 1, &two().cursor(signed)).unwrap().items, [6, 5]);
}

#[test]
fn a_value_tag_is_made_as_the_page_says() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let token = OF_TENANT(&mut conn, 1, &two()).unwrap().next_cursor.unwrap();
    let description = &[ordering(&[("id", "Integer", 0)]), vec![0x00, 0xc0]].concat();
    let inputs =
        Inputs { secrets: &[SECRET], purpose: 0, resource: "spots", scope: &[0], description, now: 0 };
    assert_eq!(verify(&token, &inputs).map(drop), Ok(()));

    let tenant = match KIND {
        Kind::Sqlite => 1.into(),
        Kind::Postgres => Value::Array(vec![23.into(), 1_i32.to_be_bytes()[..].into()]),
        Kind::Mysql | Kind::Mariadb => Value::Array(vec![3.into(), 1_i32.to_le_bytes()[..].into()]),
    };
    let values = pack(&Value::Array(vec![tenant]));
    assert_eq!(crate::posts::decode(&token)[14..20], value_tag(SECRET, &[0], &values));
}
