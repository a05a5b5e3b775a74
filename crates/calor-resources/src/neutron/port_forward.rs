use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::{Collection, Search, Service};

use crate::cloud::{Definition, Need, Text, claims};
use crate::rest::{Cascade, Children, Field, Key, Rest, Unowned, Via};

const EXTENSION: &str = "floating-ip-port-forwarding";
const FORWARDINGS: Collection = Collection {
    search: Search::All,
    ..Collection::new(
        Service::Network,
        "floatingips/{}/port_forwardings",
        "port_forwarding",
        "port_forwardings",
    )
};

/// Those of a floating IP. One that leads to a port has none.
pub(crate) const FORWARDS: Cascade = Cascade::of(
    &[Children {
        are_possible: |address| {
            address["port_id"].is_null()
                && address["port_forwardings"].as_array().is_none_or(|all| !all.is_empty())
        },
        extension: Some(EXTENSION),
        ..Children::new(FORWARDINGS, Via::Path)
    }],
    Unowned::BLOCKS,
);

pub(super) const PORT_FORWARD: Definition = Definition {
    needs: &[Need::extension(EXTENSION)],
    relations,
    ..Definition::new("OS::Neutron::FloatingIPPortForward", &REST)
};

const REST: Rest = Rest {
    parent: Some("floating_ip"),
    fields: &[
        Field::apart("floating_ip"),
        Field::new("internal_port").to("internal_port_id"),
        Field::new("internal_port_number").to("internal_port"),
    ],
    ..Rest::keyed(FORWARDINGS, Key::unique(&["protocol", "external_port"]))
};

/// Neither end can be in two forwardings.
fn relations(properties: &Value) -> Relations {
    let ends = [("floating_ip", "external_port"), ("internal_port", "internal_port_number")];
    let claim = |(holder, number): (&str, &str)| {
        let what = format!("the forwarding of {} port", properties["protocol"].str());
        let number = Value::from(properties[number].as_i64()?.to_string());
        claims::within(&properties[holder], claims::on(&what, &number, &Release::Delete))
    };
    Relations {
        awaits: vec![claims::routes_out()],
        queues: vec![properties["floating_ip"].clone()],
        ..claims::holding(ends.into_iter().filter_map(claim))
    }
}
