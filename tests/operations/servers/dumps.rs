//! Dumps as SQL, from each database's own tool. MariaDB's tools serve MySQL too.

use std::io::{Seek, Write};
use std::process::Command;

use super::installation::{find, output};
use super::server::Server;
use crate::session::Kind;

impl Server {
    /// A dump of the database or of one table, with the triggers.
    pub fn dump(&mut self, table: Option<&str>) -> String {
        match self.kind() {
            Kind::Sqlite => self.dump_sqlite(table),
            // The pattern takes in a table's partitions.
            Kind::Postgres => self.pg_dump(&Vec::from_iter(table.map(|table| format!("--table={table}*")))),
            Kind::Mysql | Kind::Mariadb => {
                output(self.mariadb_client("mariadb-dump").args(["--single-transaction", "app"]).args(table))
            }
        }
    }

    pub fn pg_dump(&self, options: &[impl AsRef<std::ffi::OsStr>]) -> String {
        output(self.postgres_client("pg_dump").args(options).arg("app"))
    }

    pub fn load(&mut self, dump: &str) {
        let mut command = match self.kind() {
            Kind::Sqlite => return self.admin().run(dump),
            Kind::Postgres => {
                let mut psql = self.postgres_client("psql");
                psql.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1"]);
                psql
            }
            Kind::Mysql | Kind::Mariadb => self.mariadb_client("mariadb"),
        };
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(dump.as_bytes()).unwrap();
        file.rewind().unwrap();
        output(command.arg("app").stdin(file));
    }

    fn mariadb_client(&self, name: &str) -> Command {
        let mut command = Command::new(find(name, "install the package mariadb-client"));
        command.args(["--no-defaults", "--host=127.0.0.1", "--user=root", &format!("--port={}", self.port)]);
        command
    }

    /// What the shell's `.dump` gives: each table with its rows, and then the indexes and triggers.
    fn dump_sqlite(&mut self, table: Option<&str>) -> String {
        let session = self.admin();
        let chosen =
            table.map_or("name NOT LIKE 'sqlite%'".to_owned(), |table| format!("tbl_name = '{table}'"));
        let catalog = format!("FROM sqlite_master WHERE sql IS NOT NULL AND {chosen}");
        let mut statements = session.lines(&format!("SELECT sql AS line {catalog} AND type = 'table'"));
        let mut tables = session.lines(&format!("SELECT name AS line {catalog} AND type = 'table'"));
        if table.is_none()
            && session.holds("EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence')")
        {
            tables.push("sqlite_sequence".to_owned());
        }
        for name in tables {
            let columns = session
                .lines(&format!("SELECT 'quote(`' || name || '`)' AS line FROM pragma_table_info('{name}')"));
            let values = columns.join(" || ', ' || ");
            statements.extend((name == "sqlite_sequence").then(|| "DELETE FROM sqlite_sequence".to_owned()));
            statements.extend(session.lines(&format!(
                "SELECT 'INSERT INTO `{name}` VALUES (' || {values} || ')' AS line FROM `{name}`"
            )));
        }
        statements.extend(session.lines(&format!("SELECT sql AS line {catalog} AND type <> 'table'")));
        format!("BEGIN; {}; COMMIT", statements.join(";\n"))
    }
}
