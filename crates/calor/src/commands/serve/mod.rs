mod configuration;
mod heat_conf;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use calor_api::guest::Authority;
use calor_api::{Authentication, Location, Parts, Service};
use calor_engine::{Document, Store};
use calor_guests::Outbound;
use calor_openstack::{Config, Credentials};
use calor_resources::{Callback, Callbacks};
use calor_sandbox::{Account, Sandbox};
use clap::Args;
use tokio::net::TcpListener;

use self::configuration::{Configuration, LogFormat};
pub(crate) use self::heat_conf::HeatConf;
use crate::Exit;
use crate::cloud::Choice;
use crate::guests::{Reach, Who};
use crate::options::{Options, socket_address};
use crate::refusal::Refusal;
use crate::signals::Signals;
use crate::source::Compiler;
use crate::workspace::Workspace;

const USUAL_ADDRESS: &str = "127.0.0.1:8004";

#[derive(Args)]
pub(crate) struct Serve {
    /// Port 0 picks a free one [default: 127.0.0.1:8004]
    #[arg(long, value_name = "HOST:PORT", value_parser = socket_address)]
    listen: Option<SocketAddr>,
    /// The service's settings, in YAML
    #[arg(long, value_name = "FILE", env = "CALOR_CONFIG")]
    config: Option<PathBuf>,
    /// With --sandbox: once the service answers, write a clouds.yaml that names its cloud `sandbox`
    /// [default: clouds.yaml in the state folder]
    #[arg(long, value_name = "FILE")]
    clouds_file: Option<PathBuf>,
    /// Who answers for the servers [default: simulated with --sandbox, else real]
    #[arg(long, value_name = "WHO")]
    guests: Option<Who>,
    /// What servers that boot may reach beyond the sandbox [default: none]
    #[arg(long, value_name = "WHAT")]
    outbound: Option<Reach>,
}

impl Serve {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (options, mut signals) = (workspace.options, Signals::catch()?);
        let mut configuration = Configuration::load(self.config.as_deref())?;
        if let Some(name) = &configuration.trustee_cloud {
            configuration.settings.trustee = Some(trustee(options, name)?);
        }
        let listener = self.listener(&configuration, options.sandbox).await?;
        let boot = self.boot(options.sandbox)?;
        let choice = Choice::named_or_usual(options)?;
        let cloud = choice.cloud_id();
        let (mut account, engine, sandbox) = choice.reach(options, Account::Admin, boot).await?;
        // The service signs in again for each trust, and for others, with no one there to ask.
        account.person = None;
        if account.credentials.needs_person() {
            let message = format!("{account} needs someone to type or approve at each sign-in");
            let hint = "give the service a user with a `password` in its settings, and no passcode";
            return Err(Refusal::new(message).hint(hint.to_owned()));
        }

