use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, title -> Text } }
diesel::table! { notes { id -> BigInt, post_id -> BigInt, org_id -> Integer } }
diesel::joinable!(notes -> posts (post_id));
diesel::allow_tables_to_appear_in_same_query!(posts, notes);

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
}

#[derive(Queryable, Selectable, Paginate)]
#[paginate(within = Post)]
struct Note {
    #[tiebreak]
    id: i64,
}

fn list(conn: &mut SqliteConnection, paginator: &Paginator, request: &PageRequest) {
    let query = notes::table.left_join(posts::table).select(Note::as_select());
    let _ = query.paginate::<Note>(paginator, request).scope(1).load(conn);
}

fn main() {}
