//! Changes to the partitions of `notes`.

use super::{WITH_SERVER, operations, perhaps_pull};
use crate::history::Effect;
use crate::schema::{COLUMNS, FAMILY_SIZE, Partition, Table};
use crate::session::Kind::Postgres;
use crate::world::World;

operations! {
    add_an_empty_partition: WITH_SERVER,
    attach_a_partition_with_rows: WITH_SERVER,
    detach_a_partition: &[Postgres],
    drop_a_partition: WITH_SERVER,
    truncate_a_partition: WITH_SERVER,
    exchange_a_partition: WITH_SERVER,
}

const REPLACE: Effect = Effect::Replace(Table::Notes);

fn add_an_empty_partition(world: &mut World<'_>) {
    let partition = append(world);
    let sql = if world.kind == Postgres {
        partition.postgres_create()
    } else {
        format!("ALTER TABLE notes ADD PARTITION ({})", partition.mysql_definition())
    };
    world.migrate(&sql, Effect::Nothing);
    // Its rows have to be recorded like any others.
    if world.rng.bool() {
        world.execute(&insert_some("notes", &partition));
        world.record(Effect::Write([partition.ids.start / FAMILY_SIZE].into()));
    }
}

fn attach_a_partition_with_rows(world: &mut World<'_>) {
    let partition = append(world);
    if world.kind == Postgres {
        let name = &partition.name;
        world.execute(&format!(
            "CREATE TABLE {name} (LIKE notes INCLUDING ALL); {}",
            insert_some(name, &partition)
        ));
        world.migrate(
            &format!("ALTER TABLE notes ATTACH PARTITION {name} {}", partition.postgres_bounds()),
            REPLACE,
        );
    } else {
        world.execute(&format!("ALTER TABLE notes ADD PARTITION ({})", partition.mysql_definition()));
        exchange(world, &partition);
    }
}

fn detach_a_partition(world: &mut World<'_>) {
    let partition = any_written(world);
    let (name, old) = (&partition.name, world.new_name("old"));
    let concurrently = if world.rng.bool() { " CONCURRENTLY" } else { "" };
    world.execute(&format!("ALTER TABLE notes DETACH PARTITION {name}{concurrently}"));
    world.migrate(&format!("ALTER TABLE {name} RENAME TO {old}; {}", partition.postgres_create()), REPLACE);
    perhaps_pull(world);
    // The table that was detached is no longer a part of `notes`.
    world.migrate(&format!("UPDATE {old} SET amount = amount + 1; DROP TABLE {old}"), Effect::Nothing);
}

/// The writers need a partition for each of their ids, so a new or a neighbouring one takes them over.
fn drop_a_partition(world: &mut World<'_>) {
    if world.kind == Postgres {
        let partition = any_written(world);
        return world
            .migrate(&format!("DROP TABLE {}; {}", partition.name, partition.postgres_create()), REPLACE);
    }
    if world.state.schema.partitions.len() < 4 {
        add_an_empty_partition(world);
    }
    let partitions = &mut world.state.schema.partitions;
    let position = world.rng.usize(..3);
    let dropped = partitions.remove(position);
    partitions[position].ids.start = dropped.ids.start;
    world.migrate(&format!("ALTER TABLE notes DROP PARTITION {}", dropped.name), REPLACE);
}

fn truncate_a_partition(world: &mut World<'_>) {
    let command = if world.kind == Postgres { "TRUNCATE" } else { "ALTER TABLE notes TRUNCATE PARTITION" };
    let partition = any_written(world);
    world.execute(&format!("{command} {}", partition.name));
    world.record(REPLACE);
}

fn exchange_a_partition(world: &mut World<'_>) {
    let partition = any_written(world);
    if world.kind != Postgres {
        return exchange(world, &partition);
    }
    let (name, bounds) = (&partition.name, partition.postgres_bounds());
    let sql = format!(
        "CREATE TABLE incoming (LIKE notes INCLUDING ALL); {}; ALTER TABLE notes DETACH PARTITION {name}; \
         DROP TABLE {name}; ALTER TABLE incoming RENAME TO {name}; ALTER TABLE notes ATTACH PARTITION {name} {bounds}",
        insert_some("incoming", &partition)
    );
    world.migrate(&sql, REPLACE);
}

fn exchange(world: &mut World<'_>, partition: &Partition) {
    // A table that has had a column added or dropped in an instant cannot be exchanged until it is rebuilt.
    world.execute(
        "ALTER TABLE notes FORCE; CREATE TABLE incoming LIKE notes; ALTER TABLE incoming REMOVE PARTITIONING",
    );
    world.execute(&insert_some("incoming", partition));
    world.execute(&format!(
        "ALTER TABLE notes EXCHANGE PARTITION {} WITH TABLE incoming; DROP TABLE incoming",
        partition.name
    ));
    world.record(REPLACE);
}

/// Notes a partition that follows the last.
fn append(world: &mut World<'_>) -> Partition {
    let start = world.state.schema.partitions.last().unwrap().ids.end;
    let partition = Partition { name: world.new_name("notes"), ids: start..start + FAMILY_SIZE };
    world.state.schema.partitions.push(partition.clone());
    partition
}

/// One of the first three, which have the writers' rows.
fn any_written(world: &mut World<'_>) -> Partition {
    world.state.schema.partitions[world.rng.usize(..3)].clone()
}

fn insert_some(table: &str, partition: &Partition) -> String {
    let rows = [1, 2, 3, 4].map(|team| format!("({}, 1, {team}, 0, 0, 'new')", partition.ids.end - team));
    format!("INSERT INTO {table} ({COLUMNS}) VALUES {}", rows.join(", "))
}
