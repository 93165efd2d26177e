//! A repair makes any copy equal to the database, and downloads little more than the difference.

use pagination_runtime::feed::protocol::{Compare, Fetch, Grouping};
use pagination_runtime::feed::{Answer, AppChange, Command};

use super::commands::*;
use super::*;
use crate::boards::*;

/// The JSON of each row, by its resource and the JSON of its id.
type Copy = BTreeMap<(String, String), String>;

/// A client that follows `docs/protocol.md`, and counts the bytes of bodies in both directions.
struct Client {
    member: Member,
    copy: Copy,
    cursor: String,
    bytes: usize,
    /// How many groups the last repair fetched.
    fetched_groups: usize,
}

impl Client {
    fn synced(server: &mut Server, member: Member) -> Self {
        let mut client =
            Self { member, copy: Copy::new(), cursor: String::new(), bytes: 0, fetched_groups: 0 };
        client.sync(server);
        client
    }

    fn apply(&mut self, changes: Vec<AppChange>) {
        for change in changes {
            let key = (change.resource.into_owned(), change.id.get().to_owned());
            match change.data {
                Some(data) => self.copy.insert(key, data.get().to_owned()),
                None => self.copy.remove(&key),
            };
        }
    }

    fn sync(&mut self, server: &mut Server) {
        loop {
            let batch =
                server.pull(&self.member, &SyncRequest::default().limit(1_000).cursor(&self.cursor)).unwrap();
            self.bytes += self.cursor.len() + serde_json::to_vec(&batch).unwrap().len();
            self.cursor = batch.cursor.to_string();
            let is_complete = batch.is_caught_up();
            self.apply(batch.changes);
            if is_complete {
                return;
            }
        }
    }

    fn ask(&mut self, server: &mut Server, command: Command) -> Answer {
        self.bytes += command.to_json().len();
        let answer = server.answer(&self.member, command).unwrap();
        self.bytes += serde_json::to_vec(&answer).unwrap().len();
        answer
    }

    /// `meanwhile` is called after each answer.
    fn repair(&mut self, server: &mut Server, grouping: Grouping, mut meanwhile: impl FnMut(&mut Member)) {
        let mut differences = vec![0_u32; grouping.groups as usize];
        for ((resource, id), data) in &self.copy {
            let sum = &mut differences[grouping.group(resource, id) as usize];
            *sum = sum.wrapping_sub(grouping.hash(resource, id, data));
        }
        let mut cursor = None;
        let since = loop {
            let Answer::Sums(part) = self.ask(server, Command::Compare(Compare::new(grouping, cursor)))
            else {
                panic!()
            };
            meanwhile(&mut self.member);
            differences.iter_mut().zip(&part.sums).for_each(|(sum, more)| *sum = sum.wrapping_add(*more));
            if part.is_last() {
                break part.cursor;
            }
            cursor = Some(part.cursor);
        };

        let wanted: Vec<_> = (0..grouping.groups).filter(|&group| differences[group as usize] != 0).collect();
        self.fetched_groups = wanted.len();
        self.copy.retain(|(resource, id), _| differences[grouping.group(resource, id) as usize] == 0);
        self.cursor = since.to_string();
        let mut cursor = None;
        while self.fetched_groups > 0 {
            let fetch = Fetch::new(grouping, wanted.clone(), since.clone(), cursor);
            let Answer::Fetched(part) = self.ask(server, Command::Fetch(fetch)) else { panic!() };
            meanwhile(&mut self.member);
            let is_last = part.is_last();
            self.apply(part.changes);
            self.cursor = part.cursor.to_string();
            cursor = Some(part.cursor);
            if is_last {
                break;
            }
        }
        self.sync(server);
    }

    #[track_caller]
    fn assert_right(&self, conn: &mut Conn) {
        let row = |((resource, id), data): (&(String, String), &String)| {
            let table = TABLES.iter().position(|name| name == resource).unwrap();
            let data: BTreeMap<&str, i64> = serde_json::from_str(data).unwrap();
            ((table, id.parse().unwrap()), (data["parent"], data["amount"]))
        };
        assert!(self.copy.iter().map(row).collect::<Rows>() == readable(conn, &self.member));
    }
}

