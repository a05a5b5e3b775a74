//! Instance counts, groups and their policies.

use std::collections::HashMap;

use calor_model::{Diagnostic, Name, Span, Value};
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::imports::Sections;
use super::nodes::Templates;
use super::order::needs_first;
use super::schema::{Filler, Schema, Subject};
use crate::report::{Report, ring, unknown};

/// How many instances there are in each container: a map that may hold functions.
#[derive(Clone)]
pub(crate) struct Count(pub Node);

/// A count, and how far it may be scaled.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub count: usize,
    pub least: usize,
    pub most: usize,
}

/// The groups that have a scaling policy.
#[derive(Default)]
pub(crate) struct Groups {
    pub counts: IndexMap<Name, Count>,
    /// For a node or a group, the group that lists it.
    holders: HashMap<Name, usize>,
}

impl Count {
    pub(super) fn of_node(report: &mut Report, node: &Entry) -> Self {
        let written = &node.value;
        let Some(deploy) = written.get("instances").and_then(|it| it.entry("deploy")) else {
            let scalable = written.get("capabilities").and_then(|it| it.get("scalable"));
            return Self::new(scalable.and_then(|it| it.get("properties")), &node.key_span);
        };
        if !written.value()["capabilities"].is_null() {
            let message = format!("node `{}` has both `instances` and `capabilities`", node.key);
            report.error(&deploy.key_span, message, "keep `capabilities`");
        }
        let entry = Entry { key: "default_instances".into(), ..deploy.clone() };
        Self(Node::map(deploy.value.span().clone(), [entry]))
    }

    fn new(written: Option<&Node>, owner: &Span) -> Self {
        Self(written.cloned().unwrap_or_else(|| Node::map(owner.clone(), [])))
    }

    /// The count, given the value of the map. An unknown count is one.
    pub(crate) fn settle(&self, value: &Value) -> Result<Bounds, Box<Diagnostic>> {
        let refuse = |key: &str, predicate: &str| {
            let span = self.0.get(key).unwrap_or(&self.0).span();
            Box::new(Diagnostic::error(span, format!("`{key}` {predicate}")))
        };
        let number = |key: &str, absent: Option<usize>| match (&value[key], key) {
            (given, _) if given.is_null() => Ok(absent),
            (given, _) if given.is_unknown() => Ok(None),
            (given, "max_instances")
                if *given == Value::from(-1) || given.as_str() == Some("UNBOUNDED") =>
            {
                Ok(None)
            }
            (given, _) => match given.as_i64().map(usize::try_from) {
                Some(Ok(number)) => Ok(Some(number)),
                _ => Err(refuse(
                    key,
                    &format!("must be a whole number from 0 up, not {}", given.brief()),
                )),
            },
        };
        let count = number("default_instances", Some(1))?;
        let least = number("min_instances", Some(0))?.unwrap_or(0);
        let most = number("max_instances", None)?.unwrap_or(usize::MAX);
        match count {
            _ if most < least.max(1) => {
                Err(refuse("max_instances", "must be at least 1, and `min_instances`"))
            }
            Some(count) if count < least => {
                Err(refuse("default_instances", "is below `min_instances`"))
            }
            Some(count) if count > most => {
                Err(refuse("default_instances", "is above `max_instances`"))
            }
            _ => Ok(Bounds { count: count.unwrap_or(1), least, most }),
        }
    }
}

impl Groups {
    pub(super) fn read(filler: &mut Filler, sections: &Sections, nodes: &Templates) -> Self {
        sections.all("groups").for_each(|group| check_group(filler, sections, group));
        let report = &mut *filler.report;
        let mut groups = Self::default();
        for policy in sections.all("policies") {
            for (name, span) in names(report, policy, "targets") {
                if sections.get("groups", name).is_none() {
                    let hint = "a policy's targets are groups; a node has `capabilities`";
                    report.error(span, format!("there is no group `{name}`"), hint);
                    continue;
                }
                groups.counts.insert(
                    name.into(),
                    Count::new(policy.value.get("properties"), &policy.key_span),
                );
            }
        }
        for (number, name) in groups.counts.keys().enumerate() {
            let Some(group) = sections.get("groups", name) else { continue };
            for (member, span) in names(report, group, "members") {
                if groups.holders.insert(member.into(), number).is_some_and(|other| other != number)
                {
                    report.error(
                        span,
                        format!("`{member}` is in two scaling groups"),
                        "put one group inside the other",
                    );
                }
            }
        }
        let names: Vec<&Name> = groups.counts.keys().collect();
        let holder = |number: usize| Vec::from_iter(groups.holders.get(names[number]).copied());
        if let Err(cycle) = needs_first(names.len(), holder) {
            let names: Vec<&Name> = cycle.into_iter().map(|number| names[number]).collect();
            let span = names
                .first()
                .and_then(|name| sections.get("groups", name))
                .map(|it| it.key_span.clone());
            let message = format!("groups hold one another in a cycle: {}", ring(&names));
            report.error(&span.unwrap_or_default(), message, "remove one of these members");
            return Self::default();
        }
        groups.require_one_container(report, nodes);
        groups
    }

