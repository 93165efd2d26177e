//! New releases of the server program, and rollbacks. Two releases answer pulls while one is rolled out.

use super::{EVERY, operations};
use crate::history::Effect;
use crate::models::Release;
use crate::schema::Table;
use crate::world::World;

operations! {
    deploy_the_same_models: EVERY,
    add_a_field: EVERY,
    add_a_field_and_roll_back: EVERY,
    add_a_table: EVERY,
    add_a_table_and_roll_back: EVERY,
    raise_an_epoch: EVERY,
    raise_an_epoch_and_roll_back: EVERY,
    rename_a_table: EVERY,
}

fn deploy_the_same_models(world: &mut World<'_>) {
    // The new process has new connections and a new registry.
    world.primary.disconnect();
    world.run_pending_sql();
}

fn add_a_field(world: &mut World<'_>) {
    if world.state.schema.has_rating_column {
        roll_out(world, |release| release.cards_have_rating = false);
        world.migrate("ALTER TABLE cards DROP rating", Effect::Nothing);
    }
    let default = world.rng.u16(..);
    // A client that has been away since the column was last there has its old values.
    let was_served = world.commits.iter().any(|commit| commit.rows.values().any(|row| row.rating.is_some()));
    let effect = if was_served { Effect::Resend(Table::Cards) } else { Effect::Nothing };
    world.migrate(&format!("ALTER TABLE cards ADD rating INTEGER NOT NULL DEFAULT {default}"), effect);
    world.state.schema.has_rating_column = true;
    roll_out(world, |release| release.cards_have_rating = true);
}

fn add_a_field_and_roll_back(world: &mut World<'_>) {
    add_a_field(world);
    roll_out(world, |release| release.cards_have_rating = false);
}

fn add_a_table(world: &mut World<'_>) {
    roll_out(world, |release| release.serves_labels = false);
    roll_out(world, |release| release.serves_labels = true);
}

fn add_a_table_and_roll_back(world: &mut World<'_>) {
    roll_out(world, |release| release.serves_labels = true);
    roll_out(world, |release| release.serves_labels = false);
}

fn raise_an_epoch(world: &mut World<'_>) {
    let table = world.any_table();
    roll_out(world, |release| release.epochs[table as usize] += 1);
}

fn raise_an_epoch_and_roll_back(world: &mut World<'_>) {
    let before = world.state.schema.release;
    raise_an_epoch(world);
    roll_out(world, |release| *release = before);
}

/// The old release cannot read the table under its new name, so this deploy does not roll.
fn rename_a_table(world: &mut World<'_>) {
    roll_out(world, |release| release.serves_labels = true);
    world.end_transactions();
    let old = world.name_of(Table::Labels);
    world.state.schema.release.labels_are_renamed ^= true;
    world.migrate(&format!("ALTER TABLE {old} RENAME TO {}", world.name_of(Table::Labels)), Effect::Nothing);
}

/// Does nothing if the change leaves the release as it is.
fn roll_out(world: &mut World<'_>, change: impl FnOnce(&mut Release)) {
    world.end_transactions();
    let schema = &mut world.state.schema;
    let outgoing = schema.release;
    change(&mut schema.release);
    if schema.release == outgoing {
        return;
    }
    schema.outgoing = Some(outgoing);
    world.report.log(format!("  a deploy begins: {:?}", schema.release));
    world.run_pending_sql();
    world.record(Effect::Nothing);
    world.bustle();
    world.bustle();
    world.report.log("  the deploy ends");
    world.state.schema.outgoing = None;
    world.finish_some();
}
