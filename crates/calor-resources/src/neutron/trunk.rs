use calor_engine::{Relations, Release};
use calor_model::Value;
use calor_openstack::{Collection, Request, Service, Session};
use serde_json::{Value as Json, json};

use super::{MARK, STATUS};
use crate::cloud::{Definition, Items, Members, Need, Others, claims};
use crate::rest::{Compare, Field, Rest, Route};

const TRUNKS: Collection = Collection::new(Service::Network, "trunks", "trunk", "trunks");

pub(super) const TRUNK: Definition = Definition {
    needs: &[Need::extension("trunk")],
    relations,
    ..Definition::new("OS::Neutron::Trunk", &REST)
};

const REST: Rest = Rest {
    fields: &[
        Field::new("admin_state_up").cleared(|| json!(true)),
        Field::new("port").to("port_id"),
        Field::new("sub_ports")
            .records(&[("port", "port_id")])
            .via(Route::Create)
            .compared(Compare::Never),
    ],
    members: &[&SUB_PORTS],
    status: STATUS,
    ..Rest::new(TRUNKS, MARK)
};

const SUB_PORTS: Members = Members {
    property: "sub_ports",
    wanted: |properties, _| respelled(&properties["sub_ports"].to_json(), "port", "port"),
    list: |session, trunk| session.get(Service::Network, ["trunks", trunk]),
    key: "trunk",
    listed: |held| respelled(&held["sub_ports"], "port_id", "port"),
    add: |session, trunk, ports| call(session, trunk, "add_subports", ports),
    remove: |session, trunk, ports| call(session, trunk, "remove_subports", ports),
    together: true,
    others: Others::Removed,
};

/// A port is in one trunk at most, as its parent or as a subport.
fn relations(properties: &Value) -> Relations {
    let ports = properties["sub_ports"].items().iter().chain([properties]);
    let claim = |holder: &Value| claims::on("the trunk of port", &holder["port"], &Release::Delete);
    claims::holding(ports.filter_map(claim))
}

fn respelled(sub_ports: &Json, from: &str, to: &str) -> Json {
    let respell = |it: &Json| json!({to: it[from], "segmentation_type": it["segmentation_type"], "segmentation_id": it["segmentation_id"]});
    sub_ports.items().iter().map(respell).collect()
}

fn call(session: &Session, trunk: &str, action: &str, sub_ports: &Json) -> Request {
    let request = session.put(Service::Network, ["trunks", trunk, action]);
    request.body(json!({"sub_ports": respelled(sub_ports, "port", "port_id")}))
}
