//! Any payload behind a valid signature, as another version of a model or a leaked secret could
//! produce. It gives a page of the tenant's own rows, or an error.

#![no_main]

use std::cell::RefCell;
use std::sync::LazyLock;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use libfuzzer_sys::fuzz_target;
use pagination_fuzz::*;
use pagination_runtime::__private::fuzzing;
use pagination_runtime::prelude::*;

static PAGINATOR: LazyLock<Paginator> = LazyLock::new(paginator);

thread_local! {
    static CONN: RefCell<SqliteConnection> = RefCell::new({
        let mut conn = SqliteConnection::establish(":memory:").unwrap();
        conn.batch_execute(
            "CREATE TABLE posts (id INTEGER PRIMARY KEY, org_id, created_at, title, score, digest);
             INSERT INTO posts VALUES
                 (1, 1, '2024-03-01 10:00:00', 'a', 0.5, x'00'), (2, 2, '2024-03-01 10:00:00', 'b', 0.5, x'01'),
                 (3, 1, '2024-03-02 10:00:00', NULL, -1.0, x''), (4, 1, '2024-03-02 10:00:00', 'c', 2.0, x'ff')",
        )
        .unwrap();
        conn
    });
}

macro_rules! listing {
    ($db:ty, $sort:expr, $request:expr) => {
        PaginateDsl::<$db>::paginate::<Post>(posts::table, &PAGINATOR, &$request).scope(TENANT).sort($sort)
    };
}

fuzz_target!(|data: &[u8]| {
    let Some((&choice, payload)) = data.split_first() else { return };
    let sort = PostSort::ALL[usize::from(choice) % PostSort::ALL.len()];
    let start = PageRequest::default().limit(2);
    let Ok(token) = fuzzing::seal(listing!(diesel::sqlite::Sqlite, sort, start), payload) else { return };
    let request = match choice / 64 {
        0 => start.cursor(&token),
        1 => start.after(&token),
        2 => start.ending_at(&token),
        _ => start.around(&token),
    };

    let errors = [
        PAGINATOR.verify::<PostCursor>(&token, TENANT, &()).err(),
        PAGINATOR.verify::<PostTitleCursor>(&token, TENANT, &()).err(),
        PAGINATOR.verify::<PostScoreCursor>(&token, TENANT, &()).err(),
        fuzzing::resolve(listing!(diesel::pg::Pg, sort, request)).err(),
        fuzzing::resolve(listing!(diesel::mysql::Mysql, sort, request)).err(),
    ];
    for error in errors.into_iter().flatten() {
        assert!(error.is_client_error(), "{error}");
    }
    match CONN.with_borrow_mut(|conn| listing!(diesel::sqlite::Sqlite, sort, request).load::<Post, _>(conn)) {
        Ok(page) => assert!(page.items.len() <= 2 && page.iter().all(|post| post.org_id == TENANT)),
        Err(error) => assert!(error.is_client_error(), "{error:?}"),
    }
});
