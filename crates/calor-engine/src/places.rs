//! Works out where a nested template's resources live, and keeps the way there up to date.

use std::sync::Arc;

use calor_core::{Account, Failure, Place, Placement, ResourceRecord, Role, Verification};
use calor_model::Value;

use crate::context::Context;
use crate::decide::generations;
use crate::lifecycle::repeating;
use crate::site::{ModuleSite, Presence};

/// Moves `module` from the place of the template around it to the one that it asks for. What is as
/// it was recorded costs no request.
pub(crate) async fn locate(context: &Context, module: &mut ModuleSite) -> Result<(), Failure> {
    let ModuleSite { site, placement: Some(asked), is_rerouted, .. } = module else {
        return Ok(());
    };
    let mut recorded = generations(context, site);
    recorded.retain(|record| record.role == Role::Module && !record.is_placeholder());
    recorded.sort_by_key(|record| record.superseded);
    // Validation has no store, and asks no cloud.
    if !(asked.is_known() && site.place.is_known() && context.store.is_some()) {
        site.place = Place::unknown();
        if !recorded.is_empty() {
            site.presence = site.presence.max(Presence::Possible);
        }
        return Ok(());
    }
    let place = place(context, &site.place, asked, &recorded).await?;
    if !recorded.iter().any(|record| record.place.is(&place)) {
        let catalog = context.catalog_at(&place);
        repeating(context, || catalog.region()).await?;
    }
    for record in recorded {
        *is_rerouted |= reroute(context, record, &place);
    }
    site.place = place;
    Ok(())
}

async fn place(
    context: &Context,
    around: &Place,
    asked: &Placement,
    recorded: &[Arc<ResourceRecord>],
) -> Result<Place, Failure> {
    let mut place = around.clone();
    if !asked.secret_id.is_null() {
        let account = account(context, around, asked, recorded).await?;
        place = Place {
            region: account.default_region.as_deref().into(),
            account: Some(account.into()),
            verification: Verification::default(),
        };
    }
    if asked.verification != Verification::default() {
        place.verification = asked.verification.clone();
    }
    if asked.region.as_str().is_some() {
        place.region = asked.region.clone();
    }
    if let Some(region) = place.region.as_str().filter(|_| place.is_in_own_project())
        && place != *around
        && is_own_region(context, region, recorded).await?
    {
        place.region = Value::NULL;
    }
    Ok(place)
}

async fn account(
    context: &Context,
    around: &Place,
    asked: &Placement,
    recorded: &[Arc<ResourceRecord>],
) -> Result<Account, Failure> {
    let earlier = || recorded.iter().filter_map(|record| record.place.account.as_deref());
    let same = earlier().find(|it| it.secret_id == asked.secret_id && it.secret_place.is(around));
    if let Some(account) = same {
        let (secret_id, secret_place) = (asked.secret_id.clone(), around.clone());
        return Ok(Account { secret_id, secret_place, ..account.clone() });
    }
    let mut account = repeating(context, || context.catalog.account(around, asked)).await?;
    // A new credential for the same project must not move anything.
    if let Some(earlier) = earlier().find(|earlier| earlier.is(&account)) {
        account.default_region = earlier.default_region.clone();
    }
    Ok(account)
}

async fn is_own_region(
    context: &Context,
    region: &str,
    recorded: &[Arc<ResourceRecord>],
) -> Result<bool, Failure> {
    if !context.own_region.is_empty() {
        return Ok(context.own_region == region);
    }
    // The stack does not say which region it is in, so the cloud does, if there is one to ask.
    let is_there = |it: &Place| it.is_in_own_project() && it.region.as_str() == Some(region);
    if recorded.iter().any(|record| is_there(&record.place)) {
        return Ok(false);
    }
    Ok(match repeating(context, || context.catalog.region()).await? {
        Some(own) => own == region,
        None => recorded.first().is_some_and(|record| record.place.is_own()),
    })
}

/// Has all that was reached as `module` was be reached as `place` is, if that is in the same
/// project. An old credential may be dead, and what is to be deleted needs a live one too.
fn reroute(context: &Context, module: Arc<ResourceRecord>, place: &Place) -> bool {
    let way = |place: &Place| (place.account.clone(), place.verification.clone());
    let (old, new) = (way(&module.place), way(place));
    let is_affected =
        module.place.is(place) || (place.account.is_some() && module.place.shares_project(place));
    if !is_affected || old == new {
        return false;
    }
    let inside = context.ledger().with_descendants(vec![module]);
    for record in inside.iter().filter(|record| way(&record.place) == old) {
        context.change(record.id, |record| {
            (record.place.account, record.place.verification) = new.clone();
        });
    }
    true
}
