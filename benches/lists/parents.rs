//! Times `merge_over` beside the plain `IN`, on one database.

use std::hint::black_box;
use std::time::Duration;

use diesel::prelude::*;
use pagination_runtime::prelude::*;

use super::db::{Conn, KIND};
use super::every::{connect, settled};
use crate::plot::Series;
use crate::posts::{BIG, BURSTS, MIDDLING, Post, QUIET, posts, table, topics};
use crate::report::ROWS;
use crate::support::paginator;
use crate::timing::medians;

/// The times for the second page of 50, by `IN` and by `merge_over`, in microseconds.
fn compare(conn: &mut Conn, paginator: &Paginator, parents: &[Option<i32>]) -> Vec<f64> {
    let load = |conn: &mut Conn, request: &PageRequest, is_merged| -> Page<Post> {
        let page = match is_merged {
            true => posts::table
                .paginate::<Post>(paginator, request)
                .scope(1)
                .merge_over(posts::topic, parents)
                .load(conn),
            false => posts::table
                .filter(posts::topic.eq_any(parents))
                .paginate::<Post>(paginator, request)
                .scope(1)
                .load(conn),
        };
        page.unwrap()
    };
    let first = PageRequest::default().limit(50);
    let second = [false, true]
        .map(|is_merged| first.clone().cursor(load(conn, &first, is_merged).next_cursor.unwrap()));
    assert_eq!(load(conn, &second[0], false).items, load(conn, &second[1], true).items);
    medians(2, 9, Duration::from_secs(1), |turn| drop(black_box(load(conn, &second[turn], turn == 1))))
}

/// Prints a table, and returns the times against the number of quiet parents.
pub fn measure() -> Vec<Series> {
    let indexes = "CREATE INDEX by_time ON posts (org, sent, id); CREATE INDEX by_topic ON posts (org, topic, sent, id)";
    let ((database, _), paginator) =
        (settled(&format!("{}; {indexes}", table(KIND, ROWS[1])), "posts"), paginator());
    let mut series = ["IN", "merge_over"].map(|name| Series { name, points: Vec::new() });
    let quiet = [10, 50, 150, 500, 2_000, 10_000].map(|count| ("quiet", QUIET, count));
    let others =
        [("big", BIG, 5), ("middling", MIDDLING, 50), ("middling", MIDDLING, 500), ("in bursts", BURSTS, 50)];
    println!("| Parents | `IN`, µs | `merge_over`, µs | Over `IN` |\n|---|--:|--:|--:|");
    for (name, kind, count) in quiet.into_iter().chain(others) {
        // A connection of its own, or `IN` would keep the plan that suited the parents before.
        let times = compare(&mut connect(&database), &paginator, &topics(kind, count));
        println!("| {count} {name} | {:.0} | {:.0} | {:.2} |", times[0], times[1], times[1] / times[0]);
        for (series, time) in series.iter_mut().zip(times).filter(|_| kind == QUIET) {
            series.points.push((count.into(), time));
        }
    }
    series.into()
}
