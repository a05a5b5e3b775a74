//! What can stand where in a HOT or CloudFormation template.

use calor_hot::describe::{DELETION_POLICIES, Format, argument_keys, formats};
use calor_model::schema::CLOUD_KINDS;
use gen_lsp_types::CompletionItemKind as Kind;

use super::Part::{self, Item, Key};
use super::{Scope, Slot, Symbol, declared, words};

pub(super) fn slot(scope: &Scope, path: &[Part]) -> Slot {
    let Some(format) = format(scope) else { return Slot::default() };
    // Only the names of sections, and the keys of their entries, differ between formats.
    let in_hot = path.iter().enumerate().map(|(depth, part)| match part {
        Key(key) if depth == 0 || depth == 2 => Key(format.hot_word(key)),
        other => *other,
    });
    let in_hot: Vec<_> = in_hot.collect();
    let is_condition = matches!(
        in_hot[..],
        [Key("conditions"), _, ..]
            | [Key("resources" | "outputs"), _, Key("condition"), ..]
            | [.., Key("if" | "Fn::If"), Item(0)]
    );
    let is_value = matches!(
        in_hot[..],
        [Key("outputs"), _, Key("value"), ..]
            | [Key("resources"), _, Key("properties" | "metadata" | "update_policy"), _, ..]
            | [Key("resources"), _, Key("deletion_policy" | "external_id"), ..]
    );
    if !is_value && !is_condition {
        return structure(scope, &format, &in_hot);
    }
    if let Some(names) = reference(scope, &format, path) {
        return Slot::values(names);
    }
    let slot = match in_hot[..] {
        [.., Key("if" | "Fn::If"), Item(0)] => Slot::values(conditions(scope)),
        [.., Key("condition" | "not")] | [.., Key("and" | "or" | "not"), Item(_)]
            if is_condition =>
        {
            Slot::values(conditions(scope))
        }
        [.., Key(function)] if !argument_keys(function).is_empty() => {
            let keys = argument_keys(function).iter();
            Slot::keys(keys.map(|key| Symbol::new(*key, Kind::Keyword)).collect())
        }
        _ => structure(scope, &format, &in_hot),
    };
    let functions = format.functions().filter(|it| is_condition || !it.is_only_for_conditions);
    let functions = functions.map(|function| Symbol {
        detail: format!("{}: {}", function.name, function.usage),
        kind: Kind::Function,
        ..words::explain(function.name)
    });
    Slot { functions: functions.collect(), ..slot }
}

/// The newest of its kind, while the version is being typed.
fn format(scope: &Scope) -> Option<Format> {
    let declared = |format: &Format| scope.root.get(format.key);
    let is_exact = |format: &Format| {
        declared(format).and_then(|node| node.as_str()).is_some_and(|it| format.names.contains(&it))
    };
    formats().into_iter().max_by_key(|format| (is_exact(format), declared(format).is_some()))
}

/// The names that a function takes at `path`, if it takes names there.
fn reference(scope: &Scope, format: &Format, path: &[Part]) -> Option<Vec<Symbol>> {
    Some(match path {
        [.., Key("get_param")] | [.., Key("get_param"), Item(0)] => parameters(scope, format),
        [.., Key("Ref")] => [parameters(scope, format), resources(scope, path)].concat(),
        [.., Key("get_resource")] | [.., Key("get_attr" | "Fn::GetAtt"), Item(0)] => {
            resources(scope, path)
        }
        [call @ .., Item(1)] if matches!(call, [.., Key("get_attr" | "Fn::GetAtt")]) => {
            let name = scope.node(call)?.items().first()?.as_str()?;
            scope.attributes(name, declared::resource(&scope.root, name)?)
        }
        [.., Key("get_file")] => scope.paths(|_| true),
        _ => return None,
    })
}

fn structure(scope: &Scope, format: &Format, path: &[Part]) -> Slot {
    let vocabulary = format.vocabulary();
    let keys = |names: Vec<&str>| {
        let explain =
            |name| Symbol { name: String::from(name), ..words::explain(format.hot_word(name)) };
        Slot::keys(names.into_iter().map(explain).collect())
    };
    match path {
        [] => keys(vocabulary.sections),
        [Key(key)] if *key == format.key => {
            Slot::choices(formats().into_iter().filter(|it| it.key == *key).flat_map(|it| it.names))
        }
        [Key("parameter_groups"), Item(_)] => keys(vec!["label", "description", "parameters"]),
        [Key("parameter_groups"), Item(_), Key("parameters"), Item(_)] => {
            Slot::values(parameters(scope, format))
        }
        [Key("parameters"), Key(_), path @ ..] => match path {
            [] => keys(vocabulary.parameter_keys),
            [Key("type")] => Slot::choices(vocabulary.parameter_types),
            [Key("hidden" | "immutable")] => Slot::choices(["true", "false"]),
            [Key("constraints"), Item(_)] => {
                keys([vocabulary.constraint_rules, vec!["description"]].concat())
            }
            [Key("constraints"), _, Key("range" | "length")] => keys(vec!["min", "max"]),
            [Key("constraints"), _, Key("modulo")] => keys(vec!["step", "offset"]),
            [Key("constraints"), _, Key("custom_constraint")] => {
                Slot::choices(CLOUD_KINDS.iter().copied())
            }
            _ => Slot::default(),
        },
        [Key("outputs"), Key(_)] => keys(vocabulary.output_keys),
        [Key("resources"), Key(name), inside @ ..] => {
            let resource = declared::resource(&scope.root, name).cloned().unwrap_or_default();
            match inside {
                [] => keys(vocabulary.resource_keys),
                [Key("type")] => Slot::values(scope.types()),
                [Key("depends_on")] | [Key("depends_on"), Item(_)] => {
                    Slot::values(resources(scope, path))
                }
                [Key("deletion_policy")] => Slot::choices(DELETION_POLICIES),
                [Key("properties"), path @ ..] => scope.property_slot(name, &resource, path),
                [Key("update_policy"), path @ ..] => {
                    scope.update_policy_slot(name, &resource, path)
                }
                _ => Slot::default(),
            }
        }
        _ => Slot::default(),
    }
}

fn parameters(scope: &Scope, format: &Format) -> Vec<Symbol> {
    let declared = declared::parameters(&scope.root, Kind::Variable);
    [declared, words::explained(format.vocabulary().pseudo_parameters)].concat()
}

/// The resource that `path` is inside cannot refer to itself.
fn resources(scope: &Scope, path: &[Part]) -> Vec<Symbol> {
    let mut resources = declared::names(&scope.root, "resources", Kind::Reference);
    for resource in &mut resources {
        resource.is_offered = !matches!(path, [Key("resources" | "Resources"), Key(own), ..] if *own == resource.name);
    }
    resources
}

fn conditions(scope: &Scope) -> Vec<Symbol> {
    declared::names(&scope.root, "conditions", Kind::Constant)
}
