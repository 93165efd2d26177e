//! The migration, on tables as people have them.

use std::fmt::Debug;

use pagination_runtime::Scoped;
use pagination_runtime::feed::Changes;

use super::*;

/// Each change's id and whether it is a tombstone, one to a batch, in order of id.
fn drain<M: FeedOn<Db, Id: Ord + Debug>>(
    conn: &mut Conn,
    cursor: &mut String,
    changes: impl Fn(&SyncRequest) -> Changes<M, Scoped<M::Scope>>,
) -> Vec<(M::Id, bool)> {
    await_horizon(conn);
    let mut seen = Vec::new();
    loop {
        let batch = changes(&SyncRequest::default().limit(1).cursor(&*cursor)).load(conn).unwrap();
        seen.extend(batch.changes.into_iter().map(|change| (change.id, change.deleted)));
        *cursor = batch.cursor.into();
        if !batch.has_more {
            seen.sort();
            // Several entries of one write can fall into several batches.
            seen.dedup();
            return seen;
        }
    }
}

/// SQL with its names in double quotes, as this database quotes them.
fn quoted(sql: &str) -> String {
    if KIND == Kind::Postgres {
        sql.to_owned()
    } else {
        sql.replace('`', "``").replace("\"\"", "\0").replace('"', "`").replace('\0', "\"")
    }
}

#[test]
fn an_index_that_a_foreign_key_has_come_to_use_is_dropped() {
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE orgs (id INTEGER PRIMARY KEY); INSERT INTO orgs VALUES (1); {} {}",
        SCHEMA.replace(");", ", FOREIGN KEY (org) REFERENCES orgs (id));"),
        insert(1..=3)
    ));
    let migration = Timed::sync_migration::<Db>();
    for _ in 0..2 {
        conn.batch_execute(&migration.up).unwrap();
        assert_eq!(sync_by(timed_batch, &mut conn, &mut Client::owner(2)), fresh(1..=3));
        conn.batch_execute(&migration.down).unwrap();
    }
    let index = Order::sync_index::<Db>().replace(['"', '`'], "");
    assert_eq!(index, "CREATE INDEX __journal_orders_index ON orders (org, id)");
}

