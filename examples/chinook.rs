//! Walks three tables of the Chinook sample database in both directions, and compares each walk
//! with one plain `ORDER BY`. It exits with 1 on any difference.
//!
//! `cargo run --example chinook -- path/to/chinook.sqlite`
//!
//! Chinook is by Luis Rocha, under the MIT licence: <https://github.com/lerocha/chinook-database>.

use std::error::Error;
use std::process::ExitCode;

use chrono::NaiveDateTime;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! {
    #[sql_name = "Track"]
    tracks {
        #[sql_name = "TrackId"]
        id -> Integer,
        #[sql_name = "Composer"]
        composer -> Nullable<Text>,
        #[sql_name = "UnitPrice"]
        price -> Double,
    }
}

diesel::table! {
    #[sql_name = "Invoice"]
    invoices {
        #[sql_name = "InvoiceId"]
        id -> Integer,
        #[sql_name = "CustomerId"]
        customer_id -> Integer,
        #[sql_name = "InvoiceDate"]
        date -> Timestamp,
    }
}

diesel::table! {
    #[sql_name = "PlaylistTrack"]
    playlist_tracks (playlist_id, track_id) {
        #[sql_name = "PlaylistId"]
        playlist_id -> Integer,
        #[sql_name = "TrackId"]
        track_id -> Integer,
    }
}

#[derive(PartialEq, Queryable, Paginate)]
struct Track {
    #[tiebreak]
    id: i32,
    #[sort(nulls_last, position = 2)]
    composer: Option<String>,
    #[sort(desc, position = 1)]
    price: f64,
}

#[derive(PartialEq, Queryable, Paginate)]
struct Invoice {
    #[tiebreak]
    id: i32,
    #[tenant_scope]
    customer_id: i32,
    #[sort]
    date: NaiveDateTime,
}

#[derive(PartialEq, Queryable, Paginate)]
struct PlaylistTrack {
    #[tiebreak]
    playlist_id: i32,
    #[tiebreak]
    track_id: i32,
}

/// The row counts of a table's lists.
#[derive(Default)]
struct Tally {
    expected: usize,
    forwards: usize,
    backwards: usize,
    differs: bool,
}

impl Tally {
    fn compare<R: PartialEq>(
        &mut self,
        expected: Vec<R>,
        size: u32,
        mut load: impl FnMut(&PageRequest) -> pagination_runtime::Result<Page<R>>,
    ) -> pagination_runtime::Result<()> {
        let mut walk = |mut request: PageRequest, back: bool| {
            let mut rows = Vec::new();
            // A walk that repeats rows might never end.
            while rows.len() <= expected.len() {
                let mut page = load(&request)?;
                if back {
                    page.items.reverse();
                }
                rows.append(&mut page.items);
                let Some(token) = (if back { page.prev_cursor } else { page.next_cursor }) else { break };
                request = request.cursor(token);
            }
            pagination_runtime::Result::<_>::Ok(rows)
        };
        let forwards = walk(PageRequest::first().limit(size), false)?;
        let backwards = walk(PageRequest::last().limit(size), true)?;
        self.differs |= forwards != expected || !backwards.iter().rev().eq(&expected);
        self.expected += expected.len();
        self.forwards += forwards.len();
        self.backwards += backwards.len();
        Ok(())
    }
}

fn run(path: &str) -> Result<bool, Box<dyn Error>> {
    // SQLite would create a missing file.
    std::fs::File::open(path)?;
    let conn = &mut SqliteConnection::establish(path)?;
    conn.batch_execute("PRAGMA query_only = ON")?;
    let paginator = Paginator::new(b"these tokens never leave this process")?;

    let mut track = Tally::default();
    let order = (tracks::price.desc(), tracks::composer.is_null(), tracks::composer, tracks::id);
    track.compare(tracks::table.order(order).load::<Track>(conn)?, 50, |request| {
        tracks::table.paginate::<Track>(&paginator, request).load(conn)
    })?;

    let mut invoice = Tally::default();
    for customer in invoices::table.select(invoices::customer_id).distinct().load::<i32>(conn)? {
        let plain =
            invoices::table.filter(invoices::customer_id.eq(customer)).order((invoices::date, invoices::id));
        invoice.compare(plain.load::<Invoice>(conn)?, 2, |request| {
            invoices::table.paginate::<Invoice>(&paginator, request).scope(customer).load(conn)
        })?;
    }

    let mut playlist_track = Tally::default();
    let plain = playlist_tracks::table.order((playlist_tracks::playlist_id, playlist_tracks::track_id));
    playlist_track.compare(plain.load::<PlaylistTrack>(conn)?, 100, |request| {
        playlist_tracks::table.paginate::<PlaylistTrack>(&paginator, request).load(conn)
    })?;

    let tallies = [("Track", track), ("Invoice", invoice), ("PlaylistTrack", playlist_track)];
    println!("{:<14}{:>9}{:>10}{:>11}", "", "ORDER BY", "forwards", "backwards");
    for (name, Tally { expected, forwards, backwards, differs }) in &tallies {
        let verdict = if *differs { "DIFFERENT" } else { "same" };
        println!("{name:<14}{expected:>9}{forwards:>10}{backwards:>11}  {verdict}");
    }
    Ok(tallies.iter().all(|(_, tally)| !tally.differs))
}

fn main() -> ExitCode {
    let Some(path) = std::env::args().nth(1) else {
        eprintln!("usage: cargo run --example chinook -- path/to/chinook.sqlite");
        return ExitCode::from(2);
    };
    match run(&path) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("a walk differs from its ORDER BY"),
        Err(error) => eprintln!("{path}: {error}"),
    }
    ExitCode::FAILURE
}