/// Inserts the boards from 1 to `count`, in three teams.
fn insert_boards(conn: &mut Conn, count: i64) {
    let rows: Vec<_> = (1..=count).map(|id| format!("({id}, {})", id % 3)).collect();
    for chunk in rows.chunks(10_000) {
        run(conn, &format!("INSERT INTO boards (id, team) VALUES {}", chunk.join(", ")));
    }
}

/// A database whose rows are older than its journals.
fn with_boards(count: i64) -> (Database, Conn) {
    let (database, mut conn) = Database::with(&schema());
    insert_boards(&mut conn, count);
    super::super::db::analyze(&mut conn, "boards");
    let sql = blocking_feeds().pending_sql(&mut conn).unwrap();
    conn.batch_execute(&sql).unwrap();
    (database, conn)
}

fn key(resource: &str, id: i64) -> (String, String) {
    (resource.to_owned(), id.to_string())
}

#[test]
fn ten_wrong_rows_in_100_000_cost_at_most_2_percent_of_a_first_sync() {
    let (database, mut conn) = with_boards(100_000);
    let mut server = Server::new(&database, Form::Blocking);
    let mut client = Client::synced(&mut server, Member::owner(1));
    let first_sync = std::mem::take(&mut client.bytes);
    for id in (1..=10).map(|n| n * 9_973) {
        client.copy.insert(key("boards", id), "{}".to_owned());
    }
    client.repair(&mut server, Grouping::for_rows(100_000, 7), |_| ());
    client.assert_right(&mut conn);
    println!("a repair took {} bytes, and a first sync {first_sync}", client.bytes);
    assert!(client.fetched_groups == 10 && client.bytes * 50 <= first_sync);
}

#[test]
fn wrong_missing_and_extra_rows_are_found_and_a_right_copy_fetches_nothing() {
    for form in FORMS {
        let (database, mut conn) = writable();
        insert_boards(&mut conn, 300);
        run(
            &mut conn,
            &format!(
                "{} {} {} INSERT INTO boards (id, org) VALUES (999, 2)",
                family(401, 1),
                family(402, 1),
                remove_family(402)
            ),
        );
        let mut server = Server::new(&database, form);
        let mut client = Client::synced(&mut server, Member::of([1, 2]));
        let grouping = Grouping::new(4_096, 1);
        client.repair(&mut server, grouping, |_| ());
        assert_eq!(client.fetched_groups, 0);

        client.copy.insert(key("boards", 1), "not JSON".to_owned());
        client.copy.remove(&key("notes", 401)).unwrap();
        // These are another team's, another tenant's, a deleted row, and one of no feed.
        for extra in [key("boards", 3), key("boards", 999), key("cards", 402), key("retired", 1)] {
            client.copy.insert(extra, client.copy[&key("boards", 2)].clone());
        }
        client.repair(&mut server, grouping, |_| ());
        client.assert_right(&mut conn);
        assert_eq!(client.fetched_groups, 6);
    }
}

#[test]
fn a_change_that_no_trigger_saw_is_found() {
    for form in FORMS {
        let (database, mut conn) = with_boards(100);
        let mut server = Server::new(&database, form);
        let mut client = Client::synced(&mut server, Member::owner(1));
        conn.batch_execute(&Board::sync_migration::<Db>().down).unwrap();
        run(
            &mut conn,
            "UPDATE boards SET amount = 5 WHERE id = 1; DELETE FROM boards WHERE id = 2; INSERT INTO boards (id) VALUES (500)",
        );
        conn.batch_execute(&server.pending_sql()).unwrap();
        client.repair(&mut server, Grouping::new(4_096, 1), |_| ());
        client.assert_right(&mut conn);
        assert_eq!(client.fetched_groups, 3);
    }
}

