//! Each database's own count of the work that a statement does.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use diesel::prelude::*;
use diesel::sqlite::ProgressDecision;

pub trait Meter {
    const UNIT: &'static str;
    /// The most that a page of 50 may take. Reading the list up to a deep page takes many times this.
    const LIMIT: i64;
    /// Statements that each choose one way of planning.
    const PLAN_MODES: &'static [&'static str];

    /// The work that `run` does in any table.
    fn measure(&mut self, run: impl FnOnce(&mut Self)) -> i64;

    /// The table rows and index entries that `run` reads in any table, leaving out temporary ones.
    fn rows_read(&mut self, run: impl FnOnce(&mut Self)) -> i64;
}

impl Meter for SqliteConnection {
    const UNIT: &'static str = "VM steps";
    const LIMIT: i64 = 1_200;
    const PLAN_MODES: &'static [&'static str] =
        &["ANALYZE", "DELETE FROM sqlite_stat1; DELETE FROM sqlite_stat4; ANALYZE sqlite_schema"];

    fn measure(&mut self, run: impl FnOnce(&mut Self)) -> i64 {
        let steps = Arc::new(AtomicI64::new(0));
        let counter = Arc::clone(&steps);
        self.on_progress(NonZeroU32::MIN, move || {
            counter.fetch_add(1, Ordering::Relaxed);
            ProgressDecision::Continue
        });
        run(self);
        self.remove_progress_handler();
        steps.load(Ordering::Relaxed)
    }

    /// SQLite counts no rows. One that is read, sorted and returned takes some 40 steps, and one that
    /// a filter discards at least 3.
    fn rows_read(&mut self, run: impl FnOnce(&mut Self)) -> i64 {
        self.measure(run) / 40
    }
}

#[cfg(feature = "postgres")]
impl Meter for PgConnection {
    const UNIT: &'static str = "buffers or rows";
    const LIMIT: i64 = 250;
    const PLAN_MODES: &'static [&'static str] =
        &["SET plan_cache_mode = force_custom_plan", "SET plan_cache_mode = force_generic_plan"];

    /// A custom plan may sort the few rows of a range's end, where that touches fewer buffers, so
    /// rows count only under a generic one.
    fn measure(&mut self, run: impl FnOnce(&mut Self)) -> i64 {
        use diesel::dsl::sql;
        use diesel::sql_types::{Array, BigInt};

        let read = |conn: &mut Self| {
            let counts = "(SELECT ARRAY[sum(pg_stat_get_xact_blocks_fetched(oid)), 
                sum(pg_stat_get_xact_tuples_returned(oid)) * (current_setting('plan_cache_mode') ~ 'generic')::int]::bigint[]
                FROM pg_class WHERE relnamespace = 'public'::regnamespace)";
            diesel::select(sql::<Array<BigInt>>(counts)).get_result::<Vec<i64>>(conn)
        };
        let work = self.transaction(|conn| {
            let before = read(conn)?;
            run(conn);
            let after = read(conn)?;
            QueryResult::Ok((after[0] - before[0]).max(after[1] - before[1]))
        });
        work.unwrap()
    }

    fn rows_read(&mut self, run: impl FnOnce(&mut Self)) -> i64 {
        let read = |conn: &mut Self| {
            let rows = "(SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
                WHERE relnamespace = 'public'::regnamespace)";
            diesel::select(diesel::dsl::sql::<diesel::sql_types::BigInt>(rows)).get_result::<i64>(conn)
        };
        let rows = self.transaction(|conn| {
            let before = read(conn)?;
            run(conn);
            QueryResult::Ok(read(conn)? - before)
        });
        rows.unwrap()
    }
}

#[cfg(any(feature = "mysql", feature = "mariadb"))]
macro_rules! handler_reads {
    ($conn:ty) => {
        impl Meter for $conn {
            const UNIT: &'static str = "rows";
            const LIMIT: i64 = 250;
            /// The rows that the storage engine discards by itself would go uncounted.
            const PLAN_MODES: &'static [&'static str] =
                &["SET optimizer_switch = 'index_condition_pushdown=off'"];

            fn measure(&mut self, run: impl FnOnce(&mut Self)) -> i64 {
                handler_reads!(self, run, "LIKE 'Handler_read%'")
            }

            /// A scan is counted with the rows of temporary tables, so only a long one is added.
            fn rows_read(&mut self, run: impl FnOnce(&mut Self)) -> i64 {
                let mut scanned = 0;
                let run =
                    |conn: &mut Self| scanned = handler_reads!(conn, run, "LIKE 'Handler_read_rnd_next'");
                let sought =
                    handler_reads!(self, run, "WHERE Variable_name REGEXP '^Handler_read_(key|next|prev)$'");
                sought + if scanned >= 50_000 { scanned } else { 0 }
            }
        }
    };
    ($conn:ident, $run:ident, $counters:literal) => {{
        let read = |conn: &mut Self| -> i64 {
            let rows = diesel::sql_query(concat!("SHOW SESSION STATUS ", $counters)).load::<Status>(conn);
            rows.unwrap().iter().map(|row| row.value.parse::<i64>().unwrap()).sum()
        };
        // Reading the counters raises them too.
        let (first, second) = (read($conn), read($conn));
        $run($conn);
        read($conn) - second - (second - first)
    }};
}

#[cfg(any(feature = "mysql", feature = "mariadb"))]
#[derive(QueryableByName)]
struct Status {
    #[diesel(column_name = Value, sql_type = diesel::sql_types::Text)]
    value: String,
}

#[cfg(feature = "mysql")]
handler_reads!(diesel::MysqlConnection);
#[cfg(feature = "mariadb")]
handler_reads!(diesel::mariadb::MariadbConnection);
