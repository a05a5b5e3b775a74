//! What can stand where in an environment.

use calor_hot::describe::{ENVIRONMENT_SECTIONS, RESTRICTED_ACTIONS, is_template_name};
use calor_model::Hook;
use calor_source::Node;

use super::Part::{self, Item, Key};
use super::{Scope, Slot, types, words};
use crate::sketch;

pub(super) fn slot(scope: &Scope, path: &[Part]) -> Slot {
    match path {
        [] => Slot::keys(words::explained(ENVIRONMENT_SECTIONS)),
        [Key("parameters" | "parameter_defaults"), path @ ..] => {
            let mut all = Slot::default();
            for template in templates(scope) {
                let slot = types::parameter_slot(&template, path);
                all.keys.extend(slot.keys);
                all.values.extend(slot.values);
            }
            all
        }
        [Key("parameter_merge_strategies"), Key(_)] => {
            Slot::choices(["overwrite", "merge", "deep_merge"])
        }
        [Key("resource_registry"), path @ ..] => match path {
            [.., Key("hooks")] | [.., Key("hooks"), Item(_)] => {
                Slot::choices(Hook::ALL.map(Hook::name))
            }
            [.., Key("restricted_actions")] | [.., Key("restricted_actions"), Item(_)] => {
                Slot::choices(RESTRICTED_ACTIONS)
            }
            [Key("resources")] => Slot::default(),
            [Key("resources"), Key(_)] => {
                Slot::keys(words::explained(["hooks", "restricted_actions"]))
            }
            [.., Key(_)] => Slot::values(scope.types()),
            _ => Slot::default(),
        },
        _ => Slot::default(),
    }
}

/// An environment does not say whose it is, so these are the templates beside it and those it maps.
fn templates(scope: &Scope) -> Vec<Node> {
    let beside = scope.paths(is_template_name).into_iter().map(|symbol| symbol.name);
    let mapped = scope.root.value()["resource_registry"].children();
    let mut names: Vec<_> = beside.collect();
    names.sort();
    names.extend(mapped.filter_map(|target| target.as_str()).map(str::to_owned));
    let files = names.iter().filter_map(|name| scope.file_named(name));
    files.filter(calor_hot::is_template).map(|file| sketch::tree(&file)).collect()
}
