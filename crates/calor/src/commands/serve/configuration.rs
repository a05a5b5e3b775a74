//! The service's settings: a YAML file, with environment variables laid over it.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use calor_api::Settings;
use calor_source::{File, Node};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

/// `CALOR_SERVE_LIMITS__STACKS` sets `stacks` under `limits`.
const PREFIX: &str = "CALOR_SERVE_";

/// The keys that are read here, and not by [`Settings`].
const OWN_KEYS: &str = "`listen`, `console`, `log_format`, `log_level`, `trustee_cloud`";

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum LogFormat {
    #[default]
    Text,
    Json,
}

pub(super) struct Configuration {
    pub listen: Option<String>,
    pub console: bool,
    pub log_format: LogFormat,
    pub log_level: tracing::Level,
    /// The entry of `clouds.yaml` for [`Settings::trustee`].
    pub trustee_cloud: Option<String>,
    pub settings: Settings,
}

/// The settings as they were given.
#[derive(Default)]
struct Given {
    all: Json,
    /// Each top key, with a line or a variable that sets something under it.
    origins: Vec<(String, String)>,
}

impl Configuration {
    pub(super) fn load(path: Option<&Path>) -> Result<Self> {
        let mut given = Given::read(path)?;
        let log_level = given.take::<String>("log_level")?;
        let log_level = log_level.as_deref().unwrap_or("info").parse();
        Ok(Self {
            listen: given.take("listen")?,
            console: given.take("console")?.unwrap_or(true),
            log_format: given.take("log_format")?.unwrap_or_default(),
            log_level: log_level.with_context(|| given.blame("log_level"))?,
            trustee_cloud: given.take("trustee_cloud")?,
            settings: given.settings()?,
        })
    }
}

impl Given {
    fn read(path: Option<&Path>) -> Result<Self> {
        let mut given = Self::default();
        if let Some(path) = path {
            let file = File::new(path.to_string_lossy(), fs_err::read_to_string(path)?);
            let root = parse(&file)?;
            given.all = root.value().to_json();
            given.origins.extend(
                root.entries()
                    .iter()
                    .filter_map(|entry| Some((entry.key.to_string(), entry.key_span.location()?))),
            );
        }
        if given.all.is_null() {
            given.all = json!({});
        }
        for (name, text) in std::env::vars_os() {
            let (name, text) = (name.to_string_lossy(), text.to_string_lossy());
            let Some(keys) = name.strip_prefix(PREFIX).map(str::to_lowercase) else { continue };
            let value = parse(&File::new(&*name, &*text))?.value().to_json();
            *keys.split("__").fold(&mut given.all, entry) = value;
            given
                .origins
                .extend(keys.split("__").next().map(|top| (top.into(), format!("`{name}`"))));
        }
        Ok(given)
    }

    fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let value = self.all.as_object_mut().and_then(|all| all.shift_remove(key));
        serde_json::from_value(value.unwrap_or_default()).with_context(|| self.blame(key))
    }

    /// What is left. Each key is first read alone, so that a mistake can be placed.
    fn settings(&self) -> Result<Settings> {
        for (key, value) in self.all.as_object().into_iter().flatten() {
            if let Err(error) = Settings::deserialize(json!({key: value})) {
                let mut problem = error.to_string();
                if problem.starts_with(&format!("unknown field `{key}`")) {
                    problem += &format!(", {OWN_KEYS}");
                }
                return Err(anyhow!(problem).context(self.blame(key)));
            }
        }
        Settings::deserialize(&self.all).context("the service's settings are not valid")
    }

    fn blame(&self, key: &str) -> String {
        let origins = self.origins.iter().filter(|(top, _)| top == key);
        let origins: Vec<_> = origins.map(|(_, origin)| origin.as_str()).collect();
        format!("the setting `{key}`, from {}, is not valid", origins.join(" and "))
    }
}

fn parse(file: &File) -> Result<&Node> {
    Ok(&file.document().map_err(|mistake| anyhow!("{mistake}"))?.root)
}

/// Anything but a map gives way to one.
fn entry<'a>(map: &'a mut Json, key: &str) -> &'a mut Json {
    if !map.is_object() {
        *map = json!({});
    }
    &mut map[key]
}
