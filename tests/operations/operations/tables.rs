//! Changes to a table's rows that its triggers do not see.

use super::{
    EVERY, note_broken, operations, perhaps_pull, record_write_throughout, repair, write_throughout,
};
use crate::history::Effect;
use crate::schema::{COLUMNS, Table};
use crate::session::Kind::{Mariadb, Mysql, Postgres, Sqlite};
use crate::world::{Node, World};

operations! {
    truncate: EVERY,
    swap_in_a_copy: EVERY,
    restore_one_table: EVERY,
    restore_one_tables_rows_without_triggers: &[Postgres],
    drop_triggers_and_run_pending_sql: EVERY,
    drop_and_recreate_triggers: EVERY,
    disable_and_enable_triggers: &[Postgres],
    write_as_a_replica_would: &[Postgres],
    cascade: EVERY,
    replace_through_a_second_unique_index: &[Sqlite],
}

/// Half of the rows come back, so that the table stays of use to later operations.
fn truncate(world: &mut World<'_>) {
    let table = world.any_table();
    let name = world.name_of(table);
    world.execute(&format!("CREATE TABLE kept AS SELECT {COLUMNS} FROM {name} WHERE id % 2 = 0"));
    if world.kind == Sqlite {
        // This is SQLite's truncation, unless the table has triggers.
        world.execute(&format!("DELETE FROM {name}"));
        record_write_throughout(world);
    } else {
        world.execute(&format!("TRUNCATE TABLE {name}"));
        world.record(Effect::Replace(table));
    }
    if world.rng.bool() {
        world.finish_some();
    }
    world.execute(&format!(
        "INSERT INTO {name} ({COLUMNS}) SELECT * FROM kept WHERE id NOT IN (SELECT id FROM {name}); DROP TABLE kept"
    ));
    record_write_throughout(world);
}

/// As gh-ost does, or a migration that rebuilds a table on SQLite. The triggers stay on the old table.
fn swap_in_a_copy(world: &mut World<'_>) {
    let table = match world.any_table() {
        // `LIKE` copies no partitions there.
        Table::Notes if world.kind == Postgres => Table::Cards,
        table => table,
    };
    let (name, new, old) = (world.name_of(table), world.new_name("new"), world.new_name("old"));
    let create = match world.kind {
        Sqlite => {
            let query = format!("SELECT sql AS line FROM sqlite_master WHERE name = '{name}'");
            let definition = world.primary.admin().lines(&query).remove(0);
            format!("CREATE TABLE {new} ({}", definition.split_once('(').unwrap().1)
        }
        Postgres => format!("CREATE TABLE {new} (LIKE {name} INCLUDING ALL)"),
        Mysql | Mariadb => format!("CREATE TABLE {new} LIKE {name}"),
    };
    let swap = match world.kind {
        Sqlite | Postgres => {
            format!("ALTER TABLE {name} RENAME TO {old}; ALTER TABLE {new} RENAME TO {name}")
        }
        Mysql | Mariadb => format!("RENAME TABLE {name} TO {old}, {new} TO {name}"),
    };
    world.execute(&format!(
        "{create}; INSERT INTO {new} SELECT * FROM {name} WHERE id % 5 <> 0; UPDATE {new} SET amount = amount + 1; {swap}"
    ));
    note_broken(world, table);
    perhaps_pull(world);
    if world.rng.bool() {
        world.execute(&format!("DROP TABLE {old}"));
        repair(world, table);
    } else {
        repair(world, table);
        perhaps_pull(world);
        world.migrate(&format!("DROP TABLE {old}"), Effect::Nothing);
    }
}

fn restore_one_table(world: &mut World<'_>) {
    let table = world.any_table();
    let name = world.name_of(table);
    let dump = world.primary.dump(Some(name));
    write_throughout(world, table);
    world.finish_some();
    world.execute(&format!("DROP TABLE {name}{}", if world.kind == Postgres { " CASCADE" } else { "" }));
    world.primary.load(&dump);
    world.record(Effect::Replace(table));
}

/// The dump enables the triggers again, but not as `ALWAYS`.
fn restore_one_tables_rows_without_triggers(world: &mut World<'_>) {
    let table = world.any_table();
    let name = world.name_of(table);
    let dump = world.primary.pg_dump(&["--data-only", "--disable-triggers", &format!("--table={name}*")]);
    write_throughout(world, table);
    world.execute(&format!("DELETE FROM {name}"));
    record_write_throughout(world);
    world.finish_some();
    world.end_transactions();
    world.primary.load(&dump);
    note_broken(world, table);
    perhaps_pull(world);
    repair(world, table);
}

fn drop_triggers_and_run_pending_sql(world: &mut World<'_>) {
    let table = world.any_table();
    drop_triggers(world, table);
    repair(world, table);
}

fn drop_and_recreate_triggers(world: &mut World<'_>) {
    let table = world.any_table();
    let definitions = drop_triggers(world, table);
    world.execute(&definitions.join("; "));
    world.state.schema.is_broken = false;
    world.record(Effect::Replace(table));
}

