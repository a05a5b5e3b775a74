//! What can stand where in `calor.yaml`.

use calor_project::schema::{self, Section};
use calor_source::Node;
use gen_lsp_types::CompletionItemKind;

use super::Part::{self, Item, Key};
use super::{Scope, Slot, Symbol, declared, types};
use crate::sketch;

pub(super) fn slot(scope: &Scope, path: &[Part]) -> Slot {
    let (section, path) = match path {
        [Key("targets"), Key(_), path @ ..] => (Section::Target, path),
        path => (Section::Top, path),
    };
    match path {
        [] => keys(section),
        [Key("rules"), Item(_)] => Slot::values(scope.paths(is_yaml)),
        [Key("stacks")] => Slot::keys(stacks(scope)),
        [Key("stacks"), Key(stack), path @ ..] => in_stack(scope, stack, path),
        _ => Slot::default(),
    }
}

fn in_stack(scope: &Scope, stack: &str, path: &[Part]) -> Slot {
    match path {
        [] => keys(Section::Stack),
        [Key("template")] | [Key("environments"), Item(_)] => Slot::values(scope.paths(is_yaml)),
        [Key("depends_on"), Item(_)] => Slot::values(stacks(scope)),
        [Key("protect" | "ignore"), Item(_)] | [Key("moved"), Key(_)] => {
            Slot::values(names(&template(scope, stack), "resources"))
        }
        [Key("import")] => Slot::keys(names(&template(scope, stack), "resources")),
        [Key("parameters")] => types::parameter_slot(&template(scope, stack), &[]),
        [Key("parameters"), name] => {
            let Slot { values, .. } = types::parameter_slot(&template(scope, stack), &[*name]);
            Slot { values, functions: keys(Section::Value).keys, ..Slot::default() }
        }
        [Key("parameters" | "secrets"), Key(_), Key("output"), Item(0)] => {
            Slot::values(stacks(scope))
        }
        [section @ Key("parameters" | "secrets"), name, Key("output"), Item(1)] => {
            let read =
                scope.node(&[Key("stacks"), Key(stack), *section, *name, Key("output"), Item(0)]);
            let other = template(scope, read.and_then(Node::as_str).unwrap_or_default());
            Slot::values(declared::outputs(&other))
        }
        _ => Slot::default(),
    }
}

fn keys(section: Section) -> Slot {
    let explain = |(key, meaning): (&str, &str)| Symbol {
        description: meaning.to_owned(),
        ..Symbol::new(key, CompletionItemKind::Keyword)
    };
    Slot::keys(schema::keys(section).map(explain).collect())
}

fn stacks(scope: &Scope) -> Vec<Symbol> {
    names(&scope.root, "stacks")
}

fn names(root: &Node, section: &str) -> Vec<Symbol> {
    let entries = root.get(section).map(Node::entries).unwrap_or_default().iter();
    let symbols = entries.map(|entry| Symbol {
        definitions: vec![entry.key_span.clone()],
        ..Symbol::new(&*entry.key, CompletionItemKind::Reference)
    });
    symbols.collect()
}

fn template(scope: &Scope, stack: &str) -> Node {
    let path = scope.node(&[Key("stacks"), Key(stack), Key("template")]).and_then(Node::as_str);
    path.and_then(|path| scope.file_named(path)).map(|file| sketch::tree(&file)).unwrap_or_default()
}

fn is_yaml(name: &str) -> bool {
    [".yaml", ".yml", ".json", ".template"].iter().any(|end| name.ends_with(end))
}
