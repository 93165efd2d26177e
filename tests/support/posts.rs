//! Posts in topics of very different sizes, for the lists over many parents.

#![allow(dead_code, reason = "the tests and the benchmark each use a part of this")]

use diesel::prelude::*;
use pagination_runtime::prelude::*;

use crate::support::Kind;

diesel::table! {
    posts {
        id -> BigInt,
        org -> Integer,
        topic -> Nullable<Integer>,
        sent -> BigInt,
        score -> Integer,
        due -> Nullable<Integer>,
        title -> Text,
    }
}

#[derive(Debug, Clone, PartialEq, Queryable, Selectable, Paginate)]
#[paginate(
    max_size = 1000,
    order(mixed, by(score desc, sent)),
    order(due_last, by(due nulls_last)),
    order(due_first, by(score, due desc nulls_first)),
    order(title, by(title))
)]
pub struct Post {
    #[tiebreak]
    pub id: i64,
    #[tenant_scope]
    pub org: i32,
    #[narrowing]
    pub topic: Option<i32>,
    #[sort(desc)]
    pub sent: i64,
    pub score: i32,
    pub due: Option<i32>,
    pub title: String,
}

/// A member of tenant 1 who may read these topics.
pub struct Member(pub Vec<Option<i32>>);

impl Access<Member> for Post {
    fn grant(Member(topics): &Member) -> Option<Grant<Self>> {
        Some(Grant::scope(1).narrow(topics))
    }
}

/// Five topics that share half of the posts.
pub const BIG: i32 = 0;
/// 500 topics that share a quarter.
pub const MIDDLING: i32 = 1_000;
/// 12,000 topics that share a fifth.
pub const QUIET: i32 = 10_000;
/// Topics that each have one burst of 100 posts.
pub const BURSTS: i32 = 100_000;

/// The first `count` topics of a kind.
pub fn topics(kind: i32, count: i32) -> Vec<Option<i32>> {
    (kind..kind + count).map(Some).collect()
}

/// Selects `n` from 0 up to `rows`, a multiple of 1,000, from the table that [`DIGITS`] makes.
pub fn numbers(rows: u32) -> String {
    format!(
        "(SELECT high.d * 1000 + low.d AS n FROM digits high, digits low WHERE high.d < {}) numbers",
        rows / 1000
    )
}

pub const DIGITS: &str = "CREATE TABLE digits (d BIGINT PRIMARY KEY);
    INSERT INTO digits WITH RECURSIVE r (d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM r WHERE d < 999) SELECT d FROM r";

/// Creates and fills the table, which has no index but its primary key. `sent` rises with `id`, with
/// ties. Tenant 2 has one post in a hundred, and as many have no topic.
pub fn table(kind: Kind, rows: u32) -> String {
    table_with_topics(kind, rows, str::to_owned)
}

/// The same, with topics that `topic` makes from the SQL of the usual ones.
///
/// An `UPDATE` would not do. PostgreSQL uses no index that was built over updated rows until every
/// older transaction on the server has ended, and other tests hold some open.
pub fn table_with_topics(kind: Kind, rows: u32, topic: fn(&str) -> String) -> String {
    let scattered = |factor: u32, values: u32| format!("n * {factor} % 1000003 % {values}");
    let (share, pick) = (scattered(104_729, 100), |values| scattered(611_953, values));
    let topic = topic(&format!(
        "CASE WHEN n % 2000 < 100 THEN {BURSTS} + (n - n % 2000) / 2000 WHEN {share} < 52 THEN {BIG} + {}
             WHEN {share} < 78 THEN {MIDDLING} + {} WHEN {share} < 99 THEN {QUIET} + {} END",
        pick(5),
        pick(500),
        pick(12_000),
    ));
    format!(
        "CREATE TABLE posts (id {} PRIMARY KEY, org INTEGER NOT NULL, topic INTEGER, sent BIGINT NOT NULL,
             score INTEGER NOT NULL, due INTEGER, title STRING NOT NULL);
         {DIGITS};
         INSERT INTO posts
         SELECT n + 1, CASE WHEN {} = 0 THEN 2 ELSE 1 END, {topic},
             n - n % 3, {}, CASE WHEN {} >= 3 THEN {} END, CASE n % 3 WHEN 0 THEN 'one' WHEN 1 THEN 'two' ELSE 'three' END
         FROM {} ORDER BY n",
        if kind == Kind::Sqlite { "INTEGER" } else { "BIGINT" },
        scattered(15_485, 100),
        scattered(7919, 4),
        scattered(350_377, 10),
        scattered(224_737, 20),
        numbers(rows),
    )
}

/// The `ORDER BY` of each ordering, written so that every database takes it.
pub fn order_by(sort: PostSort) -> &'static str {
    match sort {
        PostSort::Default => "sent DESC, id DESC",
        PostSort::Mixed => "score DESC, sent, id",
        PostSort::DueLast => "due IS NULL, due, id",
        PostSort::DueFirst => "score, due IS NULL DESC, due DESC, id DESC",
        PostSort::Title => "title, id",
    }
}
