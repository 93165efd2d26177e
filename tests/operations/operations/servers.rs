//! Restarts, crashes, promotions and restores.

use super::{EVERY, WITH_SERVER, operations, run_another, write_throughout};
use crate::history::{Effect, State};
use crate::schema::Table;
use crate::servers::Server;
use crate::session::Kind;
use crate::world::{Follower, World};

operations! {
    restart: EVERY,
    crash: EVERY,
    crash_and_lose_commits: WITH_SERVER,
    switch_over: WITH_SERVER,
    fail_over: WITH_SERVER,
    fail_over_to_a_replica_that_lags: WITH_SERVER,
    restore_files: EVERY,
    restore_files_that_lack_nothing_pulled: EVERY,
    restore_to_a_point_in_time: WITH_SERVER,
    restore_a_dump: EVERY,
    restore_a_dump_to_a_new_server: EVERY,
}

fn restart(world: &mut World<'_>) {
    world.pause_replica();
    world.disconnect_writers();
    world.primary.stop();
    world.primary.start();
    world.resume_replica();
}

fn crash(world: &mut World<'_>) {
    world.pause_replica();
    if world.kind == Kind::Sqlite {
        // A process that is killed leaves the files as they are, with no checkpoint.
        let files = world.primary.back_up();
        world.disconnect_writers();
        world.primary.restore(&files);
    } else {
        world.primary.kill();
        world.disconnect_writers();
        world.primary.start();
    }
    world.resume_replica();
}

/// The server decides how much it has written by the time that it is killed, so a seed may not replay here.
fn crash_and_lose_commits(world: &mut World<'_>) {
    // A replica could get what the primary loses.
    world.follower = None;
    world.end_transactions();
    let durable = world.state.newest();
    if world.kind == Kind::Postgres {
        world.execute("CHECKPOINT");
        world.execute("ALTER SYSTEM SET synchronous_commit = off");
        world.execute("SELECT pg_reload_conf()");
    } else {
        let writer_threads =
            if world.kind == Kind::Mysql { ", GLOBAL innodb_log_writer_threads = OFF" } else { "" };
        world.execute(&format!("SET GLOBAL innodb_flush_log_at_trx_commit = 0, GLOBAL innodb_flush_log_at_timeout = 600{writer_threads}"));
    }
    write_and_deliver(world);
    world.primary.kill();
    world.disconnect_writers();
    world.primary.start();
    if world.kind == Kind::Postgres {
        world.execute("ALTER SYSTEM RESET synchronous_commit");
        world.execute("SELECT pg_reload_conf()");
    }

    let rows = world.all_rows();
    let mut candidates = world.state.commits.range(durable..).copied();
    let newest = candidates
        .find(|&number| world.commits[number].rows == rows)
        .expect("only the last commits are lost");
    let lost = world.state.commits.split_off(&(newest + 1));
    world.report.log(format!("  the crash lost the commits {lost:?}"));
    if !lost.is_empty() {
        world.report.count("crashes that lost commits");
    }
}

fn switch_over(world: &mut World<'_>) {
    let Follower { replica, .. } = take_current_replica(world);
    world.disconnect_writers();
    let writes = world.any_replica_setting();
    let replica = replica.switch_over(&mut world.primary, writes);
    world.follower = Some(Follower { replica, paused_at: None });
}

fn fail_over(world: &mut World<'_>) {
    let Follower { replica, .. } = take_current_replica(world);
    world.primary.kill();
    replace_primary(world, replica.promote(), world.state.clone());
}

fn take_current_replica(world: &mut World<'_>) -> Follower {
    world.ensure_replica();
    world.resume_replica();
    world.bustle();
    world.await_replica();
    world.follower.take().expect("there is a replica")
}

fn fail_over_to_a_replica_that_lags(world: &mut World<'_>) {
    world.ensure_replica();
    world.pause_replica();
    commit_what_will_be_lost(world);
    let Some(Follower { replica, paused_at: Some(state) }) = world.follower.take() else { return };
    world.primary.kill();
    replace_primary(world, replica.promote(), state);
}

fn restore_files(world: &mut World<'_>) {
    let (backup, state) = (world.primary.back_up(), world.state.clone());
    commit_what_will_be_lost(world);
    world.disconnect_writers();
    world.follower = None;
    world.primary.restore(&backup);
    go_back_to(world, state);
}

fn restore_files_that_lack_nothing_pulled(world: &mut World<'_>) {
    let (backup, state) = (world.primary.back_up(), world.state.clone());
    (0..6).for_each(|_| world.step_writer());
    world.disconnect_writers();
    world.follower = None;
    world.primary.restore(&backup);
    go_back_to(world, state);
}

fn restore_to_a_point_in_time(world: &mut World<'_>) {
    let backup = world.primary.back_up();
    write_and_deliver(world);
    let (point, state) = (world.primary.restore_point(), world.state.clone());
    commit_what_will_be_lost(world);
    let recovered = world.primary.recover(&backup, &point);
    replace_primary(world, recovered, state);
}

fn restore_a_dump(world: &mut World<'_>) {
    let (dump, state) = take_dump(world);
    world.disconnect_writers();
    world.primary.recreate_database();
    world.primary.load(&dump);
    // A replica replays the restore, which ends its connections.
    if let Some(Follower { replica, paused_at: None }) = &mut world.follower {
        world.primary.await_follower(&mut replica.server);
        replica.server.disconnect();
    }
    go_back_to(world, state);
    record_restored_dump(world);
}

fn restore_a_dump_to_a_new_server(world: &mut World<'_>) {
    let (dump, state) = take_dump(world);
    let mut server = Server::empty(&world.installation, &[]);
    server.load(&dump);
    replace_primary(world, server, state);
    record_restored_dump(world);
}

/// Some dumps have every commit, as when a database is moved.
fn take_dump(world: &mut World<'_>) -> (String, State) {
    let taken = (world.primary.dump(None), world.state.clone());
    if world.rng.u8(..3) > 0 {
        commit_what_will_be_lost(world);
    }
    taken
}

fn record_restored_dump(world: &mut World<'_>) {
    Table::ALL.into_iter().for_each(|table| world.record(Effect::Replace(table)));
}

fn commit_what_will_be_lost(world: &mut World<'_>) {
    world.report.log("  what follows will be lost");
    if world.rng.u8(..3) == 0 {
        run_another(world);
    }
    write_and_deliver(world);
}

fn write_and_deliver(world: &mut World<'_>) {
    world.bustle();
    if world.rng.bool() {
        let table = world.any_table();
        write_throughout(world, table);
    }
    world.bustle();
    world.finish_some();
}

fn replace_primary(world: &mut World<'_>, server: Server, state: State) {
    world.disconnect_writers();
    world.follower = None;
    world.primary = server;
    go_back_to(world, state);
}

/// The release that ran against that schema is deployed again with it.
fn go_back_to(world: &mut World<'_>, state: State) {
    world.report.log(format!("  the primary now has the commits up to {}", state.newest()));
    world.state = state;
    assert!(
        world.all_rows() == world.commits[world.state.newest()].rows,
        "the server has other rows than expected"
    );
    // With enough new writes, the database passes every cursor that was ahead of it.
    if world.rng.bool() {
        (0..30).for_each(|_| world.step_writer());
    }
}
