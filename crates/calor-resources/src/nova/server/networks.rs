//! What the entries of a server's `networks` mean, and which port serves which entry.

use std::sync::Arc;

use calor_core::{Claim, Diff, Relations, ResourceRecord};
use calor_model::{Value, python};
use serde_json::Value as Json;

use crate::cloud::{Checks, Items, Text, claims};
use crate::rest::same_scalar;

pub(super) const EXTRA: &str = "port_extra_properties";
const ALLOCATE: &str = "allocate_network";

/// A port that the server has, or has made for itself.
pub(super) struct Interface {
    pub(super) port: Json,
    pub(super) origin: Origin,
    /// Empty if it has none, or no entry asks for one.
    pub(super) tag: String,
}

pub(super) enum Origin {
    /// An entry names it, or did.
    Given,
    Owned(Arc<ResourceRecord>),
    /// Nova made it, and deletes it when it is detached.
    Nova,
}

pub(super) fn validate(checks: &mut Checks<'_>) {
    let count = checks.value["networks"].items().len();
    let mut has_port = false;
    checks.each("networks", |entry| {
        entry.at_least_one(&["network", "port", "subnet", ALLOCATE]);
        entry.at_most_one(&["port", "fixed_ip"]);
        has_port |= entry.is_set("port");
        if entry.is_set("port") && entry.is_set(EXTRA) {
            entry.warn(
                EXTRA,
                format!("`{EXTRA}` has no effect beside `port`; set them on the port"),
            );
        }
        let has_company = count > 1
            || entry.value.entries().keys().any(|key| &**key != ALLOCATE && entry.is_set(key));
        if entry.is_set(ALLOCATE) && has_company {
            entry.error(ALLOCATE, "`allocate_network` must be all that `networks` holds");
        }
        if entry.is_set("floating_ip")
            && !["port", "subnet", EXTRA].iter().any(|key| entry.is_given(key))
        {
            entry.error(
                "floating_ip",
                "`floating_ip` needs `port`, `subnet` or `port_extra_properties`",
            );
        }
    });
    if has_port && checks.is_set("security_groups") {
        let message =
            "`security_groups` do not reach a port that `networks` names; set them on the port";
        checks.error("security_groups", message);
    }
}

pub(super) fn relations(properties: &Value) -> Relations {
    let entries = entries(properties);
    let mut awaits: Vec<_> = (entries.iter().map(|entry| &entry["network"]))
        .filter(|network| !network.is_null())
        .flat_map(|network| [claims::subnets_of(network), claims::chosen_addresses_of(network)])
        .collect();
    if allocation(properties) == Some("auto") {
        awaits.push(claims::all_subnets());
    }
    if entries.iter().any(|entry| !entry["floating_ip"].is_null()) {
        awaits.push(claims::routes_out());
    }
    Relations {
        awaits,
        claims: entries.iter().flat_map(claims_of).collect(),
        ..Relations::default()
    }
}

pub(super) fn claims_of(entry: &Value) -> Vec<Claim> {
    let release = claims::by_clearing("networks");
    let floating_ip = &entry["floating_ip"];
    let floating_port = if floating_ip.is_null() { floating_ip } else { &entry["port"] };
    claims::address(&entry["network"], &entry["subnet"], &entry["fixed_ip"], &release)
        .chain(claims::on("port", &entry["port"], &release))
        .chain(claims::mac_address(&entry[EXTRA]["mac_address"], &release))
        .chain(claims::association(floating_ip, floating_port, &release))
        .collect()
}

/// Whether the entry's port must go for a successor to have what it names. A floating IP moves alone.
pub(super) fn is_claimed(entry: &Value) -> bool {
    !claims_of(&entry.without("floating_ip")).is_empty()
}

/// The properties of a server that has given up its claims.
pub(crate) fn without_claimed_interfaces(properties: &Value) -> Value {
    let kept = entries(properties).iter().filter(|entry| !is_claimed(entry));
    let mut kept: Vec<_> = kept.cloned().collect();
    if kept.is_empty() {
        kept.push(Value::map([(ALLOCATE, allocation(properties).unwrap_or("none"))]));
    }
    properties.with("networks", kept)
}

/// `auto` or `none`, unless the interfaces are listed.
pub(crate) fn allocation(properties: &Value) -> Option<&str> {
    match properties["networks"].items() {
        [] => Some("auto"),
        [first, ..] => first[ALLOCATE].text(),
    }
}