#[test]
fn composite_keys_and_awkward_names() {
    diesel::table! {
        #[sql_name = "Line \"it's\" `$sync$` of an order, with a long näme"]
        lines (org, order, code) {
            #[sql_name = "group"] org -> Integer,
            #[sql_name = "stamp"] region -> Nullable<Text>,
            order -> BigInt,
            #[sql_name = "Code, Name"] code -> Text,
            #[sql_name = "entry"] gone -> Bool,
        }
    }
    #[derive(Queryable, Selectable, Paginate)]
    #[sync(journal)]
    struct Line {
        #[tenant_scope]
        org: i32,
        #[tenant_scope]
        region: Option<String>,
        #[tiebreak]
        order: i64,
        #[tiebreak]
        code: String,
        #[soft_delete]
        gone: bool,
    }
    #[derive(Queryable, Selectable, serde::Serialize, Paginate)]
    #[diesel(table_name = lines)]
    #[sync(journal)]
    struct NarrowedLine {
        #[tenant_scope]
        org: i32,
        #[narrowing]
        region: Option<String>,
        #[tiebreak]
        order: i64,
        #[tiebreak]
        code: String,
        #[soft_delete]
        gone: bool,
    }
    impl Access<Option<String>> for NarrowedLine {
        fn grant(region: &Option<String>) -> Option<Grant<Self>> {
            Some(Grant::scope(1).narrow([region]))
        }
    }
    let table = r#""Line ""it's"" `$sync$` of an order, with a long näme""#;
    let filled = || {
        Database::with(&quoted(&format!(
            r#"CREATE TABLE {table} ("group" INTEGER, stamp STRING, "order" BIGINT, "Code, Name" STRING,
                entry BOOLEAN NOT NULL DEFAULT FALSE, PRIMARY KEY ("group", "order", "Code, Name"));
            INSERT INTO {table} ("group", stamp, "order", "Code, Name") VALUES
                (1, NULL, 1, 'a'), (1, NULL, 1, 'b'), (1, NULL, 2, 'a'), (1, NULL, 2, 'b'), (1, 'x', 3, 'a'), (2, NULL, 1, 'a')"#
        )))
    };
    let edit = |conn: &mut Conn| {
        let line = |order: i64, code: &'static str| lines::table.find((1, order, code));
        diesel::delete(line(1, "a")).execute(conn).unwrap();
        diesel::update(line(1, "b")).set(lines::region.eq("x")).execute(conn).unwrap();
        diesel::update(line(2, "a")).set(lines::gone.eq(true)).execute(conn).unwrap();
        // To MySQL this is the same key, and to a client it is not.
        diesel::update(line(2, "b")).set(lines::code.eq("B")).execute(conn).unwrap();
    };
    let id = |order, code: &str, deleted| ((order, code.to_owned()), deleted);
    let all = [id(1, "a", false), id(1, "b", false), id(2, "a", false), id(2, "b", false)];
    let changes = [id(1, "a", true), id(1, "b", true), id(2, "B", false), id(2, "a", true), id(2, "b", true)];

    // The region as a part of the tenant.
    let (_database, mut conn) = filled();
    install::<Line>(&mut conn);
    let feed = |region: Option<&'static str>| {
        move |request: &SyncRequest| {
            Line::changes(&paginator(), request).scope((1, region.map(str::to_owned)))
        }
    };
    let (mut plain, mut regional) = (String::new(), String::new());
    assert_eq!(drain(&mut conn, &mut plain, feed(None)), all);
    assert_eq!(drain(&mut conn, &mut regional, feed(Some("x"))), [id(3, "a", false)]);
    edit(&mut conn);
    let stale = SyncRequest::default().cursor(&plain);
    assert_eq!(drain(&mut conn, &mut plain, feed(None)), changes);
    let admin = Line::sync_admin();
    admin.check(&mut conn).unwrap();
    admin.adopt_restore(&mut conn).unwrap();
    assert_eq!(admin.purge(&mut conn, Duration::ZERO).unwrap(), 4);
    assert_eq!(feed(None)(&stale).load(&mut conn).err().unwrap().code(), "resync_required");
    assert_eq!(drain(&mut conn, &mut regional, feed(Some("x"))), [id(1, "b", false)]);
    admin.new_epoch(&mut conn).unwrap();
    conn.batch_execute(&Line::sync_migration::<Db>().down).unwrap();

    // The region as the narrowing.
    let (_database, mut conn) = filled();
    install::<NarrowedLine>(&mut conn);
    let feed = |request: &SyncRequest| NarrowedLine::changes(&paginator(), request).access(&None).unwrap();
    let mut cursor = String::new();
    assert_eq!(drain(&mut conn, &mut cursor, feed), all);
    let registry = Registry::<Option<String>, Conn>::new(&paginator()).identify(|_| 1).feed::<NarrowedLine>();
    let first = registry.pull_all(&None, &SyncRequest::default(), &mut conn).unwrap();
    edit(&mut conn);
    assert_eq!(drain(&mut conn, &mut cursor, feed), changes);
    let request = SyncRequest::default().cursor(first.cursor);
    let moved = registry.pull_all(&Some("x".to_owned()), &request, &mut conn).unwrap().changes;
    let moved: Vec<_> = moved.iter().map(|change| format!("{} {}", change.id, change.deleted)).collect();
    assert_eq!(
        moved,
        [r#"[1,"b"] false"#, r#"[3,"a"] false"#, r#"[1,"a"] true"#, r#"[2,"a"] true"#, r#"[2,"b"] true"#]
    );
}

#[test]
fn no_tenant_and_a_nullable_narrowing_and_time() {
    diesel::table! {
        tags (key) { key -> Binary, team -> Nullable<Text>, edited -> Nullable<Timestamp> }
    }
    #[derive(Queryable, Selectable, Paginate)]
    #[sync(journal)]
    struct Tag {
        #[tiebreak]
        key: Vec<u8>,
        #[narrowing]
        team: Option<String>,
        #[sync(updated_at)]
        edited: Option<chrono::NaiveDateTime>,
    }
    /// Sees a team's tags, and those of no team.
    impl Access<str> for Tag {
        fn grant(team: &str) -> Option<Grant<Self>> {
            Some(Grant::scope(()).narrow([None, Some(team.to_owned())]))
        }
    }
    let (_database, mut conn) = Database::with(&quoted(
        r#"CREATE TABLE tags ("key" BYTES PRIMARY KEY, team STRING, edited DATETIME NULL)"#,
    ));
    install::<Tag>(&mut conn);
    for (key, team) in [(0, None), (1, Some("red")), (255, Some("blue"))] {
        diesel::insert_into(tags::table)
            .values((tags::key.eq(vec![key]), tags::team.eq(team)))
            .execute(&mut conn)
            .unwrap();
    }
    let red = |request: &SyncRequest| Tag::changes(&paginator(), request).access("red").unwrap();
    let mut cursor = String::new();
    assert_eq!(drain(&mut conn, &mut cursor, red), [(vec![0], false), (vec![1], false)]);
    let whole = Tag::changes(&paginator(), &SyncRequest::default()).load(&mut conn).unwrap();
    assert_eq!(whole.changes.iter().map(|change| change.updated_at).collect::<Vec<_>>(), [Some(None); 3]);

    run(&mut conn, "UPDATE tags SET team = CASE WHEN team IS NULL THEN 'blue' END");
    assert_eq!(drain(&mut conn, &mut cursor, red), [(vec![0], true), (vec![1], false), (vec![255], false)]);
    assert_eq!(Tag::sync_admin().purge(&mut conn, Duration::ZERO).unwrap(), 3);
    assert_eq!(drain(&mut conn, &mut cursor, red), []);
}

