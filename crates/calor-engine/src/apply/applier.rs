//! The walk's pass that does the work, and the list of what failed.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Name, Span, Value};
use parking_lot::Mutex;

use super::blame::Blame;
use super::cleanup::clean_up;
use crate::cancellation::Stop;
use crate::context::Context;
use crate::decide::generations;
use crate::lifecycle::{
    close_module, converge, keep_with_dependencies, note_expansion, open_module, record_failure,
};
use crate::refresh::look_inside;
use crate::site::{Closing, Leaf, ModuleSite, Parent, Site, View};
use crate::walk::Pass;
use calor_core::{Action, EventKind, Expansion, Failure, FailureKind};

pub(super) struct Applier<'a> {
    pub context: &'a Arc<Context>,
    failures: Mutex<Vec<Diagnostic>>,
    /// The first of them, if that is a resource's.
    pub blame: Mutex<Option<Blame>>,
}

impl<'a> Applier<'a> {
    pub(super) fn new(context: &'a Arc<Context>) -> Self {
        Self { context, failures: Mutex::default(), blame: Mutex::default() }
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.failures.lock().is_empty()
    }

    pub(super) fn into_failures(self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.failures.lock())
    }

    pub(super) fn add_failure(&self, failure: Diagnostic) {
        self.failures.lock().push(failure);
    }

    pub(super) fn failed(&self, action: Action, address: &Address, span: &Span, failure: Failure) {
        if self.is_cause(&failure) {
            if !self.has_failed() {
                *self.blame.lock() = Blame::new(self.context, action, address, &failure);
            }
            let message = format!(
                "could not {} `{address}`: {}",
                action.name().to_lowercase(),
                failure.message
            );
            self.failures.lock().push(Failure { message, ..failure }.at(span));
        }
    }

    /// For a failure that names its resource, before the walk.
    pub(super) fn failed_ahead(&self, failure: Failure) {
        if self.is_cause(&failure) {
            self.add_failure(failure.at(&Span::default()));
        }
        if !self.context.operation.is_rolling_back {
            self.context.cancellation.halt();
        }
    }

    /// What was merely stopped is no cause, unless it is what the operation timed out on.
    fn is_cause(&self, failure: &Failure) -> bool {
        failure.kind != FailureKind::Interrupted
            || self.context.cancellation.stopped_by() == Some(Stop::TimedOut)
    }

    fn fail_at(&self, site: &Site, properties: &Value, span: &Span, failure: Failure) {
        let (action, failure) = record_failure(self.context, site, properties, failure);
        self.failed(action, &site.address, span, failure);
        if !self.context.operation.is_rolling_back {
            return self.context.cancellation.halt();
        }
        // A rollback undoes all else. What is here may still use what it would have removed.
        let here = generations(self.context, site);
        let inside = self.context.ledger().with_descendants(here);
        keep_with_dependencies(self.context, inside);
    }
}

#[async_trait]
impl Pass for Applier<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        match converge(self.context, &leaf).await {
            Ok(view) => return Some(view),
            Err(failure) => self.fail_at(&leaf.site, &leaf.properties, &leaf.site.span, failure),
        }
        let generations = generations(self.context, &leaf.site);
        let current = generations.iter().rfind(|it| !it.superseded && it.is_ready());
        current.map(|record| View::of(record, false))
    }

    async fn open(&self, module: &ModuleSite) -> Option<Parent> {
        let ModuleSite { site, properties, .. } = module;
        let opening = async {
            if module.is_rerouted {
                Box::pin(look_inside(self.context, site)).await?;
            }
            open_module(self.context, module).await
        };
        (opening.await)
            .map(Parent::Record)
            .map_err(|failure| self.fail_at(site, properties, &site.span, failure))
            .ok()
    }

    fn expanded(&self, site: &Site, group: Parent, expansion: &Expansion, update_policy: &Value) {
        if expansion.is_sample {
            self.fail_at(
                site,
                &Value::NULL,
                &site.span,
                Failure::new("its members could not be worked out"),
            );
        }
        if let Some(id) = group.id() {
            note_expansion(self.context, id, &expansion.data, update_policy);
            self.context.prune_amendment(id, Some(expansion));
        }
        // Whoever uses Heat's API is shown no plan.
        if let Some(group) = group.id().and_then(|id| self.context.record(id)) {
            for lapse in &expansion.lapses {
                let hint = lapse.hint.iter().map(|hint| format!("; {hint}")).collect::<String>();
                let warning = format!("warning: {}{hint}", lapse.message);
                self.context.event(&group, EventKind::Note, &warning);
            }
        }
    }

    async fn between_batches(&self, group: Parent, members: Vec<Name>, pause: Duration) {
        clean_up(self, self.context.members(group, &members)).await;
        if self.has_failed() && !self.context.operation.is_rolling_back {
            self.context.cancellation.halt();
        } else if !pause.is_zero() {
            self.context.cancellation.sleep(pause).await.ok();
        }
    }

    async fn close(&self, closing: Closing) {
        let ModuleSite { site, properties, .. } = &closing.module;
        match close_module(self.context, &closing).await {
            Ok(()) => self.context.let_go(closing.record, &closing.temporary),
            Err(failure) => self.fail_at(site, properties, &site.span, failure),
        }
    }

    /// The plan has shown the warnings.
    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        match site {
            _ if !diagnostic.is_error() => {}
            Some(site) => {
                let span = diagnostic.span.clone();
                self.fail_at(site, &Value::NULL, &span, diagnostic.into());
            }
            None => {
                self.failures.lock().push(diagnostic);
                self.context.cancellation.halt();
            }
        }
    }

    fn is_halted(&self) -> bool {
        self.context.cancellation.is_halted()
    }
}