/// One for each interface.
pub(crate) fn entries(properties: &Value) -> &[Value] {
    if allocation(properties).is_some() { &[] } else { properties["networks"].items() }
}

/// Whether it asks for more than Nova can do when it makes a port itself.
pub(super) fn needs_owned_port(entry: &Value) -> bool {
    entry["port"].text().is_none()
        && (["subnet", "floating_ip"].iter().any(|key| entry[*key].text().is_some())
            || python::truthy(&entry[EXTRA]))
}

/// Whether a port that was made for one of the old entries may serve none of the new.
pub(super) fn drops_port(diff: &Diff) -> bool {
    if allocation(&diff.old) == Some("auto") {
        return diff.new["networks"].is_unknown() || allocation(&diff.new) != Some("auto");
    }
    let (mut old, mut new) = (entries(&diff.old).to_vec(), entries(&diff.new).to_vec());
    old.retain(|entry| entry["port"].text().is_none());
    for serves in [Value::eq, surely_serves] {
        old.retain(|old| {
            new.iter().position(|new| serves(old, new)).map(|at| new.remove(at)).is_none()
        });
    }
    !old.is_empty()
}

/// [`Interface::fits`], for any port that the old entry can have.
fn surely_serves(old: &Value, new: &Value) -> bool {
    let agrees = |key: &&str| new[*key].is_null() || new[*key] == old[*key];
    let is_adaptable = match needs_owned_port(old) {
        true => old[EXTRA]["mac_address"] == new[EXTRA]["mac_address"],
        false => new[EXTRA].is_null() && old["tag"] == new["tag"],
    };
    let has_shape = !new.is_unknown() && !new[EXTRA].is_unknown();
    has_shape && is_adaptable && ["port", "network", "subnet", "fixed_ip"].iter().all(agrees)
}

/// Gives each entry an interface that satisfies it, if there is one, and returns the rest too.
pub(super) fn assign(
    entries: &[Value],
    mut spare: Vec<Interface>,
) -> (Vec<Option<Interface>>, Vec<Interface>) {
    let mut order: Vec<_> = entries.iter().enumerate().collect();
    // The more an entry asks, the earlier it chooses.
    order.sort_by_key(|(_, entry)| {
        let asked = [
            &entry["fixed_ip"],
            &entry[EXTRA]["mac_address"],
            &entry["tag"],
            &entry["subnet"],
            &entry[EXTRA],
        ];
        asked.map(|value| !python::truthy(value))
    });
    let mut assigned: Vec<Option<Interface>> = entries.iter().map(|_| None).collect();
    for (index, entry) in order {
        let fitting = spare.iter().enumerate().filter(|(_, interface)| interface.fits(entry));
        let best =
            fitting.min_by_key(|(_, interface)| !interface.is_as_asked(entry)).map(|(at, _)| at);
        assigned[index] = best.map(|at| spare.remove(at));
    }
    (assigned, spare)
}

impl Interface {
    pub(super) fn id(&self) -> &str {
        self.port["id"].str()
    }

    /// Whether it can serve the entry, perhaps after an update or being attached again.
    pub(super) fn fits(&self, entry: &Value) -> bool {
        if let Some(port) = entry["port"].text() {
            return self.id() == port;
        }
        let agrees = |key: &str, held: &Json| {
            entry[key].text().is_none_or(|it| same_scalar(&it.into(), held))
        };
        let has_address = |fixed: &Json| {
            agrees("subnet", &fixed["subnet_id"]) && agrees("fixed_ip", &fixed["ip_address"])
        };
        let is_adaptable = match &self.origin {
            Origin::Given => false,
            Origin::Owned(owned) => {
                owned.properties["mac_address"].str() == entry[EXTRA]["mac_address"].str()
            }
            Origin::Nova => !python::truthy(&entry[EXTRA]) && self.tag == entry["tag"].str(),
        };
        is_adaptable
            && !self.port.is_null()
            && agrees("network", &self.port["network_id"])
            && (has_address(&Json::Null) || self.port["fixed_ips"].items().iter().any(has_address))
    }

    /// Whether it would need neither.
    fn is_as_asked(&self, entry: &Value) -> bool {
        let has_extras = match &self.origin {
            Origin::Owned(owned) => {
                entry[EXTRA].entries().iter().all(|(key, value)| owned.properties[&**key] == *value)
            }
            _ => true,
        };
        has_extras && self.tag == entry["tag"].str() && self.port["device_id"].text().is_some()
    }
}
