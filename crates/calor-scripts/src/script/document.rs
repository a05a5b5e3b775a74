//! All that `ctx` can be asked for, as one value. A key that ends in `()` is a method.

use calor_model::{Map, Value};

use super::attempt::Attempt;
use super::{Runner, RunsAt, runtime};

impl Attempt<'_> {
    pub(super) fn document(&self) -> Value {
        let (given, stack) = (self.given, self.job.stack());
        let is_link = given["parties"].get("node").is_none();
        let operation = Value::map([
            ("name", given["operation"].clone()),
            ("retry_number", i64::from(self.number).into()),
            ("max_retries", self.retries.map_or(-1, i64::from).into()),
            ("relationship", given["side"].clone()),
            ("inputs", given["inputs"].clone()),
        ]);
        let deployment = Value::map(
            [
                ("id", &given["deployment"]),
                ("display_name", &given["deployment"]),
                ("tenant_name", &stack.project_id),
                ("creator", &stack.project_id),
            ]
            .map(|(key, value)| (key, value.clone())),
        );
        // There is no manager, so what one would tell is empty.
        let agent =
            ["user", "agent_key_path", "remote_execution_port"].map(|key| (key, Value::NULL));
        let bootstrap = [("resources_prefix", "".into()), ("cloudify_agent", Value::map(agent))];
        let is_script = matches!(Runner::of(given), Runner::LocalScript | Runner::HostScript);
        let mut document = Map::from_iter(
            [
                ("type", if is_link { "relationship-instance" } else { "node-instance" }.into()),
                ("deployment", deployment),
                ("blueprint", Value::map([("id", given["blueprint"].clone())])),
                ("tenant_name", stack.project_id.clone()),
                ("tenant", Value::map([("name", stack.project_id)])),
                ("workflow_id", self.workflow().into()),
                ("execution_id", self.script.execution_id.as_str().into()),
                ("task_id", self.job.record().uuid.to_string().into()),
                ("timeout", given["settings"]["timeout"].clone()),
                ("timeout_recoverable", given["settings"]["timeout_recoverable"].clone()),
                ("plugin", Value::map([("name", if is_script { "script" } else { "fabric" })])),
                ("bootstrap_context", Value::map(bootstrap)),
                ("provider_context", Value::empty_map()),
                ("operation", operation),
            ]
            .map(|(key, value)| (key.into(), value)),
        );
        for (role, party) in given["parties"].entries() {
            let mut described = self.describe(role, party, &given["properties"][role]);
            let links = party
                .get("relationships")
                .or(given.get("relationships").filter(|_| &**role != "target"));
            if let Some(links) =
                links.map(|links| links.map_children(|link| self.relationship(link)))
            {
                if &**role != "target" {
                    document.insert("capabilities".into(), capabilities(&links));
                }
                described =
                    described.with("instance", described["instance"].with("relationships", links));
            }
            match is_link {
                true => drop(document.insert(role.clone(), described)),
                false => document.extend(described.entries().clone()),
            }
        }
        document.into()
    }

    fn workflow(&self) -> &'static str {
        match RunsAt::of(self.given) {
            RunsAt::Request => "execute_operation",
            RunsAt::Update => "update",
            _ if self.job.is_healing() => "heal",
            RunsAt::Install => "install",
            RunsAt::Uninstall => "uninstall",
        }
    }

    fn relationship(&self, link: &Value) -> Value {
        let lineage = &link["type_hierarchy"];
        Value::map([
            ("type", lineage.select(&[(-1).into()])),
            ("type_hierarchy", lineage.clone()),
            ("target", self.describe("", &link["party"], &link["properties"])),
        ])
    }

    fn describe(&self, role: &str, party: &Value, properties: &Value) -> Value {
        let lineage = &party["type_hierarchy"];
        let node = Value::map([
            ("id", party["name"].clone()),
            ("name", party["name"].clone()),
            ("type", lineage.select(&[(-1).into()])),
            ("type_hierarchy", lineage.clone()),
            ("number_of_instances", party["count"].clone()),
            ("properties", properties.clone()),
        ]);
        let instance = ["id", "index", "host_ip"].map(|key| (key, party[key].clone()));
        let groups = party["scaling_groups"].items().iter();
        let groups =
            Value::map(groups.filter_map(|it| Some((it["id"].as_str()?, it["name"].clone()))));
        let instance = Value::map(instance)
            .with("scaling_groups", groups)
            .with("runtime_properties", runtime::read(self.job, role, party));
        Value::map([("node", node), ("instance", instance)])
    }
}

/// The runtime properties of the instances at the other ends.
fn capabilities(links: &Value) -> Value {
    let instances = links.items().iter().map(|link| &link["target"]["instance"]);
    let by_id =
        instances.filter_map(|it| Some((it["id"].as_str()?, it["runtime_properties"].clone())));
    let all = Value::map(by_id);
    let merged = all.children().flat_map(|properties| properties.entries().clone());
    Value::map(merged).with("get_all()", all.clone())
}
