use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
}

fn list(conn: &mut SqliteConnection, paginator: &Paginator) {
    let _ = posts::table
        .select(Post::as_select())
        .paginate::<Post>(paginator, &PageRequest::default())
        .scope("seven")
        .load(conn);
}

fn main() {}
