//! Row security, and plans that PostgreSQL keeps from one page to the next.

use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;
use pagination_runtime::prelude::*;
use pagination_runtime::testing::{Failure, check_plan};
use pagination_runtime::{Caveat, Result};

use crate::meter::Meter;
use crate::support::paginator;
use crate::support::postgres::{Conn, Database, run};

diesel::table! { orders { id -> BigInt, org -> Integer, placed -> BigInt, state -> Integer, price -> Numeric } }

#[derive(Queryable, Selectable, Paginate)]
#[paginate(order(state, by(state desc, placed)), order(id, by(id)))]
#[allow(dead_code)]
struct Order {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
    #[sort]
    placed: i64,
    state: i32,
}

const COLUMNS: &str = "(id BIGINT PRIMARY KEY, org INTEGER NOT NULL, placed BIGINT NOT NULL, state INTEGER NOT NULL, price NUMERIC NOT NULL)";
const ADVISED: &str =
    "CREATE INDEX ON orders (org, placed, id); CREATE INDEX ON orders (org, state DESC, placed, id);
    CREATE INDEX ON orders (org, id)";

/// Tenant 2 has one order in 500, and tenant 1 has those that `others` leaves it.
fn fill(others: &str) -> String {
    format!(
        "INSERT INTO orders SELECT n, CASE WHEN n % 500 = 0 THEN 2 {others} ELSE 1 END, n / 2, n % 3, n * 7919 % 1009
         FROM generate_series(1, 60000) n"
    )
}

type Load<'l> = &'l dyn Fn(&mut Conn, &PageRequest, i32) -> Result<Page<i64>>;

/// The most that a page reads in a walk of up to `pages` pages.
fn most_read(conn: &mut Conn, org: i32, pages: usize, load: Load<'_>) -> i64 {
    let (mut request, mut most) = (Some(PageRequest::default().limit(50)), 0);
    for _ in 0..pages {
        let Some(asked) = request.take() else { break };
        most = most.max(conn.rows_read(|conn| {
            let page = load(conn, &asked, org).unwrap();
            assert!(!page.items.is_empty());
            request = page.next_cursor.map(|next| asked.cursor(next))
        }));
    }
    most
}

fn kept_plans(conn: &mut Conn) -> i64 {
    let plans = "(SELECT coalesce(sum(generic_plans), 0)::bigint FROM pg_prepared_statements WHERE statement LIKE '%' || 'orders\"%')";
    diesel::select(sql::<BigInt>(plans)).get_result(conn).unwrap()
}

fn sorted(sort: OrderSort) -> impl Fn(&mut Conn, &PageRequest, i32) -> Result<Page<i64>> {
    move |conn, request, org| {
        orders::table
            .paginate::<Order>(&paginator(), request)
            .scope(org)
            .sort(sort)
            .select(orders::id)
            .load(conn)
    }
}

#[test]
fn a_plan_is_kept_only_where_it_serves_every_tenant() {
    let plain = format!("CREATE TABLE orders {COLUMNS}");
    let partitioned = format!(
        "{plain} PARTITION BY RANGE (id); CREATE TABLE early PARTITION OF orders FOR VALUES FROM (0) TO (30000);
         CREATE TABLE late PARTITION OF orders DEFAULT"
    );
    let many = "WHEN n % 3 = 0 THEN 10 + n / 12";
    let schemas = [
        (&plain, "", "", true),
        (&plain, many, "CREATE INDEX ON orders (org)", true),
        (&plain, "", "CREATE INDEX ON orders (placed, id)", false),
        (&partitioned, "", "", false),
    ];
    for (table, others, more, is_kept) in schemas {
        let (_database, mut conn) =
            Database::with(&format!("{table}; {}; {ADVISED}; {more}; ANALYZE", fill(others)));
        let test = move || {
            for &sort in OrderSort::ALL {
                let before = kept_plans(&mut conn);
                let read = [1, 2, 1].map(|org| most_read(&mut conn, org, 14, &sorted(sort)));
                assert!(read.iter().all(|&read| read <= 250), "{sort}, {others}, {more}: {read:?}");
                assert!(
                    !is_kept || sort == OrderSort::Id || kept_plans(&mut conn) > before + 10,
                    "{sort} is planned each time"
                );
            }
        };
        std::thread::spawn(test).join().unwrap();
    }
}

