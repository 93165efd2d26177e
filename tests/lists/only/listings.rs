//! The real listings that need PostgreSQL. The others are in `every/listings`.

use diesel::prelude::*;
use diesel::query_builder::QueryId;
use diesel::sql_types::{SqlType, Text};
use pagination_runtime::Result;
use pagination_runtime::prelude::*;

use crate::listing::*;
use crate::support::postgres::{Conn, Database};
use crate::support::*;

#[derive(SqlType, QueryId)]
#[diesel(postgres_type(name = "tsvector"))]
pub struct TsVector;

#[derive(SqlType, QueryId)]
#[diesel(postgres_type(name = "tsquery"))]
pub struct TsQuery;

#[derive(SqlType, QueryId)]
#[diesel(postgres_type(name = "ltree"))]
pub struct Ltree;

define_sql_function!(fn to_tsvector(text: Text) -> TsVector);
define_sql_function!(fn plainto_tsquery(text: Text) -> TsQuery);
define_sql_function!(fn ts_rank(document: TsVector, query: TsQuery) -> Float);

diesel::table! { packages { id -> Integer, name -> Text, about -> Text, hits -> Nullable<BigInt> } }

#[test]
fn listing_search() {
    #[derive(Queryable, Selectable, Paginate)]
    struct Package {
        #[tiebreak]
        id: i32,
        #[sort]
        name: String,
    }

    fn list(conn: &mut Conn, request: &PageRequest, term: &str) -> Result<Page<Package>> {
        packages::table
            .paginate::<Package>(&paginator(), request)
            .by(Key::desc(packages::name.eq(term)))
            .by(Key::desc(ts_rank(to_tsvector(packages::about), plainto_tsquery(term))))
            .by(Key::desc(packages::hits).nulls_last())
            .by(PackageSortKey::Name.asc())
            .select(Package::as_select())
            .load(conn)
    }

    let about = ["'json'", "'json and more json'", "'json, json, json'", "'a parser'"];
    let rows = insert("packages", 50, &[&["'json'", "'jsonc'", "'yaml'"], &about, &["NULL", "0", "8"]]);
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE packages (id INTEGER PRIMARY KEY, name TEXT NOT NULL, about TEXT NOT NULL, hits BIGINT); {rows}"
    ));
    let expected = plain_ids(
        &mut conn,
        "SELECT id FROM packages ORDER BY name = 'json' DESC,
        ts_rank(to_tsvector(about), plainto_tsquery('json')) DESC, hits DESC NULLS LAST, name, id",
    );
    assert_walks(
        &expected,
        &SIZES,
        |request| Ok(list(&mut conn, request, "json")?.map(|package| package.id)),
    );

    let token = list(&mut conn, &PageRequest::default(), "json").unwrap().next_cursor.unwrap();
    let other_term = list(&mut conn, &PageRequest::default().cursor(token), "yaml");
    assert_eq!(other_term.err().unwrap().code(), "query_changed");
}

diesel::table! {
    use diesel::sql_types::*;
    use super::Ltree;

    comments { id -> Integer, post_id -> Integer, path -> Ltree, highlighted -> Bool, score -> Integer }
}

#[test]
fn listing_thread() {
    #[derive(Queryable, Selectable, Paginate)]
    struct Comment {
        #[tiebreak]
        id: i32,
        #[sort(desc)]
        score: i32,
    }

    fn list(conn: &mut Conn, request: &PageRequest, post: i32, tree: bool) -> Result<Page<Comment>> {
        comments::table
            .filter(comments::post_id.eq(post))
            .paginate::<Comment>(&paginator(), request)
            .by_if(tree, Key::asc(comments::path))
            .by(Key::desc(comments::highlighted))
            .by(CommentSortKey::Score.desc())
            .select(Comment::as_select())
            .load(conn)
    }

    let paths = ["'a'", "'a.b'", "'a.b.c'", "'a_b'", "'a0'", "'B'"];
    let rows = insert("comments", 60, &[&["1", "1", "2"], &paths, &["TRUE", "FALSE"], &["-1", "4"]]);
    let (_database, mut conn) = Database::with(&format!(
        "CREATE EXTENSION ltree;
         CREATE TABLE comments (id INTEGER PRIMARY KEY, post_id INTEGER NOT NULL, path ltree NOT NULL,
             highlighted BOOLEAN NOT NULL, score INTEGER NOT NULL); {rows}"
    ));
    for (tree, path) in [(true, "path,"), (false, "")] {
        let plain = format!(
            "SELECT id FROM comments WHERE post_id = 1 ORDER BY {path} highlighted DESC, score DESC, id DESC"
        );
        assert_walks(&plain_ids(&mut conn, &plain), &SIZES, |request| {
            Ok(list(&mut conn, request, 1, tree)?.map(|comment| comment.id))
        });
    }
}
