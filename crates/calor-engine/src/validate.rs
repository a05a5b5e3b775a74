use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Diagnostic, Name, Program, Severity};
use futures_util::FutureExt;
use parking_lot::Mutex;

use crate::budget::Budget;
use crate::context::Context;
use crate::desired::Desired;
use crate::engine::Settings;
use crate::ledger::Ledger;
use crate::site::{Leaf, ModuleSite, Parent, Presence, Site, View};
use crate::walk::{Pass, Report, Tree, Waits, walk};
use calor_core::{Catalog, Directives, StackKey};

/// Everything that can be found wrong with no cloud and no state, nested modules included.
pub fn validate(program: &Program, catalog: Arc<dyn Catalog>) -> Vec<Diagnostic> {
    validate_within(program, catalog, Budget::default())
}

pub fn validate_within(
    program: &Program,
    catalog: Arc<dyn Catalog>,
    budget: Budget,
) -> Vec<Diagnostic> {
    walked(program, catalog, budget).0
}

/// As [`validate`], with what the program asks for, and then each of `directives` that names
/// nothing, after its entry as that is spelled.
pub fn validate_with_resources(
    program: &Program,
    catalog: Arc<dyn Catalog>,
    directives: Option<&Directives>,
) -> (Vec<Diagnostic>, Desired, Vec<(String, Diagnostic)>) {
    let (diagnostics, tree, desired) = walked(program, catalog, Budget::default());
    let tree = tree.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    let misdirections = tree.zip(directives).map(|(tree, it)| tree.misdirections(it));
    (diagnostics, desired, misdirections.unwrap_or_default())
}

/// As [`validate`], with the names of the types of the resources that make no module.
pub fn validate_with_types(
    program: &Program,
    catalog: Arc<dyn Catalog>,
) -> (Vec<Diagnostic>, BTreeSet<Name>) {
    let (diagnostics, tree, _) = walked(program, catalog, Budget::default());
    (diagnostics, tree.iter().flat_map(Tree::leaf_types).map(Name::from).collect())
}

fn walked(
    program: &Program,
    catalog: Arc<dyn Catalog>,
    budget: Budget,
) -> (Vec<Diagnostic>, Option<Tree>, Desired) {
    let context = Context::new(
        StackKey::default(),
        None,
        None,
        catalog,
        Settings { budget, ..Settings::default() },
        Ledger::default(),
    );
    let validation = Validation(Report::default(), Mutex::default());
    // With no records and no cloud, nothing in the walk waits.
    let tree = walk(Arc::new(context), program, Waits::default(), &validation).now_or_never();
    (validation.0.take(), tree, validation.1.into_inner())
}

struct Validation(Report, Mutex<Desired>);

#[async_trait]
impl Pass for Validation {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        self.1.lock().note_leaf(&leaf);
        Some(View::predicted(&leaf, &leaf.properties))
    }

    async fn open(&self, module: &ModuleSite) -> Option<Parent> {
        self.1.lock().note_module(&module.site);
        Some(Parent::Unmade)
    }

    /// What depends on values that are yet to be given is a warning here, and stops a plan.
    fn report(&self, site: Option<&Site>, mut diagnostic: Diagnostic) {
        let doubt = if site.is_some_and(|site| site.presence == Presence::Sample) {
            Some("this refuses the stack unless its group turns out to have no members")
        } else {
            diagnostic
                .is_provisional
                .then_some("this refuses the stack unless another value is given")
        };
        if let Some(doubt) = doubt.filter(|_| diagnostic.is_error()) {
            diagnostic = Diagnostic { severity: Severity::Warning, ..diagnostic }.with_note(doubt);
        }
        self.0.add(site, diagnostic);
    }

    fn accepts_unimplemented(&self) -> bool {
        true
    }

    async fn yield_now(&self) {}
}
