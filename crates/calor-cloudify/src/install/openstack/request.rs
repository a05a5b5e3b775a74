//! The request that the plug-in would send, on its way to being a resource's properties.
//!
//! Any field may be unknown. An unknown one counts as given.

use calor_model::{EvalError, Map, Value, python};

use crate::functions::{Outcome, overlay};

/// openstacksdk's names for fields that the APIs call otherwise.
const SDK_NAMES: [(&str, &str); 17] = [
    ("is_admin_state_up", "admin_state_up"),
    ("is_dhcp_enabled", "enable_dhcp"),
    ("is_distributed", "distributed"),
    ("is_ha", "ha"),
    ("is_port_security_enabled", "port_security_enabled"),
    ("is_router_external", "router:external"),
    ("is_shared", "shared"),
    ("has_config_drive", "config_drive"),
    ("binding_profile", "binding:profile"),
    ("binding_vnic_type", "binding:vnic_type"),
    ("ether_type", "ethertype"),
    ("prefix_length", "prefixlen"),
    ("provider_network_type", "provider:network_type"),
    ("provider_physical_network", "provider:physical_network"),
    ("provider_segmentation_id", "provider:segmentation_id"),
    ("security_group_ids", "security_groups"),
    ("subnet_pool_id", "subnetpool_id"),
];

pub(super) struct Request {
    pub is_version_3: bool,
    /// The node's `properties`, its `related` resources and the like.
    pub given: Value,
    /// What is yet to be carried over.
    pub fields: Map,
    pub properties: Map,
    unknown: Option<Value>,
}

pub(super) fn is_set(value: &Value) -> bool {
    !value.is_null()
        && value.as_str() != Some("")
        && value.as_list().is_none_or(|it| !it.is_empty())
        && value.as_map().is_none_or(|it| !it.is_empty())
}

impl Request {
    pub(super) fn new(given: &Value, word: &str, is_version_3: bool) -> Self {
        let (properties, inputs) = (&given["properties"], &given["inputs"]);
        let whole = if is_version_3 {
            let config =
                overlay([properties["resource_config"].clone(), inputs["resource_config"].clone()]);
            let kwargs = config["kwargs"].clone();
            overlay([config, kwargs, inputs["args"].clone()])
        } else {
            overlay([properties[word].clone(), inputs["args"].clone()])
        };
        let mut fields = renamed(&whole, &SDK_NAMES).entries().clone();
        fields.shift_remove("kwargs");
        let unknown = whole.is_unknown().then_some(whole);
        Self { is_version_3, given: given.clone(), fields, properties: Map::new(), unknown }
    }

    /// The properties, if not even their names are known yet.
    pub(super) fn unknown(&self) -> Option<Value> {
        self.unknown.clone()
    }

    /// The name or id of an external resource.
    pub(super) fn sought(mut self) -> Outcome {
        let in_config = if self.is_version_3 {
            self.take(&["id", "name", "floating_ip_address"])
        } else {
            None
        };
        let found = self.unknown().or(in_config).or_else(|| self.resource_id());
        let key = if self.is_version_3 { "resource_config.name" } else { "resource_id" };
        found.map(|it| text(&it)).ok_or_else(|| {
            EvalError::new("this external resource has no name and no id")
                .with_hint(format!("give it a `{key}`"))
        })
    }

    /// One of the node's own properties, if it is set.
    pub(super) fn property(&self, name: &str) -> Option<Value> {
        Some(self.given["properties"][name].clone()).filter(is_set)
    }

    /// Removes these fields, and gives the first that is set.
    pub(super) fn take(&mut self, names: &[&str]) -> Option<Value> {
        let taken: Vec<Value> =
            names.iter().filter_map(|name| self.fields.shift_remove(*name)).collect();
        taken.into_iter().find(is_set)
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<Option<Value>>) {
        self.properties.extend(value.into().map(|value| (name.into(), value)));
    }

    /// Carries over fields whose property has the same name.
    pub(super) fn carry(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.carry_as(name, &[name]));
    }

    pub(super) fn carry_as(&mut self, property: &str, fields: &[&str]) {
        let value = self.take(fields);
        self.set(property, value);
    }

    pub(super) fn name(&mut self) {
        let name = self.take(&["name", "display_name"]).or_else(|| self.resource_id());
        self.set("name", text(&name.unwrap_or_else(|| self.given["name"].clone())));
    }

    /// The related resources of a kind, each with its `id`.
    pub(super) fn related(&self, kind: &str) -> Vec<Value> {
        let all = self.given["related"].items().iter();
        all.filter(|it| it["kind"].as_str() == Some(kind)).cloned().collect()
    }

    pub(super) fn related_ids(&self, kind: &str) -> Vec<Value> {
        self.related(kind).iter().map(|it| it["id"].clone()).collect()
    }

    /// What is given in `fields` or by a relationship, but not twice.
    pub(super) fn one(&mut self, kind: &str, fields: &[&str]) -> Result<Option<Value>, EvalError> {
        let mut all = self.related_ids(kind);
        all.extend(self.take(fields).filter(|given| !all.iter().any(|it| is_same(it, given))));
        at_most_one(kind, all)
    }

    pub(super) fn required(&mut self, kind: &str, fields: &[&str]) -> Outcome {
        self.one(kind, fields)?.ok_or_else(|| {
            EvalError::new(format!("this node has no {kind}"))
                .with_hint(format!("relate it to one, or give its `{}`", fields[0]))
        })
    }

    /// Ends a type that sends further fields as they are.
    pub(super) fn with_value_specs(mut self) -> Outcome {
        self.fields.retain(|name, value| is_set(value) && &**name != "id");
        let specs = Some(Value::from(std::mem::take(&mut self.fields))).filter(is_set);
        self.set("value_specs", specs);
        self.finish()
    }

    pub(super) fn finish(self) -> Outcome {
        match self.fields.iter().find(|(name, value)| is_set(value) && &***name != "id") {
            Some((name, _)) => {
                Err(EvalError::new(format!("calor cannot send `{name}` for this node"))
                    .with_hint("remove it".to_owned()))
            }
            None => Ok(self.properties.into()),
        }
    }

    fn resource_id(&self) -> Option<Value> {
        Some(self.given["inputs"]["resource_id"].clone())
            .filter(is_set)
            .or(self.property("resource_id"))
    }
}

pub(super) fn at_most_one(kind: &str, mut all: Vec<Value>) -> Result<Option<Value>, EvalError> {
    if all.len() > 1 {
        let error =
            EvalError::new(format!("this node can have one {kind}, and is given {}", all.len()));
        return Err(
            error.with_hint("give it either in its properties or by one relationship".to_owned())
        );
    }
    Ok(all.pop())
}

/// A map with some keys renamed and its nulls left out; or a list of such maps.
pub(super) fn renamed(value: &Value, names: &[(&str, &str)]) -> Value {
    let Some(map) = value.as_map() else { return value.map_children(|item| renamed(item, names)) };
    Value::map(map.iter().filter(|(_, item)| !item.is_null()).map(|(key, item)| {
        let new = names.iter().find(|(old, _)| *old == &**key).map(|(_, new)| (*new).into());
        (new.unwrap_or_else(|| key.clone()), item.clone())
    }))
}

/// An id or a name may be written as a number.
fn text(value: &Value) -> Value {
    if value.is_known() {
        Value::from(&*python::str(value)).marked_like(value)
    } else {
        value.clone()
    }
}

/// Equal, or the same id that is yet to be known.
pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    one == other
        || (one.is_unknown() && other.is_unknown() && one.first_unknown() == other.first_unknown())
}
