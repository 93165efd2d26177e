//! What a feed's token is good for, and for how long.

use std::time::SystemTime;

use super::*;

#[test]
fn a_token_is_refused_by_another_tenant_another_feed_and_any_list() {
    let (_database, mut conn, client) = synced(1..=3);
    assert_eq!(
        refusal(&mut conn, &Client { caller: Caller::Owner(2), ..client.clone() }),
        "invalid_signature"
    );
    assert_eq!(timed_batch(&mut conn, &client).unwrap_err().code(), "wrong_resource");

    let mut list = |request: PageRequest| {
        orders::table
            .select(Order::as_select())
            .paginate::<Order>(&paginator(), &request)
            .scope(1)
            .load(&mut conn)
    };
    assert_eq!(list(PageRequest::default().cursor(&client.cursor)).unwrap_err().code(), "wrong_resource");
    let cursor = list(PageRequest::default().limit(1)).unwrap().next_cursor.unwrap().into();
    assert_eq!(refusal(&mut conn, &Client { cursor, ..client }), "wrong_resource");
}

#[test]
fn an_altered_token_is_refused_before_any_sql() {
    let (_database, mut conn, client) = synced([1]);
    let log = record(&mut conn);
    for at in 0..client.cursor.len() {
        let mut altered = client.clone();
        altered.cursor.replace_range(at..=at, if &client.cursor[at..=at] == "A" { "B" } else { "A" });
        assert_eq!(batch(&mut conn, &altered).unwrap_err().status(), 400);
    }
    assert!(log.lock().unwrap().is_empty());
}

#[test]
fn a_token_outlives_the_lists_expiry_and_moves_to_the_current_secret() {
    let (_database, mut conn, _) = synced([1]);
    let mut pull = |paginator: &Paginator, cursor: &str| {
        Order::changes(paginator, &SyncRequest::default().cursor(cursor)).scope(1).load(&mut conn)
    };
    let old = pull(&paginator().expire_after(Duration::from_secs(60)), "").unwrap().cursor;
    let next_year = || SystemTime::now() + Duration::from_secs(365 * 86_400);
    let new_only = Paginator::new(&[7; 32]).unwrap().expire_after(Duration::from_secs(60)).clock(next_year);
    assert_eq!(pull(&new_only, &old).unwrap_err().code(), "invalid_signature");
    let renewed = pull(&new_only.clone().also_verify(SECRET).unwrap(), &old).unwrap();
    assert!(renewed.changes.is_empty());
    assert!(pull(&new_only, &renewed.cursor).unwrap().is_caught_up());
}

#[test]
fn a_token_survives_a_new_field_and_encryption_but_not_another_position() {
    #[derive(Queryable, Selectable, Paginate)]
    #[diesel(table_name = orders)]
    #[sync(journal)]
    struct Reshaped {
        #[soft_delete]
        #[diesel(column_name = deleted_at)]
        gone: Option<chrono::NaiveDateTime>,
        #[sort(desc)]
        total: i32,
        #[narrowing]
        branch: i32,
        #[tenant_scope]
        org: i32,
        #[tiebreak(desc)]
        id: i64,
    }
    #[derive(Debug, Queryable, Selectable, Paginate)]
    #[diesel(table_name = orders)]
    struct Earlier {
        #[tiebreak]
        id: i64,
        #[tenant_scope]
        org: i32,
        #[sync(updated_at)]
        updated_at: chrono::NaiveDateTime,
    }
    let (_database, mut conn, _) = synced(1..=3);
    let mut client = Client::owner(1);
    pull(&mut conn, &mut client);
    let earlier = Earlier::changes(&paginator(), &client.request()).scope(1).load(&mut conn);
    assert_eq!(earlier.unwrap_err().code(), "resync_required");
    let second =
        Reshaped::changes(&paginator().encrypt(), &client.request()).scope(1).load(&mut conn).unwrap();
    assert_eq!((second.changes[0].id, second.changes[0].updated_at), (2, None));
    client.cursor = second.cursor.into();
    assert_eq!(sync(&mut conn, &mut client), fresh([3, 1, 2, 3]), "the copy has rows of two forms");
}

