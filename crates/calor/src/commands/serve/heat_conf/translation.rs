//! Which of calor's settings each of Heat's options is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use calor_api::{Policy, Settings};
use calor_model::{limits, python};
use calor_source::File;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::ini::Ini;

/// Each with calor's name for it, and what stands for no limit.
const LIMITS: [(&str, &str, usize); 6] = [
    ("max_resources_per_stack", "resources", limits::RESOURCES),
    ("max_stacks_per_tenant", "stacks", MANY),
    ("max_snapshots_per_stack", "snapshots", MANY),
    ("max_software_configs_per_tenant", "software", MANY),
    ("max_events_per_stack", "events", MANY),
    ("max_json_body_size", "body_bytes", MANY),
];
const MANY: usize = 1_000_000_000;

/// Each with the property that it is the default of, and the types that have that.
const PROPERTY_DEFAULTS: [(&str, &str, &[&str]); 3] = [
    ("default_user_data_format", "user_data_format", &["OS::Nova::Server"]),
    (
        "default_software_config_transport",
        "software_config_transport",
        &["OS::Nova::Server", "OS::Heat::DeployedServer"],
    ),
    (
        "default_deployment_signal_transport",
        "signal_transport",
        &[
            "OS::Heat::SoftwareDeployment",
            "OS::Heat::SoftwareDeploymentGroup",
            "OS::Heat::StructuredDeployment",
            "OS::Heat::StructuredDeploymentGroup",
        ],
    ),
];

const AUTH: [&str; 12] = [
    "auth_url",
    "username",
    "user_id",
    "password",
    "user_domain_id",
    "user_domain_name",
    "project_id",
    "project_name",
    "project_domain_id",
    "project_domain_name",
    "application_credential_id",
    "application_credential_secret",
];

pub(super) struct Translation {
    pub settings: Json,
    pub clouds: Json,
    /// What is not carried over, and why. It has no option's value.
    pub notes: Vec<String>,
    pub ini: Ini,
    /// Where `heat.conf` lies.
    folder: PathBuf,
}

impl Translation {
    pub(super) fn of(ini: Ini, folder: &Path) -> Result<Self> {
        let (settings, clouds, folder) = (json!({}), json!({}), folder.to_owned());
        let mut translation = Self { settings, clouds, notes: Vec::new(), ini, folder };
        translation.addresses()?;
        translation.limits()?;
        translation.defaults();
        translation.policy()?;
        translation.users();
        Ok(translation)
    }

    fn addresses(&mut self) -> Result<()> {
        let host = self.ini.take("heat_api", "bind_host").unwrap_or_else(|| "0.0.0.0".into());
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let port = self.number("heat_api", "bind_port")?.unwrap_or(8004);
        self.settings["listen"] = format!("{host}:{port}").into();
        let [certificate, key] = ["cert_file", "key_file"].map(|it| self.ini.take("heat_api", it));
        if certificate.is_some() || key.is_some() {
            self.set("tls", json!({"certificate": certificate, "key": key}));
        }
        self.notes.push("set `public_url`, which Heat has only in Keystone's catalog".to_owned());
        if self.flag("debug") {
            self.settings["log_level"] = "debug".into();
        }
        if self.flag("use_json") {
            self.settings["log_format"] = "json".into();
        }
        Ok(())
    }

    fn limits(&mut self) -> Result<()> {
        let mut limits = Map::new();
        for (option, name, none) in LIMITS {
            let limit = self.number("DEFAULT", option)?.map(usize::try_from);
            let limit = limit.map(|it| it.ok().filter(|it| *it > 0 || name != "events"));
            limits.extend(limit.map(|limit| (name.to_owned(), limit.unwrap_or(none).into())));
        }
        self.set("limits", limits.into());
        if let Some(seconds) = self.number("DEFAULT", "stack_action_timeout")? {
            self.set("default_timeout_minutes", seconds.unsigned_abs().div_ceil(60).into());
        }
        if let Some(seconds) = self.number("keystone_authtoken", "token_cache_time")? {
            self.set("token_cache_seconds", seconds.max(0).into());
        }
        if let Some(tags) = self.ini.take("DEFAULT", "hidden_stack_tags") {
            self.set("hidden_tags", tags.split(',').map(str::trim).collect());
        }
        Ok(())
    }

    fn defaults(&mut self) {
        let mut defaults = json!({});
        for (option, property, types) in PROPERTY_DEFAULTS {
            let Some(value) = self.ini.take("DEFAULT", option) else { continue };
            types.iter().for_each(|name| defaults[name][property] = value.as_str().into());
        }
        self.set("property_defaults", defaults);
        let templates = self.path("DEFAULT", "template_dir", "templates");
        if let Some(environments) = self.path("DEFAULT", "environment_dir", "environment.d") {
            let mut folders = json!({"environments": environments});
            templates.into_iter().for_each(|templates| folders["templates"] = json!(templates));
            self.set("global_environment", folders);
        }
    }

