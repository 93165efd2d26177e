//! The clock of MySQL and MariaDB, and their open transactions.
//!
//! `NOW()` is the start of a statement. So a write that has yet to commit is no older than its
//! transaction, or than its statement if that is still running.

use super::Mysql;
use super::names::{IS_READ_ONLY, ISOLATION};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Executor, Pending};
use crate::sync::engine::traits::{Clock, OLD_SNAPSHOT, OpenWrites, Transact};
use crate::sync::fault::is_denied;
use crate::sync::layout::Layout;
use crate::sync::sql::{NamedColumns, one_row, sql, uncached};
use crate::tree::{Fragment, Pieces};

const NOW: &str = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000";

/// The server fills `innodb_trx` again only after nobody has read it for 100 ms, so steady pulls would keep
/// it as it is for ever. They all sit out the last 150 ms of each second.
const AWAIT_TURN: &str =
    "SLEEP(IF(MICROSECOND(SYSDATE(6)) < 850000, 0, 1 - MICROSECOND(SYSDATE(6)) / 1000000))";

/// Without the privilege `PROCESS` this sees only the user's own sessions. The next query then fails.
fn sessions_query() -> String {
    let sessions = "FROM information_schema.processlist WHERE";
    format!(
        "SELECT {NOW} AS now, \
         (SELECT max(time) {sessions} command IN ('Query', 'Execute') AND info NOT LIKE 'SELECT%') AS longest, \
         ({IS_READ_ONLY} OR EXISTS (SELECT 1 {sessions} user = 'system user' AND command <> 'Daemon')) AS is_replica, \
         {ISOLATION} = 'READ-COMMITTED' AS is_read_committed, {AWAIT_TURN} AS waited"
    )
}

/// What `innodb_trx` says may be old, but it was filled no earlier than its newest transaction began.
/// Reading a row of the table makes this statement a transaction, so that there is one.
fn transactions_query(layout: &Layout) -> String {
    let start = |which: &str, writers: &str| {
        format!(
            "(SELECT {NOW} - 1000 * TIMESTAMPDIFF(SECOND, {which}(trx_started), \
             CONVERT_TZ(NOW(), @@session.time_zone, 'SYSTEM')) - 1000 FROM information_schema.innodb_trx{writers})"
        )
    };
    format!(
        "SELECT {} AS filled, {} AS oldest FROM (SELECT count(*) FROM (SELECT 1 FROM {} LIMIT 1) any_row) started",
        start("max", ""),
        start("min", " WHERE trx_rows_modified > 0"),
        layout.table,
    )
}

async fn open_writes<DB: Dialect>(executor: &mut dyn Executor<DB>, layout: &Layout) -> Result<OpenWrites> {
    let sessions = one_row(executor, sql![sessions_query()]).await?;
    let now: i64 = sessions.get("now").unwrap_or_default();
    if sessions.is_set("is_replica") {
        let cause =
            "this server is a replica or one of a cluster, and does not know the others' open transactions";
        return Ok(OpenWrites { now, since: Err(cause) });
    }
    if !sessions.is_set("is_read_committed") && Mysql.is_in_transaction(executor).await? {
        return Ok(OpenWrites { now, since: Err(OLD_SNAPSHOT) });
    }
    // A denial comes in place of the rows, and libmariadb hangs if a statement that ended so is run again.
    let query = sql![uncached::<DB>(sql![transactions_query(layout)])];
    let transactions = match one_row(executor, query).await {
        Err(error) if is_denied(&error) => {
            let cause = "this user cannot see open transactions; grant it `PROCESS`";
            return Ok(OpenWrites { now, since: Err(cause) });
        }
        row => row?,
    };
    // A statement's time is in whole seconds.
    let running = sessions.get("longest").map_or(now, |seconds: i64| now - 1000 * (seconds + 1));
    let filled: Option<i64> = transactions.get("filled");
    let since = filled.map(|filled| filled.min(running).min(transactions.get("oldest").unwrap_or(now)));
    Ok(OpenWrites { now, since: Ok(since) })
}

impl<DB: Dialect> Clock<DB> for Mysql {
    /// `UNIX_TIMESTAMP` ends in 2038.
    fn unix_millis(&self, time: &Fragment<'static, DB>) -> Pieces<DB> {
        sql![format!("{NOW} + TIMESTAMPDIFF(MICROSECOND, NOW(6), "), time, ") DIV 1000"]
    }

    fn open_writes<'f>(
        &self,
        executor: &'f mut dyn Executor<DB>,
        layout: &'f Layout,
    ) -> Pending<'f, OpenWrites> {
        Box::pin(open_writes(executor, layout))
    }
}
