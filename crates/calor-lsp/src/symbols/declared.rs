//! The names that a file declares: parameters, resources, outputs and the like.

use calor_hot::describe::{self, part};
use calor_model::{MASK, Value, python};
use calor_source::{Entry, Node};
use gen_lsp_types::CompletionItemKind;

use super::Symbol;

/// The entries of the section that HOT calls `word`.
fn section<'a>(root: &'a Node, word: &'static str) -> &'a [Entry] {
    describe::entry(root, word).map(|section| section.value.entries()).unwrap_or_default()
}

pub(super) fn resource<'a>(root: &'a Node, name: &str) -> Option<&'a Node> {
    describe::entry(root, "resources")?.value.get(name)
}

pub(super) fn names(root: &Node, word: &'static str, kind: CompletionItemKind) -> Vec<Symbol> {
    section(root, word).iter().map(|entry| symbol(entry, kind)).collect()
}

pub(super) fn parameters(root: &Node, kind: CompletionItemKind) -> Vec<Symbol> {
    let parameters = section(root, "parameters").iter().map(|entry| {
        let declaration = entry.value.value();
        let default = part(declaration, "default");
        // In a sketch every value is text, so anything but a plain no hides it.
        let is_hidden = [&declaration["hidden"], &declaration["NoEcho"]]
            .into_iter()
            .any(|it| python::truthy(it) && !python::str(it).eq_ignore_ascii_case("false"));
        let fact = match is_hidden {
            _ if default.is_null() => "required".to_owned(),
            true => format!("default {MASK}"),
            false => format!("default {}", default.brief()),
        };
        let symbol = symbol(entry, kind);
        let detail = format!("{}; {fact}", symbol.detail).trim_start_matches("; ").to_owned();
        Symbol { detail, is_required: default.is_null(), ..symbol }
    });
    parameters.collect()
}

/// What a caller can read of a template.
pub(super) fn outputs(root: &Node) -> Vec<Symbol> {
    let mut outputs = names(root, "outputs", CompletionItemKind::Field);
    outputs.retain(|output| output.name != "OS::stack_id");
    outputs
}

pub(super) fn text(node: &Value, word: &'static str) -> String {
    part(node, word).as_str().unwrap_or_default().trim().to_owned()
}

fn symbol(entry: &Entry, kind: CompletionItemKind) -> Symbol {
    Symbol {
        detail: text(entry.value.value(), "type"),
        description: text(entry.value.value(), "description"),
        definitions: vec![entry.key_span.clone()],
        ..Symbol::new(&*entry.key, kind)
    }
}
