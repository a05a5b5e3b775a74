//! Neutron, the networking service.

mod address;
mod dns;
mod fixed_ips;
mod floating_ip;
mod metering;
mod network;
mod port;
mod port_forwarding;
mod qos;
mod rbac;
mod router;
mod security_group;
mod segment;
mod subnet;
mod subnet_pool;
mod trunk;
mod vpn;

use serde_json::{Value, json};

pub(crate) use self::address::prefix;
pub(crate) use self::floating_ip::FLOATING_IP;
pub(crate) use self::network::NETWORK;
pub(crate) use self::port::PORT;
pub(crate) use self::port_forwarding::FORWARDING;
pub(crate) use self::qos::requests_resources;
pub(crate) use self::router::{ROUTER, add_interface, remove_interface};
pub(crate) use self::security_group::{RULE, SECURITY_GROUP, default_group, protocol_number};
pub(crate) use self::subnet::SUBNET;
use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, RecordKind, quota};
use crate::json::{Json, wrap};
use crate::service::{Paging, Service};
use crate::wire::{Outcome, Refusal, Reply, Request, reason, require};

pub(crate) static NEUTRON: Service = Service {
    name: "neutron",
    types: &["network"],
    prefix: "network",
    version: "v2.0",
    version_id: "v2.0",
    kinds: &[
        &NETWORK,
        &SUBNET,
        &PORT,
        &ROUTER,
        &SECURITY_GROUP,
        &RULE,
        &FLOATING_IP,
        &metering::LABEL,
        &metering::RULE,
        &port_forwarding::FORWARDING,
        &qos::POLICY,
        &qos::BANDWIDTH_LIMIT,
        &qos::DSCP_MARKING,
        &qos::MINIMUM_BANDWIDTH,
        &qos::MINIMUM_PACKET_RATE,
        &rbac::RBAC_POLICY,
        &segment::SEGMENT,
        &subnet_pool::ADDRESS_SCOPE,
        &subnet_pool::SUBNET_POOL,
        &trunk::TRUNK,
        &vpn::SERVICE,
        &vpn::IKE_POLICY,
        &vpn::IPSEC_POLICY,
        &vpn::CONNECTION,
    ],
    route,
    refuse,
    no_route: || refuse(&Refusal::no_route()),
    stamp,
    touch: |context, record| {
        record.merge(json!({"updated_at": context.time(), "revision_number": record.number("revision_number") + 1}));
    },
    paging: Paging::LinksBothWays,
    page_size: usize::MAX,
    strict_filters: true,
    over_quota: 409,
    lost_marker: 404,
    ..Service::PLAIN
};

const NAME: Field = Field::text("name").or("").updatable();
const DESCRIPTION: Field = Field::text("description").or("").updatable();
const ADMIN_STATE: Field = Field::flag("admin_state_up", true).updatable();
const SHARED: Field = Field::flag("shared", false).admin().updatable();
const DNS_NAME: Field = Field::text("dns_name").or("").updatable();
const DNS_DOMAIN: Field = Field::text("dns_domain").or("").updatable();

pub(crate) const EXTENSIONS: &[&str] = &[
    "address-scope",
    "allowed-address-pairs",
    "binding",
    "dns-integration",
    "ext-gw-mode",
    "external-net",
    "extra_dhcp_opt",
    "extraroute",
    "extraroute-atomic",
    "filter-validation",
    "fip-port-details",
    "floating-ip-port-forwarding",
    "metering",
    "net-mtu",
    "net-mtu-writable",
    "network_availability_zone",
    "pagination",
    "port-security",
    "port-security-groups-filtering",
    "project-id",
    "provider",
    "qos",
    "qos-bw-minimum-ingress",
    "qos-pps-minimum",
    "quota_details",
    "quotas",
    "rbac-policies",
    "revision-if-match",
    "router",
    "security-group",
    "segment",
    "sorting",
    "standard-attr-description",
    "standard-attr-revisions",
    "standard-attr-tag",
    "standard-attr-timestamp",
    "stateful-security-group",
    "subnet_allocation",
    "trunk",
    "vpnaas",
];

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    if let (false, [path, id, ..]) = (request.method.is_safe(), segments) {
        check_revision(context, request, path, id)?;
    }
    match (request.method.as_str(), segments) {
        (_, ["routers" | "floatingips", ..]) if context.options.without.contains("router") => {
            Err(Refusal::no_route())
        }
        ("GET", ["extensions"]) => Ok(Reply::list("extensions", extensions(context))),
        ("GET", ["extensions", alias]) => {
            let found = extensions(context).find(|extension| extension["alias"] == *alias);
            let found = found
                .ok_or_else(|| Refusal::new(404, format!("There is no extension {alias}.")))?;
            Ok(Reply::ok(&wrap("extension", found)))
        }
        ("GET", ["quotas", _, "default"]) => {
            let names: Vec<_> = NEUTRON.kinds.iter().filter_map(|kind| kind.quota).collect();
            quota::defaults(context, &NETWORK, "quota", &names)
        }
        ("GET", ["quotas", project, "details"]) => {
            let uses = quota::counts(context, &NETWORK, project);
            Ok(Reply::ok(&wrap("quota", quota::details(context, &NETWORK, project, "used", uses)?)))
        }
        (_, ["quotas", project]) => {
            let names: Vec<_> = NEUTRON.kinds.iter().filter_map(|kind| kind.quota).collect();
            quota::route(context, request, &NETWORK, "quota", &names, project)
        }
        ("PUT", ["routers", id, action]) if *action != "tags" => {
            router::act(context, id, action, &request.json()?)
        }
        ("PUT", ["trunks", id, action]) if *action != "tags" => {
            trunk::act(context, id, action, &request.json()?)
        }
        ("GET", ["segments"]) => {
            request.parameters("network_id").for_each(|network| segment::first(context, network));
            collection::route(context, request, segments)
        }
        ("GET", ["security-groups"]) => {
            default_group(context, &context.caller.project.clone())?;
            collection::route(context, request, segments)
        }
        ("POST", [path]) => {
            let kind =
                [&NETWORK, &SUBNET, &PORT, &RULE].into_iter().find(|kind| kind.path == *path);
            match kind.zip(request.json().ok()) {
                Some((kind, body)) if body.get(kind.plural).is_some() => {
                    create_all(context, kind, body.list(kind.plural))
                }
                _ => collection::route(context, request, segments),
            }
        }
        _ => collection::route(context, request, segments),
    }
}

