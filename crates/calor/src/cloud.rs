//! Which cloud a stack belongs to, and how to reach it again.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use calor_engine::{Catalog, Settings, StackKey, StackRecord};
use calor_guests::Outbound;
use calor_model::Value;
use calor_openstack::{Config, Credentials, Domain, Environment, Named, Origin, Scope, Session};
use calor_resources::{Callbacks, Resources};
use calor_sandbox::{Account, Sandbox};
use calor_scripts::{Dialer, Machine, Scripts};
use serde::{Deserialize, Serialize};

use crate::embedded;
use crate::options::Options;
use crate::person::USER;
use crate::refusal::Refusal;

/// The embedded sandbox's port changes with each command, so its keys hold this instead of a URL.
const SANDBOX: &str = "sandbox";
const SANDBOX_REGION: &str = "RegionOne";

/// The entry of [`StackRecord::settings`] that holds a [`Route`].
const SETTING: &str = "cloud";
/// The entry that holds the project's name, where the key has only an id or a credential.
const PROJECT_NAME: &str = "project_name";

/// A stack's key, and the way to its cloud. The stack need not exist.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StackLocation {
    pub(crate) key: StackKey,
    route: Route,
    /// For people, where the key does not have it.
    #[serde(default)]
    project_name: Option<String>,
}

/// It holds no credential.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "via", rename_all = "snake_case")]
enum Route {
    Sandbox,
    /// An entry of `clouds.yaml`. The files are that one and then `secure.yaml`.
    Files {
        name: String,
        files: Vec<PathBuf>,
    },
    /// The settings of the blueprint's own nodes.
    Blueprint,
    #[default]
    Variables,
}

/// A cloud that was asked for, or that the configuration leads to.
pub(crate) enum Choice {
    Sandbox { region: String },
    Cloud(Box<Config>),
}

/// A cloud, ready for requests. None has been sent.
pub(crate) struct Connection {
    pub(crate) catalog: Arc<dyn Catalog>,
    pub(crate) settings: Settings,
    pub(crate) session: Session,
    pub(crate) sandbox: Option<Sandbox>,
}

impl Choice {
    /// Whether a cloud is named in a way that overrides a blueprint's own.
    pub(crate) fn is_explicit(options: &Options) -> bool {
        options.sandbox || options.os_cloud.is_some() || is_set("OS_CLOUD")
    }

    /// The cloud that options or variables name, if they name one.
    pub(crate) fn named(options: &Options) -> Result<Option<Self>> {
        match (options.sandbox, options.os_cloud.as_deref()) {
            (true, Some(_)) => {
                Err(Refusal::usage("give either `--sandbox` or `--os-cloud`, not both").into())
            }
            (true, None) => {
                let region = options.os_region_name.as_deref().unwrap_or(SANDBOX_REGION);
                Ok(Some(Self::Sandbox { region: region.to_owned() }))
            }
            (false, None) if !is_set("OS_CLOUD") && !is_set("OS_AUTH_URL") => Ok(None),
            (false, name) => Self::load(options, name).map(Some),
        }
    }

    /// The cloud that options or variables name, or else the one that the OpenStack client would use.
    pub(crate) fn named_or_usual(options: &Options) -> Result<Self> {
        Self::named(options)?.map_or_else(|| Self::load(options, None), Ok)
    }

    /// With no name, the cloud that the OpenStack client would use.
    pub(crate) fn load(options: &Options, name: Option<&str>) -> Result<Self> {
        let environment = Environment::of_process();
        let variable = environment.variables.get("OS_REGION_NAME").cloned();
        let variable = variable.filter(|region| !region.is_empty());
        let config = match options.os_region_name.clone().or(variable) {
            Some(region) => load_in(environment, name, &region)?,
            None => Config::load_for(&USER, &environment, name)?,
        };
        Ok(Self::Cloud(config.into()))
    }

    /// An entry of `clouds.yaml`, whichever cloud and region the `OS_` variables choose for stacks.
    pub(crate) fn entry(name: &str, region: Option<&str>) -> Result<Self> {
        let mut environment = Environment::of_process();
        environment.variables.remove("OS_REGION_NAME");
        Ok(Self::Cloud(Box::new(match region {
            Some(region) => load_in(environment, Some(name), region)?,
            None => Config::load_for(&USER, &environment, Some(name))?,
        })))
    }

