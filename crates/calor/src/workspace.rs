//! The state, and finding a stack in it by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use calor_engine::{Engine, Lease, Phase, Plan, Request, StackRecord, Store, StoreError};
use calor_model::{Address, Hook, did_you_mean};
use calor_openstack::{Credentials, Session};
use calor_resources::Resources;
use calor_scripts::Scripts;
use calor_source::Source;
use calor_store::SqlStore;

use crate::author::{self, Signing};
use crate::cloud::{Choice, Connection, StackLocation};
use crate::guests::Setup;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::source::{Compiler, SourceOptions, declared_cloud};
use crate::terminal::{self, PLAIN};
use crate::{embedded, queue, render};

pub(crate) struct Workspace<'a> {
    pub(crate) options: &'a Options,
    pub(crate) store: SqlStore,
    /// One for the whole command, so that a pipe is read once.
    pub(crate) disk: Arc<calor_source::Disk>,
    /// The embedded sandbox, if it keeps the state.
    _sandbox: Option<calor_sandbox::Sandbox>,
}

/// An engine for one stack's cloud.
pub(crate) struct Connected {
    pub(crate) engine: Engine,
    connection: Connection,
}

/// A stack's record, and whether anything is working on it.
pub(crate) struct Observed {
    pub(crate) stack: StackRecord,
    pub(crate) holder: Option<String>,
}

impl<'a> Workspace<'a> {
    pub(crate) async fn open(options: &'a Options) -> Result<Self> {
        let (store, sandbox) = crate::state::open(options).await?;
        if let names @ [_, ..] = &store.stacks_awaiting_key().await?[..] {
            render::diagnostics::warn(format!(
                "upgrading {} takes the state's key. Until `CALOR_KEY_FILE` names it, they only seem damaged",
                render::some_of(names)
            ));
        }
        Ok(Self { options, disk: crate::source::disk()?.into(), store, _sandbox: sandbox })
    }

    /// Where the stack of this name is, or would be made.
    pub(crate) async fn location(
        &self,
        name: &str,
        source: &SourceOptions,
    ) -> Result<StackLocation> {
        if !Choice::is_explicit(self.options)
            && self.namesakes(name).await?.is_empty()
            && let Some(config) = source.declared_cloud(&self.disk)?
        {
            return Choice::declared(self.options, config).location(name).await;
        }
        match self.locate(name).await? {
            Some(location) => Ok(location),
            None => Choice::load(self.options, None)?.location(name).await,
        }
    }

    /// The stack that the name and the cloud options pick out, if there is one.
    pub(crate) async fn find(&self, name: &str) -> Result<Option<(StackLocation, StackRecord)>> {
        let Some(location) = self.locate(name).await? else { return Ok(None) };
        Ok(self.store.stack(&location.key).await?.map(|stack| (location, stack)))
    }

    pub(crate) async fn existing(&self, name: &str) -> Result<(StackLocation, StackRecord)> {
        if let Some(found) = self.find(name).await? {
            return Ok(found);
        }
        let stacks = self.store.stacks().await?;
        let namesake = stacks.iter().find(|stack| stack.key.name == name).map(StackLocation::of);
        let chosen = Vec::from_iter(self.locate(name).await?);
        Err(match namesake {
            Some(other) => Refusal::new(format!("there is no stack `{name}` in the chosen cloud"))
                .hint(format!(
                    "there is one in {other}: choose it with {}",
                    other.selector_among(&chosen)
                )),
            None => Refusal::new(format!("there is no stack `{name}`"))
                .hint(did_you_mean(name, stacks.iter().map(|stack| &stack.key.name))),
        })
    }

    /// Refuses to make a second stack where the first was probably meant, in another region.
    pub(crate) async fn refuse_twin(&self, location: &StackLocation) -> Result<()> {
        let (name, namesakes) = (&location.key.name, self.namesakes(&location.key.name).await?);
        let is_new = namesakes.iter().all(|stack| stack.key != location.key);
        let Some(twin) = namesakes.iter().find(|it| is_new && location.differs_only_in_region(it))
        else {
            return Ok(());
        };
        let choose = match twin.region() {
            "" => "name no region".to_owned(),
            region => format!("give `--os-region-name {region}`"),
        };
        let twin = StackLocation::of(twin);
        Err(Refusal::new(format!("stack `{name}` is in {twin}, but this is {location}")).hint(
            format!("{choose} to work on it, or add `--allow-twin` to build a second stack here"),
        ))
    }

