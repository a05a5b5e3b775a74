//! The walk's pass that only takes notes.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use calor_model::schema::Lookup;
use calor_model::{Diagnostic, DiagnosticKind, Name, Span, Value};
use parking_lot::{Mutex, MutexGuard};

use crate::context::Context;
use crate::decide::{differing, displaced_by, generations, look_up, module_record};
use crate::request::Request;
use crate::secrets::former;
use crate::site::{Closing, Leaf, ModuleSite, NodeId, Parent, Presence, Site, View};
use crate::walk::{Pass, Report};
use calor_core::{
    Change, ChangeAction, Effect, Expansion, Failure, FailureKind, PropertyChange, Reason,
    RecordId, Relations, ResourceRecord,
};

pub(super) struct Planner<'a> {
    pub context: &'a Arc<Context>,
    pub request: &'a Request,
    report: Report,
    findings: Mutex<Findings>,
}

#[derive(Default)]
pub(super) struct Findings {
    /// In the order of the walk.
    pub planned: Vec<Planned>,
    /// Records whose going is told by the change at their address.
    pub displaced: HashSet<RecordId>,
    /// Records that may or may not be wanted, and groups of which that is so for every member.
    pub undecided: HashSet<RecordId>,
    pub touched: HashSet<RecordId>,
    /// Records whose resource an `external_id` names, so that it stays when they go.
    pub taken_in: HashSet<RecordId>,
    /// The types of what is to be made in the cloud.
    pub cloud_types: BTreeSet<String>,
    /// Names that the operation brings into being, so that not finding them now is no mistake.
    pub coming_names: HashSet<String>,
    missing_names: Vec<(String, Diagnostic)>,
}

pub(super) struct Planned {
    pub node: NodeId,
    /// The record that goes on at the address.
    pub record: Option<RecordId>,
    pub change: Change,
    pub relations: Relations,
}

impl<'a> Planner<'a> {
    pub(super) fn new(context: &'a Arc<Context>, request: &'a Request) -> Self {
        Self { context, request, report: Report::default(), findings: Mutex::default() }
    }

    pub(super) fn finish(self) -> (Findings, Vec<Diagnostic>) {
        let mut findings = std::mem::take(&mut *self.findings());
        for (name, diagnostic) in findings.missing_names.drain(..) {
            if !findings.coming_names.contains(&name) {
                self.report.add(None, diagnostic);
            }
        }
        (findings, self.report.take())
    }

    pub(super) fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock()
    }

    pub(super) async fn require_existing(&self, lookup: &Lookup, span: &Span) {
        if let Err(failure) = look_up(self.context, lookup).await {
            self.lookup_failed(lookup, span, failure);
        }
    }

    pub(super) fn lookup_failed(&self, lookup: &Lookup, span: &Span, failure: Failure) {
        let diagnostic = Diagnostic::error(span, failure.message).with_hint(failure.hint);
        match lookup.name.as_str().filter(|_| failure.kind == FailureKind::NotFound) {
            Some(name) => self.findings().missing_names.push((name.to_owned(), diagnostic)),
            None => self.report.add(None, diagnostic),
        }
    }

    /// Notes that `record` goes on at `site`.
    pub(super) fn want(&self, site: &Site, record: &ResourceRecord) {
        match site.presence {
            Presence::Certain => self.context.keep(record.id),
            Presence::Possible | Presence::Sample => self.findings().undecided.extend([record.id]),
        }
    }

    pub(super) fn add(
        &self,
        site: &Site,
        record: Option<RecordId>,
        mut change: Change,
        relations: Relations,
    ) {
        change.certain &= site.presence == Presence::Certain;
        if site.presence != Presence::Sample {
            self.findings().planned.push(Planned { node: site.node, record, change, relations });
        }
    }

    /// The change for a resource that is made anew. It takes the place of `current`, if there is one.
    pub(super) fn creation(
        &self,
        site: &Site,
        current: Option<&ResourceRecord>,
        reasons: Vec<Reason>,
    ) -> Change {
        let replaced = current.filter(|current| current.physical_id.is_some());
        let action = if replaced.is_some() { ChangeAction::Replace } else { ChangeAction::Create };
        let mut change = Change::new(site.address.clone(), site.type_name.clone(), action, reasons);
        self.findings().displaced.extend(current.map(|current| current.id));
        if replaced.is_some_and(|replaced| self.context.is_retained(replaced)) {
            change.reasons.push(Reason::Retained);
        }
        change.loses_data = change.destroys()
            && replaced.is_some_and(|replaced| holds_data(self.context, replaced));
        change
    }
}

