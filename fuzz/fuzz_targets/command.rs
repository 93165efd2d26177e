//! What a client posts, answered from a real database. No body may be the server's fault, and no write may
//! run twice.

#![no_main]

use std::cell::RefCell;
use std::sync::LazyLock;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use libfuzzer_sys::fuzz_target;
use pagination_fuzz::{Post, paginator, posts};
use pagination_runtime::feed::protocol::{Grouping, Register};
use pagination_runtime::feed::{Answer, Command, Registry};

type Caller = Option<Vec<Option<String>>>;

const CLIENT: &str = "client-0123456789";

static FEEDS: LazyLock<Registry<Caller, SqliteConnection>> = LazyLock::new(|| {
    Registry::new(&paginator()).identify(|_| 1).feed::<Post>().mutation("add", |conn, _, title: String| {
        let update = diesel::update(posts::table);
        update.set((posts::title.eq(title), posts::score.eq(posts::score + 1.0))).execute(conn)?;
        Ok(())
    })
});

thread_local! {
    static DATABASE: RefCell<SqliteConnection> = RefCell::new(database());
}

fn database() -> SqliteConnection {
    let mut conn = SqliteConnection::establish(":memory:").unwrap();
    conn.batch_execute(
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, org_id INTEGER NOT NULL, created_at TEXT NOT NULL,
           title TEXT, score REAL NOT NULL, digest BLOB NOT NULL);
         INSERT INTO posts VALUES (1, 1, '2024-01-01 00:00:00', NULL, 0, x'00')",
    )
    .unwrap();
    let sql = FEEDS.pending_sql(&mut conn).unwrap();
    conn.batch_execute(&sql).unwrap();
    conn
}

fn check(body: &[u8], conn: &mut SqliteConnection) {
    let Ok(command) = Command::from_json(body) else { return };
    let json = command.to_json();
    assert_eq!(Command::from_json(json.as_bytes()).map(|again| again.to_json()), Ok(json));

    conn.batch_execute("DELETE FROM __sync_clients; UPDATE posts SET score = 0").unwrap();
    FEEDS.answer(&None, &Command::Register(Register::new(CLIENT)), conn).unwrap();
    for _ in 0..2 {
        match FEEDS.answer(&None, &command, conn) {
            Ok(Answer::Acknowledgement(answer)) => {
                let runs: f64 = posts::table.select(posts::score).first(conn).unwrap();
                assert_eq!(runs as u64, answer.last_write - answer.refused.len() as u64);
            }
            Ok(_) => {}
            Err(error) => assert!(error.is_client_error(), "{error:?}"),
        }
    }
}

fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    // A client hashes whatever its store holds.
    assert!(Grouping::new(7, 1).group("posts", &text) < 7);

    // The input alone, and as the inside of a command, which chance would take long to spell.
    let push = format!(r#"{{"version":1,"push":{{"client":"{CLIENT}","acknowledged":0,"writes":["#);
    DATABASE.with_borrow_mut(|conn| {
        check(data, conn);
        check(format!("{push}{text}]}}}}").as_bytes(), conn);
        check(format!(r#"{push}{{"number":1,"name":"add","args":{text}}}]}}}}"#).as_bytes(), conn);
        check(
            format!(r#"{{"version":1,"compare":{{"grouping":{{"seed":1,"groups":{text}}}}}}}"#).as_bytes(),
            conn,
        );
    });
});
