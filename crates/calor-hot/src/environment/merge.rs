//! `parameter_merge_strategies`: how a later environment's value meets an earlier one's.

use std::collections::HashMap;

use calor_model::{Data, Name, Value, python};
use calor_source::Entry;

use super::{Setting, Settings};
use crate::parameters::{Outline, ParameterType};
use crate::report::Report;

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    Overwrite,
    Merge,
    DeepMerge,
}

pub(super) struct Merger<'a> {
    outlines: &'a HashMap<Name, Outline>,
    /// The first file that sets a parameter fixes its strategy.
    strategies: HashMap<Name, Strategy>,
}

impl<'a> Merger<'a> {
    pub(super) fn new(outlines: &'a HashMap<Name, Outline>) -> Self {
        Self { outlines, strategies: HashMap::new() }
    }

    /// Adds one file's `entries`. The first that there are go in whole; of later ones, nulls and
    /// unknown names are passed over.
    pub(super) fn merge(
        &mut self,
        report: &mut Report,
        settings: &mut Settings,
        entries: &[Entry],
        strategies: &Value,
    ) {
        let is_first = settings.is_empty();
        for entry in entries {
            let (name, mut setting) = (&entry.key, Setting::from(entry));
            let outline = self.outlines.get(name).filter(|_| !setting.value.is_null());
            let strategy = outline.map(|_| self.strategy(report, entry, strategies));
            match (strategy, outline.and_then(|outline| outline.kind)) {
                _ if is_first => {}
                (None, _) => continue,
                (Some(Strategy::Overwrite), _) | (_, None) => {}
                (Some(strategy), Some(kind)) => {
                    let old = settings.get(name).map(|old| old.value.clone()).unwrap_or_default();
                    match merged(kind, &old, &setting.value, strategy == Strategy::DeepMerge) {
                        Some(value) => setting.value = value,
                        None => report.error(
                            &entry.key_span,
                            format!("this value of `{name}` cannot be merged with what came before"),
                            format!("strings, lists and maps merge with their own kind; otherwise set `{name}: overwrite` in `parameter_merge_strategies`"),
                        ),
                    }
                }
            }
            settings.insert(name.clone(), setting);
        }
    }

    fn strategy(&mut self, report: &mut Report, entry: &Entry, strategies: &Value) -> Strategy {
        let name = &entry.key;
        let named = |value: &Value| match value.as_str()? {
            "overwrite" => Some(Strategy::Overwrite),
            "merge" => Some(Strategy::Merge),
            "deep_merge" => Some(Strategy::DeepMerge),
            _ => None,
        };
        let fallback = named(&strategies["default"]).unwrap_or(Strategy::Overwrite);
        let chosen = strategies.get(name).map(|value| {
            named(value).unwrap_or_else(|| {
                let message = format!(
                    "{} is not a merge strategy, so `{name}` gets the default one",
                    value.brief()
                );
                report.warn(&entry.key_span, message, "use `overwrite`, `merge` or `deep_merge`");
                fallback
            })
        });
        let fixed = *self.strategies.entry(name.clone()).or_insert(chosen.unwrap_or(fallback));
        if chosen.is_some_and(|chosen| chosen != fixed) {
            let message =
                format!("an earlier environment set `{name}` with another merge strategy");
            report.error(
                &entry.key_span,
                message,
                "name the strategy in the first file that sets the parameter",
            );
        }
        fixed
    }
}

/// `old` is null if there is none.
fn merged(kind: ParameterType, old: &Value, new: &Value, is_deep: bool) -> Option<Value> {
    match kind {
        ParameterType::Json => merged_maps(old, &kind.read(new).ok()?, is_deep),
        ParameterType::List if new.as_list().is_some() || new.as_str().is_some() => {
            merged_lists(old, new)
        }
        ParameterType::String => joined(old, "", new),
        _ => None,
    }
}

fn merged_maps(old: &Value, new: &Value, is_deep: bool) -> Option<Value> {
    if !python::truthy(old) {
        return Some(new.clone());
    }
    let mut map = old.as_map()?.clone();
    for (key, value) in new.as_map()? {
        let value = match value.data() {
            Data::Null => continue,
            Data::Map(_) if is_deep => merged_maps(&old[key], value, true)?,
            Data::List(_) if is_deep => merged_lists(&old[key], value)?,
            Data::String(_) if is_deep => joined(&old[key], "", value)?,
            _ => value.clone(),
        };
        map.insert(key.clone(), value);
    }
    Some(map.into())
}

fn merged_lists(old: &Value, new: &Value) -> Option<Value> {
    match new.as_list() {
        _ if !python::truthy(old) => Some(new.clone()),
        Some(items) => Some([old.as_list()?, items].concat().into()),
        None => joined(old, ",", new),
    }
}

fn joined(old: &Value, separator: &str, new: &Value) -> Option<Value> {
    let old = if old.is_null() { "" } else { old.as_str()? };
    Some([old, new.as_str()?].join(separator).into())
}
