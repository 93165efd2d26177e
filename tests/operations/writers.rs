//! Transactions over several tables, which can stay open while others commit.
//!
//! Each keeps the sum of `amount` over all tables at zero for every team, so half of one shows in a copy.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::models::Release;
use crate::schema::{self, COLUMNS, FAMILIES, FAMILY_SIZE, Row, Rows, Schema, TEAMS, Table};
use crate::session::{Address, Kind, Session};

/// Gives each family a board with some rows in the other tables.
pub fn fill(session: &mut dyn Session, schema: &Schema, rng: &mut Rng) {
    let mut script = Script::new(schema, rng);
    for family in FAMILIES {
        script.create_family(family);
    }
    session.run(&format!("BEGIN; {}; COMMIT", script.statements.join("; ")));
}

pub fn connect(address: &Address) -> Box<dyn Session> {
    let mut session = address.connect();
    if address.kind.is_mysql_or_mariadb() {
        // Gap locks would make the writers of two families wait for each other.
        session.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    }
    session
}

/// An open transaction, which has run some of its statements.
pub struct Transaction {
    /// No other transaction may write these meanwhile.
    pub claimed: [i64; 2],
    pub written: BTreeSet<i64>,
    pub description: String,
    remaining: Vec<String>,
}

impl Transaction {
    pub fn begin(session: &mut dyn Session, schema: &Schema, claimed: [i64; 2], rng: &mut Rng) -> Self {
        let [family, other] = claimed;
        let within =
            |family| format!("id BETWEEN {} AND {}", family * FAMILY_SIZE, (family + 1) * FAMILY_SIZE - 1);
        let condition = format!("{} OR {}", within(family), within(other));
        let existing = schema::select(session, schema.release, &Table::ALL, &condition);

        let mut script = Script::new(schema, rng);
        script.taken = existing.keys().map(|&(_, id)| id).collect();
        let action = script.change_family(&existing, family, other);
        let Script { mut statements, written, .. } = script;

        let remaining = statements.split_off(rng.usize(1..=statements.len()));
        let begin = if session.kind() == Kind::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" };
        session.run(&format!("{begin}; {}", statements.join("; ")));
        Self { claimed, written, description: action, remaining }
    }

    pub fn commit(&mut self, session: &mut dyn Session) {
        self.remaining.push("COMMIT".to_owned());
        session.run(&self.remaining.join("; "));
    }
}

/// The statements of a transaction. Each names one row by its id, so that it locks no other.
struct Script<'a> {
    release: Release,
    title_length: usize,
    rng: &'a mut Rng,
    taken: BTreeSet<i64>,
    statements: Vec<String>,
    written: BTreeSet<i64>,
}

impl<'a> Script<'a> {
    fn new(schema: &Schema, rng: &'a mut Rng) -> Self {
        Self {
            release: schema.release,
            title_length: schema.title_length,
            rng,
            taken: BTreeSet::new(),
            statements: Vec::new(),
            written: BTreeSet::new(),
        }
    }

    /// Returns what it did, for the schedule.
    fn change_family(&mut self, existing: &Rows, family: i64, other: i64) -> String {
        let members = existing.iter().filter(|(_, row)| row.id / FAMILY_SIZE == family);
        let mut members: Vec<(Table, &Row)> = members.map(|(&(table, _), row)| (table, row)).collect();
        self.rng.shuffle(&mut members);
        let Some(&(table, row)) = members.first() else {
            self.create_family(family);
            return format!("create family {family}");
        };
        let id = row.id;
        let peer = members[1..].iter().find(|(_, peer)| (peer.org, peer.team) == (row.org, row.team));
        let amount = self.rng.i64(1..100);

        match (self.rng.u8(..16), peer) {
            (0, _) => {
                members.iter().for_each(|&(table, row)| self.delete(table, row.id));
                format!("delete family {family}")
            }
            (1..=3, _) => {
                let (org, team) = (self.org(), self.rng.i32(TEAMS));
                for &(table, row) in &members {
                    self.update(table, row.id, &format!("org = {org}, team = {team}"));
                }
                format!("move family {family} to org {org}, team {team}")
            }
            (4 | 5, _) => {
                // The other family may be in another partition.
                let family = if self.rng.bool() { family } else { other };
                let new_id = self.new_id(family);
                self.update(table, id, &format!("id = {new_id}, amount = 0"));
                if row.amount != 0 {
                    self.insert(table, row.clone());
                }
                self.written.insert(family);
                format!("rekey {table:?} {id} to {new_id}")
            }
            (6..=8, Some(&(peer_table, peer))) => {
                self.delete(table, id);
                self.update(peer_table, peer.id, &format!("amount = amount + {}", row.amount));
                format!("delete {table:?} {id}, update {peer_table:?} {}", peer.id)
            }
            (9..=12, Some(&(peer_table, peer))) => {
                let title = self.title();
                self.update(table, id, &format!("amount = amount + {amount}, title = '{title}'"));
                self.update(peer_table, peer.id, &format!("amount = amount - {amount}"));
                format!("update {table:?} {id} and {peer_table:?} {}", peer.id)
            }
            _ => {
                let (new_table, new_id) = (self.rng.choice(Table::ALL).unwrap(), self.new_id(family));
                let title = self.title();
                self.insert(new_table, Row { id: new_id, amount, title, ..row.clone() });
                self.update(table, id, &format!("amount = amount - {amount}"));
                format!("insert {new_table:?} {new_id}, update {table:?} {id}")
            }
        }
    }

    fn create_family(&mut self, family: i64) {
        let (org, team, parent) = (self.org(), self.rng.i32(TEAMS), self.new_id(family));
        for table in [Table::Boards, Table::Cards, Table::Cards, Table::Notes, Table::Labels] {
            let id = if table == Table::Boards { parent } else { self.new_id(family) };
            let title = self.title();
            self.insert(table, Row { id, org, team, parent, amount: 0, title, rating: None });
        }
    }

    fn insert(&mut self, table: Table, row: Row) {
        let Row { id, org, team, parent, amount, title, .. } = row;
        let values = format!("{id}, {org}, {team}, {parent}, {amount}, '{title}'");
        self.push(
            id,
            format!("INSERT INTO {} ({COLUMNS}) VALUES ({values})", self.release.table_name(table)),
        );
    }

    fn update(&mut self, table: Table, id: i64, assignments: &str) {
        self.push(id, format!("UPDATE {} SET {assignments} WHERE id = {id}", self.release.table_name(table)));
    }

    fn delete(&mut self, table: Table, id: i64) {
        self.push(id, format!("DELETE FROM {} WHERE id = {id}", self.release.table_name(table)));
    }

    fn push(&mut self, id: i64, statement: String) {
        self.written.insert(id / FAMILY_SIZE);
        self.statements.push(statement);
    }

    fn new_id(&mut self, family: i64) -> i64 {
        loop {
            let id = family * FAMILY_SIZE + self.rng.i64(0..FAMILY_SIZE);
            if self.taken.insert(id) {
                return id;
            }
        }
    }

    fn org(&mut self) -> i32 {
        if self.rng.u8(..4) == 0 { 2 } else { 1 }
    }

    /// Half of the titles are as long as they may be, so that a narrower column changes some.
    fn title(&mut self) -> String {
        let length = if self.rng.bool() { self.title_length } else { 1 };
        (0..length).map(|_| self.rng.lowercase()).collect()
    }
}