#[async_trait]
impl Pass for Planner<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        Some(self.plan_leaf(&leaf).await)
    }

    async fn open(&self, module: &ModuleSite) -> Option<Parent> {
        let ModuleSite { site, properties, lookups, immutable } = module;
        let generations = if site.presence == Presence::Sample {
            Vec::new()
        } else {
            generations(self.context, site)
        };
        let found = module_record(&generations, site);
        let displaced = displaced_by(&generations, found.as_deref());
        let old = found.as_ref().map(|record| record.properties.clone()).unwrap_or_default();
        for lookup in lookups.iter().filter(|lookup| old.at(&lookup.path) != Some(&lookup.name)) {
            self.require_existing(lookup, site.written.locate(&lookup.path).span().or(&site.span))
                .await;
        }
        let change = match (&found, displaced) {
            (_, Some(displaced)) => Some(self.creation(
                site,
                Some(displaced),
                vec![Reason::TypeChanged { from: displaced.type_name.clone() }],
            )),
            (None, None) => Some(self.creation(site, None, vec![Reason::New])),
            (Some(record), None) if record.is_placeholder() => {
                Some(self.creation(site, None, vec![Reason::New]))
            }
            (Some(record), None) if !record.is_ready() => {
                Some(self.creation(site, None, vec![Reason::Unfinished]))
            }
            (Some(_), None) => {
                immutable_changes(immutable, &old, properties)
                    .for_each(|error| self.report(Some(site), error));
                module_update(site, &old, properties)
            }
        };
        let id = found.as_ref().map(|record| record.id);
        if let Some(change) = change {
            self.findings().touched.extend(id);
            self.add(site, id, Change { is_module: true, ..change }, Relations::default());
        }
        found.inspect(|record| self.want(site, record));
        Some(id.map_or(Parent::Unmade, Parent::Record))
    }

    fn expanded(&self, site: &Site, group: Parent, expansion: &Expansion, _: &Value) {
        let note = match expansion.temporary.len() {
            _ if expansion.is_sample => "its members are known only when the stack runs".to_owned(),
            0 => return,
            count => format!(
                "{count} extra members keep up its capacity while it rolls, and are then deleted"
            ),
        };
        let mut findings = self.findings();
        findings.undecided.extend(group.id().filter(|_| expansion.is_sample));
        if let Some(planned) =
            findings.planned.iter_mut().rfind(|planned| planned.node == site.node)
        {
            planned.change.reasons.push(Reason::Note(note));
        }
    }

    async fn close(&self, closing: Closing) {
        self.findings().touched.extend(closing.record.id().filter(|_| closing.changed));
        self.context.let_go(closing.record, &closing.temporary);
    }

    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        self.report.add(site, diagnostic);
    }
}

pub(super) fn holds_data(context: &Context, record: &ResourceRecord) -> bool {
    record.is_ready() && context.type_of(&record.implementation).is_ok_and(|kind| kind.holds_data())
}

pub(super) fn immutable_changes<'a>(
    immutable: &'a [(Name, Span)],
    old: &'a Value,
    new: &'a Value,
) -> impl Iterator<Item = Diagnostic> + 'a {
    let has_changed =
        |name: &str| new[name].is_known() && old.get(name).is_some_and(|old| *old != new[name]);
    immutable.iter().filter(move |(name, _)| has_changed(name)).map(|(name, span)| {
        Diagnostic::error(
            span,
            format!(
                "parameter `{name}` is immutable, and cannot change from {}",
                former(&old[name], &new[name]).brief()
            ),
        )
        .with_kind(DiagnosticKind::ImmutableParameter)
        .with_hint("give it the value that it had, or make a new stack".to_owned())
    })
}

fn module_update(site: &Site, old: &Value, new: &Value) -> Option<Change> {
    let describe = |name: Name| PropertyChange {
        old: former(&old[&name], &new[&name]),
        new: new[&name].clone(),
        name,
        effect: Effect::InPlace,
    };
    let properties: Vec<_> = differing(old, new).into_iter().map(describe).collect();
    let reasons = properties.iter().map(|property| Reason::property(&property.name)).collect();
    let change =
        Change::new(site.address.clone(), site.type_name.clone(), ChangeAction::Update, reasons);
    (!properties.is_empty()).then_some(Change { properties, ..change })
}