    /// The stacks of this name, in any cloud.
    pub(crate) async fn namesakes(&self, name: &str) -> Result<Vec<StackRecord>> {
        let mut stacks = self.store.stacks().await?;
        stacks.retain(|stack| stack.key.name == name);
        Ok(stacks)
    }

    /// `command` is what a second comer is told. Its arguments are left out, as they may be secret.
    pub(crate) async fn lock(
        &self,
        location: &StackLocation,
        command: &str,
    ) -> Result<Box<dyn Lease>> {
        let (process, time) = (std::process::id(), render::time(jiff::Timestamp::now()));
        let whose = self.options.state_url().map(|_| format!(" of {}", author::name()));
        let whose = whose.unwrap_or_default();
        let holder = format!("`calor {command}`{whose} (process {process}, started {time})");
        let (store, key) = (&self.store, &location.key);
        let tell =
            |it: &str| terminal::say(PLAIN, format_args!("Waiting for {it} on `{}`", key.name));
        let lease = match self.options.wait_for_lock {
            Some(patience) => queue::lock(store, key, &holder, patience, tell).await?,
            None => store.lock(key, &holder).await?,
        };
        Ok(match command {
            // The revisions that it brings have their authors.
            "state import" => lease,
            _ => Box::new(Signing::new(lease, self.disk.clone())),
        })
    }

    /// For work that involves no guests.
    pub(crate) async fn connect(
        &self,
        location: &StackLocation,
        compiler: Compiler,
    ) -> Result<Connected> {
        self.connect_with(location, compiler, &Setup::default()).await
    }

    /// It can read records and templates, but no cloud.
    pub(crate) fn offline_engine(&self) -> Result<Engine> {
        let machine = self.options.machine(true)?;
        Ok(Engine {
            store: Arc::new(self.store.clone()),
            compiler: Arc::new(Compiler::default()),
            catalog: Arc::new(Scripts::new(Arc::new(Resources::offline()), machine)),
            settings: calor_engine::Settings::default(),
        })
    }

    /// Also gives the engine that can apply the plan. One that breaks a rule is refused here.
    pub(crate) async fn plan(
        &self,
        location: &StackLocation,
        mut request: Request,
        compiler: Compiler,
        guests: &Setup,
    ) -> Result<(Connected, Plan)> {
        crate::project::guard(self.options, location, &mut request);
        let rules = crate::rules::Rules::read(&self.disk, &self.options.rules)?;
        let connected = self.connect_with(location, compiler, guests).await?;
        let mut plan = connected.engine.plan(&location.key, request).await?;
        if let Some((outbound, sandbox)) = guests.boot().zip(connected.connection.sandbox.as_ref())
        {
            embedded::require_bootable(self.options, sandbox, &plan, outbound)?;
        }
        if plan.source.is_some() {
            guests.require_booting(&location.key.name)?;
            guests.warn_of_stranded(&self.store, location, &mut plan).await?;
        }
        crate::state::require_spared(self.options, &self.store, &plan).await?;
        rules.enforce(self.options, location, &mut plan, &*connected.engine.catalog)?;
        Ok((connected, plan))
    }

    /// Refuses an alias that has come to mean another cloud or project than the stack's.
    pub(crate) async fn connect_with(
        &self,
        location: &StackLocation,
        compiler: Compiler,
        guests: &Setup,
    ) -> Result<Connected> {
        let stack = self.store.stack(&location.key).await?;
        let declared = match (compiler.source(), &stack) {
            _ if !location.is_declared() || Choice::is_explicit(self.options) => None,
            (Some(source), _) => declared_cloud(source)?,
            (None, Some(stack)) => match self.store.source(stack.id, stack.revision).await? {
                Some(text) => declared_cloud(&Source::from_stored(&text)?)?,
                None => None,
            },
            (None, None) => None,
        };
        let choice = match declared {
            Some(config) => Choice::declared(self.options, config),
            None => match Choice::named(self.options)? {
                Some(choice) => choice,
                // The way to a stack's cloud is lost with its record.
                None => location.recall().or_else(|error| {
                    stack.iter().try_for_each(StackRecord::require_sound)?;
                    Err(error)
                })?,
            },
        };
        let reached = choice.find(&location.key.name, stack.as_slice()).await?;
        if reached.key != location.key {
            let name = &location.key.name;
            let message = format!("stack `{name}` belongs to {location}, but this is {reached}");
            return Err(Refusal::new(message).hint("name its cloud with `--os-cloud`".to_owned()));
        }
        let connection =
            choice.connect(self.options, guests.callbacks(location), guests.boot()).await?;
        let engine = Engine {
            store: Arc::new(self.store.clone()),
            compiler: Arc::new(compiler),
            catalog: connection.catalog.clone(),
            settings: connection.settings.clone(),
        };
        Ok(Connected { engine, connection })
    }