    /// The groups around a node, the innermost first.
    pub(crate) fn around(&self, node: &str) -> impl Iterator<Item = usize> {
        let holder = |name: &str| self.holders.get(name).copied();
        std::iter::successors(holder(node), move |group| holder(self.counts.get_index(*group)?.0))
    }

    /// A group's members must all lie in one outermost container, or in none outside the group.
    fn require_one_container(&self, report: &mut Report, nodes: &Templates) {
        let mut outermost: Vec<usize> = Vec::new();
        let mut homes = HashMap::new();
        for (number, node) in nodes.values().enumerate() {
            outermost.push(node.container.map_or(number, |container| outermost[container]));
            let top = &nodes[outermost[number]].name;
            for group in self.around(&node.name) {
                let home = Some(top).filter(|top| !self.around(top).any(|other| other == group));
                let (first, expected) = homes.entry(group).or_insert((&node.name, home));
                if *expected != home {
                    let message = format!(
                        "`{first}` and `{}` scale together, but share no container",
                        node.name
                    );
                    report.error(&node.span, message, "add their containers to the group");
                }
            }
        }
    }
}

fn check_group(filler: &mut Filler, sections: &Sections, group: &Entry) {
    if sections.get("node_templates", &group.key).is_some() {
        let message = format!("`{}` is both a node and a group", group.key);
        filler.report.error(&group.key_span, message, "rename the group");
    }
    for (name, span) in names(filler.report, group, "members") {
        if sections.get("node_templates", name).or(sections.get("groups", name)).is_none() {
            let known = sections.names("node_templates").chain(sections.names("groups"));
            filler.report.add(unknown(span, "node or group", name, known));
        }
    }
    for policy in group.value.get("policies").map(Node::entries).unwrap_or_default() {
        check_use(filler, sections, policy, ["policy_types", "policy type", "properties"]);
        for trigger in policy.value.get("triggers").map(Node::entries).unwrap_or_default() {
            check_use(
                filler,
                sections,
                trigger,
                ["policy_triggers", "policy trigger", "parameters"],
            );
        }
        let message = format!("policy `{}` has no effect, as calor gathers no metrics", policy.key);
        filler.report.warn(
            &policy.key_span,
            message,
            "have your monitor run `calor scale` or `calor up --replace`",
        );
    }
}

/// Checks a policy or a trigger against its type.
fn check_use(
    filler: &mut Filler,
    sections: &Sections,
    used: &Entry,
    [section, what, key]: [&str; 3],
) {
    let name = used.value.value()["type"].as_str().unwrap_or_default();
    let Some(kind) = sections.get(section, name) else {
        return filler.report.add(unknown(&used.key_span, what, name, sections.names(section)));
    };
    let schema = filler.schema(kind, kind.value.get(key), &Schema::new());
    let subject = Subject::new(format!("`{}`", used.key), &used.key_span);
    filler.fill(&subject, used.value.get(key), &schema, None);
}

fn names<'a>(report: &mut Report, owner: &'a Entry, key: &str) -> Vec<(&'a str, &'a Span)> {
    let items = owner.value.get(key).map(Node::items).unwrap_or_default();
    if items.is_empty() {
        report.error(
            &owner.key_span,
            format!("`{}` has no `{key}`", owner.key),
            "list at least one",
        );
    }
    items.iter().filter_map(|item| Some((item.as_str()?, item.span()))).collect()
}
