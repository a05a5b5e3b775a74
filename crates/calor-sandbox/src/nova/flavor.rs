//! Flavors.

use serde_json::Value;

use super::{NOVA, hide_newer, links};
use crate::cloud::Context;
use crate::collection::{Field, Filter, Kind, Scope, check_new};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const MOST: i64 = i32::MAX as i64;
pub(super) const EPHEMERAL: &str = "OS-FLV-EXT-DATA:ephemeral";

pub(crate) static FLAVOR: Kind = Kind {
    scope: Scope::Shared(|_, flavor| flavor.flag("os-flavor-access:is_public")),
    fields: &[
        Field::text("id"),
        Field::text("name").required(),
        Field::number("vcpus", 1, MOST).required(),
        Field::number("ram", 1, MOST).required(),
        Field::number("disk", 0, MOST).required(),
        Field::number("swap", 0, MOST).or_number(0),
        Field::number(EPHEMERAL, 0, MOST).or_number(0),
        Field::any("rxtx_factor"),
        Field::flag("os-flavor-access:is_public", true),
        Field::flag("OS-FLV-DISABLED:disabled", false).computed(),
        Field::text("description").since(55).updatable(),
        Field::metadata("extra_specs").computed(),
    ],
    indexes: &["name"],
    summary: &["id", "name", "links", "description"],
    statuses: (200, 202),
    create: |context, flavor, _| {
        context.require_admin()?;
        flavor.set("rxtx_factor", flavor["rxtx_factor"].as_f64().unwrap_or(1.0));
        let is_free = context.store.matches(&FLAVOR, "name", flavor.text("name")).is_empty();
        require(is_free, || Refusal::new(409, "A flavor has that name."))
    },
    view,
    filter,
    ..Kind::of(&NOVA, "Flavor", "flavor", "flavors")
};

pub(super) fn extra_specs(
    context: &mut Context,
    request: &Request,
    id: &str,
    rest: &[&str],
) -> Outcome {
    if request.method.is_safe() {
        return Ok(Reply::ok(&wrap(
            "extra_specs",
            context.read(&FLAVOR, id)?["extra_specs"].clone(),
        )));
    }
    let mut flavor = context.draft(&FLAVOR, id)?;
    let reply = match (request.method.as_str(), rest) {
        ("POST", []) => {
            let given =
                check_new(context, &[Field::metadata("extra_specs").required()], &request.json()?)?;
            flavor["extra_specs"].merge(given["extra_specs"].clone());
            Reply::ok(&given)
        }
        ("DELETE", [key]) if !flavor["extra_specs"].unset(key).is_null() => Reply::empty(200),
        _ => return Err(Refusal::no_route()),
    };
    context.save(&FLAVOR, flavor);
    Ok(reply)
}

fn view(context: &Context, view: &mut Value, flavor: &Value) {
    view.set("links", links(context, &FLAVOR, flavor.id()));
    if context.minor < 75 && flavor["swap"] == 0 {
        view.set("swap", "");
    }
    hide_newer(context, view, &[("description", 55), ("extra_specs", 61)]);
}

fn filter(_: &Context, key: &str, values: &[&str]) -> Outcome<Filter> {
    let field = match key {
        "minRam" => "ram",
        "minDisk" => "disk",
        _ => return Ok(Filter::Dropped),
    };
    let least = values.last().and_then(|value| value.parse::<i64>().ok());
    let least = least.ok_or_else(|| Refusal::bad(format!("'{key}' must be an integer.")))?;
    Ok(Filter::test(move |_, flavor| flavor.number(field) >= least))
}
