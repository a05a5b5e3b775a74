//! One seeded life of a stack under tight quotas and in small subnets. What a plan passes must
//! succeed, and what it refuses must fail.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use calor_engine::{Control, EngineError, Phase, Request};
use calor_model::{Diagnostic, DiagnosticKind};
use calor_openstack::Service::{self, Compute, Network, Volume};
use calor_openstack::Session;
use calor_sandbox::{Account, Options, Sandbox};
use fastrand::Rng;
use serde_json::json;

use crate::design::{Design, Designer};
use crate::harness::{explained, succeeded};
use crate::history::{LULL, STACK_BYTES};
use crate::render::Rendered;
use crate::{Harness, Inventory, SandboxTransport, config, crashing, simulate};

/// Each quota, where its use is shown, and about how much of it one resource takes.
const QUOTAS: &[(Service, &str, &str, i64)] = &[
    (Compute, "instances", "/limits/absolute/totalInstancesUsed", 1),
    (Compute, "cores", "/limits/absolute/totalCoresUsed", 1),
    (Compute, "ram", "/limits/absolute/totalRAMUsed", 1024),
    (Compute, "server_groups", "/limits/absolute/totalServerGroupsUsed", 1),
    (Network, "network", "/quota/network/used", 1),
    (Network, "subnet", "/quota/subnet/used", 1),
    (Network, "port", "/quota/port/used", 2),
    (Network, "router", "/quota/router/used", 1),
    (Network, "floatingip", "/quota/floatingip/used", 1),
    (Network, "security_group", "/quota/security_group/used", 1),
    (Network, "security_group_rule", "/quota/security_group_rule/used", 2),
    (Volume, "volumes", "/quota_set/volumes/in_use", 1),
    (Volume, "gigabytes", "/quota_set/gigabytes/in_use", 2),
];
/// The last host of each pool in a rendered design. The first is 100.
const POOL_END: u8 = 200;

/// How the plans of some histories ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verdicts {
    pub passed: usize,
    pub refused: usize,
    /// Passed with a warning, and how many of those then failed.
    pub doubted: usize,
    pub doubted_and_failed: usize,
    pub crashes: usize,
}

struct Life<'a> {
    harness: Harness,
    random: Rng,
    verdicts: &'a mut Verdicts,
    story: String,
}

pub fn run_tight_history(seed: u64, verdicts: &mut Verdicts) -> Result<()> {
    let run = || {
        fastrand::seed(seed);
        simulate(async {
            let mut random = Rng::with_seed(seed);
            let latency = Duration::from_millis(random.u64(4..60));
            let harness =
                Harness::new(Options { seed: Some(seed), latency, ..Options::default() })?;
            let mut life = Life { harness, random, verdicts, story: String::new() };
            let result = Box::pin(life.live()).await;
            result.with_context(|| format!("history {seed}:\n{}", life.story))
        })
    };
    std::thread::scope(|scope| {
        let ended =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?.join();
        ended.unwrap_or_else(|_| Err(anyhow!("it panicked").context(format!("history {seed}:"))))
    })
}

/// Has the administrator set one of the member's quotas. -1 lifts it.
pub async fn set_quota(sandbox: &Sandbox, service: Service, name: &str, limit: i64) -> Result<()> {
    let transport = Arc::new(SandboxTransport(sandbox.clone()));
    let session = Session::with_transport(config(sandbox, Account::Admin)?, transport, 0);
    let (path, key) =
        if service == Network { ("quotas", "quota") } else { ("os-quota-sets", "quota_set") };
    let request = session.put(service, [path, Account::Member.project_id()]);
    request.body(json!({key: {name: limit}})).send().await?;
    Ok(())
}

