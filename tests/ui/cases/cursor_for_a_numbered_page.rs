use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
}

fn list(conn: &mut SqliteConnection) {
    let _ = posts::table
        .select(Post::as_select())
        .paginate_numbered::<Post>(&PageRequest::default())
        .load(conn);
}

fn main() {}
