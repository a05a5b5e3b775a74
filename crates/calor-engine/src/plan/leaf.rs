//! Tells what the decision about one resource means.

use calor_model::{Name, Problem, Step, Value};

use super::fit::{self, Wanted};
use super::losses::Newcomer;
use super::planner::Planner;
use super::sections::{of_sections_alone, sections};
use crate::decide::{Asking, Decision, InPlaceDiff, ReplaceReason, decide};
use crate::lifecycle::{
    ImportTarget, consumed_stranger, displacement, examine, found, import_target, refusal,
};
use crate::secrets::{former, scrubbed};
use crate::site::{Leaf, View};
use crate::walk::Pass;
use calor_core::{Change, ChangeAction, Effect, Failure, PropertyChange, Reason, Relations};

impl Planner<'_> {
    pub(super) async fn plan_leaf(&self, leaf: &Leaf) -> View {
        let site = &leaf.site;
        let found = found(self.context, leaf).await.unwrap_or_else(|failure| {
            self.refuse(leaf, None, failure);
            None
        });
        let leaf = found.as_deref().unwrap_or(leaf);
        match import_target(self.context, leaf).await {
            Ok(None) => {}
            Ok(Some(target)) => return Box::pin(self.plan_adoption(leaf, target)).await,
            Err(failure) => {
                self.refuse(leaf, None, failure);
                return View::predicted(leaf, &leaf.properties);
            }
        }
        self.follow(leaf);
        self.note_member(site);
        self.renew(leaf);
        let mut decision = decide(self.context, leaf, Asking::ForAll).await;
        if let Some(record) = decision.spared() {
            self.context.keep(record.id);
            return View::of(record, false);
        }
        for (lookup, failure) in decision.resolved.failures.drain(..) {
            self.lookup_failed(
                &lookup,
                site.written.locate(&lookup.path).span().or(&site.span),
                failure,
            );
        }
        if let Some((property, failure)) = refusal(&self.context.operation, site, &decision)
            && !self.request.defer_refusals
        {
            self.refuse(leaf, property, failure);
        }
        self.note_update(leaf, &decision);
        if let Some(in_place) = &decision.in_place {
            self.want(site, &in_place.record);
            if !in_place.needs_work() && !in_place.record.superseded {
                if let Some(change) = of_sections_alone(&in_place.record, site) {
                    self.add(site, None, change, Relations::default());
                }
                return View::of(&in_place.record, false);
            }
        }
        let properties = &decision.resolved.properties;
        if let Some((property, failure)) = consumed_stranger(self.context, leaf, properties)
            && decision.in_place.is_none()
            && !self.request.defer_refusals
        {
            self.refuse(leaf, Some(property), failure);
        }
        if self.is_unlisted(leaf, &decision) {
            return View::predicted(leaf, properties);
        }
        self.note_carried(leaf, &decision);
        let is_placed = site.place.is_known();
        let problems = if is_placed { leaf.kind.preflight(properties).await } else { Vec::new() };
        for problem in problems.into_iter().filter(|it| is_in_the_way(it, &decision)) {
            self.report(
                Some(site),
                site.written.explain(scrubbed(properties, problem), &site.span),
            );
        }
        self.note_run(leaf, &decision);
        self.note_step(leaf, &decision);
        let (mut change, view) =
            match decision.in_place.as_ref().filter(|in_place| in_place.record.is_ready()) {
                Some(in_place) => self.plan_update(leaf, &decision, in_place),
                None => (self.plan_creation(leaf, &decision), View::predicted(leaf, properties)),
            };
        self.show_ignored(leaf, &decision, &mut change);
        {
            let mut findings = self.findings();
            if is_placed && !leaf.kind.is_local() {
                findings.note_making(&site.place, &leaf.kind.schema().name);
            }
            findings.newcomers.extend(Newcomer::of(leaf, properties, &change));
            if fit::is_checked(self.context, self.request) {
                let edits =
                    decision.in_place.as_ref().and_then(|it| findings.survey.edits(it.record.id));
                let wanted = Wanted::new(leaf, &decision, &view.reference, edits);
                findings.wanted.extend(wanted);
            }
            let names = [&properties["name"], &view.reference];
            for name in names.into_iter().filter_map(Value::as_str) {
                findings.coming_names.entry(name.to_owned()).or_default().push(leaf.kind.clone());
            }
        }
        self.add(
            site,
            decision.in_place.as_ref().map(|in_place| in_place.record.id),
            change,
            leaf.kind.relations(properties),
        );
        view
    }

    /// A replacement gets the template's values, also where its predecessor has ignored them.
    fn show_ignored(&self, leaf: &Leaf, decision: &Decision, change: &mut Change) {
        let is_replaced = change.action == ChangeAction::Replace && decision.in_place.is_none();
        let Some(old) = decision.current.as_ref().filter(|_| is_replaced) else { return };
        for name in self.context.directives.ignored(&leaf.site.address) {
            let (held, new) = (old.unresolved.get(&name), leaf.properties[&name].clone());
            let held = held.unwrap_or(&old.properties[&name]);
            if *held != new {
                let (old, effect) = (former(held, &new), Effect::InPlace);
                change.properties.push(PropertyChange { name, old, new, effect });
            }
        }
    }

    fn plan_creation(&self, leaf: &Leaf, decision: &Decision) -> Change {
        let site = &leaf.site;
        let current = decision.current.as_deref();
        let mut change = match (&decision.replace_reason, current) {
            (Some(ReplaceReason::Other(reason)), _) => {
                self.creation(site, current, vec![reason.clone()])
            }
            (Some(ReplaceReason::Properties(in_place)), Some(old)) if old.is_ready() => {
                let (properties, reasons) = describe(leaf, in_place, Effect::Replace);
                return Change { properties, ..self.creation(site, current, reasons) };
            }
            (Some(ReplaceReason::Properties(_)), _) => {
                self.creation(site, current, vec![Reason::Unfinished])
            }
            (None, Some(_)) => self.creation(site, None, vec![Reason::Unfinished]),
            (None, None) => self.creation(site, None, vec![Reason::New]),
        };
        if change.action == ChangeAction::Create {
            let defaults = leaf.kind.schema().check(&Value::empty_map()).value;
            let is_given = |(name, value): &(&Name, &Value)| {
                site.written.entry(name).is_some() || defaults[name] != **value
            };
            change.properties = (decision.resolved.properties.entries().iter().filter(is_given))
                .map(|(name, value)| PropertyChange {
                    name: name.clone(),
                    old: Value::NULL,
                    new: leaf.properties.get(name).unwrap_or(value).clone(),
                    effect: Effect::InPlace,
                })
                .collect();
        }
        change
    }

    fn plan_update(
        &self,
        leaf: &Leaf,
        decision: &Decision,
        in_place: &InPlaceDiff,
    ) -> (Change, View) {
        let site = &leaf.site;
        let (properties, mut reasons) = describe(leaf, in_place, Effect::InPlace);
        reasons.extend(in_place.diff.metadata_changed.then_some(Reason::Metadata));
        reasons.extend((!in_place.record.status.is_complete()).then_some(Reason::Unfinished));
        let mut change = Change::new(
            site.address.clone(),
            site.type_name.clone(),
            ChangeAction::Update,
            reasons,
        );
        if in_place.record.superseded {
            change.reasons.insert(0, Reason::Reverted);
            change = self.creation(site, decision.current.as_deref(), change.reasons);
            if change.action == ChangeAction::Create {
                change.action = ChangeAction::Update;
            }
        }
        change.sections = sections(Some(&in_place.record), site);
        if in_place.effect() == Effect::Rebuild {
            let host = in_place.record.physical_id.clone().map(|id| (id, site.address.clone()));
            self.context.rebuilt.lock().extend(host);
            change.rebuilds = true;
            change.loses_data |= leaf.kind.holds_data();
        }
        let predicted = in_place.needs_work().then(|| {
            Box::new(leaf.kind.predict_update(&in_place.diff, &in_place.record.attributes))
        });
        (Change { properties, ..change }, View { predicted, ..View::of(&in_place.record, true) })
    }

    async fn plan_adoption(
        &self,
        leaf: &Leaf,
        ImportTarget { physical_id, current, is_recorded }: ImportTarget,
    ) -> View {
        let site = &leaf.site;
        if let Some(id) = leaf.external_id.as_ref().and_then(Value::as_str) {
            let holders: Vec<_> = self.context.ledger().with_physical_id(id).cloned().collect();
            let holders = holders.iter().filter(|it| it.implementation == site.implementation);
            self.findings().taken_in.extend(holders.map(|holder| holder.id));
        }
        let reasons = vec![Reason::Adopted(
            physical_id.masked().as_str().map_or_else(|| physical_id.to_string(), str::to_owned),
        )];
        let mut view =
            View { reference: physical_id.clone(), ..View::predicted(leaf, &leaf.properties) };
        let mut change = match current.as_deref() {
            Some(record) if is_recorded => {
                self.want(site, record);
                view = View::of(record, record.is_external() != leaf.external_id.is_some());
                if !view.changed {
                    return view;
                }
                Change::new(
                    site.address.clone(),
                    site.type_name.clone(),
                    ChangeAction::Update,
                    reasons,
                )
            }
            current => match displacement(leaf, current) {
                Some(failure) => {
                    current.inspect(|record| self.want(site, record));
                    if !self.request.defer_refusals {
                        self.refuse(leaf, None, failure);
                    }
                    return view;
                }
                None => self.creation(site, current, reasons),
            },
        };
        if let Some(physical_id) = physical_id.as_str().filter(|_| site.place.is_known()) {
            match examine(self.context, leaf, physical_id).await {
                Ok((in_place, attributes)) => {
                    if leaf.external_id.is_none() && !is_recorded && !in_place.needs_work() {
                        view.predicted = Some(attributes.entries().clone().into());
                    }
                    let (properties, reasons) = describe(leaf, &in_place, Effect::InPlace);
                    if in_place.record.physical_id.as_deref() != Some(physical_id) {
                        view.reference = in_place.record.id_value();
                    }
                    change.properties = properties;
                    // It had no record to drift from.
                    let is_news = |reason: &Reason| !matches!(reason, Reason::Drifted(_));
                    change.reasons.extend(reasons.into_iter().filter(is_news));
                }
                Err(failure) => self.refuse(leaf, None, failure),
            }
        }
        self.add(site, view.record, change, Relations::default());
        view
    }

    pub(super) fn refuse(&self, leaf: &Leaf, property: Option<Name>, failure: Failure) {
        let (site, failure) = (&leaf.site, self.context.scrub_failure(&leaf.properties, failure));
        let span = property
            .and_then(|name| site.written.entry(&name))
            .map_or(&site.span, |entry| &entry.key_span);
        self.report(Some(site), failure.at(span));
    }
}

