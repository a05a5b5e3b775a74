//! Routers: their gateway, interfaces and routes.

use serde_json::{Value, json};

use super::address::{self, address, prefix};
use super::port::{self, ROUTER_INTERFACE};
use super::{ADMIN_STATE, DESCRIPTION, FLOATING_IP, NAME, NETWORK, NEUTRON, PORT, SUBNET, bad};
use crate::cloud::{Context, OWNER, Record};
use crate::collection::{self, Field, OnDelete, RecordKind, Removal, check_new};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, require};

const GATEWAY: &str = "external_gateway_info";

pub(crate) static ROUTER: RecordKind = RecordKind {
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        Field::text("status").or("ACTIVE").computed(),
        Field::any(GATEWAY).updatable(),
        Field::list("routes").computed().updatable(),
        Field::list("availability_zone_hints"),
        Field::list("availability_zones").computed(),
        Field::flag("distributed", false).admin().updatable(),
        Field::flag("ha", false).admin().updatable(),
        Field::unused("flavor_id"),
    ],
    indexes: &["name", "description", "tags"],
    quota: Some("router"),
    create: |context, router, given| {
        // Even to say no is for an administrator.
        if given.get("ha").or(given.get("distributed")).is_some() {
            context.require_admin()?;
        }
        set_gateway(context, router, &Value::Null)
    },
    update,
    delete,
    view: |context, view, _| {
        if !context.caller.is_admin {
            *view = view.select(|key| key != "distributed" && key != "ha");
        }
    },
    ..RecordKind::of(&NEUTRON, "Router", "router", "routers")
};

static GATEWAY_FIELDS: &[Field] = &[
    Field::reference("network_id", &NETWORK, OnDelete::Ignore).required(),
    Field::any("enable_snat").admin(),
    Field::list("external_fixed_ips").admin(),
    super::qos::applied(),
];

pub(super) fn act(context: &mut Context, id: &str, action: &str, body: &Value) -> Outcome {
    let router = context.draft(&ROUTER, id)?;
    let (held, given) = (router.list("routes"), address::routes(body["router"].list("routes"))?);
    let others = held.iter().filter(|route| !given.contains(route));
    let routes: Value = match action {
        "add_router_interface" => return Ok(Reply::ok(&add_interface(context, &router, body)?)),
        "remove_router_interface" => {
            return Ok(Reply::ok(&remove_interface(context, &router, body)?));
        }
        "add_extraroutes" => others.chain(&given).cloned().collect(),
        "remove_extraroutes" => others.cloned().collect(),
        _ => return Err(Refusal::no_route()),
    };
    let router = collection::update(context, &ROUTER, id, &wrap("routes", routes))?;
    Ok(collection::reply(context, &ROUTER, 200, &router))
}

pub(crate) fn add_interface(context: &mut Context, router: &Value, body: &Value) -> Outcome<Value> {
    let mut device = json!({"device_id": router.id(), "device_owner": ROUTER_INTERFACE});
    let port = match (body.given("subnet_id"), body.given("port_id")) {
        (Some(subnet), None) => {
            let subnet = context.read(&SUBNET, subnet)?;
            require(context.owns(&SUBNET, &subnet), || {
                bad("A router joins only its own project's subnets.")
            })?;
            let gateway = subnet
                .given("gateway_ip")
                .ok_or_else(|| bad("The subnet has no gateway address."))?;
            check_joinable(context, router, &subnet)?;
            let fixed_ips = json!([{"subnet_id": subnet.id(), "ip_address": gateway}]);
            device.merge(json!({"network_id": subnet["network_id"], "fixed_ips": fixed_ips}));
            context.acting_for(router.text(OWNER), |context| {
                collection::create(context, &PORT, &device)
            })?
        }
        (None, Some(id)) => {
            let mut port = context.draft(&PORT, id)?;
            if let Some(holder) = port.given("device_id") {
                return Err(Refusal::conflict(
                    "PortInUse",
                    format!("Port {id} is attached to device {holder}."),
                ));
            }
            require(!port.list("fixed_ips").is_empty(), || {
                bad("A router's port needs a fixed address.")
            })?;
            subnets(context, &port)
                .iter()
                .try_for_each(|subnet| check_joinable(context, router, subnet))?;
            port.merge(device);
            context.save(&PORT, port)
        }
        _ => return Err(bad("Give either a subnet_id or a port_id.")),
    };
    // Floating IPs look for their router by this index, not through all of a subnet's ports.
    context.amend(&PORT, port.id(), wrap("_routed", port["_subnets"].clone()));
    context.amend(&ROUTER, router.id(), Value::Null);
    Ok(describe_interface(router, &port))
}

pub(crate) fn remove_interface(
    context: &mut Context,
    router: &Value,
    body: &Value,
) -> Outcome<Value> {
    let (id, subnet_id, port_id) = (router.id(), body.given("subnet_id"), body.given("port_id"));
    let class = match (subnet_id, port_id) {
        (_, Some(_)) => "RouterInterfaceNotFound",
        (Some(subnet), None) => {
            context.read(&SUBNET, subnet).map(|_| "RouterInterfaceNotFoundForSubnet")?
        }
        (None, None) => return Err(bad("Give a subnet_id or a port_id.")),
    };
    let is_named = |port: &Record| {
        port_id.is_none_or(|id| port.id() == id)
            && subnet_id.is_none_or(|id| port.texts("_subnets").any(|held| held == id))
    };
    let port =
        ports(context, router).into_iter().filter(|port| port::is_interface(port)).find(is_named);
    let port = port.ok_or_else(|| {
        Refusal::new(404, format!("Router {id} has no such interface.")).class(class)
    })?;
    for subnet in subnets(context, &port) {
        let needed = |class, by| {
            Refusal::conflict(class, format!("Router {id} needs subnet {} for {by}.", subnet.id()))
        };
        let is_inside =
            |value: &Value| address(value).is_ok_and(|address| address::contains(&subnet, address));
        let has_route = router.list("routes").iter().any(|route| is_inside(&route["nexthop"]));
        require(!has_route, || needed("RouterInterfaceInUseByRoute", "a route"))?;
        let floating_ips = context.store.find(&FLOATING_IP, "router_id", id);
        let has_floating_ip =
            floating_ips.iter().any(|floating| is_inside(&floating["fixed_ip_address"]));
        require(!has_floating_ip, || needed("RouterInterfaceInUseByFloatingIP", "a floating IP"))?;
        super::vpn::require_unused(context, id, Some(subnet.id()))?;
    }
    port::remove(context, port.id());
    context.amend(&ROUTER, id, Value::Null);
    Ok(describe_interface(router, &port))
}

