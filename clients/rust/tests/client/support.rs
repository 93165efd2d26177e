//! A file for a client, and a server in memory that is just good enough to sync with.

use std::path::PathBuf;
use std::sync::Mutex;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_sync_client::{Client, Message, Options, Request, Response, Table, Transport, TransportError};
use pagination_sync_protocol::Command;
use serde_json::{Value, json};

diesel::table! { cards { id -> BigInt, title -> Text } }

pub struct File {
    pub path: PathBuf,
    _folder: tempfile::TempDir,
}

impl File {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("copy.sqlite"), _folder: folder }
    }

    /// Ann's client, with these tables.
    pub fn open(&self, tables: impl IntoIterator<Item = Table>) -> Client {
        Client::open(&self.path, tables.into_iter().fold(Options::for_user("ann"), Options::table)).unwrap()
    }

    pub fn open_cards(&self) -> Client {
        self.open([Table::of(cards::table)])
    }

    /// A connection that the client knows nothing of.
    pub fn connect(&self) -> SqliteConnection {
        SqliteConnection::establish(self.path.to_str().unwrap()).unwrap()
    }

    pub fn run(&self, sql: &str) {
        self.connect().batch_execute(sql).unwrap();
    }
}

pub fn titles(client: &Client) -> Vec<String> {
    client.read(|conn| cards::table.select(cards::title).order(cards::id).load(conn)).unwrap().unwrap()
}

/// It has fixed rows of one resource, and acknowledges every write without running it.
pub struct Server {
    resource: &'static str,
    rows: Vec<Value>,
    /// The numbers of the writes in each push that had any.
    pub pushes: Mutex<Vec<Vec<u64>>>,
}

impl Server {
    pub fn new(resource: &'static str, rows: impl IntoIterator<Item = Value>) -> Self {
        Self { resource, rows: rows.into_iter().collect(), pushes: Mutex::default() }
    }

    pub fn with_cards() -> Self {
        Self::new("cards", [json!({"id": 1, "title": "Caulk"}), json!({"id": 2, "title": "Paint"})])
    }

    fn acknowledgement(&self) -> Value {
        json!({"last_write": self.pushes.lock().unwrap().iter().flatten().max().unwrap_or(&0), "caller": "ann"})
    }

    fn batch(&self, rows: &[Value]) -> Value {
        let change =
            |row: &Value| json!({"resource": self.resource, "id": row["id"], "deleted": false, "data": row});
        let changes: Value = rows.iter().map(change).collect();
        json!({"changes": changes, "cursor": "c", "has_more": false, "acknowledgement": self.acknowledgement()})
    }
}

impl Transport for Server {
    fn send(&self, request: &Request) -> Result<Response, TransportError> {
        let answer = match request.message() {
            Message::Get { query } if query.contains("cursor=") => self.batch(&[]),
            Message::Get { .. } => self.batch(&self.rows),
            Message::Post { body } => match Command::from_json(body.as_bytes())? {
                Command::Push(push) if !push.writes.is_empty() => {
                    self.pushes.lock().unwrap().push(push.writes.iter().map(|write| write.number).collect());
                    self.acknowledgement()
                }
                Command::Compare(compare) => {
                    let hash = |row: &Value| {
                        compare.grouping.hash(self.resource, &row["id"].to_string(), &row.to_string())
                    };
                    json!({"sums": [self.rows.iter().map(hash).fold(0, u32::wrapping_add)], "cursor": "c", "has_more": false})
                }
                Command::Fetch(_) => self.batch(&self.rows),
                _ => self.acknowledgement(),
            },
        };
        Ok(Response::new(200, answer.to_string()))
    }
}