    /// The cloud that a blueprint declares, in the region that is asked for.
    pub(crate) fn declared(options: &Options, config: Config) -> Self {
        let other = options.os_region_name.as_ref().filter(|it| config.region.as_ref() != Some(it));
        Self::Cloud(Box::new(match other {
            Some(region) => config.in_region(region),
            None => config,
        }))
    }

    /// Where a new stack of this name would be. Only a bare token, which does not say whose it
    /// is, costs a request.
    pub(crate) async fn location(&self, name: &str) -> Result<StackLocation> {
        let name = name.to_owned();
        let config = match self {
            Self::Cloud(config) => config,
            Self::Sandbox { region } => {
                let [cloud, region, project] = [SANDBOX, region, SANDBOX].map(String::from);
                let key = StackKey { cloud, region, project, name };
                return Ok(StackLocation { key, route: Route::Sandbox, project_name: None });
            }
        };
        if config.scope == Scope::System {
            let message = format!("{config} has a system scope, but a stack belongs to a project");
            let hint = "name a project in place of `system_scope`".to_owned();
            return Err(Refusal::new(message).hint(hint));
        }
        let project = match configured_project(config) {
            Some(project) => project,
            None => self.project_id().await?,
        };
        let region = config.region.clone().unwrap_or_default();
        let route = match &config.origin {
            Origin::Files(files) => {
                Route::Files { name: config.name.clone(), files: files.clone() }
            }
            Origin::Program => Route::Blueprint,
            Origin::Variables => Route::Variables,
        };
        Ok(StackLocation {
            key: StackKey { cloud: config.cloud_id(), region, project, name },
            route,
            project_name: None,
        })
    }

    /// The one of `namesakes` that is in this cloud and project, or else a new place.
    ///
    /// A project can be given by name, by id or by a credential. Keystone is asked only when a
    /// stack's project is spelled otherwise and may be the same.
    pub(crate) async fn find(
        &self,
        name: &str,
        namesakes: &[StackRecord],
    ) -> Result<StackLocation> {
        let location = self.location(name).await?;
        let near = || namesakes.iter().filter(|stack| location.shares_region(stack));
        let mut found = near().find(|stack| location.shares_project(stack));
        if found.is_none() && near().next().is_some() {
            let project_id = self.project_id().await?;
            found = near().find(|stack| stack.project_id == project_id);
        }
        Ok(StackLocation {
            key: found.map_or(&location.key, |stack| &stack.key).clone(),
            project_name: found.and_then(|stack| StackLocation::of(stack).project_name),
            ..location
        })
    }

    pub(crate) async fn connect(
        self,
        options: &Options,
        callbacks: Callbacks,
        boot: Option<Outbound>,
    ) -> Result<Connection> {
        let (config, settings, sandbox) = self.reach(options, Account::Member, boot).await?;
        let host = sandbox.as_ref().and_then(Sandbox::host).filter(|_| boot.is_some()).cloned();
        let dialer =
            host.map(|host| Dialer(Arc::new(move |address, servers| host.dial(address, servers))));
        let machine = Machine { dialer, ..options.machine(callbacks.simulated)? };
        let session = Session::new(config);
        let resources = Arc::new(Resources::with_callbacks(session.clone(), callbacks));
        Ok(Connection {
            catalog: Arc::new(Scripts::new(resources, machine)),
            settings,
            session,
            sandbox,
        })
    }

    /// Starts the sandbox if that is the cloud, to be used as `account`. With `boot`, its new servers boot.
    pub(crate) async fn reach(
        self,
        options: &Options,
        account: Account,
        boot: Option<Outbound>,
    ) -> Result<(Config, Settings, Option<Sandbox>)> {
        Ok(match self {
            Self::Cloud(config) => (*config, Settings::default(), None),
            Self::Sandbox { region } => {
                let behaviour =
                    embedded::behaviour(options, Some(options.sandbox_folder()?), boot)?;
                let late_request_window = behaviour.late_by + Duration::from_millis(500);
                let sandbox = Sandbox::start(behaviour).await?;
                let settings = Settings { late_request_window, ..Settings::default() };
                (sandbox_config(&sandbox, account)?.in_region(&region), settings, Some(sandbox))
            }
        })
    }

