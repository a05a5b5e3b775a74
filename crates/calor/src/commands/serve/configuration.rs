//! The service's settings: a YAML file, with environment variables laid over it.

use std::path::Path;

use anyhow::{Context, Result};
use calor_api::Settings;
use calor_source::File;
use serde::Deserialize;
use serde_json::{Value as Json, json};

/// `CALOR_SERVE_LIMITS__STACKS` sets `stacks` under `limits`.
const PREFIX: &str = "CALOR_SERVE_";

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
    pub settings: Settings,
}

impl Configuration {
    pub(super) fn load(path: Option<&Path>) -> Result<Self> {
        let mut all = match path {
            Some(path) => parse(&path.to_string_lossy(), &fs_err::read_to_string(path)?)?,
            None => Json::Null,
        };
        for (name, text) in std::env::vars_os() {
            let (name, text) = (name.to_string_lossy(), text.to_string_lossy());
            let Some(keys) = name.strip_prefix(PREFIX).map(str::to_lowercase) else { continue };
            *keys.split("__").fold(&mut all, entry) = parse(&name, &text)?;
        }
        let read = || {
            let log_level = take::<String>(&mut all, "log_level")?;
            anyhow::Ok(Self {
                listen: take(&mut all, "listen")?,
                console: take(&mut all, "console")?.unwrap_or(true),
                log_format: take(&mut all, "log_format")?.unwrap_or_default(),
                log_level: log_level.as_deref().unwrap_or("info").parse()?,
                settings: serde_json::from_value(all)?,
            })
        };
        read().context("the service's settings are not valid")
    }
}

fn parse(name: &str, text: &str) -> Result<Json> {
    let file = File::new(name, text);
    let document = file.document().map_err(|mistake| anyhow::anyhow!("{mistake}"))?;
    Ok(document.root.value().to_json())
}

/// Anything but a map gives way to one.
fn entry<'a>(map: &'a mut Json, key: &str) -> &'a mut Json {
    if !map.is_object() {
        *map = json!({});
    }
    &mut map[key]
}

fn take<T: serde::de::DeserializeOwned>(all: &mut Json, key: &str) -> Result<Option<T>> {
    if all.is_null() {
        *all = json!({});
    }
    let value = all.as_object_mut().and_then(|all| all.shift_remove(key)).unwrap_or_default();
    serde_json::from_value(value).with_context(|| format!("`{key}` is wrong"))
}
