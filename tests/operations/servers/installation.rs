//! The programs of one database, and an empty data folder that each new server gets a copy of.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;

use crate::session::Kind;

pub struct Installation {
    pub kind: Kind,
    /// The server program. SQLite has none.
    program: PathBuf,
    root: TempDir,
}

impl Installation {
    pub fn new(kind: Kind) -> Arc<Self> {
        let root = tempfile::Builder::new().prefix("operations.").tempdir().unwrap();
        fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
        let installation = Self { kind, program: server_program(kind), root };
        installation.initialize();
        Arc::new(installation)
    }

    fn initialize(&self) {
        let template = self.template();
        fs::create_dir(&template).unwrap();
        self.give_to_server(&template);
        let data = format!("--datadir={}", template.display());
        // A server that starts removes the temporary tables of any other that has the same folder for them.
        let scratch = self.new_folder();
        let temporary = format!("--tmpdir={}", scratch.path().display());
        match self.kind {
            Kind::Sqlite => {}
            Kind::Postgres => {
                let mut initdb = self.postgres_tool("initdb");
                initdb.args(["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]);
                output(initdb.arg("--wal-segsize=1").arg(&template));
            }
            Kind::Mysql => {
                output(self.server_command().args([&data, &temporary, "--initialize-insecure"]));
            }
            Kind::Mariadb => {
                let mut install =
                    self.command(&find("mariadb-install-db", "install the package mariadb-server"));
                install.args([
                    "--no-defaults",
                    &data,
                    &temporary,
                    "--auth-root-authentication-method=normal",
                    "--skip-test-db",
                ]);
                output(install.args(MARIADB_OPTIONS));
            }
        }
    }

    pub fn template(&self) -> PathBuf {
        self.root.path().join("template")
    }

    /// An empty folder that the server may write to.
    pub fn new_folder(&self) -> TempDir {
        let folder = tempfile::tempdir_in(&self.root).unwrap();
        self.give_to_server(folder.path());
        folder
    }

    fn give_to_server(&self, path: &Path) {
        if self.runs_as_nobody() {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    /// PostgreSQL refuses to run as root, and Galera's transfer of state fails. MySQL stays root, which lets
    /// root use one that is installed under its own home.
    fn runs_as_nobody(&self) -> bool {
        matches!(self.kind, Kind::Postgres | Kind::Mariadb) && self.is_root()
    }

    fn is_root(&self) -> bool {
        self.root.path().metadata().unwrap().uid() == 0
    }

    /// The server program, with the options that make it small and quick.
    pub fn server_command(&self) -> Command {
        let mut command = self.command(&self.program);
        match self.kind {
            Kind::Sqlite => unreachable!("SQLite has no server"),
            Kind::Postgres => command.args(POSTGRES_OPTIONS),
            Kind::Mysql => command.args(SHARED_OPTIONS).args(MYSQL_OPTIONS),
            Kind::Mariadb => command.args(SHARED_OPTIONS).args(MARIADB_OPTIONS),
        };
        command.args((self.kind == Kind::Mysql && self.is_root()).then_some("--user=root"));
        command
    }

    pub fn postgres_tool(&self, name: &str) -> Command {
        self.command(&self.program.with_file_name(name))
    }

    /// The process ends with the thread that starts it, so a test that is killed leaves no server behind.
    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new("setpriv");
        if self.runs_as_nobody() {
            command.args([&format!("--reuid={NOBODY}"), &format!("--regid={NOBODY}"), "--clear-groups"]);
        }
        command.arg("--pdeathsig=KILL").arg(program).current_dir(&self.root);
        command
    }
}

const NOBODY: u32 = 65_534;

/// A wait for a lock would never end, since its holder is in the same thread. The timeouts make it an error.
const POSTGRES_OPTIONS: &[&str] = &[
    "--listen_addresses=127.0.0.1",
    "--unix_socket_directories=",
    "--lc_messages=C",
    "--shared_buffers=16MB",
    "--max_connections=40",
    "--fsync=off",
    "--autovacuum=off",
    "--client_min_messages=warning",
    "--lock_timeout=30s",
    "--wal_keep_size=1GB",
    "--wal_writer_delay=10s",
    "--wal_retrieve_retry_interval=20ms",
];

/// A replica logs only what is written to it directly, which is how the test knows that nothing was.
const SHARED_OPTIONS: &[&str] = &[
    "--no-defaults",
    "--bind-address=127.0.0.1",
    "--character-set-server=utf8mb4",
    "--performance-schema=OFF",
    "--innodb-buffer-pool-size=32M",
    "--innodb-doublewrite=OFF",
    "--innodb-use-native-aio=OFF",
    "--innodb-lock-wait-timeout=30",
    "--lock-wait-timeout=30",
    "--binlog-format=ROW",
    "--log-slave-updates=OFF",
    "--relay-log=relay",
    "--sync-binlog=0",
];

const MYSQL_OPTIONS: &[&str] = &[
    "--mysqlx=OFF",
    "--auto-generate-certs=OFF",
    "--tls-version=",
    "--innodb-redo-log-capacity=8M",
    "--innodb-flush-method=nosync",
    "--innodb-adaptive-hash-index=ON",
];

const MARIADB_OPTIONS: &[&str] = &["--innodb-log-file-size=8M", "--debug-no-sync"];

/// It looks where scripts/with-databases does.
fn server_program(kind: Kind) -> PathBuf {
    match kind {
        Kind::Sqlite => PathBuf::new(),
        Kind::Postgres => {
            let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
            let newest = versions
                .map(|version| version.path().join("bin"))
                .filter(|bin| bin.join("initdb").exists())
                .max();
            match std::env::var_os("POSTGRES_BIN").map(PathBuf::from).or(newest) {
                Some(bin) => bin.join("postgres"),
                None => find("postgres", "install the package postgresql, or set POSTGRES_BIN")
                    .canonicalize()
                    .unwrap(),
            }
        }
        Kind::Mysql => {
            // MariaDB installs a mysqld too.
            let is_mysql =
                |program: &PathBuf| !output(Command::new(program).arg("--version")).contains("MariaDB");
            let named = std::env::var_os("MYSQLD").map(PathBuf::from);
            named
                .or_else(|| on_path("mysqld").into_iter().find(is_mysql))
                .expect("set MYSQLD to MySQL's mysqld")
        }
        Kind::Mariadb => find("mariadbd", "install the package mariadb-server"),
    }
}

fn on_path(name: &str) -> Vec<PathBuf> {
    let path = std::env::var("PATH").unwrap_or_default() + ":/usr/local/sbin:/usr/sbin";
    std::env::split_paths(&path).map(|folder| folder.join(name)).filter(|program| program.exists()).collect()
}

pub fn find(name: &str, remedy: &str) -> PathBuf {
    on_path(name).into_iter().next().unwrap_or_else(|| panic!("{name} is missing: {remedy}"))
}

/// Runs a program, which has to succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{error}: {command:?}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Copies a folder's contents with their owners. It takes another process, because closing a SQLite file in
/// this one would drop the locks of its connections.
pub fn copy_folder(from: &Path, to: &Path) {
    output(Command::new("cp").arg("-a").arg(from.join(".")).arg(to));
}