        let address = listener.local_addr()?;
        let settings = &configuration.settings;
        let scheme = if settings.tls.is_some() { "https" } else { "http" };
        let spelled = Location::to_string;
        let own = (!address.ip().is_unspecified()).then(|| format!("{scheme}://{address}"));
        let url = settings.public_url.as_ref().map(spelled).or(own);
        let told = settings.guest_url.as_ref().or(settings.public_url.as_ref()).map(spelled);
        let direct = match boot {
            Some(_) => Some(crate::embedded::expose(options, address)?),
            None => Some(address).filter(|it| told.is_none() && !it.ip().is_unspecified()),
        };
        let authority = match direct.filter(|it| settings.tls.is_none() && !it.ip().is_loopback()) {
            Some(direct) => Some(authority_at(&workspace.store, direct).await?),
            None => None,
        };
        let scheme = if authority.is_some() { "https" } else { scheme };
        let guest_url = direct.map(|direct| format!("{scheme}://{direct}")).or(told);
        let callbacks = Callbacks {
            callback: guest_url.map(Callback::Endpoint),
            trust: authority.as_ref().map(Authority::trust),
            simulated: self.guests.map_or(options.sandbox, |who| who == Who::Simulated),
            // The sandbox's port changes with each start.
            avoid_swift: options.sandbox,
            ..Callbacks::default()
        };
        if callbacks.callback.is_none() {
            let refusal = Refusal::usage(format!("guests cannot call back to {address}"));
            return Err(refusal.hint("set `public_url` to the service's URL".to_owned()));
        }
        crate::logging::start(
            configuration.log_level,
            matches!(configuration.log_format, LogFormat::Json),
        );
        workspace.store.join().await?;
        if let Some(url) = url.as_ref().filter(|_| configuration.console) {
            tracing::info!("the console is at {url}/console");
        }
        if let Some((sandbox, url)) = sandbox.as_ref().zip(url) {
            self.publish(workspace, sandbox, &url)?;
        }
        let service = Service::new(Parts {
            store: Arc::new(workspace.store.clone()),
            compiler: Arc::new(Compiler::default()),
            settings: configuration.settings,
            account,
            cloud,
            engine,
            callbacks,
        });
        let pages = configuration.console.then(|| calor_console::for_service(&service));
        let (pages, authority) = (pages.unwrap_or_default(), authority.as_ref());
        calor_api::serve_with(service, pages, authority, listener, signals.next()).await?;
        Ok(Exit::Success)
    }

    /// If servers are to boot, what they may reach.
    fn boot(&self, is_sandbox: bool) -> Result<Option<Outbound>> {
        let outbound = self.outbound.map(Outbound::from).unwrap_or_default();
        match (self.guests == Some(Who::Boot), is_sandbox) {
            (true, true) => {
                Ok(calor_guests::check(&[], outbound != Outbound::None).map(|()| Some(outbound))?)
            }
            (true, false) => Err(Refusal::usage("`--guests boot` needs `--sandbox`").into()),
            (false, _) if self.outbound.is_some() => {
                Err(Refusal::usage("`--outbound` needs `--guests boot`").into())
            }
            (false, _) => Ok(None),
        }
    }

    async fn listener(
        &self,
        configuration: &Configuration,
        is_sandbox: bool,
    ) -> Result<TcpListener> {
        let configured = socket_address(configuration.listen.as_deref().unwrap_or(USUAL_ADDRESS));
        let address = self.listen.map_or(configured, Ok).map_err(Refusal::usage)?;
        // Everyone knows the sandbox's passwords.
        let is_open = is_sandbox || configuration.settings.authentication == Authentication::None;
        if is_open && !address.ip().is_loopback() {
            let message =
                "a sandbox, or a service with no authentication, listens on loopback only";
            return Err(Refusal::usage(message).into());
        }
        if self.clouds_file.is_some() && !is_sandbox {
            return Err(
                Refusal::usage("`--clouds-file` describes a sandbox: add `--sandbox`").into()
            );
        }
        TcpListener::bind(address).await.with_context(|| format!("could not listen on {address}"))
    }

    fn publish(&self, workspace: &Workspace<'_>, sandbox: &Sandbox, url: &str) -> Result<()> {
        sandbox.add_endpoint("orchestration", "heat", &format!("{url}/v1/%(project_id)s"));
        let path = match &self.clouds_file {
            Some(path) => path.clone(),
            None => workspace.options.state_folder()?.join("clouds.yaml"),
        };
        super::sandbox::write_clouds_file(&path, sandbox)?;
        let path = path.display();
        tracing::info!("for clients: export OS_CLIENT_CONFIG_FILE={path} OS_CLOUD=sandbox");
        Ok(())
    }
}

fn trustee(options: &Options, name: &str) -> Result<Config> {
    match Choice::load(options, Some(name))? {
        Choice::Cloud(config) if matches!(config.credentials, Credentials::Password { .. }) => {
            Ok(Config { person: None, ..*config })
        }
        _ => {
            Err(Refusal::usage(format!("the `trustee_cloud`, `{name}`, must have a password"))
                .into())
        }
    }
}

/// For a service that guests call directly, and that has been given no certificate.
async fn authority_at(store: &dyn Store, address: SocketAddr) -> Result<Authority> {
    const KIND: &str = "guest_authority";
    let (documents, id) = (store.documents(), address.to_string());
    if let Some(known) = documents.get(KIND, &id).await? {
        let authority = Authority::from_value(&known.body);
        return authority.context("the key that opens the service's certificate is missing");
    }
    let mut authority = Authority::generate()?;
    authority.vouch_for(&address.ip().to_string());
    let document = Document { id, owner: "service".to_owned(), body: authority.to_value() };
    documents.put(KIND, document).await?;
    Ok(authority)
}
