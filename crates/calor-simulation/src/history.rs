//! One seeded life of a stack, and what must be true after each part of it.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use calor_engine::{Control, Goal, Request};
use calor_sandbox::Options;
use fastrand::Rng;

use crate::audit::{Audit, Terms};
use crate::design::{Design, Designer};
use crate::extras::POOLED;
use crate::harness::succeeded;
use crate::render::Rendered;
use crate::{Harness, Inventory, ObjectStore, State, invariants, others, simulate};

/// Long enough for whatever an operation left under way in the cloud to end.
pub(crate) const LULL: Duration = Duration::from_secs(3);

/// Unoptimised, the futures of a history are large.
pub(crate) const STACK_BYTES: usize = 64 << 20;

/// The share of the writes to an object store that go wrong. Each costs real time.
const STATE_FAULTS: f64 = 0.005;

/// A safeguard that is taken away. Histories must then fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sabotage {
    #[default]
    None,
    /// Intents are not stored, so nothing is adopted after a crash.
    NoIntents,
    /// The gate permits everything.
    NoGate,
}

/// What histories went through, to show that they test something.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub operations: usize,
    pub by_service: usize,
    pub crashes: usize,
    pub rollbacks: usize,
    pub faults: usize,
    pub adoptions: usize,
    pub moves: usize,
    pub imports: usize,
    pub forgotten: usize,
    pub resizes: usize,
    pub restores: usize,
    pub saved_plans: usize,
    pub parts: usize,
}

pub(crate) struct History<'a> {
    pub harness: Harness,
    /// A second stack in the same state.
    pub neighbour: Harness,
    pub neighbour_round: usize,
    pub random: Rng,
    pub audit: Audit,
    /// The stack's serial and the audit's terms from before the operation under way.
    pub earlier_terms: Option<(u64, Terms)>,
    pub tally: &'a mut Tally,
    /// What happened, for the error.
    pub story: String,
}

pub fn run_history(seed: u64, sabotage: Sabotage, tally: &mut Tally) -> Result<()> {
    with_deep_stack(seed, || run_here(State::default(), seed, sabotage, tally))
}

/// The same with the state at this URL. Its wires fail too, and each operation is a new process.
pub fn run_history_in(url: &str, seed: u64, tally: &mut Tally) -> Result<()> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let (runtime, place) =
        (runtime.worker_threads(1).enable_all().build()?, ObjectStore::new(url)?);
    place.set_faults(STATE_FAULTS, seed);
    let state = State::in_object_store(place, runtime.handle().clone())?;
    with_deep_stack(seed, || run_here(state, seed, Sabotage::None, tally))
}

/// A panic fails the history of this seed, and no other.
pub(crate) fn with_deep_stack(seed: u64, run: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let ended = thread.spawn_scoped(scope, run)?.join();
        ended.unwrap_or_else(|_| Err(anyhow!("it panicked").context(format!("history {seed}:"))))
    })
}

fn run_here(state: State, seed: u64, sabotage: Sabotage, tally: &mut Tally) -> Result<()> {
    fastrand::seed(seed);
    simulate(async {
        let mut random = Rng::with_seed(seed);
        let mut harness = Harness::new(Options {
            seed: Some(seed),
            latency: Duration::from_millis(random.u64(4..60)),
            page_size: (random.u8(..4) == 0).then_some(2),
            bulk_create: random.u8(..8) > 0,
            port_tags: random.bool(),
            ..Options::default()
        })?;
        (harness.store, harness.sabotage) = (state, sabotage);
        let mut neighbour = Harness::on(harness.sandbox.clone(), "neighbour", !seed);
        neighbour.store = harness.store.clone();
        neighbour.up(others::neighbour(1)).await?;
        let mut audit = Audit::default();
        audit.foreign = Inventory::of(&harness.sandbox)?;
        let story = String::new();
        let mut history = History {
            harness,
            neighbour,
            neighbour_round: 1,
            random,
            audit,
            earlier_terms: None,
            tally,
            story,
        };
        let result = history.live().await;
        let requests = history.harness.sandbox.requests();
        history.tally.faults += requests.iter().filter(|request| request.fault.is_some()).count();
        result.with_context(|| format!("history {seed}:\n{}", history.story))
    })
}

