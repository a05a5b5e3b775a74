//! Finds the files that templates and environments name, as Heat's client does.

use std::borrow::Cow;

use calor_model::{Name, Span, python};
use calor_source::{Entry, File, Node, Origin, Reader, Source};

use crate::environment::registry_files;
use crate::version::VERSION_KEYS;

/// Adds to `source` every file that its template and environments name, and those that they name.
///
/// A file that cannot be read is reported by [`crate::compile`], at the place that names it.
pub fn gather(source: &mut Source, reader: &dyn Reader) {
    let mut wanted = Vec::new();
    for key in &source.environments {
        wanted.extend(registry_files(source, key));
    }
    if let Some(top) = source.file(&source.template).and_then(template_root) {
        find_names(source, &source.template, top, &mut wanted);
    }
    let mut next = 0;
    while let Some((key, span)) = wanted.get(next).cloned() {
        next += 1;
        if let Some(root) = source.load(reader, &key, &span).as_ref().and_then(template_root) {
            find_names(source, &key, root, &mut wanted);
        }
    }
}

/// Whether the file is meant as a template, even if it is broken.
pub fn is_template(file: &File) -> bool {
    let starts_a_line =
        |key| file.text().lines().any(|line| line.trim_start_matches('\u{feff}').starts_with(key));
    template_root(file).is_some() || VERSION_KEYS.into_iter().any(starts_a_line)
}

/// The file's tree, if it parses and declares a template format.
pub(crate) fn template_root(file: &File) -> Option<&Node> {
    // Most files that templates name are scripts, which are not worth parsing.
    VERSION_KEYS.iter().find(|key| file.text().contains(*key))?;
    let root = &file.template().ok()?.root;
    VERSION_KEYS.iter().any(|key| root.get(key).is_some()).then_some(root)
}

/// What `get_file` gives. Heat's client sends a file that is itself a template as JSON.
pub(crate) fn sent_text(file: &File, origin: Origin) -> Name {
    match (origin == Origin::CommandLine).then(|| template_root(file)).flatten() {
        Some(root) => python::dumps(root.value()).into(),
        None => file.text().clone(),
    }
}

/// Whether a type of this name is a nested template.
pub fn is_template_name(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".template")
}

/// `node` with each `type: file.yaml` naming its file by key, or nothing if they all do already.
///
/// A group's member definition can then be handed to a template in another folder.
pub(crate) fn with_keys(node: &Node, key_of: &mut dyn FnMut(&str) -> String) -> Option<Node> {
    let span = || node.span().clone();
    // Nothing is copied until the first change.
    let mut items = Cow::from(node.items());
    for (index, item) in node.items().iter().enumerate() {
        if let Some(changed) = with_keys(item, key_of) {
            items.to_mut()[index] = changed;
        }
    }
    let mut entries = Cow::from(node.entries());
    for (index, entry) in node.entries().iter().enumerate() {
        let changed = match nested_template(entry) {
            Some(name) => Some(key_of(name))
                .filter(|key| key != name)
                .map(|key| Node::scalar(entry.value.span().clone(), key)),
            None => with_keys(&entry.value, key_of),
        };
        if let Some(changed) = changed {
            entries.to_mut()[index].value = changed;
        }
    }
    match (items, entries) {
        (Cow::Owned(items), _) => Some(Node::list(span(), items)),
        (_, Cow::Owned(entries)) => Some(Node::map(span(), entries)),
        _ => None,
    }
}

/// Heat's client takes any `get_file` or `type` key for a name, wherever it stands.
fn find_names(source: &Source, base: &str, node: &Node, found: &mut Vec<(String, Span)>) {
    if let Some(url) = template_url(node) {
        found.push((source.resolve(base, url.as_str().unwrap_or_default()), url.span().clone()));
    }
    for entry in node.entries() {
        let included = entry.value.as_str().filter(|_| &*entry.key == "get_file");
        match included.or(nested_template(entry)) {
            Some(name) => found.push((source.resolve(base, name), entry.value.span().clone())),
            None => find_names(source, base, &entry.value, found),
        }
    }
    node.items().iter().for_each(|item| find_names(source, base, item, found));
}

fn nested_template(entry: &Entry) -> Option<&str> {
    entry.value.as_str().filter(|name| &*entry.key == "type" && is_template_name(name))
}

/// What the node names, if it is an `AWS::CloudFormation::Stack`.
fn template_url(node: &Node) -> Option<&Node> {
    let (_, properties) =
        [("Type", "Properties"), ("type", "properties")].into_iter().find(|(key, _)| {
            node.get(key).and_then(Node::as_str) == Some("AWS::CloudFormation::Stack")
        })?;
    let url = node.get(properties)?.get("TemplateURL")?;
    url.as_str()?.contains("://").then_some(url)
}
