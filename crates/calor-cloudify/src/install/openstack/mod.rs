//! The OpenStack plug-in, versions 2 and 3, as the resource types that HOT uses.

mod compute;
mod kinds;
mod links;
mod network;
mod request;
mod runtime;

use calor_model::{Existing, Expr, Resource, Value, python};

use self::kinds::{KINDS, OpenStackType};
use self::request::{Request, is_set};
use super::{Layout, Task, resource};
use crate::blueprint::Template;
use crate::functions::{
    Lowering, apply, attribute, derive, failing, id_of, joined, lazy, list, literal, map, of_stack,
    overlay,
};

/// Properties that say how to reach the cloud or the host, and nothing of the resource.
const NOT_SENT: [&str; 4] = ["openstack_config", "client_config", "agent_config", "cloudify_agent"];

/// The hint for an operation that is refused.
const SUPPORTED: &str =
    "of the OpenStack plug-in, calor runs networks, servers, volumes and what joins them";

/// Whether the node's `create` makes, or finds, the resource that stands for it.
pub(super) fn makes_something(node: &Template) -> bool {
    made_by(node).is_some()
}

fn made_by(node: &Template) -> Option<&'static OpenStackType> {
    let module = node.lifecycle("create")?.implementation.strip_suffix(".create")?;
    KINDS.iter().find(|kind| kind.is_in(module))
}

/// What a node is, even if a script makes it.
fn kind_of(node: &Template) -> Option<&'static OpenStackType> {
    made_by(node)
        .or_else(|| KINDS.iter().find(|kind| node.lineage().iter().any(|it| kind.has_type(it))))
}

fn is_version_3(node: &Template) -> bool {
    node.properties.get("resource_config").is_some()
}

fn is_external(node: &Template) -> bool {
    python::truthy(&node.properties.value()["use_external_resource"])
}

impl<'a> Layout<'a> {
    pub(super) fn openstack(&mut self, task: Task<'a>) {
        if task.link.is_some() {
            return self.link(task);
        }
        let node = self.node(task.instance);
        let (module, function) = task.operation.implementation.rsplit_once('.').unwrap_or_default();
        let kind = made_by(node).filter(|kind| kind.is_in(module));
        match (kind, function) {
            (Some(kind), "create") if task.name.ends_with("lifecycle.create") => {
                self.create(task, kind)
            }
            (Some(kind), "start") if kind.word == "router" => {
                self.routes(task, task.instance, task.operation.inputs.get("routes"))
            }
            (Some(kind), "configure") if kind.word == "server" => self.server_groups(task),
            // These only wait for the resource or take it down, which its type does anyway.
            (Some(_), "configure" | "start" | "stop" | "delete") => {}
            (None, "add_routes") => self.routes_node(task),
            (None, "delete_routes") => {}
            // Its `create` is refused already.
            (None, _)
                if node
                    .lifecycle("create")
                    .is_some_and(|it| it.implementation.starts_with(module))
                    && function != "create" => {}
            _ => self.refuse(task, SUPPORTED),
        }
    }

    fn create(&mut self, task: Task<'a>, kind: &'static OpenStackType) {
        let (instance, node) = (task.instance, self.node(task.instance));
        let may_create =
            !is_external(node) || python::truthy(&self.property(instance, "create_if_missing"));
        let Some(translate) = kind.translate.or((!may_create).then_some(|_| Ok(Value::NULL)))
        else {
            return self.refuse(task, "make it beforehand, and set `use_external_resource: true`");
        };
        let is_deleted =
            node.lifecycle("delete").is_some_and(|it| it.implementation.starts_with("openstack."));
        let is_kept = !is_deleted || (is_external(node) && !is_version_3(node));
        let related = self.related(instance, kind);
        let fetched = self.fetched_user_data(task);
        let default_name = self.default_name(instance, kind);
        let (step, name) = self.push(instance, &[], &node.span, move |lowering, _| {
            let configure = node
                .lifecycle("configure")
                .filter(|it| it.implementation.starts_with("openstack."));
            let [properties, inputs, configure] = [
                Some(&node.properties),
                Some(&task.operation.inputs),
                configure.map(|it| &it.inputs),
            ]
            .map(|written| sent(lowering, written, task));
            let given = map([
                ("properties", properties),
                ("inputs", inputs),
                ("configure", configure),
                ("related", related),
                ("name", default_name),
                ("fetched", fetched),
            ]);
            let version_3 = is_version_3(node);
            let request = move |given: &Value| Request::new(given, kind.word, version_3);
            let existing = is_external(node).then(|| Existing {
                kind: kind.lookup.into(),
                name: apply(given.clone(), move |given| request(given).sought())
                    .unwrap_or_else(failing),
                or_create: may_create,
            });
            let properties = lazy(
                &node.span,
                Vec::from_iter(may_create.then_some(given)),
                move |scope, given| {
                    let Some(given) = given.first() else { return Ok(Value::NULL) };
                    let request = request(&given.evaluate(scope)?);
                    request.unknown().map_or_else(|| translate(request), Ok)
                },
            );
            let deletion_policy = is_kept.then(|| literal("Retain"));
            Resource { existing, deletion_policy, ..resource(kind.type_name, properties) }
        });
        self.chains[instance].id = Some(id_of(&name));
        if kind.word == "server" {
            let disk = attribute(&name, &["show", "image", "id"]);
            let machine = derive(list([id_of(&name), disk]), |parts| {
                parts.items().iter().filter_map(Value::as_str).collect::<Vec<_>>().join("/").into()
            });
            self.chains[instance].machines = vec![(instance, machine)];
        }
        let provided = self.runtime_properties(instance, kind, &name);
        self.provide(instance, step, provided);

        let path = self.property(instance, "private_key_path");
        let has_public_key = || {
            overlay([
                node.properties.value()["keypair"].clone(),
                task.operation.inputs.value()["args"].clone(),
            ])
            .get("public_key")
            .is_some()
        };
        if kind.word == "keypair"
            && python::truthy(&path)
            && !is_external(node)
            && !has_public_key()
        {
            self.key_file(instance, "private_key_file", path, attribute(&name, &["private_key"]));
        }
    }

