//! A PostgreSQL server for the tests of one process, on a socket in a temporary folder.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

/// The server refuses to run as root.
const NOBODY: u32 = 65534;

/// It ends with its stdin, and so with the tests however they end.
const SCRIPT: &str = r#"
trap 'pg_ctl stop -s -m immediate -D data; rm -rf "$PWD"' EXIT
trap exit INT TERM
set -e
initdb --no-sync --auth=trust --username=calor --encoding=UTF8 --locale=C data >log
pg_ctl start -s -w -D data -l log \
    -o "-k $PWD -c listen_addresses= -c fsync=off -c max_connections=300"
echo ready
read -r _
"#;

static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

struct Server {
    socket_folder: PathBuf,
    search_path: String,
    _script: Child,
}

/// An empty database, and a folder for its key.
pub(crate) struct Database {
    name: String,
    pub(crate) folder: TempDir,
}

impl Server {
    fn start() -> Self {
        // A socket's path must be short.
        let socket_folder = tempfile::tempdir_in("/tmp").unwrap().keep();
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let programs = versions.map(|version| format!("{}/bin:", version.path().display()));
        let search_path = programs.collect::<String>() + &std::env::var("PATH").unwrap();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT]).env_clear().env("PATH", &search_path);
        if socket_folder.metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(&socket_folder, Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&socket_folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut script, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(script.stdout.take().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n", "these tests need PostgreSQL's server installed");
        Self { socket_folder, search_path, _script: script }
    }

    fn run(&self, database: &str, sql: &str) -> String {
        let mut psql = Command::new("psql");
        psql.env_clear().env("PATH", &self.search_path).env("PGHOST", &self.socket_folder);
        let mut script = tempfile::NamedTempFile::new().unwrap();
        script.write_all(sql.as_bytes()).unwrap();
        psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-U", "calor", "-d", database, "-f"]);
        let output = psql.arg(script.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Database {
    pub(crate) fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test{}", COUNT.fetch_add(1, Ordering::Relaxed));
        SERVER.run("postgres", &format!("CREATE DATABASE {name}"));
        Self { name, folder: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn socket_folder(&self) -> &'static Path {
        &SERVER.socket_folder
    }

    pub(crate) fn url(&self) -> String {
        self.url_through(self.socket_folder())
    }

    /// For a relay whose socket is in `folder`.
    pub(crate) fn url_through(&self, folder: &Path) -> String {
        format!("postgres://calor@localhost:5432/{}?host={}", self.name, folder.display())
    }

    /// Gives the rows, a line each.
    pub(crate) fn run(&self, sql: &str) -> String {
        SERVER.run(&self.name, sql)
    }
}