/// A resource that is kept as it was built is not held to what only building it needs.
fn is_in_the_way(problem: &Problem, decision: &Decision) -> bool {
    let kept = decision.in_place.as_ref().filter(|in_place| in_place.record.is_ready());
    match (kept, problem.path.first()) {
        (Some(kept), Some(Step::Key(property))) if problem.only_when_applied => {
            kept.effect() == Effect::Rebuild || kept.diff.has(property)
        }
        _ => true,
    }
}

/// Each changing property, and as reasons those that take `effect` or worse.
fn describe(
    leaf: &Leaf,
    in_place: &InPlaceDiff,
    effect: Effect,
) -> (Vec<PropertyChange>, Vec<Reason>) {
    let InPlaceDiff { record, diff, assessments } = in_place;
    let (mut properties, mut reasons) = (Vec::new(), Vec::new());
    for (name, assessment) in diff.changed.iter().zip(assessments) {
        let (recorded, new) = (&diff.old[name], &diff.new[name]);
        let written = (record.unresolved.get(name).unwrap_or(recorded), &leaf.properties[name]);
        // Names are shown as they were written. What was seen in the cloud has ids, and only
        // compares with ids.
        let (old, shown) = match record.pending.get(name).filter(|seen| seen.is_known()) {
            Some(seen) => (seen, new),
            None if written.0 != written.1 => written,
            None => (recorded, new),
        };
        let old = former(old, new);
        properties.push(PropertyChange {
            name: name.clone(),
            old,
            new: shown.clone(),
            effect: assessment.effect,
        });
        // What is in no cloud is pending only because its update did not finish.
        let is_retry = recorded == new && leaf.kind.is_local() && !record.status.is_complete();
        if assessment.effect >= effect && !is_retry {
            reasons.push(if recorded == new {
                Reason::Drifted(name.clone())
            } else {
                Reason::property(name)
            });
            reasons.extend(assessment.note.clone().map(Reason::Note));
        }
    }
    (properties, reasons)
}
