//! Records what exists as if this engine had made it from its template.

use std::sync::Arc;

use calor_model::{Diagnostic, Name, Span, Step, Value};
use parking_lot::Mutex;

use crate::context::Context;
use crate::decide::{Asking, Resolved, resolve};
use crate::ground::note_ground;
use crate::lifecycle::{describe, repeating, require_unheld};
use crate::site::{Closing, Leaf, ModuleSite, Parent, Site, View};
use crate::walk::Report;
use calor_core::{
    Action, Failure, FailureKind, FormerOwner, Health, Job, Observation, Origin, RecordId, Role,
    Transition, TypeKind,
};

pub(super) struct Taker<'a> {
    context: &'a Arc<Context>,
    /// What the cloud did not show, each with the attributes that were known without it.
    unseen: Mutex<Vec<(RecordId, Value)>>,
    pub report: Report,
    /// A change that failed may have brought a new name, and never applied it.
    pub doubts_names: bool,
}

impl<'a> Taker<'a> {
    pub(super) fn new(context: &'a Arc<Context>) -> Self {
        Self { context, unseen: Mutex::default(), report: Report::default(), doubts_names: false }
    }

    /// Fills in the record with this id, which has the former owner's physical id and status.
    pub(super) async fn take(
        &self,
        leaf: &Leaf,
        id: RecordId,
        former_owner: &dyn FormerOwner,
    ) -> Result<Option<View>, Failure> {
        let (context, kind, listed) = (self.context, &leaf.kind, self.context.present(id)?);
        let status = listed.status;
        let external_id = leaf.external_id.as_ref().and_then(Value::as_str);
        let physical_id = external_id.or(listed.physical_id.as_deref());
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
            record.late_inputs = leaf.site.late_inputs.clone();
            if external_id.is_some() {
                record.origin = Origin::External;
                record.mark_id_like(&leaf.external_id.clone().unwrap_or_default());
            }
        });
        note_ground(context, &leaf.site, id);
        context.advance(id, Transition::Identify)?;
        context.advance(id, Transition::Finish)?;
        if status == Action::Check.failed() {
            context.advance(id, Transition::MarkUnhealthy)?;
        }
        if external_id.is_none() {
            let job = Job::new(context.clone(), context.present(id)?);
            repeating(context, || kind.adopt(&job, former_owner)).await?;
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

    /// The same for a nested stack or a group, which has these members.
    pub(super) fn open(
        &self,
        module: &ModuleSite,
        id: RecordId,
        members: &[Name],
    ) -> Option<Parent> {
        let ModuleSite { site, properties, .. } = module;
        let data = match self.context.catalog.kind(&site.implementation) {
            Some(TypeKind::Group(group)) => group.adopt(properties, members),
            _ => Value::NULL,
        };
        self.context.change(id, |record| {
            describe(record, site);
            let own_id = record.physical_id.as_deref().and_then(|id| id.parse().ok());
            record.uuid = own_id.unwrap_or(record.uuid);
            record.physical_id = Some(record.uuid.to_string());
            record.role = Role::Module;
            record.properties = properties.clone();
            record.metadata = site.metadata.clone();
            record.data = data;
        });
        self.context.advance(id, Transition::Identify).ok()?;
        Some(Parent::Record(id))
    }

    pub(super) fn close(&self, Closing { record, reference, .. }: Closing) {
        let Some(id) = record.id() else { return };
        self.context.change(id, |record| record.reference = reference);
        if self.context.record(id).is_some_and(|record| record.status != Action::Create.failed()) {
            self.context.advance(id, Transition::Finish).ok();
        }
    }

    /// `fate` is what cannot be done to it, as in "taken over".
    pub(super) fn refuse(&self, site: &Site, id: RecordId, fate: &str, failure: Failure) {
        let Some(record) = self.context.record(id) else { return };
        let cause = self.context.scrub(&record, &failure.message);
        let message = format!("`{}` cannot be {fate}: {cause}", site.address);
        self.report.add(None, Diagnostic::error(&site.span, message).with_hint(failure.hint));
    }

    /// Reads the resource's attributes, and warns of what is not as the template says.
    async fn compare(&self, leaf: &Leaf, id: RecordId, resolved: Resolved) -> Result<(), Failure> {
        let (context, site, mut failures) = (self.context, &leaf.site, resolved.failures);
        let warn = |what: String| {
            let message = format!("`{}` {what}", site.address);
            self.report.add(None, Diagnostic::warning(&Span::default(), message));
        };
        let job = Job::new(context.clone(), context.present(id)?);
        let seen = repeating(context, || leaf.kind.observe(&job)).await?;
        match context.without_ignored(&site.address, seen) {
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
                    if !is_named || self.doubts_names || held.as_str().is_none() {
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

    /// A dependant that was recorded with a null in place of one of these would change with the
    /// next update.
    pub(super) fn unknown_attributes(&self) -> Vec<String> {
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
