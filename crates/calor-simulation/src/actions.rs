//! What a user may do to a stack at any moment, by either path and however it ends.

mod parts;

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use calor_engine::{
    Control, Goal, Phase, Request, ResourceRecord, Role, Snapshot, StackRecord, Store,
};
use calor_sandbox::{Fault, Faults};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::history::{History, LULL};
use crate::render::Rendered;
use crate::service::Replica;
use crate::{crashing, others};

/// How often a user looks at a running operation.
const GLANCE: Duration = Duration::from_millis(250);
const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, Default)]
struct Flags {
    rollback: bool,
    no_destroy: bool,
}

/// What befalls an operation.
#[derive(Clone, Debug)]
struct Trouble {
    /// The command's crash comes after this many steps, and the service's after as many moments.
    crash: Option<usize>,
    interrupt: Option<Duration>,
    /// When, whether it is to roll back, and whether it comes through the API.
    cancel: Option<(Duration, bool, bool)>,
    /// The resource whose hook the user signals.
    signal: Option<String>,
}

impl History<'_> {
    /// One thing at random. It need not succeed.
    pub(crate) async fn act(&mut self, rendered: &Rendered) -> Result<()> {
        let Some(stack) = self.harness.stack().await? else { return self.update(rendered).await };
        if stack.status.phase == Phase::InProgress && self.random.bool() {
            return self.pick_up(rendered).await;
        }
        if self.random.u8(..6) == 0 {
            return Box::pin(self.attempt_part(rendered)).await;
        }
        match self.random.u8(..20) {
            0 | 1 => self.resize(rendered).await,
            2 => self.snapshot(&stack, rendered).await,
            3 | 4 => self.restore(&stack, rendered).await,
            5 => {
                let goal = Goal::Revision(self.random.u32(1..=stack.revision));
                let flags = self.flags();
                self.command("revision", Request { goal, ..Request::default() }, flags, rendered)
                    .await
            }
            6 => self.forget(rendered).await,
            7 => self.apply_saved_plan(rendered).await,
            8 | 9 => self.let_others_act().await,
            _ => self.update(rendered).await,
        }
    }

    pub(crate) async fn delete(&mut self, rendered: &Rendered) -> Result<()> {
        let request = Request { goal: Goal::Nothing, ..Request::default() };
        match self.harness.stack().await? {
            Some(stack) if self.random.bool() => {
                self.serve(Some(request), ("DELETE", path(&stack), json!({})), rendered).await
            }
            _ => self.command("down", request, Flags::default(), rendered).await,
        }
    }

    /// Moves the archive to where the template has it.
    pub(crate) async fn follow_rename(&mut self, rendered: &Rendered) -> Result<()> {
        let Some(to) = rendered.extras.archive_address() else { return Ok(()) };
        let records = self.harness.records().await?;
        let is_archive = |record: &&ResourceRecord| {
            record.properties["name"].as_str() == Some("archive") && record.address.as_str() != to
        };
        let Some(from) = records.iter().find(is_archive) else { return Ok(()) };
        let moved = self.harness.relocate(&from.address, &to.as_str().into()).await;
        self.tally.moves += usize::from(moved.is_ok());
        writeln!(self.story, "move {} {to}: {moved:?}", from.address)?;
        self.check().await
    }

    async fn update(&mut self, rendered: &Rendered) -> Result<()> {
        let doomed = self.random.u8(..3) == 0;
        let rendered = &if doomed { rendered.failing(&mut self.random) } else { rendered.clone() };
        let (mut request, flags) = (rendered.request(), self.flags());
        let flags = Flags { rollback: flags.rollback || (doomed && self.random.bool()), ..flags };
        if let Some(import) = self.import(rendered).await? {
            request.imports = [import].into();
        } else if self.random.u8(..3) == 0 {
            let mut body = rendered.body();
            body["disable_rollback"] = (!flags.rollback).into();
            body["stack_name"] = self.harness.key.name.as_str().into();
            let call = match self.harness.stack().await? {
                Some(stack) => ("PUT", path(&stack), body),
                None => ("POST", "/stacks".to_owned(), body),
            };
            return self.serve(Some(request), call, rendered).await;
        } else if self.random.u8(..6) == 0 {
            let mut records = self.harness.records().await?;
            records.retain(|record| record.role == Role::Resource && is_replaceable(record));
            request.replace.extend(self.random.choice(records).map(|record| record.address));
        }
        self.command("up", request, flags, rendered).await
    }

    /// Takes in a volume that was made by hand, or gives what `up` is to take in.
    async fn import(
        &mut self,
        rendered: &Rendered,
    ) -> Result<Option<(calor_model::Address, String)>> {
        let Some(address) = rendered.extras.legacy_address() else { return Ok(None) };
        if self.harness.id(&address).await.is_ok() || self.random.u8(..3) == 0 {
            return Ok(None);
        }
        let address = address.as_str().into();
        if self.random.u8(..4) == 0 {
            let taken = self.neighbour.id("volume").await?;
            let imported = self.harness.import(rendered.request(), &address, &taken).await;
            ensure!(imported.is_err(), "`import` took the volume of another stack");
        }
        let id = others::make_volume(&self.harness, "legacy").await?;
        sleep(LULL).await;
        self.audit.offered.insert(id.clone());
        self.tally.imports += 1;
        if self.random.bool() {
            return Ok(Some((address, id)));
        }
        let imported = self.harness.import(rendered.request(), &address, &id).await;
        writeln!(self.story, "import {address}: {imported:?}")?;
        self.check().await.map(|()| None)
    }

    async fn forget(&mut self, rendered: &Rendered) -> Result<()> {
        let addresses = [rendered.extras.archive_address(), rendered.extras.legacy_address()];
        let Some(address) = addresses.into_iter().flatten().next() else { return Ok(()) };
        sleep(LULL).await;
        let (before, cloud) = (self.harness.records().await?, self.cloud()?);
        let forgotten = self.harness.forget(&address.as_str().into()).await.map(drop);
        writeln!(self.story, "forget {address}: {forgotten:?}")?;
        let gone = before.iter().filter(|it| it.address.as_str() == address && forgotten.is_ok());
        for record in gone {
            let made = cloud.bearing(&self.harness.marker(record));
            let id = record.physical_id.iter().filter(|id| cloud.get(id).is_some()).cloned();
            self.audit.released.extend(made.chain(id));
            self.tally.forgotten += 1;
        }
        self.check().await
    }

    async fn apply_saved_plan(&mut self, rendered: &Rendered) -> Result<()> {
        let Ok(saved) = self.harness.save_plan(rendered.request()).await else { return Ok(()) };
        if self.random.u8(..3) == 0 {
            self.resize(rendered).await?;
        }
        let (trouble, records) = (self.trouble(rendered), self.harness.records().await?);
        let result = match self.harness.plan_saved(&saved).await {
            Ok(plan) => {
                self.begin(Flags::default(), plan.is_resumed).await?;
                self.audit.agree(&saved.changes, &records);
                self.tally.saved_plans += 1;
                self.apply(plan, Flags::default(), &trouble).await
            }
            Err(error) => format!("refused: {error}"),
        };
        self.end("saved plan", &trouble, &result).await
    }

    async fn resize(&mut self, rendered: &Rendered) -> Result<()> {
        let policy = if self.random.bool() { "grow" } else { "shrink" };
        sleep(LULL).await;
        let (Some(stack), Some(request)) =
            (self.harness.stack().await?, self.harness.resize_request(policy).await?)
        else {
            return Ok(());
        };
        self.tally.resizes += 1;
        if self.random.bool() {
            return self.command(policy, request, Flags::default(), rendered).await;
        }
        let signal = format!("{}/resources/{policy}/signal", path(&stack));
        self.serve(Some(request), ("POST", signal, json!({})), rendered).await
    }

    async fn snapshot(&mut self, stack: &StackRecord, rendered: &Rendered) -> Result<()> {
        self.serve(None, ("POST", path(stack) + "/snapshots", json!({})), rendered).await
    }

    async fn restore(&mut self, stack: &StackRecord, rendered: &Rendered) -> Result<()> {
        let snapshots = Snapshot::all(&self.harness.store, stack.id).await?;
        let Some(Snapshot { id, .. }) = self.random.choice(snapshots) else {
            return self.snapshot(stack, rendered).await;
        };
        self.tally.restores += 1;
        let restore = format!("{}/snapshots/{id}/restore", path(stack));
        self.serve(Some(Goal::Restore(id).into()), ("POST", restore, json!({})), rendered).await
    }

    /// Goes on with an operation whose process has died, or cancels it.
    async fn pick_up(&mut self, rendered: &Rendered) -> Result<()> {
        match self.random.u8(..4) {
            0 => self.let_others_act().await,
            1 => {
                let flags = Flags { rollback: false, ..self.flags() };
                self.command("resume", Request::default(), flags, rendered).await
            }
            _ => {
                let trouble = self.trouble(rendered);
                let result = self.watch(Replica::start(&self.harness)?, &trouble).await?;
                self.end("resume by the service", &trouble, &result).await
            }
        }
    }

    async fn let_others_act(&mut self) -> Result<()> {
        sleep(LULL).await;
        let before = self.cloud()?;
        if self.random.bool() {
            self.neighbour_round += 1;
            self.neighbour.up(others::neighbour(self.neighbour_round)).await?;
        } else {
            others::make_server_group(&self.harness).await?;
            others::make_volume(&self.harness, "archive").await?;
        }
        sleep(LULL).await;
        self.audit.foreign.extend(self.cloud()?.without(&before));
        Ok(writeln!(self.story, "others act")?)
    }

    /// The command's path: plan, show, apply.
    async fn command(
        &mut self,
        what: &str,
        request: Request,
        flags: Flags,
        rendered: &Rendered,
    ) -> Result<()> {
        let (trouble, records) = (self.trouble(rendered), self.harness.records().await?);
        let what = format!("{what} {flags:?} replace {:?}", request.replace);
        let result = match self.harness.plan_with(request, flags.no_destroy).await {
            Ok(plan) => {
                self.begin(flags, plan.is_resumed).await?;
                let is_destructive = plan
                    .changes
                    .iter()
                    .any(|it| it.destroys() && &*it.type_name != "OS::Heat::SoftwareConfig");
                anyhow::ensure!(!(flags.no_destroy && is_destructive), "`no_destroy` was ignored");
                self.audit.agree(&plan.changes, &records);
                self.apply(plan, flags, &trouble).await
            }
            Err(error) => format!("refused: {error}"),
        };
        self.end(&what, &trouble, &result).await
    }

    async fn apply(&mut self, plan: calor_engine::Plan, flags: Flags, trouble: &Trouble) -> String {
        let control = Control { rollback: flags.rollback, timeout: TIMEOUT, ..Control::default() };
        let interrupt = async {
            sleep(trouble.interrupt.unwrap_or(Duration::MAX)).await;
            control.interrupt.cancel();
            std::future::pending().await
        };
        let steps = trouble.crash.unwrap_or(usize::MAX);
        let ended = tokio::select! {
            biased;
            ended = crashing(steps, self.harness.apply(plan, &control)) => ended,
            never = interrupt => never,
            never = self.meddle(trouble, None) => never,
        };
        match ended {
            None => "crashed".to_owned(),
            Some(Err(error)) => format!("stopped: {error}"),
            Some(Ok(outcome)) => format!("{}: {}", outcome.stack.status, outcome.stack.reason),
        }
    }

    /// The service's path. Its callers agree to what a preview of `request` would show.
    async fn serve(
        &mut self,
        request: Option<Request>,
        (method, path, body): (&str, String, Value),
        rendered: &Rendered,
    ) -> Result<()> {
        // The service takes up what is unfinished as soon as it starts.
        if self.harness.stack().await?.is_some_and(|it| it.status.phase == Phase::InProgress) {
            return self.pick_up(rendered).await;
        }
        sleep(LULL).await;
        let records = self.harness.records().await?;
        let changes = match request {
            Some(request) => self.harness.preview(request).await,
            None => Vec::new(),
        };
        let (trouble, replica) = (self.trouble(rendered), Replica::start(&self.harness)?);
        self.begin(Flags { rollback: body["disable_rollback"] != true, no_destroy: false }, false)
            .await?;
        self.audit.agree(&changes, &records);
        let what = format!("{method} {path} {}", body["disable_rollback"]);
        let answer = replica.call(method, &path, body).await.err();
        let result = self.watch(replica, &trouble).await?;
        self.tally.by_service += 1;
        self.end(&what, &trouble, &answer.map_or(result, |it| format!("refused: {it}"))).await
    }

    /// Lets the service work until the stack is at rest, or kills it before.
    async fn watch(&mut self, replica: Replica, trouble: &Trouble) -> Result<String> {
        let rest = async {
            loop {
                sleep(GLANCE).await;
                match self.harness.stack().await? {
                    None => return Ok("deleted".to_owned()),
                    Some(stack) if stack.status.phase != Phase::InProgress => {
                        return anyhow::Ok(format!("{}: {}", stack.status, stack.reason));
                    }
                    Some(_) => {}
                }
            }
        };
        let crash = trouble.crash.map(|moments| Duration::from_millis(7) * moments as u32);
        let result = tokio::select! {
            biased;
            result = rest => result?,
            () = sleep(crash.unwrap_or(3 * TIMEOUT)) => "crashed".to_owned(),
            never = self.meddle(trouble, Some(&replica)) => never,
        };
        replica.kill().await?;
        Ok(result)
    }

    /// Signals a hook and cancels, as a user at another terminal would. Never returns.
    async fn meddle<T>(&self, trouble: &Trouble, replica: Option<&Replica>) -> T {
        let cancel = async {
            let (delay, rollback, by_api) = trouble.cancel.context("no cancel")?;
            sleep(delay).await;
            let stack = self.harness.stack().await?.context("no stack")?;
            let Some(replica) = replica.filter(|_| by_api) else {
                return self.harness.cancel(&stack, rollback).await;
            };
            let action = if rollback { "cancel_update" } else { "cancel_without_rollback" };
            replica
                .call("POST", &(path(&stack) + "/actions"), json!({action: null}))
                .await
                .map(drop)
        };
        tokio::join!(cancel, self.harness.keep_signalling(trouble.signal.as_deref())).1
    }

    fn flags(&mut self) -> Flags {
        Flags { rollback: self.random.u8(..4) == 0, no_destroy: self.random.u8(..6) == 0 }
    }

    /// The cloud's faults begin now, and last until [`History::end`].
    fn trouble(&mut self, rendered: &Rendered) -> Trouble {
        let random = &mut self.random;
        let faults = Faults::transient([0.0, 0.0, 0.03, 0.15][random.usize(..4)]);
        // Often enough for some to use up their tries.
        let failed_builds = [0.0, 0.0, 0.7][random.usize(..3)];
        let faults = faults
            .with(Fault::ServerError, failed_builds)
            .with(Fault::VolumeError, failed_builds / 2.0)
            .with(Fault::Quota, [0.0, 0.0, 0.05][random.usize(..3)]);
        self.harness.sandbox.set_faults(faults);
        let scale = 1 << random.usize(3..10);
        let (steps, delay) = (random.usize(..scale), Duration::from_millis(random.u64(..3000)));
        let signal = rendered.extras.barrier_address().filter(|_| random.u8(..3) > 0);
        self.audit.signalled.extend(signal.clone());
        Trouble {
            crash: random.bool().then_some(steps),
            interrupt: (random.u8(..8) == 0).then_some(delay),
            cancel: (random.u8(..4) == 0).then(|| (delay / 2, random.u8(..4) > 0, random.bool())),
            signal,
        }
    }

    /// What a killed operation made is still its own if it is resumed, or was to be rolled back.
    async fn begin(&mut self, flags: Flags, is_resumed: bool) -> Result<()> {
        let stack = self.harness.store.stack(&self.harness.key).await?;
        self.earlier_terms = stack.as_ref().map(|it| (it.serial, self.audit.operation.clone()));
        let is_unfinished = stack.is_some_and(|stack| stack.status.phase == Phase::InProgress);
        let is_taken_up = is_unfinished && self.audit.operation.may_roll_back;
        if flags.no_destroy || !(is_resumed || is_taken_up) {
            self.audit.begin(&self.harness.records().await?, &self.cloud()?);
        }
        self.audit.operation.may_roll_back |= flags.rollback;
        Ok(())
    }

    async fn end(&mut self, what: &str, trouble: &Trouble, result: &str) -> Result<()> {
        self.harness.sandbox.set_faults(Faults::default());
        // One that died before its first commit has left the earlier operation in force.
        let stack = self.harness.store.stack(&self.harness.key).await?;
        if let Some(((serial, terms), stack)) = self.earlier_terms.take().zip(stack)
            && serial == stack.serial
        {
            self.audit.operation = terms;
        }
        self.tally.operations += 1;
        self.tally.crashes += usize::from(result == "crashed");
        self.tally.rollbacks += usize::from(result.starts_with("ROLLBACK"));
        writeln!(self.story, "{what} under {trouble:?}\n  {result}")?;
        self.check().await
    }
}

fn path(stack: &StackRecord) -> String {
    format!("/stacks/{}/{}", stack.key.name, stack.id)
}

/// A new router or network would need a range of its own.
fn is_replaceable(record: &ResourceRecord) -> bool {
    ["OS::Cinder::Volume", "OS::Nova::Server"].contains(&&*record.implementation)
}
