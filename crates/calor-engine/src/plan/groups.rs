//! What a plan says of a group, and which groups must roll for what changes inside their members.

use std::collections::HashSet;

use calor_model::{Problem, Severity};

use super::planner::Planner;
use crate::context::Context;
use crate::request::Goal;
use crate::site::{Parent, Site};
use calor_core::{
    Change, ChangeAction, Expansion, OperationKind, Reason, RecordId, Relations, ResourceRecord,
};

impl Planner<'_> {
    pub(super) fn plan_expansion(&self, site: &Site, group: Parent, expansion: &Expansion) {
        self.report_lapses(site, expansion);
        let notes = notes(expansion);
        let mut findings = self.findings();
        findings.undecided.extend(group.id().filter(|_| expansion.is_sample));
        findings.could_roll.extend(group.id().filter(|_| expansion.could_roll));
        if notes.is_empty() {
            return;
        }
        if let Some(planned) = findings.planned.iter_mut().rfind(|it| it.node == site.node) {
            return planned.change.reasons.extend(notes);
        }
        if let Some(id) = group.id().filter(|id| self.context.foresight.edited.contains(id)) {
            findings.touched.insert(id);
            drop(findings);
            let (address, type_name) = (site.address.clone(), site.type_name.clone());
            let change = Change::new(address, type_name, ChangeAction::Update, notes);
            self.add(site, Some(id), Change { is_module: true, ..change }, Relations::default());
        }
    }

    /// They refuse only a template that is being asked for, by someone who is shown the plan.
    fn report_lapses(&self, site: &Site, expansion: &Expansion) {
        let request = self.request;
        let is_strict = matches!(request.goal, Goal::Source(_) | Goal::Stored)
            && !(request.tolerates_lapses || request.heat_rules || request.defer_refusals);
        for lapse in expansion.lapses.iter().cloned() {
            let severity = if is_strict { lapse.severity } else { Severity::Warning };
            let diagnostic = site.written.explain(Problem { severity, ..lapse }, &site.span);
            crate::walk::Pass::report(self, Some(site), diagnostic);
        }
    }
}

/// Those of `groups` in which a member that stays is changed by its template. A repair is no edit.
pub(super) fn edited(
    context: &Context,
    groups: &HashSet<RecordId>,
    changes: &[Change],
) -> HashSet<RecordId> {
    if groups.is_empty() || matches!(context.operation.kind, OperationKind::Resize(_)) {
        return HashSet::new();
    }
    let ledger = context.ledger();
    let current = |address: &str| ledger.at(&address.into()).into_iter().rfind(|it| !it.superseded);
    let mut edited = HashSet::new();
    for change in changes.iter().filter(|it| !it.is_module && it.reasons.iter().any(is_edit)) {
        let address = change.address.as_str();
        let around = address.match_indices('.').filter_map(|(dot, _)| address.get(..dot));
        let is_member_change =
            matches!(change.action, ChangeAction::Update | ChangeAction::Replace);
        let members = around.chain(is_member_change.then_some(address)).filter_map(current);
        let stays = |member: &ResourceRecord| member.is_ready() && context.is_kept(member.id);
        let parents = members.filter(|it| stays(it) || it.address == change.address);
        edited.extend(parents.filter_map(|member| member.parent).filter(|it| groups.contains(it)));
    }
    edited
}

fn is_edit(reason: &Reason) -> bool {
    match reason {
        // What follows from another change is an edit only if that is one.
        Reason::Property { causes, .. } => causes.is_empty(),
        Reason::New
        | Reason::Removed
        | Reason::Metadata
        | Reason::Reverted
        | Reason::TypeChanged { .. }
        | Reason::Elsewhere { .. } => true,
        _ => false,
    }
}

fn notes(expansion: &Expansion) -> Vec<Reason> {
    if expansion.is_sample {
        return vec![Reason::Note("its members are known only when the stack runs".to_owned())];
    }
    let largest = expansion.batches.iter().map(Vec::len).max().unwrap_or_default();
    let batches = (expansion.batches.len() > 1).then(|| {
        let pause = match expansion.pause.as_secs_f64() {
            0.0 => String::new(),
            seconds => format!(", {seconds} s apart"),
        };
        format!("its members go in {} batches of at most {largest}{pause}", expansion.batches.len())
    });
    let extras = match expansion.temporary.len() {
        0 => None,
        1 => {
            Some("an extra member keeps up its capacity while it rolls, and is then deleted".into())
        }
        count => Some(format!(
            "{count} extra members keep up its capacity while it rolls, and are then deleted"
        )),
    };
    batches.into_iter().chain(extras).map(Reason::Note).collect()
}
