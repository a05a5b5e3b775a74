//! Whoever validates, plans or applies.

use std::time::Duration;

use crate::site::{Closing, Leaf, ModuleSite, Parent, Site, View};
use async_trait::async_trait;
use calor_core::Expansion;
use calor_model::{Diagnostic, Name, Value};

#[async_trait]
pub(crate) trait Pass: Send + Sync {
    /// Deals with a resource whose dependencies are dealt with. Without a view, it stays unknown.
    async fn leaf(&self, leaf: Leaf) -> Option<View>;

    /// Begins a nested template or a group. Without a parent for them, its resources are skipped.
    async fn open(&self, _module: &ModuleSite) -> Option<Parent> {
        Some(Parent::Unmade)
    }

    fn expanded(
        &self,
        _site: &Site,
        _group: Parent,
        _expansion: &Expansion,
        _update_policy: &Value,
    ) {
    }

    /// Comes between two batches of a group. `pause` is zero if the first changed nothing.
    async fn between_batches(&self, _group: Parent, _members: Vec<Name>, _pause: Duration) {}

    /// Ends a module, all of whose resources are dealt with.
    async fn close(&self, _closing: Closing) {}

    /// Takes what is wrong with a resource, or with the top module.
    fn report(&self, site: Option<&Site>, diagnostic: Diagnostic);

    /// Types that only have a schema pass.
    fn accepts_unimplemented(&self) -> bool {
        false
    }

    fn is_halted(&self) -> bool {
        false
    }

    /// Lets other work run during a long stretch of evaluation.
    async fn yield_now(&self) {
        tokio::task::yield_now().await;
    }
}
