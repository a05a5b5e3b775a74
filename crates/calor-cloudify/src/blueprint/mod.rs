//! Parsing: all that can be known and refused from the files alone.

pub(crate) mod builtin;
mod constraints;
mod grammar;
mod imports;
mod inputs;
mod namespace;
mod nodes;
mod operations;
mod order;
mod scaling;
mod schema;
mod types;

use std::collections::HashMap;

use calor_model::{Name, python};
use indexmap::IndexMap;

pub(crate) use self::grammar::VERSION_KEY;
pub(crate) use self::imports::Sections;
pub(crate) use self::inputs::Bound;
use self::inputs::Input;
use self::nodes::Templates;
pub(crate) use self::nodes::{Relationship, Template};
pub(crate) use self::operations::{InterfaceOperation, InterfaceOperations};
use self::scaling::Groups;
pub(crate) use self::scaling::{Bounds, Count};
use self::schema::{Filler, Schema};
use crate::files::Files;
use crate::report::Report;

pub(crate) struct Blueprint {
    pub sections: Sections,
    pub inputs: IndexMap<Name, Input>,
    pub nodes: Templates,
    pub groups: Groups,
    data_types: HashMap<Name, Schema>,
}

impl Blueprint {
    /// Nothing if a file is missing or malformed, as what follows from that would be noise.
    pub(crate) fn parse(report: &mut Report, files: &Files) -> Option<Self> {
        let sections = Sections::read(report, files);
        if report.has_errors() {
            return None;
        }
        let data_types = types::data_types(report, &sections);
        let mut filler = Filler { report, data_types: &data_types, sections: &sections };
        let secrets = inputs::used_as_secrets(&sections);
        let mut inputs = IndexMap::new();
        for entry in sections.all("inputs") {
            let input = Input::read(&mut filler, entry, secrets.contains(&*entry.key));
            inputs.insert(entry.key.clone(), input);
        }
        let nodes = nodes::read(&mut filler, &sections, files);
        let groups = Groups::read(&mut filler, &sections, &nodes);
        check_plugins(report, &sections);
        check_workflows(report, &sections, files);
        let is_whole = nodes.len() == sections.all("node_templates").count();
        is_whole.then_some(Self { sections, inputs, nodes, groups, data_types })
    }
}

fn check_plugins(report: &mut Report, sections: &Sections) {
    for plugin in sections.all("plugins").filter(|plugin| !builtin::holds(&plugin.key_span)) {
        let written = plugin.value.value();
        let has_origin =
            ["source", "package_name"].iter().any(|key| python::truthy(&written[*key]));
        if written["install"].as_bool() != Some(false) && !has_origin {
            let message = format!("plug-in `{}` has no `source` and no `package_name`", plugin.key);
            report.error(&plugin.key_span, message, "give one, or `install: false`");
        }
    }
}

fn check_workflows(report: &mut Report, sections: &Sections, files: &Files) {
    for workflow in sections.all("workflows") {
        let mapping = workflow.value.get("mapping").unwrap_or(&workflow.value);
        let text = mapping.as_str().unwrap_or_default();
        let is_in = |plugin: &str| text.strip_prefix(plugin).is_some_and(|it| it.starts_with('.'));
        if !sections.names("plugins").any(is_in)
            && let Err(error) = files.text(text, mapping.span())
        {
            report.add(*error);
        }
    }
}
