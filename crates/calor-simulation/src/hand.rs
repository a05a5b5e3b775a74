//! Someone who edits and deletes a stack's resources with the cloud's own API.

use anyhow::Result;
use calor_engine::{ResourceRecord, Role};
use calor_openstack::http::Method;
use calor_openstack::{Service, Session};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::Inventory;

/// Each type that has a collection, with the service, the path and the name of one item.
const COLLECTIONS: &[(&str, Service, &str, &str)] = &[
    ("OS::Barbican::Secret", Service::KeyManager, "secrets", "secret"),
    ("OS::Cinder::Volume", Service::Volume, "volumes", "volume"),
    ("OS::Neutron::FloatingIP", Service::Network, "floatingips", "floatingip"),
    ("OS::Neutron::Net", Service::Network, "networks", "network"),
    ("OS::Neutron::Port", Service::Network, "ports", "port"),
    ("OS::Neutron::Router", Service::Network, "routers", "router"),
    ("OS::Neutron::SecurityGroup", Service::Network, "security-groups", "security_group"),
    ("OS::Neutron::SecurityGroupRule", Service::Network, "security-group-rules", "rule"),
    ("OS::Neutron::Subnet", Service::Network, "subnets", "subnet"),
    ("OS::Nova::KeyPair", Service::Compute, "os-keypairs", "keypair"),
    ("OS::Nova::Server", Service::Compute, "servers", "server"),
    ("OS::Nova::ServerGroup", Service::Compute, "os-server-groups", "server_group"),
];

/// An edit that a plan has to list for as long as the cloud shows it.
#[derive(Clone, Debug)]
pub(crate) struct HandEdit {
    /// Of the resource.
    pub id: String,
    /// As the plan names it.
    pub path: String,
    /// Where the item shows it, and a text that is found there.
    field: &'static str,
    trace: String,
}

impl HandEdit {
    pub(crate) fn is_in(&self, cloud: &Inventory) -> bool {
        cloud.get(&self.id).is_some_and(|item| item[self.field].to_string().contains(&self.trace))
    }
}

/// The type whose items are made by a request to this collection.
pub(crate) fn type_of(collection: &str) -> Option<&'static str> {
    COLLECTIONS.iter().find(|(_, _, path, _)| *path == collection).map(|(name, ..)| *name)
}

/// Deletes the resource, or undoes it if it is a link. The cloud may refuse.
pub(crate) async fn delete(session: &Session, record: &ResourceRecord) -> Result<()> {
    let text = |name: &str| record.properties[name].as_str().unwrap_or_default();
    let request = match &*record.implementation {
        "OS::Cinder::VolumeAttachment" => {
            let path =
                ["servers", text("instance_uuid"), "os-volume_attachments", text("volume_id")];
            session.delete(Service::Compute, path)
        }
        "OS::Neutron::FloatingIPAssociation" => {
            let request = session.put(Service::Network, ["floatingips", text("floatingip_id")]);
            request.body(json!({"floatingip": {"port_id": null}}))
        }
        "OS::Neutron::RouterInterface" => {
            let path = ["routers", text("router"), "remove_router_interface"];
            session.put(Service::Network, path).body(json!({"subnet_id": text("subnet")}))
        }
        name => match COLLECTIONS.iter().find(|(it, ..)| *it == name) {
            Some((_, service, path, _)) => session.delete(*service, [*path, id_of(record)]),
            None => return Ok(()),
        },
    };
    Ok(request.send().await.map(drop)?)
}

/// Makes one edit of what the template sets, if the resource has any. The cloud may refuse.
pub(crate) async fn edit(
    session: &Session,
    record: &ResourceRecord,
    random: &mut Rng,
) -> Result<Option<HandEdit>> {
    let (id, properties, number) = (id_of(record), &record.properties, random.u16(10_000..60_000));
    let found = COLLECTIONS.iter().find(|(name, ..)| **name == *record.implementation);
    let Some(&(_, service, collection, noun)) = found else { return Ok(None) };
    let call = |method, rest: &[&str], body: Value| {
        session.request(method, service, [&[collection, id], rest].concat()).body(body)
    };
    let put = |field: &str, value: Value| call(Method::PUT, &[], json!({noun: {field: value}}));
    let (word, is_named) = (format!("hand{number}"), record.role == Role::Resource);
    let (request, path, field, trace) = match (noun, random.bool()) {
        ("security_group", true) => {
            let rule = json!({
                "security_group_id": id, "direction": "ingress", "protocol": "tcp",
                "port_range_min": number, "port_range_max": number,
            });
            let request = session.post(service, ["security-group-rules"]);
            let request = request.body(json!({"security_group_rule": rule}));
            (request, "rules".to_owned(), "security_group_rules", format!("min\":{number}"))
        }
        ("server", true) if !properties["metadata"].is_null() => {
            let request = call(Method::POST, &["metadata"], json!({"metadata": {&word: "x"}}));
            (request, format!("metadata.{word}"), "metadata", word)
        }
        ("subnet", true) => {
            let address = format!("198.51.{}.{}", number / 256, number % 256);
            let request = put("dns_nameservers", json!([address]));
            (request, "dns_nameservers".to_owned(), "dns_nameservers", address)
        }
        // Templates only grow volumes, so none can come to ask for less than this.
        ("volume", true) => {
            let size = properties["size"].as_i64().unwrap_or_default() + 1;
            let request = call(Method::POST, &["action"], json!({"os-extend": {"new_size": size}}));
            (request, "size".to_owned(), "size", size.to_string())
        }
        ("floatingip", _) if !properties["port_id"].is_null() => {
            (put("port_id", Value::Null), "port_id".to_owned(), "port_id", "null".to_owned())
        }
        ("network" | "subnet" | "port" | "router" | "security_group" | "server" | "volume", _)
            if is_named =>
        {
            (put("name", json!(word)), "name".to_owned(), "name", word)
        }
        _ => return Ok(None),
    };
    request.send().await?;
    Ok(Some(HandEdit { id: id.to_owned(), path, field, trace }))
}

/// Barbican's things go by a URL that ends in their id.
pub(crate) fn id_of(record: &ResourceRecord) -> &str {
    let id = record.physical_id.as_deref().unwrap_or_default();
    id.rsplit('/').next().unwrap_or(id)
}
