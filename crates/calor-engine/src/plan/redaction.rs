//! Lets a plan show how a script changes, though there is a secret in it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::context::Context;
use crate::engine::Engine;
use crate::outline;
use calor_core::{Change, ChangeAction, PropertyChange, StackRecord};

impl Engine {
    /// Fills in [`Change::redacted`]. The plan's walk has shown how the new texts are put together,
    /// and a walk of the stored template shows it of the old. What neither explains stays masked.
    pub(super) async fn redact(
        &self,
        context: &Context,
        stack: &StackRecord,
        changes: &mut [Change],
    ) {
        let Some(redactions) = &context.redactions else { return };
        let can_show = |it: &PropertyChange| !it.old.is_null() && redactions.can_show(&it.new);
        let is_due = |change: &&mut Change| {
            change.action != ChangeAction::Create
                && !change.is_module
                && change.properties.iter().any(can_show)
        };
        let due: Vec<&mut Change> = changes.iter_mut().filter(is_due).collect();
        if due.is_empty() {
            return;
        }
        for revision in BTreeSet::from_iter(stack.good_revision.into_iter().chain([stack.revision]))
        {
            if let Ok(Some(source)) = self.store.source(stack.id, revision).await
                && let Ok(program) = self.compiler.compile(&source)
                && let Ok(mut earlier) =
                    self.context(&stack.key, Some(stack), &stack.project_id).await
            {
                earlier.redactions = Some(redactions.clone());
                Box::pin(outline::evaluate(&Arc::new(earlier), &program)).await;
            }
        }
        // What is a hidden parameter now may have been written into the old text.
        let scrub = |text: &str| context.secrets.scrub([], text);
        for change in due {
            let redacted = change.properties.iter().filter(|it| can_show(it)).map(|property| {
                let [old, new] = redactions.compare(&property.old, &property.new, &scrub);
                PropertyChange { old, new, ..property.clone() }
            });
            change.redacted = redacted.collect();
        }
    }
}
