//! Node templates, with their types' properties and operations merged in.

use std::rc::Rc;

use calor_model::{Diagnostic, Name, Span};
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::imports::Sections;
use super::operations::{InterfaceOperations, Owner};
use super::order::needs_first;
use super::scaling::Count;
use super::schema::{Filler, Subject};
use super::types::{Type, Types, types};
use crate::files::Files;
use crate::report::{Report, ring, unknown};

const LIFECYCLE: &str = "cloudify.interfaces.lifecycle";
const COMPUTE: &str = "cloudify.nodes.Compute";
const CONTAINED_IN: &str = "cloudify.relationships.contained_in";
const ON_OPERATION: &str = "cloudify.relationships.depends_on_lifecycle_operation";

/// Each node comes after those that it is related to, which are named by their places here.
pub(crate) type Templates = IndexMap<Name, Template>;

pub(crate) struct Template {
    pub name: Name,
    pub span: Span,
    pub type_name: Name,
    kind: Rc<Type>,
    pub properties: Node,
    pub operations: InterfaceOperations,
    pub relationships: Vec<Relationship>,
    pub count: Count,
    pub container: Option<usize>,
    /// Itself if it is a `Compute`, else its container's host.
    pub host: Option<usize>,
}

pub(crate) struct Relationship {
    pub span: Span,
    kind: Rc<Type>,
    pub target: usize,
    pub properties: Node,
    pub source_operations: InterfaceOperations,
    pub target_operations: InterfaceOperations,
}

impl Template {
    pub(crate) fn lineage(&self) -> &[Name] {
        &self.kind.lineage
    }

    pub(crate) fn lifecycle(&self, operation: &str) -> Option<&super::InterfaceOperation> {
        self.operations.get(format!("{LIFECYCLE}.{operation}").as_str())
    }
}

impl Relationship {
    pub(crate) fn lineage(&self) -> &[Name] {
        &self.kind.lineage
    }

    pub(crate) fn is(&self, type_name: &str) -> bool {
        derives(&self.kind, type_name)
    }

    pub(crate) fn is_containment(&self) -> bool {
        self.is(CONTAINED_IN)
    }

    /// The one operation of the target that the source waits for, if it does not wait for all.
    pub(crate) fn awaited_operation(&self) -> Option<&str> {
        self.properties.value()["operation"].as_str().filter(|_| self.is(ON_OPERATION))
    }
}

struct Reader<'a, 'f> {
    filler: &'a mut Filler<'f>,
    sections: &'a Sections,
    files: &'a Files<'a>,
    node_types: Types,
    relationship_types: Types,
    templates: Templates,
}

pub(super) fn read(filler: &mut Filler, sections: &Sections, files: &Files) -> Templates {
    let node_types = types(filler, sections, "node_types");
    let relationship_types = types(filler, sections, "relationships");
    let templates = Templates::new();
    let mut reader = Reader { filler, sections, files, node_types, relationship_types, templates };
    for entry in in_order(reader.filler.report, sections) {
        let template = reader.template(entry);
        reader.templates.insert(entry.key.clone(), template);
    }
    reader.templates
}

impl Reader<'_, '_> {
    fn template(&mut self, entry: &Entry) -> Template {
        let (written, span) = (&entry.value, &entry.key_span);
        let kind = find_type(
            self.filler.report,
            &self.node_types,
            "node type",
            entry.value.get("type"),
            span,
        );
        let containers: Vec<&Node> = (relationships(written).iter())
            .filter(|it| {
                let kind =
                    it.value()["type"].as_str().and_then(|name| self.relationship_types.get(name));
                kind.is_some_and(|kind| derives(kind, CONTAINED_IN))
            })
            .collect();
        if let Some(second) = containers.get(1) {
            let message = format!("node `{}` is contained in two nodes", entry.key);
            self.filler.report.error(second.span(), message, "make one of them `connected_to`");
        }
        let container = containers.first().and_then(|it| self.target(it));
        let own = derives(&kind, COMPUTE).then_some(self.templates.len());
        let host = own.or(container.and_then(|container| self.templates[container].host));
        let owner =
            Owner { sections: self.sections, files: self.files, span, has_host: host.is_some() };
        Template {
            name: entry.key.clone(),
            span: span.clone(),
            type_name: kind.lineage.first().cloned().unwrap_or_default(),
            properties: self.properties(format!("node `{}`", entry.key), span, written, &kind),
            operations: owner.operations(
                self.filler.report,
                kind.interfaces.get("interfaces"),
                written.get("interfaces"),
            ),
            relationships: (relationships(written).iter())
                .filter_map(|it| self.relationship(entry, it, host.is_some()))
                .collect(),
            count: Count::of_node(self.filler.report, entry),
            kind,
            container,
            host,
        }
    }

