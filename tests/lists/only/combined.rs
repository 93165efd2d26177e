//! Starts, polling and parameter names, on the lists that have several parents or several tables.

use std::cmp::Reverse;

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use pagination_runtime::{Named, ParameterNames, Timeline};

use crate::cards::{Card, Member, Note};
use crate::items::{SCHEMA, items, notes};
use crate::support::paginator;
use crate::support::sqlite::{Conn, Database, run};

struct Own;

impl ParameterNames for Own {
    const CURSOR: &str = "seek";
}

fn request(query: &str) -> PageRequest {
    serde_urlencoded::from_str::<Named<PageRequest, Own>>(query).unwrap().into_inner()
}

#[test]
fn each_parents_page_starts_counts_and_polls_by_itself() {
    let (_database, mut conn) = Database::with(&format!(
        "{SCHEMA} INSERT INTO items (id, priority) VALUES (1, 0), (2, 1), (3, 0), (4, 1), (5, 0), (6, 0)"
    ));
    let list = |request: &PageRequest| {
        items::table
            .paginate::<Card>(&paginator(), request)
            .scope(1)
            .by(Key::asc(items::id))
            .select(items::id)
    };
    let first = request("limit=1");
    for list in [list(&first).start_at(items::id, &3_i64), list(&first).after_id(&2)] {
        let pages =
            list.total(CountMode::Remaining(2)).per(items::priority, &[0, 1, 2]).load::<i64, _>(&mut conn);
        let pages: Vec<_> =
            pages.unwrap().into_iter().map(|(_, page)| (page.total.unwrap(), page.items)).collect();
        assert_eq!(
            pages,
            [(Total::MoreThan(2), vec![3]), (Total::Exact(1), vec![4]), (Total::Exact(0), vec![])]
        );
    }

    let pages = list(&request("")).per(items::priority, &[1, 2]).load::<i64, _>(&mut conn).unwrap();
    run(&mut conn, "INSERT INTO items (id, priority) VALUES (7, 1), (8, 2)");
    for ((parent, page), new) in pages.into_iter().zip([7, 8]) {
        assert!(page.links("/").last().unwrap().starts_with("/?seek="));
        let poll = list(&first.clone().cursor(page.tail_cursor().unwrap())).per(items::priority, &[parent]);
        assert_eq!(poll.load::<i64, _>(&mut conn).unwrap()[0].1.items, [new]);
    }
}

#[test]
fn merged_parents_are_a_filter_to_an_id_and_the_grant_is_not() {
    let (_database, mut conn) = Database::with(&format!(
        "{SCHEMA} INSERT INTO items (id, priority, due) VALUES (1, 0, 1), (2, 0, 2), (3, 1, 1), (4, 0, 1)"
    ));
    // An expression, so that the row is looked for through the list's own query.
    let mut after = |id| {
        let list = items::table.paginate::<Card>(&paginator(), &request("")).access(&Member(&[0]))?;
        let list = list.merge_over(items::due, &[1]).by(Key::asc(items::id + 0)).select(items::id);
        list.after_id(&id).load::<i64, _>(&mut conn)
    };
    assert_eq!(after(2).unwrap().items, [4]);
    assert_eq!(after(3).unwrap_err().code(), "row_not_found");
}

#[test]
fn a_timeline_is_polled_across_its_sources() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let load = |conn: &mut Conn, request: PageRequest| {
        let cards = items::table.in_timeline::<Card>().scope(1).by(Key::desc(items::priority));
        let notes = notes::table.inner_join(items::table).in_timeline::<Note>().scope(1);
        Timeline::new(&paginator(), &request.limit(2), |time: &i32| Reverse(*time))
            .source(cards.select(items::priority), |time: i32| time)
            .source(notes.select(notes::stars), |time: i32| time)
            .load(conn)
            .unwrap()
    };
    let empty = load(&mut conn, request(""));
    assert!(empty.links("/").last().unwrap().starts_with("/?seek="));
    let mut head = empty.head_cursor().unwrap();
    for (insert, new) in [
        ("items (id, priority) VALUES (1, 10)", &[10][..]),
        ("notes VALUES (1, 1, 20), (2, 1, 30)", &[30, 20]),
        ("items (id, org) VALUES (9, 2)", &[]),
        ("items (id, priority) VALUES (2, 40)", &[40]),
    ] {
        run(&mut conn, &format!("INSERT INTO {insert}"));
        for request in [PageRequest::default().cursor(&head), PageRequest::first().before(&head)] {
            let page = load(&mut conn, request);
            assert_eq!(page.items, new);
            head = page.head_cursor().unwrap();
            assert_eq!(load(&mut conn, PageRequest::default().cursor(&head)).items, [0; 0]);
        }
    }
    let tail = load(&mut conn, PageRequest::last()).tail_cursor().unwrap();
    run(&mut conn, "INSERT INTO notes VALUES (3, 1, 5)");
    assert_eq!(load(&mut conn, PageRequest::default().cursor(tail)).items, [5]);
}
