//! Servers as records: what they hold, how each microversion shows them, and how lists filter them.

use serde_json::{Value, json};

use super::flavor::EPHEMERAL;
use super::lifecycle::{self, TASK_STATE, VM_STATE};
use super::{FLAVOR, NOVA, boot, hide_newer, interface, links};
use crate::cinder::ATTACHMENT;
use crate::cloud::Context;
use crate::collection::{Field, Filter, RecordKind, Removal};
use crate::glance::IMAGE;
use crate::json::Json;
use crate::neutron::{FLOATING_IP, NETWORK, PORT};
use crate::wire::{Outcome, Refusal, require};

pub(super) const MOST_METADATA: usize = 128;
pub(crate) const USER_DATA: &str = "OS-EXT-SRV-ATTR:user_data";
pub(crate) const HOSTNAME: &str = "OS-EXT-SRV-ATTR:hostname";
/// What only a server that boots keeps, for its config drive: its injected files, and its key.
pub(crate) const PERSONALITY: &str = "_personality";
pub(crate) const PUBLIC_KEY: &str = "_public_key";

pub(crate) static SERVER: RecordKind = RecordKind {
    fields: &[
        Field::text("name").required().updatable(),
        Field::text("description").since(19).updatable(),
        Field::text("hostname").since(90).updatable(),
        Field::text("accessIPv4").or("").updatable(),
        Field::text("accessIPv6").or("").updatable(),
        Field::choice("OS-DCF:diskConfig", &["AUTO", "MANUAL"]).or("MANUAL").updatable(),
        Field::metadata("metadata"),
        Field::list("tags").since(52),
        Field::text("key_name"),
        Field::flag("config_drive", false),
        Field::any("flavorRef").required(),
        Field::text("imageRef"),
        Field::text("availability_zone"),
        Field::text("adminPass"),
        Field::any("user_data"),
        Field::list("personality").before(57),
        Field::any("networks"),
        Field::list("security_groups"),
        Field::list("block_device_mapping"),
        Field::list("block_device_mapping_v2"),
        Field::number("min_count", 1, 1),
        Field::number("max_count", 1, 1),
    ],
    indexes: &["tags", "_group", crate::guests::BOOTS],
    quota: Some("instances"),
    summary: &["id", "name", "links"],
    newest_first: true,
    leaves_marker: true,
    create: boot::complete,
    update,
    delete,
    view,
    filter,
    advance: lifecycle::finish,
    ..RecordKind::of(&NOVA, "Instance", "server", "servers")
};

pub(super) fn check_metadata(server: &Value) -> Outcome<()> {
    let refusal = || {
        Refusal::new(
            403,
            format!("Quota exceeded for metadata_items: the limit is {MOST_METADATA}."),
        )
    };
    require(server["metadata"].entries().count() <= MOST_METADATA, refusal)
}

fn update(context: &mut Context, server: &mut Value, before: &Value) -> Outcome<()> {
    let settled = ["active", "paused", "suspended", "stopped"];
    if server["metadata"] != before["metadata"] {
        lifecycle::require_idle(context, server, "update metadata", &settled)?;
        check_metadata(server)?;
    }
    if server["tags"] != before["tags"] {
        lifecycle::require_state(server, "update tags", &settled)?;
    }
    if let hostname @ Value::String(_) = server.unset("hostname") {
        server.set(HOSTNAME, hostname);
    }
    server.set("updated", context.time());
    Ok(())
}

fn delete(context: &mut Context, server: &Value) -> Outcome<Removal> {
    lifecycle::require_unlocked(context, server)?;
    if server[TASK_STATE] != "deleting" && server[VM_STATE] != lifecycle::SOFT_DELETED {
        let mut server = server.clone();
        lifecycle::begin(context, &mut server, "deleting", Value::Null);
        context.save(&SERVER, server);
    }
    Ok(Removal::Later)
}

