//! A folder in which to run calor, with a home, a state and a key of its own.

use std::fmt;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Output, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor};
use tempfile::TempDir;

pub(crate) const CALOR: &str = env!("CARGO_BIN_EXE_calor");

/// Where a project's state is.
pub(crate) const FOLDER: &str = "home/.local/state/calor";

/// What differs from run to run, and what stands for it.
static FILTERS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let filters = [
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[TIME]"),
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[ID]"),
        (r"-[a-z2-7]{12}\b", "-[SUFFIX]"),
        (r"\b(in|after) (\d+\.\d|\d+m\d+)s", "$1 [DURATION]"),
        (r"process \d+", "process [PID]"),
        (r"http://198\.18\.\d+\.\d+", "http://[FLOATING IP]"),
        (r"127\.0\.0\.1:\d+", "[HOST]"),
    ];
    filters.map(|(pattern, mark)| (Regex::new(pattern).unwrap(), mark)).into()
});

pub(crate) struct Project(TempDir);

/// A finished command. It displays as a snapshot should hold it.
pub(crate) struct Run {
    line: String,
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A command in the background, which is killed if the test ends first.
pub(crate) struct Running {
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Project {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A project whose `t.yaml` holds these sections.
    pub(crate) fn with_template(sections: &str) -> Self {
        let project = Self::new();
        project.template("t.yaml", sections);
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub(crate) fn template(&self, name: &str, sections: &str) -> &Self {
        self.write(name, format!("heat_template_version: 2021-04-16{sections}\n"))
    }

    /// Runs a script on the state's database.
    pub(crate) async fn sql(&self, script: &str) {
        let options = SqliteConnectOptions::new().filename(self.path(FOLDER).join("state.db"));
        let mut connection = options.create_if_missing(true).connect().await.unwrap();
        connection.execute(AssertSqlSafe(script.to_owned())).await.unwrap();
        connection.close().await.unwrap();
    }

    /// Sees none of the variables of whoever runs the tests.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().env("HOME", self.path("home"));
        command.env("CALOR_SANDBOX_OPTIONS", "boot=0,volume=0").env("CALOR_AUTHOR", "tester");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `line` is split at spaces. Words such as `OS_CLOUD=dev` at its start are variables.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(CALOR);
        let mut words = line.split_whitespace().peekable();
        while let Some(variable) = words.next_if(|word| word.contains('=')) {
            command.envs(variable.split_once('='));
        }
        command.args(words);
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        self.finished(line, &self.command(line).output().unwrap())
    }

    pub(crate) fn finished(&self, line: &str, output: &Output) -> Run {
        let here = self.path("").to_string_lossy().into_owned();
        let [stdout, stderr] = [&output.stdout, &output.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes).replace(&here, "[HERE]/"));
        Run { line: line.to_owned(), code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn succeed(&self, line: &str) -> Run {
        let run = self.run(line);
        assert_eq!(run.code, Some(0), "{run}");
        run
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Json {
        serde_json::from_str(&self.succeed(&format!("{line} -f json")).stdout).unwrap()
    }

    /// Runs each line in turn, for one snapshot.
    pub(crate) fn transcript(&self, lines: &[&str]) -> String {
        lines.iter().map(|line| self.run(line).to_string()).collect::<Vec<_>>().join("\n")
    }

    /// What a `plan` or `drift` lists, as in `create fleet.0`.
    #[track_caller]
    pub(crate) fn changes(&self, line: &str) -> Vec<String> {
        let report = self.json(line);
        let changes = report["changes"].as_array().unwrap().iter();
        let spell = |change: &Json| {
            ["action", "address"].map(|key| change[key].as_str().unwrap()).join(" ")
        };
        let mut changes: Vec<_> = changes.map(spell).collect();
        changes.sort();
        changes
    }

    #[track_caller]
    pub(crate) fn physical_id(&self, stack: &str, address: &str) -> String {
        self.json(&format!("show {stack} {address}"))["physical_id"].as_str().unwrap().to_owned()
    }

    /// Returns once the command has written `awaited` to stderr.
    #[track_caller]
    pub(crate) fn start(&self, line: &str, awaited: &str) -> Running {
        let mut child = self.command(line).spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let mut running = Running { child, stderr };
        running.read_until(awaited);
        running
    }
}

impl Running {
    #[track_caller]
    pub(crate) fn read_until(&mut self, awaited: &str) -> String {
        let mut heard = String::new();
        while !heard.contains(awaited) {
            assert_ne!(self.stderr.read_line(&mut heard).unwrap(), 0, "it ended after:\n{heard}");
        }
        heard
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    /// The exit status, and the rest of stderr.
    pub(crate) fn wait(mut self) -> (Option<i32>, String) {
        let mut rest = String::new();
        self.stderr.read_to_string(&mut rest).unwrap();
        (self.child.wait().unwrap().code(), rest)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filtered = |text: &str| {
            let apply = |text: String, (pattern, mark): &(Regex, &str)| {
                pattern.replace_all(&text, *mark).into_owned()
            };
            FILTERS.iter().fold(text.to_owned(), apply)
        };
        // Resources that do not wait for each other make progress in any order.
        let stderr = filtered(&self.stderr);
        let stderr: String =
            stderr.split_inclusive('\n').filter(|line| !line.starts_with("[TIME]")).collect();
        let code = self.code.map_or("none".to_owned(), |code| code.to_string());
        writeln!(formatter, "$ calor {}  (exit {code})", filtered(&self.line))?;
        for (name, text) in [("stdout", filtered(&self.stdout)), ("stderr", stderr)] {
            if !text.is_empty() {
                write!(formatter, "--- {name}\n{text}")?;
            }
        }
        Ok(())
    }
}
