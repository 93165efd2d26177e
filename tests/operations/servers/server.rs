//! One server with the database `app`: its process, its files and the test's connections to it.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use tempfile::TempDir;

use super::installation::{Installation, copy_folder, output};
use super::wait_until;
use crate::session::{Address, Kind, Session};

pub struct Server {
    pub(super) installation: Arc<Installation>,
    pub(super) port: u16,
    /// They follow the usual ones, and so replace them.
    pub(super) options: Vec<String>,
    process: Option<Child>,
    admin: Option<Box<dyn Session>>,
    puller: Option<Box<dyn Session>>,
    folder: TempDir,
}

/// A copy of a running server's files.
pub struct Backup {
    pub(super) folder: TempDir,
    pub(super) position: LogPosition,
}

/// The end of the binary log of MySQL or MariaDB. The others have the default.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LogPosition {
    pub file: String,
    pub offset: u64,
}

impl Server {
    /// A running server, whose database has only the table `heartbeat`.
    pub fn new(installation: &Arc<Installation>, options: &[&str]) -> Self {
        let mut server = Self::empty(installation, options);
        server.admin().run("CREATE TABLE heartbeat (id INTEGER PRIMARY KEY, beat VARCHAR(20)); INSERT INTO heartbeat VALUES (1, '')");
        server
    }

    /// A running server, whose database has no table.
    pub fn empty(installation: &Arc<Installation>, options: &[&str]) -> Self {
        let mut server = Self::stopped(installation, &installation.template());
        server.options = options.iter().map(|&option| option.to_owned()).collect();
        server.start();
        server.recreate_database();
        server
    }

    /// Another server, with a copy of these files and an identity of its own.
    pub(super) fn stopped(installation: &Arc<Installation>, files: &Path) -> Self {
        let server = Self {
            installation: Arc::clone(installation),
            port: free_port(),
            options: Vec::new(),
            process: None,
            admin: None,
            puller: None,
            folder: installation.new_folder(),
        };
        copy_folder(files, &server.data());
        // MySQL keeps its UUID in this.
        let _ = fs::remove_file(server.data().join("auto.cnf"));
        server
    }

    pub fn kind(&self) -> Kind {
        self.installation.kind
    }

    pub(super) fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub fn address(&self) -> Address {
        self.address_of("app")
    }

    fn address_of(&self, database: &str) -> Address {
        let url = match self.kind() {
            Kind::Sqlite => self.data().join(database).display().to_string(),
            Kind::Postgres => format!("postgres://postgres@127.0.0.1:{}/{database}", self.port),
            Kind::Mysql => format!("mysql://root@127.0.0.1:{}/{database}", self.port),
            Kind::Mariadb => format!("mariadb://root@127.0.0.1:{}/{database}", self.port),
        };
        Address { kind: self.kind(), url }
    }

    /// The connection for operations and for the oracle.
    pub fn admin(&mut self) -> &mut dyn Session {
        let address = self.address();
        &mut **self.admin.get_or_insert_with(|| address.connect())
    }

    /// The connection for pulls. It lasts through changes of the schema, as one in a pool does.
    pub fn puller(&mut self) -> &mut dyn Session {
        let address = self.address();
        &mut **self.puller.get_or_insert_with(|| address.connect())
    }

    /// Like [`admin`](Self::admin), for a database that may be missing for a moment.
    pub(super) fn try_lines(&mut self, sql: &str) -> Option<Vec<String>> {
        if self.admin.is_none() {
            self.admin = Some(self.address().try_connect().ok()?);
        }
        self.admin().try_lines(sql).inspect_err(|_| self.disconnect()).ok()
    }

    pub fn disconnect(&mut self) {
        self.admin = None;
        self.puller = None;
    }

    pub fn recreate_database(&mut self) {
        self.disconnect();
        if self.kind() == Kind::Sqlite {
            fs::remove_dir_all(self.data()).unwrap();
            return fs::create_dir(self.data()).unwrap();
        }
        let is_postgres = self.kind() == Kind::Postgres;
        let mut session = self.address_of(if is_postgres { "postgres" } else { "mysql" }).connect();
        session
            .run(&format!("DROP DATABASE IF EXISTS app{}", if is_postgres { " WITH (FORCE)" } else { "" }));
        session.run("CREATE DATABASE app");
    }

