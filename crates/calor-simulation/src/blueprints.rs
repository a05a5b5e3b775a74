//! Histories of a blueprint that is healed, moved and scaled. Its scripts are simulated, and each
//! says when it would have run, which tells what is installed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use calor_cloudify::{Purpose, Scalable};
use calor_engine::{Compiler, Control, Engine, Event, Goal, Outcome, Reason, Request};
use calor_model::Program;
use calor_sandbox::Options;
use calor_scripts::{Machine, Scripts};
use calor_source::Source;
use fastrand::Rng;
use parking_lot::Mutex;

use crate::harness::{explained, succeeded};
use crate::history::with_deep_stack;
use crate::{Harness, Inventory, crashing, simulate};

/// Each `vm` holds an `app`. `tool` is on `HOME`, which is one of the other two servers.
const BLUEPRINT: &str = "
tosca_definitions_version: cloudify_dsl_1_4
imports: [cloudify/types/types.yaml, 'plugin:cloudify-openstack-plugin']
dsl_definitions:
  server: &server
    type: cloudify.nodes.openstack.Server
    properties: {image: cirros, flavor: m1.tiny, agent_config: {user: root, password: swordfish}}
    relationships: [{type: cloudify.relationships.connected_to, target: net}]
  scripts: &scripts
    cloudify.interfaces.lifecycle: {create: op.sh, start: op.sh, stop: op.sh, delete: op.sh}
node_templates:
  net:
    type: cloudify.nodes.openstack.Network
    properties: {use_external_resource: true, resource_config: {name: private}}
  left: *server
  right: *server
  vm: *server
  tool:
    type: cloudify.nodes.Root
    interfaces: *scripts
    relationships: [{type: cloudify.relationships.contained_in, target: HOME}]
  app:
    type: cloudify.nodes.Root
    interfaces: *scripts
    relationships:
      - {type: cloudify.relationships.contained_in, target: vm}
      - {type: cloudify.relationships.depends_on, target: tool}
";

/// What histories went through, to show that they test something.
#[derive(Clone, Copy, Debug, Default)]
pub struct BlueprintTally {
    pub heals: usize,
    pub moves: usize,
    pub scalings: usize,
    pub crashes: usize,
}

struct Life<'a> {
    harness: Harness,
    random: Rng,
    source: Source,
    is_left: bool,
    /// The positions of `vm`'s instances, as they end an address.
    copies: BTreeSet<String>,
    /// The operation that last ran on each instance.
    last: BTreeMap<String, String>,
    tally: &'a mut BlueprintTally,
    story: String,
}

pub fn run_blueprint_history(seed: u64, tally: &mut BlueprintTally) -> Result<()> {
    with_deep_stack(seed, move || {
        fastrand::seed(seed);
        simulate(async {
            let harness = Harness::new(Options { seed: Some(seed), ..Options::default() })?;
            let (random, source, is_left) = (Rng::with_seed(seed), source("left"), true);
            let (copies, last, story) = Default::default();
            let mut life = Life { harness, random, source, is_left, copies, last, tally, story };
            let result = life.live().await;
            result.with_context(|| format!("history {seed}:\n{}", life.story))
        })
    })
}

