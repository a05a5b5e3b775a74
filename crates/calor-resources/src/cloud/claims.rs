//! The topics and claims that several types have in common, so that all spell them alike.
//!
//! A claim on something unknown is left out: what is yet to be made has no holder.

use std::net::IpAddr;

use calor_core::{Claim, Relations, Release, Topic};
use calor_model::Value;

use super::Text;

/// The subnets of a network, without which a port on it gets no address.
pub(crate) fn subnets_of(network: &Value) -> Topic {
    Topic { name: "subnets of a network", subject: network.clone() }
}

/// The ports that name their addresses, which Neutron might hand to any port that comes first.
pub(crate) fn chosen_addresses_of(network: &Value) -> Topic {
    Topic { name: "chosen addresses of a network", subject: network.clone() }
}

pub(crate) fn all_subnets() -> Topic {
    Topic { name: "subnets", subject: Value::NULL }
}

/// The gateways and router interfaces, one of each of which a floating IP in use needs.
pub(crate) fn routes_out() -> Topic {
    Topic { name: "routes out", subject: Value::NULL }
}

/// The encryption and the QoS of volume types, which a volume takes only when it is made.
pub(crate) fn volume_type_settings() -> Topic {
    Topic { name: "settings of volume types", subject: Value::NULL }
}

/// For a type whose `name` only one item can have, in the cloud or in its `domain`.
pub(crate) fn unique_name(what: &str, properties: &Value) -> Relations {
    let claim = on(what, &properties["name"], &Release::Delete);
    let domain = &properties["domain"];
    holding(if domain.is_null() { claim } else { within(domain, claim) })
}

/// For a type that is known only by a `name` that others may have too: namesakes are made in turn.
pub(crate) fn namesakes_in_turn(what: &str, properties: &Value) -> Relations {
    let queue = properties["name"].text().map(|name| format!("{what} {name}").into());
    Relations { queues: queue.into_iter().collect(), ..Relations::default() }
}

pub(crate) fn holding(claims: impl IntoIterator<Item = Claim>) -> Relations {
    Relations { claims: claims.into_iter().collect(), ..Relations::default() }
}

/// The claim on one `thing`, which is named in plans as `{what} {thing}`.
pub(crate) fn on(what: &str, thing: &Value, release: &Release) -> Option<Claim> {
    let key = format!("{what} {}", thing.text()?);
    let description = format!("{what} {}", thing.masked().str());
    Some(Claim { key, description, release: release.clone(), parent: String::new() })
}

/// The same, for a thing that is only unique within a network or some other parent.
pub(crate) fn within(parent: &Value, claim: Option<Claim>) -> Option<Claim> {
    let (claim, parent) = (claim?, parent.text()?.to_owned());
    Some(Claim { key: format!("{} in {parent}", claim.key), parent, ..claim })
}

/// A fixed or floating address. Whoever asks for one names its network, its subnet or both.
pub(crate) fn address(
    network: &Value,
    subnet: &Value,
    address: &Value,
    release: &Release,
) -> impl Iterator<Item = Claim> + use<> {
    let canonical = address.str().parse::<IpAddr>().ok().map(|parsed| parsed.to_string());
    let claim = on("address", &Value::from(canonical).marked_like(address), release);
    [within(network, claim.clone()), within(subnet, claim)].into_iter().flatten()
}

pub(crate) fn mac_address(address: &Value, release: &Release) -> Option<Claim> {
    on("MAC address", &Value::from(address.str().to_lowercase()).marked_like(address), release)
}

/// A floating IP leads to one port, and a port has one floating IP.
pub(crate) fn association(
    floating_ip: &Value,
    port: &Value,
    release: &Release,
) -> impl Iterator<Item = Claim> + use<> {
    let claims = [
        on("the association of floating IP", floating_ip, release),
        on("the floating IP of port", port, release),
    ];
    claims.into_iter().flatten()
}

pub(crate) fn volume(volume: &Value, release: &Release) -> Option<Claim> {
    on("volume", volume, release)
}

/// The holder lets go by clearing this property.
pub(crate) fn by_clearing(property: &str) -> Release {
    Release::Property(property.into())
}