/// Drops the table's triggers, and writes to it. Returns the statements that make the same triggers again.
fn drop_triggers(world: &mut World<'_>, table: Table) -> Vec<String> {
    let name = world.name_of(table);
    let (drop, create, catalog) = match world.kind {
        Sqlite => (
            "'DROP TRIGGER `' || name || '`'",
            "sql",
            format!("sqlite_master WHERE type = 'trigger' AND tbl_name = '{name}' ORDER BY rowid"),
        ),
        Postgres => (
            "format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass)",
            "format('%s; ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', pg_get_triggerdef(oid), tgrelid::regclass, tgname)",
            postgres_triggers(name),
        ),
        Mysql | Mariadb => (
            "CONCAT('DROP TRIGGER `', trigger_name, '`')",
            "CONCAT('CREATE TRIGGER `', trigger_name, '` ', action_timing, ' ', event_manipulation, ' ON ', \
             event_object_table, ' FOR EACH ROW ', action_statement)",
            format!(
                "information_schema.triggers WHERE trigger_schema = 'app' AND event_object_table = '{name}' \
                 ORDER BY action_order, trigger_name"
            ),
        ),
    };
    let [drops, definitions] = [drop, create]
        .map(|line| world.primary.admin().lines(&format!("SELECT {line} AS line FROM {catalog}")));
    world.execute(&drops.join("; "));
    note_broken(world, table);
    write_throughout(world, table);
    perhaps_pull(world);
    definitions
}

fn postgres_triggers(name: &str) -> String {
    format!("pg_trigger WHERE tgrelid = '{name}'::regclass AND NOT tgisinternal ORDER BY tgname")
}

fn disable_and_enable_triggers(world: &mut World<'_>) {
    let table = world.any_table();
    let name = world.name_of(table);
    world.execute(&format!("ALTER TABLE {name} DISABLE TRIGGER USER"));
    note_broken(world, table);
    write_throughout(world, table);
    perhaps_pull(world);
    if world.rng.bool() {
        let query = format!(
            "SELECT format('ENABLE ALWAYS TRIGGER %I', tgname) AS line FROM {}",
            postgres_triggers(name)
        );
        let actions = world.primary.admin().lines(&query);
        world.execute(&format!("ALTER TABLE {name} {}", actions.join(", ")));
        world.state.schema.is_broken = false;
        world.record(Effect::Replace(table));
    } else {
        world.execute(&format!("ALTER TABLE {name} ENABLE TRIGGER USER"));
        note_broken(world, table);
        perhaps_pull(world);
        repair(world, table);
    }
}

/// Tools for bulk loads set this to skip triggers.
fn write_as_a_replica_would(world: &mut World<'_>) {
    let table = world.any_table();
    world.execute("SET session_replication_role = replica");
    write_throughout(world, table);
    world.execute("RESET session_replication_role");
}

/// A foreign key deletes the cards of some boards. On MySQL and MariaDB that fires no trigger.
fn cascade(world: &mut World<'_>) {
    // Writers do not keep this key, so none of them runs while it is there.
    world.execute(
        "UPDATE cards SET parent = coalesce((SELECT min(id) FROM boards WHERE boards.team = cards.team), 0)",
    );
    world.execute("DELETE FROM cards WHERE parent = 0");
    record_write_throughout(world);
    world.finish_some();
    let key = world.new_name("link");
    let (add, remove) = match world.kind {
        Sqlite => (
            format!(
                "ALTER TABLE cards ADD {key} BIGINT REFERENCES boards (id) ON DELETE CASCADE; UPDATE cards SET {key} = parent"
            ),
            format!("UPDATE cards SET {key} = NULL"),
        ),
        kind => (
            format!(
                "ALTER TABLE cards ADD CONSTRAINT {key} FOREIGN KEY (parent) REFERENCES boards (id) ON DELETE CASCADE"
            ),
            format!(
                "ALTER TABLE cards DROP {} {key}",
                if kind == Postgres { "CONSTRAINT" } else { "FOREIGN KEY" }
            ),
        ),
    };
    let is_unseen = world.kind.is_mysql_or_mariadb();
    world.execute(&add);
    if is_unseen {
        note_broken(world, Table::Cards);
    }
    world.run_pending_sql();
    world.execute("DELETE FROM boards WHERE team % 2 = 1");
    record_write_throughout(world);
    world.finish_some();
    // A key that has come and gone leaves nothing for a query to find, unless a pull has noted it meanwhile.
    world.finish_first_client(Node::Primary);
    world.execute(&remove);
    if is_unseen {
        repair(world, Table::Cards);
    } else {
        record_write_throughout(world);
        world.run_pending_sql();
    }
}

/// Without `recursive_triggers`, the row that `REPLACE` deletes fires no trigger.
fn replace_through_a_second_unique_index(world: &mut World<'_>) {
    let table = world.any_table();
    let (name, index) = (world.name_of(table), world.new_name("second"));
    // No two rows of a table have the same value in this index, unless they are given ids a million apart.
    world.execute(&format!("CREATE UNIQUE INDEX {index} ON {name} (id % 1000000)"));
    note_broken(world, table);
    world.run_pending_sql();
    world.execute(&format!(
        "BEGIN; REPLACE INTO {name} ({COLUMNS}) SELECT id + 1000000, org, team, parent, amount, title FROM {name} \
         WHERE id % 3 = 0; COMMIT"
    ));
    record_write_throughout(world);
    world.finish_some();
    world.execute(&format!("DELETE FROM {name} WHERE id > 1000000; DROP INDEX {index}"));
    repair(world, table);
}
