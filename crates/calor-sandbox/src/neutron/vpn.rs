//! VPNs: services, their connections and the two kinds of policy. No peer is dialled.

use serde_json::{Value, json};

use super::address::{address, prefix};
use super::{ADMIN_STATE, DESCRIPTION, NAME, NEUTRON, PORT, ROUTER, SUBNET};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind, check_new};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, require};

const PENDING: &str = "PENDING_CREATE";
const STATUS: Field = Field::text("status").or(PENDING).computed();
const AUTHENTICATION: Field = Field::text("auth_algorithm").or("sha1").updatable();
const ENCRYPTION: Field = Field::text("encryption_algorithm").or("aes-128").updatable();
const PFS: Field = Field::text("pfs").or("group5").updatable();
const LIFETIME: Field = Field::any("lifetime").updatable();

static LIFETIME_FIELDS: &[Field] = &[
    Field::choice("units", &["seconds"]).or("seconds"),
    Field::number("value", 60, i64::MAX).or_number(3600),
];
static DPD_FIELDS: &[Field] = &[
    Field::choice("action", &["hold", "clear", "restart", "restart-by-peer", "disabled"])
        .or("hold"),
    Field::number("interval", 0, i64::MAX).or_number(30),
    Field::number("timeout", 0, i64::MAX).or_number(120),
];

/// An agent reports on a service only once it has a connection, so until then it is pending.
pub(super) static SERVICE: RecordKind = RecordKind {
    path: "vpn/vpnservices",
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        STATUS,
        Field::reference("router_id", &ROUTER, OnDelete::Block).required(),
        Field::reference("subnet_id", &SUBNET, OnDelete::Block).required(),
        Field::unused("flavor_id"),
    ],
    create: place,
    update: |_, service, _| require_reported(service),
    ..RecordKind::of(&NEUTRON, "VPNService", "vpnservice", "vpnservices")
};

pub(super) static IKE_POLICY: RecordKind = RecordKind {
    path: "vpn/ikepolicies",
    fields: &[
        NAME,
        DESCRIPTION,
        AUTHENTICATION,
        ENCRYPTION,
        PFS,
        LIFETIME,
        Field::choice("phase1_negotiation_mode", &["main", "aggressive"]).or("main").updatable(),
        Field::choice("ike_version", &["v1", "v2"]).or("v1").updatable(),
    ],
    create: |context, policy, _| complete(context, policy, "lifetime", LIFETIME_FIELDS),
    update: |context, policy, before| change_policy(context, &IKE_POLICY, policy, before),
    ..RecordKind::of(&NEUTRON, "IKEPolicy", "ikepolicy", "ikepolicies")
};

pub(super) static IPSEC_POLICY: RecordKind = RecordKind {
    path: "vpn/ipsecpolicies",
    fields: &[
        NAME,
        DESCRIPTION,
        AUTHENTICATION,
        ENCRYPTION,
        PFS,
        LIFETIME,
        Field::choice("transform_protocol", &["esp", "ah", "ah-esp"]).or("esp").updatable(),
        Field::choice("encapsulation_mode", &["tunnel", "transport"]).or("tunnel").updatable(),
    ],
    create: |context, policy, _| complete(context, policy, "lifetime", LIFETIME_FIELDS),
    update: |context, policy, before| change_policy(context, &IPSEC_POLICY, policy, before),
    ..RecordKind::of(&NEUTRON, "IPsecPolicy", "ipsecpolicy", "ipsecpolicies")
};

pub(super) static CONNECTION: RecordKind = RecordKind {
    path: "vpn/ipsec-site-connections",
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        STATUS,
        Field::reference("vpnservice_id", &SERVICE, OnDelete::Block).required(),
        Field::reference("ikepolicy_id", &IKE_POLICY, OnDelete::Block).required(),
        Field::reference("ipsecpolicy_id", &IPSEC_POLICY, OnDelete::Block).required(),
        Field::text("peer_address").required().updatable(),
        Field::text("peer_id").required().updatable(),
        Field::list("peer_cidrs").updatable(),
        Field::text("psk").required().updatable(),
        Field::number("mtu", 68, i64::MAX).or_number(1500).updatable(),
        Field::any("dpd").updatable(),
        Field::choice("initiator", &["bi-directional", "response-only"])
            .or("bi-directional")
            .updatable(),
        Field::text("auth_mode").or("psk").computed(),
        Field::text("route_mode").or("static").computed(),
    ],
    create: |context, connection, _| {
        context.schedule(connection, context.options.volume_time);
        check_connection(context, connection)
    },
    update: |context, connection, _| {
        require_reported(connection)?;
        check_connection(context, connection)
    },
    advance: |context, connection| {
        let status = if connection.flag("admin_state_up") { "ACTIVE" } else { "DOWN" };
        context.amend(&CONNECTION, connection.id(), wrap("status", status));
        context.amend(&SERVICE, connection.text("vpnservice_id"), wrap("status", "ACTIVE"));
    },
    ..RecordKind::of(
        &NEUTRON,
        "IPsecSiteConnection",
        "ipsec_site_connection",
        "ipsec_site_connections",
    )
};

