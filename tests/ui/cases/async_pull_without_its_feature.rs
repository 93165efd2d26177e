use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer } }

#[derive(Queryable, Selectable, Paginate)]
#[sync(journal)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
}

async fn pull(conn: &mut SqliteConnection, paginator: &Paginator, request: &SyncRequest) -> usize {
    Post::changes(paginator, request).scope(1).load_async(conn).await.unwrap().changes.len()
}

fn main() {}
