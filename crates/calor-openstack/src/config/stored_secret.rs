//! A credential in the form that Heat keeps in Barbican: `{"auth_type": …, "auth": {…}}`.

use serde_json::{Map, Value};

use super::select::Cloud;
use super::{Config, ConfigError, Environment, Origin, settings};

/// The settings that name a file.
const FILES: [&str; 4] = ["verify", "cacert", "cert", "key"];

impl Config {
    /// Whoever wrote the text may be a stranger to this machine, so it says only where to sign in
    /// and as whom: no file or variable is read for it. What is wrong is told without quoting it.
    pub fn of_credential(text: &[u8]) -> Result<Self, String> {
        let given: Value = serde_json::from_slice(text).map_err(|_| "it is not JSON")?;
        let (Some(kind), Some(auth)) = (given["auth_type"].as_str(), given["auth"].as_object())
        else {
            return Err("it is not a map with `auth_type` and `auth`".to_owned());
        };
        let set = auth.iter().filter(|(_, value)| !value.is_null() && *value != "");
        let mut settings: Map<_, _> =
            set.map(|(key, value)| (key.replace('-', "_"), value.clone())).collect();
        settings.retain(|key, _| !FILES.contains(&key.as_str()));
        settings.insert("auth_type".to_owned(), kind.into());
        let cloud =
            Cloud { name: String::new(), origin: Origin::Program, settings, missing_profile: None };
        match settings::interpret(&cloud, &Environment::default(), None) {
            Ok(read) => {
                let name = read.cloud_id();
                Ok(Self::new(&name, read.auth_url, read.credentials, read.scope))
            }
            Err(ConfigError::Invalid { problem, .. }) => Err(problem),
            Err(other) => Err(other.to_string()),
        }
    }
}