fn create_all(context: &mut Context, kind: &'static RecordKind, items: &[Value]) -> Outcome {
    require(context.options.bulk_create, || Refusal::bad("Bulk operation is switched off."))?;
    require(!items.is_empty(), || Refusal::bad("A bulk request needs at least one item."))?;
    let items: Vec<_> = items.iter().map(|item| item.get(kind.singular).unwrap_or(item)).collect();
    if !items.windows(2).all(|pair| pair[0]["security_group_id"] == pair[1]["security_group_id"]) {
        let refusal = Refusal::bad("One request adds rules to one security group only.");
        return Err(refusal.class("SecurityGroupNotSingleGroupRules"));
    }
    // Some releases drop these from a bulk request without a word.
    let is_kept = |key: &str| !matches!(key, "allowed_address_pairs" | "extra_dhcp_opts");
    let create = |item: &Value| {
        collection::create(context, kind, &item.select(is_kept))
            .map(|record| kind.show(context, &record))
    };
    let created = items.into_iter().map(create).collect::<Outcome<Value>>();
    // Neutron's bulk path does not translate this one error, so only a single create learns the cause.
    let created = created.map_err(|refusal| match refusal.class.as_deref() {
        Some("IpAddressGenerationFailure") => Refusal::new(500, "The request failed."),
        _ => refusal,
    })?;
    Ok(Reply::json(201, &wrap(kind.plural, created)))
}

fn check_revision(context: &Context, request: &Request, path: &str, id: &str) -> Outcome<()> {
    let expected =
        request.header("if-match").and_then(|header| header.strip_prefix("revision_number="));
    let Some((expected, kind)) = expected.zip(NEUTRON.kinds.iter().find(|kind| kind.path == path))
    else {
        return Ok(());
    };
    let actual = context.read(kind, id)?.number("revision_number");
    require(expected.parse() == Ok(actual), || {
        Refusal::new(412, format!("The revision is {actual}, not {expected}."))
            .class("RevisionNumberConstraintFailed")
    })
}

fn extensions(context: &Context) -> impl Iterator<Item = Value> {
    let optional = context.options.port_tags.then_some(&"tag-ports-during-bulk-creation");
    let describe = |alias| json!({"alias": alias, "name": alias, "description": "", "links": []});
    let is_announced = |alias: &&&str| !context.options.without.contains(**alias);
    EXTENSIONS.iter().chain(optional).filter(is_announced).map(describe)
}

fn stamp(context: &Context, record: &mut Value) {
    let (owner, time) = (record[OWNER].clone(), context.time());
    record.merge(
        json!({"tenant_id": owner, "project_id": owner, "created_at": time, "updated_at": time}),
    );
    record.merge(json!({"revision_number": 1, "tags": record.list("tags")}));
}

fn refuse(refusal: &Refusal) -> Reply {
    let class = refusal
        .class
        .clone()
        .unwrap_or_else(|| format!("HTTP{}", reason(refusal.status).replace(' ', "")));
    Reply::json(
        refusal.status,
        &json!({"NeutronError": {"type": class, "message": refusal.message, "detail": ""}}),
    )
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::bad(message).class("InvalidInput")
}

fn bad(message: impl Into<String>) -> Refusal {
    Refusal::bad(message).class("BadRequest")
}
