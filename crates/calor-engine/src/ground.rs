//! The container and host that a resource stands on, and whether it has moved to others.

use calor_core::{RecordId, ResourceRecord};
use calor_model::{Ground, Value};

use crate::context::Context;
use crate::site::Site;

/// The note of where a resource was last seen to stand.
const GROUND: &str = "ground";

/// A container that was only given another name, or made anew, is the same container.
pub(crate) fn has_moved(context: &Context, site: &Site, record: &ResourceRecord) -> bool {
    let (was, is) = (&record.data[GROUND], ground(context, site));
    let is_in_same =
        was["container"] == is["container"] || (!is["id"].is_null() && was["id"] == is["id"]);
    let is_on_same = was["host"] == is["host"] || was["host"].is_null() || is["host"].is_null();
    !(was.is_null() || is.is_null() || (is_in_same && is_on_same))
}

pub(crate) fn note_ground(context: &Context, site: &Site, id: RecordId) {
    let ground = ground(context, site);
    if !ground.is_null() && context.record(id).is_some_and(|it| it.data[GROUND] != ground) {
        context.change(id, |record| record.data = record.data.with(GROUND, ground));
    }
}

fn ground(context: &Context, site: &Site) -> Value {
    let Some(Ground { container, host }) = site.upkeep.as_ref().and_then(|it| it.ground.as_ref())
    else {
        return Value::NULL;
    };
    let place = site.parent.recorded().zip(container.as_ref());
    let record = place.and_then(|(parent, name)| context.ledger().current(parent, name));
    let id = record.map(|record| record.id.0.to_string());
    Value::NULL.with("container", container.as_deref()).with("id", id).with("host", host.clone())
}
