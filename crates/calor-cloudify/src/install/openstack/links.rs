//! The plug-in's relationship operations, and routes. Each becomes a resource whose deletion
//! is the matching `unlink`.

use calor_model::{EvalError, Expr, Resource, Value, python};

use super::compute::group_names;
use super::kinds::shortened;
use super::request::is_set;
use super::{SUPPORTED, is_external, is_version_3, kind_of};
use crate::functions::{apply, attribute, failing, joined, literal, map, overlay};
use crate::install::{Layout, Task, resource};

const UNLINKS: [&str; 11] = [
    "disconnect_security_group",
    "disconnect_subnet",
    "disconnect_floatingip",
    "disconnect_floating_ip",
    "disconnect_port",
    "detach",
    "detach_volume",
    "remove_interface_from_router",
    "delete_server_interface",
    "update",
    "unlink_target_object",
];

/// A link's two ends.
#[derive(Clone, Copy)]
struct Ends<'a> {
    task: Task<'a>,
    source: usize,
    target: usize,
    /// Both exist already, so version 2 only checks that they are joined.
    is_checked: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn link(&mut self, task: Task<'a>) {
        let (source, Some(target)) = (task.instance, task.link.map(|link| link.target)) else {
            return;
        };
        let is_checked = [source, target]
            .iter()
            .all(|it| is_external(self.node(*it)) && !is_version_3(self.node(*it)))
            && [source, target]
                .into_iter()
                .all(|it| !python::truthy(&self.property(it, "create_if_missing")));
        let ends = Ends { task, source, target, is_checked };
        let name = shortened(&task.operation.implementation);
        let (own, other) = (self.cloud_id(source), self.cloud_id(target));
        match name.split_once('.').map_or(name, |(_, rest)| rest) {
            name if task.is_uninstall()
                && UNLINKS.iter().any(|it| name.rsplit('.').next() == Some(it)) => {}
            "router.connect_subnet" | "router.add_interface_to_router" => {
                let is_port = kind_of(self.node(source)).is_some_and(|kind| kind.word == "port");
                let end = if is_port { "port" } else { "subnet" };
                let id = joined([other.clone(), literal(format!(":{end}_id=")), own.clone()]);
                self.join(
                    ends,
                    "OS::Neutron::RouterInterface",
                    map([("router", other), (end, own)]),
                    id,
                );
            }
            "server.attach_volume" => self.attach_volume(ends),
            "floatingip.connect_port" | "floating_ip.update" => {
                let associate = self.association(ends);
                self.push_task(task, move |_, _| associate(map([("port_id", own)])));
            }
            "server.connect_floatingip" | "server.connect_floating_ip" => {
                self.server_floating_ip(ends)
            }
            // A port that calor makes has its groups from the start.
            "port.connect_security_group" if !is_external(self.node(source)) => {}
            "port.connect_security_group" => self.join_groups(ends, "port"),
            "server.connect_security_group" => self.join_groups(ends, "server"),
            // A server that calor makes boots with its ports, and the other operation does the work.
            "port.attach" if !is_external(self.node(source)) => {}
            "port.attach_to_server" => {}
            "port.attach" | "port.create_server_interface" => {
                let (server, port) =
                    if name.ends_with("attach") { (own, other) } else { (other, own) };
                let id = joined([server.clone(), literal(":"), port.clone()]);
                let ends = Ends {
                    is_checked: is_external(self.node(source)) && is_external(self.node(target)),
                    ..ends
                };
                self.join(
                    ends,
                    "Calor::ServerInterface",
                    map([("server", server), ("port", port)]),
                    id,
                );
            }
            _ => self.refuse(task, SUPPORTED),
        }
    }

    /// Version 3's `configure` gives a server's groups to the ports that it was given, too.
    pub(super) fn server_groups(&mut self, task: Task<'a>) {
        let config = self.property(task.instance, "resource_config");
        let config = overlay([config.clone(), config["kwargs"].clone()]);
        let related = |word: &str| {
            let targets = self.links(task.instance).map(|link| link.target);
            targets
                .filter(|it| kind_of(self.node(*it)).is_some_and(|kind| kind.word == word))
                .collect::<Vec<_>>()
        };
        let has_ports = !related("port").is_empty()
            || config["networks"].items().iter().any(|it| it.get("port").is_some());
        let named = group_names(&config["security_groups"]);
        let groups = match is_set(&named) {
            true => named.items().iter().cloned().map(literal).collect(),
            false => related("security_group")
                .into_iter()
                .map(|it| self.cloud_id(it))
                .collect::<Vec<_>>(),
        };
        if has_ports {
            groups.into_iter().for_each(|group| self.add_group(task, group));
        }
    }

    pub(super) fn routes_node(&mut self, task: Task<'a>) {
        let is_router =
            |it: &usize| kind_of(self.node(*it)).is_some_and(|kind| kind.word == "router");
        let Some(router) = self.links(task.instance).map(|link| link.target).find(is_router) else {
            return self.refuse(task, "relate the node to its router");
        };
        let in_args = task.operation.inputs.get("args").and_then(|args| args.get("routes"));
        for written in [self.node(task.instance).properties.get("routes"), in_args] {
            self.routes(task, router, written);
        }
    }

    /// How many routes there are must be known, and their addresses need not be.
    pub(super) fn routes(
        &mut self,
        task: Task<'a>,
        router: usize,
        written: Option<&'a calor_source::Node>,
    ) {
        let Some(written) = written else { return };
        let routes = self.lowering.preview(written, task.place);
        if routes.is_unknown() {
            let message = "how many routes there are must be known before anything runs";
            self.lowering.report.error(written.span(), message, "list them");
        }
        for index in 0..routes.items().len() {
            let router = self.cloud_id(router);
            self.push(task.instance, &["route"], &task.operation.span, move |lowering, _| {
                let parts =
                    map([("routes", lowering.lower(written, task.place)), ("router", router)]);
                let properties = apply(parts, move |parts| {
                    Ok(parts["routes"]
                        .select(&[index.into()])
                        .with("router_id", parts["router"].clone()))
                });
                resource("OS::Neutron::ExtraRoute", properties.unwrap_or_else(failing))
            });
        }
    }

    fn join(
        &mut self,
        ends: Ends<'a>,
        type_name: &'static str,
        properties: Expr,
        id: Expr,
    ) -> (usize, calor_model::Name) {
        let external_id = ends.is_checked.then_some(id);
        self.push_task(ends.task, move |_, _| Resource {
            external_id,
            ..resource(type_name, properties)
        })
    }

    fn attach_volume(&mut self, ends: Ends<'a>) {
        let (volume, server) = (self.cloud_id(ends.source), self.cloud_id(ends.target));
        let device = Some(self.property(ends.source, "device_name"))
            .filter(|it| it.as_str() != Some("auto"));
        let id = joined([server.clone(), literal(":"), volume.clone()]);
        let properties = map([
            ("instance_uuid", server),
            ("volume_id", volume),
            ("mountpoint", literal(device)),
        ]);
        let (step, name) = self.join(ends, "OS::Cinder::VolumeAttachment", properties, id);
        self.provide(
            ends.source,
            step,
            vec![("device_name", attribute(&name, &["show", "device"]))],
        );
    }

    fn server_floating_ip(&mut self, ends: Ends<'a>) {
        let Ends { task, source, target, .. } = ends;
        let (server, party) = (&self.instances[source].name, self.instances.party(source));
        let properties = self.association(ends);
        let (step, _) = self.push_task(task, move |lowering, _| {
            let chosen = task
                .operation
                .inputs
                .get("fixed_ip")
                .map_or(literal(""), |it| lowering.lower(it, task.place));
            let own = lowering.attribute(party, &[literal("ip")]).unwrap_or_else(failing);
            let parts = map([
                ("chosen", chosen),
                ("own", own),
                ("addresses", attribute(server, &["addresses"])),
            ]);
            properties(apply(parts, port_of).unwrap_or_else(failing))
        });
        if is_version_3(self.node(source)) {
            let address = attribute(&self.instances[target].name, &["floating_ip_address"]);
            let mut values =
                vec![("public_ip", address.clone()), ("public_ip_address", address.clone())];
            values.extend(
                python::truthy(&self.property(source, "use_public_ip")).then_some(("ip", address)),
            );
            self.provide(source, step, values);
        }
    }

    /// Makes the association for a `port_id`. An external address must be free, or ours already.
    fn association(&mut self, ends: Ends) -> impl FnOnce(Expr) -> Resource + use<> {
        let (node, step) = (self.node(ends.target), &self.instances[ends.target].name);
        let may_take =
            !is_external(node) || python::truthy(&self.property(ends.target, "allow_reallocation"));
        let is_checked = ends.is_checked;
        let holder = if may_take && !is_checked {
            literal(Value::NULL)
        } else {
            attribute(step, &["port_id"])
        };
        let id = self.cloud_id(ends.target);
        let name = node.name.clone();
        move |port| {
            let properties = apply(
                map([("port", port), ("holder", holder), ("id", id)]),
                move |parts| {
                    let (port, holder) = (&parts["port"]["port_id"], &parts["holder"]);
                    if holder.is_known()
                        && port.is_known()
                        && holder != port
                        && (is_checked || is_set(holder))
                    {
                        let error = EvalError::new(format!(
                            "the floating IP `{name}` exists already, and does not lead to this node"
                        ));
                        return Err(error.with_hint(
                            (!is_checked)
                                .then(|| "set its `allow_reallocation` to take it".to_owned()),
                        ));
                    }
                    Ok(parts["port"].with("floatingip_id", parts["id"].clone()))
                },
            );
            let properties = properties.unwrap_or_else(failing);
            match is_checked {
                true => resource("OS::Heat::Value", map([("value", properties)])),
                false => resource("OS::Neutron::FloatingIPAssociation", properties),
            }
        }
    }

    fn join_groups(&mut self, ends: Ends<'a>, member: &'static str) {
        let (own, group) = (self.cloud_id(ends.source), self.cloud_id(ends.target));
        let id = joined([literal(format!("{member}:")), own.clone(), literal(":"), group.clone()]);
        self.join(
            ends,
            "Calor::SecurityGroupMember",
            map([(member, own), ("security_group", group)]),
            id,
        );
    }

    fn add_group(&mut self, task: Task<'a>, group: Expr) {
        let properties = map([("server", self.cloud_id(task.instance)), ("security_group", group)]);
        self.push(task.instance, &["security_group"], &task.operation.span, |_, _| {
            resource("Calor::SecurityGroupMember", properties)
        });
    }
}

/// The server's port that has the chosen address, or else its own `ip`.
fn port_of(parts: &Value) -> crate::functions::Outcome {
    if let Some(unknown) = parts.derived_unknown() {
        return Ok(Value::map([("port_id", unknown.clone()), ("fixed_ip_address", unknown)]));
    }
    let address = if is_set(&parts["chosen"]) { &parts["chosen"] } else { &parts["own"] };
    let found =
        parts["addresses"].children().flat_map(Value::items).find(|it| it["addr"] == *address);
    let found = found.ok_or_else(|| {
        EvalError::new(format!("the server has no address {address} for a floating IP to lead to"))
    })?;
    Ok(Value::map([("port_id", found["port"].clone()), ("fixed_ip_address", address.clone())]))
}