    fn relationship(
        &mut self,
        source: &Entry,
        written: &Node,
        has_host: bool,
    ) -> Option<Relationship> {
        let span = written.span();
        let report = &mut *self.filler.report;
        let kind = find_type(
            report,
            &self.relationship_types,
            "relationship type",
            written.get("type"),
            span,
        );
        let target = self.target(written)?;
        let mut side = |key: &str, has_host: bool| {
            let owner = Owner { sections: self.sections, files: self.files, span, has_host };
            owner.operations(self.filler.report, kind.interfaces.get(key), written.get(key))
        };
        let relationship = Relationship {
            span: span.clone(),
            target,
            source_operations: side("source_interfaces", has_host),
            target_operations: side("target_interfaces", self.templates[target].host.is_some()),
            properties: self.properties(
                format!("this relationship of `{}`", source.key),
                span,
                written,
                &kind,
            ),
            kind,
        };
        let name = &self.templates[target].name;
        let listed = self.sections.get("node_templates", name)?.value.value();
        if let Some(operation) = relationship.awaited_operation()
            && listed["interfaces"][LIFECYCLE].get(operation).is_none()
        {
            let message = format!("node `{name}` lists no operation `{operation}` to wait for");
            self.filler.report.error(span, message, format!("name one under its `{LIFECYCLE}`"));
        }
        Some(relationship)
    }

    fn properties(&mut self, owner: String, span: &Span, written: &Node, kind: &Type) -> Node {
        let given = written.get("properties").filter(|_| !kind.lineage.is_empty());
        self.filler.fill(&Subject::new(owner, span), given, &kind.properties, None)
    }

    fn target(&self, relationship: &Node) -> Option<usize> {
        self.templates.get_index_of(relationship.value()["target"].as_str()?)
    }
}

/// A type that is not there is reported, and stands for one with nothing in it.
fn find_type(
    report: &mut Report,
    types: &Types,
    what: &str,
    written: Option<&Node>,
    owner: &Span,
) -> Rc<Type> {
    let name = written.and_then(Node::as_str);
    let found = name.and_then(|name| types.get(name)).cloned();
    match (name, written) {
        _ if found.is_some() => {}
        (Some(name), Some(written)) => {
            report.add(unknown(written.span(), what, name, types.keys()))
        }
        _ => report.add(Diagnostic::error(owner, "this has no `type`")),
    }
    found.unwrap_or_default()
}

fn derives(kind: &Type, ancestor: &str) -> bool {
    kind.lineage.iter().any(|name| &**name == ancestor)
}

fn relationships(node: &Node) -> &[Node] {
    node.get("relationships").map(Node::items).unwrap_or_default()
}

fn in_order<'a>(report: &mut Report, sections: &'a Sections) -> Vec<&'a Entry> {
    let entries: IndexMap<&str, &Entry> =
        sections.all("node_templates").map(|it| (&*it.key, it)).collect();
    let targets = |index: usize| {
        let written = relationships(&entries[index].value).iter();
        written.filter_map(|it| Some((it.get("target")?.as_str()?, it.get("target")?.span())))
    };
    for (name, span) in (0..entries.len()).flat_map(targets) {
        if !entries.contains_key(name) {
            report.add(unknown(span, "node", name, entries.keys()));
        }
    }
    let needs = |index| targets(index).filter_map(|(name, _)| entries.get_index_of(name)).collect();
    let cycle = match needs_first(entries.len(), needs) {
        Ok(order) => return order.into_iter().map(|index| entries[index]).collect(),
        Err(cycle) => cycle,
    };
    let names: Vec<&Name> = cycle.iter().map(|index| &entries[*index].key).collect();
    let mut links = cycle.iter().zip(names.iter().cycle().skip(1)).filter_map(|(index, next)| {
        let (_, span) = targets(*index).find(|(name, _)| *name == &***next)?;
        Some((format!("`{}` needs `{next}`", entries[*index].key), span))
    });
    let message = match &names[..] {
        [only] => format!("node `{only}` is related to itself"),
        _ => format!("nodes depend on one another in a cycle: {}", ring(&names)),
    };
    let hint = "remove one of these relationships; `get_attribute` reads a node without one";
    let first = links.next().map(|(_, span)| span.clone()).unwrap_or_default();
    report.add(links.fold(
        Diagnostic::error(&first, message).with_hint(hint.to_owned()),
        |error, (link, span)| {
            error.with_note(format!("{link} at {}", span.location().unwrap_or_default()))
        },
    ));
    Vec::new()
}
