//! The table of key types in `docs/databases.md`.
//!
//! It is made from what the cases declare. The walks hold them to it: a case that is not declared
//! as refused has to be right, and in a full run one that is has to be refused.

use crate::cases;
use crate::support::Kind;

const START: &str = "<!-- key types: start -->";
const END: &str = "<!-- key types: end -->";

fn table() -> String {
    let mut table = String::from("| Database | Right | Refused with `unsupported_query` |\n|---|---|---|\n");
    for (database, name) in [
        (Kind::Sqlite, "SQLite"),
        (Kind::Postgres, "PostgreSQL"),
        (Kind::Mysql, "MySQL"),
        (Kind::Mariadb, "MariaDB"),
    ] {
        let (mut right, mut refused) = (Vec::new(), Vec::new());
        for case in cases::of(database) {
            let list = if case.refusal.is_some() { &mut refused } else { &mut right };
            let entry = case.refusal.unwrap_or(case.kind);
            if !list.contains(&entry) {
                list.push(entry);
            }
        }
        let refused = if refused.is_empty() { "none".into() } else { refused.join("; ") };
        table += &format!("| {name} | {} | {refused} |\n", right.join("; "));
    }
    table
}

#[test]
fn the_docs_list_the_key_types_that_the_cases_prove() {
    let docs = include_str!("../../docs/databases.md");
    let listed =
        docs.split_once(START).and_then(|(_, rest)| rest.split_once(END)).map(|(text, _)| text.trim());
    let table = table();
    assert!(listed == Some(table.trim()), "docs/databases.md should hold:\n\n{START}\n\n{table}\n{END}\n");
}
