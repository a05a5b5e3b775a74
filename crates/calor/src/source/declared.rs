//! The cloud that a blueprint names for itself.

use anyhow::Result;
use calor_engine::EngineError;
use calor_openstack::{Config, Environment, Origin};
use calor_source::Source;

use super::compile::is_blueprint;
use crate::refusal::Refusal;

const AUTH_URL: &str = "OS_AUTH_URL";

/// The other settings that decide who can read a password or a token.
const EXPOSING: [&str; 4] =
    ["OS_COMPUTE_ENDPOINT_OVERRIDE", "OS_NETWORK_ENDPOINT_OVERRIDE", "OS_INSECURE", "OS_CACERT"];

/// None if the source names no cloud. `OS_` variables fill in what it leaves out, unless they are
/// for another cloud: a blueprint cannot have the user's credentials sent to an address of its own.
pub(crate) fn declared_cloud(source: &Source) -> Result<Option<Config>> {
    if !is_blueprint(source) {
        return Ok(None);
    }
    let declared =
        calor_cloudify::credentials(source).map_err(|error| EngineError::Invalid(vec![*error]))?;
    let mut environment = Environment::of_process();
    let variables = &mut environment.variables;
    let url = |text: &String| text.trim_end_matches('/').trim_end_matches("/v3").to_owned();
    let exposing = EXPOSING.into_iter().find(|name| {
        let allowed = variables.get(*name);
        declared
            .get(*name)
            .is_some_and(|own| !allowed.is_some_and(|it| it.eq_ignore_ascii_case(own)))
    });
    let stands_alone = exposing.is_some() && declared.contains_key("OS_PASSWORD");
    match (declared.get(AUTH_URL).map(url), variables.get(AUTH_URL).map(url)) {
        _ if declared.is_empty() => return Ok(None),
        (None, None) => return Ok(None),
        (Some(own), other) if other.as_ref() != Some(&own) || stands_alone => {
            variables.retain(|name, _| !name.starts_with("OS_"))
        }
        _ => exposing.map_or(Ok(()), |name| Err(exposure(name)))?,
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

fn exposure(variable: &str) -> anyhow::Error {
    let message = format!("the blueprint would use your credentials with its own `{variable}`");
    let hint = "set that variable to the same value to allow it, or name a cloud with `--os-cloud`";
    Refusal::new(message).hint(hint.to_owned())
}