fn update(context: &mut Context, router: &mut Value, before: &Value) -> Outcome<()> {
    if router[GATEWAY] != before[GATEWAY] {
        set_gateway(context, router, &before[GATEWAY])?;
    }
    if router["routes"] == before["routes"] {
        return Ok(());
    }
    let (routes, ports) = (address::routes(router.list("routes"))?, ports(context, router));
    require(routes.len() <= 30, || {
        Refusal::bad("A router has at most 30 routes.").class("RoutesExhausted")
    })?;
    for route in &routes {
        let hop = address(&route["nexthop"])?;
        let is_near = ports
            .iter()
            .flat_map(|port| subnets(context, port))
            .any(|subnet| address::contains(&subnet, hop));
        let is_own = ports
            .iter()
            .flat_map(|port| port.list("fixed_ips"))
            .any(|fixed| fixed["ip_address"] == route["nexthop"]);
        let refusal = || {
            Refusal::bad(format!("The next hop {hop} is not a neighbour of the router."))
                .class("InvalidRoutes")
        };
        require(is_near && !is_own, refusal)?;
    }
    router.set("routes", routes);
    Ok(())
}

fn delete(context: &mut Context, router: &Value) -> Outcome<Removal> {
    if let Some(port) = ports(context, router).iter().find(|port| port::is_interface(port)) {
        return Err(ROUTER.in_use(router.id(), &PORT, port));
    }
    drop_gateway(context, router);
    Ok(Removal::Now)
}

/// Makes the gateway port agree with the router's new `external_gateway_info`, and completes that.
fn set_gateway(context: &mut Context, router: &mut Value, before: &Value) -> Outcome<()> {
    let given = router[GATEWAY].take();
    let is_cleared = given.is_null() || given == json!({});
    let info = if is_cleared { Value::Null } else { check_new(context, GATEWAY_FIELDS, &given)? };
    let is_moved = info["network_id"] != before["network_id"];
    if is_moved && let Some(floating) = context.store.first(&FLOATING_IP, "router_id", router.id())
    {
        let message =
            format!("Router {} needs its gateway for floating IP {}.", router.id(), floating.id());
        return Err(Refusal::conflict("RouterExternalGatewayInUseByFloatingIp", message));
    }
    if is_cleared {
        super::vpn::require_unused(context, router.id(), None)?;
        drop_gateway(context, router);
        return Ok(());
    }
    let mut fixed_ips = before["external_fixed_ips"].clone();
    if is_moved || !info.list("external_fixed_ips").is_empty() {
        drop_gateway(context, router);
        let network = context.read(&NETWORK, info.text("network_id"))?;
        require(network.flag("router:external"), || {
            bad(format!("Network {} is not external.", network.id()))
        })?;
        let mut port = json!({"network_id": network.id(), "device_id": router.id(), "device_owner": "network:router_gateway"});
        port.set("fixed_ips", given["external_fixed_ips"].clone());
        fixed_ips = context.acting_for("", |context| collection::create(context, &PORT, &port))?["fixed_ips"].clone();
    }
    let snat = info["enable_snat"].is_null() || info.flag("enable_snat");
    router.set(GATEWAY, json!({"network_id": info["network_id"], "external_fixed_ips": fixed_ips, "enable_snat": snat}));
    Ok(())
}

fn drop_gateway(context: &mut Context, router: &Value) {
    for port in ports(context, router).iter().filter(|port| !port::is_interface(port)) {
        port::remove(context, port.id());
    }
}

fn check_joinable(context: &Context, router: &Value, subnet: &Value) -> Outcome<()> {
    let cidr = prefix(&subnet["cidr"])?;
    for joined in ports(context, router).iter().flat_map(|port| subnets(context, port)) {
        require(joined.id() != subnet.id(), || {
            bad(format!("The router already has a port on subnet {}.", subnet.id()))
        })?;
        require(!address::overlaps(&joined, cidr), || {
            bad(format!("{cidr} overlaps the router's subnet {}.", joined.id()))
        })?;
    }
    Ok(())
}

fn ports(context: &Context, router: &Value) -> Vec<Record> {
    let mut ports = context.store.find(&PORT, "device_id", router.id());
    ports.retain(|port| port.text("device_owner").starts_with("network:router_"));
    ports
}

fn subnets(context: &Context, port: &Value) -> Vec<Record> {
    port.texts("_subnets").filter_map(|id| context.store.get(&SUBNET, id)).collect()
}

fn describe_interface(router: &Value, port: &Value) -> Value {
    json!({
        "id": router.id(),
        "tenant_id": port["tenant_id"],
        "port_id": port.id(),
        "network_id": port["network_id"],
        "subnet_id": port["_subnets"][0],
        "subnet_ids": port["_subnets"],
    })
}
