use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    id: i64,
    #[sort]
    title: String,
}

fn list(conn: &mut SqliteConnection, paginator: &Paginator) {
    let _ = posts::table
        .select(Post::as_select())
        .paginate::<Post>(paginator, &PageRequest::default())
        .sort(PostSort::Default)
        .load(conn);
}

fn main() {}
