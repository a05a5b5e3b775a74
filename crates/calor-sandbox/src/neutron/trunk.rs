//! Trunks: ports that carry other ports as VLANs.

use serde_json::{Value, json};

use super::{ADMIN_STATE, DESCRIPTION, NAME, NEUTRON, PORT, invalid};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind, check_new};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Reply, require};

/// The parent and the subports, none of which can be deleted.
const PORTS: &str = "_ports";

pub(super) static TRUNK: RecordKind = RecordKind {
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        Field::reference("port_id", &PORT, OnDelete::Ignore).required(),
        Field::list("sub_ports"),
        Field::text("status").or("DOWN").computed(),
        Field::reference(PORTS, &PORT, OnDelete::Block).computed(),
    ],
    indexes: &["name", "description", "tags"],
    quota: Some("trunk"),
    create: |context, trunk, _| check(context, trunk),
    ..RecordKind::of(&NEUTRON, "Trunk", "trunk", "trunks")
};

static SUB_PORT: &[Field] = &[
    Field::reference("port_id", &PORT, OnDelete::Ignore).required(),
    Field::choice("segmentation_type", &["vlan"]).required(),
    Field::number("segmentation_id", 1, 4094).required(),
];

/// The reply has no envelope.
pub(super) fn act(context: &mut Context, id: &str, action: &str, body: &Value) -> Outcome {
    let mut trunk = context.draft(&TRUNK, id)?;
    require(trunk.flag("admin_state_up"), || {
        Refusal::conflict("TrunkDisabled", "The trunk is disabled.")
    })?;
    let mut sub_ports = trunk.list("sub_ports").to_vec();
    for given in body.list("sub_ports") {
        let place = sub_ports.iter().position(|held| held["port_id"] == given["port_id"]);
        match (action, place) {
            ("add_subports", _) => sub_ports.push(given.clone()),
            ("remove_subports", Some(place)) => drop(sub_ports.remove(place)),
            ("remove_subports", None) => {
                return Err(
                    Refusal::new(404, "The trunk has no such subport.").class("SubPortNotFound")
                );
            }
            _ => return Err(Refusal::no_route()),
        }
    }
    trunk.set("sub_ports", sub_ports);
    check(context, &mut trunk)?;
    let trunk = context.save(&TRUNK, trunk);
    Ok(Reply::ok(&TRUNK.show(context, &trunk)))
}

fn check(context: &Context, trunk: &mut Value) -> Outcome<()> {
    let (mut ports, mut checked) = (vec![trunk["port_id"].clone()], Vec::<Value>::new());
    for given in trunk.list("sub_ports") {
        let sub_port = check_new(context, SUB_PORT, given)?;
        require(!ports.contains(&sub_port["port_id"]), || invalid("A port is in a trunk once."))?;
        require(
            checked.iter().all(|it| it["segmentation_id"] != sub_port["segmentation_id"]),
            || Refusal::conflict("DuplicateSubPort", "Another subport has that VLAN."),
        )?;
        ports.push(sub_port["port_id"].clone());
        checked.push(sub_port);
    }
    for port in ports.iter().filter_map(Value::as_str) {
        let is_free =
            context.store.find(&TRUNK, PORTS, port).iter().all(|it| it.id() == trunk.id());
        require(is_free, || {
            Refusal::conflict("TrunkPortInUse", format!("Port {port} is in another trunk."))
        })?;
    }
    trunk.merge(json!({"sub_ports": checked, PORTS: ports}));
    Ok(())
}
