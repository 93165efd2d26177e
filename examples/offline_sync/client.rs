//! The client. It knows the server only by its JSON, so it would look the same in any language.
//!
//! Changes go to an inbox, in one transaction with the cursor that follows them. When a batch says that
//! the copy is complete, that transaction also moves the inbox into the tables. So the tables only ever
//! show a state that the server's database had, and a client that is killed resumes where it was.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::Outcome;

/// Each resource and its columns beside `id`, parents first.
const TABLES: [(&str, &[&str]); 3] =
    [("projects", &["name"]), ("cards", &["project_id", "title"]), ("comments", &["card_id", "body"])];

/// The keys are deferred, as rows may refer to each other in any order until the commit. They have no
/// `ON DELETE CASCADE`: the server says which rows go.
const SCHEMA: &str = "
    PRAGMA foreign_keys = ON;
    BEGIN;
    CREATE TABLE IF NOT EXISTS projects (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS cards (id INTEGER PRIMARY KEY, title TEXT NOT NULL,
        project_id INTEGER NOT NULL REFERENCES projects DEFERRABLE INITIALLY DEFERRED);
    CREATE TABLE IF NOT EXISTS comments (id INTEGER PRIMARY KEY, body TEXT NOT NULL,
        card_id INTEGER NOT NULL REFERENCES cards DEFERRABLE INITIALLY DEFERRED);
    CREATE INDEX IF NOT EXISTS cards_of_project ON cards (project_id);
    CREATE INDEX IF NOT EXISTS comments_of_card ON comments (card_id);
    CREATE TABLE IF NOT EXISTS inbox (resource TEXT, id INTEGER, data TEXT, PRIMARY KEY (resource, id));
    CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, cursor TEXT NOT NULL, replaces_all BOOLEAN NOT NULL);
    INSERT OR IGNORE INTO progress VALUES (0, '', TRUE);
    COMMIT";

diesel::table! { inbox (resource, id) { resource -> Text, id -> BigInt, data -> Nullable<Text> } }
diesel::table! { progress { id -> Integer, cursor -> Text, replaces_all -> Bool } }

#[derive(Deserialize)]
struct Batch {
    changes: Vec<Change>,
    cursor: String,
    has_more: bool,
    #[serde(default)]
    held_back: bool,
}

#[derive(Deserialize)]
struct Change {
    resource: String,
    id: i64,
    /// A tombstone has none.
    data: Option<Value>,
}

/// What to do after a pull.
#[derive(Debug, PartialEq)]
pub enum Next {
    PullNow,
    PullLater,
    /// The copy is complete.
    Rest,
}

pub struct Client {
    pub conn: SqliteConnection,
}

impl Client {
    pub fn open(path: &str) -> Outcome<Self> {
        let mut conn = SqliteConnection::establish(path)?;
        conn.batch_execute(SCHEMA)?;
        Ok(Self { conn })
    }

    /// Makes one request through `get`, which takes a query string and returns a status and a body.
    pub fn pull(&mut self, get: impl FnOnce(&str) -> Outcome<(u16, String)>) -> Outcome<Next> {
        let cursor: String = progress::table.select(progress::cursor).first(&mut self.conn)?;
        let (status, body) = get(&format!("limit=4&cursor={cursor}"))?;
        if status == 200 {
            let batch: Batch = serde_json::from_str(&body)?;
            return Ok(self.conn.immediate_transaction(|conn| store(conn, &batch))?);
        }
        let problem: Value = serde_json::from_str(&body)?;
        if cursor.is_empty()
            || !matches!(problem["code"].as_str(), Some("resync_required" | "invalid_signature"))
        {
            return Err(format!("{status}: {body}").into());
        }
        // The old copy stays on show until a new one is complete.
        self.conn.immediate_transaction(|conn| {
            conn.batch_execute("DELETE FROM inbox; UPDATE progress SET cursor = '', replaces_all = TRUE")
        })?;
        Ok(Next::PullNow)
    }
}

fn store(conn: &mut SqliteConnection, batch: &Batch) -> QueryResult<Next> {
    for Change { resource, id, data } in &batch.changes {
        let data = data.as_ref().map(Value::to_string);
        let change = (inbox::resource.eq(resource), inbox::id.eq(id), inbox::data.eq(data));
        diesel::replace_into(inbox::table).values(change).execute(conn)?;
    }
    diesel::update(progress::table).set(progress::cursor.eq(&batch.cursor)).execute(conn)?;
    match (batch.has_more, batch.held_back) {
        (true, _) => Ok(Next::PullNow),
        (false, true) => Ok(Next::PullLater),
        (false, false) => publish(conn).map(|()| Next::Rest),
    }
}

/// Deletes every row that has changed before it inserts any. Two rows may have traded a unique value,
/// and then no order of updates would work.
fn publish(conn: &mut SqliteConnection) -> QueryResult<()> {
    let replaces_all: bool = progress::table.select(progress::replaces_all).first(conn)?;
    for (table, _) in TABLES.iter().rev() {
        let changed = format!(" WHERE id IN (SELECT id FROM inbox WHERE resource = '{table}')");
        conn.batch_execute(&format!("DELETE FROM {table}{}", if replaces_all { "" } else { &changed }))?;
    }
    for (table, columns) in TABLES {
        let values: Vec<_> =
            columns.iter().map(|column| format!("json_extract(data, '$.{column}')")).collect();
        conn.batch_execute(&format!(
            "INSERT INTO {table} (id, {}) SELECT id, {} FROM inbox WHERE resource = '{table}' AND data IS NOT NULL",
            columns.join(", "),
            values.join(", ")
        ))?;
    }
    conn.batch_execute("DELETE FROM inbox; UPDATE progress SET replaces_all = FALSE")
}
