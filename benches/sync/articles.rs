//! A table with the text and the times that most rows of an application have.

use chrono::NaiveDateTime;
use diesel::prelude::*;
use pagination_runtime::prelude::*;
use serde::Serialize;

use crate::boards::Member;

diesel::table! {
    articles { id -> BigInt, org -> Integer, title -> Text, summary -> Text, created -> Timestamp, edited -> Timestamp }
}

#[derive(Queryable, Selectable, Serialize, Paginate)]
#[sync(journal)]
pub struct Article {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
    title: String,
    summary: String,
    created: NaiveDateTime,
    edited: NaiveDateTime,
}

impl Access<Member> for Article {
    fn grant(member: &Member) -> Option<Grant<Self>> {
        Some(Grant::scope(member.org))
    }
}

/// Creates the table, with an article for each board.
pub fn articles_of_boards() -> String {
    format!(
        "CREATE TABLE articles (id BIGINT PRIMARY KEY, org INTEGER NOT NULL, title STRING NOT NULL,
            summary STRING NOT NULL, created DATETIME NOT NULL, edited DATETIME NOT NULL);
         INSERT INTO articles SELECT id, org, '{}', '{}', '2024-03-01 10:00:00', '2024-03-02 11:30:00'
            FROM boards ORDER BY id",
        "title ".repeat(5),
        "word ".repeat(30),
    )
}
