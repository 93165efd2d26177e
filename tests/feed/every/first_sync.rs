//! A first sync says how many rows it will bring, and can bring chosen resources first.

use serde_json::json;

use super::commands::*;
use super::*;
use crate::boards::*;

/// Three families in team 1, one in team 2, and a board of another tenant.
fn with_rows() -> (Database, Conn) {
    let (database, mut conn) = writable();
    let families = [family(1, 1), family(2, 1), family(3, 1), family(4, 2)].concat();
    run(
        &mut conn,
        &format!("{families} INSERT INTO boards (id, org) VALUES (5, 2); DELETE FROM notes WHERE id = 3"),
    );
    (database, conn)
}

#[test]
fn totals_count_what_the_caller_may_read_and_come_once() {
    let (database, _conn) = with_rows();
    for form in FORMS {
        let mut server = Server::new(&database, form);
        for (member, expected) in [
            (Member::owner(1), json!({ "boards": 4, "cards": 4, "notes": 3 })),
            (Member { denied: "cards", ..Member::of([1]) }, json!({ "boards": 3, "notes": 2 })),
            (Member::of([]), json!({ "boards": 0, "cards": 0, "notes": 0 })),
        ] {
            let ask = |request: SyncRequest| request.with_totals().only_resources(["boards"]);
            let batches = server.catch_up(&mut Device::new(member, 2), ask);
            assert_eq!(json!(batches[0].totals), expected);
            assert!(batches[1..].iter().all(|batch| batch.totals.is_none()));
        }
    }
}

#[test]
fn totals_leave_out_soft_deleted_rows() {
    let (_database, mut conn) = installed();
    run(&mut conn, &insert(1..=3));
    run(&mut conn, "UPDATE orders SET deleted_at = '2024-01-01 00:00:00' WHERE id = 2");
    let feeds = Registry::<Caller, Conn>::new(&paginator()).feed::<Order>();
    let batch = feeds.pull_all(&Caller::Owner(1), &SyncRequest::default().with_totals(), &mut conn).unwrap();
    assert_eq!(json!(batch.totals), json!({ "orders": 2 }));
}

#[test]
fn chosen_resources_are_complete_first_and_are_not_sent_again() {
    for form in FORMS {
        let (database, mut conn) = with_rows();
        let mut server = Server::new(&database, form);
        let mut device = Device::new(Member::of([1]), 2);
        server.catch_up(&mut device, |request| request.only_resources(["notes", "unheard_of"]));
        assert_eq!(Vec::from_iter(device.copy.keys()), [&(2, 1), &(2, 2)]);

        let rest = server.catch_up(&mut device, |request| request);
        assert!(rest.iter().flat_map(|batch| &batch.changes).all(|change| change.resource != "notes"));
        assert_eq!(device.copy, readable(&mut conn, &device.member));
    }
}

#[test]
fn a_resource_that_was_left_out_misses_no_change_and_no_loss_of_access() {
    for form in FORMS {
        let (database, mut conn) = with_rows();
        let mut server = Server::new(&database, form);
        let mut device = Device::new(Member::owner(1), 2);
        server.catch_up(&mut device, |request| request);
        run(&mut conn, &format!("{} UPDATE cards SET amount = 7", remove_family(1)));
        device.member = Member::of([1]);

        let chosen = server.catch_up(&mut device, |request| request.only_resources(["boards"]));
        assert!(chosen.iter().flat_map(|batch| &batch.changes).all(|change| change.resource == "boards"));
        server.catch_up(&mut device, |request| request);
        assert_eq!(device.copy, readable(&mut conn, &device.member));
    }
}

#[test]
fn a_choice_of_nothing_readable_brings_everything() {
    let (database, mut conn) = with_rows();
    for form in FORMS {
        let mut device = Device::new(Member { denied: "notes", ..Member::owner(1) }, 10);
        Server::new(&database, form)
            .catch_up(&mut device, |request| request.only_resources(["notes", "unheard_of"]));
        assert_eq!(device.copy, readable(&mut conn, &device.member));
    }
}
