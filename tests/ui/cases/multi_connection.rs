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

#[derive(diesel::MultiConnection)]
enum AnyConnection {
    Sqlite(SqliteConnection),
}

fn list(conn: &mut AnyConnection, paginator: &Paginator, request: &PageRequest) {
    let _ = posts::table.select(Post::as_select()).paginate::<Post>(paginator, request).scope(1).load(conn);
}

fn main() {}