    /// The id of the resource that an instance is.
    fn cloud_id(&self, instance: usize) -> Expr {
        self.chains[instance].id.clone().unwrap_or_else(|| {
            let (name, key) = (
                &self.instances[instance].name,
                if is_version_3(self.node(instance)) { "id" } else { "external_id" },
            );
            self.graph.last_written(instance, key).unwrap_or_else(|| {
                failing(calor_model::EvalError::new(format!(
                    "node `{name}` makes no OpenStack resource to join this to"
                )))
            })
        })
    }

    /// What an instance is related to, with the facts that a resource of this kind chooses by.
    fn related(&mut self, instance: usize, kind: &OpenStackType) -> Expr {
        let mut related = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for target in self.links(instance).map(|link| link.target).filter(|it| seen.insert(*it)) {
            let (node, step) = (self.node(target), &self.instances[target].name);
            let Some(other) = kind_of(node).filter(|other| kind.reads.contains(&other.word)) else {
                continue;
            };
            let mut facts = vec![
                ("kind", literal(other.word)),
                ("node", literal(node.name.clone())),
                ("id", self.cloud_id(target)),
            ];
            facts.extend(match (kind.word, other.word) {
                _ if !makes_something(node) => None,
                ("router", "network") => {
                    Some(("external", attribute(step, &["show", "router:external"])))
                }
                ("server", "port") => Some(("network", attribute(step, &["network_id"]))),
                ("server", "volume") if is_version_3(node) => {
                    Some(("boot", attribute(step, &["bootable"])))
                }
                ("server", "volume") => Some(("boot", literal(self.property(target, "boot")))),
                _ => None,
            });
            if kind.word == "server"
                && makes_something(node)
                && is_set(&self.node(instance).properties.value()["management_network_name"])
            {
                facts.extend(match other.word {
                    "network" => Some(("network_name", attribute(step, &["name"]))),
                    "port" => Some(("network_name", attribute(step, &["network", "name"]))),
                    _ => None,
                });
            }
            related.push(map(facts));
        }
        list(related)
    }

    fn default_name(&self, instance: usize, kind: &OpenStackType) -> Expr {
        let (id, stack) = (self.instances[instance].id.clone(), of_stack(|stack| stack.name));
        if !is_version_3(self.node(instance)) {
            return joined([literal(format!("{}_", kind.word)), stack, literal("_"), id]);
        }
        let id = derive(id, |id| python::str(id).replace('_', "-").into());
        joined([literal(format!("{}-", kind.word_3())), stack, literal("-"), id])
    }

    /// The text of user data that is given as `{type: http, url}`.
    fn fetched_user_data(&mut self, task: Task) -> Expr {
        let request = overlay([self.property(task.instance, "server"), self.input(task, "args")]);
        let fetched = request["userdata"]["url"]
            .as_str()
            .map(|url| self.lowering.files.text(url, &task.operation.span));
        fetched.transpose().map_or_else(|error| failing((*error).into()), literal)
    }
}

fn sent(lowering: &mut Lowering, written: Option<&calor_source::Node>, task: Task) -> Expr {
    let entries = written.map(calor_source::Node::entries).unwrap_or_default().iter();
    let entries = entries.filter(|entry| !NOT_SENT.contains(&&*entry.key));
    map(entries
        .map(|entry| (entry.key.clone(), lowering.lower(&entry.value, task.place)))
        .collect::<Vec<_>>())
}
