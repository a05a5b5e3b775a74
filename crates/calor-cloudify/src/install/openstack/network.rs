//! Neutron's resources.

use calor_model::{EvalError, Value, python};

use super::request::{Request, at_most_one, is_set, renamed};
use crate::functions::{Outcome, overlay};

pub(super) fn network(mut request: Request) -> Outcome {
    request.name();
    request.carry(&[
        "admin_state_up",
        "shared",
        "port_security_enabled",
        "dns_domain",
        "availability_zone_hints",
        "tags",
    ]);
    request.carry_as("tenant_id", &["tenant_id", "project_id"]);
    request.with_value_specs()
}

pub(super) fn subnet(mut request: Request) -> Outcome {
    request.name();
    let network = request.required("network", &["network_id"])?;
    request.set("network", network);
    request.carry(&[
        "cidr",
        "ip_version",
        "prefixlen",
        "gateway_ip",
        "enable_dhcp",
        "dns_nameservers",
    ]);
    request.carry(&[
        "allocation_pools",
        "host_routes",
        "ipv6_ra_mode",
        "ipv6_address_mode",
        "tags",
    ]);
    request.carry_as("subnetpool", &["subnetpool_id"]);
    request.carry_as("tenant_id", &["tenant_id", "project_id"]);
    // An explicit null asks for a subnet with no gateway.
    let (properties, inputs) = (&request.given["properties"], &request.given["inputs"]);
    let written = overlay([properties["subnet"].clone(), inputs["args"].clone()]);
    request
        .set("gateway_ip", written.get("gateway_ip").filter(|it| it.is_null()).map(|_| "".into()));
    request.with_value_specs()
}

pub(super) fn router(mut request: Request) -> Outcome {
    request.name();
    let given = request.take(&["external_gateway_info"]).unwrap_or_default();
    let related = request.related("network");
    let named = [
        request.property("external_network"),
        given.get("network_name").or(given.get("network_id")).cloned(),
    ];
    let mut networks: Vec<Value> = named.into_iter().flatten().filter(is_set).take(1).collect();
    networks.extend(
        related
            .iter()
            .filter(|it| it["external"].as_bool() == Some(true))
            .map(|it| it["id"].clone()),
    );
    networks.dedup();
    let undecided =
        related.iter().map(|it| &it["external"]).chain([&given]).find(|it| it.is_unknown());
    let gateway =
        undecided.cloned().or(at_most_one("external network", networks)?.map(|network| {
            let settings =
                given.without("network_name").without("network_id").with("network", network);
            match settings.get("external_fixed_ips") {
                Some(addresses) => settings
                    .with("external_fixed_ips", renamed(addresses, &[("subnet_id", "subnet")])),
                None => settings,
            }
        }));
    request.set("external_gateway_info", gateway);
    request.carry(&["admin_state_up", "distributed", "ha", "availability_zone_hints", "tags"]);
    request.with_value_specs()
}

pub(super) fn port(mut request: Request) -> Outcome {
    request.name();
    let network = request.required("network", &["network_id"])?;
    request.set("network", network);

    let mut addresses =
        request.take(&["fixed_ips"]).map(|it| renamed(&it, &[("subnet_id", "subnet")]));
    let subnet = if request.is_version_3 {
        None
    } else {
        at_most_one("subnet", request.related_ids("subnet"))?
    };
    let own = [("subnet", subnet), ("ip_address", request.property("fixed_ip"))];
    let own = Value::map(own.into_iter().filter_map(|(key, value)| Some((key, value?))));
    match addresses.as_ref().map(Value::as_list) {
        None if is_set(&own) => addresses = Some(Value::list([own])),
        Some(Some(given))
            if own
                .get("ip_address")
                .is_some_and(|it| given.iter().all(|other| other["ip_address"] != *it)) =>
        {
            addresses = Some(Value::list(given.iter().cloned().chain([own])));
        }
        _ => {}
    }
    request.set("fixed_ips", addresses);

    let (given, related) =
        (request.take(&["security_groups"]), request.related_ids("security_group"));
    let groups = match given {
        Some(_) if request.is_version_3 && !related.is_empty() => {
            return Err(given_twice("security groups"));
        }
        Some(unknown) if unknown.is_unknown() => unknown,
        given => Value::list(given.iter().flat_map(Value::items).cloned().chain(related)),
    };
    request.set("security_groups", Some(groups).filter(|it| request.is_version_3 || is_set(it)));
    request.carry(&[
        "admin_state_up",
        "mac_address",
        "allowed_address_pairs",
        "device_id",
        "device_owner",
    ]);
    request.carry(&["binding:vnic_type", "port_security_enabled", "dns_name", "tags"]);
    request.with_value_specs()
}

