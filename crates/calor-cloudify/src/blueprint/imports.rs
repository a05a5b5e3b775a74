//! Follows imports, breadth first, and merges every file's sections into one set.

use std::collections::{HashMap, HashSet, VecDeque};

use calor_model::{Diagnostic, Name, Span};
use calor_source::{Entry, Node};
use indexmap::IndexMap;

use super::grammar::{self, VERSION_KEY, Version};
use super::{builtin, namespace};
use crate::files::Files;
use crate::report::Report;

/// Namespaces make new files out of a loop of imports, without end.
const MOST_IMPORTS: usize = 500;

/// What all the files say together.
#[derive(Default)]
pub(crate) struct Sections {
    pub version: Version,
    pub description: Option<String>,
    /// See [`builtin::is_untyped`].
    pub has_untyped_plugin: bool,
    by_name: HashMap<Name, IndexMap<Name, Entry>>,
}

#[derive(Default)]
struct Import {
    key: String,
    /// Such as `a--b--`.
    prefix: String,
    span: Span,
    is_untyped: bool,
}

impl Sections {
    pub(crate) fn read(report: &mut Report, files: &Files) -> Self {
        let mut sections = Self::default();
        let main = files.source.template.clone();
        let mut seen = HashSet::from([(main.clone(), String::new())]);
        let mut queue = VecDeque::from([Import { key: main, ..Import::default() }]);
        let mut is_main = true;
        while let Some(import) = queue.pop_front() {
            for root in load(report, files, &import) {
                let declared = Version::declared(report, &root);
                if std::mem::take(&mut is_main) {
                    let Some(version) = declared else { return sections };
                    sections.version = version;
                } else if let (Some(version), Some(written)) = (declared, root.get(VERSION_KEY)) {
                    sections.version.require(report, written.span(), version.0, "this import");
                }
                let imports = imports_of(report, files, &import, &root, sections.version);
                sections.has_untyped_plugin |= imports.iter().any(|it| it.is_untyped);
                let is_new = |it: &Import| seen.insert((it.key.clone(), it.prefix.clone()));
                queue.extend(imports.into_iter().filter(is_new));
                sections.merge(report, &namespace::apply(&import.prefix, &root));
            }
            if seen.len() > MOST_IMPORTS {
                let message = format!("the imports grow past the limit of {MOST_IMPORTS} files");
                report.error(&import.span, message, "does a file import itself in a namespace?");
                break;
            }
        }
        sections
    }

    pub(crate) fn all(&self, section: &str) -> impl Iterator<Item = &Entry> {
        self.by_name.get(section).into_iter().flat_map(IndexMap::values)
    }

    pub(crate) fn get(&self, section: &str, name: &str) -> Option<&Entry> {
        self.by_name.get(section)?.get(name)
    }

    pub(crate) fn names(&self, section: &str) -> impl Iterator<Item = &str> {
        self.all(section).map(|entry| &*entry.key)
    }

    fn merge(&mut self, report: &mut Report, root: &Node) {
        let is_built_in = builtin::holds(root.span());
        if !is_built_in {
            grammar::check(report, self.version, &without_halves(root));
        }
        self.description =
            self.description.take().or(root.value()["description"].as_str().map(str::to_owned));
        for section in root.entries() {
            if matches!(&*section.key, "metadata" | "dsl_definitions") {
                continue;
            }
            let merged = self.by_name.entry(section.key.clone()).or_default();
            let span = &section.key_span;
            match &*section.key {
                _ if merged.is_empty() => {}
                "inputs" | "outputs" | "node_templates" => {
                    let feature = format!("`{}` in a second file", section.key);
                    self.version.require(report, span, 3, &feature);
                }
                "policies" => {
                    report.error(span, "`policies` is in two files", "move them all to one");
                }
                _ => {}
            }
            for entry in section.value.entries() {
                let kept = match merged.get(&entry.key) {
                    Some(first) => reconcile(report, &section.key, first, entry),
                    None => entry.clone(),
                };
                merged.insert(entry.key.clone(), kept);
            }
        }
    }
}