    pub(crate) async fn observe(&self, stack: StackRecord) -> Result<Observed> {
        let holder = self.store.holder(&stack.key).await?;
        let observed = Observed { stack, holder };
        if !observed.is_interrupted() {
            return Ok(observed);
        }
        // The operation may have ended well between the two looks.
        let latest = self.store.stack(&observed.stack.key).await?;
        Ok(Observed { stack: latest.unwrap_or(observed.stack), holder: None })
    }

    /// The source that the stack is at, or is heading for.
    pub(crate) async fn stored_source(&self, stack: &StackRecord) -> Result<Source> {
        self.require_key(stack).await?;
        let text = self.store.source(stack.id, stack.revision).await?;
        let missing = || Refusal::new(format!("stack `{}` has no template", stack.key.name));
        Ok(Source::from_stored(&text.ok_or_else(missing)?)?)
    }

    /// Sealed values compare unequal to everything, so a plan made without the key would be false.
    pub(crate) async fn require_key(&self, stack: &StackRecord) -> Result<()> {
        match self.store.source(stack.id, stack.revision).await {
            Ok(Some(_)) => Ok(()),
            Ok(None) | Err(StoreError::Damaged { .. }) => Ok(self.store.require_key().await?),
            Err(error) => Err(error.into()),
        }
    }

    /// None if no cloud is named and no stack has the name.
    async fn locate(&self, name: &str) -> Result<Option<StackLocation>> {
        let namesakes = self.namesakes(name).await?;
        let region = self.options.os_region_name.as_deref();
        let is_in_region = |stack: &&StackRecord| region.is_none_or(|it| it == stack.region());
        if let [only] = &namesakes[..]
            && is_in_region(&only)
            && StackLocation::of(only).is_declared()
            && !Choice::is_explicit(self.options)
        {
            return Ok(Some(StackLocation::of(only)));
        }
        if let Some(choice) = Choice::named(self.options)? {
            return choice.find(name, &namesakes).await.map(Some);
        }
        let mut found: Vec<_> =
            namesakes.iter().filter(is_in_region).map(StackLocation::of).collect();
        if let (Some(region), true) = (region, found.is_empty()) {
            // No cloud is named, so it is that of the stacks, if they agree on one.
            found = namesakes.iter().map(|it| StackLocation::of(it).in_region(region)).collect();
            found.dedup_by(|later, first| later.key == first.key);
        }
        if found.len() < 2 {
            return Ok(found.pop());
        }
        let choice = |at: &StackLocation| format!("{} for {at}", at.selector_among(&found));
        let choices: Vec<_> = found.iter().map(choice).collect();
        let message = format!("there are {} stacks named `{name}`", namesakes.len());
        Err(Refusal::new(message).hint(format!("choose one:\n{}", choices.join("\n"))))
    }
}

impl Connected {
    pub(crate) fn session(&self) -> &Session {
        &self.connection.session
    }

    /// Spends a code while it is fresh, and asks for what is missing before anything changes.
    pub(crate) async fn sign_in_early(&self) -> Result<()> {
        let session = &self.connection.session;
        if let Credentials::Factors(_) | Credentials::Federated(_) = session.config().credentials {
            session.identity().await?;
        }
        Ok(())
    }

    /// `location` as headings should show it, and the stack remember it.
    pub(crate) async fn name(&self, location: StackLocation) -> StackLocation {
        location.named_by(&self.connection.session).await
    }
}

impl Observed {
    /// Its process died in the middle of an operation.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.stack.status.phase == Phase::InProgress && self.holder.is_none()
    }
}

/// The resources that the stack's unfinished operation has paused, and at which hooks.
pub(crate) fn paused(stack: &StackRecord) -> BTreeMap<Address, Hook> {
    stack.unfinished().iter().flat_map(|operation| operation.paused.iter().cloned()).collect()
}
