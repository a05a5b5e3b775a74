//! One seeded life of a stack, and what must be true after each part of it.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use calor_engine::{Control, Doubt, Goal, Phase, Request, Role};
use calor_sandbox::{Fault, Faults, Options};
use fastrand::Rng;

use crate::design::{Design, Designer};
use crate::render::Rendered;
use crate::rig::succeeded;
use crate::{Census, Rig, crashing, goal, simulate};

/// Long enough for whatever an operation left under way in the cloud to end.
const LULL: Duration = Duration::from_secs(3);

/// Another's resources, named like the stack's own.
const NEIGHBOUR: &str = "
heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net, properties: {name: net0-0}}
  firewall: {type: OS::Neutron::SecurityGroup, properties: {name: firewall}}
  port: {type: OS::Neutron::Port, properties: {name: port0, network: private}}
  floating: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  volume: {type: OS::Cinder::Volume, properties: {name: volume0-0, size: 1}}
  server:
    type: OS::Nova::Server
    properties: {name: server0, image: cirros, flavor: m1.tiny, user_data_format: RAW, networks: [{network: private}]}
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    ByMarker,
    /// Intents are not stored, so nothing is adopted after a crash. Histories must then fail.
    IgnoringMarkers,
}

/// What histories went through, to show that they test something.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub operations: usize,
    pub crashes: usize,
    pub failures: usize,
    pub faults: usize,
    pub adoptions: usize,
}

struct History<'a> {
    rig: Rig,
    random: Rng,
    before: Census,
    tally: &'a mut Tally,
    /// What happened, for the error.
    story: String,
}

pub fn run_history(seed: u64, recovery: Recovery, tally: &mut Tally) -> Result<()> {
    simulate(async {
        let mut random = Rng::with_seed(seed);
        let mut rig = Rig::new(Options {
            seed: Some(seed),
            latency: Duration::from_millis(random.u64(4..60)),
            page_size: (random.u8(..4) == 0).then_some(2),
            bulk_create: random.u8(..8) > 0,
            port_tags: random.bool(),
            ..Options::default()
        })?;
        rig.recovery = recovery;
        Rig::on(rig.sandbox.clone(), "neighbour", !seed).up(goal(NEIGHBOUR, &[])).await?;
        let before = Census::of(&rig.sandbox)?;
        let mut history = History { rig, random, before, tally, story: String::new() };
        let result = history.live().await;
        history.tally.faults +=
            history.rig.sandbox.requests().iter().filter(|request| request.fault.is_some()).count();
        result.with_context(|| format!("history {seed}:\n{}", history.story))
    })
}

