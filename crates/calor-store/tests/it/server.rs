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
finish() {
    set +e
    [ ! -e pooler.pid ] || kill "$(cat pooler.pid)"
    for running in */postmaster.pid; do pg_ctl stop -s -m immediate -D "${running%/*}"; done
    rm -rf "$PWD"
}
trap finish EXIT
trap exit INT TERM
set -e
while read -r line; do
    eval "$line" </dev/null >>log
    echo done
done
"#;

static SERVER: LazyLock<Shell> = LazyLock::new(|| {
    let mut shell = Shell::start();
    shell.create_server("data");
    shell.start_server("data", "-c max_connections=300");
    shell
});

/// Runs PostgreSQL's programs in a folder of its own, which also holds their sockets.
pub(crate) struct Shell {
    pub(crate) folder: PathBuf,
    search_path: String,
    script: Child,
}

/// An empty database, and a folder for its key.
pub(crate) struct Database {
    name: String,
    pub(crate) folder: TempDir,
}

impl Shell {
    pub(crate) fn start() -> Self {
        // A socket's path must be short.
        let folder = tempfile::tempdir_in("/tmp").unwrap().keep();
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let programs = versions.map(|version| format!("{}/bin:", version.path().display()));
        let search_path = programs.collect::<String>() + &std::env::var("PATH").unwrap();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT]).env_clear().env("PATH", &search_path);
        if folder.metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { folder, search_path, script: command.spawn().unwrap() }
    }

    pub(crate) fn run(&mut self, line: &str) {
        writeln!(self.script.stdin.as_mut().unwrap(), "{line}").unwrap();
        let mut answer = String::new();
        BufReader::new(self.script.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
        assert_eq!(answer, "done\n", "these tests need PostgreSQL and PgBouncer installed: {line}");
    }

    pub(crate) fn create_server(&mut self, name: &str) {
        self.run(&format!(
            "initdb --no-sync --auth=trust --username=calor --encoding=UTF8 --locale=C {name}"
        ));
    }

    pub(crate) fn start_server(&mut self, name: &str, options: &str) {
        let options = format!("-k $PWD -c listen_addresses= -c fsync=off {options}");
        self.run(&format!("pg_ctl start -s -w -D {name} -l log -o \"{options}\""));
    }

    fn query(&self, database: &str, sql: &str) -> String {
        let mut psql = Command::new("psql");
        psql.env_clear().env("PATH", &self.search_path).env("PGHOST", &self.folder);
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
        SERVER.query("postgres", &format!("CREATE DATABASE {name}"));
        Self { name, folder: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn socket_folder(&self) -> &'static Path {
        &SERVER.folder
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
        SERVER.query(&self.name, sql)
    }
}
