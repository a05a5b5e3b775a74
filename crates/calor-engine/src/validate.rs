use std::sync::Arc;

use async_trait::async_trait;
use calor_model::{Diagnostic, Program};
use futures_util::FutureExt;

use crate::context::Context;
use crate::ledger::Ledger;
use crate::walk::{Leaf, Pass, Report, Site, View, Waits, walk};
use crate::{Catalog, Settings, StackKey};

/// Everything that can be found wrong with no cloud and no state, nested modules included.
pub fn validate(program: &Program, catalog: Arc<dyn Catalog>) -> Vec<Diagnostic> {
    let context = Context::new(
        StackKey::default(),
        None,
        None,
        catalog,
        Settings::default(),
        Ledger::default(),
    );
    let validation = Validation(Report::default());
    // With no records and no cloud, nothing in the walk waits.
    walk(Arc::new(context), program, Waits::default(), &validation).now_or_never();
    validation.0.take()
}

struct Validation(Report);

#[async_trait]
impl Pass for Validation {
    async fn leaf(&self, leaf: Leaf) -> Option<View> {
        Some(View::predicted(&leaf, &leaf.properties))
    }

    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic) {
        self.0.add(site, diagnostic);
    }

    fn accepts_unimplemented(&self) -> bool {
        true
    }

    async fn breathe(&self) {}
}
