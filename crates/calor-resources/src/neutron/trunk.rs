use async_trait::async_trait;
use calor_core::{Diff, Relations, Release};
use calor_model::Value;
use calor_openstack::{Collection, Request, Service, Session};
use serde_json::{Value as Json, json};

use super::{MARK, STATUS};
use crate::cloud::{
    Definition, Items, Members, Need, Others, Outcome, Text, claims, ensure_remakable,
};
use crate::rest::{Compare, Field, Hooks, Remote, Rest, Route};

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
    hooks: &Trunk,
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

struct Trunk;

#[async_trait]
impl Hooks for Trunk {
    /// A subport gets another segment by being removed and added.
    async fn reconcile(
        &self,
        remote: &Remote<'_>,
        diff: Option<&Diff>,
        item: Json,
    ) -> Outcome<Json> {
        const FIELDS: &[&str] = &["port_id", "segmentation_type", "segmentation_id"];
        if diff.is_some_and(|diff| diff.has("sub_ports")) {
            let wanted = respelled(&remote.properties()["sub_ports"].to_json(), "port", "port_id");
            for held in item["sub_ports"].items() {
                let entry = wanted.items().iter().find(|it| it["port_id"] == held["port_id"]);
                if entry.is_some_and(|entry| FIELDS.iter().any(|name| entry[name] != held[name])) {
                    ensure_remakable(&format!("subport {}", held["port_id"].str()), held, FIELDS)?;
                }
            }
        }
        Ok(item)
    }
}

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
