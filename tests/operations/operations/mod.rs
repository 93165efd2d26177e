//! What is done to the database. Each operation records the most that it may cost a client, as an `Effect`.
//!
//! None calls `new_epoch`, `adopt_restore` or `stamp`.

mod columns;
mod deploys;
mod maintenance;
mod partitions;
mod servers;
mod tables;

pub use servers::OPERATIONS as SERVERS;

use crate::history::Effect;
use crate::schema::{FAMILIES, Table};
use crate::session::Kind::{self, Mariadb, Mysql, Postgres, Sqlite};
use crate::world::World;

const EVERY: &[Kind] = &[Sqlite, Postgres, Mysql, Mariadb];
const WITH_SERVER: &[Kind] = &[Postgres, Mysql, Mariadb];

pub struct Operation {
    pub name: &'static str,
    databases: &'static [Kind],
    function: fn(&mut World<'_>),
}

/// A list of functions, each with the databases that have its operation.
macro_rules! operations {
    ($($function:ident: $databases:expr,)*) => {
        pub const OPERATIONS: &[super::Operation] =
            &[$(super::Operation { name: stringify!($function), databases: $databases, function: $function },)*];
    };
}
use operations;

impl Operation {
    pub fn is_on(&self, kind: Kind) -> bool {
        self.databases.contains(&kind)
    }

    pub fn run(&self, world: &mut World<'_>) {
        world.report.log(format!("Operation {}", self.name));
        world.report.count("operations");
        (self.function)(world);
    }
}

const ON_ONE_SERVER: [&[Operation]; 5] = [
    columns::OPERATIONS,
    deploys::OPERATIONS,
    maintenance::OPERATIONS,
    partitions::OPERATIONS,
    tables::OPERATIONS,
];

pub fn all() -> impl Iterator<Item = &'static Operation> {
    ON_ONE_SERVER.into_iter().flatten().chain(SERVERS)
}

/// Any operation that leaves the servers as they are.
fn run_another(world: &mut World<'_>) {
    let available: Vec<_> =
        ON_ONE_SERVER.into_iter().flatten().filter(|operation| operation.is_on(world.kind)).collect();
    world.rng.choice(available).unwrap().run(world);
}

/// Changes every row of a table and deletes some, so that any client would notice if that went unrecorded.
fn write_throughout(world: &mut World<'_>, table: Table) {
    let (name, remainder) = (world.name_of(table), world.rng.u8(..5));
    world.execute(&format!(
        "BEGIN; UPDATE {name} SET amount = amount + 1; DELETE FROM {name} WHERE id % 5 = {remainder}; COMMIT"
    ));
    record_write_throughout(world);
}

/// Attached partitions have families that no writer claims.
fn record_write_throughout(world: &mut World<'_>) {
    world.record(Effect::Write((*FAMILIES.start()..100).collect()));
}

/// From here until [`repair`], pulls may be refused.
fn note_broken(world: &mut World<'_>, table: Table) {
    world.state.schema.is_broken = true;
    world.record(Effect::Replace(table));
}

fn repair(world: &mut World<'_>, table: Table) {
    world.state.schema.is_broken = false;
    world.run_pending_sql();
    world.record(Effect::Replace(table));
}

/// Some operations have to be noticed even if nobody pulls in the middle of them.
fn perhaps_pull(world: &mut World<'_>) {
    if world.rng.bool() {
        world.bustle();
        world.finish_some();
    }
}