pub(super) fn floating_ip(mut request: Request) -> Outcome {
    let network = request.required("network", &["floating_network_name", "floating_network_id"])?;
    request.set("floating_network", network);
    if request.is_version_3 {
        let (port, subnet) =
            (request.one("port", &["port_id"])?, request.one("subnet", &["subnet_id"])?);
        request.set("port_id", port);
        request.set("floating_subnet", subnet);
    }
    request.carry(&[
        "port_id",
        "fixed_ip_address",
        "floating_ip_address",
        "dns_name",
        "dns_domain",
    ]);
    request.carry_as("floating_subnet", &["subnet_id"]);
    request.with_value_specs()
}

pub(super) fn security_group(mut request: Request) -> Outcome {
    request.name();
    let description = request.take(&["description"]).or(request.property("description"));
    request.set("description", description);
    request.carry(&["stateful"]);
    let rules = match request.is_version_3 {
        true => request.given["configure"]["security_group_rules"].clone(),
        false => request.given["properties"]["rules"].clone(),
    };
    let rules = match rules.is_unknown() {
        true => rules,
        false => {
            rules.items().iter().map(|it| rule(&request, it)).collect::<Result<Vec<_>, _>>()?.into()
        }
    };
    request.set("rules", rules);
    let disables = request.property("disable_default_egress_rules").unwrap_or_default();
    let keeps = disables.derived_unknown().unwrap_or_else(|| (!python::truthy(&disables)).into());
    request.set("default_egress_rules", keeps);
    request.finish()
}

pub(super) fn security_group_rule(mut request: Request) -> Outcome {
    let group = request.required("security group", &["security_group_id"])?;
    request.set("security_group", group);
    // The type's own default is TCP. To Neutron, 0 is any protocol.
    request.set("protocol", Value::from("0"));
    request.carry(&[
        "description",
        "direction",
        "ethertype",
        "protocol",
        "port_range_min",
        "port_range_max",
        "remote_ip_prefix",
    ]);
    request.carry_as("remote_group", &["remote_group_id"]);
    request.finish()
}

pub(super) fn given_twice(what: &str) -> EvalError {
    EvalError::new(format!(
        "this node is given {what} both in `resource_config` and by relationships"
    ))
    .with_hint("keep one of the two".to_owned())
}

fn rule(request: &Request, given: &Value) -> Outcome {
    if given.is_unknown() {
        return Ok(given.clone());
    }
    let mut rule = given.clone();
    if !request.is_version_3 {
        let defaults = Value::map([
            ("protocol", Value::from("tcp")),
            ("port_range_min", given.get("port").cloned().unwrap_or(1.into())),
            ("port_range_max", given.get("port").cloned().unwrap_or(65535.into())),
            ("remote_ip_prefix", "0.0.0.0/0".into()),
        ]);
        rule = overlay([defaults, given.without("port")]);
    }
    if let Some(node) = rule.get("remote_group_node") {
        let related = request.related("security_group").into_iter().find(|it| it["node"] == *node);
        let related = related.ok_or_else(|| {
            EvalError::new(format!("`remote_group_node` {node} is not a related security group"))
        })?;
        rule = rule.without("remote_group_node").with("remote_group_id", related["id"].clone());
    }
    let rule =
        renamed(&rule, &[("remote_group_name", "remote_group_id"), ("ether_type", "ethertype")]);
    Ok(match is_set(&rule["remote_group_id"]) {
        true => rule.without("remote_ip_prefix").with("remote_mode", "remote_group_id"),
        false => rule,
    })
}