impl History<'_> {
    async fn live(&mut self) -> Result<()> {
        let mut designer = Designer::new(self.random.fork());
        let mut designs = vec![Design::default()];
        let rounds = self.random.usize(1..=4);
        for round in 1..=rounds {
            let is_revert = round > 2 && self.random.u8(..3) == 0;
            let design = match designs.as_slice() {
                [.., earlier, _] if is_revert => designer.edited(earlier, 0..1),
                [empty] => designer.edited(empty, 2..12),
                [.., last] => designer.edited(last, 1..7),
                [] => Design::default(),
            };
            let rendered = Rendered::new(&design);
            writeln!(self.story, "template {}", rendered.template)?;
            designs.push(design);
            for _ in 0..self.random.usize(..3) {
                self.struggle(rendered.request()).await?;
            }
            if self.random.u8(..10) == 0 {
                self.struggle(Request { goal: Goal::Nothing, ..Request::default() }).await?;
            }
            tokio::time::sleep(LULL).await;
            if self.random.u8(..4) > 0 {
                self.settle(&rendered).await?;
            }
        }
        for _ in 0..self.random.usize(..3) {
            self.struggle(Request { goal: Goal::Nothing, ..Request::default() }).await?;
        }
        writeln!(self.story, "down")?;
        self.tally.operations += 1;
        self.rig.down().await?;
        tokio::time::sleep(LULL).await;
        let left = Census::of(&self.rig.sandbox)?.since(&self.before)?.lines()?;
        ensure!(left.is_empty(), "`down` left {left:#?}");
        Ok(())
    }

    /// An operation under faults, which may be crashed or interrupted. It need not succeed.
    async fn struggle(&mut self, request: Request) -> Result<()> {
        let random = &mut self.random;
        let faults = Faults::transient([0.0, 0.03, 0.15][random.usize(..3)])
            .with(Fault::ServerError, [0.0, 0.0, 0.3][random.usize(..3)])
            .with(Fault::Quota, [0.0, 0.0, 0.05][random.usize(..3)]);
        let control = Control { rollback: random.u8(..4) == 0, ..Control::default() };
        let scale = 1 << random.usize(3..10);
        let steps = if random.u8(..4) > 0 { random.usize(..scale) } else { usize::MAX };
        let patience = Duration::from_millis(if random.u8(..6) == 0 {
            random.u64(..3000)
        } else {
            86_400_000
        });
        let what = if matches!(request.goal, Goal::Nothing) { "down" } else { "up" };

        self.rig.sandbox.set_faults(faults);
        let interrupt = control.interrupt.clone();
        tokio::spawn(async move {
            tokio::time::sleep(patience).await;
            interrupt.cancel();
        });
        let result = crashing(steps, self.rig.attempt(request, &control)).await;
        self.rig.sandbox.set_faults(Faults::default());

        self.tally.operations += 1;
        self.tally.crashes += usize::from(result.is_none());
        let ending = match result {
            None => format!("crashed at step {steps}"),
            Some(Err(error)) => format!("refused: {error}"),
            Some(Ok(outcome)) => {
                self.tally.failures += usize::from(!outcome.succeeded());
                let records = self.rig.records().await?;
                let stuck = records.iter().find(|record| record.status.phase == Phase::InProgress);
                ensure!(stuck.is_none(), "an ended operation left {stuck:?}");
                format!("{}: {}", outcome.stack.status, outcome.stack.reason)
            }
        };
        Ok(writeln!(self.story, "troubled {what}: {ending}")?)
    }

    /// An `up` on a sound cloud, and all that must hold after it.
    async fn settle(&mut self, rendered: &Rendered) -> Result<()> {
        let rig = &self.rig;
        let earlier = rig.records().await?;
        self.tally.operations += 1;
        self.tally.adoptions += earlier.iter().filter(|record| record.doubt == Doubt::Sent).count();
        let plan = rig.plan(rendered.request()).await?;
        let changes = plan.changes.clone();
        let told: Vec<_> = changes
            .iter()
            .map(|change| format!("{} {}", change.action.name(), change.address))
            .collect();
        writeln!(self.story, "up: {}", told.join(", "))?;
        let outcome = succeeded(rig.apply(plan, &Control::default()).await?)?;
        let failed = outcome.stack.outputs.iter().find(|output| output.error.is_some());
        ensure!(failed.is_none(), "an output failed: {failed:?}");

        let records = rig.records().await?;
        let unsettled =
            records.iter().find(|record| !record.status.is_complete() || record.superseded);
        ensure!(unsettled.is_none(), "a complete stack holds {unsettled:?}");
        for old in
            earlier.iter().filter(|old| old.status.is_complete() && old.role == Role::Resource)
        {
            let is_announced =
                changes.iter().any(|change| change.address == old.address && change.destroys());
            let survives = records.iter().any(|record| record.id == old.id);
            ensure!(
                survives || is_announced || old.superseded,
                "`{}` went unannounced",
                old.address
            );
        }

        rig.sandbox.clear_requests();
        let again = rig.plan(rendered.request()).await?;
        ensure!(again.changes.is_empty(), "a second plan has {:#?}", again.changes);
        succeeded(rig.apply(again, &Control::default()).await?)?;
        ensure!(
            rig.sandbox.request_count() == 0,
            "an unchanged stack sent {:?}",
            rig.sandbox.requests()
        );
        let drift = rig.engine()?.drift(&rig.key).await?;
        ensure!(drift.is_empty(), "drift right after `up`: {drift:#?}");

        tokio::time::sleep(LULL).await;
        self.compare(rendered).await
    }

    /// The cloud must hold what the design counts, and the same as a first `up` makes elsewhere.
    async fn compare(&self, rendered: &Rendered) -> Result<()> {
        let made = Census::of(&self.rig.sandbox)?.since(&self.before)?;
        let lines = made.lines_for(&rendered.template)?;
        for (kind, expected) in &rendered.counts {
            let count = made.all(kind).count();
            ensure!(
                count == *expected,
                "the cloud holds {count} {kind}, not {expected}: {lines:#?}"
            );
        }
        let elsewhere = Rig::new(Options::default())?;
        let empty = Census::of(&elsewhere.sandbox)?;
        elsewhere.up(rendered.request()).await.context("on a fresh cloud")?;
        let expected =
            Census::of(&elsewhere.sandbox)?.since(&empty)?.lines_for(&rendered.template)?;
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