    /// A rule that is lost may have denied something, so each is named.
    fn policy(&mut self) -> Result<()> {
        let mut rules = BTreeMap::new();
        let usual =
            ["policy.yaml", "policy.json"].into_iter().find(|it| self.folder.join(it).exists());
        let mut paths =
            Vec::from_iter(self.path("oslo_policy", "policy_file", usual.unwrap_or("policy.yaml")));
        if let Some(folder) = self.path("oslo_policy", "policy_dirs", "policy.d") {
            let listed = fs_err::read_dir(folder)?.map(|entry| Ok(entry?.path()));
            paths.extend(listed.collect::<Result<std::collections::BTreeSet<_>>>()?);
        }
        for path in paths {
            let file = File::new(path.to_string_lossy(), fs_err::read_to_string(&path)?);
            let root = &file.document().map_err(|mistake| anyhow!("{mistake}"))?.root;
            for (name, rule) in root.value().entries() {
                let problem = match rule.as_str() {
                    Some(text) => Policy::problem_with(name, text),
                    None => Some("it is no text".to_owned()),
                };
                match problem {
                    Some(problem) => {
                        self.notes.push(format!("the rule `{name}` is left out: {problem}"))
                    }
                    None => drop(rules.insert(name.to_string(), rule.to_json())),
                }
            }
        }
        if !self.flag("enable_stack_abandon") {
            rules.extend(
                ["stacks:abandon", "stacks:export"].map(|name| (name.to_owned(), "!".into())),
            );
        }
        if !self.flag("enable_stack_adopt") {
            self.notes.push("calor lets members adopt stacks, which this Heat does not".to_owned());
        }
        let policy = json!(rules);
        Policy::deserialize(&policy).context("Heat's policy cannot be carried over")?;
        self.set("policy", policy);
        Ok(())
    }

    fn users(&mut self) {
        let mut shared = json!({});
        let ini = &mut self.ini;
        let interface = ini.take("clients", "endpoint_type").map(|it| it.replace("URL", ""));
        let region = ini.take("DEFAULT", "region_name_for_services");
        let authority = ini.take("clients", "ca_file").or(ini.take("keystone_authtoken", "cafile"));
        for (key, value) in
            [("interface", interface), ("region_name", region), ("cacert", authority)]
        {
            value.into_iter().for_each(|value| shared[key] = value.into());
        }
        let [own, trustee] = ["keystone_authtoken", "trustee"].map(|section| {
            ini.take(section, "auth_type");
            let given = AUTH
                .iter()
                .filter_map(|key| Some(((*key).to_owned(), ini.take(section, key)?.into())));
            given.collect::<Map<_, _>>()
        });
        let is_same = ["username", "user_id"].iter().all(|key| own.get(*key) == trustee.get(*key));
        if !(is_same || trustee.is_empty()) {
            self.settings["trustee_cloud"] = "calor-trustee".into();
            self.add_cloud("calor-trustee", &shared, trustee);
        }
        self.add_cloud("calor", &shared, own);
    }

    fn add_cloud(&mut self, name: &str, shared: &Json, auth: Map<String, Json>) {
        let is_application = auth.contains_key("application_credential_secret");
        if !(auth.contains_key("auth_url") && (is_application || auth.contains_key("password"))) {
            self.notes.push(format!("complete the `auth` of `{name}` in clouds.yaml"));
        }
        let cloud = &mut self.clouds["clouds"][name];
        *cloud = shared.clone();
        cloud["auth"] = auth.into();
        if is_application {
            cloud["auth_type"] = "v3applicationcredential".into();
        }
    }

    /// Only what the service would start with is set.
    fn set(&mut self, key: &str, value: Json) {
        match Settings::deserialize(json!({key: value})) {
            _ if value == json!({}) => {}
            Ok(_) => self.settings[key] = value,
            Err(error) => self.notes.push(format!("`{key}` is left out: {error}")),
        }
    }

    /// What the option names, or else `usual` beside `heat.conf` if that is there.
    fn path(&mut self, section: &str, option: &str, usual: &str) -> Option<PathBuf> {
        let given = self.ini.take(section, option).map(|given| self.folder.join(given));
        let path = given.clone().unwrap_or_else(|| self.folder.join(usual));
        if given.is_some() && !path.exists() {
            self.notes
                .push(format!("`{option}` is left out: there is no `{}` here", path.display()));
        }
        path.exists().then_some(path)
    }

    fn number(&mut self, section: &str, option: &str) -> Result<Option<i64>> {
        let number = self.ini.take(section, option).map(|text| text.parse()).transpose();
        number.with_context(|| format!("`{option}` in `[{section}]` is not a whole number"))
    }

    fn flag(&mut self, option: &str) -> bool {
        let given = self.ini.take("DEFAULT", option).unwrap_or_default().to_lowercase();
        ["yes", "on", "1"].contains(&given.as_str()) || python::boolean(&given.into()) == Some(true)
    }
}