/// Of two definitions of one name, the one that holds.
fn reconcile(report: &mut Report, section: &str, first: &Entry, second: &Entry) -> Entry {
    let (one, other) = (&first.value, &second.value);
    let joined = |whole: &Node, entries: Vec<Entry>| Entry {
        value: Node::map(whole.span().clone(), whole.entries().iter().cloned().chain(entries)),
        ..first.clone()
    };
    match (section, one.entry("relationships"), other.get("relationships")) {
        // The built-in definitions are wider than any one release, so they give way.
        _ if builtin::holds(&second.key_span) => first.clone(),
        _ if builtin::holds(&first.key_span) || first.key.starts_with("cloudify.") => {
            second.clone()
        }
        ("plugins", ..) if one.value() == other.value() => first.clone(),
        ("workflows", ..) => joined(one, other.entries().to_vec()),
        ("node_templates", Some(list), Some(more)) if is_half(one) || is_half(other) => {
            let items = [list.value.items(), more.items()].concat();
            let list = Entry { value: Node::list(more.span().clone(), items), ..list.clone() };
            joined(if is_half(one) { other } else { one }, vec![list])
        }
        _ => {
            let message = format!("`{}` is in the `{section}` of two files", second.key);
            let place = first.key_span.location().unwrap_or_default();
            report.error(&second.key_span, message, format!("rename it, or the one at {place}"));
            first.clone()
        }
    }
}

/// Whether a node only adds relationships to one in another file.
fn is_half(node: &Node) -> bool {
    matches!(node.entries(), [only] if &*only.key == "relationships")
}

/// The file with a stand-in `type` on such nodes, so that the rest of them can be checked.
fn without_halves(root: &Node) -> Node {
    namespace::edit(root, &["node_templates", "*"], &|node| {
        let span = node.span().clone();
        let value = Node::scalar(span.clone(), "");
        let stand_in = is_half(node).then(|| Entry { key: "type".into(), key_span: span, value });
        match stand_in {
            Some(it) => Node::map(node.span().clone(), node.entries().iter().cloned().chain([it])),
            None => node.clone(),
        }
    })
}

fn load(report: &mut Report, files: &Files, import: &Import) -> Vec<Node> {
    let loaded = match import.key.strip_prefix("plugin:") {
        Some(name) => builtin::files(name).collect(),
        None => {
            let file = files.get(&import.key, &import.span).map_err(|error| report.add(*error));
            Vec::from_iter(file)
        }
    };
    let mut roots = Vec::new();
    for file in loaded {
        match file.document() {
            Ok(document) => {
                report.extend(&document.warnings);
                roots.push(document.root.clone());
            }
            Err(error) => report.add(error.clone()),
        }
    }
    roots
}

fn imports_of(
    report: &mut Report,
    files: &Files,
    parent: &Import,
    root: &Node,
    version: Version,
) -> Vec<Import> {
    let mut listed = HashSet::new();
    let mut imports = Vec::new();
    for item in root.get("imports").map(Node::items).unwrap_or_default() {
        let span = item.span().clone();
        let written = match item.entries() {
            [with_properties] => {
                version.require(report, &span, 5, "an import with properties");
                if calor_model::python::truthy(with_properties.value.value()) {
                    let hint = "give credentials on the nodes, or with `--os-cloud`";
                    report.warn(&span, "calor does not read a plug-in's properties", hint);
                }
                &*with_properties.key
            }
            _ => item.as_str().unwrap_or_default(),
        };
        if !listed.insert(written) {
            report.error(&span, format!("`{written}` is imported twice"), "remove one of them");
        }
        let split = written.split_once("--").filter(|(name, _)| !name.contains(['/', ':']));
        let (own, path) =
            split.map_or((String::new(), written), |(it, path)| (format!("{it}--"), path));
        match builtin::recognise(path) {
            Some(builtin::BASE) if split.is_some() => {
                report.error(
                    &span,
                    "the base types cannot be in a namespace",
                    format!("remove `{own}`"),
                );
            }
            Some(name) => {
                let (key, is_untyped) = (format!("plugin:{name}"), builtin::is_untyped(path));
                imports.push(Import { key, prefix: String::new(), span, is_untyped });
            }
            None if path.starts_with("plugin:") => {
                let hint = "calor has the `openstack`, `utilities`, `fabric`, `script` and `diamond` plug-ins";
                report.error(&span, format!("calor does not have `{path}`"), hint);
            }
            None if path.starts_with("blueprint:") => {
                let message = format!("`{path}` is kept on a Cloudify manager");
                report.error(&span, message, "import its file by path");
            }
            None if path.is_empty() => {
                report.add(Diagnostic::error(&span, "this import names no file"))
            }
            None => {
                let key = files.source.resolve(&parent.key, path);
                imports.push(Import {
                    key,
                    prefix: parent.prefix.clone() + &own,
                    span,
                    is_untyped: false,
                });
            }
        }
    }
    imports
}
