//! The walk's pass that fills in a record for each of a former owner's resources.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Name, Span};

use super::taker::Taker;
use super::{ForeignResource, ForeignStatus};
use crate::context::Context;
use crate::decide::generations;
use crate::error::EngineError;
use crate::site::{Closing, Leaf, ModuleSite, Parent, Site, View};
use crate::walk::Pass;
use calor_core::{Origin, RecordId, ResourceRecord};

pub(super) struct Adopter<'a> {
    context: &'a Arc<Context>,
    /// By the record that each has from the start, so that types can see the whole stack.
    foreign: HashMap<RecordId, &'a ForeignResource>,
    /// The stack's last change ran to the end, so it has all that its templates ask for.
    is_whole: bool,
    taker: Taker<'a>,
}

impl<'a> Adopter<'a> {
    pub(super) fn new(
        context: &'a Arc<Context>,
        resources: &'a [ForeignResource],
        is_whole: bool,
    ) -> Self {
        let mut adopter =
            Self { context, foreign: HashMap::new(), is_whole, taker: Taker::new(context) };
        adopter.taker.doubts_names = !is_whole;
        adopter.list(None, resources);
        adopter
    }

    /// Every warning, unless there is an error.
    pub(super) fn finish(&self) -> Result<Vec<Diagnostic>, EngineError> {
        let mut diagnostics = self.taker.report.take();
        if !diagnostics.iter().any(Diagnostic::is_error) {
            let problems = self.drop_unclaimed().into_iter().chain(self.taker.unknown_attributes());
            diagnostics.extend(problems.map(|it| Diagnostic::error(&Span::default(), it)));
        }
        match diagnostics.iter().any(Diagnostic::is_error) {
            true => Err(EngineError::Invalid(diagnostics)),
            false => Ok(diagnostics),
        }
    }

    fn list(&mut self, parent: Option<&ResourceRecord>, resources: &'a [ForeignResource]) {
        for foreign in resources {
            let (id, uuid) = (self.context.ledger().next_id(), self.context.new_uuid());
            let address = Address::new(parent.map(|parent| &parent.address), &foreign.name);
            let ForeignStatus { status, reason, created_at, updated_at } = foreign.state.clone();
            let (name, origin) = (foreign.name.clone(), Origin::Imported(1));
            let mut record = ResourceRecord::new(id, uuid, name, address, Name::default(), origin);
            record.parent = parent.map(|parent| parent.id);
            record.physical_id = foreign.physical_id.clone();
            record.stack_name = foreign.stack_name.clone();
            (record.status, record.reason) = (status, reason);
            (record.created_at, record.updated_at) = (created_at, updated_at);
            self.context.ledger().insert(record.clone());
            self.foreign.insert(id, foreign);
            self.list(Some(&record), &foreign.members);
        }
    }

    fn find(&self, site: &Site) -> Option<(RecordId, &'a ForeignResource)> {
        let id = generations(self.context, site).pop()?.id;
        Some((id, self.foreign.get(&id)?))
    }

    /// As [`Adopter::find`], but it reports what a whole stack lacks.
    fn require(&self, site: &Site) -> Option<(RecordId, &'a ForeignResource)> {
        let found = self.find(site);
        if found.is_none() {
            let message = format!("the stack that is taken over has no `{}`", site.address);
            self.report(Some(site), Diagnostic::error(&site.span, message));
        }
        found
    }

    /// Drops the records that no template asked for, and names those that stand for something.
    fn drop_unclaimed(&self) -> Vec<String> {
        let mut ledger = self.context.ledger();
        let unclaimed: Vec<_> = ledger.all().filter(|it| it.is_placeholder()).cloned().collect();
        unclaimed.iter().for_each(|record| ledger.remove(record.id));
        let real = unclaimed.iter().filter(|record| record.physical_id.is_some());
        real.map(|it| format!("the stack has `{}`, which its templates do not ask for", it.address))
            .collect()
    }
}

#[async_trait]
impl Pass for Adopter<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        let site = &leaf.site;
        let (id, foreign) = self.require(site)?;
        let taken = self.taker.take(&leaf, id, &*foreign.former_owner).await;
        taken.map_err(|failure| self.taker.refuse(site, id, "taken over", failure)).ok()?
    }

    async fn open(&self, module: &ModuleSite) -> Option<Parent> {
        let (id, foreign) = self.require(&module.site)?;
        let members: Vec<_> = foreign.members.iter().map(|member| member.name.clone()).collect();
        self.taker.open(module, id, &members)
    }

    async fn close(&self, closing: Closing) {
        self.taker.close(closing);
    }

    /// What is wrong with a resource that a failed change never came to is the next plan's affair.
    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        let was_begun = || site.is_none_or(|site| self.find(site).is_some());
        if diagnostic.is_error() && (self.is_whole || was_begun()) {
            self.taker.report.add(site, diagnostic);
        }
    }
}
