//! Data, node and relationship types, each with all that it inherits.

use std::collections::HashMap;
use std::rc::Rc;

use calor_model::Name;
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::imports::Sections;
use super::operations::{Interfaces, inherit};
use super::order::needs_first;
use super::schema::{Filler, Schema, is_primitive};
use crate::report::{Report, ring, unknown};

/// Each type holds a copy of what it inherits.
const DEEPEST: usize = 100;

pub(super) type Types = IndexMap<Name, Rc<Type>>;

/// A node type or a relationship type.
#[derive(Default)]
pub(super) struct Type {
    /// Its own name and its ancestors'.
    pub lineage: Vec<Name>,
    pub properties: Schema,
    /// By the key that they are written under.
    pub interfaces: HashMap<&'static str, Interfaces>,
}

pub(super) fn data_types(report: &mut Report, sections: &Sections) -> HashMap<Name, Schema> {
    let mut data_types = HashMap::new();
    for entry in in_order(report, sections, "data_types") {
        if is_primitive(&entry.key) {
            let message = format!("`{}` is a built-in type", entry.key);
            report.error(&entry.key_span, message, "give the data type another name");
            continue;
        }
        let parent = parent_name(entry).and_then(|name| data_types.get(name));
        let schema = Filler { report, data_types: &data_types, sections }.schema(
            entry,
            entry.value.get("properties"),
            parent.unwrap_or(&Schema::new()),
        );
        data_types.insert(entry.key.clone(), schema);
    }
    data_types
}

pub(super) fn types(filler: &mut Filler, sections: &Sections, section: &str) -> Types {
    let mut types = Types::new();
    for entry in in_order(filler.report, sections, section) {
        let parent =
            parent_name(entry).and_then(|name| types.get(name)).cloned().unwrap_or_default();
        if parent.lineage.len() >= DEEPEST {
            let message = format!("`{}` has more ancestors than the limit of {DEEPEST}", entry.key);
            filler.report.error(&entry.key_span, message, "derive it from an earlier type");
            break;
        }
        let interfaces = ["interfaces", "source_interfaces", "target_interfaces"]
            .map(|key| (key, inherit(filler, parent.interfaces.get(key), entry.value.get(key))));
        let resolved = Type {
            lineage: [&entry.key].into_iter().chain(&parent.lineage).cloned().collect(),
            properties: filler.schema(entry, entry.value.get("properties"), &parent.properties),
            interfaces: interfaces.into(),
        };
        types.insert(entry.key.clone(), resolved.into());
    }
    types
}

fn parent_name(entry: &Entry) -> Option<&str> {
    entry.value.get("derived_from")?.as_str()
}

/// Each type after its parent and, for a data type, after the types of its fields.
fn in_order<'a>(report: &mut Report, sections: &'a Sections, section: &str) -> Vec<&'a Entry> {
    let entries: IndexMap<&str, &Entry> = sections.all(section).map(|it| (&*it.key, it)).collect();
    for parent in entries.values().filter_map(|entry| entry.value.get("derived_from")) {
        if let Some(name) = parent.as_str().filter(|name| !entries.contains_key(name)) {
            report.add(unknown(parent.span(), "type", name, entries.keys()));
        }
    }
    let needs = |index: usize| {
        let fields = entries[index].value.get("properties").filter(|_| section == "data_types");
        let fields = fields.map(Node::entries).unwrap_or_default().iter();
        let names = fields.filter_map(|field| field.value.get("type")?.as_str());
        let names = names.filter(|name| !is_primitive(name)).chain(parent_name(entries[index]));
        names.filter_map(|name| entries.get_index_of(name)).collect()
    };
    match needs_first(entries.len(), needs) {
        Ok(order) => order.into_iter().map(|index| entries[index]).collect(),
        Err(cycle) => {
            let names: Vec<&Name> = cycle.iter().map(|index| &entries[*index].key).collect();
            let message = format!("types are made from one another in a cycle: {}", ring(&names));
            let span = cycle.first().map(|index| entries[*index].key_span.clone());
            report.error(&span.unwrap_or_default(), message, "remove one of these references");
            Vec::new()
        }
    }
}
