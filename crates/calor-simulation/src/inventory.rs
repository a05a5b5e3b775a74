//! What a project holds, as the cloud itself tells it.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use calor_sandbox::{Account, Sandbox};
use regex::{Captures, Regex};
use serde_json::Value;

/// The fields that a template decides. The rest is ids, times and the like.
const DECIDED: &[&str] = &[
    "name",
    "network_id",
    "cidr",
    "dns_nameservers",
    "allocation_pools",
    "external_gateway_info",
    "fixed_ips",
    "security_groups",
    "device_id",
    "port_id",
    "router_id",
    "security_group_id",
    "direction",
    "ethertype",
    "protocol",
    "port_range_min",
    "port_range_max",
    "status",
    "flavor",
    "key_name",
    "OS-EXT-SRV-ATTR:user_data",
    "metadata",
    "size",
    "attachments",
    "public_key",
    "admin_state_up",
];

/// Left out wherever they stand, as the cloud chooses them.
const CHOSEN: &[&str] = &[
    "external_fixed_ips",
    "attached_at",
    "attachment_id",
    "device",
    "host_name",
    "links",
    "src_backup_id",
    "calor",
];

/// An id, a marker or an address.
static VARYING: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"(?-u)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|calor-[a-z2-7-]+|(10\.\d+\.\d+\.)\d+",
    )
});

/// Each resource by its kind and id.
#[derive(Clone, Debug, Default)]
pub struct Inventory(BTreeMap<(String, String), Value>);

impl Inventory {
    pub fn of(sandbox: &Sandbox) -> Result<Self> {
        let mut found = BTreeMap::new();
        for (kind, resources) in sandbox.inventory(Account::Member)? {
            for resource in resources {
                let id = ["id", "secret_ref", "name"].iter().find_map(|key| resource[key].as_str());
                let id = last_segment(id.unwrap_or_default()).to_owned();
                found.insert((kind.to_string(), id), resource);
            }
        }
        Ok(Self(found))
    }

    /// What is here and was not in `before`. It is an error if any of that has changed or gone.
    pub fn since(&self, before: &Inventory) -> Result<Inventory> {
        for (key, was) in &before.0 {
            // A network lists its subnets, and nothing here adds one to another's network.
            ensure!(
                self.0.get(key) == Some(was),
                "someone else's {} was touched: {was} is now {:?}",
                key.0,
                self.0.get(key)
            );
        }
        Ok(self.without(before))
    }

    pub(crate) fn without(&self, other: &Self) -> Self {
        let rest = self.0.iter().filter(|(key, _)| !other.0.contains_key(key));
        Self(rest.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    pub(crate) fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// `is_kept` is given each resource's kind, id and description.
    pub(crate) fn retain(&mut self, is_kept: impl Fn(&str, &str, &Value) -> bool) {
        self.0.retain(|(kind, id), resource| is_kept(kind, id, resource));
    }

    /// The ids of the resources that have this text anywhere.
    pub(crate) fn bearing(&self, text: &str) -> impl Iterator<Item = String> + use<> {
        let found = self.0.iter().filter(|(_, resource)| resource.to_string().contains(text));
        found.map(|((_, id), _)| id.clone()).collect::<Vec<_>>().into_iter()
    }

    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |(key, _)| key.0 == kind).map(|(_, resource)| resource)
    }

    pub fn get(&self, id: &str) -> Option<&Value> {
        let id = last_segment(id);
        self.0.iter().find(|(key, _)| key.1 == id).map(|(_, resource)| resource)
    }

    /// A sorted line for each resource, in which nothing is left of how it came to be. Two clouds
    /// that hold the same system give the same lines.
    pub fn lines(&self) -> Result<Vec<String>> {
        self.lines_for("")
    }

    /// As [`Inventory::lines`], with the addresses that `template` spells out. Any other may be from
    /// a pool or from an earlier template, since an interface that still fits its entry stays.
    pub(crate) fn lines_for(&self, template: &str) -> Result<Vec<String>> {
        let varying = VARYING.as_ref().map_err(Clone::clone)?;
        let names: HashMap<&str, String> = (self.0.iter())
            .map(|((kind, id), resource)| {
                (id.as_str(), format!("<{kind} {}>", given_name(resource)))
            })
            .collect();
        let line = |((kind, _), resource): (&(String, String), &Value)| {
            let decided = DECIDED.iter().filter_map(|field| match *field {
                "name" => Some(format!("name={}", given_name(resource))),
                // Nova's list of a server's groups follows from its ports.
                "security_groups" if kind == "servers" => None,
                _ => Some(format!("{field}={}", without_chosen(resource.get(field)?))),
            });
            let text = format!("{kind} {}", decided.collect::<Vec<_>>().join(" "));
            let replace = |found: &Captures| match found.get(2) {
                Some(_)
                    if template.contains(&format!("ip\":\"{}\"", &found[0]))
                        || template.contains(&format!("ip_address\":\"{}\"", &found[0])) =>
                {
                    found[0].to_owned()
                }
                Some(range) => format!("{}*", range.as_str()),
                None => names.get(&found[0]).cloned().unwrap_or_else(|| "*".to_owned()),
            };
            varying.replace_all(&text, replace).into_owned()
        };
        let mut lines: Vec<String> = self.0.iter().map(line).collect();
        lines.sort();
        Ok(lines)
    }
}

/// Barbican's things go by a URL that ends in their id.
fn last_segment(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}

/// A generated name says nothing, and a server's port has one only if Nova did not make it.
fn given_name(resource: &Value) -> &str {
    resource["name"]
        .as_str()
        .filter(|name| !name.starts_with("stack-") && !name.contains("-port-"))
        .unwrap_or_default()
}

fn without_chosen(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_chosen).collect(),
        Value::Object(map) => {
            let kept =
                map.iter().filter(|(key, _)| !CHOSEN.iter().any(|chosen| key.starts_with(chosen)));
            let sorted: BTreeMap<_, _> =
                kept.map(|(key, item)| (key.clone(), without_chosen(item))).collect();
            Value::Object(sorted.into_iter().collect())
        }
        other => other.clone(),
    }
}
