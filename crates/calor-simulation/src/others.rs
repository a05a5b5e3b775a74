//! What else goes on in the project: a second stack with the same names, and work done by hand.

use anyhow::{Context, Result};
use calor_engine::Request;
use calor_openstack::collections::{SERVER_GROUPS, VOLUMES};
use serde_json::{Map, Value, json};

use crate::{Harness, extras, goal};

/// The second stack. Each `round` adds resources that can carry no marker.
pub(crate) fn neighbour(round: usize) -> Request {
    let server = json!({
        "name": "server0",
        "image": "cirros",
        "flavor": "m1.tiny",
        "user_data_format": "RAW",
        "networks": [{"network": "private"}],
    });
    let fixed = [
        ("net", "Neutron::Net", json!({"name": "net0-0"})),
        ("firewall", "Neutron::SecurityGroup", json!({"name": "firewall"})),
        ("port", "Neutron::Port", json!({"name": "port0", "network": "private"})),
        ("floating", "Neutron::FloatingIP", json!({"floating_network": "public"})),
        ("volume", "Cinder::Volume", json!({"name": "legacy", "size": 1})),
        ("server", "Nova::Server", server),
    ];
    let fixed = fixed.into_iter().map(|(name, type_name, properties)| {
        (name.to_owned(), json!({"type": format!("OS::{type_name}"), "properties": properties}))
    });
    let unmarked = (0..round).flat_map(|it| extras::unmarked(&it.to_string(), "the neighbour's"));
    let resources: Map<String, Value> = fixed.chain(unmarked).collect();
    goal(&json!({"heat_template_version": "wallaby", "resources": resources}).to_string(), &[])
}

/// Gives the volume's id.
pub(crate) async fn make_volume(harness: &Harness, name: &str) -> Result<String> {
    let volume = harness.session()?.create(&VOLUMES, json!({"name": name, "size": 1})).await?;
    Ok(volume["id"].as_str().context("a volume has no id")?.to_owned())
}

/// Named like the stack's own.
pub(crate) async fn make_server_group(harness: &Harness) -> Result<()> {
    let group = json!({"name": "spread", "policy": "anti-affinity"});
    harness.session()?.create(&SERVER_GROUPS, group).await?;
    Ok(())
}
