//! Whether a thing in the cloud is some record's already, in this stack or another.

use crate::context::Context;
use calor_core::{Failure, Place, ResourceRecord, StackQuery, StackRecord};
use calor_model::Address;

/// Refuses an id that a record of any stack in the store holds as its own. `taker` is left out.
pub(crate) async fn require_unheld(
    context: &Context,
    taker: &ResourceRecord,
    physical_id: &str,
) -> Result<(), Failure> {
    match holder(context, taker, physical_id, borrows_id(context, taker)).await? {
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

/// An id that `is_borrowed` may well be another thing's, so only records of the same type count.
pub(super) async fn holder(
    context: &Context,
    taker: &ResourceRecord,
    physical_id: &str,
    is_borrowed: bool,
) -> Result<Option<Holder>, Failure> {
    // A name means one thing only within its type and place. An id that the cloud made up is the
    // same thing whichever type, such as an `AWS::` one, holds it.
    let is_unique = Place::is_unique(physical_id) && !is_borrowed;
    let native = |record: &ResourceRecord| {
        let kind = context.type_of(record);
        kind.map_or(record.implementation.clone(), |kind| kind.native_name().into())
    };
    let is_alike = |record: &ResourceRecord| native(record) == native(taker);
    let holds = |record: &ResourceRecord| {
        record.physical_id.as_deref() == Some(physical_id)
            && !record.is_external()
            // One that is still to be taken over has no type yet, and is checked in its turn.
            && !record.is_placeholder()
            && (record.damaged || is_alike(record) || (is_unique && !borrows_id(context, record)))
    };
    // A natural key passes to a replacement from the record that it replaces.
    let is_rival = |record: &ResourceRecord| {
        let is_leaving = record.superseded || record.is_deleting();
        record.id != taker.id && (is_unique || (record.place.is(&taker.place) && !is_leaving))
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
        if Some(stack.id) == context.stack_id {
            continue;
        }
        let is_same_place = |record: &ResourceRecord| shares_place(context, taker, &stack, record);
        let mut records = store.salvaged_resources(stack.id).await?.into_iter();
        if let Some(record) = records.find(|it| holds(it) && (is_unique || is_same_place(it))) {
            return Ok(Some(Holder::Elsewhere(match is_near {
                true => format!("`{}` of stack `{}`", record.address, stack.key.name),
                false => "in a stack of another project".to_owned(),
            })));
        }
    }
    Ok(None)
}

pub(super) fn borrows_id(context: &Context, record: &ResourceRecord) -> bool {
    context.type_of(record).is_ok_and(|kind| kind.borrows_id())
}

/// Whether a record of this stack and one of another may be in the same cloud, project and region.
pub(super) fn shares_place(
    context: &Context,
    ours: &ResourceRecord,
    stack: &StackRecord,
    theirs: &ResourceRecord,
) -> bool {
    let project_id = context.identity.project_id.as_str().unwrap_or_default();
    let [ours @ .., region] =
        spelled(&ours.place, [&context.key.cloud, project_id, &context.own_region]);
    let [theirs @ .., their_region] =
        spelled(&theirs.place, [&stack.key.cloud, &stack.project_id, stack.region()]);
    // A stack that does not say which region it is in may be in any.
    ours == theirs && (region == their_region || region.is_empty() || their_region.is_empty())
}

/// The cloud, project and region of a place, given those of its stack.
fn spelled<'a>(place: &'a Place, [cloud, project_id, region]: [&'a str; 3]) -> [&'a str; 3] {
    match (&place.account, place.region.as_str()) {
        (Some(account), named) => [&account.cloud, &account.project_id, named.unwrap_or_default()],
        (None, named) => [cloud, project_id, named.unwrap_or(region)],
    }
}
