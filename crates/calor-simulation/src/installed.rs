//! Histories of software on servers. Each deployment installs one package, and its `DELETE` removes
//! that package whoever installed it last. So a wrong order shows on a guest's disk.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use calor_engine::guest::{self, EndpointKind, EndpointQuery, Sender, Signal, Token};
use calor_engine::{ChangeAction, Control, Goal, Plan, Reason, Request, Selection, Store};
use calor_model::Value;
use calor_resources::protocol;
use calor_sandbox::{Account, Options};
use fastrand::Rng;
use serde_json::json;

use crate::history::with_deep_stack;
use crate::{Harness, crashing, goal, invariants, simulate};

const SERVERS: usize = 2;
const PACKAGES: usize = 4;

/// What histories went through, to show that they test something.
#[derive(Clone, Copy, Debug, Default)]
pub struct InstalledTally {
    pub runs: usize,
    pub uninstalls: usize,
    pub rebuilds: usize,
    pub crashes: usize,
    pub rollbacks: usize,
    pub targets: usize,
    /// Targets that had to wait for an uninstall outside them.
    pub refusals: usize,
}

/// Each number is a generation. A new one has the effect that its name says.
#[derive(Clone, Default)]
struct Design {
    servers: [Server; SERVERS],
    packages: [Option<Package>; PACKAGES],
}

#[derive(Clone, Copy, Default)]
struct Server {
    rebuilt: u32,
    replaced: u32,
}

#[derive(Clone, Copy, Default)]
struct Package {
    server: usize,
    renamed: u32,
    replaced: u32,
    updated: u32,
    /// It depends on the package before it.
    is_chained: bool,
    /// Its `CREATE` and its `UPDATE` fail, having done half their work.
    has_typo: bool,
}

#[derive(Default)]
struct Disk {
    rebuilds: usize,
    runs: HashSet<String>,
    /// The version of each package, by number.
    packages: BTreeMap<usize, String>,
}

/// All that the guests do and know.
struct Guests<'a> {
    /// By their server's id.
    disks: BTreeMap<String, Disk>,
    /// `ADDRESS ACTION` of each run that a plan has told of since the stack was last complete.
    announced: HashSet<String>,
    random: Rng,
    tally: &'a mut InstalledTally,
    story: String,
}

pub fn run_installed_history(seed: u64, tally: &mut InstalledTally) -> Result<()> {
    let run = move || {
        fastrand::seed(seed);
        simulate(async {
            let mut harness = Harness::new(Options { seed: Some(seed), ..Options::default() })?;
            harness.has_guests = true;
            let (disks, announced, story) = Default::default();
            let mut guests =
                Guests { disks, announced, random: Rng::with_seed(seed), tally, story };
            let result = guests.live(&harness).await;
            result.with_context(|| format!("history {seed}:\n{}", guests.story))
        })
    };
    with_deep_stack(seed, run)
}

impl Design {
    fn edited(&self, random: &mut Rng) -> Self {
        let mut design = self.clone();
        for _ in 0..random.usize(1..6) {
            let (server, generation) = (random.usize(..SERVERS), random.u32(1..1000));
            let slot = &mut design.packages[random.usize(..PACKAGES)];
            match (random.u8(..14), slot.as_mut()) {
                (0 | 1, _) => design.servers[server].rebuilt = generation,
                (2, _) => design.servers[server].replaced = generation,
                (_, None) => *slot = Some(Package { server, ..Package::default() }),
                (3, _) => *slot = None,
                (4 | 5, Some(package)) => package.renamed = generation,
                (6 | 7, Some(package)) => package.replaced = generation,
                (8 | 9, Some(package)) => package.updated = generation,
                (10, Some(package)) => package.server = server,
                (11, Some(package)) => package.has_typo = true,
                (_, Some(package)) => package.is_chained ^= true,
            }
        }
        design
    }

    fn mended(&self) -> Self {
        let mend = |package: Option<Package>| package.map(|it| Package { has_typo: false, ..it });
        Self { packages: self.packages.map(mend), ..self.clone() }
    }

    fn template(&self) -> String {
        let inputs = json!([{"name": "fixed", "replace_on_change": true}]);
        let mut resources = json!({"script": {"type": "OS::Heat::SoftwareConfig", "properties": {"inputs": inputs}}});
        for (number, Server { rebuilt, replaced }) in self.servers.iter().enumerate() {
            resources[format!("s{number}")] = json!({"type": "OS::Nova::Server", "properties": {
                "image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}],
                "user_data_format": "SOFTWARE_CONFIG", "user_data_update_policy": "REBUILD",
                "user_data": format!("#{rebuilt}"), "admin_user": format!("user{replaced}"),
            }});
        }
        let mut before = None;
        for (number, package) in self.installed() {
            let name = package.name(number);
            resources[&name] = json!({
                "type": "OS::Heat::SoftwareDeployment",
                "depends_on": Vec::from_iter(before.replace(name.clone()).filter(|_| package.is_chained)),
                "properties": {
                    "server": {"get_resource": format!("s{}", package.server)},
                    "config": {"get_resource": "script"},
                    "actions": ["CREATE", "UPDATE", "DELETE"],
                    "input_values": {"package": number, "fixed": package.replaced, "version": package.version()},
                },
            });
        }
        json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
    }

