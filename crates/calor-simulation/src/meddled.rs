//! One seeded life of a stack that others edit by hand, and whose plans look at the cloud.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use calor_engine::{Change, Control, Drift, EditOutcome, EventKind, Finding, Look, Plan, Request};
use calor_openstack::collections::SERVER_GROUPS;
use calor_sandbox::{Faults, Options};
use fastrand::Rng;
use tokio::time::sleep;

use crate::design::{Design, Designer};
use crate::hand::{self, HandEdit};
use crate::harness::succeeded;
use crate::history::{LULL, STACK_BYTES};
use crate::render::Rendered;
use crate::writes::Writes;
use crate::{Harness, Inventory, crashing, invariants, simulate};

/// What such histories went through, to show that they test something.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeddledTally {
    pub operations: usize,
    pub crashes: usize,
    /// The requests that changed the cloud, each of which was found in its plan.
    pub writes: usize,
    pub remade: usize,
    pub left_alone: usize,
    pub undone: usize,
    /// Plans that were made again while requests failed and lists came short.
    pub troubled_looks: usize,
}

struct Life<'a> {
    harness: Harness,
    random: Rng,
    edits: Vec<HandEdit>,
    tally: &'a mut MeddledTally,
    story: String,
}

pub fn run_meddled_history(seed: u64, tally: &mut MeddledTally) -> Result<()> {
    let run = move || {
        fastrand::seed(seed);
        simulate(async {
            let mut random = Rng::with_seed(seed);
            let harness = Harness::new(Options {
                seed: Some(seed),
                latency: Duration::from_millis(random.u64(4..60)),
                page_size: (random.u8(..4) == 0).then_some(2),
                ..Options::default()
            })?;
            let mut life = Life { harness, random, edits: Vec::new(), tally, story: String::new() };
            let result = life.live().await;
            result.with_context(|| format!("history {seed}:\n{}", life.story))
        })
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let ended = thread.spawn_scoped(scope, run)?.join();
        ended.unwrap_or_else(|_| Err(anyhow!("it panicked").context(format!("history {seed}:"))))
    })
}

