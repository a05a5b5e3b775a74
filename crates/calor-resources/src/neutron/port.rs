use async_trait::async_trait;
use calor_core::{Diff, Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::collections::{NETWORKS, PORTS, SECURITY_GROUPS, SUBNETS};
use calor_openstack::{Peers, Session};
use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};

use super::group_member::has_joined;
use super::{MARK, NEEDS_TAGS, STATUS, TAGS};
use crate::cloud::{Definition, Items, Need, Outcome, Text, claims, marker};
use crate::rest::{Body, Compare, Field, Hooks, Remote, Rest, Route};

const PROFILE: &str = "binding:profile";
/// Neutron makes ports in bulk with code of its own, which has been seen to drop other fields.
const SAFE_IN_BULK: &[&str] = &[
    "admin_state_up",
    "binding:vnic_type",
    "description",
    "device_id",
    "device_owner",
    "fixed_ips",
    "mac_address",
    "name",
    "network_id",
    "port_security_enabled",
    "security_groups",
    "tags",
];
/// Neutron checks a policy for each of the other fields of each port, which doubles a list's time.
const GLANCED: &[&str] = &[
    "admin_state_up",
    "allowed_address_pairs",
    "binding:vnic_type",
    "description",
    "device_id",
    "device_owner",
    "dns_assignment",
    "dns_name",
    "fixed_ips",
    "id",
    "mac_address",
    "name",
    "network_id",
    "port_security_enabled",
    "propagate_uplink_status",
    "qos_policy_id",
    "security_groups",
    "status",
    "tags",
    "tenant_id",
];
const ADDRESSES: &[&str] = &["fixed_ips", "subnets", "dns_assignment"];

pub(crate) const PORT: Definition = Definition {
    needs: &[
        NEEDS_TAGS,
        Need::extension("allowed-address-pairs").with("allowed_address_pairs"),
        Need::extension("dns-integration").with("dns_name"),
        Need::extension("port-security").with("port_security_enabled"),
        Need::extension("qos").with("qos_policy"),
        Need::extension("uplink-status-propagation").with("propagate_uplink_status"),
    ],
    validate: |checks| checks.at_most_one(&["fixed_ips", "no_fixed_ips"]),
    relations,
    always_replaced: |properties| {
        (properties["replacement_policy"].str() == "REPLACE_ALWAYS")
            .then(|| "its `replacement_policy` is REPLACE_ALWAYS".to_owned())
    },
    affects: &[
        ("admin_state_up", &["status"]),
        ("dns_name", &["dns_assignment"]),
        ("fixed_ips", ADDRESSES),
        ("no_fixed_ips", ADDRESSES),
        ("port_security_enabled", &["security_groups"]),
        ("qos_policy", &["qos_policy_id"]),
    ],
    costly: &["network", "subnets"],
    ..Definition::new("OS::Neutron::Port", &REST)
};

const REST: Rest = Rest {
    fields: &[
        // Some clouds take a new port's tags, and the others drop them without complaint.
        TAGS.via(Route::Own),
        Field::new("allowed_address_pairs").records(&[]),
        Field::new("device_id").cleared(|| json!("")),
        Field::new("device_owner").cleared(|| json!("")),
        Field::new("dns_name").cleared(|| json!("")),
        // Neutron adds an address on each subnet that configures them automatically.
        Field::new("fixed_ips").records(&[("subnet", "subnet_id")]).compared(Compare::Among),
        Field::new("network").to("network_id"),
        Field::apart("no_fixed_ips"),
        Field::new("propagate_uplink_status").cleared(|| json!(false)),
        Field::new("qos_policy").to("qos_policy_id"),
        Field::apart("replacement_policy"),
    ],
    glanced: GLANCED,
    identifies_stack: true,
    status: STATUS,
    hooks: &Port,
    ..Rest::new(PORTS, MARK)
};