    fn installed(&self) -> impl Iterator<Item = (usize, Package)> {
        self.packages.into_iter().enumerate().filter_map(|(number, it)| Some((number, it?)))
    }
}

impl Package {
    fn name(self, number: usize) -> String {
        format!("p{number}_{}", self.renamed)
    }

    fn version(self) -> String {
        if self.has_typo {
            "typo".to_owned()
        } else {
            format!("{}.{}", self.replaced, self.updated)
        }
    }
}

impl Guests<'_> {
    async fn live(&mut self, harness: &Harness) -> Result<()> {
        let mut good = Design::default();
        self.operate(harness, &good, None, false).await?;
        for _ in 0..self.random.usize(2..5) {
            let mut design = good.edited(&mut self.random);
            let is_targeted = self.random.bool();
            if is_targeted {
                self.operate_on_one(harness, &design).await?;
            }
            let attempts = self.random.usize(..3);
            for attempt in 0..attempts {
                let steps = self.random.bool().then(|| self.random.usize(..60));
                let rollback = self.random.bool();
                let is_undone = self.operate(harness, &design, steps, rollback).await?;
                if is_undone && attempt == 0 && !is_targeted {
                    self.compare(harness, &good).await.context("after the rollback")?;
                }
                design = match self.random.u8(..4) {
                    0 => good.clone(),
                    1 => design.edited(&mut self.random),
                    _ => design,
                };
            }
            good = design.mended();
            self.operate(harness, &good, None, false).await?;
            self.compare(harness, &good).await?;
            let again = harness.plan(goal(&good.template(), &[])).await?;
            ensure!(again.changes.is_empty(), "a second plan has {:#?}", again.changes);
            self.announced.clear();
        }
        Ok(())
    }

    /// An `up --target` of one deployment, which may crash. It is refused, or uninstalls only what
    /// it needs changed or what stands on a server that it replaces.
    async fn operate_on_one(&mut self, harness: &Harness, design: &Design) -> Result<()> {
        let Some((number, package)) = self.random.choice(Vec::from_iter(design.installed())) else {
            return Ok(());
        };
        let target = package.name(number);
        writeln!(self.story, "up {} --target {target}", design.template())?;
        let selection =
            Selection { targets: [target.as_str().into()].into(), ..Selection::default() };
        let request = Request { selection, ..goal(&design.template(), &[]) };
        let plan = match harness.plan(request).await {
            Err(error) if error.to_string().starts_with("the target leaves out") => {
                self.tally.refusals += 1;
                return Ok(());
            }
            plan => plan?,
        };
        let is_replacing = plan.changes.iter().any(|it| it.action == ChangeAction::Replace);
        let deleted = plan.changes.iter().find(|it| it.action == ChangeAction::Delete);
        ensure!(is_replacing || deleted.is_none(), "the target takes along {deleted:?}");
        self.tally.targets += 1;
        let steps = self.random.bool().then(|| self.random.usize(..60));
        self.apply(harness, design, plan, steps, &Control::default()).await.map(drop)
    }

    /// An `up` that crashes after `steps`, if they are given. Says whether it was rolled back.
    async fn operate(
        &mut self,
        harness: &Harness,
        design: &Design,
        steps: Option<usize>,
        rollback: bool,
    ) -> Result<bool> {
        let mut request = goal(&design.template(), &[]);
        writeln!(self.story, "up {} with {steps:?} steps, rollback {rollback}", design.template())?;
        let control = Control { rollback, ..Control::default() };
        // Nobody is shown what a rollback runs.
        if rollback {
            self.announced.insert("anything".to_owned());
        }
        if harness
            .stack()
            .await?
            .is_some_and(|it| it.unfinished().is_some_and(|it| it.is_rolling_back))
        {
            let rest = Request { goal: Goal::Resume, ..Request::default() };
            self.beside(harness, harness.attempt(rest, &Control::default())).await??;
        }
        request.allow_twin = true;
        let plan = harness.plan(request).await?;
        self.apply(harness, design, plan, steps, &control).await
    }

    async fn apply(
        &mut self,
        harness: &Harness,
        design: &Design,
        plan: Plan,
        steps: Option<usize>,
        control: &Control,
    ) -> Result<bool> {
        for change in &plan.changes {
            for reason in &change.reasons {
                let Reason::Runs(text) = reason else { continue };
                let action = text.split(" with ").nth(1).and_then(|it| it.split(' ').next());
                self.announced.insert(format!("{} {}", change.address, action.unwrap_or_default()));
            }
        }
        let applied = crashing(steps.unwrap_or(usize::MAX), harness.apply(plan, control));
        let outcome = self.beside(harness, applied).await?.transpose()?;
        if let Some(stack) = harness.stack().await? {
            invariants::check(&stack, &harness.records().await?)?;
        }
        let Some(outcome) = outcome else {
            self.tally.crashes += 1;
            writeln!(self.story, "crashed")?;
            return Ok(false);
        };
        writeln!(self.story, "{}: {}", outcome.stack.status, outcome.stack.reason)?;
        let has_typo = design.installed().any(|(_, package)| package.has_typo);
        ensure!(outcome.succeeded() || has_typo, "it failed for no typo");
        let is_undone = !outcome.succeeded() && outcome.stack.status.is_complete();
        self.tally.rollbacks += usize::from(is_undone);
        Ok(is_undone)
    }

    /// Plays the guests for as long as `operation` lasts.
    async fn beside<T>(
        &mut self,
        harness: &Harness,
        operation: impl Future<Output = T>,
    ) -> Result<T> {
        let play = async {
            loop {
                tokio::time::sleep(Duration::from_millis(self.random.u64(20..600))).await;
                for record in harness.records().await? {
                    if let Some(id) =
                        record.physical_id.filter(|_| &*record.type_name == "OS::Nova::Server")
                    {
                        self.poll(harness, &id).await?;
                    }
                }
            }
        };
        tokio::select! {
            biased;
            ended = Box::pin(operation) => Ok(ended),
            failed = play => failed,
        }
    }

    /// The guest runs the first deployment that is new to it.
    async fn poll(&mut self, harness: &Harness, server: &str) -> Result<()> {
        let (signal_store, key) =
            (harness.store.signal_store(), guest::server_key(Account::Member.project_id(), server));
        let query = EndpointQuery::Server(&key, EndpointKind::Reader);
        let Some(reader) = signal_store.find_one(query).await? else { return Ok(()) };
        let document = protocol::document(&*signal_store, &reader).await?;
        let disk = self.disk(harness, server);
        let mut runs = document["deployments"].items().iter();
        let Some(run) = runs.find(|run| disk.runs.insert(run["id"].to_string())) else {
            return Ok(());
        };
        let input = |name: &str| {
            let found = run["inputs"].items().iter().find(|it| it["name"].as_str() == Some(name));
            found.map(|it| calor_model::python::str(&it["value"]).into_owned()).unwrap_or_default()
        };
        let (package, action) = (input("package").parse()?, input("deploy_action"));
        let was_there = match &*action {
            "DELETE" => disk.packages.remove(&package),
            _ => disk.packages.insert(package, input("version")),
        };
        let what = format!("{} {action}", input("deploy_resource_name"));
        writeln!(self.story, "  {server} ran {what}")?;
        ensure!(action != "UPDATE" || was_there.is_some(), "{what} found nothing to update");
        let is_announced = ["anything", &what].iter().any(|it| self.announced.contains(*it));
        ensure!(is_announced, "no plan told of {what}");
        self.tally.runs += 1;
        self.tally.uninstalls += usize::from(action == "DELETE");
        let status = i64::from(action != "DELETE" && input("version") == "typo");
        let token =
            Token::presented(input("deploy_signal_id").rsplit('/').next().unwrap_or_default());
        let answer = Signal::new(Sender::Guest, Value::map([("deploy_status_code", status)]));
        Ok(signal_store.deliver(&token.key(), answer).await.map(drop)?)
    }

    /// A rebuild is the only action that these servers are asked for.
    fn disk(&mut self, harness: &Harness, server: &str) -> &mut Disk {
        let (path, requests) = (format!("{server}/action"), harness.sandbox.requests());
        let rebuilds =
            requests.iter().filter(|it| it.path.ends_with(&path) && it.status == Some(202));
        let (rebuilds, disk) = (rebuilds.count(), self.disks.entry(server.to_owned()).or_default());
        if disk.rebuilds != rebuilds {
            self.tally.rebuilds += 1;
            *disk = Disk { rebuilds, ..Disk::default() };
        }
        disk
    }

    async fn compare(&mut self, harness: &Harness, design: &Design) -> Result<()> {
        for server in 0..SERVERS {
            let id = harness.id(&format!("s{server}")).await?;
            let here = design.installed().filter(|(_, package)| package.server == server);
            let expected: BTreeMap<_, _> =
                here.map(|(number, it)| (number, it.version())).collect();
            let held = &self.disk(harness, &id).packages;
            ensure!(*held == expected, "`s{server}` holds {held:?} in place of {expected:?}");
        }
        Ok(())
    }
}
