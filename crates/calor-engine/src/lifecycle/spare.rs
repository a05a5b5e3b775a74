//! Keeps from clean-up what an operation that nobody reviews must not remove.

use crate::context::Context;
use calor_core::{Harm, ResourceRecord, Role};
use std::sync::Arc;

/// Keeps each unwanted one of `records` that a rollback may not take, or that an earlier rollback
/// has left and this operation keeps. Gives all that is kept for that.
pub(crate) fn spare(
    context: &Context,
    records: &[Arc<ResourceRecord>],
) -> Vec<Arc<ResourceRecord>> {
    let operation = &context.operation;
    let must_stay = |record: &ResourceRecord| match operation.is_rolling_back {
        true => context.permit(record, Harm::Release).is_none(),
        false => operation.keeps_leftovers && record.left_over,
    };
    let unwanted = records.iter().filter(|it| it.role != Role::Owned && !context.is_kept(it.id));
    // What lies outside a part is held, though the template that a rollback restores may lack it.
    let held = records.iter().filter(|it| operation.is_rolling_back && !context.covers(it));
    let staying = unwanted.filter(|record| must_stay(record)).chain(held);
    keep_with_dependencies(context, staying.cloned().collect())
}

/// Keeps the records, the modules around them and all that they depend on. Gives those that were
/// not kept before. Linear in them and their edges.
pub(crate) fn keep_with_dependencies(
    context: &Context,
    mut pending: Vec<Arc<ResourceRecord>>,
) -> Vec<Arc<ResourceRecord>> {
    let (mut seen, mut kept) = (std::collections::HashSet::new(), Vec::new());
    while let Some(record) = pending.pop() {
        if !seen.insert(record.id) {
            continue;
        }
        let needed = record.requires.iter().chain(&record.required_before).chain(&record.parent);
        pending.extend(
            needed.filter(|id| !context.is_kept(**id)).filter_map(|id| context.record(*id)),
        );
        if !context.is_kept(record.id) {
            context.keep(record.id);
            kept.push(record);
        }
    }
    kept
}