    /// What stands for the cloud in its stacks' keys.
    pub(crate) fn cloud_id(&self) -> String {
        match self {
            Self::Sandbox { .. } => SANDBOX.to_owned(),
            Self::Cloud(config) => config.cloud_id(),
        }
    }

    pub(crate) async fn project_id(&self) -> Result<String> {
        match self {
            Self::Sandbox { .. } => Ok(Account::Member.project_id().to_owned()),
            Self::Cloud(config) => Ok(Session::new((**config).clone()).project_id().await?),
        }
    }
}

impl StackLocation {
    pub(crate) fn of(stack: &StackRecord) -> Self {
        let route = match stack.damaged && stack.key.cloud == SANDBOX {
            true => Route::Sandbox,
            false => serde_json::from_value(stack.settings[SETTING].to_json()).unwrap_or_default(),
        };
        let project_name = stack.settings[PROJECT_NAME].as_str().map(str::to_owned);
        Self { key: stack.key.clone(), route, project_name }
    }

    /// The same place, with its project's name if `session` has learned that. Keystone is asked
    /// only when there is nothing better to show than a credential or a trust.
    pub(crate) async fn named_by(self, session: &Session) -> Self {
        let identity = match session.known_identity() {
            None if self.project_name.is_none() && session.config().project().is_none() => {
                session.identity().await.ok()
            }
            known => known,
        };
        let Some(name) = identity.and_then(|identity| identity.project_name) else { return self };
        let is_in_key = self.key.project.strip_suffix(&name).is_some_and(|domain| {
            domain.is_empty() || (domain.ends_with('/') && !domain.contains(':'))
        });
        Self { project_name: (!is_in_key && !self.is_sandbox()).then_some(name), ..self }
    }

    /// The project as people know it.
    pub(crate) fn project(&self) -> &str {
        self.project_name.as_ref().unwrap_or(&self.key.project)
    }

    pub(crate) fn in_region(self, region: &str) -> Self {
        Self { key: StackKey { region: region.to_owned(), ..self.key }, ..self }
    }

    /// The stack's settings, with the way here among them.
    pub(crate) fn settings(&self, stack: Option<&StackRecord>) -> Result<Value> {
        let settings = stack.map_or(Value::NULL, |stack| stack.settings.clone());
        let settings = match &self.project_name {
            Some(name) => settings.with(PROJECT_NAME, name.as_str()),
            None => settings,
        };
        Ok(settings.with(SETTING, serde_json::to_value(&self.route)?))
    }

    /// The cloud as it was last reached, from whatever folder the command now runs in.
    pub(crate) fn recall(&self) -> Result<Choice> {
        let (name, files) = match &self.route {
            Route::Sandbox => return Ok(Choice::Sandbox { region: self.key.region.clone() }),
            Route::Files { name, files } => (name, files),
            Route::Variables | Route::Blueprint => {
                let message = format!("there are no credentials for {self}");
                let hint = "set the `OS_` variables, or name the cloud with `--os-cloud`";
                return Err(Refusal::new(message).hint(hint.to_owned()));
            }
        };
        let mut environment = Environment::of_process();
        for (variable, file) in ["OS_CLIENT_CONFIG_FILE", "OS_CLIENT_SECURE_FILE"].iter().zip(files)
        {
            let file = file.to_string_lossy().into_owned();
            environment.variables.entry((*variable).to_owned()).or_insert(file);
        }
        Ok(Choice::Cloud(load_in(environment, Some(name), &self.key.region)?.into()))
    }

    /// Whether the stack is known, with no request, to be in the same cloud, region and project.
    pub(crate) fn holds(&self, stack: &StackRecord) -> bool {
        let is_same_entry = !matches!(self.route, Route::Variables | Route::Blueprint)
            && self.route == Self::of(stack).route;
        self.shares_region(stack) && (self.shares_project(stack) || is_same_entry)
    }

    /// Whether the stack would be here, had another region been asked for and nothing else.
    pub(crate) fn differs_only_in_region(&self, stack: &StackRecord) -> bool {
        self.key.cloud == stack.key.cloud
            && self.route == Self::of(stack).route
            && self.shares_project(stack)
            && !self.shares_region(stack)
    }

    pub(crate) fn is_sandbox(&self) -> bool {
        self.route == Route::Sandbox
    }

    /// Whether the credentials come from the stack's blueprint.
    pub(crate) fn is_declared(&self) -> bool {
        self.route == Route::Blueprint
    }

