//! A forum.

use chrono::NaiveDateTime;
use diesel::prelude::*;
use diesel::sql_types::{Nullable, Text, Timestamp};
use pagination_runtime::Result;
use pagination_runtime::prelude::*;

use super::*;
use crate::listing::*;
use crate::support::*;
use crate::types::{Level, Number};

diesel::table! {
    posts {
        id -> Integer,
        board_id -> Integer,
        pinned -> Bool,
        heat -> Double,
        score -> Integer,
        last_reply -> Nullable<Timestamp>,
        published -> Timestamp,
    }
}
diesel::table! { boards { id -> Integer, name -> Text, members -> Integer } }
diesel::table! { visits (post_id, reader_id) { post_id -> Integer, reader_id -> Integer, read_at -> Timestamp } }
diesel::table! { reports { id -> Integer, level -> Text, created -> Timestamp, reason -> Text } }
diesel::joinable!(visits -> posts (post_id));
diesel::allow_tables_to_appear_in_same_query!(posts, visits);

define_sql_function!(fn coalesce(time: Nullable<Timestamp>, fallback: Timestamp) -> Timestamp);
define_sql_function!(fn lower(text: Text) -> Text);

fn forum() -> (Database, Conn) {
    let schema = "
        CREATE TABLE posts (id INTEGER PRIMARY KEY, board_id INTEGER NOT NULL, pinned BOOLEAN NOT NULL,
            heat DOUBLE PRECISION NOT NULL, score INTEGER NOT NULL, last_reply DATETIME, published DATETIME NOT NULL);
        CREATE TABLE boards (id INTEGER PRIMARY KEY, name STRING NOT NULL, members INTEGER NOT NULL);
        CREATE TABLE visits (post_id INTEGER, reader_id INTEGER, read_at DATETIME NOT NULL, PRIMARY KEY (post_id, reader_id));
        CREATE TABLE reports (id INTEGER PRIMARY KEY, level STRING NOT NULL, created DATETIME NOT NULL, reason STRING NOT NULL);";
    let post: [&[&str]; 6] = [
        &["1", "2", "3"],
        &["TRUE", "FALSE", "FALSE"],
        &["0.1", "0.30000000000000004", "0.3"],
        &["-2", "5"],
        &["NULL", TIMES[1], TIMES[2]],
        &TIMES,
    ];
    let names = [
        "'Ångström'",
        "'ångström'",
        "'Zebra'",
        "'apple'",
        "'İzmir'",
        "'Straße'",
        "'STRASSE'",
        "'東京'",
        "'Émile'",
    ];
    let rows = [
        insert("posts", 45, &post),
        insert("boards", 30, &[&names, &["0", "12"]]),
        insert("visits", 40, &[&["1"], &TIMES]),
        insert("visits", 10, &[&["2"], &TIMES]),
        insert("reports", 50, &[&["'low'", "'high'"], &TIMES, &["'spam'", "'rude'", "''"]]),
    ];
    Database::with(&(schema.to_owned() + &rows.concat()))
}

#[derive(Queryable, Selectable, Paginate)]
#[allow(dead_code)]
struct Post {
    #[tiebreak]
    id: Number,
    board_id: Number,
    #[sort(desc)]
    published: NaiveDateTime,
}

#[test]
fn listing_feed() {
    #[derive(Clone, Copy, PartialEq)]
    enum By {
        Heat,
        Score,
        Activity,
    }

    fn list(
        conn: &mut Conn,
        request: &PageRequest,
        (boards, pinned_first, by, oldest_first): (&[Number], bool, By, bool),
    ) -> Result<Page<Post>> {
        posts::table
            .filter(posts::board_id.eq_any(boards))
            .paginate::<Post>(&paginator(), request)
            .by_if(pinned_first, Key::desc(posts::pinned))
            .by_if(by == By::Heat, Key::desc(posts::heat))
            .by_if(by == By::Score, Key::desc(posts::score))
            .by_if(by == By::Activity, Key::desc(coalesce(posts::last_reply, posts::published)))
            .by(PostSortKey::Published.desc())
            .reverse_if(oldest_first)
            .select(Post::as_select())
            .load(conn)
    }

    let (_database, mut conn) = forum();
    for (by, key) in
        [(By::Heat, "heat"), (By::Score, "score"), (By::Activity, "coalesce(last_reply, published)")]
    {
        for (pinned_first, oldest_first) in [(false, false), (true, false), (true, true)] {
            let keys = ["pinned", key, "published", "id"]
                .map(|key| format!("{key} {}", if oldest_first { "ASC" } else { "DESC" }));
            let order = keys[usize::from(!pinned_first)..].join(", ");
            let expected = plain_ids(
                &mut conn,
                &format!("SELECT id FROM posts WHERE board_id IN (1, 3) ORDER BY {order}"),
            );
            assert_walks(&expected, &SIZES, |request| {
                Ok(list(&mut conn, request, (&[Number(1), Number(3)], pinned_first, by, oldest_first))?
                    .map(|post| post.id.0))
            });
        }
    }
}

