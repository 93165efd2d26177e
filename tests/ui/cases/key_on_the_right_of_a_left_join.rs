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
    let _ = users::table
        .left_join(posts::table.on(posts::id.eq(users::id)))
        .select(users::id)
        .into_boxed()
        .paginate::<Post>(paginator, &PageRequest::default())
        .load::<i64, _>(conn);
}

fn main() {}
