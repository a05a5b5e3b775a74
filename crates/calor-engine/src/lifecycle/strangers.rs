//! Keeps a stack from taking on what is not its own under an id that no record has.

use calor_model::{Name, Value};

use super::holders::shares_place;
use crate::context::Context;
use crate::site::Leaf;
use calor_core::{Failure, Host, ResourceRecord, StackQuery};

/// Refuses to make a resource whose deletion would take along something that is not the stack's.
pub(crate) fn consumed_stranger(
    context: &Context,
    leaf: &Leaf,
    properties: &Value,
) -> Option<(Name, Failure)> {
    let property = leaf.kind.consumes()?;
    let id = properties[property].as_str().filter(|id| !id.is_empty())?;
    if context.is_being_imported(id)
        || context.ledger().with_physical_id(id).any(|record| !record.is_external())
    {
        return None;
    }
    Some((property.into(), Failure::consuming(property, id)))
}

/// Refuses to import a link that a record of another stack claims, whatever id that goes by.
/// It reads every stack of the project.
pub(super) async fn require_unclaimed(
    context: &Context,
    taker: &ResourceRecord,
) -> Result<(), Failure> {
    let claims = |record: &ResourceRecord| match context.type_of(record) {
        Ok(kind) if !record.is_external() && !record.is_absent() => {
            kind.relations(&record.properties).claims
        }
        _ => Vec::new(),
    };
    let (wanted, project) = (claims(taker), context.identity.project_id.as_str());
    let Some((store, project)) = context.store.as_ref().zip(project) else { return Ok(()) };
    for stack in store.select(StackQuery::Project(project)).await? {
        if Some(stack.id) == context.stack_id {
            continue;
        }
        let records = store.salvaged_resources(stack.id).await?;
        for record in records.iter().filter(|it| shares_place(context, taker, &stack, it)) {
            let held = claims(record);
            if let Some(claim) = wanted.iter().find(|it| held.iter().any(|held| held.key == it.key))
            {
                let whose = format!("`{}` of stack `{}`", record.address, stack.key.name);
                return Err(Failure::held(&claim.description, &whose));
            }
        }
    }
    Ok(())
}
