//! What every operation does: lock, plan, show, ask, apply with progress, and tell how it ended.

use std::time::{Duration, Instant};

use anyhow::Result;
use calor_engine::{
    Action, Control, Engine, EngineError, Intents, Lease, Outcome, Plan, Request, StackRecord,
    Store, StoreError,
};
use clap::Args;
use serde::Serialize;

use crate::cloud::StackLocation;
use crate::guest_logs::Witness;
use crate::guest_server::GuestServer;
use crate::guests::Setup;
use crate::project::require_planned_target;
use crate::questions::{confirm, require_terminal};
use crate::refusal::Refusal;
use crate::render::plan::{Detail, JsonChange, JsonOutput};
use crate::render::progress::Progress;
use crate::render::{self, outputs};
use crate::saved_plan::PlanFile;
use crate::signals::{EXIT_AT_ONCE, Signals};
use crate::source::Compiler;
use crate::terminal::{self, DIM, GREEN, RED, Text};
use crate::workspace::{Connected, Workspace};
use crate::{Exit, embedded};

#[derive(Args)]
#[command(next_help_heading = "Operation")]
pub(crate) struct OperationOptions {
    /// Do not ask
    #[arg(short, long)]
    pub(crate) yes: bool,

    /// Fail if the operation takes longer than this
    #[arg(long, value_name = "MINUTES", default_value = "60", value_parser = minutes)]
    pub(crate) timeout: Duration,

    /// Accepted as `openstack stack` spells it: calor always waits
    #[arg(long = "wait", hide = true)]
    _wait: bool,
}

impl OperationOptions {
    /// For an operation that the command itself is consent to.
    pub(crate) const UNASKED: Self =
        Self { yes: true, timeout: Duration::from_secs(3600), _wait: false };

    /// A script without `--yes` should not work only until something changes.
    pub(crate) fn ask(&self, question: &str, has_changes: bool) -> Result<()> {
        match (self.yes, has_changes) {
            (true, _) => Ok(()),
            (false, false) => require_terminal(),
            (false, true) => confirm(question),
        }
    }
}

/// A stack that no other process can change meanwhile.
pub(crate) struct Locked<'a> {
    workspace: &'a Workspace<'a>,
    lease: Box<dyn Lease>,
    pub(crate) location: StackLocation,
    /// The stack as it is before the operation.
    pub(crate) stack: Option<StackRecord>,
}

/// A locked stack and its cloud, ready for a plan to be applied.
pub(crate) struct Prepared<'a> {
    connected: Connected,
    guests: Setup,
    guest_server: Option<GuestServer>,
    locked: Locked<'a>,
    pub(crate) rollback: bool,
    /// Other stacks are at work on the same terminal.
    pub(crate) is_among_others: bool,
}

#[derive(Serialize)]
pub(crate) struct Report {
    name: String,
    status: String,
    reason: String,
    partly_applied: bool,
    warnings: Vec<String>,
    changes: Vec<JsonChange>,
    #[serde(flatten)]
    look: render::drift::JsonLook,
    output_changes: Vec<JsonOutput>,
    outputs: render::Plain,
}

impl<'a> Locked<'a> {
    pub(crate) async fn take(
        workspace: &'a Workspace<'a>,
        location: StackLocation,
        command: &str,
    ) -> Result<Self> {
        let lease = workspace.lock(&location, command).await?;
        let stack = workspace.store.stack(&location.key).await?;
        Ok(Self { workspace, lease, location, stack })
    }

    /// What the plan asks for, unless the stack has changed since or another target is chosen.
    pub(crate) fn request_of(&self, saved: &PlanFile) -> Result<Request> {
        require_planned_target(self.workspace.options, saved, self.stack.as_ref())?;
        Ok(saved.plan.request(&self.location.key, self.stack.as_ref())?)
    }