#[test]
fn listing_directory() {
    #[derive(Queryable, Selectable, Paginate)]
    #[paginate(order(name_desc, by(folded desc)), order(members, by(members desc)))]
    struct Board {
        #[tiebreak]
        id: i32,
        #[sort]
        #[diesel(select_expression = lower(boards::name))]
        folded: String,
        members: i32,
    }

    fn list(conn: &mut Conn, request: &PageRequest, sort: BoardSort) -> Result<Page<Board>> {
        boards::table
            .select(Board::as_select())
            .paginate::<Board>(&paginator(), request)
            .sort(sort)
            .load(conn)
    }

    let (_database, mut conn) = forum();
    for (sort, order) in [
        ("", "lower(name), id"),
        ("name_desc", "lower(name) DESC, id DESC"),
        ("members", "members DESC, id DESC"),
    ] {
        let expected = plain_ids(&mut conn, &format!("SELECT id FROM boards ORDER BY {order}"));
        assert_walks(&expected, &SIZES, |request| {
            Ok(list(&mut conn, request, sort.parse()?)?.map(|board| board.id))
        });
    }
}

#[test]
fn listing_history() {
    #[derive(Paginate)]
    #[allow(dead_code)]
    struct Visit {
        #[tenant_scope]
        reader_id: i32,
        #[sort(desc)]
        read_at: NaiveDateTime,
        #[tiebreak]
        post_id: Number,
    }

    fn list(conn: &mut Conn, request: &PageRequest, reader: i32) -> Result<Page<Post>> {
        visits::table
            .inner_join(posts::table)
            .paginate::<Visit>(&paginator(), request)
            .scope(reader)
            .select(Post::as_select())
            .load(conn)
    }

    let (_database, mut conn) = forum();
    for reader in [1, 2] {
        let plain = format!(
            "SELECT post_id AS id FROM visits WHERE reader_id = {reader} ORDER BY read_at DESC, post_id DESC"
        );
        assert_walks(&plain_ids(&mut conn, &plain), &SIZES, |request| {
            Ok(list(&mut conn, request, reader)?.map(|post| post.id.0))
        });
    }
}

#[test]
fn listing_moderation() {
    #[derive(Queryable, Selectable, Paginate)]
    struct Report {
        #[tiebreak]
        id: i32,
        #[sort]
        created: NaiveDateTime,
        reason: String,
    }

    fn list(conn: &mut Conn, request: &PageRequest, level: Level) -> Result<Page<i32>> {
        let page = reports::table
            .filter(reports::level.eq(level))
            .select(Report::as_select())
            .paginate::<Report>(&paginator(), request)
            .reverse_if(level != Level::High)
            .load(conn)?;
        Ok(page.filter_map(|report| (!report.reason.is_empty()).then_some(report.id)))
    }

    let (_database, mut conn) = forum();
    for (level, order) in [(Level::High, "created, id"), (Level::Low, "created DESC, id DESC")] {
        let plain = format!(
            "SELECT id FROM reports WHERE level = '{}' AND reason <> '' ORDER BY {order}",
            level.label()
        );
        let expected = plain_ids(&mut conn, &plain);
        for size in SIZES {
            let mut load = |request: &PageRequest| list(&mut conn, request, level);
            assert_eq!(forwards(size, &mut load).concat(), expected);
            assert_eq!(backwards(size, &mut load).into_iter().rev().flatten().collect::<Vec<_>>(), expected);
        }
    }
}
