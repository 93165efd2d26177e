//! The table that most list tests page: heavy ties, NULLs, two tenants and soft deletes.

use chrono::NaiveDateTime;
use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! {
    items {
        id -> BigInt,
        org -> Integer,
        priority -> Integer,
        due -> Nullable<Integer>,
        label -> Nullable<Text>,
        created -> Timestamp,
        removed -> Bool,
    }
}

diesel::table! {
    notes {
        id -> Integer,
        item_id -> BigInt,
        stars -> Integer,
    }
}

diesel::joinable!(notes -> items (item_id));
diesel::allow_tables_to_appear_in_same_query!(items, notes);

pub const SCHEMA: &str = "
    CREATE TABLE items (
        id BIGINT PRIMARY KEY,
        org INTEGER NOT NULL DEFAULT 1,
        priority INTEGER NOT NULL DEFAULT 0,
        due INTEGER,
        label STRING,
        created DATETIME NOT NULL DEFAULT '2024-03-01 10:00:00',
        removed BOOLEAN NOT NULL DEFAULT FALSE
    );
    CREATE TABLE notes (id INTEGER PRIMARY KEY, item_id BIGINT NOT NULL, stars INTEGER NOT NULL);";

#[derive(Debug, Clone, PartialEq, Queryable, Selectable, Paginate)]
#[paginate(
    order(by_id, by(id)),
    order(newest, by(created desc)),
    order(mixed, by(priority desc, created)),
    order(due, by(due)),
    order(due_first, by(due nulls_first)),
    order(due_last, by(due nulls_last)),
    order(two_nullable, by(label desc nulls_last, due nulls_first)),
    order(ends_nullable, by(priority, id desc, due))
)]
pub struct Item {
    #[tiebreak]
    pub id: i64,
    #[tenant_scope]
    pub org: i32,
    #[sort]
    pub priority: i32,
    pub due: Option<i32>,
    pub label: Option<String>,
    pub created: NaiveDateTime,
    #[soft_delete]
    pub removed: bool,
}

/// Each declared ordering as plain SQL that means the same on every database.
pub const ORDERINGS: [(ItemSort, &str); 9] = [
    (ItemSort::Default, "priority, id"),
    (ItemSort::ById, "id"),
    (ItemSort::Newest, "created DESC, id DESC"),
    (ItemSort::Mixed, "priority DESC, created, id"),
    (ItemSort::Due, "due, id"),
    (ItemSort::DueFirst, "due IS NULL DESC, due, id"),
    (ItemSort::DueLast, "due IS NULL, due, id"),
    (ItemSort::TwoNullable, "label IS NULL, label DESC, due IS NULL DESC, due, id"),
    (ItemSort::EndsNullable, "priority, id DESC"),
];

/// An `INSERT` of random rows. Most are tenant 1's, and a few are soft-deleted.
pub fn random_rows(rng: &mut fastrand::Rng, ids: impl IntoIterator<Item = i64>) -> String {
    let mut row = |id| {
        format!(
            "({id}, {}, {}, {}, {}, '2024-03-01 10:00:0{}', {})",
            if rng.u8(..4) == 0 { 2 } else { 1 },
            rng.u8(..3),
            ["NULL", "NULL", "-1", "0", "7"][rng.usize(..5)],
            ["NULL", "''", "'a'", "'A'", "'é'", "'b''c'"][rng.usize(..6)],
            ["0", "0.000100", "0.5", "1"][rng.usize(..4)],
            rng.u8(..8) == 0,
        )
    };
    format!("INSERT INTO items VALUES {}", ids.into_iter().map(&mut row).collect::<Vec<_>>().join(", "))
}

pub fn ids(page: &Page<Item>) -> Vec<i64> {
    page.iter().map(|item| item.id).collect()
}