#[test]
fn writes_and_changes_of_access_during_a_repair_leave_a_right_copy() {
    for form in FORMS {
        let (database, mut conn) = with_boards(200);
        let mut server = Server::new(&database, form);
        for seed in 0..4 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut client = Client::synced(&mut server, Member::of([0, 1]));
            client.copy.retain(|_, _| random.u32(..20) > 0);
            client.repair(&mut server, Grouping::new(16, seed as u32), |member| {
                member.teams = Some((0..3).filter(|_| random.u32(..4) > 0).collect());
                for _ in 0..6 {
                    let (id, team) = (random.i64(1..=220), random.i32(0..3));
                    let insert = format!(
                        "INSERT INTO boards (id, team, amount) VALUES ({id}, {team}, {});",
                        random.u16(..)
                    );
                    run(
                        &mut conn,
                        &format!(
                            "DELETE FROM boards WHERE id = {id}; {}",
                            if random.bool() { &insert } else { "" }
                        ),
                    );
                }
            });
            client.assert_right(&mut conn);
        }
    }
}

#[test]
fn a_row_that_changes_after_it_has_been_hashed_is_not_taken_for_right() {
    let (database, mut conn) = with_boards(9);
    let mut server = Server::Blocking(blocking_feeds().batch_sizes(3, 3), database.connect());
    let mut client = Client::synced(&mut server, Member::owner(1));
    let mut fetched_groups = 0;
    for statement in [3, 7, 11, 15, 19] {
        let Server::Blocking(_, walking) = &mut server else { unreachable!() };
        let mut writer = database.connect();
        // The walk passes the lowest ids first, and then reads that one of them has gone.
        let lowest = number(&mut conn, "(SELECT min(id) FROM boards)");
        before_statement(walking, statement, move || {
            let replace = format!(
                "DELETE FROM boards WHERE id = {lowest}; INSERT INTO boards (id) VALUES ({lowest} + 100)"
            );
            run(&mut writer, &replace);
        });
        client.repair(&mut server, Grouping::new(4_096, 1), |_| ());
        client.assert_right(&mut conn);
        fetched_groups += client.fetched_groups;
    }
    assert!(fetched_groups > 0);
}

#[test]
fn a_grant_that_is_held_only_while_rows_are_fetched_leaves_no_rows() {
    for form in FORMS {
        let (database, mut conn) = with_boards(30);
        let mut server = Server::new(&database, form);
        let mut client = Client::synced(&mut server, Member::of([0]));
        client.copy.pop_first();
        let mut grants = [vec![0, 1], vec![0]].into_iter();
        client.repair(&mut server, Grouping::new(1, 1), |member| member.teams = grants.next());
        assert_eq!(client.member.teams, Some(vec![0]));
        client.assert_right(&mut conn);
    }
}

#[test]
fn a_large_difference_comes_in_bounded_answers() {
    for form in FORMS {
        let (database, mut conn) = with_boards(3_500);
        let mut server = Server::new(&database, form);
        let mut client = Client::synced(&mut server, Member::owner(1));
        client.copy.clear();
        let mut answers = 0;
        client.repair(&mut server, Grouping::new(8, 1), |_| {
            answers += 1;
            // The first of these rows has been fetched by the second answer, and the other has not.
            run(&mut conn, &format!("DELETE FROM boards WHERE id IN ({answers}, {})", 3_500 - answers));
        });
        client.assert_right(&mut conn);
        assert!(answers >= 5, "{answers}");
    }
}

#[test]
fn a_repair_is_refused_what_a_pull_is_and_odd_groups() {
    for form in FORMS {
        let (database, _conn) = with_boards(3);
        let mut server = Server::new(&database, form);
        let (member, grouping) = (Member::owner(1), Grouping::new(2, 1));
        let own = server.pull(&member, &SyncRequest::default()).unwrap().cursor;
        let borrowed =
            server.pull(&Member { id: Some(2), ..member.clone() }, &SyncRequest::default()).unwrap().cursor;
        let mut code = |command| server.answer(&member, command).unwrap_err().code();
        for groups in [0, 4_097, u32::MAX] {
            assert_eq!(
                code(Command::Compare(Compare::new(Grouping::new(groups, 1), None))),
                "invalid_request"
            );
        }
        assert_eq!(code(Command::Fetch(Fetch::new(grouping, vec![2], own, None))), "invalid_request");
        assert_eq!(
            code(Command::Compare(Compare::new(grouping, Some(borrowed.clone())))),
            "invalid_signature"
        );
        assert_eq!(code(Command::Fetch(Fetch::new(grouping, vec![0], borrowed, None))), "invalid_signature");
    }
}