fn relations(properties: &Value) -> Relations {
    let (network, release) = (&properties["network"], claims::by_clearing("fixed_ips"));
    let addresses = properties["fixed_ips"].items().iter().flat_map(|fixed| {
        claims::address(network, &fixed["subnet"], &fixed["ip_address"], &release)
    });
    let mac_address = claims::mac_address(&properties["mac_address"], &Release::Delete);
    let mut relations = Relations {
        awaits: vec![claims::subnets_of(network)],
        claims: addresses.chain(mac_address).collect(),
        ..Relations::default()
    };
    let chooses =
        properties["fixed_ips"].items().iter().any(|it| it["ip_address"].text().is_some());
    let topics = if chooses { &mut relations.provides } else { &mut relations.awaits };
    topics.push(claims::chosen_addresses_of(network));
    relations
}

struct Port;

#[async_trait]
impl Hooks for Port {
    /// A server, router or load balancer that was not given the port has made it for itself.
    async fn require_separate(&self, remote: &Remote<'_>, item: &Json) -> Outcome {
        let (id, Some(device)) = (item["id"].str(), item["device_id"].text()) else {
            return Ok(());
        };
        let has_made = |theirs: &Value| !theirs.to_json().to_string().contains(id);
        remote
            .require_unheld(&format!("port {id}"), device.trim_start_matches("lb-"), has_made)
            .await
    }

    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        // An empty list leaves the addresses to Neutron; it takes `no_fixed_ips` to have none.
        let is_overridden = remote.properties()["value_specs"].get("fixed_ips").is_some();
        body.fields
            .retain(|name, value| name != "fixed_ips" || is_overridden || *value != json!([]));
        let wants_none = remote.properties()["no_fixed_ips"].as_bool() == Some(true);
        if wants_none && diff.is_none_or(|diff| diff.has("no_fixed_ips")) {
            body.set("fixed_ips", json!([]));
        }
        // Neutron refuses a group that is named twice.
        if let Some(Json::Array(groups)) = body.fields.get_mut("security_groups") {
            *groups = groups.drain(..).collect::<indexmap::IndexSet<_>>().into_iter().collect();
        }
        let is_safe = |(name, value): (&String, &Json)| {
            SAFE_IN_BULK.contains(&name.as_str()) || *value == json!([])
        };
        body.alone = !body.fields.iter().all(is_safe);
        let Some(diff) = diff else { return Ok(()) };
        let is_left_to_neutron = !wants_none && remote.properties()["fixed_ips"].items().is_empty();
        if is_left_to_neutron && (diff.has("no_fixed_ips") || diff.has("fixed_ips")) {
            give_addresses(remote, body).await?;
        }
        merge_profile(remote, diff, body).await?;
        restore_security_defaults(remote, diff, body).await
    }

    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        super::following::put_port(remote, changes).await
    }

    async fn differences(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        differences: &mut Map,
    ) -> Outcome {
        let properties = remote.properties();
        if properties["no_fixed_ips"].as_bool() == Some(true)
            && !item["fixed_ips"].items().is_empty()
        {
            differences.insert("no_fixed_ips".into(), false.into());
        }
        if let Some(held) = differences.get_mut("security_groups") {
            let given = &properties["security_groups"];
            let is_shown =
                |it: &&Value| given.items().contains(it) || !has_joined(remote.job, item, it.str());
            *held = Value::list(held.items().iter().filter(is_shown).cloned()).marked_like(given);
            if held == given {
                differences.shift_remove("security_groups");
            }
        }
        // Whoever takes the port writes its own kind there.
        if properties["device_id"].text().is_none() && item["device_id"].text().is_some() {
            differences.shift_remove("device_owner");
        }
        Ok(())
    }

    async fn attribute(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        name: &str,
    ) -> Outcome<Option<Value>> {
        Ok(match name {
            "network" => Some(network_of(remote.session, item).await?),
            "subnets" => Some(subnets_of(remote.session, item).await?),
            _ => None,
        })
    }
}

