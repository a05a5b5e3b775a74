//! Finds an external resource by its name.

use calor_model::Value;
use calor_model::schema::Lookup;

use super::converge::current;
use crate::context::Context;
use crate::decide::look_up;
use crate::site::Leaf;
use calor_core::{Failure, FailureKind, ResourceRecord};

/// The note of the name that found the resource. It is not looked up again while that stays.
pub(super) const FOUND_BY: &str = "found_by";

/// `leaf` as an external resource, if it names one that is there or may be.
pub(crate) async fn found(context: &Context, leaf: &Leaf) -> Result<Option<Box<Leaf>>, Failure> {
    let Some(existing) = &leaf.existing else { return Ok(None) };
    let place = &leaf.site.place;
    let current = current(context, &leaf.site).filter(|record| record.place.is(place));
    let id = match current.filter(|record| !record.is_unhealthy()) {
        Some(record) if existing.or_create && !record.is_external() => return Ok(None),
        Some(record) if record.data[FOUND_BY] == existing.name => record.id_value(),
        _ => {
            let (kind, name) = (existing.kind.clone(), existing.name.clone());
            let lookup = Lookup { path: Vec::new(), kind, name, resolve: true };
            match look_up(context, place, &lookup).await {
                Err(failure) if existing.or_create && failure.kind == FailureKind::NotFound => {
                    return Ok(None);
                }
                id => id?,
            }
        }
    };
    Ok(Some(Box::new(Leaf {
        site: leaf.site.clone(),
        kind: leaf.kind.clone(),
        properties: Value::empty_map(),
        lookups: Vec::new(),
        external_id: Some(id),
        existing: Some(existing.clone()),
    })))
}

pub(crate) fn remember_name(context: &Context, leaf: &Leaf, record: &ResourceRecord) {
    if let Some(existing) = leaf.existing.as_ref().filter(|it| it.name != record.data[FOUND_BY]) {
        context.change(record.id, |record| {
            record.data = record.data.with(FOUND_BY, existing.name.clone())
        });
    }
}
