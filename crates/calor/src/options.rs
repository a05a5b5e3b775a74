//! The options that every command takes.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use calor_engine::ResourceRecord;
use calor_model::Value;
use calor_project::Project;
use clap::{Args, ValueEnum};
use etcetera::BaseStrategy;

use crate::refusal::Refusal;

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Options {
    /// The cloud in clouds.yaml [default: OS_CLOUD, the OS_* variables, or the stack's own]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) os_cloud: Option<String>,

    /// The cloud's region [default: OS_REGION_NAME, the cloud's first, or the stack's own]
    #[arg(long, global = true, value_name = "NAME")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) os_region_name: Option<String>,

    /// Use the embedded sandbox cloud, kept beside the state
    #[arg(long, global = true)]
    pub(crate) sandbox: bool,

    /// How the sandbox behaves, such as boot=5s,quotas=stock,fault.503=0.1
    #[arg(long, global = true, value_name = "LIST", env = "CALOR_SANDBOX_OPTIONS")]
    pub(crate) sandbox_options: Option<String>,

    /// Give the sandbox another cloud's images, flavors, networks and so on
    #[arg(long, global = true, value_name = "FILE", env = "CALOR_SANDBOX_NAMES")]
    pub(crate) sandbox_names: Option<PathBuf>,

    /// Where stacks are recorded: a folder, or a swift://, s3:// or postgres:// URL [default: ~/.local/state/calor]
    #[arg(long, global = true, value_name = "PLACE", env = "CALOR_STATE", hide_env_values = true)]
    state: Option<std::ffi::OsString>,

    /// Queue for a stack that is busy, for up to an hour or this long
    #[arg(long, global = true, value_name = "MINUTES", env = "CALOR_WAIT_FOR_LOCK")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "60")]
    #[arg(value_parser = crate::operation::minutes)]
    pub(crate) wait_for_lock: Option<std::time::Duration>,

    /// The project file [default: the nearest calor.yaml, in this folder or above]
    #[arg(long, global = true, value_name = "FILE", env = "CALOR_PROJECT_FILE")]
    pub(crate) project_file: Option<PathBuf>,

    /// One of the project file's targets, such as prod
    #[arg(long, global = true, value_name = "TARGET", env = "CALOR_TARGET")]
    pub(crate) on: Option<String>,

    #[arg(skip)]
    pub(crate) project: Option<Arc<Project>>,

    /// What to print on stdout; markdown is for `plan` and `drift`, sarif for `validate`, and dot
    /// and mermaid for `graph`
    #[arg(short, long, global = true, value_enum, default_value_t)]
    pub(crate) format: Format,

    /// Set by `calor test`: no project file is looked for, and one that is named is adapted.
    #[arg(long, global = true, hide = true, requires = "sandbox")]
    pub(crate) for_test: bool,

    /// With `-f markdown`, it is printed when the command ends.
    #[arg(skip)]
    pub(crate) comment: crate::render::markdown::Comment,

    /// Refuse a plan that breaks one of the rules in this file
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) rules: Vec<PathBuf>,

    /// Print secret values instead of masking them
    #[arg(long, global = true)]
    pub(crate) show_secrets: bool,

    /// Log what calor decides and why: info, debug or trace
    #[arg(long, global = true, env = "CALOR_LOG", value_name = "LEVEL")]
    pub(crate) log: Option<tracing::Level>,

    /// Let a blueprint run its scripts and tasks on this machine
    #[arg(long, global = true)]
    pub(crate) allow_local_exec: bool,

    /// Go on past a blueprint's uninstall script that fails
    #[arg(long, global = true)]
    ignore_failure: bool,

    /// How often a blueprint's failing script is tried again; -1 is without end
    #[arg(
        long,
        global = true,
        value_name = "N",
        default_value_t = 60,
        allow_negative_numbers = true
    )]
    task_retries: i32,

    /// The seconds between those tries
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 15)]
    task_retry_interval: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    #[value(alias = "table", alias = "value")]
    Text,
    Json,
    Markdown,
    Sarif,
    Dot,
    Mermaid,
}