#[test]
fn a_table_in_another_schema() {
    diesel::table! { pagination_feed_test.notes { id -> Integer } }
    #[derive(Queryable, Selectable, Paginate)]
    #[sync(journal)]
    struct Note {
        #[tiebreak]
        id: i32,
    }
    let (database, mut conn) = Database::with("CREATE TABLE notes (id INTEGER PRIMARY KEY)");
    let drop_schema = "DROP SCHEMA IF EXISTS pagination_feed_test";
    match KIND {
        Kind::Sqlite => run(&mut conn, &format!("ATTACH '{}-2' AS pagination_feed_test", database.url)),
        Kind::Postgres => run(&mut conn, "CREATE SCHEMA pagination_feed_test"),
        // A schema is the whole server's here, so two runs take turns.
        _ => run(
            &mut conn,
            &format!(
                "DO GET_LOCK('pagination_feed_test', 300); {drop_schema}; CREATE SCHEMA pagination_feed_test"
            ),
        ),
    }
    run(&mut conn, "CREATE TABLE pagination_feed_test.notes (id INTEGER PRIMARY KEY)");
    install::<Note>(&mut conn);
    let (feed, mut cursor) = (|request: &SyncRequest| Note::changes(&paginator(), request), String::new());
    run(&mut conn, "INSERT INTO pagination_feed_test.notes (id) VALUES (1), (2)");
    assert_eq!(drain(&mut conn, &mut cursor, feed), [(1, false), (2, false)]);
    run(&mut conn, "UPDATE pagination_feed_test.notes SET id = 3 WHERE id = 1");
    assert_eq!(drain(&mut conn, &mut cursor, feed), [(1, true), (3, false)]);
    Note::sync_admin().check(&mut conn).unwrap();
    assert_eq!([(); 2].map(|()| Note::sync_admin().purge(&mut conn, Duration::ZERO).unwrap()), [1, 0]);
    conn.batch_execute(&Note::sync_migration::<Db>().down).unwrap();
    if matches!(KIND, Kind::Mysql | Kind::Mariadb) {
        run(&mut conn, drop_schema);
    }
}

#[test]
fn a_tiebreak_that_is_vouched_for_wrongly_is_an_error() {
    #[derive(Debug, Queryable, Selectable, Paginate)]
    #[diesel(table_name = orders)]
    struct Vouched {
        #[tiebreak(unique)]
        total: i32,
        #[sync(updated_at)]
        updated_at: chrono::NaiveDateTime,
    }
    let (_database, mut conn) = Database::with(&format!("{SCHEMA} {}", insert(1..=2)));
    let changes = Vouched::changes(&paginator(), &SyncRequest::default().limit(1));
    assert_eq!(changes.load(&mut conn).unwrap_err().code(), "duplicate_key");
}

#[test]
fn a_value_that_its_type_cannot_read_is_named_by_its_table_and_column() {
    let nullable = SCHEMA.replace("total INTEGER NOT NULL", "total INTEGER");
    let (_database, mut conn, _) = synced_in(&nullable, [1]);
    let mut known = Client::owner(10);
    sync_by(batch_of_all, &mut conn, &mut known);
    run(&mut conn, "UPDATE orders SET total = NULL");
    for client in [known, Client::owner(10)] {
        let error = batch_of_all(&mut conn, &client).unwrap_err();
        let message = error.to_string();
        assert!(error.code() == "database_error" && error.database_error().is_some(), "{error:?}");
        assert!(message.contains("table `orders`") && message.contains("`total` is NULL"), "{message}");
    }
}

#[test]
fn a_field_that_can_change_with_no_write_to_its_row_is_refused() {
    macro_rules! refusal {
        ($sql:literal) => {{
            #[derive(Debug, Queryable, Selectable, Paginate)]
            #[diesel(table_name = orders)]
            #[sync(journal)]
            struct Counted {
                #[tiebreak]
                id: i64,
                #[diesel(select_expression = diesel::dsl::sql::<diesel::sql_types::Text>($sql))]
                #[diesel(select_expression_type = diesel::expression::SqlLiteral<diesel::sql_types::Text>)]
                extra: String,
            }
            let error = Counted::sync_admin().pending_sql(&mut installed().1).unwrap_err();
            assert_eq!(error.code(), "unsupported_query");
            error.to_string()
        }};
    }
    assert!(refusal!("(SELECT name FROM customers)").contains("`Counted` has a subquery"));
    assert!(refusal!("CURRENT_TIMESTAMP").contains("`Counted` calls"));
}
