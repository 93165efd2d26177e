//! Measures one database.

use std::any::Any;
use std::hint::black_box;
use std::time::Duration;

use diesel::prelude::*;
use pagination_runtime::prelude::*;

use super::db::{Conn, Database, Db, KIND, analyze, run};
use crate::by_hand::{Statement, Writer};
use crate::events::{Event, EventSort, events, indexes, is_hard, table};
use crate::report::{Cell, Depth, ROWS};
use crate::support::{Kind, paginator};
use crate::timing::medians;

const SIZE: usize = 50;

/// One page, as each contender asks for it.
struct Spot {
    /// An index into [`ROWS`].
    table: usize,
    depth: Depth,
    anchor: Event,
    request: PageRequest,
    best: Vec<Statement>,
    or_chain: Statement,
    offset: Statement,
    expected: Vec<Event>,
}

fn ours(conn: &mut Conn, paginator: &Paginator, sort: EventSort, request: &PageRequest) -> Page<Event> {
    events::table.select(Event::as_select()).paginate::<Event>(paginator, request).scope(1).sort(sort).load(conn).unwrap()
}

fn in_turn(conn: &mut Conn, statements: &[Statement], back: bool) -> Vec<Event> {
    let mut rows: Vec<Event> = statements[0].limit::<Db>(SIZE + 1).load(conn).unwrap();
    for statement in &statements[1..] {
        if rows.len() <= SIZE {
            rows.extend(statement.limit::<Db>(SIZE + 1 - rows.len()).load::<Event>(conn).unwrap());
        }
    }
    as_page(rows, back)
}

fn as_page(mut rows: Vec<Event>, back: bool) -> Vec<Event> {
    rows.truncate(SIZE);
    if back {
        rows.reverse();
    }
    rows
}

#[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
fn other_crate(conn: &mut dyn Any, sort: EventSort, back: bool, anchor: &Event) -> Option<Vec<Event>> {
    #[cfg(feature = "postgres")]
    return crate::other_crate::load(conn.downcast_mut()?, sort, back, anchor).map(|rows| as_page(rows, back));
    #[cfg(not(feature = "postgres"))]
    None
}

fn spots(conns: &mut [Conn], sort: EventSort, back: bool) -> Vec<Spot> {
    let writer = Writer::new(KIND, sort, back);
    let mut spots = Vec::new();
    for (table, conn) in conns.iter_mut().enumerate() {
        let rows: i64 = events::table.filter(events::org.eq(1)).count().get_result(conn).unwrap();
        for (depth, skipped) in [(Depth::Second, SIZE as i64), (Depth::Middle, rows / 2), (Depth::Last, rows - SIZE as i64)] {
            let mut rows: Vec<Event> = writer.offset(skipped - 1).limit::<Db>(SIZE + 1).load(conn).unwrap();
            let anchor = rows.remove(0);
            let alone = events::table.paginate::<Event>(&paginator(), &PageRequest::default().limit(1)).scope(1);
            let token = alone.sort(sort).around_id(&anchor.id).load::<Event, _>(conn).unwrap().token(0).unwrap();
            let request = PageRequest::default().limit(SIZE as u32);
            spots.push(Spot {
                table,
                depth,
                request: if back { request.before(token) } else { request.after(token) },
                best: writer.best(&anchor),
                or_chain: writer.or_chain(&anchor),
                offset: writer.offset(skipped),
                expected: as_page(rows, back),
                anchor,
            });
        }
    }
    spots
}

fn compare(conns: &mut [Conn], sort: EventSort, back: bool, quick: bool) -> Vec<Cell> {
    let (spots, paginator) = (spots(conns, sort, back), paginator());
    let mut load = |spot: &Spot, contender: usize| {
        let conn = &mut conns[spot.table];
        match contender {
            0 => Some(ours(conn, &paginator, sort, &spot.request).items),
            1 => Some(in_turn(conn, &spot.best, back)),
            2 => other_crate(conn, sort, back, &spot.anchor),
            3 => Some(in_turn(conn, std::slice::from_ref(&spot.or_chain), back)),
            _ => Some(in_turn(conn, std::slice::from_ref(&spot.offset), back)),
        }
    };
    let quick_ones = if load(&spots[0], 2).is_some() { 3 } else { 2 };
    let mut times = |first: usize, count: usize, budget| {
        let mut checked = vec![false; spots.len() * count];
        medians(checked.len(), budget, |turn| {
            let spot = &spots[turn / count];
            let rows = black_box(load(spot, first + turn % count));
            if !std::mem::replace(&mut checked[turn], true) {
                assert_eq!(rows.as_ref(), Some(&spot.expected), "{sort}, contender {}", first + turn % count);
            }
        })
    };
    let fast = times(0, quick_ones, Duration::from_millis(1_500));
    let slow = (!quick).then(|| times(3, 2, Duration::ZERO));
    let cell = |(at, spot): (usize, &Spot)| Cell {
        sort,
        back,
        table: spot.table,
        depth: spot.depth,
        hard: is_hard(KIND, sort) || (KIND == Kind::Mysql && matches!(sort, EventSort::C | EventSort::G)),
        ours: fast[at * quick_ones],
        by_hand: fast[at * quick_ones + 1],
        other_crate: (quick_ones == 3).then(|| fast[at * quick_ones + 2]),
        or_chain: slow.as_ref().map(|slow| slow[at * 2]),
        offset: slow.as_ref().map(|slow| slow[at * 2 + 1]),
    };
    spots.iter().enumerate().map(cell).collect()
}

pub fn measure(quick: bool) -> Vec<Cell> {
    let create = |rows| {
        let (database, mut conn) = Database::with(&format!("{}; {}", table(KIND, rows), indexes::<Db>()));
        match KIND {
            Kind::Postgres => run(&mut conn, "VACUUM events"),
            // The servers hold the table in memory too.
            Kind::Sqlite => run(&mut conn, "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA cache_size = -500000"),
            Kind::Mysql | Kind::Mariadb => {}
        }
        analyze(&mut conn, "events");
        (database, conn)
    };
    let (_databases, mut conns): (Vec<_>, Vec<_>) = ROWS.map(create).into_iter().unzip();
    let walks = EventSort::ALL.iter().flat_map(|&sort| [(sort, false), (sort, true)]);
    walks.flat_map(|(sort, back)| compare(&mut conns, sort, back, quick)).collect()
}