    /// The name that the user knows the cloud by.
    pub(crate) fn cloud_name(&self) -> &str {
        match &self.route {
            Route::Files { name, .. } => name,
            Route::Sandbox | Route::Variables | Route::Blueprint => &self.key.cloud,
        }
    }

    /// What to add to a command to choose this cloud.
    fn selector(&self) -> String {
        match &self.route {
            Route::Sandbox => "`--sandbox`".to_owned(),
            Route::Files { name, .. } => format!("`--os-cloud {name}`"),
            Route::Variables | Route::Blueprint => "its `OS_` variables".to_owned(),
        }
    }

    /// The same for a stack that the cloud alone would not pick out among these places.
    pub(crate) fn selector_among(&self, others: &[Self]) -> String {
        let StackKey { cloud, region, .. } = &self.key;
        let is_rival = |other: &Self| other.key.cloud == *cloud && other.key.region != *region;
        match !region.is_empty() && others.iter().any(is_rival) {
            true => format!("{} and `--os-region-name {region}`", self.selector()),
            false => self.selector(),
        }
    }

    /// A stack that was made with no region named is also in the one that it turned out to be.
    pub(crate) fn shares_region(&self, stack: &StackRecord) -> bool {
        self.key.cloud == stack.key.cloud
            && [&*stack.key.region, stack.region()].contains(&&*self.key.region)
    }

    pub(crate) fn shares_project(&self, stack: &StackRecord) -> bool {
        [&stack.key.project, &stack.project_id].contains(&&self.key.project)
    }
}

impl fmt::Display for StackLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (StackKey { cloud, region, .. }, project) = (&self.key, self.project());
        match &self.route {
            Route::Sandbox if region == SANDBOX_REGION => {
                return write!(formatter, "the sandbox cloud, project `{project}`");
            }
            Route::Sandbox => write!(formatter, "the sandbox cloud")?,
            Route::Files { name, .. } => write!(formatter, "cloud `{name}` ({cloud})")?,
            Route::Blueprint => write!(formatter, "the blueprint's own cloud {cloud}")?,
            Route::Variables => write!(formatter, "cloud {cloud}")?,
        }
        if !region.is_empty() {
            write!(formatter, ", region `{region}`")?;
        }
        write!(formatter, ", project `{project}`")
    }
}

fn configured_project(config: &Config) -> Option<String> {
    Some(match (config.credentials.principal(), &config.scope) {
        (Credentials::Application { id, .. }, _) => format!("credential:{id}"),
        (Credentials::NamedApplication { user, name, .. }, _) => {
            format!("credential:{}/{name}", spelled(user))
        }
        (_, Scope::Project(project)) => spelled(project),
        (_, Scope::Trust(id)) => format!("trust:{id}"),
        (Credentials::Password { user, .. }, _) => format!("user:{}", spelled(user)),
        (Credentials::Factors(factors), _) => format!("user:{}", spelled(&factors.user)),
        (Credentials::Token(_) | Credentials::Federated(_), _) => return None,
    })
}

fn spelled(named: &Named) -> String {
    match named {
        Named::Id(id) => id.clone(),
        Named::Name { name, domain: Domain::Id(domain) | Domain::Name(domain) } => {
            let is_default = domain.eq_ignore_ascii_case("default");
            if is_default { name.clone() } else { format!("{domain}/{name}") }
        }
    }
}

fn sandbox_config(sandbox: &Sandbox, account: Account) -> Result<Config> {
    let account = sandbox.credentials(account);
    let user = Named::in_default_domain(&account.username);
    let credentials = Credentials::Password { user, password: account.password.into() };
    let scope = Scope::Project(Named::Id(account.project_id));
    Ok(Config::new(SANDBOX, account.auth_url.parse()?, credentials, scope))
}

/// A region that the cloud's entry lists has that entry's settings. Any other is the catalog's.
fn load_in(mut environment: Environment, name: Option<&str>, region: &str) -> Result<Config> {
    environment.variables.insert("OS_REGION_NAME".to_owned(), region.to_owned());
    Ok(Config::load_for(&USER, &environment, name).or_else(|_| {
        environment.variables.remove("OS_REGION_NAME");
        Config::load_for(&USER, &environment, name).map(|config| config.in_region(region))
    })?)
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}
