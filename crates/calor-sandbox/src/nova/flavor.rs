//! Flavors.

use serde_json::{Value, json};

use super::{NOVA, hide_newer, links};
use crate::cloud::Context;
use crate::collection::{Field, Filter, RecordKind, Scope, members, require_free_name};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const IS_PUBLIC: &str = "os-flavor-access:is_public";
const MOST: i64 = i32::MAX as i64;
pub(super) const EPHEMERAL: &str = "OS-FLV-EXT-DATA:ephemeral";

pub(crate) static FLAVOR: RecordKind = RecordKind {
    scope: Scope::Shared(|context, flavor| {
        flavor.flag(IS_PUBLIC) || members::admits(context, flavor)
    }),
    fields: &[
        Field::text("id"),
        Field::text("name").required(),
        Field::number("vcpus", 1, MOST).required(),
        Field::number("ram", 1, MOST).required(),
        Field::number("disk", 0, MOST).required(),
        Field::number("swap", 0, MOST).or_number(0),
        Field::number(EPHEMERAL, 0, MOST).or_number(0),
        Field::any("rxtx_factor").before(102),
        Field::flag(IS_PUBLIC, true),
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
        require_free_name(context, &FLAVOR, flavor)
    },
    view,
    filter,
    ..RecordKind::of(&NOVA, "Flavor", "flavor", "flavors")
};

pub(super) fn access(context: &Context, id: &str) -> Outcome {
    context.require_admin()?;
    let flavor = context.read(&FLAVOR, id)?;
    require(!flavor.flag(IS_PUBLIC), || Refusal::new(404, "A public flavor has no access list."))?;
    let entries =
        flavor.texts(members::PROJECTS).map(|it| json!({"flavor_id": id, "tenant_id": it}));
    Ok(Reply::list("flavor_access", entries))
}

pub(super) fn act(context: &mut Context, id: &str, request: &Request) -> Outcome {
    let (action, arguments) = request.action()?;
    let change = match action.as_str() {
        "addTenantAccess" => members::add,
        "removeTenantAccess" => members::remove,
        _ => return Err(Refusal::no_action(&action)),
    };
    change(context, &FLAVOR, id, members::PROJECTS, arguments.text("tenant"))?;
    access(context, id)
}

fn view(context: &Context, view: &mut Value, flavor: &Value) {
    view.set("links", links(context, &FLAVOR, flavor.id()));
    if context.minor < 75 && flavor["swap"] == 0 {
        view.set("swap", "");
    }
    if context.minor >= 102 {
        view.unset("rxtx_factor");
        view.unset("OS-FLV-DISABLED:disabled");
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