    pub fn start(&mut self) {
        if self.kind() == Kind::Sqlite {
            return;
        }
        let mut command = self.installation.server_command();
        if self.kind() == Kind::Postgres {
            command.arg("-D").arg(self.data());
        } else {
            command.arg(format!("--datadir={}", self.data().display()));
            command.arg(format!("--socket={}", self.folder.path().join("socket").display()));
            command.arg(format!("--pid-file={}", self.folder.path().join("pid").display()));
            command.arg(format!("--tmpdir={}", self.folder.path().display()));
            command.args([&format!("--server-id={}", self.port), "--log-bin=binlog"]);
        }
        command.arg(format!("--port={}", self.port)).args(&self.options);
        let path = self.folder.path().join("log");
        let log = File::create(&path).unwrap();
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let process = self.process.insert(command.spawn().unwrap());

        // Only the log proves that whatever listens on the port is this server.
        wait_until("the server has started", || {
            let log = fs::read_to_string(&path).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "the server did not start:\n{log}");
            log.contains("is ready to accept") || log.contains("ready for connections")
        });
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    pub fn stop(&mut self) {
        self.disconnect();
        let Some(mut process) = self.process.take() else { return };
        signal(if self.kind() == Kind::Postgres { "INT" } else { "TERM" }, &[process.id()]);
        process.wait().unwrap();
    }

    /// Ends the server with no time to write anything.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            // It is stopped first, so that it starts no other child.
            signal("STOP", &[process.id()]);
            let mut ids = children(process.id());
            ids.push(process.id());
            signal("KILL", &ids);
            process.wait().unwrap();
            // A child that still has the shared memory would keep PostgreSQL from starting.
            wait_until("the server has ended", || {
                ids.iter().all(|&id| states(id).iter().all(|&state| state == 'Z'))
            });
        }
        self.disconnect();
    }

    pub fn back_up(&mut self) -> Backup {
        let backup = Backup { folder: self.installation.new_folder(), position: self.log_position() };
        let files = backup.files();
        match self.kind() {
            Kind::Sqlite => {
                copy_folder(&self.data(), &files);
                let _ = fs::remove_file(files.join("app-shm"));
            }
            Kind::Postgres => {
                let mut command = self.postgres_client("pg_basebackup");
                output(command.args(["--checkpoint=fast", "--no-sync", "--no-manifest", "-D"]).arg(&files));
                // A server that was promoted still names its old primary here.
                fs::write(files.join("postgresql.auto.conf"), "").unwrap();
            }
            Kind::Mysql | Kind::Mariadb => {
                // The files of a stopped process are what a snapshot of its volume would have.
                let id = self.process.as_ref().expect("the server runs").id();
                signal("STOP", &[id]);
                wait_until("the server has stopped", || states(id).iter().all(|&state| state == 'T'));
                copy_folder(&self.data(), &files);
                signal("CONT", &[id]);
            }
        }
        backup
    }

    /// Puts the files back under the same server, which keeps its port and its id.
    pub fn restore(&mut self, backup: &Backup) {
        self.kill();
        fs::remove_dir_all(self.data()).unwrap();
        copy_folder(&backup.files(), &self.data());
        self.start();
    }

    pub(super) fn log_position(&self) -> LogPosition {
        let Ok(index) = fs::read_to_string(self.data().join("binlog.index")) else {
            return LogPosition::default();
        };
        let file = index.lines().last().unwrap().trim_start_matches("./").to_owned();
        LogPosition { offset: self.data().join(&file).metadata().unwrap().len(), file }
    }

    pub(super) fn postgres_client(&self, name: &str) -> Command {
        let mut command = self.installation.postgres_tool(name);
        command.args(["-h", "127.0.0.1", "-U", "postgres", "-p", &self.port.to_string()]);
        command
    }
}

impl Backup {
    pub(super) fn files(&self) -> PathBuf {
        self.folder.path().join("data")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "The log of the server on port {} ends:\n{}",
                self.port,
                lines[lines.len().saturating_sub(10)..].join("\n")
            );
        }
        // PostgreSQL frees its shared memory on this signal, and takes no longer than if it were killed.
        if self.kind() == Kind::Postgres
            && let Some(mut process) = self.process.take()
        {
            signal("QUIT", &[process.id()]);
            let _ = process.wait();
        }
        self.kill();
    }
}

/// The ports are below those that the system hands out, and those of scripts/with-databases.
pub(super) fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..6_000)));
    let ports = std::iter::repeat_with(|| 10_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 6_000) as u16);
    ports.take(6_000).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).expect("a free port")
}

/// A process may have ended by itself, so a failure is ignored.
fn signal(name: &str, ids: &[u32]) {
    let mut command = Command::new("sh");
    command.args(["-c", "kill -s \"$@\"", "sh", name]).args(ids.iter().map(u32::to_string)).output().unwrap();
}

/// The content of a file in /proc, for each thread of a process.
fn of_threads(id: u32, file: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    threads.filter_map(|thread| fs::read_to_string(thread.path().join(file)).ok()).collect()
}

fn children(id: u32) -> Vec<u32> {
    of_threads(id, "children").join(" ").split_whitespace().map(|child| child.parse().unwrap()).collect()
}

fn states(id: u32) -> Vec<char> {
    of_threads(id, "stat").iter().filter_map(|stat| stat.rsplit_once(") ")?.1.chars().next()).collect()
}
