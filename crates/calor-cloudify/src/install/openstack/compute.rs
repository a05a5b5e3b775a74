//! Nova's and Cinder's resources.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{EvalError, Value, python};
use sha2::{Digest, Sha256};

use super::network::given_twice;
use super::request::{Request, at_most_one, is_same, is_set, renamed};
use crate::functions::Outcome;

const NIC_NAMES: [(&str, &str); 5] = [
    ("net-id", "network"),
    ("uuid", "network"),
    ("port-id", "port"),
    ("v4-fixed-ip", "fixed_ip"),
    ("v6-fixed-ip", "fixed_ip"),
];

pub(super) fn key_pair(mut request: Request) -> Outcome {
    request.name();
    request.carry(&["public_key", "type"]);
    request.set("save_private_key", Value::from(true));
    request.finish()
}

pub(super) fn server_group(mut request: Request) -> Outcome {
    request.name();
    let policy = request.take(&["policy"]).or(request.property("policy"));
    request.set("policies", policy.map(|policy| Value::list([policy])));
    request.carry(&["policies", "rules"]);
    request.finish()
}

pub(super) fn volume(mut request: Request) -> Outcome {
    request.name();
    let image = request.one("image", &["imageRef", "image_id"])?;
    request.set("image", image);
    request.carry(&[
        "size",
        "availability_zone",
        "snapshot_id",
        "volume_type",
        "metadata",
        "scheduler_hints",
        "backup_id",
    ]);
    request.carry_as("description", &["description", "display_description"]);
    request.carry_as("source_volid", &["source_volid", "source_volume_id"]);
    request.finish()
}

pub(super) fn server(mut request: Request) -> Outcome {
    request.name();
    let flavor =
        request.take(&["flavor", "flavor_id", "flavor_name"]).or(request.property("flavor"));
    request.set("flavor", flavor);
    let image = request.take(&["image", "image_id", "image_name"]).or(request.property("image"));
    let image = image.or(at_most_one("image", request.related_ids("image"))?);
    request.set("image", image);
    let key = request.one("keypair", &["key_name"])?;
    request.set("key_name", key);

    let hints = request.take(&["scheduler_hints"]);
    let hints = match at_most_one("server group", request.related_ids("server_group"))? {
        Some(group) if !hints.as_ref().is_some_and(Value::is_unknown) => {
            Some(hints.unwrap_or_default().with("group", group))
        }
        _ => hints,
    };
    request.set("scheduler_hints", hints);
    request.carry(&["availability_zone", "config_drive", "tags"]);
    request.carry_as("metadata", &["meta", "metadata"]);
    request.carry_as("personality", &["files"]);
    request.carry_as("admin_pass", &["admin_pass", "admin_password"]);
    request.carry_as("diskConfig", &["disk_config"]);
    interfaces(&mut request)?;
    disks(&mut request)?;
    user_data(&mut request)?;
    request.finish()
}

/// The names or ids in a server's `security_groups`.
pub(super) fn group_names(given: &Value) -> Value {
    given.map_children(|group| group.get("name").or(group.get("id")).unwrap_or(group).clone())
}

fn interfaces(request: &mut Request) -> Result<(), EvalError> {
    let given =
        request.take(&["nics", "networks"]).map(|it| renamed(&it, &NIC_NAMES)).unwrap_or_default();
    let named = request.take(&["security_groups"]).map(|it| group_names(&it));
    let groups = named.unwrap_or_else(|| request.related_ids("security_group").into());
    let ports = request.related("port");
    // Whether a port is on a related network decides how many interfaces there are.
    let is_covered =
        |network: &Value| ports.iter().any(|port| is_same(&port["network"], &network["id"]));
    let networks: Vec<Value> = request
        .related("network")
        .into_iter()
        .filter(|it| request.is_version_3 || !is_covered(it))
        .collect();
    let undecided = ports
        .iter()
        .map(|port| &port["network"])
        .find(|it| it.is_unknown() && !networks.is_empty() && !request.is_version_3);
    let all = request.given["related"].clone();
    let names = all.items().iter().map(|it| &it["network_name"]);
    if let Some(unknown) = undecided.or(names.clone().chain([&given]).find(|it| it.is_unknown())) {
        let unknown = unknown.derived_unknown();
        request.set("networks", unknown);
        return Ok(());
    }
    let in_order =
        all.items().iter().filter(|it| matches!(it["kind"].as_str(), Some("network" | "port")));
    let related: Vec<&Value> = if request.is_version_3 {
        in_order.collect()
    } else {
        networks.iter().chain(&ports).collect()
    };
    if request.is_version_3 && is_set(&given) && !related.is_empty() {
        return Err(given_twice("networks"));
    }
    let mut entries = given.items().to_vec();
    for it in related {
        let key = it["kind"].as_str().unwrap_or_default();
        if !entries.iter().any(|entry| is_same(&entry[key], &it["id"])) {
            entries.push(Value::map([(key, it["id"].clone())]));
        }
    }
    if let Some(name) = request.property("management_network_name")
        && !names.chain(entries.iter().map(|entry| &entry["network"])).any(|it| *it == name)
    {
        entries.insert(0, Value::map([("network", name)]));
    }
    // Nova gives the groups only to the ports that it makes.
    if entries.iter().all(|entry| entry.get("port").is_none()) {
        request.set("security_groups", groups);
    } else if is_set(&groups) {
        let extra = Value::map([("value_specs", Value::map([("security_groups", groups)]))]);
        for entry in entries.iter_mut().filter(|entry| entry.get("network").is_some()) {
            *entry = entry.with("port_extra_properties", extra.clone());
        }
    }
    request.set("networks", Some(Value::from(entries)).filter(is_set));
    Ok(())
}

