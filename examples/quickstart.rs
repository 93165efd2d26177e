//! Pages a table forwards and back, and shows a tampered token refused.
//!
//! `cargo run --example quickstart`

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! {
    posts {
        id -> BigInt,
        org_id -> Integer,
        title -> Text,
        score -> Nullable<Integer>,
    }
}

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
    title: String,
    #[sort(desc, nulls_last)]
    score: Option<i32>,
}

fn list(
    conn: &mut SqliteConnection,
    paginator: &Paginator,
    request: &PageRequest,
    org_id: i32,
) -> pagination_runtime::Result<Page<Post>> {
    posts::table.select(Post::as_select()).paginate::<Post>(paginator, request).scope(org_id).load(conn)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let conn = &mut SqliteConnection::establish(":memory:")?;
    conn.batch_execute(
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, org_id INTEGER NOT NULL, title TEXT NOT NULL, score INTEGER);
         INSERT INTO posts (org_id, title, score) VALUES
             (1, 'Ties', 5), (1, 'More ties', 5), (1, 'Still ties', 5), (1, 'Still more ties', 5),
             (1, 'The best', 9), (1, 'No score', NULL), (1, 'None either', NULL), (2, 'Another tenant', 7);",
    )?;
    // A real server reads its secret from its configuration.
    let paginator = Paginator::new(b"32 or more random bytes, kept out of the source")?;
    let request = PageRequest::default().limit(3);

    println!("Forwards");
    let mut page = list(conn, &paginator, &request, 1)?;
    print(&page);
    while let Some(token) = &page.next_cursor {
        page = list(conn, &paginator, &request.clone().cursor(token), 1)?;
        print(&page);
    }

    println!("Back");
    while let Some(token) = &page.prev_cursor {
        page = list(conn, &paginator, &request.clone().cursor(token), 1)?;
        print(&page);
    }

    let token = page.next_cursor.ok_or("the first page has a next one")?;
    println!("A token: {token}");
    let mut tampered = token.to_string();
    tampered.replace_range(20..21, if &token[20..21] == "A" { "B" } else { "A" });
    for (case, token, org_id) in [("Tampered with", &*tampered, 1), ("Sent by another tenant", &token, 2)] {
        let refusal = list(conn, &paginator, &request.clone().cursor(token), org_id).err();
        let error = refusal.ok_or("the token was accepted")?;
        println!("{case}: refused with {} ({error})", error.code());
    }
    Ok(())
}

fn print(page: &Page<Post>) {
    let show = |post: &Post| {
        let score = post.score.map_or("-".to_owned(), |score| score.to_string());
        format!("{}/{} {} ({score})", post.org_id, post.id, post.title)
    };
    println!("  {}", page.iter().map(show).collect::<Vec<_>>().join(", "));
}
