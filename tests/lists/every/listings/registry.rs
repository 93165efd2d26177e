//! A package registry.

use chrono::NaiveDateTime;
use diesel::dsl::exists;
use diesel::prelude::*;
use pagination_runtime::Result;
use pagination_runtime::prelude::*;

use super::*;
use crate::listing::*;
use crate::support::*;

diesel::table! { packages { id -> Integer, name -> Text, created -> Timestamp } }
diesel::table! { totals (package_id) { package_id -> Integer, downloads -> BigInt } }
diesel::table! { recent (package_id) { package_id -> Integer, hits -> BigInt } }
diesel::table! { users { id -> Integer, login -> Text } }
diesel::table! {
    releases { id -> Integer, package_id -> Integer, version_key -> Binary, user_id -> Nullable<Integer> }
}
diesel::joinable!(totals -> packages (package_id));
diesel::joinable!(recent -> packages (package_id));
diesel::joinable!(releases -> users (user_id));
diesel::allow_tables_to_appear_in_same_query!(packages, totals, recent, releases, users);

fn registry() -> (Database, Conn) {
    let keys = if KIND == Kind::Postgres {
        [r"'\x01'", r"'\x0100'", r"'\xff'"]
    } else {
        ["X'01'", "X'0100'", "X'ff'"]
    };
    let schema = "
        CREATE TABLE packages (id INTEGER PRIMARY KEY, name STRING NOT NULL, created DATETIME NOT NULL);
        CREATE TABLE totals (package_id INTEGER PRIMARY KEY, downloads BIGINT NOT NULL);
        CREATE TABLE recent (package_id INTEGER PRIMARY KEY, hits BIGINT NOT NULL);
        CREATE TABLE users (id INTEGER PRIMARY KEY, login STRING NOT NULL);
        CREATE TABLE releases (id INTEGER PRIMARY KEY, package_id INTEGER NOT NULL, version_key BYTES NOT NULL, user_id INTEGER);";
    let rows = [
        insert("packages", 40, &[&["'serde'", "'Serde'", "'sql'", "'tokio'"], &TIMES]),
        insert("totals", 40, &[&["0", "7", "9000000000"]]),
        insert("recent", 25, &[&["0", "3"]]),
        insert("users", 2, &[&["'bot'"]]),
        insert("releases", 60, &[&["1", "1", "1", "2", "5", "8", "30", "33"], &keys, &["1", "2", "NULL"]]),
    ];
    Database::with(&(schema.to_owned() + &rows.concat()))
}

mod catalogue {
    use super::*;

    #[derive(Queryable, Selectable, Paginate)]
    pub struct Package {
        #[tiebreak]
        pub id: i32,
        #[sort]
        name: String,
        #[allow(dead_code)]
        created: NaiveDateTime,
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum By {
        Name,
        Created,
        Downloads,
        Hits,
    }

    pub async fn list(
        conn: &mut AsyncConn,
        request: &PageRequest,
        (by, prefix, released): (By, Option<&str>, bool),
    ) -> Result<Page<(Package, i64, Option<i64>)>> {
        let mut query = packages::table.inner_join(totals::table).left_join(recent::table).into_boxed();
        if let Some(prefix) = prefix {
            query = query.filter(packages::name.like(format!("{prefix}%")));
        }
        if released {
            query = query.filter(exists(releases::table.filter(releases::package_id.eq(packages::id))));
        }
        query
            .select((Package::as_select(), totals::downloads, recent::hits.nullable()))
            .paginate::<Package>(&paginator(), request)
            .by_if(by == By::Name, PackageSortKey::Name.asc())
            .by_if(by == By::Created, Key::desc(packages::created))
            .by_if(by == By::Downloads, Key::desc(totals::downloads))
            .by_if(by == By::Hits, Key::desc(recent::hits.nullable()).nulls_last())
            .total(CountMode::Exact)
            .load_async(conn)
            .await
    }
}

#[test]
fn listing_catalogue() {
    use catalogue::By;

    let (database, mut conn) = registry();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut async_conn = runtime.block_on(database.connect_async());
    let orders = [
        (By::Name, "name, id"),
        (By::Created, "created DESC, id DESC"),
        (By::Downloads, "downloads DESC, id DESC"),
        (By::Hits, "hits IS NULL, hits DESC, id DESC"),
    ];
    let filters = [
        (None, false, "TRUE"),
        (Some("s"), false, "name LIKE 's%'"),
        (None, true, "id IN (SELECT package_id FROM releases)"),
    ];
    for ((by, order), (prefix, released, filter)) in
        orders.into_iter().flat_map(|order| filters.map(|filter| (order, filter)))
    {
        let expected = plain_ids(&mut conn, &format!(
            "SELECT id FROM packages JOIN totals t ON t.package_id = id LEFT JOIN recent r ON r.package_id = id
             WHERE {filter} ORDER BY {order}"
        ));
        assert_walks(&expected, &SIZES, |request| {
            let page = runtime.block_on(catalogue::list(&mut async_conn, request, (by, prefix, released)))?;
            assert_eq!(page.total, Some(Total::Exact(expected.len() as u64)));
            Ok(page.map(|(package, ..)| package.id))
        });
    }
}

#[test]
fn listing_releases() {
    #[derive(Queryable, Selectable, Paginate)]
    struct Release {
        #[tiebreak]
        id: i32,
        #[tenant_scope]
        #[allow(dead_code)]
        package_id: i32,
    }

    #[derive(Queryable, Selectable)]
    struct User {
        login: String,
    }

    fn list(conn: &mut Conn, request: &PageRequest, package: i32) -> Result<Page<(Release, Option<User>)>> {
        releases::table
            .left_join(users::table)
            .paginate::<Release>(&paginator(), request)
            .scope(package)
            .by(Key::desc(releases::version_key))
            .select((Release::as_select(), Option::<User>::as_select()))
            .load(conn)
    }

    let (_database, mut conn) = registry();
    let expected = plain_ids(
        &mut conn,
        "SELECT id FROM releases WHERE package_id = 1 ORDER BY version_key DESC, id DESC",
    );
    let orphans = plain_ids(&mut conn, "SELECT id FROM releases WHERE user_id IS NULL");
    let expected: Vec<_> =
        expected.into_iter().map(|id| (id, (!orphans.contains(&id)).then(|| "bot".to_owned()))).collect();
    assert_walks(&expected, &SIZES, |request| {
        Ok(list(&mut conn, request, 1)?.map(|(release, user)| (release.id, user.map(|user| user.login))))
    });
}
