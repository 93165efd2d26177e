use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, title -> Text } }

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
}

fn list(conn: &mut SqliteConnection, paginator: &Paginator, request: &PageRequest) {
    let listing = posts::table.select(Post::as_select()).paginate::<Post>(paginator, request);
    let _ = listing.scope(1).start_at(posts::id, "seven").load(conn);
}

fn main() {}
