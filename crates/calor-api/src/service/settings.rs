//! What an operator can set. `docs/service.md` explains each.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use calor_engine::Budget;
use serde::Deserialize;
use url::Url;

use super::{GlobalEnvironment, Policy, PropertyDefaults};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where clients and guests reach the service.
    pub public_url: Option<Location>,
    /// Where guests reach it, if not there.
    pub guest_url: Option<Location>,
    pub authentication: Authentication,
    pub tls: Option<Tls>,
    /// Roles that may change a project's stacks, besides `admin`.
    pub member_roles: Vec<String>,
    /// The id of the one project in which the role `admin` reaches into all others.
    pub admin_project: Option<String>,
    pub policy: Policy,
    /// Whom trusts are made out to, if not the service's own user.
    #[serde(skip)]
    pub trustee: Option<calor_openstack::Config>,
    pub token_cache_seconds: u64,
    /// What a `template_url` may begin with.
    pub allowed_urls: Vec<Location>,
    /// Stacks with one of these tags are listed only on request.
    pub hidden_tags: Vec<String>,
    pub global_environment: GlobalEnvironment,
    pub property_defaults: PropertyDefaults,
    pub default_timeout_minutes: u32,
    pub keep_deleted_days: u32,
    pub drain_seconds: u64,
    pub limits: Limits,
    /// By the project's id. What is not given is as in `limits`.
    pub project_limits: BTreeMap<String, Limits>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Authentication {
    #[default]
    Keystone,
    /// Every caller acts as the service's own user.
    None,
}

/// An HTTP or HTTPS URL. It is shown with no final slash.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Location(pub(crate) Url);

/// Paths of PEM files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// For each project.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub body_bytes: Option<usize>,
    pub stacks: Option<usize>,
    /// Those in progress at once, over all replicas.
    pub operations: Option<usize>,
    /// For each stack.
    pub snapshots: Option<usize>,
    /// Configs, and again deployments, that belong to no stack.
    pub software: Option<usize>,
    /// How many of a stack's events outlast the start of its next operation.
    pub events: Option<NonZeroU32>,
    /// These three are each stack's [`Budget`].
    pub resources: Option<usize>,
    pub memory_bytes: Option<usize>,
    pub work_steps: Option<usize>,
    /// What its plans and operations may hold at once in one replica.
    pub shared_memory_bytes: Option<usize>,
}

impl Settings {
    pub fn body_limit(&self, project_id: &str) -> usize {
        self.limit(project_id, |limits| limits.body_bytes).unwrap_or(16 << 20)
    }

    pub(crate) fn stack_limit(&self, project_id: &str) -> usize {
        self.limit(project_id, |limits| limits.stacks).unwrap_or(1000)
    }

    pub(crate) fn operation_limit(&self, project_id: &str) -> usize {
        self.limit(project_id, |limits| limits.operations).unwrap_or(250)
    }

    pub(crate) fn snapshot_limit(&self, project_id: &str) -> usize {
        self.limit(project_id, |limits| limits.snapshots).unwrap_or(32)
    }

    pub(crate) fn software_limit(&self, project_id: &str) -> usize {
        self.limit(project_id, |limits| limits.software).unwrap_or(4096)
    }

    pub(crate) fn event_limit(&self, project_id: &str) -> NonZeroU32 {
        const USUAL: NonZeroU32 = NonZeroU32::new(10_000).expect("it is not zero");
        self.limit(project_id, |limits| limits.events).unwrap_or(USUAL)
    }

    pub(crate) fn budget(&self, project_id: &str) -> Budget {
        let usual = Budget::default();
        Budget {
            resources: self.limit(project_id, |limits| limits.resources).unwrap_or(50_000),
            memory: self.limit(project_id, |limits| limits.memory_bytes).unwrap_or(128 << 20),
            steps: self.limit(project_id, |limits| limits.work_steps).unwrap_or(usual.steps),
            pool: None,
        }
    }

    pub(crate) fn pool_limit(&self, project_id: &str) -> usize {
        self.limit(project_id, |limits| limits.shared_memory_bytes).unwrap_or(384 << 20)
    }

    fn limit<T>(&self, project_id: &str, pick: fn(&Limits) -> Option<T>) -> Option<T> {
        self.project_limits.get(project_id).and_then(pick).or(pick(&self.limits))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            public_url: None,
            guest_url: None,
            authentication: Authentication::Keystone,
            tls: None,
            member_roles: ["member", "_member_", "heat_stack_owner"].map(String::from).into(),
            admin_project: None,
            policy: Policy::default(),
            trustee: None,
            token_cache_seconds: 60,
            allowed_urls: Vec::new(),
            hidden_tags: Vec::new(),
            global_environment: GlobalEnvironment::default(),
            property_defaults: PropertyDefaults::default(),
            default_timeout_minutes: 60,
            keep_deleted_days: 7,
            drain_seconds: 20,
            limits: Limits::default(),
            project_limits: BTreeMap::new(),
        }
    }
}

impl TryFrom<String> for Location {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("expected a URL that begins with `http://` or `https://`")
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0.as_str().trim_end_matches('/'))
    }
}
