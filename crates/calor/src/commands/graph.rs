use std::collections::{HashMap, HashSet};

use anyhow::Result;
use calor_engine::{RecordId, ResourceRecord};
use clap::Args;
use serde_json::json;

use crate::options::Format;
use crate::terminal::{self, Text};
use crate::workspace::Workspace;
use crate::{Exit, render};

#[derive(Args)]
pub(crate) struct Graph {
    /// The stack
    name: String,
}

/// A nested stack is a box around its resources. An arrow points at what a resource depends on.
struct Drawing<'a> {
    children: HashMap<Option<RecordId>, Vec<&'a ResourceRecord>>,
    edges: Vec<(RecordId, RecordId)>,
}

impl Graph {
    pub(crate) async fn run(self, workspace: &Workspace<'_>) -> Result<Exit> {
        let (_, stack) = workspace.existing(&self.name).await?;
        let mut records = render::stack::records(&workspace.store, &stack).await?;
        records.retain(|record| !record.superseded);
        match workspace.options.format {
            Format::Text | Format::Dot | Format::Markdown | Format::Sarif => {
                Drawing::new(&records).dot(&self.name).print()?
            }
            Format::Mermaid => Drawing::new(&records).mermaid().print()?,
            Format::Json => {
                let addresses: HashMap<_, _> =
                    records.iter().map(|at| (at.id, &at.address)).collect();
                let listed = records.iter().map(|record| {
                    let requires = record.requires.iter().filter_map(|id| addresses.get(id));
                    json!({
                        "address": record.address,
                        "type": record.type_name,
                        "parent": record.parent.and_then(|id| addresses.get(&id)),
                        "depends_on": requires.collect::<Vec<_>>(),
                    })
                });
                terminal::print_json(&json!({"resources": listed.collect::<Vec<_>>()}))?;
            }
        }
        Ok(Exit::Success)
    }
}

impl<'a> Drawing<'a> {
    fn new(records: &'a [ResourceRecord]) -> Self {
        let drawn: HashSet<_> = records.iter().map(|record| record.id).collect();
        let mut drawing = Self { children: HashMap::new(), edges: Vec::new() };
        for record in records {
            drawing.children.entry(record.parent).or_default().push(record);
            let required = record.requires.iter().filter(|id| drawn.contains(id));
            drawing.edges.extend(required.map(|id| (record.id, *id)));
        }
        drawing
    }

    fn dot(&self, name: &str) -> Text {
        let quote = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        let mut text = Text::default();
        text.plain(format_args!("digraph \"{}\" {{", quote(name))).end();
        text.indent(2).plain("rankdir=RL; node [shape=box, style=rounded];").end();
        self.nodes(&mut text, None, 2, "}", &|record, is_box| {
            let label = format!("\"{}\\n{}\"", quote(&record.name), quote(&record.type_name));
            let id = record.id.0;
            // An edge cannot end at a cluster, so the nested stack is also a node inside its own.
            match is_box {
                true => format!("subgraph cluster_{id} {{ r{id} [label={label}, shape=folder];"),
                false => format!("r{id} [label={label}];"),
            }
        });
        for (from, to) in &self.edges {
            text.indent(2).plain(format_args!("r{} -> r{};", from.0, to.0)).end();
        }
        text.plain('}').end();
        text
    }

    fn mermaid(&self) -> Text {
        let quote = |text: &str| -> String {
            let spell = |letter: char| match letter.is_alphanumeric() || " _-.:/".contains(letter) {
                true => letter.to_string(),
                false => format!("#{};", u32::from(letter)),
            };
            text.chars().map(spell).collect()
        };
        let mut text = Text::default();
        text.plain("flowchart RL").end();
        self.nodes(&mut text, None, 2, "end", &|record, is_box| {
            let (id, name) = (record.id.0, quote(&record.name));
            match is_box {
                true => format!("subgraph r{id} [\"{name}\"]"),
                false => format!("r{id}[\"{name}<br>{}\"]", quote(&record.type_name)),
            }
        });
        for (from, to) in &self.edges {
            text.indent(2).plain(format_args!("r{} --> r{}", from.0, to.0)).end();
        }
        text
    }

    /// `open` spells a node, or the start of a box that `close` ends.
    fn nodes(
        &self,
        text: &mut Text,
        parent: Option<RecordId>,
        indent: usize,
        close: &str,
        open: &dyn Fn(&ResourceRecord, bool) -> String,
    ) {
        for record in self.children.get(&parent).into_iter().flatten() {
            let is_box = self.children.contains_key(&Some(record.id));
            text.indent(indent).plain(open(record, is_box)).end();
            if is_box {
                self.nodes(text, Some(record.id), indent + 2, close, open);
                text.indent(indent).plain(close).end();
            }
        }
    }
}