fn disks(request: &mut Request) -> Result<(), EvalError> {
    let older = request.take(&["block_device_mapping"]).unwrap_or_default();
    let newer = request.take(&["block_device_mapping_v2"]).unwrap_or_default();
    let volumes = request.related("volume");
    if let Some(unknown) =
        volumes.iter().map(|it| &it["boot"]).chain([&older, &newer]).find(|it| it.is_unknown())
    {
        request.set("block_device_mapping_v2", unknown.derived_unknown());
        return Ok(());
    }
    let mut devices: Vec<Value> = newer.items().iter().chain(older.items()).map(device).collect();
    devices.extend(older.entries().iter().map(|(name, text)| older_device(name, text)));
    let booting = volumes.iter().filter(|it| python::boolean(&it["boot"]) == Some(true));
    if let Some(volume) = at_most_one("boot volume", booting.map(|it| it["id"].clone()).collect())?
    {
        if request.is_version_3 && !devices.is_empty() {
            return Err(given_twice("disks"));
        }
        devices.insert(0, older_device("vda", &"".into()).with("volume_id", volume));
    }
    if devices.iter().any(|it| it["boot_index"] == 0.into() && it.get("image").is_none()) {
        request.properties.shift_remove("image");
    }
    request.set("block_device_mapping_v2", Some(Value::from(devices)).filter(is_set));
    Ok(())
}

/// One entry of Nova's `block_device_mapping_v2`.
fn device(given: &Value) -> Value {
    let source = match given["source_type"].as_str() {
        Some("image") => "image",
        Some("snapshot") => "snapshot_id",
        _ => "volume_id",
    };
    let size = match (given["source_type"].as_str(), given["guest_format"].as_str()) {
        (Some("blank"), Some("swap")) => "swap_size",
        (Some("blank"), _) => "ephemeral_size",
        _ => "volume_size",
    };
    let names = [("uuid", source), ("volume_size", size), ("guest_format", "ephemeral_format")];
    let device = renamed(given, &names).without("source_type").without("destination_type");
    let device = if size == "swap_size" { device.without("ephemeral_format") } else { device };
    match python::to_int(&device["boot_index"]).filter(|_| given.is_known()) {
        Some(index) => device.with("boot_index", index),
        None if given.is_unknown() => given.clone(),
        None => device,
    }
}

/// `ID:TYPE:SIZE:DELETE`, of which any end may be missing.
fn older_device(name: &str, text: &Value) -> Value {
    if text.is_unknown() {
        return text.clone();
    }
    let text = python::str(text);
    let parts: Vec<&str> = text.split(':').collect();
    let part =
        |index: usize| parts.get(index).copied().filter(|it| !it.is_empty()).map(Value::from);
    let source = if parts.get(1).is_some_and(|it| it.starts_with("snap")) {
        "snapshot_id"
    } else {
        "volume_id"
    };
    let deletes = part(3).and_then(|it| python::boolean(&it)).unwrap_or(false);
    let fields = [
        ("device_name", Some(name.into())),
        (source, part(0)),
        ("volume_size", part(2)),
        ("delete_on_termination", Some(deletes.into())),
        ("boot_index", Some(if name.ends_with("vda") { 0 } else { -1 }.into())),
    ];
    Value::map(fields.into_iter().filter_map(|(key, value)| Some((key, value?))))
}

fn user_data(request: &mut Request) -> Result<(), EvalError> {
    request.set("user_data_format", Value::from("RAW"));
    let Some(given) = request.take(&["userdata", "user_data"]) else { return Ok(()) };
    let given = if given.get("url").is_some() { request.given["fetched"].clone() } else { given };
    let is_encoded = request.property("encode_user_data").is_some_and(|it| !python::truthy(&it));
    let text = match given.as_str() {
        Some(text) if request.is_version_3 && is_encoded => {
            let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| {
                EvalError::new("with `encode_user_data: false`, `user_data` must be text in base64")
            })?
            .into()
        }
        Some(text) if request.is_version_3 => multipart(text).into(),
        _ => given.clone(),
    };
    request.set("user_data", text.marked_like(&given));
    Ok(())
}

/// cloud-init tells what a plain part is from its first line.
fn multipart(text: &str) -> String {
    let boundary: String =
        Sha256::digest(text).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
    format!(
        "Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\n\n--{boundary}\n\
         Content-Type: text/plain; charset=\"utf-8\"\nContent-Transfer-Encoding: 8bit\n\n{text}\n--{boundary}--\n"
    )
}
