//! The walk's pass that fills in a record for each of a former owner's resources.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Address, Diagnostic, Name, Span, Step, Value};
use parking_lot::Mutex;

use super::{ForeignResource, ForeignStatus};
use crate::context::Context;
use crate::decide::{Asking, Resolved, generations, resolve};
use crate::error::EngineError;
use crate::lifecycle::{describe, repeating, require_unheld};
use crate::site::{Closing, Leaf, ModuleSite, Parent, Site, View};
use crate::walk::{Pass, Report};
use calor_core::{
    Action, Failure, FailureKind, Health, Job, Observation, Origin, RecordId, ResourceRecord, Role,
    Transition, TypeKind,
};

pub(super) struct Adopter<'a> {
    context: &'a Arc<Context>,
    /// By the record that each has from the start, so that types can see the whole stack.
    foreign: HashMap<RecordId, &'a ForeignResource>,
    /// The stack's creation ran to the end, so it has all that its templates ask for.
    is_whole: bool,
    /// What the cloud did not show, each with the attributes that were known without it.
    unseen: Mutex<Vec<(RecordId, Value)>>,
    report: Report,
}

impl<'a> Adopter<'a> {
    pub(super) fn new(
        context: &'a Arc<Context>,
        resources: &'a [ForeignResource],
        is_whole: bool,
    ) -> Self {
        let (foreign, unseen, report) = Default::default();
        let mut adopter = Self { context, foreign, is_whole, unseen, report };
        adopter.list(None, resources);
        adopter
    }

