//! Turns one cloud's merged settings into a [`Config`].

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::select::{Cloud, FILLED_FROM_VARIABLES};
use super::{Config, ConfigError, Domain, Environment, Named, Origin, Scope, ServiceSettings, Tls};
use crate::{Person, Service};

pub(super) fn interpret(
    cloud: &Cloud,
    environment: &Environment,
    person: Option<&Person>,
) -> Result<Config, ConfigError> {
    let reader = Reader { cloud, environment, can_ask: person.is_some() };
    let config = reader.config().map_err(|problem| cloud.invalid(problem))?;
    Ok(Config { person: person.cloned(), ..config })
}

pub(super) struct Reader<'a> {
    pub(super) cloud: &'a Cloud,
    environment: &'a Environment,
    pub(super) can_ask: bool,
}

/// What is wrong, in words that never quote a secret.
pub(super) type Problem = String;

impl Reader<'_> {
    fn config(&self) -> Result<Config, Problem> {
        let cloud = self.cloud;
        let mut config =
            Config::new(&cloud.name, self.auth_url()?, self.credentials()?, self.scope()?);
        config.origin = cloud.origin.clone();
        config.region = self.text(&["region_name"])?;
        config.interface = self.interface("")?.unwrap_or(config.interface);
        config.timeout = self.timeout()?.unwrap_or(config.timeout);
        config.tls = self.tls()?;
        for service in Service::ALL {
            let settings = self.service(service)?;
            if settings != ServiceSettings::default() {
                config.services.insert(service, settings);
            }
        }
        Ok(config)
    }

    fn auth_url(&self) -> Result<Url, Problem> {
        let text =
            self.required(&["auth_url"]).map_err(|problem| match &self.cloud.missing_profile {
                Some(name) => {
                    format!("{problem}, and no `clouds-public.yaml` has its profile `{name}`")
                }
                None => problem,
            })?;
        self.url("auth_url", &self.expand(text))
    }

    pub(super) fn user(&self) -> Result<Named, Problem> {
        match self.text(&["user_id"])? {
            Some(id) => Ok(Named::Id(id)),
            None => self.within_domain("user_", self.required(&["username", "user_name"])?),
        }
    }

    fn scope(&self) -> Result<Scope, Problem> {
        let (narrower, key) = (self.narrower_scope()?, self.spelled("system_scope"));
        match self.text(&["system_scope"])?.as_deref() {
            None => Ok(narrower),
            Some("all") if narrower == Scope::Implied => Ok(Scope::System),
            Some("all") => Err(format!("{key} is set, and so is a project, a domain or a trust")),
            Some(other) => Err(format!("{key} is `{other}`, not `all`")),
        }
    }

    fn narrower_scope(&self) -> Result<Scope, Problem> {
        Ok(if let Some(id) = self.text(&["trust_id"])? {
            Scope::Trust(id)
        } else if let Some(id) = self.text(&["project_id", "tenant_id"])? {
            Scope::Project(Named::Id(id))
        } else if let Some(name) = self.text(&["project_name", "tenant_name"])? {
            Scope::Project(self.within_domain("project_", name)?)
        } else {
            self.domain("")?.map_or(Scope::Implied, Scope::Domain)
        })
    }

    fn within_domain(&self, prefix: &str, name: String) -> Result<Named, Problem> {
        let domain = (self.domain(prefix)?.or(self.domain("")?).or(self.domain("default_")?))
            .or(self.text(&["default_domain"])?.map(Domain::Id));
        Ok(Named::Name { name, domain: domain.unwrap_or_default() })
    }

    fn domain(&self, prefix: &str) -> Result<Option<Domain>, Problem> {
        let id = self.text(&[&format!("{prefix}domain_id")])?.map(Domain::Id);
        Ok(id.or(self.text(&[&format!("{prefix}domain_name")])?.map(Domain::Name)))
    }

    fn interface(&self, prefix: &str) -> Result<Option<String>, Problem> {
        let text =
            self.text(&[&format!("{prefix}endpoint_type"), &format!("{prefix}interface")])?;
        Ok(text.map(|text| text.trim_end_matches("URL").to_owned()))
    }

    fn timeout(&self) -> Result<Option<Duration>, Problem> {
        let Some(text) = self.text(&["api_timeout", "timeout"])? else { return Ok(None) };
        let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
        let seconds = seconds.ok_or_else(|| {
            format!("{} is `{text}`, not a number of seconds", self.spelled("api_timeout"))
        })?;
        Ok(Some(Duration::from_secs_f64(seconds)))
    }

    fn tls(&self) -> Result<Tls, Problem> {
        let path =
            |key| self.text(&[key]).map(|text| text.map(|text| self.environment.path(&text)));
        let (verify, bundle) = match self.flag("verify") {
            Ok(verify) => (verify, None),
            Err(problem) => match path("verify")?.filter(|path| path.exists()) {
                Some(bundle) => (None, Some(bundle)),
                None => return Err(format!("{problem}, and there is no such file")),
            },
        };
        Ok(Tls {
            insecure: self.flag("insecure")? == Some(true) || verify == Some(false),
            cacert: path("cacert")?.or(bundle),
            ca_text: None,
            cert: path("cert")?,
            key: path("key")?,
        })
    }

    fn service(&self, service: Service) -> Result<ServiceSettings, Problem> {
        let mut settings = ServiceSettings::default();
        for name in service.catalog_types().iter().rev() {
            let prefix = format!("{}_", name.replace('-', "_"));
            let key = format!("{prefix}endpoint_override");
            if let Some(text) = self.text(&[&key, &format!("{prefix}endpoint")])? {
                let endpoint = self.expand(text);
                self.url(&key, &endpoint)?;
                settings.endpoint = Some(endpoint);
            }
            settings.interface = self.interface(&prefix)?.or(settings.interface);
            settings.region = self.text(&[&format!("{prefix}region_name")])?.or(settings.region);
        }
        Ok(settings)
    }

    /// Fills in `{region_name}` and its like, which profiles use in URLs.
    fn expand(&self, text: String) -> String {
        ["region_name", "project_id", "project_name"].iter().fold(text, |text, key| {
            match self.cloud.settings.get(*key).and_then(Value::as_str) {
                Some(value) => text.replace(&format!("{{{key}}}"), value),
                None => text,
            }
        })
    }

    pub(super) fn url(&self, key: &str, text: &str) -> Result<Url, Problem> {
        crate::catalog::parse_url(text)
            .ok_or_else(|| format!("{} is not an `http` or `https` URL", self.spelled(key)))
    }

    fn flag(&self, key: &str) -> Result<Option<bool>, Problem> {
        let Some(text) = self.text(&[key])? else { return Ok(None) };
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(Some(true)),
            "false" | "no" | "off" | "0" => Ok(Some(false)),
            _ => Err(format!("{} is `{text}`, not `true` or `false`", self.spelled(key))),
        }
    }

    pub(super) fn required(&self, keys: &[&str]) -> Result<String, Problem> {
        let usual = keys.first().copied().unwrap_or_default();
        let may_be_variable =
            self.cloud.origin != Origin::Variables && FILLED_FROM_VARIABLES.contains(&usual);
        self.text(keys)?.ok_or_else(|| match may_be_variable {
            true => format!("`{usual}` is not set, and nor is `OS_{}`", usual.to_uppercase()),
            false => format!("{} is not set", self.spelled(usual)),
        })
    }

    /// The first of these settings that is present.
    pub(super) fn text(&self, keys: &[&str]) -> Result<Option<String>, Problem> {
        match keys.iter().find_map(|key| self.cloud.settings.get_key_value(*key)) {
            None => Ok(None),
            Some((_, Value::String(text))) => Ok(Some(text.clone())),
            Some((key, Value::Array(_) | Value::Object(_))) => {
                Err(format!("`{key}` is a list or a map; put it in quotes if it is text"))
            }
            Some((_, scalar)) => Ok(Some(scalar.to_string())),
        }
    }

    pub(super) fn spelled(&self, key: &str) -> String {
        match self.cloud.origin {
            Origin::Variables => format!("`OS_{}`", key.to_uppercase()),
            _ => format!("`{key}`"),
        }
    }
}
