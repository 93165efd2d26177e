//! Other models of the tables in `items`: sorted by the client, narrowed, and within a parent.

use diesel::prelude::*;
use pagination_runtime::prelude::*;

use crate::items::{items, notes};

#[derive(Debug, Queryable, Selectable, Paginate)]
#[diesel(table_name = items)]
pub struct Card {
    #[tiebreak]
    pub id: i64,
    #[tenant_scope]
    pub org: i32,
    #[narrowing]
    #[sortable]
    pub priority: i32,
    #[sortable(nulls_last)]
    pub due: Option<i32>,
    #[sortable(name = "Title")]
    pub label: Option<String>,
    #[sort(desc)]
    pub created: chrono::NaiveDateTime,
    #[soft_delete]
    pub removed: bool,
}

/// A member of tenant 1, who sees the cards with these priorities.
pub struct Member(pub &'static [i32]);

impl Access<Member> for Card {
    fn grant(member: &Member) -> Option<Grant<Self>> {
        Some(Grant::scope(1).narrow(member.0))
    }
}

#[derive(Debug, Queryable, Selectable, Paginate)]
#[paginate(within = Card)]
pub struct Note {
    #[tiebreak]
    pub id: i32,
    #[sort(desc)]
    pub stars: i32,
}

diesel::table! { marks { id -> Integer, note_id -> Integer, erased -> Bool } }
diesel::joinable!(marks -> notes (note_id));
diesel::allow_tables_to_appear_in_same_query!(marks, notes);
diesel::allow_tables_to_appear_in_same_query!(marks, items);

#[derive(Queryable, Selectable, Paginate)]
#[paginate(within = Note)]
pub struct Mark {
    #[tiebreak]
    id: i32,
    #[soft_delete]
    erased: bool,
}
