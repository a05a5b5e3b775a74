//! Chooses a cloud and merges its settings from files, its profile, its region and variables.

use serde_json::{Map, Value};

use super::environment::File;
use super::{ConfigError, Environment, Origin, quoted};

type Settings = Map<String, Value>;

/// Variables that choose among clouds, and so do not define one.
const SELECTORS: [&str; 5] =
    ["cloud", "cloud_name", "region_name", "client_config_file", "client_secure_file"];

/// What variables may add to a cloud from a file. None of them can change the project, so
/// variables left over from another cloud cannot send work to the wrong place.
pub(super) const FILLED_FROM_VARIABLES: [&str; 12] = [
    "username",
    "password",
    "application_credential_secret",
    "token",
    "passcode",
    "access_token",
    "client_secret",
    "code",
    "interface",
    "cacert",
    "cert",
    "key",
];

pub(super) struct Cloud {
    pub(super) name: String,
    pub(super) origin: Origin,
    /// Flat: what was under `auth` is at the top, and keys are spelled with underscores.
    pub(super) settings: Settings,
    pub(super) missing_profile: Option<String>,
}

impl Cloud {
    pub(super) fn invalid(&self, problem: String) -> ConfigError {
        ConfigError::Invalid { name: self.name.clone(), origin: self.origin.clone(), problem }
    }
}

pub(super) fn cloud(environment: &Environment, chosen: Option<&str>) -> Result<Cloud, ConfigError> {
    let files = [
        environment.find("clouds", Some("OS_CLIENT_CONFIG_FILE"))?,
        environment.find("secure", Some("OS_CLIENT_SECURE_FILE"))?,
    ];
    let files: Vec<File> = files.into_iter().flatten().collect();
    let mut clouds = Map::new();
    for file in &files {
        merge(&mut clouds, section(file, "clouds")?);
    }
    let origin = Origin::Files(files.iter().map(|file| file.path.clone()).collect());

    let variables = variables(environment);
    let variables_name = environment.variable("OS_CLOUD_NAME").unwrap_or("envvars");
    let variables_define_one = variables.keys().any(|key| !SELECTORS.contains(&key.as_str()));
    let mut known: Vec<String> = clouds.keys().cloned().collect();
    let name = match (chosen.or(environment.variable("OS_CLOUD")), known.as_slice()) {
        (Some(name), _) => name.to_owned(),
        (None, _) if variables_define_one => variables_name.to_owned(),
        (None, [only]) => only.clone(),
        (None, []) => return Err(ConfigError::NoCloud),
        (None, _) => return Err(ConfigError::NotChosen { origin, known }),
    };

    let is_from_variables = variables_define_one && name == variables_name;
    let mut cloud = Cloud { name, origin, settings: Map::new(), missing_profile: None };
    let own = match clouds.get(&cloud.name) {
        Some(_) if is_from_variables => {
            let problem = "the `OS_` variables define a cloud of the same name; \
                           set `OS_CLOUD_NAME` to another";
            return Err(cloud.invalid(problem.to_owned()));
        }
        Some(Value::Object(own)) => own,
        Some(_) => return Err(cloud.invalid("its settings are not a map".to_owned())),
        None if is_from_variables => {
            cloud.origin = Origin::Variables;
            &variables
        }
        None if files.is_empty() => {
            let chosen = environment.variable("OS_CLIENT_CONFIG_FILE").map(Into::into);
            let searched = chosen.into_iter().chain(environment.search_path()).collect();
            return Err(ConfigError::NoFile { name: cloud.name, searched });
        }
        None => {
            known.extend(variables_define_one.then(|| variables_name.to_owned()));
            return Err(ConfigError::Unknown { name: cloud.name, origin: cloud.origin, known });
        }
    };

    let own = flatten(own);
    apply_profile(environment, &mut cloud, &own)?;
    cloud.settings.extend(own);
    apply_region(
        &mut cloud,
        environment.variable("OS_REGION_NAME").filter(|_| !is_from_variables),
    )?;
    for (key, value) in variables {
        if FILLED_FROM_VARIABLES.contains(&key.as_str()) {
            cloud.settings.entry(key).or_insert(value);
        }
    }
    Ok(cloud)
}

