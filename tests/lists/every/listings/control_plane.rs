//! A control plane.

use chrono::{NaiveDateTime, TimeDelta, Utc};
use diesel::prelude::*;
use pagination_runtime::Result;
use pagination_runtime::prelude::*;

use super::*;
use crate::listing::*;
use crate::support::*;

diesel::table! {
    invitations (project_id, invitee) { invitee -> Integer, project_id -> Integer, sent -> Timestamp }
}

#[test]
fn listing_invitations() {
    #[derive(Queryable, Selectable, Paginate)]
    struct Invitation {
        #[tiebreak]
        project_id: i32,
        #[tiebreak]
        invitee: i32,
    }

    fn list(conn: &mut Conn, request: &PageRequest, days: i64) -> Result<Page<Invitation>> {
        invitations::table
            .filter(invitations::sent.gt(Utc::now().naive_utc() - TimeDelta::days(days)))
            .select(Invitation::as_select())
            .paginate::<Invitation>(&paginator(), request)
            .filter_key(&days)
            .load(conn)
    }

    let sent = ["'2001-01-01 00:00:00'", "'2999-01-01 00:00:00'", "'2999-06-01 00:00:00'"];
    let rows = ["1", "2", "3"].map(|project| insert("invitations", 12, &[&[project], &sent]));
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE invitations (invitee INTEGER, project_id INTEGER, sent DATETIME NOT NULL, PRIMARY KEY (project_id, invitee)); {}",
        rows.concat()
    ));
    let plain = "SELECT project_id * 100 + invitee AS id FROM invitations WHERE sent > '2002-01-01 00:00:00' ORDER BY project_id, invitee";
    assert_walks(&plain_ids(&mut conn, plain), &SIZES, |request| {
        Ok(list(&mut conn, request, 30)?.map(|invitation| invitation.project_id * 100 + invitation.invitee))
    });
}

diesel::table! {
    use diesel::sql_types::*;
    use super::UuidSql;

    devices {
        id -> UuidSql,
        number -> Integer,
        fleet_id -> Integer,
        last_seen -> Nullable<Timestamp>,
        firmware -> Nullable<Integer>,
        deleted_at -> Nullable<Timestamp>,
    }
}

#[test]
fn listing_fleet() {
    #[derive(Queryable, Selectable, Paginate)]
    #[allow(dead_code)]
    struct Device {
        #[tiebreak]
        id: Uuid,
        number: i32,
        #[tenant_scope]
        fleet_id: i32,
        #[sort(desc, nulls_last)]
        last_seen: Option<NaiveDateTime>,
        #[sort(desc, nulls_last)]
        firmware: Option<i32>,
        #[soft_delete]
        deleted_at: Option<NaiveDateTime>,
    }

    fn list(conn: &mut Conn, request: &PageRequest, fleet: i32) -> Result<Page<Device>> {
        devices::table.paginate::<Device>(&paginator(), request).scope(fleet).load(conn)
    }

    fn job(conn: &mut Conn, fleet: i32, mut visit: impl FnMut(Device)) -> Result<()> {
        for batch in devices::table.in_batches::<Device>(7).scope(fleet).iter(conn) {
            batch?.into_iter().for_each(&mut visit);
        }
        Ok(())
    }

    let (column, literal) = if KIND == Kind::Postgres { ("UUID", "") } else { ("BYTES", "X") };
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE devices (id {column} PRIMARY KEY, number INTEGER NOT NULL, fleet_id INTEGER NOT NULL,
             last_seen DATETIME, firmware INTEGER, deleted_at DATETIME);
         CREATE TABLE staged (number INTEGER, fleet_id INTEGER, last_seen DATETIME, firmware INTEGER, deleted_at DATETIME); {}",
        insert("staged", 60, &[&["1", "1", "2"], &["NULL", TIMES[0], TIMES[1]], &["NULL", "3", "4"], &["NULL", "NULL", "NULL", TIMES[2]]])
    ));
    let mut rng = fastrand::Rng::with_seed(1);
    let copy = |number| {
        format!(
            "INSERT INTO devices SELECT {literal}'{:032x}', staged.* FROM staged WHERE number = {number};",
            rng.u128(..)
        )
    };
    run(&mut conn, &(1..=60).map(copy).collect::<String>());

    let expected = plain_ids(
        &mut conn,
        "SELECT number AS id FROM devices d WHERE fleet_id = 1 AND deleted_at IS NULL
        ORDER BY last_seen IS NULL, last_seen DESC, firmware IS NULL, firmware DESC, d.id DESC",
    );
    assert_walks(&expected, &SIZES, |request| Ok(list(&mut conn, request, 1)?.map(|device| device.number)));
    let mut visited = Vec::new();
    job(&mut conn, 1, |device| visited.push(device.number)).unwrap();
    assert_eq!(visited, expected);
}