impl Life<'_> {
    async fn live(&mut self) -> Result<()> {
        let (before, crashes) = (Inventory::of(&self.harness.sandbox)?, self.verdicts.crashes);
        let (mut designer, mut design) = (Designer::new(self.random.fork()), Design::default());
        for round in 0..self.random.usize(2..=4) {
            design = designer.edited(&design, if round == 0 { 6..20 } else { 2..12 });
            let rendered = Rendered::new(&design);
            writeln!(self.story, "template {}", rendered.template)?;
            let mut last_host =
                if self.random.bool() { self.random.u8(100..105) } else { POOL_END };
            // A second try starts from what the first has left.
            for _ in 0..2 {
                let tightened = self.tighten().await?;
                writeln!(self.story, "pools end at {last_host}")?;
                let is_done = self.attempt(with_pools(&rendered, last_host)).await?;
                for (service, name) in tightened {
                    set_quota(&self.harness.sandbox, service, name, -1).await?;
                }
                tokio::time::sleep(LULL).await;
                if is_done {
                    break;
                }
                last_host = POOL_END.min(last_host + self.random.u8(..3));
            }
            self.harness.up(rendered.without_hooks()).await.context("with room for all")?;
            tokio::time::sleep(LULL).await;
        }
        self.tighten().await?;
        self.harness.down().await?;
        tokio::time::sleep(LULL).await;
        let mut left = Inventory::of(&self.harness.sandbox)?.since(&before)?;
        // A server group bears no marker, so one that a crash has lost is only reported.
        left.retain(|kind, _, _| kind != "server_groups" || self.verdicts.crashes == crashes);
        let left = left.lines()?;
        ensure!(left.is_empty(), "`down` left {left:#?}");
        Ok(())
    }

    /// Leaves little of a few quotas free, and gives those.
    async fn tighten(&mut self) -> Result<Vec<(Service, &'static str)>> {
        let (session, project) = (self.harness.session()?, Account::Member.project_id());
        let chosen = self.random.choose_multiple(QUOTAS, 3);
        for (service, name, pointer, unit) in &chosen {
            let request = match service {
                Compute => session.get(Compute, ["limits"]),
                Network => session.get(Network, ["quotas", project, "details"]),
                _ => session.get(Volume, ["os-quota-sets", project]).query("usage", true),
            };
            let used = request.json().await?.pointer(pointer).and_then(|it| it.as_i64());
            let (used, free) = (used.context("no use is shown")?, self.random.i64(0..=3 * unit));
            writeln!(self.story, "{name}: {used} used and {free} free")?;
            set_quota(&self.harness.sandbox, *service, name, used + free).await?;
        }
        Ok(chosen.into_iter().map(|(service, name, ..)| (*service, *name)).collect())
    }

    /// Nova counts a resize only once it is done, so two at once can both slip through.
    async fn is_over_quota(&self) -> Result<bool> {
        let limits = self.harness.session()?.get(Compute, ["limits"]).json().await?;
        let figure = |name: &str| limits["limits"]["absolute"][name].as_u64();
        let pairs = [("totalRAMUsed", "maxTotalRAMSize"), ("totalCoresUsed", "maxTotalCores")];
        let mut limited =
            pairs.into_iter().filter_map(|(used, most)| figure(used).zip(figure(most)));
        Ok(limited.any(|(used, most)| used > most))
    }

    /// Holds the plan's verdict against what then happens. Returns whether the stack is complete.
    async fn attempt(&mut self, request: Request) -> Result<bool> {
        let (harness, control) = (&self.harness, Control::default());
        let was_killed =
            harness.stack().await?.is_some_and(|it| it.status.phase == Phase::InProgress);
        let plan = match harness.engine()?.plan(&harness.key, request.clone()).await {
            Err(EngineError::Invalid(found)) if found.iter().any(is_misfit) => {
                self.verdicts.refused += 1;
                writeln!(self.story, "refused: {}", told(&found))?;
                let outcome =
                    harness.attempt(Request { skip_checks: true, ..request }, &control).await?;
                ensure!(
                    !outcome.succeeded() || self.is_over_quota().await?,
                    "it was refused, and could be built: {}",
                    told(&found)
                );
                return Ok(false);
            }
            plan => plan.map_err(explained)?,
        };
        let doubts = told(&plan.warnings);
        writeln!(self.story, "passed {} {doubts}", plan.summary())?;
        if !was_killed && self.random.u8(..6) == 0 {
            let steps = self.random.usize(..60);
            if crashing(steps, harness.apply(plan, &control)).await.is_none() {
                self.verdicts.crashes += 1;
                writeln!(self.story, "killed")?;
            }
            return Ok(false);
        }
        match (succeeded(harness.apply(plan, &control).await?), doubts.is_empty()) {
            (Ok(_), true) => self.verdicts.passed += 1,
            (Err(failure), true) => bail!("the plan passed, and then: {failure}"),
            (outcome, false) => {
                self.verdicts.doubted += 1;
                self.verdicts.doubted_and_failed += usize::from(outcome.is_err());
                return Ok(outcome.is_ok());
            }
        }
        Ok(true)
    }
}

fn with_pools(rendered: &Rendered, last_host: u8) -> Request {
    let template = rendered.template.replace(&format!(".{POOL_END}\""), &format!(".{last_host}\""));
    Request { tolerates_lapses: true, ..Rendered { template, ..rendered.clone() }.without_hooks() }
}

fn is_misfit(diagnostic: &Diagnostic) -> bool {
    diagnostic.kind == DiagnosticKind::Misfit
}

fn told(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; ")
}