fn view(context: &Context, view: &mut Value, server: &Value) {
    let image = server
        .given("_image")
        .map_or(json!(""), |id| json!({"id": id, "links": links(context, &IMAGE, id)}));
    let volumes = context.store.find(&ATTACHMENT, "server_id", server.id());
    let volume = |held: &Value| json!({"id": held["volume_id"], "delete_on_termination": held.flag("delete_on_termination")});
    let groups = interface::groups(context, server.id());
    view.set("links", links(context, &SERVER, server.id()));
    view.set("image", image);
    view.set("flavor", flavor(context, &server["_flavor"]));
    view.set("addresses", addresses(context, server));
    view.set(
        "os-extended-volumes:volumes_attached",
        volumes.iter().map(|held| volume(held)).collect::<Value>(),
    );
    if !groups.is_empty() {
        view.set(
            "security_groups",
            groups.iter().map(|group| json!({"name": group["name"]})).collect::<Value>(),
        );
    }
    hide_newer(
        context,
        view,
        &[("locked", 9), ("description", 19), ("tags", 26), ("locked_reason", 73), (USER_DATA, 3)],
    );
    if context.minor >= 71 {
        view.set("server_groups", server.given("_group").into_iter().collect::<Value>());
    }
    if let Some(fields) = view.as_object_mut().filter(|_| !context.caller.is_admin) {
        fields.retain(|key, _| {
            !key.starts_with("OS-EXT-SRV-ATTR:") || (key == HOSTNAME && context.minor >= 90)
        });
    }
}

fn flavor(context: &Context, flavor: &Value) -> Value {
    if context.minor < 47 {
        return json!({"id": flavor.id(), "links": links(context, &FLAVOR, flavor.id())});
    }
    let mut embedded =
        flavor.select(|key| matches!(key, "vcpus" | "ram" | "disk" | "swap" | "extra_specs"));
    embedded.merge(json!({"ephemeral": flavor[EPHEMERAL], "original_name": flavor["name"]}));
    embedded
}

/// The server's fixed and floating addresses, by the name of their network.
fn addresses(context: &Context, server: &Value) -> Value {
    let mut addresses = json!({});
    let ports = if server[VM_STATE] == "building" {
        Vec::new()
    } else {
        interface::ports(context, server.id())
    };
    for port in ports {
        let network = context.store.get(&NETWORK, port.text("network_id")).unwrap_or_default();
        let floating_ips = context.store.find(&FLOATING_IP, "port_id", port.id());
        let fixed = port.list("fixed_ips").iter().map(|fixed| ("fixed", fixed.text("ip_address")));
        let floating =
            floating_ips.iter().map(|floating| ("floating", floating.text("floating_ip_address")));
        let entries = fixed.chain(floating).map(|(kind, address)| {
            let (version, mac) = (if address.contains(':') { 6 } else { 4 }, &port["mac_address"]);
            json!({"version": version, "addr": address, "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": mac})
        });
        let name = network.text("name");
        addresses.set(name, addresses.list(name).iter().cloned().chain(entries).collect::<Value>());
    }
    addresses
}

fn filter(context: &Context, key: &str, values: &[&str]) -> Outcome<Filter> {
    let value = values.last().copied().unwrap_or_default().to_owned();
    let pattern = || {
        regex::Regex::new(&value)
            .map_err(|_| Refusal::bad(format!("'{key}' is not a regular expression.")))
    };
    Ok(match key {
        "name" => pattern()
            .map(|pattern| Filter::test(move |_, server| pattern.is_match(server.text("name"))))?,
        "ip" | "ip6" => {
            let pattern = pattern()?;
            Filter::test(move |context, server| {
                let ports = context.store.find(&PORT, "device_id", server.id());
                ports
                    .iter()
                    .flat_map(|port| port.list("fixed_ips"))
                    .any(|fixed| pattern.is_match(fixed.text("ip_address")))
            })
        }
        "status" => {
            let wanted: Vec<_> = values.iter().map(|status| status.to_ascii_uppercase()).collect();
            Filter::test(move |_, server| wanted.iter().any(|status| server["status"] == *status))
        }
        "flavor" => Filter::test(move |_, server| server["_flavor"].id() == value),
        "image" => Filter::test(move |_, server| server["_image"] == value),
        "changes-since" => Filter::test(move |_, server| server.text("updated") >= value.as_str()),
        "uuid" if context.caller.is_admin => Filter::test(move |_, server| server.id() == value),
        "tenant_id" if context.caller.is_admin => Filter::Field,
        "tags" | "tags-any" | "not-tags" | "not-tags-any" if context.minor >= 26 => Filter::Field,
        "key_name" | "user_id" if context.minor >= 83 => Filter::Field,
        _ => Filter::Dropped,
    })
}