impl Life<'_> {
    async fn live(&mut self) -> Result<()> {
        let before = Inventory::of(&self.harness.sandbox)?;
        self.settle(self.request()?).await?;
        self.compare(&before, 1).await?;
        for _ in 0..self.random.usize(2..5) {
            let copy = self.random.choice(&self.copies).cloned().unwrap_or_default();
            let (mut size, mut replace) = (self.copies.len(), Vec::new());
            let redone = match self.random.u8(..4) {
                0 | 1 => {
                    self.tally.heals += 1;
                    let node = if self.random.bool() { "vm" } else { "app" };
                    replace.push(format!("{node}{copy}").as_str().into());
                    Some(format!("app{copy}"))
                }
                2 => {
                    self.tally.moves += 1;
                    self.is_left ^= true;
                    let moved = source(if self.is_left { "left" } else { "right" });
                    let stored = std::mem::replace(&mut self.source, moved);
                    calor_cloudify::keep_sizes(&mut self.source, &stored);
                    Some("tool".to_owned())
                }
                _ => {
                    self.tally.scalings += 1;
                    let leaving = (size > 1 && self.random.bool()).then(|| format!("vm{copy}"));
                    size = if leaving.is_some() { size - 1 } else { size % 3 + 1 };
                    self.scale(size, leaving.as_slice())?;
                    None
                }
            };
            writeln!(self.story, "redo {redone:?}, replace {replace:?}, size {size}")?;
            let runs = self.settle(Request { replace, ..self.request()? }).await?;
            let deletes = runs.iter().filter_map(|run| run.strip_suffix(".delete"));
            let uninstalled: BTreeSet<_> = deletes.map(str::to_owned).collect();
            let earlier = self.copies.clone();
            self.compare(&before, size).await?;
            let gone = earlier.difference(&self.copies).map(|copy| format!("app{copy}"));
            let expected: BTreeSet<_> = gone.chain(redone).collect();
            ensure!(uninstalled == expected, "{uninstalled:?} went in place of {expected:?}");
        }
        self.settle(Goal::Nothing.into()).await?;
        ensure!(self.last.values().all(|it| it == "delete"), "`down` has left {:?}", self.last);
        let left = Inventory::of(&self.harness.sandbox)?.since(&before)?.lines()?;
        ensure!(left.is_empty(), "the cloud holds {left:?}");
        Ok(())
    }

    fn scale(&mut self, size: usize, leaving: &[String]) -> Result<()> {
        let stack = [&*self.harness.key.project, &self.harness.key.name];
        let found = Scalable::find(&self.source, stack, "vm", leaving);
        found.and_then(|it| it.resize(&mut self.source, size)).map_err(|error| anyhow!("{error}"))
    }

    fn request(&self) -> Result<Request> {
        let goal = Goal::Source(serde_json::to_string(&self.source)?.into());
        Ok(Request { goal, allow_twin: true, ..Request::default() })
    }

    /// Crashes the request up to twice, and goes on as a plain `up` or `down` would. Gives what ran.
    async fn settle(&mut self, mut request: Request) -> Result<Vec<String>> {
        let (mut all, mut announced) = (Vec::new(), HashSet::new());
        for crashes in (0..self.random.usize(1..4)).rev() {
            let before = self.harness.stack().await?.map(|it| it.serial);
            if before.is_none() && matches!(request.goal, Goal::Nothing) {
                break;
            }
            let steps = if crashes > 0 { self.random.usize(..120) } else { usize::MAX };
            let (outcome, runs) = self.attempt(request.clone(), steps, &mut announced).await?;
            for run in &runs {
                writeln!(self.story, "  {run}")?;
                ensure!(announced.contains(run), "no plan told of `{run}`");
                self.follow(run)?;
            }
            all.extend(runs);
            if let Some(outcome) = outcome {
                succeeded(outcome)?;
                break;
            }
            self.tally.crashes += 1;
            writeln!(self.story, "crashed after {steps} steps")?;
            if self.harness.stack().await?.map(|it| it.serial) != before {
                request.replace.clear();
            }
        }
        Ok(all)
    }

    async fn attempt(
        &self,
        request: Request,
        steps: usize,
        announced: &mut HashSet<String>,
    ) -> Result<(Option<Outcome>, Vec<String>)> {
        let (engine, key) = (self.engine()?, &self.harness.key);
        let plan = engine.plan(key, request).await.map_err(explained)?;
        let told = plan.changes.iter();
        let told = told.filter(|it| it.reasons.iter().any(|it| matches!(it, Reason::Runs(_))));
        announced.extend(told.map(|it| it.address.to_string()));
        let runs = Arc::new(Mutex::new(Vec::new()));
        let seen = runs.clone();
        let observer = Arc::new(move |event: &Event| {
            let run = event.address.as_ref().filter(|_| event.reason.starts_with("simulated"));
            seen.lock().extend(run.map(ToString::to_string));
        });
        let control = Control { observer: Some(observer), ..Control::default() };
        let lease = engine.store.lock(key, "a test").await?;
        let outcome = crashing(steps, engine.apply(&*lease, plan, &control)).await.transpose()?;
        Ok((outcome, std::mem::take(&mut runs.lock())))
    }

    /// Each instance goes round its lifecycle. A crash may repeat the steps that it had not yet
    /// recorded, and a simulated one takes no time, so those are of one half of the round.
    fn follow(&mut self, run: &str) -> Result<()> {
        let (instance, operation) = run.rsplit_once('.').context("a run with no instance")?;
        let last = self.last.insert(instance.to_owned(), operation.to_owned());
        let allowed: &[_] = match last.as_deref() {
            None => &["create"],
            Some("create") => &["create", "start"],
            Some("start") => &["create", "start", "stop"],
            Some("stop") => &["stop", "delete"],
            _ => &["stop", "delete", "create"],
        };
        ensure!(allowed.contains(&operation), "`{run}` came after {last:?}");
        Ok(())
    }

    async fn compare(&mut self, before: &Inventory, size: usize) -> Result<()> {
        let records = self.harness.records().await?;
        let copies = records.iter().filter_map(|it| it.address.as_str().strip_prefix("vm"));
        self.copies = copies.filter(|it| !it.contains('.')).map(str::to_owned).collect();
        let made = Inventory::of(&self.harness.sandbox)?.since(before)?;
        let counts = (self.copies.len(), made.all("servers").count());
        ensure!(counts == (size, size + 2), "a size of {size} has {counts:?} copies and servers");
        let mut installed = self.last.clone();
        installed.retain(|_, last| last != "delete");
        let wanted = self.copies.iter().map(|copy| format!("app{copy}")).chain(["tool".to_owned()]);
        let wanted: BTreeMap<_, _> = wanted.map(|it| (it, "start".to_owned())).collect();
        ensure!(installed == wanted, "{installed:?} is installed in place of {wanted:?}");
        let again = self.engine()?.plan(&self.harness.key, self.request()?).await?;
        ensure!(again.changes.is_empty(), "a second plan has {:#?}", again.changes);
        Ok(())
    }

    fn engine(&self) -> Result<Engine> {
        let machine = Machine {
            may_run_locally: false,
            simulates_guests: true,
            dialer: None,
            ignores_failures: false,
            known_hosts: Default::default(),
            retries: Some(0),
            retry_interval: Duration::ZERO,
        };
        let engine = self.harness.engine()?;
        let catalog = Arc::new(Scripts::new(engine.catalog.clone(), machine));
        Ok(Engine { compiler: Arc::new(Cloudify), catalog, ..engine })
    }
}

fn source(home: &str) -> Source {
    Source::from_request(calor_source::Request {
        template: BLUEPRINT.replace("HOME", home),
        files: [("op.sh".to_owned(), "true".to_owned())].into(),
        ..Default::default()
    })
}

struct Cloudify;

impl Compiler for Cloudify {
    fn compile(&self, source: &str) -> Result<Program, String> {
        let source = Source::from_stored(source).map_err(|error| error.to_string())?;
        Ok(calor_cloudify::compile(&source, Purpose::Deploy))
    }
}
