//! The walk's pass that only takes notes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use calor_model::schema::Lookup;
use calor_model::{Address, Diagnostic, DiagnosticKind, Name, Span, Value};
use parking_lot::{Mutex, MutexGuard};

use super::look::Survey;
use super::losses::Newcomer;
use super::passes::Hindsight;
use super::sections::{of_sections_alone, sections};
use crate::context::Context;
use crate::decide::{
    change_of_place, differing, displaced_by, generations, look_up, module_record,
};
use crate::error::EngineError;
use crate::request::Request;
use crate::secrets::former;
use crate::site::{Closing, Leaf, ModuleSite, NodeId, Parent, Presence, Site, View};
use crate::walk::{Pass, Report};
use calor_core::{
    Change, ChangeAction, DeletionPolicy, Effect, Expansion, Failure, FailureKind, Place,
    PropertyChange, Reason, RecordId, Relations, ResourceRecord, ResourceType,
};

pub(super) struct Planner<'a> {
    pub context: &'a Arc<Context>,
    pub request: &'a Request,
    pub hindsight: &'a Hindsight,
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
    /// See [`Expansion::could_roll`].
    pub could_roll: HashSet<RecordId>,
    /// Records whose resource an `external_id` names, so that it stays when they go.
    pub taken_in: HashSet<RecordId>,
    /// Those in which something is to be made, each with the types of that.
    pub places: Vec<(Place, BTreeSet<String>)>,
    /// See [`super::Plan::types`].
    pub types: BTreeSet<Name>,
    pub survey: Survey,
    /// Why some records could not be compared with the cloud.
    pub outage: Option<EngineError>,
    /// Names that the operation brings into being, so that not finding them now is no mistake.
    pub coming_names: HashMap<String, Vec<Arc<dyn ResourceType>>>,
    /// Empty unless the cloud is to be asked whether they fit.
    pub wanted: Vec<super::fit::Wanted>,
    pub newcomers: Vec<Newcomer>,
    /// What the making or changing of an installation runs.
    pub runs: HashMap<NodeId, String>,
    /// What is made anew, each with an installation that is redone along with it.
    pub carried: Vec<(Address, Address)>,
    /// See [`calor_model::Upkeep::member`].
    pub members: HashMap<Address, (Name, usize)>,
    /// Those of them that are there already.
    pub old_members: HashSet<(Name, usize)>,
    pub steps: super::cautions::Steps,
    pub desired: crate::desired::Desired,
    missing_names: Vec<(String, Name, Diagnostic)>,
}

impl Findings {
    pub(super) fn note_making(&mut self, place: &Place, type_name: &str) {
        match self.places.iter_mut().find(|(noted, _)| noted.is(place)) {
            Some((_, types)) => types.extend([type_name.to_owned()]),
            None => self.places.push((place.clone(), [type_name.to_owned()].into())),
        }
    }
}