/// Tokens as version 1 issues them. Clients hold such tokens, so these never change.
#[test]
fn golden_tokens() {
    let (_database, mut conn) = Database::with(&format!("{SCHEMA} {}", insert(1..=3)));
    install::<Order>(&mut conn);
    let mut next = |load: fn(&mut Conn, &Client) -> Result<Totals>, caller, cursor: &str, size| {
        let mut client = Client { cursor: cursor.to_owned(), ..Client::new(caller, size) };
        (client.apply(&load(&mut conn, &client).unwrap()), client.cursor)
    };
    let owner = || Caller::Owner(1);

    let [after_removal, after_row, end, narrowed_end] = match KIND {
        Kind::Postgres => [
            golden("AQ4EAL1_taEzpCd-jJEBTc0JUgCRCIPsdT9nmnwA3J306HdmpRU", "01 4d cd0952 00 9108"),
            golden("AQ4EAL1_taEzpCd-jJECTc0JUgGRAXdH38KqhUNeIDXZQbxcL2s", "02 4d cd0952 01 9101"),
            golden("AQ4EAL1_taEzpCd-jJEATc0JUgJhl4zIfUp0KNn4mwaE5ctO", "00 4d cd0952 02"),
            golden("AQ4EAL1_taHg4fFXb-kATc0JUgKQKkRoIQv6Cv_98e71x1Zu", "00 4d cd0952 02"),
        ],
        _ => [
            golden("AQ4EAL1_taEzpCd-jJEBTQIAkQiRwwouRDT3UEbzaGVDIXisJF4", "01 4d 02 00 9108 91c3"),
            golden("AQ4EAL1_taEzpCd-jJECTQIBkQGRwwBd4Ebb97u5lEe-tQ0b7es", "02 4d 02 01 9101 91c3"),
            golden("AQ4EAL1_taEzpCd-jJEATQACEU2tEc-gSVpvJWyJAzUZ9g", "00 4d 00 02"),
            golden("AQ4EAL1_taHg4fFXb-kATQACKHs03w_G6KBc82xrTJtkBg", "00 4d 00 02"),
        ],
    };
    // Those are a stamp column's, which a journal cannot continue.
    let stamped = [
        (owner(), after_removal),
        (owner(), after_row),
        (owner(), end),
        (Caller::Clerk(1, vec![2, 1]), narrowed_end),
    ];

    let beginning = golden("AQ4EACEiJOIinTGhIi4DwLpNmRIVTPI-ofCT9JUuLXA", "03 c0");
    let typed = format!("04 c0 92 b3{} 01", hex::encode("2024-03-01T10:00:00"));
    let after_time = match KIND {
        Kind::Sqlite => golden(
            "AQ4EACEiJOJh9x8JgMcEwJKzMjAyNC0wMy0wMVQxMDowMDowMAGSszIwMjQtMDMtMDEgMTA6MDA6MDDDb30FvD2wRSU-8mLLXCAQrA",
            &format!("{typed} 92 b3{} c3", hex::encode("2024-03-01 10:00:00")),
        ),
        Kind::Postgres => {
            golden("AQ4EACEiJOJh9x8JgMcEwJKzMjAyNC0wMy0wMVQxMDowMDowMAHFH8OB0p8V5m9T3OZ7yXLm", &typed)
        }
        Kind::Mysql | Kind::Mariadb => golden(
            "AQ4EACEiJOJh9x8JgMcEwJKzMjAyNC0wMy0wMVQxMDowMDowMAGSkgzEDQAH6AMBAAoAAAAAAADDeYsKUgcUW9yiYhVqzkY0QA",
            &format!("{typed} 92 920cc40d 00 07e8 03 01 000a 00 00 00000000 c3"),
        ),
    };
    assert_eq!(next(timed_batch, Caller::Owner(2), &beginning, 1), (vec![], beginning));
    assert_eq!(next(timed_batch, owner(), "", 1), (fresh([1]), after_time.clone()));
    assert_eq!(next(timed_batch, owner(), &after_time, 9).0, fresh([2, 3]));
    for (caller, cursor) in stamped {
        assert_eq!(refusal(&mut conn, &Client { cursor, ..Client::new(caller, 2) }), "resync_required");
    }
}

/// The token, once its payload is seen to be what the format says.
#[track_caller]
fn golden(token: &str, payload: &str) -> String {
    use base64::Engine;
    let bytes = base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(token).unwrap();
    assert_eq!(hex::encode(&bytes[14..bytes.len() - 16]), payload.replace(' ', ""));
    token.to_owned()
}

#[test]
fn a_cursor_is_refused_by_a_tenant_that_only_serializes_alike() {
    use diesel::serialize::{self, Output, ToSql};
    use diesel::sql_types::Integer;

    #[derive(Debug, Clone, Copy, diesel::AsExpression, diesel::FromSqlRow)]
    #[diesel(sql_type = Integer)]
    struct Redacted(i32);

    impl ToSql<Integer, Db> for Redacted {
        fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Db>) -> serialize::Result {
            ToSql::<Integer, Db>::to_sql(&self.0, out)
        }
    }

    impl diesel::deserialize::FromSql<Integer, Db> for Redacted {
        fn from_sql(
            value: <Db as diesel::backend::Backend>::RawValue<'_>,
        ) -> diesel::deserialize::Result<Self> {
            diesel::deserialize::FromSql::<Integer, Db>::from_sql(value).map(Self)
        }
    }

    impl serde::Serialize for Redacted {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_u8(0)
        }
    }

    #[derive(Queryable, Selectable, serde::Serialize, Paginate)]
    #[diesel(table_name = orders)]
    #[sync(journal)]
    struct Hidden {
        #[tiebreak]
        id: i64,
        #[tenant_scope]
        org: Redacted,
        #[narrowing]
        branch: i32,
        #[soft_delete]
        deleted_at: Option<chrono::NaiveDateTime>,
    }

    impl Access<Redacted> for Hidden {
        fn grant(org: &Redacted) -> Option<Grant<Self>> {
            Some(Grant::scope(*org))
        }
    }

    let (_database, mut conn, _) = synced([1]);
    let mut pull = |org, cursor: &str| {
        Hidden::changes(&paginator(), &SyncRequest::default().cursor(cursor))
            .scope(Redacted(org))
            .load(&mut conn)
    };
    let cursor = pull(2, "").unwrap().cursor;
    assert!(pull(2, &cursor).unwrap().is_caught_up());
    assert_eq!(pull(1, &cursor).err().map(|error| error.code()), Some("resync_required"));

    let feeds = pagination_runtime::feed::Registry::<Redacted, Conn>::new(&paginator()).feed::<Hidden>();
    let mut pull =
        |org, cursor: &str| feeds.pull_all(&Redacted(org), &SyncRequest::default().cursor(cursor), &mut conn);
    let cursor = pull(2, "").unwrap().cursor;
    assert!(pull(2, &cursor).unwrap().is_caught_up());
    assert_eq!(pull(1, &cursor).err().map(|error| error.code()), Some("invalid_signature"));
}
