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

fn list(conn: &mut SqliteConnection, paginator: &Paginator, request: &PageRequest) {
    let listing = posts::table.paginate::<Post>(paginator, request).scope(1).select(notes::id);
    let _: Page<i64> = listing.load(conn).unwrap();
}

fn main() {}