#[test]
fn a_selective_filter_keeps_its_own_plan() {
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE orders {COLUMNS}; {}; {ADVISED}; CREATE INDEX ON orders (state); ANALYZE",
        fill("").replace("n % 3,", "CASE WHEN n % 999 = 1 THEN 9 ELSE n % 3 END,")
    ));
    let load = |conn: &mut Conn, request: &PageRequest, state: i32| {
        orders::table
            .filter(orders::state.eq(state))
            .paginate::<Order>(&paginator(), request)
            .scope(1)
            .select(orders::id)
            .load(conn)
    };
    let read = [0, 9].map(|state| most_read(&mut conn, state, 14, &load));
    assert!(read.iter().all(|&read| read <= 250), "{read:?}");
}

#[test]
fn row_security_allows_a_seek_on_leakproof_keys_and_the_plan_names_the_others() {
    let (database, mut conn) = Database::with(&format!(
        "CREATE TABLE orders {COLUMNS}; {}; CREATE INDEX ON orders (org, price, id); CREATE INDEX ON orders (org, placed, price, id);
         CREATE INDEX ON orders (org, state, price, id); {ADVISED}; ANALYZE",
        fill("")
    ));
    let by_price = |first: Option<OrderSortKey>, request: &PageRequest| {
        let listing = orders::table.paginate::<Order>(&paginator(), request).scope(1).select(orders::id);
        listing.by_if(first.is_some(), first.unwrap_or(OrderSortKey::Id).asc()).by(Key::asc(orders::price))
    };
    let deep = |conn: &mut Conn, first| {
        let middle = by_price(first, &PageRequest::default().limit(1))
            .around_id(&30_001)
            .load::<i64, _>(conn)
            .unwrap();
        let request = PageRequest::default().after(middle.token(0).unwrap()).limit(50);
        conn.rows_read(|conn| {
            assert_eq!(by_price(first, &request).load::<i64, _>(conn).unwrap().items.len(), 50)
        })
    };
    // For the owner, what is added for row security does not get in the way of the whole comparison.
    assert!(deep(&mut conn, Some(OrderSortKey::State)) <= 60);
    assert!(conn.measure(|conn| _ = deep(conn, Some(OrderSortKey::State))) < 250);
    assert_eq!(check_plan(|request| by_price(None, request).load::<i64, _>(&mut conn)), Ok(()));

    run(&mut conn, "ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON orders USING (org = current_setting('app.org')::int);
        SET app.org = 1; SET ROLE pg_read_all_data");
    assert!(deep(&mut conn, Some(OrderSortKey::Placed)) <= 60);
    assert_eq!(check_plan(|request| sorted(OrderSort::State)(&mut conn, request, 1)), Ok(()));
    assert!(deep(&mut conn, None) > 10_000);
    let Err(Failure::Unindexed { advice, .. }) =
        check_plan(|request| by_price(None, request).load::<i64, _>(&mut conn))
    else {
        panic!("the plan passes although each page filters");
    };
    assert!(
        matches!(&advice.caveats[..], [Caveat::NotLeakproof { key, .. }] if key.contains("price")),
        "{advice}"
    );

    // The remedy that it names.
    run(
        &mut database.connect(),
        "ALTER TABLE orders ADD cents BIGINT GENERATED ALWAYS AS (price * 100) STORED;
        CREATE INDEX ON orders (org, cents, id); ANALYZE",
    );
    let cured = |request: &PageRequest| {
        orders::table
            .paginate::<Order>(&paginator(), request)
            .scope(1)
            .by(Key::asc(sql::<BigInt>("cents")))
            .select(orders::id)
    };
    assert_eq!(check_plan(|request| cured(request).load::<i64, _>(&mut conn)), Ok(()));
}

#[test]
fn a_role_that_may_not_read_the_catalog_still_gets_its_pages() {
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE orders {COLUMNS}; INSERT INTO orders SELECT n, 1, n, 0, 0 FROM generate_series(1, 9) n;
         GRANT SELECT ON orders TO PUBLIC; REVOKE SELECT ON pg_index FROM PUBLIC; SET ROLE pg_signal_backend"
    ));
    let log = crate::support::record(&mut conn);
    let pages = crate::support::forwards(3, |request| sorted(OrderSort::State)(&mut conn, request, 1));
    assert_eq!(pages, [[1, 2, 3], [4, 5, 6], [7, 8, 9]]);
    assert_eq!(log.lock().unwrap().len(), pages.len() + 1, "the catalog is asked once");
}
