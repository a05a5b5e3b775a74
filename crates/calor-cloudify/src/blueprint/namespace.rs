//! Puts a namespace in front of the names that a file defines, and of its references to them.

use calor_source::{Entry, Node};

use super::schema::is_primitive;
use crate::functions::{Call, ROLES};

const DEFINING: &[&str] = &[
    "inputs",
    "data_types",
    "node_types",
    "relationships",
    "node_templates",
    "groups",
    "policies",
    "policy_types",
    "policy_triggers",
    "workflows",
    "outputs",
    "capabilities",
];

/// Where names stand. `*` is every key or item.
const REFERRING: &[&str] = &[
    "inputs.*.type",
    "data_types.*.derived_from",
    "data_types.*.properties.*.type",
    "node_types.*.derived_from",
    "node_types.*.properties.*.type",
    "node_types.*.interfaces.*.*.inputs.*.type",
    "relationships.*.derived_from",
    "relationships.*.properties.*.type",
    "relationships.*.source_interfaces.*.*.inputs.*.type",
    "relationships.*.target_interfaces.*.*.inputs.*.type",
    "node_templates.*.type",
    "node_templates.*.relationships.*.type",
    "node_templates.*.relationships.*.target",
    "groups.*.members.*",
    "groups.*.policies.*.type",
    "groups.*.policies.*.triggers.*.type",
    "policies.*.targets.*",
];

pub(super) fn apply(prefix: &str, root: &Node) -> Node {
    if prefix.is_empty() {
        return root.clone();
    }
    let mut root = in_calls(prefix, root);
    for section in DEFINING {
        root = edit(&root, &[section], &|names| {
            let rename = |it: &Entry| Entry { key: prefixed(prefix, &it.key).into(), ..it.clone() };
            names.as_map().map_or(names.clone(), |all| {
                Node::map(names.span().clone(), all.iter().map(rename))
            })
        });
    }
    for path in REFERRING {
        let is_type = path.ends_with("type");
        root = edit(&root, &path.split('.').collect::<Vec<_>>(), &|name| {
            let is_kept = is_type && name.as_str().is_some_and(is_primitive);
            if is_kept { name.clone() } else { renamed(prefix, name) }
        });
    }
    root
}

/// `node` with each part at `path` changed.
pub(super) fn edit(node: &Node, path: &[&str], change: &dyn Fn(&Node) -> Node) -> Node {
    let Some((step, rest)) = path.split_first() else { return change(node) };
    map_children(node, |key, child| {
        if *step == "*" || *step == key { edit(child, rest, change) } else { child.clone() }
    })
}

fn in_calls(prefix: &str, node: &Node) -> Node {
    let takes_a_name = |name: &str| {
        matches!(name, "get_input" | "get_property") || name.starts_with("get_attribute")
    };
    let called = Call::of(node).map(|call| call.name).filter(|name| takes_a_name(name));
    map_children(node, |key, child| {
        let child = in_calls(prefix, child);
        match child.items().split_first() {
            _ if called != Some(key) => child,
            Some((first, rest)) => {
                Node::list(child.span().clone(), [&[renamed(prefix, first)], rest].concat())
            }
            None => renamed(prefix, &child),
        }
    })
}

fn renamed(prefix: &str, name: &Node) -> Node {
    match name.as_str() {
        Some(text) if !ROLES.contains(&text) => {
            Node::scalar(name.span().clone(), prefixed(prefix, text))
        }
        _ => name.clone(),
    }
}

fn prefixed(prefix: &str, name: &str) -> String {
    if name.starts_with("cloudify.") { name.to_owned() } else { format!("{prefix}{name}") }
}

/// An item's key is empty.
fn map_children(node: &Node, change: impl Fn(&str, &Node) -> Node) -> Node {
    let span = node.span().clone();
    match (node.as_list(), node.as_map()) {
        (Some(items), _) => Node::list(span, items.iter().map(|item| change("", item)).collect()),
        (_, Some(entries)) => Node::map(
            span,
            entries.iter().map(|it| Entry { value: change(&it.key, &it.value), ..it.clone() }),
        ),
        _ => node.clone(),
    }
}
