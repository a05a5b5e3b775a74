//! A guest that is a folder. Its only programs are the shell's and those that a test installs.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::engine::Engine;

pub(crate) struct Guest {
    pub(crate) engine: Engine,
    folder: TempDir,
}

/// Killed when dropped, as by a power cut.
pub(crate) struct Running(Child);

impl Guest {
    pub(crate) fn new() -> Self {
        let guest = Self::without_boot_data();
        guest.write("var/lib/heat-cfntools/cfn-init-data", &boot_data(&guest.engine).to_string());
        guest
    }

    pub(crate) fn without_boot_data() -> Self {
        Self { engine: Engine::start(), folder: TempDir::new().unwrap() }
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        self.anonymous(&fs::read_to_string(self.path(path)).unwrap())
    }

    /// `install` makes the copy: a file that any thread here has open cannot be executed.
    pub(crate) fn install(&self, path: &str, script: &str) {
        self.write("draft", &format!("#!/bin/sh\n{script}\n"));
        let mut install = Command::new("install");
        assert!(
            install
                .arg("-D")
                .args(["draft", path].map(|p| self.path(p)))
                .status()
                .unwrap()
                .success()
        );
    }

    /// Whether the agent succeeded, and its log.
    pub(crate) fn once(&self, arguments: &[&str]) -> (bool, String) {
        let output = self.command().arg("--once").args(arguments).output().unwrap();
        (output.status.success(), self.anonymous(&String::from_utf8_lossy(&output.stderr)))
    }

    pub(crate) fn boot(&self) -> Running {
        Running(self.command().arg("--interval=0.02").stderr(Stdio::null()).spawn().unwrap())
    }

    /// Runs one deployment, and gives its signal.
    pub(crate) fn deploy(&self, entry: Value) -> Value {
        let id = format!("run{}", self.engine.state().signals.len());
        self.engine.publish(&id, entry);
        let (succeeded, log) = self.once(&[]);
        assert!(succeeded, "{log}");
        serde_json::from_str(&self.anonymous(&self.engine.signal(&id).to_string())).unwrap()
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_calor-agent"));
        command.arg("--root").arg(self.folder.path()).env_clear().env("PATH", self.path("bin"));
        command.env("HEAT_CONFIG_HOOKS", self.path("preferred"));
        command
    }

    fn anonymous(&self, text: &str) -> String {
        text.replace(self.folder.path().canonicalize().unwrap().to_str().unwrap(), "ROOT")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

pub(crate) fn boot_data(engine: &Engine) -> Value {
    json!({"os-collect-config": {"request": {"metadata_url": engine.url()}}, "deployments": []})
}

pub(crate) fn script(text: &str) -> Value {
    let text = format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{text}\n");
    json!({"group": "script", "config": text, "outputs": [{"name": "result"}, {"name": "unsent"}]})
}

pub(crate) fn signal(status: i64, stdout: &str, stderr: &str) -> Value {
    json!({"deploy_status_code": status, "deploy_stdout": stdout, "deploy_stderr": stderr})
}
