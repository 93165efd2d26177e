//! The application on the device. It shares nothing with the server but an address and JSON.

use std::path::Path;

use diesel::prelude::*;
use pagination_sync_client::{Client, Options, Result, Table, Write};
use serde_json::json;

diesel::table! { projects { id -> BigInt, name -> Text } }
diesel::table! { cards { id -> BigInt, project_id -> BigInt, title -> Text } }
diesel::joinable!(cards -> projects (project_id));
diesel::allow_tables_to_appear_in_same_query!(projects, cards);

pub fn open(path: &Path, user: &str) -> Result<Client> {
    Client::open(
        path,
        Options::for_user(user).table(Table::of(projects::table)).table(Table::of(cards::table)),
    )
}

/// The device chooses the id, so that it can edit a card which the server has not seen yet.
pub fn add_card(id: i64, project_id: i64, title: &str) -> Write {
    let card = json!({"id": id, "project_id": project_id, "title": title});
    Write::new("add_card", &card).put("cards", id, &card)
}

pub fn rename_card(id: i64, title: &str) -> Write {
    Write::new("rename_card", json!({"id": id, "title": title})).patch("cards", id, json!({"title": title}))
}

/// The cards as the user sees them, with the pending writes.
pub fn board(client: &Client) -> Result<Vec<String>> {
    let query =
        cards::table.inner_join(projects::table).select((projects::name, cards::title)).order(cards::id);
    let cards: Vec<(String, String)> = client.read(|conn| query.load(conn))??;
    Ok(cards.iter().map(|(project, title)| format!("{project}: {title}")).collect())
}
