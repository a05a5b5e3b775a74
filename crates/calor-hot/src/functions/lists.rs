//! The functions of lists.

use std::collections::HashSet;

use calor_model::python::{self, Loose};
use calor_model::{Data, Expr, Value};

use super::call::{Call, Outcome};
use super::marks::{marked, unknown_among, unknown_in};
use super::{Mistake, Site};

pub(super) fn concat(site: &Site) -> Result<Expr, Mistake> {
    site.call([site.arguments.clone()], |call, [lists]| concatenated(call, &lists))
}

pub(super) fn concat_unique(site: &Site) -> Result<Expr, Mistake> {
    site.call([site.arguments.clone()], |call, [lists]| {
        let all = concatenated(call, &lists)?;
        let mut seen = HashSet::new();
        let unique = all.items().iter().filter(|item| seen.insert(Loose(item)));
        Ok(unknown_in([&all]).unwrap_or_else(|| Value::list(unique.cloned())))
    })
}

pub(super) fn filter(site: &Site) -> Result<Expr, Mistake> {
    site.call(site.exactly()?, |call, [unwanted, list]| {
        if !python::truthy(&list) {
            return Ok(list);
        }
        if !list.is_unknown() {
            call.list(&list, "what it filters")?;
        }
        if !python::truthy(&unwanted) {
            return Ok(list);
        }
        if !unwanted.is_unknown() {
            call.list(&unwanted, "the values to leave out")?;
        }
        Ok(unknown_in([&unwanted, &list]).unwrap_or_else(|| {
            let dropped: HashSet<_> = unwanted.items().iter().map(Loose).collect();
            let kept = list.items().iter().filter(|item| !dropped.contains(&Loose(item)));
            Value::list(kept.cloned()).marked_like(&unwanted)
        }))
    })
}

pub(super) fn contains(site: &Site) -> Result<Expr, Mistake> {
    site.call(site.exactly()?, |call, [item, list]| {
        let is_found = match list.data() {
            Data::Unknown(_) => false,
            Data::String(_) if item.is_unknown() => false,
            Data::String(text) => text.contains(call.text(&item, "what it looks for in a string")?),
            _ => call
                .list(&list, "what it looks in")?
                .iter()
                .any(|other| python::equal(&item, other)),
        };
        let unknown = unknown_in([&item, &list]).filter(|_| !is_found);
        Ok(unknown.unwrap_or_else(|| marked(is_found, [&item, &list])))
    })
}

fn concatenated(call: &Call, lists: &Value) -> Outcome {
    if lists.is_unknown() {
        return Ok(lists.derived_unknown().unwrap_or_default());
    }
    let mut items = Vec::new();
    for (index, list) in call.list(lists, "its arguments")?.iter().enumerate() {
        if !list.is_null() && !list.is_unknown() {
            let found = call.list(list, "each argument");
            items
                .extend_from_slice(found.map_err(|error| error.at(call.span(0, &[index.into()])))?);
        }
    }
    Ok(unknown_among(lists.items()).unwrap_or_else(|| items.into()))
}
