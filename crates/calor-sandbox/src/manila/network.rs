//! Share networks, and the security services that they use.

use serde_json::{Value, json};

use super::{DESCRIPTION, MANILA, NAME};
use crate::cloud::Context;
use crate::collection::{self, Field, Filter, RecordKind, Removal};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Request, require};

const SERVICES: &str = "_services";
const OF_SUBNET: [&str; 6] = [
    "neutron_net_id",
    "neutron_subnet_id",
    "cidr",
    "ip_version",
    "network_type",
    "segmentation_id",
];

pub(super) static SHARE_NETWORK: RecordKind = RecordKind {
    path: "share-networks",
    fields: &[
        NAME,
        DESCRIPTION,
        Field::text("neutron_net_id").updatable(),
        Field::text("neutron_subnet_id").updatable(),
        // Manila learns these only when it builds a share server.
        Field::text("cidr").computed(),
        Field::text("ip_version").computed(),
        Field::text("network_type").computed(),
        Field::text("segmentation_id").computed(),
    ],
    indexes: &[SERVICES],
    summary: &["id", "name"],
    statuses: (200, 202),
    create: |_, network, _| require_both(network),
    update: |_, network, _| require_both(network),
    view: |context, view, _| {
        if context.minor >= 51 {
            let subnet: Value = OF_SUBNET.iter().map(|key| (*key, view.unset(key))).collect();
            view.set("share_network_subnets", vec![subnet]);
        }
    },
    quota: Some("share_networks"),
    ..RecordKind::of(&MANILA, "ShareNetwork", "share_network", "share_networks")
};

pub(super) static SECURITY_SERVICE: RecordKind = RecordKind {
    path: "security-services",
    fields: &[
        NAME,
        DESCRIPTION,
        Field::choice("type", &["ldap", "kerberos", "active_directory"]).required(),
        Field::text("dns_ip").updatable(),
        Field::text("server").updatable(),
        Field::text("domain").updatable(),
        Field::text("user").updatable(),
        Field::text("password").updatable(),
        Field::text("status").or("new").computed(),
    ],
    summary: &["id", "name", "type", "status"],
    statuses: (200, 202),
    delete: |context, service| match context.store.first(&SHARE_NETWORK, SERVICES, service.id()) {
        Some(user) => Err(Refusal {
            status: 403,
            ..SECURITY_SERVICE.in_use(service.id(), &SHARE_NETWORK, &user)
        }),
        None => Ok(Removal::Now),
    },
    filter: |context, key, values| match (key, values) {
        ("share_network_id", [.., id]) => {
            let network = context.read(&SHARE_NETWORK, id)?;
            Ok(Filter::test(move |_, service| network.texts(SERVICES).any(|id| id == service.id())))
        }
        ("description", _) => Ok(Filter::Dropped),
        _ => Ok(Filter::Field),
    },
    ..RecordKind::of(&MANILA, "SecurityService", "security_service", "security_services")
};

/// Adds or removes a security service. A network has at most one of each type.
pub(super) fn act(context: &mut Context, request: &Request, id: &str) -> Outcome {
    let (mut network, (action, given)) = (context.draft(&SHARE_NETWORK, id)?, request.action()?);
    let service = context.read(&SECURITY_SERVICE, given.text("security_service_id"))?;
    let mut held: Vec<_> =
        network.texts(SERVICES).filter_map(|id| context.store.get(&SECURITY_SERVICE, id)).collect();
    match action.as_str() {
        "add_security_service" => {
            require(held.iter().all(|other| other["type"] != service["type"]), || {
                Refusal::new(409, "The share network has a security service of this type.")
            })?;
            held.push(service);
        }
        "remove_security_service" => {
            require(held.contains(&service), || {
                Refusal::bad("The share network does not use it.")
            })?;
            held.retain(|other| *other != service);
        }
        _ => return Err(Refusal::no_action(&action)),
    }
    network.merge(json!({SERVICES: held.iter().map(|it| it.id()).collect::<Vec<_>>()}));
    let network = context.save(&SHARE_NETWORK, network);
    Ok(collection::reply(context, &SHARE_NETWORK, 200, &network))
}

fn require_both(network: &Value) -> Outcome<()> {
    require(network["neutron_net_id"].is_null() == network["neutron_subnet_id"].is_null(), || {
        Refusal::bad("Give both 'neutron_net_id' and 'neutron_subnet_id', or neither.")
    })
}