impl History<'_> {
    pub(crate) fn cloud(&self) -> Result<Inventory> {
        Inventory::of(&self.harness.sandbox)
    }

    /// What must hold after every operation, however it ended.
    pub(crate) async fn check(&mut self) -> Result<()> {
        self.harness.store.restart()?;
        let (records, events) = (self.harness.records().await?, self.harness.take_events());
        if let Some(stack) = self.harness.stack().await? {
            invariants::check(&stack, &records)?;
        }
        self.audit.check(&records, &events, &self.cloud()?)
    }

    async fn live(&mut self) -> Result<()> {
        let mut designer = Designer::new(self.random.fork());
        let mut designs = vec![Design::default()];
        let mut rendered = Rendered::new(&designs[0]);
        for round in 1..=self.random.usize(1..=4) {
            let is_revert = round > 2 && self.random.u8(..3) == 0;
            let design = match designs.as_slice() {
                [.., earlier, _] if is_revert => designer.edited(earlier, 0..1),
                [empty] => designer.edited(empty, 3..16),
                [.., last] => designer.edited(last, 1..9),
                [] => Design::default(),
            };
            rendered = Rendered::new(&design);
            writeln!(self.story, "template {}", rendered.template)?;
            designs.push(design);
            if self.random.u8(..5) > 0 {
                self.follow_rename(&rendered).await?;
            }
            self.struggle(&rendered, 3).await?;
            if self.random.u8(..10) == 0 {
                self.delete(&rendered).await?;
            }
            tokio::time::sleep(LULL).await;
            if self.random.bool() {
                Box::pin(self.settle_part(&rendered)).await?;
                tokio::time::sleep(LULL).await;
            }
            if self.random.u8(..4) > 0 {
                self.settle(&rendered).await?;
                self.struggle(&rendered, 3).await?;
            }
        }
        for _ in 0..self.random.usize(..3) {
            self.delete(&rendered).await?;
        }
        writeln!(self.story, "down")?;
        if self.harness.stack().await?.is_some() {
            self.succeed(Request { goal: Goal::Nothing, ..Request::default() }, &rendered).await?;
        }
        tokio::time::sleep(LULL).await;
        let left = self.made()?.lines()?;
        ensure!(left.is_empty(), "`down` left {left:#?}");
        Ok(())
    }

    async fn struggle(&mut self, rendered: &Rendered, most: usize) -> Result<()> {
        for _ in 0..self.random.usize(..=most) {
            Box::pin(self.act(rendered)).await?;
        }
        Ok(())
    }

    /// An operation on a sound cloud, with its hook signalled.
    pub(crate) async fn succeed(&mut self, request: Request, rendered: &Rendered) -> Result<()> {
        let records = self.harness.records().await?;
        self.tally.operations += 1;
        self.tally.adoptions += records.iter().filter(|record| record.is_requested()).count();
        let plan = self.harness.plan(request).await?;
        let told = plan.changes.iter().map(|it| format!("{} {}", it.action.name(), it.address));
        writeln!(self.story, "plan: {}", told.collect::<Vec<_>>().join(", "))?;
        self.audit.begin(&records, &self.cloud()?);
        self.audit.agree(&plan.changes, &records);
        let (barrier, control) = (rendered.extras.barrier_address(), Control::default());
        self.audit.signalled.extend(barrier.clone());
        let outcome = tokio::select! {
            biased;
            outcome = self.harness.apply(plan, &control) => outcome?,
            never = self.harness.keep_signalling(barrier.as_deref()) => never,
        };
        self.check().await?;
        let outcome = succeeded(outcome)?;
        let mut outputs = outcome.stack.outputs.iter().filter(|_| !outcome.stack.is_partial);
        let failed = outputs.find(|output| output.error.is_some());
        ensure!(failed.is_none(), "an output failed: {failed:?}");
        Ok(())
    }

    /// An `up` on a sound cloud, and all that must hold after it.
    async fn settle(&mut self, rendered: &Rendered) -> Result<()> {
        let request = Request { allow_twin: true, ..rendered.request() };
        if let Err(error) = self.succeed(request.clone(), rendered).await {
            if !self.is_of_a_lingering_address(&error).await? {
                return Err(error);
            }
            self.succeed(Request { goal: Goal::Nothing, ..Request::default() }, rendered).await?;
            self.succeed(request, rendered).await?;
        }
        let harness = &self.harness;
        let records = harness.records().await?;
        let unsettled =
            records.iter().find(|record| !record.status.is_complete() || record.superseded);
        ensure!(unsettled.is_none(), "a complete stack holds {unsettled:?}");

        harness.sandbox.clear_requests();
        let again = harness.plan(rendered.request()).await?;
        ensure!(again.changes.is_empty(), "a second plan has {:#?}", again.changes);
        succeeded(harness.apply(again, &Control::default()).await?)?;
        ensure!(
            harness.sandbox.request_count() == 0,
            "an unchanged stack sent {:?}",
            harness.sandbox.requests()
        );
        let drift = harness.engine()?.drift(&harness.key).await?;
        ensure!(drift.is_empty(), "drift right after `up`: {drift:#?}");

        tokio::time::sleep(LULL).await;
        self.compare(rendered).await
    }

    /// A port keeps an address that it is no longer asked to have, and a plan rightly takes that
    /// from nobody.
    pub(crate) async fn is_of_a_lingering_address(&self, error: &anyhow::Error) -> Result<bool> {
        let text = error.to_string();
        let Some((before, _)) = text.split_once(" is taken, by port ") else { return Ok(false) };
        let address = format!("\"{}\"", before.rsplit(' ').next().unwrap_or_default());
        let records = self.harness.records().await?;
        Ok(!records.iter().any(|it| it.properties.to_json().to_string().contains(&address)))
    }

    /// What the cloud holds that is the stack's.
    fn made(&self) -> Result<Inventory> {
        let mut made = self.cloud()?.since(&self.audit.foreign)?;
        let others = || self.audit.released.iter().chain(&self.audit.offered);
        made.retain(|_, id, _| !others().any(|other| other.ends_with(id)));
        Ok(made)
    }

    /// The cloud must hold what the design counts, and the same as a first `up` makes elsewhere.
    async fn compare(&self, rendered: &Rendered) -> Result<()> {
        let mut made = self.made()?;
        let pooled = made.all("volumes").filter(|volume| volume["name"] == POOLED).count();
        let records = self.harness.records().await?;
        let members = records.iter().filter(|it| it.address.as_str().starts_with("pool.")).count();
        ensure!(pooled == members, "the cloud holds {pooled} volumes for {members} members");
        made.retain(is_designed);
        let lines = made.lines_for(&rendered.template)?;
        for (kind, expected) in &rendered.counts {
            let count = made.all(kind).count();
            ensure!(
                count == *expected,
                "the cloud holds {count} {kind}, not {expected}: {lines:#?}"
            );
        }
        let elsewhere = Harness::new(Options::default())?;
        let empty = Inventory::of(&elsewhere.sandbox)?;
        elsewhere.up(rendered.without_hooks()).await.context("on a fresh cloud")?;
        let mut expected = Inventory::of(&elsewhere.sandbox)?.since(&empty)?;
        expected.retain(is_designed);
        let expected = expected.lines_for(&rendered.template)?;
        let only = |these: &[String], those: &[String]| {
            these.iter().filter(|line| !those.contains(line)).cloned().collect::<Vec<_>>()
        };
        ensure!(
            lines == expected,
            "the cloud holds {:#?}\nin place of {:#?}",
            only(&lines, &expected),
            only(&expected, &lines)
        );
        Ok(())
    }
}

/// A scaling group's size and the copies that snapshots keep follow from no template.
fn is_designed(kind: &str, _id: &str, item: &serde_json::Value) -> bool {
    item["name"] != POOLED && !["images", "backups"].contains(&kind)
}