pub(super) struct Planned {
    pub node: NodeId,
    /// The record that goes on at the address.
    pub record: Option<RecordId>,
    pub change: Change,
    pub relations: Relations,
    pub place: Place,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        context: &'a Arc<Context>,
        request: &'a Request,
        hindsight: &'a Hindsight,
    ) -> Self {
        Self { context, request, hindsight, report: Report::default(), findings: Mutex::default() }
    }

    pub(super) fn finish(self) -> (Findings, Vec<Diagnostic>) {
        let mut findings = std::mem::take(&mut *self.findings());
        for (name, kind, diagnostic) in findings.missing_names.drain(..) {
            let mut namesakes = findings.coming_names.get(&name).into_iter().flatten();
            if !(namesakes.any(|it| it.is_found_as(&kind))
                || self.request.coming_names.contains(&name))
            {
                self.report.add(None, diagnostic);
            }
        }
        (findings, self.report.take())
    }

    pub(super) fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock()
    }

    pub(super) async fn require_existing(&self, place: &Place, lookup: &Lookup, span: &Span) {
        if let Err(failure) = look_up(self.context, place, lookup).await {
            self.lookup_failed(lookup, span, failure);
        }
    }

    pub(super) fn lookup_failed(&self, lookup: &Lookup, span: &Span, failure: Failure) {
        let diagnostic = Diagnostic::error(span, failure.message).with_hint(failure.hint);
        match lookup.name.as_str().filter(|_| failure.kind == FailureKind::NotFound) {
            Some(name) => self.findings().missing_names.push((
                name.to_owned(),
                lookup.kind.clone(),
                diagnostic,
            )),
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
        self.findings().types.insert(site.implementation.clone());
        change.certain &= site.presence == Presence::Certain;
        change.implementation = Some(site.implementation.clone());
        if site.presence != Presence::Sample {
            let (node, place) = (site.node, site.place.clone());
            self.findings().planned.push(Planned { node, record, change, relations, place });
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
        if let Some(replaced) = replaced {
            let is_snapshotted = self.context.is_snapshotted(replaced);
            change.reasons.extend(is_snapshotted.then_some(Reason::Snapshotted));
            change.loses_data = self.context.deletion_loses_data(replaced);
            if self.context.type_of(replaced).is_ok_and(|it| it.is_local() && it.holds_data()) {
                let note = "another value is generated, and the old one is not kept";
                change.reasons.push(Reason::Note(note.to_owned()));
            }
        }
        change.sections = sections(replaced, site);
        change
    }

    /// A module that is to be somewhere else is made anew, with all inside it.
    fn change_of_place(&self, site: &Site, old: &ResourceRecord) -> Change {
        if !site.place.is_known() {
            self.findings().undecided.insert(old.id);
        } else if site.restrictions.replace && !self.context.operation.is_rolling_back {
            let message =
                format!("`restricted_actions` forbids the replacement of `{}`", site.address);
            self.report(Some(site), Diagnostic::error(&site.span, message));
        }
        self.creation(site, Some(old), vec![change_of_place(old, site)])
    }

    /// What is in another project is looked at only once the walk has come to its credential, as
    /// the recorded one may be dead.
    async fn refresh_account(&self, site: &Site) {
        let (context, modules) = (self.context, generations(self.context, site));
        let inside = context.ledger().with_descendants(modules);
        let reached = inside.iter().filter(|record| record.place.account == site.place.account);
        let reached: HashSet<_> = reached.map(|record| record.id).collect();
        if site.place.is_known()
            && let Err(error) = self.read_cloud(|record| reached.contains(&record.id)).await
        {
            self.findings().outage.get_or_insert(error);
        }
    }
}

/// For what is not where its stack is.
pub(super) fn whereabouts(place: &Place) -> Option<Reason> {
    (!place.is_own()).then(|| Reason::Note(format!("in {place}")))
}

#[async_trait]
impl Pass for Planner<'_> {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        if !self.request.heat_rules {
            self.findings().desired.note_leaf(&leaf);
        }
        Some(self.plan_leaf(&leaf).await)
    }

    async fn open(&self, module: &ModuleSite) -> Option<Parent> {
        let ModuleSite { site, properties, lookups, immutable, placement, is_rerouted } = module;
        self.findings().desired.note_module(site);
        if placement.as_ref().is_some_and(|asked| !asked.secret_id.is_null()) {
            Box::pin(self.refresh_account(site)).await;
        }
        let generations = if site.presence == Presence::Sample {
            Vec::new()
        } else {
            generations(self.context, site)
        };
        let found = module_record(&generations, site);
        let displaced = displaced_by(&generations, found.as_deref());
        let old = found.as_ref().map(|record| record.properties.clone()).unwrap_or_default();
        for lookup in lookups.iter().filter(|lookup| old.at(&lookup.path) != Some(&lookup.name)) {
            let span = site.written.locate(&lookup.path).span().or(&site.span);
            self.require_existing(&site.place, lookup, span).await;
        }
        let mut change = match (&found, displaced) {
            (_, Some(displaced))
                if (displaced.role, &displaced.implementation)
                    == (site.role, &site.implementation) =>
            {
                Some(self.change_of_place(site, displaced))
            }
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
            (Some(record), None) => {
                immutable_changes(immutable, &old, properties)
                    .for_each(|error| self.report(Some(site), error));
                let update = module_update(site, &old, properties);
                let update =
                    update.map(|it| Change { sections: sections(Some(record), site), ..it });
                let is_partial = self.context.operation.is_partial_at(&site.address);
                update.or_else(|| of_sections_alone(record, site)).filter(|_| !is_partial)
            }
        };
        if *is_rerouted && found.is_some() {
            let note = Reason::Note("its credential or its certificate check changes".to_owned());
            let (address, type_name) = (site.address.clone(), site.type_name.clone());
            let update = || Change::new(address, type_name, ChangeAction::Update, Vec::new());
            change.get_or_insert_with(update).reasons.push(note);
        }
        let is_new = |change: &&mut Change| change.action == ChangeAction::Create;
        if let Some(change) = change.as_mut().filter(is_new).filter(|_| placement.is_some()) {
            change.reasons.extend(whereabouts(&site.place));
        }
        let id = found.as_ref().map(|record| record.id);
        if let Some(change) = change {
            self.findings().touched.extend(id);
            self.add(site, id, Change { is_module: true, ..change }, Relations::default());
        }
        // The operation sets it before it removes anything inside.
        if let Some(id) = id.filter(|_| site.deletion_policy == DeletionPolicy::Retain)
            && site.presence == Presence::Certain
            && found.as_ref().is_some_and(|it| it.deletion_policy != DeletionPolicy::Retain)
        {
            self.context.change(id, |record| record.deletion_policy = DeletionPolicy::Retain);
        }
        found.inspect(|record| self.want(site, record));
        Some(id.map_or(Parent::Unmade, Parent::Record))
    }

    fn expanded(&self, site: &Site, group: Parent, expansion: &Expansion, _: &Value) {
        self.findings().desired.note_group(site, expansion);
        self.plan_expansion(site, group, expansion);
    }

    async fn close(&self, closing: Closing) {
        self.findings().touched.extend(closing.record.id().filter(|_| closing.changed));
        self.context.let_go(closing.record, &closing.temporary);
    }

    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        self.report.add(site, diagnostic);
    }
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
