//! The walk's pass that does the work, and the list of what failed.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Name, Span, Value};
use parking_lot::Mutex;

use super::cleanup::clean_up;
use crate::context::{Context, Stop};
use crate::lifecycle::{close_module, converge, open_module, record_failure};
use crate::walk::{Closing, Leaf, ModuleSite, Parent, Pass, Site, View};
use crate::{Action, Expansion, Failure, FailureKind};

pub(super) struct Applier<'a> {
    pub context: &'a Arc<Context>,
    failures: Mutex<Vec<Diagnostic>>,
}

impl<'a> Applier<'a> {
    pub(super) fn new(context: &'a Arc<Context>) -> Self {
        Self { context, failures: Mutex::default() }
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.failures.lock().is_empty()
    }

    pub(super) fn into_failures(self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.failures.lock())
    }

    /// What was merely stopped is no cause, unless it is what the operation timed out on.
    pub(super) fn failed(&self, action: Action, address: &Address, span: &Span, failure: Failure) {
        if failure.kind != FailureKind::Interrupted
            || self.context.pace.stopped_by() == Some(Stop::TimedOut)
        {
            let message = format!(
                "could not {} `{address}`: {}",
                action.name().to_lowercase(),
                failure.message
            );
            self.failures.lock().push(Diagnostic::error(span, message).with_hint(failure.hint));
        }
    }

    fn halt_for(&self, site: &Site, properties: &Value, span: &Span, failure: Failure) {
        let (action, failure) = record_failure(self.context, site, properties, failure);
        self.failed(action, &site.address, span, failure);
        self.context.pace.halt();
    }
}

#[async_trait]
impl Pass for Applier<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        let result = converge(self.context, &leaf).await;
        result
            .map_err(|failure| {
                self.halt_for(&leaf.site, &leaf.properties, &leaf.site.span, failure)
            })
            .ok()
    }

    async fn open(&self, ModuleSite { site, properties, .. }: &ModuleSite) -> Option<Parent> {
        let result = open_module(self.context, site).await;
        result
            .map(Parent::Record)
            .map_err(|failure| self.halt_for(site, properties, &site.span, failure))
            .ok()
    }

    fn expanded(&self, site: &Site, group: Parent, expansion: &Expansion) {
        if expansion.is_sample {
            self.halt_for(
                site,
                &Value::NULL,
                &site.span,
                Failure::new("its members could not be worked out"),
            );
        }
        if let Some(record) = group
            .id()
            .and_then(|id| self.context.record(id))
            .filter(|record| record.data != expansion.data)
        {
            self.context.change(record.id, |record| record.data = expansion.data.clone());
        }
    }

    async fn between_batches(&self, group: Parent, members: Vec<Name>, pause: Duration) {
        clean_up(self, self.context.members(group, &members)).await;
        if self.has_failed() {
            self.context.pace.halt();
        } else if !pause.is_zero() {
            self.context.pace.sleep(pause).await.ok();
        }
    }

    async fn close(&self, closing: Closing) {
        let ModuleSite { site, properties, .. } = &closing.module;
        match close_module(self.context, &closing).await {
            Ok(()) => self.context.let_go(closing.record, &closing.temporary),
            Err(failure) => self.halt_for(site, properties, &site.span, failure),
        }
    }

    /// The plan has shown the warnings.
    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        match site {
            _ if !diagnostic.is_error() => {}
            Some(site) => {
                let failure = Failure::new(diagnostic.message).with_hint(diagnostic.hint);
                self.halt_for(site, &Value::NULL, &diagnostic.span, failure);
            }
            None => {
                self.failures.lock().push(diagnostic);
                self.context.pace.halt();
            }
        }
    }

    fn is_halted(&self) -> bool {
        self.context.pace.is_halted()
    }
}