impl Options {
    /// The same, with the project file's settings wherever none is given.
    pub(crate) fn in_project(&self) -> Result<Self> {
        let Some(mut project) = crate::project::load(self)? else { return Ok(self.clone()) };
        if self.for_test {
            crate::testing::adapt(&mut project);
        }
        let mut options = self.clone();
        let state = project.state.as_ref().map(|state| state.text.clone().into());
        options.state = options.state.filter(|state| !state.is_empty()).or(state);
        options.rules.extend(project.rules.iter().map(|path| PathBuf::from(&path.text)));
        if !self.sandbox {
            options.os_cloud = options.os_cloud.or(project.cloud.clone());
            options.os_region_name = options.os_region_name.or(project.region.clone());
        }
        Ok(Self { project: Some(project.into()), ..options })
    }

    pub(crate) fn wants_json(&self) -> bool {
        self.format == Format::Json
    }

    pub(crate) fn wants_markdown(&self) -> bool {
        self.format == Format::Markdown
    }

    /// The value as it may be printed.
    pub(crate) fn shown(&self, value: &Value) -> Value {
        if self.show_secrets { value.clone() } else { value.masked() }
    }

    /// Masks the ids that are secrets, in records that are only to be printed.
    pub(crate) fn mask_ids<'a>(&self, records: impl IntoIterator<Item = &'a mut ResourceRecord>) {
        for record in records.into_iter().filter(|_| !self.show_secrets) {
            record.physical_id = record.shown_id().map(str::to_owned);
        }
    }

    /// It may hold a password.
    pub(crate) fn state_url(&self) -> Option<String> {
        let state = self.state.as_ref()?.to_string_lossy();
        state.contains("://").then(|| state.into_owned())
    }

    /// With the state on a server, the usual folder holds what belongs to this machine.
    pub(crate) fn state_folder(&self) -> Result<PathBuf> {
        match self.state.as_ref().filter(|state| !state.is_empty() && self.state_url().is_none()) {
            Some(state) => Ok(state.into()),
            None => {
                let home = etcetera::choose_base_strategy().context("set `CALOR_STATE`")?;
                Ok(home.state_dir().unwrap_or_else(|| home.data_dir()).join("calor"))
            }
        }
    }

    pub(crate) fn key_file() -> Result<PathBuf> {
        if let Some(path) = std::env::var_os("CALOR_KEY_FILE").filter(|path| !path.is_empty()) {
            return Ok(path.into());
        }
        let home = etcetera::choose_base_strategy().context("set `CALOR_KEY_FILE`")?;
        Ok(home.config_dir().join("calor").join("key"))
    }

    /// What a blueprint's operations may do from here.
    pub(crate) fn machine(&self, simulates_guests: bool) -> Result<calor_scripts::Machine> {
        Ok(calor_scripts::Machine {
            may_run_locally: self.allow_local_exec,
            ignores_failures: self.ignore_failure,
            simulates_guests,
            dialer: None,
            known_hosts: self.state_folder()?.join("known_hosts"),
            retries: self.task_retries.try_into().ok(),
            retry_interval: std::time::Duration::from_secs(self.task_retry_interval),
        })
    }

    /// The options that [`Options::machine`] reads, for another run of calor.
    pub(crate) fn script_options(&self) -> Vec<String> {
        let switches = [
            self.allow_local_exec.then(|| "--allow-local-exec".to_owned()),
            self.ignore_failure.then(|| "--ignore-failure".to_owned()),
        ];
        let retries = format!("--task-retries={}", self.task_retries);
        let interval = format!("--task-retry-interval={}", self.task_retry_interval);
        switches.into_iter().flatten().chain([retries, interval]).collect()
    }

    /// Where the embedded sandbox lasts between commands.
    pub(crate) fn sandbox_folder(&self) -> Result<PathBuf> {
        Ok(self.state_folder()?.join("sandbox"))
    }

    pub(crate) fn sandbox_options(&self) -> Result<calor_sandbox::Options> {
        let parsed = self.sandbox_options.as_deref().unwrap_or_default().parse();
        let parsed =
            parsed.map_err(|error: calor_sandbox::Error| Refusal::usage(error.to_string()));
        let names = self.sandbox_names.as_deref().map(crate::sandbox_names::read).transpose()?;
        Ok(calor_sandbox::Options { names: names.unwrap_or_default(), ..parsed? })
    }
}

/// Of a host's addresses, IPv4 comes first.
pub(crate) fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(Iterator::min);
    found.ok_or("expected an address such as 127.0.0.1:5000")
}
