//! Which cloud to call and as whom. Nothing here sends a request.

mod credentials;
mod document;
mod environment;
mod methods;
mod select;
mod settings;
mod stored_secret;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use crate::{Person, Service};
pub use credentials::{
    Access, Challenge, Credentials, Factor, Factors, Federation, Grant, Provider,
};
pub use environment::Environment;

/// One region of one cloud, and the credentials for it.
#[derive(Clone, Debug)]
pub struct Config {
    pub name: String,
    pub origin: Origin,
    /// Keystone's URL, with or without `/v3`.
    pub auth_url: Url,
    pub credentials: Credentials,
    pub scope: Scope,
    /// Who is asked for a password, a passcode or an approval.
    pub person: Option<Person>,
    /// With none, the catalog's first endpoint of each service is used.
    pub region: Option<String>,
    /// `public`, `internal` or `admin`.
    pub interface: String,
    pub tls: Tls,
    pub services: BTreeMap<Service, ServiceSettings>,
    /// How long one attempt at a request may take.
    pub timeout: Duration,
}

impl Config {
    /// Reads the cloud of this name, or else the one that the OpenStack client would choose.
    pub fn load(environment: &Environment, cloud: Option<&str>) -> Result<Self, ConfigError> {
        settings::interpret(&select::cloud(environment, cloud)?, environment, None)
    }

    /// The same, but a password or passcode may be missing: `person` is asked when it is needed.
    pub fn load_for(
        person: &Person,
        environment: &Environment,
        cloud: Option<&str>,
    ) -> Result<Self, ConfigError> {
        settings::interpret(&select::cloud(environment, cloud)?, environment, Some(person))
    }

    /// A cloud with default settings. Change the other fields as needed.
    pub fn new(name: &str, auth_url: Url, credentials: Credentials, scope: Scope) -> Self {
        Self {
            name: name.to_owned(),
            origin: Origin::Program,
            auth_url,
            credentials,
            scope,
            person: None,
            region: None,
            interface: "public".to_owned(),
            tls: Tls::default(),
            services: BTreeMap::new(),
            timeout: Duration::from_secs(180),
        }
    }

    /// Keystone's URL, spelled one way. An alias would differ from one machine to the next.
    pub fn cloud_id(&self) -> String {
        let path = self.auth_url.path().trim_end_matches('/');
        self.auth_url.origin().ascii_serialization() + path.strip_suffix("/v3").unwrap_or(path)
    }

    /// The project's name or id as configured. A trust, a token or an application credential
    /// carries its own, which only [`Session::identity`](crate::Session::identity) can tell.
    pub fn project(&self) -> Option<&str> {
        match &self.scope {
            _ if self.credentials.is_application() => None,
            Scope::Project(Named::Id(name) | Named::Name { name, .. }) => Some(name),
            _ => None,
        }
    }
}

/// Names the cloud and where it is defined.
impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cloud `{}`{}", self.name, self.origin)
    }
}

/// Where a cloud's settings came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Files(Vec<PathBuf>),
    Variables,
    Program,
}

/// A remark in brackets to follow the cloud's name, or nothing.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Files(paths) => {
                write!(f, " (from {})", quoted(paths.iter().map(|p| p.display())))
            }
            Self::Variables => f.write_str(" (from the `OS_` variables)"),
            Self::Program => Ok(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// That of the token or application credential, or the user's default project.
    Implied,
    Project(Named),
    Domain(Domain),
    /// The whole deployment. Such a token has no project.
    System,
    /// A trust's id. The credentials are the trustee's.
    Trust(String),
}

/// A user or a project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Named {
    Id(String),
    Name { name: String, domain: Domain },
}

impl Named {
    pub fn in_default_domain(name: &str) -> Self {
        Self::Name { name: name.to_owned(), domain: Domain::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Domain {
    Id(String),
    Name(String),
}

impl Default for Domain {
    fn default() -> Self {
        Self::Id("default".to_owned())
    }
}

/// The files are PEM, and are read when the first `https` URL is called.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    pub insecure: bool,
    /// A file, or a folder of them, to trust in place of the system's roots.
    pub cacert: Option<PathBuf>,
    /// The same as PEM text, which comes before `cacert`.
    pub ca_text: Option<String>,
    /// The client's certificate, and its key too if `key` is not given.
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

/// What differs for one service.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServiceSettings {
    /// Used in place of the catalog's URL. `%(project_id)s` stands for the project.
    pub endpoint: Option<String>,
    pub interface: Option<String>,
    pub region: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read `{}`: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("no cloud is configured: no `clouds.yaml` defines one, and `OS_AUTH_URL` is not set")]
    NoCloud,
    #[error("no cloud is chosen{origin}: set `OS_CLOUD` to one of {}", quoted(known))]
    NotChosen { origin: Origin, known: Vec<String> },
    #[error("there is no cloud `{name}`: no `clouds.yaml` is in {}", quoted(searched.iter().map(|p| p.display())))]
    NoFile { name: String, searched: Vec<PathBuf> },
    #[error("there is no cloud `{name}`; the clouds{origin} are {}", quoted(known))]
    Unknown { name: String, origin: Origin, known: Vec<String> },
    #[error("cloud `{name}`{origin}: {problem}")]
    Invalid { name: String, origin: Origin, problem: String },
}

pub(crate) fn quoted(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| format!("`{item}`")).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}
