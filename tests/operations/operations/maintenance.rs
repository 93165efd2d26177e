//! Routine work on a database, which changes no row. It runs no `pending_sql`, unless it changes the schema.

use std::time::Duration;

use super::{EVERY, operations, perhaps_pull};
use crate::history::Effect;
use crate::session::Kind::{Mariadb, Mysql, Postgres, Sqlite};
use crate::world::{self, World};

operations! {
    rebuild_tables: EVERY,
    analyze: EVERY,
    reset_statistics: EVERY,
    add_and_drop_an_index: EVERY,
    purge_old_entries: EVERY,
    purge_everything: EVERY,
}

/// The journals' own tables are rebuilt too.
fn rebuild_tables(world: &mut World<'_>) {
    let statements = match world.kind {
        Sqlite => vec!["VACUUM".to_owned()],
        Postgres => {
            ["VACUUM FULL", "VACUUM FREEZE"].map(|command| format!("{command} {}", all_tables(world))).into()
        }
        Mysql | Mariadb => vec![format!("OPTIMIZE TABLE {}", all_tables(world))],
    };
    statements.iter().for_each(|statement| world.execute(statement));
    world.record(Effect::Nothing);
}

fn analyze(world: &mut World<'_>) {
    let sql = match world.kind {
        Sqlite => "ANALYZE".to_owned(),
        Postgres => format!("VACUUM ANALYZE {}", all_tables(world)),
        Mysql | Mariadb => format!("ANALYZE TABLE {}", all_tables(world)),
    };
    world.execute(&sql);
}

fn all_tables(world: &mut World<'_>) -> String {
    let schema = if world.kind == Postgres { "public" } else { "app" };
    let query = format!(
        "SELECT CONCAT(table_name) AS line FROM information_schema.tables \
         WHERE table_schema = '{schema}' AND table_type = 'BASE TABLE' ORDER BY 1"
    );
    world.primary.admin().lines(&query).join(", ")
}

fn reset_statistics(world: &mut World<'_>) {
    world.execute(match world.kind {
        Sqlite => "ANALYZE; DELETE FROM sqlite_stat1",
        Postgres => "SELECT pg_stat_reset(), pg_stat_reset_shared('archiver'), pg_stat_reset_shared('bgwriter'), pg_stat_reset_shared('wal')",
        // Each server keeps its own statistics, so this is not for the replica.
        Mysql | Mariadb => {
            "SET sql_log_bin = 0; DELETE FROM mysql.innodb_table_stats; DELETE FROM mysql.innodb_index_stats; \
             FLUSH TABLES; FLUSH STATUS; SET sql_log_bin = 1"
        }
    });
}

fn add_and_drop_an_index(world: &mut World<'_>) {
    let table = world.any_table();
    let (name, index) = (world.name_of(table), world.new_name("index"));
    world.migrate(&format!("CREATE INDEX {index} ON {name} (org, parent)"), Effect::Nothing);
    perhaps_pull(world);
    let on = if world.kind.is_mysql_or_mariadb() { format!(" ON {name}") } else { String::new() };
    world.migrate(&format!("DROP INDEX {index}{on}"), Effect::Nothing);
}

/// Nothing is an hour old, so this only compacts.
fn purge_old_entries(world: &mut World<'_>) {
    purge(world, Duration::from_secs(3_600), Effect::Nothing);
}

fn purge_everything(world: &mut World<'_>) {
    purge(world, Duration::ZERO, Effect::Purge);
}

fn purge(world: &mut World<'_>, older_than: Duration, effect: Effect) {
    // On a server, a purge waits for no writer.
    if world.kind == Sqlite {
        world.end_transactions();
    }
    if let Err(error) = world.primary.admin().purge(world.state.schema.release, older_than) {
        world.report.fault(world::ERROR, format!("purge: {error:?}"));
    }
    world.record(effect);
}
