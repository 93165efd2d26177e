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
    let half = |title: &'static str| posts::table.filter(posts::title.eq(title)).select(Post::as_select());
    let _ = half("a").union(half("b")).paginate::<Post>(paginator, request).scope(1).load(conn);
}

fn main() {}