    /// Every warning, unless there is an error.
    pub(super) fn finish(&self) -> Result<Vec<Diagnostic>, EngineError> {
        let mut diagnostics = self.report.take();
        if !diagnostics.iter().any(Diagnostic::is_error) {
            let problems = self.drop_unclaimed().into_iter().chain(self.unknown_attributes());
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

    async fn take(
        &self,
        leaf: &Leaf,
        id: RecordId,
        foreign: &ForeignResource,
    ) -> Result<Option<View>, Failure> {
        let (context, kind, status) = (self.context, &leaf.kind, foreign.state.status);
        let external_id = leaf.external_id.as_ref().and_then(Value::as_str);
        let physical_id = external_id.or(foreign.physical_id.as_deref());
        match physical_id {
            None if !status.is_complete() => return Ok(None),
            None if !kind.is_local() => return Err(Failure::new("it has no `resource_id`")),
            _ if kind.property_of_owned().is_some() && external_id.is_none() => {
                return Err(Failure::new("it is made of parts that its id does not lead to"));
            }
            _ if !(leaf.properties.is_known() && leaf.site.metadata.is_known()) => {
                return Err(Failure::new("some of its properties could not be worked out"));
            }
            _ => {}
        }
        let resolved = resolve(context, leaf, None, Asking::ForIds).await;
        context.change(id, |record| {
            describe(record, &leaf.site);
            let own_id = physical_id.and_then(|id| id.parse().ok()).filter(|_| kind.is_local());
            record.uuid = own_id.unwrap_or(record.uuid);
            record.physical_id = Some(physical_id.map_or(record.uuid.to_string(), str::to_owned));
            record.properties = resolved.properties.clone();
            record.unresolved = resolved.unresolved.clone();
            record.metadata = leaf.site.metadata.clone();
            if external_id.is_some() {
                record.origin = Origin::External;
                record.mark_id_like(&leaf.external_id.clone().unwrap_or_default());
            }
        });
        context.advance(id, Transition::Identify)?;
        context.advance(id, Transition::Finish)?;
        if status == Action::Check.failed() {
            context.advance(id, Transition::MarkUnhealthy)?;
        }
        if external_id.is_none() {
            let job = Job::new(context.clone(), context.present(id)?);
            repeating(context, || kind.adopt(&job, &*foreign.former_owner)).await?;
            // The type may have respelled the former owner's id.
            let record = context.present(id)?;
            if let Some(physical_id) = record.physical_id.as_ref().filter(|_| !kind.is_local()) {
                require_unheld(context, &record, physical_id).await?;
            }
        }
        if !kind.is_local() {
            self.compare(leaf, id, resolved).await?;
        }
        Ok(Some(View::of(&*context.present(id)?, false)))
    }

    /// Reads the resource's attributes, and warns of what is not as the template says.
    async fn compare(&self, leaf: &Leaf, id: RecordId, resolved: Resolved) -> Result<(), Failure> {
        let (context, site, mut failures) = (self.context, &leaf.site, resolved.failures);
        let warn = |what: String| {
            let message = format!("`{}` {what}", site.address);
            self.report.add(None, Diagnostic::warning(&Span::default(), message));
        };
        let job = Job::new(context.clone(), context.present(id)?);
        match repeating(context, || leaf.kind.observe(&job)).await? {
            Observation::Unobservable => {}
            Observation::Gone => {
                self.unseen.lock().push((id, context.present(id)?.attributes.clone()));
                warn("is recorded, but the cloud does not show it".to_owned());
            }
            Observation::Present { health, differences } => {
                if let Health::Unhealthy(why) = health {
                    warn(format!("is not sound: {}", context.scrub(job.record(), &why)));
                }
                for (name, held) in differences {
                    let (path, written) = ([Step::Key(name.clone())], &leaf.properties[&name]);
                    let is_named = leaf.lookups.iter().any(|it| it.resolve && it.path == path);
                    if !is_named || held.as_str().is_none() {
                        warn(format!("has another `{name}` than its template says"));
                        continue;
                    }
                    // A name may have come to mean something else, or nothing, since it was used.
                    failures.retain(|(lookup, _)| lookup.path != path);
                    context.change(id, |record| {
                        record.unresolved = record.unresolved.with(name.clone(), written.clone());
                        record.properties = record.properties.with(name, held.marked_like(written));
                    });
                }
            }
        }
        for (_, failure) in failures {
            if failure.kind != FailureKind::NotFound {
                return Err(failure);
            }
            warn(format!("names what is no longer there: {failure}"));
        }
        Ok(())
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

    /// A dependant that was recorded with a null in place of one of these would change with the
    /// next update.
    fn unknown_attributes(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for (id, known) in self.unseen.lock().iter() {
            let Some(record) = self.context.record(*id) else { continue };
            let used = record.attributes.entries().keys().filter(|name| known.get(name).is_none());
            problems.extend(used.map(|name| {
                let address = &record.address;
                format!("other resources use `{name}` of `{address}`, which cannot be read")
            }));
        }
        problems
    }
}

#[async_trait]
impl Pass for Adopter<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        let site = &leaf.site;
        let (id, foreign) = self.require(site)?;
        self.take(&leaf, id, foreign).await.unwrap_or_else(|failure| {
            let cause = self.context.scrub(&*self.context.record(id)?, &failure.message);
            let message = format!("`{}` cannot be taken over: {cause}", site.address);
            self.report.add(None, Diagnostic::error(&site.span, message).with_hint(failure.hint));
            None
        })
    }

    async fn open(&self, ModuleSite { site, properties, .. }: &ModuleSite) -> Option<Parent> {
        let (id, foreign) = self.require(site)?;
        let members: Vec<_> = foreign.members.iter().map(|member| member.name.clone()).collect();
        let data = match self.context.catalog.kind(&site.implementation) {
            Some(TypeKind::Group(group)) => group.adopt(properties, &members),
            _ => Value::NULL,
        };
        self.context.change(id, |record| {
            describe(record, site);
            let own_id = foreign.physical_id.as_deref().and_then(|id| id.parse().ok());
            record.uuid = own_id.unwrap_or(record.uuid);
            record.physical_id = Some(record.uuid.to_string());
            record.role = Role::Module;
            record.stack_name = foreign.stack_name.clone();
            record.properties = properties.clone();
            record.metadata = site.metadata.clone();
            record.data = data;
        });
        self.context.advance(id, Transition::Identify).ok()?;
        Some(Parent::Record(id))
    }

    async fn close(&self, Closing { record, reference, .. }: Closing) {
        let Some(id) = record.id() else { return };
        self.context.change(id, |record| record.reference = reference);
        if self.context.record(id).is_some_and(|record| record.status != Action::Create.failed()) {
            self.context.advance(id, Transition::Finish).ok();
        }
    }

    /// What is wrong with a resource that a failed creation never came to is the next plan's affair.
    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        let was_begun = || site.is_none_or(|site| self.find(site).is_some());
        if diagnostic.is_error() && (self.is_whole || was_begun()) {
            self.report.add(site, diagnostic);
        }
    }
}
