//! What sets an operation that resizes one group apart from an update.

use std::sync::Arc;

use calor_model::Address;

use crate::context::Context;
use crate::decide::Decision;
use crate::walk::Site;
use crate::{Effect, ResourceRecord, Role};

/// Gives the group its new data, to be written with the operation's first commit.
pub(crate) fn take_order(context: &Context) {
    if let Some((group, (data, _))) = ordered(context) {
        context.change(group.id, |record| record.data = data.clone());
    }
}

pub(crate) fn announce_order(context: &Context) {
    if let Some((group, (_, reason))) = ordered(context) {
        context.set_status(group.id, crate::Action::Update.in_progress(), reason);
    }
}

pub(crate) fn is_outside_resize(context: &Context, address: &Address) -> bool {
    context.announced.resize.as_ref().is_some_and(|resize| !resize.group.contains(address))
}

/// The record of a resource outside the resize, which is then kept as it is, if the decision would
/// destroy it.
pub(crate) fn spare(
    context: &Context,
    site: &Site,
    decision: &Decision,
) -> Option<Arc<ResourceRecord>> {
    if site.role == Role::Owned || !is_outside_resize(context, &site.address) {
        return None;
    }
    let current = decision.current.clone().filter(|current| current.ready)?;
    let is_in_place = (decision.fit.as_ref())
        .is_some_and(|fit| fit.record.id == current.id && fit.effect() == Effect::InPlace);
    (!is_in_place).then_some(current).inspect(|current| context.keep(current.id))
}

fn ordered(context: &Context) -> Option<(Arc<ResourceRecord>, &(calor_model::Value, String))> {
    let resize = context.announced.resize.as_ref()?;
    let ledger = context.ledger();
    let group = ledger.all().find(|record| record.address == resize.group && !record.superseded)?;
    Some((group.clone(), resize.order.as_ref()?))
}
