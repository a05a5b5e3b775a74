//! The names in a blueprint that lead to its own inputs, nodes and files.

use gen_lsp_types::CompletionItemKind as Kind;

use super::Part::{self, Item, Key};
use super::{Scope, Slot, declared};

pub(super) fn slot(scope: &Scope, path: &[Part]) -> Slot {
    Slot::values(match path {
        [.., Key("get_input")] | [.., Key("get_input"), Item(0)] => {
            declared::names(&scope.root, "inputs", Kind::Variable)
        }
        [.., Key("get_property" | "get_attribute"), Item(0)]
        | [.., Key("relationships"), Item(_), Key("target")]
        | [Key("groups"), _, Key("members"), Item(_)] => {
            declared::names(&scope.root, "node_templates", Kind::Reference)
        }
        [Key("node_templates"), _, Key("type")] | [Key("node_types"), _, Key("derived_from")] => {
            declared::names(&scope.root, "node_types", Kind::Class)
        }
        [Key("imports"), Item(_)] => scope.paths(|name| name.ends_with(".yaml")),
        _ => Vec::new(),
    })
}
