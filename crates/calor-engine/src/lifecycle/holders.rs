//! Whether a thing in the cloud is some record's already, in this stack or another.

use crate::context::Context;
use calor_core::{Failure, ResourceRecord, StackQuery};
use calor_model::Address;

/// Refuses an id that a record of any stack in the store holds as its own. `taker` is left out.
pub(crate) async fn require_unheld(
    context: &Context,
    taker: &ResourceRecord,
    physical_id: &str,
) -> Result<(), Failure> {
    match holder(context, taker, physical_id).await? {
        None => Ok(()),
        Some(Holder::Here(address)) => {
            Err(Failure::new(format!("`{physical_id}` is already in the stack, as `{address}`"))
                .with_hint("move that record instead".to_owned()))
        }
        Some(Holder::Elsewhere(whose)) => {
            Err(Failure::new(format!("`{physical_id}` is already {whose}")).with_hint(
                "have that stack let go of it first, or only refer to it, with `external_id`"
                    .to_owned(),
            ))
        }
    }
}

pub(super) enum Holder {
    Here(Address),
    /// Such as "`data` of stack `prod`".
    Elsewhere(String),
}

pub(super) async fn holder(
    context: &Context,
    taker: &ResourceRecord,
    physical_id: &str,
) -> Result<Option<Holder>, Failure> {
    // A name means one thing only within its type and project. An id that the cloud made up is the
    // same thing whichever type, such as an `AWS::` one, holds it.
    let is_unique = physical_id.parse::<uuid::Uuid>().is_ok() || physical_id.contains("://");
    let borrows = |record: &ResourceRecord| {
        context.type_of(&record.implementation).is_ok_and(|kind| kind.borrows_id())
    };
    let is_unique = is_unique && !borrows(taker);
    let native = |record: &ResourceRecord| {
        let kind = context.type_of(&record.implementation);
        kind.map_or(record.implementation.clone(), |kind| kind.native_name().into())
    };
    let is_alike = |record: &ResourceRecord| native(record) == native(taker);
    let holds = |record: &ResourceRecord| {
        record.physical_id.as_deref() == Some(physical_id)
            && !record.is_external()
            // One that is still to be taken over has no type yet, and is checked in its turn.
            && !record.is_placeholder()
            && (record.damaged || is_alike(record) || (is_unique && !borrows(record)))
    };
    // A natural key passes to a replacement from the record that it replaces.
    let is_rival = |record: &ResourceRecord| {
        record.id != taker.id && (is_unique || !(record.superseded || record.is_deleting()))
    };
    let here = context
        .ledger()
        .with_physical_id(physical_id)
        .find(|it| holds(it) && is_rival(it))
        .cloned();
    if let Some(record) = here {
        return Ok(Some(Holder::Here(record.address.clone())));
    }
    let Some(store) = &context.store else { return Ok(None) };
    for stack in store.select(StackQuery::Holding(physical_id)).await? {
        let is_near = context.identity.project_id.as_str() == Some(&stack.project_id);
        let is_same_place =
            stack.key.cloud == context.key.cloud && stack.key.region == context.key.region;
        if Some(stack.id) == context.stack_id || !(is_unique || (is_near && is_same_place)) {
            continue;
        }
        if let Some(record) = store.salvaged_resources(stack.id).await?.into_iter().find(holds) {
            return Ok(Some(Holder::Elsewhere(match is_near {
                true => format!("`{}` of stack `{}`", record.address, stack.key.name),
                false => "in a stack of another project".to_owned(),
            })));
        }
    }
    Ok(None)
}