    /// The endpoints answer guests until the operation has run.
    pub(crate) async fn plan(
        mut self,
        request: Request,
        compiler: Compiler,
        guests: Setup,
        guest_server: Option<GuestServer>,
    ) -> Result<(Prepared<'a>, Plan)> {
        let (connected, plan) =
            self.workspace.plan(&self.location, request, compiler, &guests).await?;
        if !plan.changes.is_empty() {
            connected.sign_in_early().await?;
        }
        self.location = connected.name(self.location).await;
        Ok((
            Prepared {
                connected,
                guests,
                guest_server,
                locked: self,
                rollback: false,
                is_among_others: false,
            },
            plan,
        ))
    }
}

impl Prepared<'_> {
    pub(crate) fn show(&self, plan: &Plan, full: bool) {
        let detail = Detail { full, show_secrets: self.locked.workspace.options.show_secrets };
        render::diagnostics::print(&plan.warnings);
        render::plan::plan(&self.locked.location, plan, detail).end().report();
    }

    /// Applies a plan that only ends an operation, or undoes it.
    pub(crate) async fn finish(self, plan: Plan) -> Result<StackRecord> {
        let outcome = self.apply_with_progress(plan, OperationOptions::UNASKED.timeout).await?;
        render::diagnostics::print(&outcome.failures);
        render::diagnostics::print(&outcome.warnings);
        Ok(outcome.stack)
    }

    /// Asks `question` unless `--yes` was given, then applies the plan.
    pub(crate) async fn run(
        self,
        plan: Plan,
        given: &OperationOptions,
        question: &str,
    ) -> Result<Exit> {
        plan.check()?;
        let options = self.locked.workspace.options;
        if !given.yes {
            render::losses::offer_moves(&plan.key.name, &plan.losses);
        }
        given.ask(question, plan.has_changes() || plan.source.is_none())?;
        let (outcome, report) = self.carry_out(plan, given).await?;
        if options.wants_json() {
            terminal::print_json(&report)?;
        } else if outcome.succeeded() && outcome.stack.status.action != Action::Delete {
            outputs::warn(&outcome.stack);
            outputs::text(&outcome.stack, options).print()?;
        }
        Ok(if outcome.succeeded() { Exit::Success } else { Exit::Failure })
    }

    /// Applies the plan, and tells how that ended.
    pub(crate) async fn carry_out(
        self,
        plan: Plan,
        given: &OperationOptions,
    ) -> Result<(Outcome, Report)> {
        let options = self.locked.workspace.options;
        let changes = match options.wants_json() {
            true => render::plan::json(&plan.changes, options),
            false => Vec::new(),
        };
        let look = render::drift::json(&plan.preface(), options);
        let output_changes = render::plan::json_outputs(&plan.outputs, options);
        let started = Instant::now();
        let outcome = self.apply_with_progress(plan, given.timeout).await?;
        conclude(&outcome, started.elapsed());
        let stack = &outcome.stack;
        let report = Report {
            name: stack.key.name.clone(),
            status: stack.status.to_string(),
            reason: stack.reason.clone(),
            partly_applied: stack.is_partial,
            warnings: outcome.warnings.iter().map(|it| it.message.clone()).collect(),
            changes,
            look,
            output_changes,
            outputs: outputs::json(stack, options),
        };
        Ok((outcome, report))
    }

    /// The stack remembers its place and its guests. The lease is given up at the end.
    pub(crate) async fn apply(self, plan: Plan, control: Control) -> Result<Outcome> {
        let Self { connected, guests, guest_server, locked, rollback, .. } = self;
        let Locked { lease, location, stack, .. } = locked;
        let settings = Some(guests.remember(location.settings(stack.as_ref())?)?);
        let control = Control { rollback, settings, ..control };
        let applied = connected.engine.apply(&*lease, plan, &control);
        let outcome = calor_openstack::fenced(lease.fence(), applied).await;
        GuestServer::close(guest_server).await;
        drop(lease);
        if let Err(EngineError::LeaseLost { intents, .. }) = &outcome {
            sweep_late(&connected.engine, intents, &control).await;
        }
        outcome
            .map_err(|error| match error {
                EngineError::LeaseLost { cause, .. } => *cause,
                error => error,
            })
            .map_err(|error| match error {
                EngineError::Store(error @ StoreError::Backend { .. }) => {
                    let hint =
                        "all that was recorded is safe: mend the cause, then run the command again";
                    Refusal::new(format!("{:#}", anyhow::Error::from(error))).hint(hint.to_owned())
                }
                error => error.into(),
            })
    }

    async fn apply_with_progress(self, plan: Plan, timeout: Duration) -> Result<Outcome> {
        let (workspace, key) = (self.locked.workspace, self.locked.location.key.clone());
        let folder =
            self.guests.boot().map(|_| embedded::guests_folder(workspace.options)).transpose()?;
        let witness =
            folder.map(|folder| Witness::start(workspace.store.clone(), key.clone(), folder));
        let progress = match self.is_among_others {
            true => Progress::among_others(&key.name, &plan.changes),
            false => Progress::start(&key.name, &plan.changes),
        };
        let mut outcome = watched(progress, timeout, async |control| {
            let observe = |then| witness.iter().fold(then, |then, it| it.observe(then));
            self.apply(plan, Control { observer: control.observer.map(observe), ..control }).await
        })
        .await;
        if let (Some(witness), Ok(outcome)) = (witness, &mut outcome) {
            witness.testify(&key.name, &mut outcome.failures).await;
        }
        outcome
    }
}

