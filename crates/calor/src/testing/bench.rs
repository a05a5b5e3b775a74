//! A folder in which calor runs with a home, a state, a key and a sandbox of its own.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use calor_engine::{Batch, ResourceRecord, StackRecord, Store};
use calor_store::{Keyring, SqlStore};
use tempfile::TempDir;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::{Conditions, Test};

/// All that calor sees of the environment: what it takes to find programs and to boot guests.
const PASSED_ON: [&str; 4] = ["PATH", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

/// Nothing is learned from waiting for a simulated server.
const QUICK: &str = "boot=0,volume=0";

pub(super) struct Bench {
    folder: TempDir,
    /// For every command.
    options: Vec<OsString>,
    timeout: Duration,
    pub(super) stop: CancellationToken,
}

pub(super) struct Ran {
    /// None if a signal ended it.
    pub(super) status: Option<i32>,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Bench {
    pub(super) fn new(test: &Test, conditions: &Conditions) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("calor-test-").tempdir();
        let folder = folder.context("could not make a folder for the test")?;
        let given = conditions.options;
        let quick = test.images.is_none().then_some(QUICK);
        let behaviour = [quick, given.sandbox_options.as_deref(), test.sandbox_options.as_deref()];
        let behaviour: Vec<_> =
            behaviour.into_iter().flatten().filter(|it| !it.is_empty()).collect();
        let mut options = vec![
            "--sandbox".into(),
            "--for-test".into(),
            option("state", folder.path().join("state")),
            option("sandbox-options", behaviour.join(",")),
        ];
        let names = test.sandbox_names.as_ref().or(given.sandbox_names.as_ref());
        options.extend(names.map(|names| option("sandbox-names", names)));
        options.extend(given.script_options().into_iter().map(OsString::from));
        Ok(Self { folder, options, timeout: conditions.timeout, stop: conditions.stop.clone() })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) async fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Ran> {
        let ran = self.stop.run_until_cancelled(self.run_to_end(arguments)).await;
        ran.filter(|_| !self.stop.is_cancelled()).context("it was interrupted")?
    }

    /// A stack's record and those of its resources, unless there is no such stack.
    pub(super) async fn read(
        &self,
        name: &str,
    ) -> Result<Option<(StackRecord, Vec<ResourceRecord>)>> {
        let store = self.store().await?;
        let stack = store.stacks().await?.into_iter().find(|stack| stack.key.name == name);
        let found = match stack {
            Some(stack) => Some((stack.clone(), store.resources(stack.id).await?)),
            None => None,
        };
        store.close().await;
        Ok(found)
    }

    pub(super) async fn add_images(&self, test: &Test) -> Result<()> {
        for (name, path) in test.images.iter().flatten() {
            let words = ["sandbox", "image", "add", "--", name].map(OsStr::new);
            self.run(&[&words[..], &[path.as_os_str()]].concat()).await?.succeeded()?;
        }
        Ok(())
    }

    /// Guests that have booted would outlive the folder, and their disks belong to other users.
    pub(super) async fn clear(&self, test: &Test) -> Result<()> {
        let Some(images) = &test.images else { return Ok(()) };
        let mut stacks = self.unprotect().await?;
        stacks.sort_by_key(|stack| std::cmp::Reverse(stack.created_at));
        let mut outcome = Ok(());
        for stack in stacks {
            let words = ["down", &stack.key.name, "-y", "--guests=simulated"];
            outcome = outcome.and(self.run_to_end(&words).await.and_then(Ran::succeeded));
        }
        let listed = self.run_to_end(&["sandbox", "image", "list", "-f", "json"]).await?;
        let listed: Vec<serde_json::Value> = serde_json::from_str(&listed.stdout)?;
        for name in images.keys().filter(|name| listed.iter().any(|it| it["name"] == **name)) {
            let words = ["sandbox", "image", "remove", "--", name];
            outcome = outcome.and(self.run_to_end(&words).await.and_then(Ran::succeeded));
        }
        outcome
    }

    async fn unprotect(&self) -> Result<Vec<StackRecord>> {
        let store = self.store().await?;
        let stacks = store.stacks().await?;
        for stack in &stacks {
            let unprotected = Some(StackRecord { directives: None, ..stack.clone() });
            let lease = store.lock(&stack.key, "`calor test`").await?;
            lease.commit(Batch { stack: unprotected, ..Batch::new(stack.id) }).await?;
        }
        store.close().await;
        Ok(stacks)
    }

    async fn store(&self) -> Result<SqlStore> {
        Ok(SqlStore::open(&self.path("state"), Keyring::at(self.path("key"))).await?)
    }

    async fn run_to_end(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Ran> {
        let calor = std::env::current_exe().context("could not find calor's own program")?;
        let mut command = Command::new(calor);
        command.args(&self.options).args(arguments).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| PASSED_ON.iter().any(|it| name == it)));
        command.env("HOME", self.path("home")).env("CALOR_KEY_FILE", self.path("key"));
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
        let Ok(output) = tokio::time::timeout(self.timeout, output).await else {
            bail!("it did not end in the time that `--timeout` allows");
        };
        let output = output.context("could not run calor")?;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        Ok(Ran { status: output.status.code(), stdout, stderr })
    }
}

impl Ran {
    pub(super) fn succeeded(self) -> Result<()> {
        if self.status != Some(0) {
            bail!("{}", self.errors());
        }
        Ok(())
    }

    /// Each error's message and hints. The plan before them, and the lines of files that they
    /// quote, could hold any words.
    pub(super) fn errors(&self) -> String {
        let mut is_in_error = false;
        let is_told = |line: &&str| {
            if line.starts_with(|letter: char| letter.is_alphabetic()) {
                is_in_error = line.starts_with("error");
            }
            let gutter = line.trim_start_matches(|it: char| it == ' ' || it.is_ascii_digit());
            is_in_error && !line.is_empty() && !gutter.starts_with('|')
        };
        self.stderr.lines().filter(is_told).collect::<Vec<_>>().join("\n")
    }
}

/// As one word, so that no value can pass for an option.
pub(super) fn option(name: &str, value: impl AsRef<OsStr>) -> OsString {
    [format!("--{name}=").as_ref(), value.as_ref()].into_iter().collect()
}