impl Life<'_> {
    async fn live(&mut self) -> Result<()> {
        let (empty, mut designer) = (self.cloud()?, Designer::new(self.random.fork()));
        let mut design = designer.edited(&Design::default(), 6..20);
        for round in 0..self.random.usize(3..=5) {
            if round > 0 {
                design = designer.edited(&design, 0..4);
                self.meddle().await?;
            }
            let rendered = Rendered::new(&design);
            writeln!(self.story, "template {}", rendered.template)?;
            let refresh = self.random.u8(..5) == 0;
            let request = Request { look: Look::Afresh, refresh, ..rendered.without_hooks() };
            if round > 0 && self.random.u8(..3) == 0 {
                self.look_through_trouble(&request).await?;
            }
            if round > 0 && self.random.u8(..4) == 0 {
                let steps = self.random.usize(..60);
                self.operate(request.clone(), steps).await?;
            }
            self.operate(request.clone(), usize::MAX).await?;
            self.require_settled(request, &rendered, &empty).await?;
        }
        self.harness.down().await?;
        sleep(LULL).await;
        let left = self.cloud()?.since(&empty)?.lines()?;
        ensure!(left.is_empty(), "`down` left {left:#?}");
        Ok(())
    }

    fn cloud(&self) -> Result<Inventory> {
        Inventory::of(&self.harness.sandbox)
    }

    async fn meddle(&mut self) -> Result<()> {
        let (session, mut records) = (self.harness.session()?, self.harness.records().await?);
        records.retain(|record| !record.has_own_id());
        for _ in 0..self.random.usize(1..=6) {
            let Some(record) = self.random.choice(&records) else { break };
            if self.random.bool() {
                if hand::delete(&session, record).await.is_ok() {
                    writeln!(self.story, "by hand: delete {}", record.address)?;
                }
            } else if let Ok(Some(edit)) = hand::edit(&session, record, &mut self.random).await {
                writeln!(self.story, "by hand: edit {} of {}", edit.path, record.address)?;
                self.edits.push(edit);
            }
            sleep(LULL).await;
        }
        Ok(())
    }

    /// A look may fail on a troubled cloud, but must not come to another plan.
    async fn look_through_trouble(&mut self, request: &Request) -> Result<()> {
        let calm = summary(&self.harness.plan(request.clone()).await?);
        self.harness.sandbox.set_faults(Faults::transient(0.04));
        let troubled = self.harness.plan(request.clone()).await;
        self.harness.sandbox.set_faults(Faults::default());
        if let Ok(troubled) = troubled.as_ref().map(summary) {
            self.tally.troubled_looks += 1;
            ensure!(troubled == calm, "under faults the plan is {troubled:?}, not {calm:?}");
        }
        Ok(())
    }

    /// It crashes if it takes more than so many steps, and must otherwise succeed.
    async fn operate(&mut self, request: Request, steps: usize) -> Result<()> {
        let (mut records, before) = (self.harness.records().await?, self.cloud()?);
        let refresh = request.refresh;
        self.harness.sandbox.clear_requests();
        let plan = self.harness.plan(request).await?;
        writeln!(self.story, "plan (refresh: {refresh}): {:?}", summary(&plan))?;
        let (changes, drift) = (plan.changes.clone(), plan.drift.clone());
        let is_whole = plan.stack.as_ref().is_none_or(|stack| stack.status.is_complete());
        for gone in drift.iter().filter(|it| matches!(it.finding, Finding::Gone { .. })) {
            let record = records.iter().find(|it| it.address == gone.address && !it.superseded);
            let item = record.and_then(|record| before.get(hand::id_of(record)));
            ensure!(item.is_none(), "`{}` is called gone, and is there", gone.address);
            self.tally.remade += usize::from(changes.iter().any(|it| it.address == gone.address));
        }

        let outcome = crashing(steps, self.harness.apply(plan, &Control::default())).await;
        self.tally.operations += 1;
        let has_crashed = outcome.is_none();
        self.tally.crashes += usize::from(has_crashed);
        writeln!(self.story, "{}", if has_crashed { "crashed" } else { "ended" })?;
        outcome.map(|outcome| succeeded(outcome?)).transpose()?;
        sleep(LULL).await;

        let (after, now) = (self.cloud()?, self.harness.records().await?);
        if let Some(stack) = self.harness.stack().await? {
            invariants::check(&stack, &now)?;
        }
        self.edits.retain(|edit| edit.is_in(&before));
        for edit in &self.edits {
            let record = records.iter().find(|it| hand::id_of(it) == edit.id && !it.superseded);
            let Some(record) = record.filter(|_| is_whole) else { continue };
            let said = outcomes(&drift, record.address.as_str(), &edit.path);
            let is_wanted = changes
                .iter()
                .filter(|it| it.address == record.address)
                .any(|it| it.properties.iter().any(|property| *property.name == *edit.path));
            let is_recorded = edit.path == "size" || record.properties[&*edit.path].is_null();
            let is_silent = said.is_empty() && (is_wanted || is_recorded);
            ensure!(is_silent || !said.is_empty(), "the plan does not list {edit:?}");
            let is_left = |it: &&EditOutcome| !it.undoes() && **it != EditOutcome::Discarded;
            if edit.is_in(&after) {
                self.tally.left_alone += 1;
                let may_stay = |it| is_left(it) || **it == EditOutcome::MayBeOverwritten;
                let is_told = is_silent || has_crashed || said.iter().any(may_stay);
                ensure!(is_told, "{edit:?} stays, and the plan said {said:?}");
            } else {
                self.tally.undone += 1;
                ensure!(is_silent || !said.iter().all(is_left), "{edit:?} was undone by the way");
            }
        }
        records.extend(now);
        let stack_name = &self.harness.key.name;
        let writes =
            Writes { stack_name, changes: &changes, records, before: &before, after: &after };
        self.tally.writes += writes.check(&self.harness.sandbox.requests())?;
        self.delete_reported(&after).await
    }

    /// A crash may leave what can bear no marker. Its user is told the id, and deletes it.
    async fn delete_reported(&self, cloud: &Inventory) -> Result<()> {
        let (session, records) = (self.harness.session()?, self.harness.records().await?);
        let mut warnings = self.harness.take_events();
        warnings.retain(|event| event.kind == EventKind::Warning);
        for id in cloud.all("server_groups").filter_map(|group| group["id"].as_str()) {
            let is_reported = warnings.iter().any(|warning| warning.reason.contains(id));
            if is_reported && records.iter().all(|record| hand::id_of(record) != id) {
                session.remove(&SERVER_GROUPS, id).await?;
            }
        }
        Ok(())
    }

    /// Nothing is left to do, all that was gone is there again, and a refresh has left no edit.
    async fn require_settled(
        &mut self,
        request: Request,
        rendered: &Rendered,
        empty: &Inventory,
    ) -> Result<()> {
        let has_repaired = request.refresh;
        let again = self.harness.plan(Request { refresh: false, ..request }).await?;
        ensure!(again.changes.is_empty(), "a second plan has {:#?}", again.changes);
        let is_lasting = |drift: &Drift| {
            matches!(drift.finding, Finding::Edited(_))
                && drift.edits().iter().all(|it| matches!(it.outcome, EditOutcome::PastRepair(_)))
        };
        let left: Vec<_> = again.drift.iter().filter(|drift| !is_lasting(drift)).collect();
        ensure!(left.is_empty() || !has_repaired, "a refresh has left {left:#?}");
        let (made, records) = (self.cloud()?.since(empty)?, self.harness.records().await?);
        let pooled = records.iter().filter(|it| it.address.as_str().starts_with("pool.")).count();
        for (kind, designed) in &rendered.counts {
            let expected = designed + if *kind == "volumes" { pooled } else { 0 };
            let count = made.all(kind).count();
            // A server that has lost a port of its own is only edited.
            let may_lack = *kind == "ports" && !left.is_empty() && count < expected;
            ensure!(
                count == expected || may_lack,
                "the cloud holds {count} {kind}, not {expected}"
            );
        }
        Ok(())
    }
}

fn outcomes<'a>(drift: &'a [Drift], address: &str, path: &str) -> Vec<&'a EditOutcome> {
    let edits = drift.iter().filter(|it| it.address.as_str() == address).flat_map(Drift::edits);
    edits.filter(|edit| edit.path == path).map(|edit| &edit.outcome).collect()
}

fn summary(plan: &Plan) -> Vec<String> {
    let line = |change: &Change| format!("{} {}", change.action.name(), change.address);
    let mut lines: Vec<_> = plan.changes.iter().map(line).collect();
    lines.sort();
    lines
}