/// Shows the work's events as they come, and stops it at a signal.
pub(crate) async fn watched(
    progress: Progress,
    timeout: Duration,
    work: impl AsyncFnOnce(Control) -> Result<Outcome>,
) -> Result<Outcome> {
    let mut signals = Signals::catch()?;
    let control = Control { timeout, observer: Some(progress.observer()), ..Control::default() };
    let (interrupt, notify) = (control.interrupt.clone(), progress.notifier());
    let watcher = tokio::spawn(async move {
        signals.next().await;
        notify("Stopping: what is in flight is being recorded. Ctrl-C again exits at once.");
        interrupt.cancel();
        signals.next().await;
        std::process::exit(EXIT_AT_ONCE);
    });
    let outcome = work(control).await;
    progress.finish();
    watcher.abort();
    outcome
}

/// Only this process knows that its last requests may have landed after another took the stack.
async fn sweep_late(engine: &Engine, intents: &Intents, control: &Control) {
    terminal::say(DIM, "The lock was lost. Waiting to see what the last requests have made.");
    let sweep = engine.sweep_late(intents, "a search for duplicates");
    if let Some(Ok(warnings)) = control.interrupt.run_until_cancelled(sweep).await {
        return render::diagnostics::print(&warnings);
    }
    let addresses: Vec<_> = intents.records.iter().map(|record| &record.address).collect();
    let names = render::some_of(&addresses);
    render::diagnostics::warn(format!(
        "a request to create {names} was never answered: the stack's next operation looks for what it made"
    ));
}

fn conclude(outcome: &Outcome, elapsed: Duration) {
    let stack = &outcome.stack;
    Text::default().end().report();
    render::diagnostics::print(&outcome.failures);
    render::diagnostics::print(&outcome.warnings);
    let (style, link) = if outcome.succeeded() { (GREEN, "in") } else { (RED, "after") };
    let mut text = Text::default();
    text.plain(format_args!("Stack `{}`: ", stack.key.name)).add(style.bold(), stack.status);
    text.add(DIM, format_args!(" {link} {}", render::duration(elapsed))).end();
    if stack.is_partial && stack.status.is_complete() && !stack.is_deleted() {
        text.plain("It is partly applied. ").plain(render::next_step(stack)).end();
    }
    if !outcome.succeeded() {
        if outcome.failures.is_empty() {
            text.plain(&stack.reason).end();
        }
        if !stack.status.is_complete() {
            text.plain(render::next_step(stack)).end();
        }
    }
    text.report();
}

pub(crate) fn minutes(text: &str) -> Result<Duration, &'static str> {
    const YEAR: f64 = 365.0 * 24.0 * 60.0;
    let minutes = text.parse::<f64>().ok().filter(|minutes| *minutes > 0.0 && *minutes <= YEAR);
    let minutes = minutes.ok_or("expected minutes, above 0 and up to a year's worth")?;
    Ok(Duration::from_secs_f64(minutes * 60.0))
}
