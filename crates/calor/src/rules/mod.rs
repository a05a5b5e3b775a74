//! A team's own rules over a plan.
//!
//! A plan passes only if each rule is known to hold. So a rule that fails to evaluate refuses it,
//! and so does one that reads what is unknown or secret.

mod facts;
mod file;

use std::path::PathBuf;

use anyhow::Result;
use calor_engine::{Catalog, EngineError, Operation, OperationKind, Plan};
use calor_model::{Address, Diagnostic, Name, Span};
use calor_source::Disk;
use calor_yaql::Value as Yaql;
use indexmap::{IndexMap, IndexSet};

use crate::cloud::StackLocation;
use crate::options::Options;
use crate::query::{Doubt, Query};
use crate::render::plan::Detail;
use crate::render::{self, some_of};
use crate::strict::Strict;
use facts::Facts;

pub(crate) struct Rules(Vec<Rule>);

struct Rule {
    name: Name,
    span: Span,
    scope: Scope,
    /// Empty for all.
    types: Vec<String>,
    filter: Option<Query>,
    requirement: Query,
    message: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Resource,
    Change,
    Plan,
}

#[derive(PartialEq, Eq, Hash)]
enum Objection {
    Broken,
    Doubtful(Doubt),
}

impl Rules {
    pub(crate) fn read(disk: &Disk, files: &[PathBuf]) -> Result<Self> {
        let mut strict = Strict::default();
        let files: IndexSet<_> = files.iter().map(|path| path.to_string_lossy()).collect();
        let rules = files.iter().flat_map(|path| file::read(&mut strict, disk, path)).collect();
        strict.finish().map(|()| Self(rules))
    }

    /// Shows the plan and refuses it, unless it keeps to every rule. A rollback or a cancel is
    /// never held up.
    pub(crate) fn enforce(
        &self,
        options: &Options,
        location: &StackLocation,
        plan: &mut Plan,
        catalog: &dyn Catalog,
    ) -> Result<()> {
        let desired = std::mem::take(&mut plan.desired);
        let Operation { kind, is_rolling_back, cancel, .. } = &plan.operation;
        let goes_forward =
            matches!(kind, OperationKind::Converge { .. }) && !is_rolling_back && cancel.is_none();
        if self.0.is_empty() || (plan.is_resumed && !goes_forward) {
            return Ok(());
        }
        let facts = Facts::of(plan, &desired, catalog);
        let refusals: Vec<_> =
            self.0.iter().flat_map(|rule| rule.refusals(&plan.key.name, &facts)).collect();
        if refusals.is_empty() {
            return Ok(());
        }
        if options.wants_markdown() {
            options.comment.add_plan(location, plan, false);
        } else {
            let detail = Detail { full: false, show_secrets: options.show_secrets };
            render::plan::plan(location, plan, detail).end().report();
        }
        Err(EngineError::Invalid(refusals).into())
    }
}

impl Rule {
    /// One for all the resources that break it, and one for each reason why it cannot tell.
    fn refusals(&self, stack: &str, facts: &Facts) -> Vec<Diagnostic> {
        let subjects = match self.scope {
            Scope::Resource => &facts.resources,
            Scope::Change => &facts.changes,
            Scope::Plan => {
                let objection =
                    self.judge(&facts.whole(), facts.resources.len() + facts.changes.len());
                let subject = format!("the plan for stack `{stack}`");
                return Vec::from_iter(objection.map(|it| self.refusal(&it, &subject)));
            }
        };
        let mut objections: IndexMap<Objection, IndexSet<&Address>> = IndexMap::new();
        let is_chosen = |name| self.types.is_empty() || self.types.contains(name);
        for subject in subjects.iter().filter(|subject| is_chosen(&subject.type_name)) {
            if let Some(objection) = self.judge(&subject.data, 1) {
                objections.entry(objection).or_default().insert(&subject.address);
            }
        }
        if !facts.unseen.is_empty() {
            let reason = "its members are not known until the plan is applied".to_owned();
            let doubt = Doubt { reason, is_withheld: false };
            objections.insert(Objection::Doubtful(doubt), facts.unseen.iter().collect());
        }
        let refusal = |(objection, addresses): (Objection, IndexSet<&Address>)| {
            let mut addresses = Vec::from_iter(addresses.into_iter().map(Address::as_str));
            addresses.sort_by(|left, right| calor_report::by_address(left, right));
            self.refusal(&objection, &format!("{} of stack `{stack}`", some_of(&addresses)))
        };
        objections.into_iter().map(refusal).collect()
    }

    fn judge(&self, data: &Yaql, resources: usize) -> Option<Objection> {
        let applies = self.filter.as_ref().map_or(Ok(true), |it| it.holds(data, resources));
        match applies.and_then(|applies| Ok(!applies || self.requirement.holds(data, resources)?)) {
            Ok(true) => None,
            Ok(false) => Some(Objection::Broken),
            Err(doubt) => Some(Objection::Doubtful(doubt)),
        }
    }

    fn refusal(&self, objection: &Objection, subject: &str) -> Diagnostic {
        let name = &self.name;
        let (message, hint) = match objection {
            Objection::Broken => {
                let why = self.message.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
                (format!("rule `{name}` refuses {subject}{why}"), None)
            }
            Objection::Doubtful(Doubt { reason, is_withheld }) => {
                let hint = "a rule can pass over such a value: `$.unknown` and `$.secret` \
                            name a resource's properties that hold one";
                let hint = (*is_withheld && self.scope != Scope::Plan).then(|| hint.to_owned());
                (format!("rule `{name}` cannot judge {subject}, so it refuses: {reason}"), hint)
            }
        };
        Diagnostic::error(&self.span, message).with_hint(hint)
    }
}
