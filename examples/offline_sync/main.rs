//! An application that works offline, and its server, over HTTP on loopback.
//!
//!     cargo run --example offline_sync
//!
//! `client.rs` and `server.rs` are the parts to copy. This file takes them through a day, and checks what the
//! user sees at each point.

mod client;
mod server;

use std::error::Error;
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_sync_client::{Client, Event, Http};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn show(title: &str, client: &Client, expected: &[&str]) -> Outcome<()> {
    let board = client::board(client)?;
    println!("{title} ({} pending)", client.pending_writes()?.len());
    board.iter().for_each(|card| println!("  {card}"));
    if board == expected { Ok(()) } else { Err(format!("expected {expected:?}").into()) }
}

fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let database = folder.path().join("server.sqlite").display().to_string();
    let runtime = tokio::runtime::Runtime::new()?;
    let url = runtime.block_on(server::start(&database))?;
    let colleague = &mut SqliteConnection::establish(&database)?;
    colleague.set_busy_timeout(Duration::from_secs(10));
    colleague.batch_execute(
        "INSERT INTO projects VALUES (1, 1, 'Hull'), (2, 2, 'Galley');
         INSERT INTO cards VALUES (10, 1, 1, 'Caulk'), (11, 1, 1, 'Paint'), (20, 2, 2, 'Stove')",
    )?;

    let file = folder.path().join("device.sqlite");
    let server = Http::new(&url).header("authorization", || "Bearer ann".to_owned());
    let ann = client::open(&file, "ann")?;
    ann.sync(&server)?;
    show("Ann's first sync", &ann, &["Hull: Caulk", "Hull: Paint"])?;

    ann.write(client::add_card(12, 1, "Sand"))?;
    ann.write(client::rename_card(11, "Paint it red"))?;
    drop(ann);
    let ann = client::open(&file, "ann")?;
    show("She writes offline, and restarts", &ann, &["Hull: Caulk", "Hull: Paint it red", "Hull: Sand"])?;

    colleague.batch_execute("DELETE FROM cards WHERE id = 11")?;
    ann.sync(&server)?;
    show("Back online, after a colleague has deleted a card", &ann, &["Hull: Caulk", "Hull: Sand"])?;
    for failure in ann.failures()? {
        println!("  A write was refused: {}", failure.detail);
        ann.dismiss(&failure)?;
    }

    let events = ann.subscribe();
    let live = ann.start(server.clone());
    colleague.batch_execute("UPDATE projects SET name = 'Keel' WHERE id = 1")?;
    while !matches!(events.recv_timeout(Duration::from_secs(60))?, Event::Changed(_)) {}
    show("The colleague's next change arrives by itself", &ann, &["Keel: Caulk", "Keel: Sand"])?;
    drop(live);

    SqliteConnection::establish(&file.display().to_string())?
        .batch_execute("DELETE FROM sync_rows WHERE id = '10'; DELETE FROM cards WHERE id = 10")?;
    show("Her file is damaged", &ann, &["Keel: Sand"])?;
    ann.verify(&server)?;
    show("A repair puts it right", &ann, &["Keel: Caulk", "Keel: Sand"])?;

    let bo = client::open(&file, "bo")?;
    show("Bo signs in on the same device", &bo, &[])?;
    bo.sync(&Http::new(&url).header("authorization", || "Bearer bo".to_owned()))?;
    show("Bo's first sync", &bo, &["Galley: Stove"])
}
