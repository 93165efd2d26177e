use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }
diesel::table! { users { id -> BigInt } }
diesel::allow_tables_to_appear_in_same_query!(posts, users);

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
}

fn list(conn: &mut SqliteConnection, paginator: &Paginator) {
    let _ = posts::table
        .select(Post::as_select())
        .paginate::<Post>(paginator, &PageRequest::default())
        .by(Key::desc(users::id))
        .load(conn);
}

fn main() {}