pub(crate) async fn network_of(session: &Session, port: &Json) -> Outcome<Value> {
    Ok(marker::hidden(&*session.find(&NETWORKS, port["network_id"].str()).await?).into())
}

pub(crate) async fn subnets_of(session: &Session, port: &Json) -> Outcome<Value> {
    let mut subnets = Vec::new();
    for fixed in port["fixed_ips"].items() {
        subnets.push(marker::hidden(&*session.find(&SUBNETS, fixed["subnet_id"].str()).await?));
    }
    Ok(Value::list(subnets))
}

/// Gives a port that has no address one of each IP version, as a new port would get.
async fn give_addresses(remote: &Remote<'_>, body: &mut Body) -> Outcome {
    if !remote.present().await?["fixed_ips"].items().is_empty() {
        return Ok(());
    }
    let session = remote.session;
    let network =
        session.show(&NETWORKS, remote.properties()["network"].str()).await?.unwrap_or_default();
    let readings =
        network["subnets"].items().iter().map(|id| session.read(&SUBNETS, id.str(), Peers::Ids));
    let subnets: Vec<Json> = try_join_all(readings).await?.into_iter().flatten().collect();
    let first = |version| subnets.iter().find(|subnet| subnet["ip_version"] == version);
    let chosen = [4, 6].into_iter().filter_map(first);
    body.set("fixed_ips", Json::from_iter(chosen.map(|subnet| json!({"subnet_id": subnet["id"]}))));
    Ok(())
}

/// Nova keeps entries of its own in the profile, and a `PUT` replaces all of it.
async fn merge_profile(remote: &Remote<'_>, diff: &Diff, body: &mut Body) -> Outcome {
    let Some(Json::Object(wanted)) = body.fields.get_mut(PROFILE) else { return Ok(()) };
    let (held, old) = (remote.present().await?, &diff.old["value_specs"][PROFILE]);
    for (key, value) in held[PROFILE].as_object().into_iter().flatten() {
        if old.get(key).is_none() {
            wanted.entry(key).or_insert_with(|| value.clone());
        }
    }
    wanted.retain(|_, value| !value.is_null());
    Ok(())
}

/// Unless told otherwise, a port is as secure as its network, and then in the default group.
async fn restore_security_defaults(remote: &Remote<'_>, diff: &Diff, body: &mut Body) -> Outcome {
    const ENABLED: &str = "port_security_enabled";
    const GROUPS: &str = "security_groups";
    let (session, properties) = (remote.session, remote.properties());
    let given = |name: &str| properties["value_specs"].get(name).unwrap_or(&properties[name]);
    if !body.fields.contains_key(ENABLED) && !diff.has(GROUPS) {
        return Ok(());
    }
    let is_secure = match given(ENABLED).as_bool() {
        Some(is_secure) => is_secure,
        None if !given(ENABLED).is_null() => return Ok(()),
        None => {
            let network = session.show(&NETWORKS, properties["network"].str()).await?;
            network.is_none_or(|network| network[ENABLED] != false)
        }
    };
    if body.fields.contains_key(ENABLED) {
        body.set(ENABLED, is_secure);
    }
    if given(GROUPS).is_null() {
        let default = if is_secure {
            Some(session.find_id(&SECURITY_GROUPS, "default").await?)
        } else {
            None
        };
        body.set(GROUPS, Json::from_iter(default));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glance_has_the_field_of_every_property_and_free_attribute() {
        let schema = crate::schemas::schema(PORT.name).unwrap();
        let properties = schema.properties.keys().map(|name| REST.field(name));
        let sent = properties.filter(|it| it.route != Route::None).map(|it| it.name);
        let needed = sent.chain(schema.attributes.keys().map(|name| &**name));
        let covered = [GLANCED, PORT.costly, &["show", "value_specs"]].concat();
        let missing: Vec<_> = needed.filter(|name| !covered.contains(name)).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