fn variables(environment: &Environment) -> Settings {
    let is_for_tests = |key: &str| ["TEST", "STD", "LOG"].iter().any(|tool| key.starts_with(tool));
    (environment.variables.iter())
        .filter_map(|(name, value)| Some((name.strip_prefix("OS_")?, value)))
        .filter(|(key, value)| !is_for_tests(key) && !value.is_empty())
        .map(|(key, value)| (key.to_lowercase(), value.as_str().into()))
        .collect()
}

fn section(file: &File, key: &str) -> Result<Settings, ConfigError> {
    match file.content.get(key) {
        Some(Value::Object(map)) => Ok(map.clone()),
        None | Some(Value::Null) => Ok(Map::new()),
        Some(_) => Err(ConfigError::File {
            path: file.path.clone(),
            problem: format!("`{key}` is not a map"),
        }),
    }
}

fn merge(base: &mut Settings, over: Settings) {
    for (key, value) in over {
        match (base.entry(key).or_insert(Value::Null), value) {
            (Value::Object(base), Value::Object(over)) => merge(base, over),
            (_, Value::Null) => {}
            (slot, value) => *slot = value,
        }
    }
}

/// What is under `auth` wins over the same key beside it. Empty settings are dropped.
fn flatten(settings: &Settings) -> Settings {
    let auth = settings.get("auth").and_then(Value::as_object).into_iter().flatten();
    (settings.iter().filter(|(key, _)| *key != "auth").chain(auth))
        .filter(|(_, value)| !value.is_null() && *value != "")
        .map(|(key, value)| (key.replace('-', "_"), value.clone()))
        .collect()
}

fn apply_profile(
    environment: &Environment,
    cloud: &mut Cloud,
    own: &Settings,
) -> Result<(), ConfigError> {
    // `cloud` is the old name of the setting. As a variable it means something else.
    let old = own.get("cloud").filter(|_| cloud.origin != Origin::Variables);
    let Some(name) = own.get("profile").or(old).and_then(Value::as_str) else { return Ok(()) };
    let profiles = match environment.find("clouds-public", None)? {
        Some(file) => section(&file, "public-clouds")?,
        None => Map::new(),
    };
    match profiles.get(name).and_then(Value::as_object) {
        Some(profile) => cloud.settings = flatten(profile),
        None => cloud.missing_profile = Some(name.to_owned()),
    }
    // A cloud's own region replaces its profile's list.
    if own.contains_key("region_name") {
        cloud.settings.remove("regions");
    }
    Ok(())
}

/// Leaves the chosen region in `region_name`, with that region's `values` laid over the rest.
fn apply_region(cloud: &mut Cloud, wanted: Option<&str>) -> Result<(), ConfigError> {
    let listed = cloud.settings.remove("regions").or_else(|| cloud.settings.remove("region_name"));
    let listed = match listed {
        Some(Value::Array(regions)) => regions,
        Some(Value::String(names)) => names.split(',').map(Value::from).collect(),
        Some(_) => return Err(cloud.invalid("`regions` is not a list".to_owned())),
        None => wanted.into_iter().map(Value::from).collect(),
    };
    let regions: Vec<(&str, &Value)> = (listed.iter())
        .map(|region| Some((region.as_str().or(region["name"].as_str())?, &region["values"])))
        .collect::<Option<_>>()
        .ok_or_else(|| cloud.invalid("an entry of `regions` has no `name`".to_owned()))?;
    match (regions.iter().find(|(name, _)| wanted.is_none_or(|wanted| wanted == *name)), wanted) {
        (Some((name, values)), _) => {
            cloud.settings.extend(values.as_object().map(flatten).unwrap_or_default());
            cloud.settings.insert("region_name".to_owned(), (*name).into());
            Ok(())
        }
        (None, Some(wanted)) => Err(cloud.invalid(format!(
            "`OS_REGION_NAME` is `{wanted}`, but its regions are {}",
            quoted(regions.iter().map(|(name, _)| name))
        ))),
        (None, None) => Ok(()),
    }
}
