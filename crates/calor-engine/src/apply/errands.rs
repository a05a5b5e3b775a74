//! Runs a program's errands: steps that are asked for once, and are no part of the stack.
//!
//! Their events are stored, and so is what they share, which the outputs then show. The stack's
//! status stays as it is, and nothing is left to resume.

use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Program, Span};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::run::listen;
use super::{Control, Outcome};
use crate::context::Context;
use crate::decide::generations;
use crate::engine::{Engine, existing};
use crate::error::EngineError;
use crate::journal::Journal;
use crate::operation::admit;
use crate::request::Goal;
use crate::site::{Leaf, Site, View};
use crate::walk::{Pass, Waits, walk};
use calor_core::{
    Action, Change, ChangeAction, Event, EventKind, Failure, Job, Lease, Occasion, Origin, Reason,
    ResourceRecord, StackAction, StackKey, StackRecord,
};

/// Takes every other resource as it is recorded. Without a journal it only lists the errands.
struct Runner<'a> {
    context: &'a Arc<Context>,
    listed: Mutex<Vec<Change>>,
    failures: Mutex<Vec<Diagnostic>>,
}

impl Engine {
    /// What [`Engine::run_errands`] would run, in an order that it may take. `program` is the
    /// stack's stored one, with errands added.
    pub async fn plan_errands(
        &self,
        key: &StackKey,
        program: &Program,
    ) -> Result<Vec<Change>, EngineError> {
        let (_, context) = self.errand_context(key).await?;
        let context = Arc::new(context);
        let runner = Runner::new(&context);
        walk(context.clone(), program, Waits::default(), &runner).await;
        match runner.failures.into_inner() {
            failures if failures.is_empty() => Ok(runner.listed.into_inner()),
            failures => Err(EngineError::Invalid(failures)),
        }
    }

    /// After a failure no more is started, and what is running goes on to its end.
    pub async fn run_errands(
        &self,
        lease: &dyn Lease,
        key: &StackKey,
        program: &Program,
        control: &Control,
    ) -> Result<Outcome, EngineError> {
        let (mut stack, mut context) = self.errand_context(key).await?;
        (stack.serial, stack.updated_at) = (stack.serial + 1, Some(Timestamp::now()));
        (context.observer, context.journal) =
            (control.observer.clone(), Some(Journal::new(stack.id)));
        let context = Arc::new(context);
        let Some(journal) = &context.journal else { unreachable!("it was just set") };
        let work = async {
            context.write(|ledger| ledger.set_stack(stack.clone()));
            let runner = Runner::new(&context);
            let tree = walk(context.clone(), program, Waits::default(), &runner).await;
            let mut failures = runner.failures.into_inner();
            if let (Err(stop), []) = (context.cancellation.proceed(), &failures[..]) {
                failures.push(stop.at(&Span::default()));
            }
            if failures.is_empty() && stack.status.is_complete() && !stack.is_partial {
                stack.outputs = tree.outputs(false).await;
                context.write(|ledger| ledger.set_stack(stack.clone()));
            }
            context.durable().await;
            Outcome { stack, failures, warnings: context.warnings() }
        };
        tokio::select! {
            biased;
            error = listen(&context, lease, control, control.timeout) => Err(error),
            outcome = work => Ok(outcome),
            error = journal.write(&context.ledger, lease) => Err(error.into()),
        }
    }

    async fn errand_context(&self, key: &StackKey) -> Result<(StackRecord, Context), EngineError> {
        let stack = existing(&*self.store, key).await?;
        admit(&stack, &Goal::Action(StackAction::Check).into())?;
        let context = self.context(key, Some(&stack), &stack.project_id).await?;
        Ok((stack, context))
    }
}

impl<'a> Runner<'a> {
    fn new(context: &'a Arc<Context>) -> Self {
        Self { context, listed: Mutex::default(), failures: Mutex::default() }
    }

    async fn list(&self, Leaf { site, kind, properties, .. }: &Leaf) {
        for problem in kind.preflight(properties).await {
            self.report(Some(site), site.written.explain(problem, &site.span));
        }
        let run = kind.runs(Occasion::Create(properties), &|_| None);
        let reasons = Vec::from_iter(run.map(|run| Reason::Runs(format!("it {run}"))));
        let (address, type_name) = (shown_address(site), site.type_name.clone());
        self.listed.lock().push(Change::new(address, type_name, ChangeAction::Update, reasons));
    }

    async fn run(&self, Leaf { site, kind, properties, .. }: &Leaf) {
        let context = self.context;
        let (id, origin) = (context.ledger().next_id(), Origin::Made(context.serial));
        let (name, address, type_name) =
            (site.name.clone(), shown_address(site), site.type_name.clone());
        let mut record =
            ResourceRecord::new(id, context.new_uuid(), name, address, type_name, origin);
        (record.properties, record.late_inputs) = (properties.clone(), site.late_inputs.clone());
        record.status = Action::Update.in_progress();
        context.event(&record, EventKind::Status, "run on request");
        let job = Job::new(context.clone(), Arc::new(record.clone()));
        let (status, reason) = match context.cancellation.step(kind.finish(&job)).await {
            Ok(()) => (Action::Update.complete(), String::new()),
            Err(failure) => {
                let reason = context.scrub(&record, &failure.message);
                let message = format!("could not run `{}`: {reason}", record.address);
                let hint = failure.hint.map(|hint| context.scrub(&record, &hint));
                self.report(Some(site), Failure { message, hint, ..failure }.at(&site.span));
                (Action::Update.failed(), reason)
            }
        };
        context.awaited.end(id);
        context.emit(Event { status, ..Event::about(&record, EventKind::Status, reason) });
    }
}

/// An errand is told of by the address around it, which a resource of the stack may have too.
fn shown_address(site: &Site) -> Address {
    let address = site.address.as_str();
    address.rsplit_once('.').map_or(address, |(around, _)| around).into()
}

#[async_trait]
impl Pass for Runner<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        let generations = generations(self.context, &leaf.site);
        if leaf.site.has(|it| it.is_errand) {
            match self.context.journal {
                Some(_) => self.run(&leaf).await,
                None => self.list(&leaf).await,
            }
            return None;
        }
        // What an unfinished change was to set is not to be read, and so recorded, as null.
        let mut view = View::recorded_or_predicted(&leaf, &generations);
        let unfinished = view.record.and_then(|id| self.context.record(id));
        if let Some(record) = unfinished.filter(|it| !it.status.is_complete()) {
            view.predicted = Some(record.attributes.entries().clone().into());
        }
        Some(view)
    }

    fn report(&self, _: Option<&Site>, diagnostic: Diagnostic) {
        if diagnostic.is_error() {
            self.failures.lock().push(diagnostic);
            self.context.cancellation.halt();
        }
    }

    fn is_halted(&self) -> bool {
        self.context.cancellation.is_halted()
    }
}