/// Refuses to part a router from a subnet, or with none from its gateway, while a VPN needs that.
pub(super) fn require_unused(context: &Context, router: &str, subnet: Option<&str>) -> Outcome<()> {
    let services = context.store.find(&SERVICE, "router_id", router);
    match (services.iter().find(|it| subnet.is_none_or(|id| it["subnet_id"] == id)), subnet) {
        (None, _) => Ok(()),
        (Some(service), None) => Err(ROUTER.in_use(router, &SERVICE, service)),
        (Some(service), Some(id)) => {
            Err(SUBNET.in_use(id, &SERVICE, service).class("SubnetInUseByVPNService"))
        }
    }
}

fn place(context: &mut Context, service: &mut Value, _: &Value) -> Outcome<()> {
    let router = context.read(&ROUTER, service.text("router_id"))?;
    let gateway = &router["external_gateway_info"];
    require(gateway.is_object(), || {
        Refusal::bad(format!("Router {} has no gateway.", router.id())).class("RouterIsNotExternal")
    })?;
    let (ports, subnet) =
        (context.store.find(&PORT, "device_id", router.id()), service.text("subnet_id"));
    require(ports.iter().any(|port| port.texts("_subnets").any(|id| id == subnet)), || {
        Refusal::bad(format!("Subnet {subnet} is not on router {}.", router.id()))
            .class("SubnetIsNotConnectedToRouter")
    })?;
    service.set("external_v4_ip", gateway["external_fixed_ips"][0]["ip_address"].clone());
    Ok(())
}

fn require_reported(record: &Value) -> Outcome<()> {
    require(record["status"] != PENDING, || {
        Refusal::bad(format!("{} cannot be updated in status {PENDING}.", record.id()))
            .class("VPNStateInvalidToUpdate")
    })
}

/// What an update leaves out of `lifetime` stays as it was.
fn change_policy(
    context: &Context,
    kind: &RecordKind,
    policy: &mut Value,
    before: &Value,
) -> Outcome<()> {
    let field = format!("{}_id", kind.singular);
    if let Some(connection) = context.store.first(&CONNECTION, &field, policy.id()) {
        return Err(kind.in_use(policy.id(), &CONNECTION, &connection));
    }
    let mut lifetime = before["lifetime"].clone();
    lifetime.merge(policy.unset("lifetime"));
    policy.set("lifetime", lifetime);
    complete(context, policy, "lifetime", LIFETIME_FIELDS)
}

/// The sandbox resolves no name, so a peer must be given by its address.
fn check_connection(context: &Context, connection: &mut Value) -> Outcome<()> {
    address(&connection["peer_address"])?;
    let ranges = connection.list("peer_cidrs");
    require(!ranges.is_empty(), || {
        Refusal::bad("The connection needs peer CIDRs.").class("MissingPeerCidrs")
    })?;
    ranges.iter().try_for_each(|range| prefix(range).map(drop))?;
    complete(context, connection, "dpd", DPD_FIELDS)?;
    require(connection["dpd"].number("timeout") > connection["dpd"].number("interval"), || {
        Refusal::bad("The DPD timeout must be longer than the interval.")
            .class("IPsecSiteConnectionDpdIntervalValueError")
    })
}

fn complete(context: &Context, record: &mut Value, name: &str, fields: &[Field]) -> Outcome<()> {
    let given = if record[name].is_null() { json!({}) } else { record[name].take() };
    record.set(name, check_new(context, fields, &given)?);
    Ok(())
}
