use std::net::IpAddr;

use async_trait::async_trait;
use calor_core::{Assessment, Diff, Effect, Relations, Release};
use calor_model::Value;
use calor_openstack::collections::SUBNETS;
use serde_json::Value as Json;

use super::{MARK, NEEDS_TAGS, TAGS, blocking_ports};
use crate::cloud::{Checks, Definition, Need, Outcome, Text, claims};
use crate::rest::{Body, Compare, Field, Hooks, Remote, Rest};

/// The `gateway_ip` that leaves the choice to Neutron, and those that mean no gateway.
const AUTO: &str = "auto";
const NO_GATEWAY: &[&str] = &["", "~"];

pub(super) const SUBNET: Definition = Definition {
    needs: &[
        NEEDS_TAGS,
        Need::extension("segment").with("segment"),
        Need::extension("subnet_allocation").with("subnetpool"),
    ],
    validate,
    relations,
    assess,
    ..Definition::new("OS::Neutron::Subnet", &REST)
};

const REST: Rest = Rest {
    fields: &[
        TAGS,
        Field::new("dns_nameservers").compared(Compare::Ordered),
        Field::new("gateway_ip").encoded(gateway),
        Field::new("network").to("network_id"),
        Field::new("prefixlen")
            .encoded(|length| length.as_i64().filter(|n| *n > 0).map(Json::from)),
        Field::new("segment").to("segment_id"),
        Field::new("subnetpool").to("subnetpool_id").compared(Compare::Never),
    ],
    hooks: &Subnet,
    ..Rest::new(SUBNETS, MARK)
};

fn gateway(address: &Value) -> Option<Json> {
    let address = address.as_str().filter(|address| *address != AUTO)?;
    Some(if NO_GATEWAY.contains(&address) { Json::Null } else { address.into() })
}

fn validate(checks: &mut Checks<'_>) {
    let properties = checks.value;
    checks.exactly_one(&["subnetpool", "cidr"]);
    checks.at_most_one(&["prefixlen", "cidr"]);
    for mode in ["ipv6_ra_mode", "ipv6_address_mode"] {
        if checks.is_set(mode) && properties["ip_version"].as_i64() == Some(4) {
            checks.error(mode, format!("`{mode}` needs `ip_version: 6`"));
        }
    }
    let modes = properties["ipv6_ra_mode"].text().zip(properties["ipv6_address_mode"].text());
    if modes.is_some_and(|(one, other)| one != other) {
        checks.error("ipv6_address_mode", "`ipv6_ra_mode` and `ipv6_address_mode` must agree");
    }
    if let Some(Json::String(address)) = gateway(&properties["gateway_ip"])
        && address.parse::<IpAddr>().is_err()
    {
        let shown = properties["gateway_ip"].brief();
        checks.error("gateway_ip", format!("`gateway_ip` must be an IP address, not {shown}"));
    }
}

fn relations(properties: &Value) -> Relations {
    let network = &properties["network"];
    let range = claims::on("the range", &properties["cidr"], &Release::Delete);
    Relations {
        provides: vec![claims::subnets_of(network), claims::all_subnets()],
        claims: claims::within(network, range).into_iter().collect(),
        ..Relations::default()
    }
}

fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    let (old, new) = (&diff.old[property], &diff.new[property]);
    let why = match property {
        _ if old == new || new.is_unknown() => return None,
        "gateway_ip" if new.str() == AUTO => "Neutron chooses a gateway only for a new subnet",
        "segment" if old.text().is_some() => "a subnet cannot leave its segment",
        _ => return None,
    };
    Some(Assessment::noting(Effect::Refuse, why))
}

struct Subnet;

#[async_trait]
impl Hooks for Subnet {
    async fn shape(&self, remote: &Remote<'_>, _: Option<&Diff>, body: &mut Body) -> Outcome {
        if remote.properties()["gateway_ip"].str() == AUTO {
            body.fields.retain(|name, value| name != "gateway_ip" || !value.is_null());
        }
        Ok(())
    }

    async fn holders(&self, remote: &Remote<'_>) -> Outcome<Vec<String>> {
        blocking_ports(remote.session, "fixed_ips", &format!("subnet_id={}", remote.id())).await
    }
}
