//! The variables and folders in which configuration is sought.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{ConfigError, document};

/// What a process knows of its surroundings, as a value.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    pub working_directory: PathBuf,
    /// Where the machine's own configuration is: `/etc`.
    pub system_directory: PathBuf,
}

pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) content: Map<String, Value>,
}

impl Environment {
    pub fn of_process() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let working_directory = std::env::current_dir().unwrap_or_default();
        Self { variables, working_directory, system_directory: "/etc".into() }
    }

    /// An empty variable counts as unset.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Expands `~` and makes the path absolute.
    pub(super) fn path(&self, text: &str) -> PathBuf {
        match (text.strip_prefix("~/"), self.variable("HOME")) {
            (Some(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.working_directory.join(text),
        }
    }

    pub(super) fn search_path(&self) -> Vec<PathBuf> {
        let home = self.variable("HOME").map(Path::new);
        let user = if cfg!(target_os = "macos") {
            home.map(|home| home.join("Library/Application Support"))
        } else {
            let chosen = self.variable("XDG_CONFIG_HOME").map(PathBuf::from);
            chosen.or_else(|| home.map(|home| home.join(".config")))
        };
        let real_home = self.variable("SNAP_REAL_HOME").map(Path::new).or(home);
        let site: Vec<_> = match self.variable("XDG_CONFIG_DIRS") {
            Some(folders) => std::env::split_paths(folders).collect(),
            None => vec![self.system_directory.join("xdg")],
        };
        let parents = (user.into_iter())
            .chain(real_home.map(|home| home.join(".config")))
            .chain(site)
            .chain([self.system_directory.clone()]);
        let mut folders = vec![self.working_directory.clone()];
        folders.extend(parents.map(|parent| parent.join("openstack")));
        folders.dedup();
        folders
    }

    /// The first readable file of this stem, starting with the one that `variable` names.
    pub(super) fn find(
        &self,
        stem: &str,
        variable: Option<&str>,
    ) -> Result<Option<File>, ConfigError> {
        let chosen = variable.and_then(|name| self.variable(name)).map(|text| self.path(text));
        let usual = self.search_path().into_iter().flat_map(|folder| {
            ["yaml", "yml", "json"].map(|suffix| folder.join(format!("{stem}.{suffix}")))
        });
        for path in chosen.into_iter().chain(usual) {
            let parsed = match std::fs::read_to_string(&path) {
                Ok(text) if path.extension().is_some_and(|s| s == "json") => document::json(&text),
                Ok(text) => document::yaml(&text),
                Err(error) => match error.kind() {
                    ErrorKind::NotFound
                    | ErrorKind::NotADirectory
                    | ErrorKind::PermissionDenied => {
                        continue;
                    }
                    _ => Err(error.to_string()),
                },
            };
            return match parsed {
                Ok(content) => Ok(Some(File { path, content })),
                Err(problem) => Err(ConfigError::File { path, problem }),
            };
        }
        Ok(None)
    }
}
