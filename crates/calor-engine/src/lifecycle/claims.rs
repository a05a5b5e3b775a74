//! Frees what a resource needs and one on its way out still holds.

use std::sync::Arc;

use calor_model::Value;

use super::{delete, repeating, require_permit, take_turn};
use crate::context::Context;
use crate::site::Leaf;
use calor_core::{Claim, EventKind, Failure, Harm, Job, RecordId, Release, Role};

pub(super) async fn take_claims(
    context: &Arc<Context>,
    leaf: &Leaf,
    own: Option<RecordId>,
    properties: &Value,
) -> Result<(), Failure> {
    if context.foresight.claims.is_empty() {
        return Ok(());
    }
    for wanted in leaf.kind.relations(properties).claims {
        for (holder, held) in context.foresight.claims.get(&wanted.key).into_iter().flatten() {
            // A plan that was unsure of the place took even the taker's own parts to be leaving.
            let is_rival = context.record(*holder).is_some_and(|holder| {
                wanted.spans(&holder.place, &leaf.site.place)
                    && Some(context.ledger().owner(&holder).id) != own
            });
            if is_rival && Some(*holder) != own {
                release(context, leaf, *holder, held).await?;
            }
        }
    }
    Ok(())
}

async fn release(
    context: &Arc<Context>,
    taker: &Leaf,
    holder: RecordId,
    claim: &Claim,
) -> Result<(), Failure> {
    let _alone = context
        .queues
        .take_turns(&context.cancellation, [format!("claims of {}", holder.0)].into())
        .await?;
    let Some(record) = context.record(holder) else { return Ok(()) };
    if context
        .ledger()
        .lineage(&record)
        .take_while(|owner| owner.role != Role::Module)
        .any(|owner| context.is_kept(owner.id))
    {
        return Ok(());
    }
    let released = match &claim.release {
        Release::Property(property) if record.physical_id.is_some() => {
            if context.released.lock().contains(&(holder, property.clone())) {
                return Ok(());
            }
            let fate = format!("taken from the old `{}`", record.address);
            let permit = require_permit(context, &record, Harm::Release, &fate)?;
            context.change(holder, |record| {
                record.changed_in = context.serial;
                record.pending = record.pending.with(property.clone(), Value::unknown())
            });
            context.event(
                &record,
                EventKind::Note,
                &format!("giving up {} for `{}`", claim.description, taker.site.address),
            );
            let kind = context.type_of(&record)?;
            let _turn = take_turn(
                context,
                &*kind,
                taker.site.role,
                record.physical_id.as_deref(),
                &[&record.properties],
            )
            .await?;
            context.durable().await;
            let job = Job::new(context.clone(), context.present(holder)?);
            let released = repeating(context, || kind.release(&job, property, &permit)).await;
            released.inspect(|()| context.released.lock().extend([(holder, property.clone())]))
        }
        _ => delete(context, holder).await,
    };
    released.map_err(|failure| {
        let why = context.scrub(&record, &failure.message);
        Failure {
            message: format!(
                "the old `{}` did not give up {}: {why}",
                record.address, claim.description
            ),
            ..failure
        }
    })
}
