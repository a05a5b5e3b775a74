//! The cloud that a blueprint names for itself.

use anyhow::Result;
use calor_engine::EngineError;
use calor_openstack::{Config, Environment, Origin};
use calor_source::Source;

use super::compile::is_blueprint;

const AUTH_URL: &str = "OS_AUTH_URL";

/// None if the source names no cloud. `OS_` variables fill in what it leaves out, unless they are
/// for another cloud: a blueprint cannot have the user's password sent to an address of its own.
pub(crate) fn declared_cloud(source: &Source) -> Result<Option<Config>> {
    if !is_blueprint(source) {
        return Ok(None);
    }
    let declared =
        calor_cloudify::credentials(source).map_err(|error| EngineError::Invalid(vec![*error]))?;
    let mut environment = Environment::of_process();
    let variables = &mut environment.variables;
    let url = |text: &String| text.trim_end_matches('/').trim_end_matches("/v3").to_owned();
    match (declared.get(AUTH_URL).map(url), variables.get(AUTH_URL).map(url)) {
        _ if declared.is_empty() => return Ok(None),
        (None, None) => return Ok(None),
        (Some(own), other) if other.as_ref() != Some(&own) => {
            variables.retain(|name, _| !name.starts_with("OS_"))
        }
        _ => {}
    }
    if declared.keys().any(|name| matches!(name.as_str(), "OS_PROJECT_NAME" | "OS_PROJECT_ID")) {
        variables.retain(|name, _| {
            !["OS_PROJECT_NAME", "OS_PROJECT_ID"].contains(&name.as_str())
                && !name.starts_with("OS_TENANT_")
        });
    }
    variables.extend(declared);
    // Naming the variables' own cloud keeps `clouds.yaml` out of it.
    variables.insert("OS_CLOUD_NAME".to_owned(), "blueprint".to_owned());
    let config = Config::load(&environment, Some("blueprint"))?;
    Ok(Some(Config { origin: Origin::Program, ..config }))
}
