use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer } }

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
}

fn export(conn: &mut SqliteConnection) {
    let _ = posts::table.select(Post::as_select()).in_batches::<Post>(100).scope(1).stream(conn);
}

fn main() {}
