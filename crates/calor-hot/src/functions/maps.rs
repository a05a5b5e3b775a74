//! The functions of maps.

use calor_model::{Expr, Map, Value};

use super::call::{Call, Outcome};
use super::marks::{unknown_among, unknown_in};
use super::{Mistake, Site};
use crate::report::{one_of, quoted};

pub(super) fn merge(site: &Site) -> Result<Expr, Mistake> {
    site.call([site.arguments.clone()], |call, [maps]| {
        if !maps.is_unknown() && maps.as_str() != Some("") {
            call.list(&maps, "its arguments")?;
        }
        let mut merged = Map::new();
        for (index, map) in maps.items().iter().enumerate().filter(|(_, map)| !map.is_unknown()) {
            let entries = call.map(map, "each argument");
            merged
                .extend(entries.map_err(|error| error.at(call.span(0, &[index.into()])))?.clone());
        }
        let unknown = unknown_among(maps.items().iter().chain([&maps]));
        Ok(unknown.unwrap_or_else(|| with_secret_keys(merged, maps.items())))
    })
}

pub(super) fn replace(site: &Site) -> Result<Expr, Mistake> {
    site.call([site.arguments.clone()], |call, [arguments]| {
        if let Some(unknown) = unknown_among(arguments.items().iter().chain([&arguments])) {
            return Ok(unknown);
        }
        let [map, changes] = arguments.items() else {
            return Err(call.misuse("needs a map and the changes to make"));
        };
        call.map(map, "what it changes")?;
        let allowed = ["keys", "values"];
        if let Some(key) =
            call.map(changes, "the changes")?.keys().find(|key| !allowed.contains(&&***key))
        {
            let problem = format!("takes no {}", quoted(key, changes));
            return Err(call.error(problem).with_hint(one_of(key, &allowed)));
        }
        let (keys, values) = (&changes["keys"], &changes["values"]);
        match unknown_in([keys]).or_else(|| unknown_among([values])) {
            Some(unknown) => Ok(unknown),
            None => replaced(call, map, keys, values),
        }
    })
}

fn replaced(call: &Call, map: &Value, keys: &Value, values: &Value) -> Outcome {
    call.map(keys, "`keys`")?;
    let new_values = call.map(values, "`values`")?;
    let mut result = Map::new();
    for (key, value) in map.entries() {
        let renamed = &keys[key];
        let new_key = if renamed.is_null() { key.clone() } else { call.key(renamed)? };
        let is_taken =
            result.contains_key(&new_key) || (new_key != *key && map.get(&new_key).is_some());
        if is_taken && !renamed.is_null() {
            let problem =
                format!("cannot rename a key to {}: the map has one already", renamed.brief());
            return Err(call.error(problem).with_hint("choose a name that is free".to_owned()));
        }
        let new_value = match value.as_str() {
            Some(text) => new_values.get(text).map(|new| new.clone().marked_like(value)),
            None if value.is_unknown() && !new_values.is_empty() => value.derived_unknown(),
            None => None,
        };
        result.insert(new_key, new_value.unwrap_or_else(|| value.clone()));
    }
    Ok(with_secret_keys(result, [map]).marked_like(keys))
}

/// Values keep their own marks, but a key can be hidden only by hiding its whole map.
fn with_secret_keys<'v>(map: Map, sources: impl IntoIterator<Item = &'v Value>) -> Value {
    sources.into_iter().fold(map.into(), Value::keyed_like)
}
