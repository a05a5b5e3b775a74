//! Volume types.

use super::CINDER;
use crate::cloud::{Context, Record};
use crate::collection::{Field, Filter, Kind, Scope};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

pub(crate) const DEFAULT_TYPE: &str = "__DEFAULT__";
const IS_PUBLIC: &str = "os-volume-type-access:is_public";

pub(crate) static VOLUME_TYPE: Kind = Kind {
    path: "types",
    scope: Scope::Shared(|_, held| held.flag(IS_PUBLIC)),
    fields: &[
        Field::text("name").required().updatable(),
        Field::text("description").updatable(),
        Field::flag(IS_PUBLIC, true),
        Field::metadata("extra_specs"),
    ],
    indexes: &["name"],
    statuses: (200, 202),
    create: |context, new, _| {
        context.require_admin()?;
        require(find(context, new.text("name")).is_err(), || {
            Refusal::new(409, "A volume type has that name.")
        })
    },
    view: |_, view, held| view.set("is_public", held.flag(IS_PUBLIC)),
    filter: |_, key, _| Ok(if key == "name" { Filter::Field } else { Filter::Dropped }),
    ..Kind::of(&CINDER, "VolumeType", "volume_type", "volume_types")
};

pub(super) fn find(context: &Context, name_or_id: &str) -> Outcome<Record> {
    let by_name = context.store.first(&VOLUME_TYPE, "name", name_or_id);
    context.read(&VOLUME_TYPE, by_name.as_deref().map_or(name_or_id, Json::id))
}
