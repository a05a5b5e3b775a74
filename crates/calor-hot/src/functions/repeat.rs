//! `repeat`.

use calor_model::{Data, EvalError, Expr, ExprKind, Map, Name, Value};

use super::call::{Call, ITEM_BYTES, Outcome};
use super::marks::{marked, unknown_among, unknown_in};
use super::{Mistake, Site};
use crate::report::quoted;
use crate::version::Version;

pub(super) fn repeat(site: &Site) -> Result<Expr, Mistake> {
    let (for_each, template) = (site.field("for_each")?, site.field("template")?);
    let fields = site.definition.fields;
    let can_zip = site.version() >= Version::Pike;
    site.warn_of_other_fields(if can_zip { fields } else { &fields[..2] });
    let permutes = match site.arguments.entry("permutations").filter(|_| can_zip) {
        None => true,
        Some(entry) => (entry.value.constant().and_then(Value::as_bool))
            .ok_or_else(|| site.wrong_shape(&entry.value, "`permutations`", "`true` or `false`"))?,
    };
    if matches!(for_each.kind(), ExprKind::Literal(_) | ExprKind::List(_)) {
        return Err(site.wrong_shape(&for_each, "`for_each`", "a map").on_checking());
    }
    let takes_maps = permutes && site.version() >= Version::Newton;
    site.call([for_each, template], move |call, [for_each, template]| {
        if !for_each.is_unknown() && call.map(&for_each, "`for_each`")?.is_empty() {
            return Err(call.misuse("needs a placeholder in `for_each`"));
        }
        let lists = for_each.entries().iter().map(|(key, list)| match list.data() {
            Data::Null | Data::Unknown(_) | Data::List(_) => Ok(list.clone()),
            Data::Map(map) if takes_maps => {
                let keys = Value::list(map.keys().cloned());
                Ok(if list.is_secret() { keys.into_secret() } else { keys })
            }
            _ => Err(call.wrong_kind(list, &quoted(key, &for_each), "a list")),
        });
        let lists = lists.collect::<Result<Vec<_>, _>>()?;
        if let Some(unknown) = unknown_among(lists.iter().chain([&for_each])) {
            return Ok(unknown);
        }
        copies(call, &for_each, &lists, &template, permutes)
    })
}

fn copies(
    call: &Call,
    for_each: &Value,
    lists: &[Value],
    template: &Value,
    permutes: bool,
) -> Outcome {
    let lengths = || lists.iter().map(|list| list.items().len());
    let given = || lists.iter().filter_map(Value::as_list).map(<[Value]>::len);
    if !permutes && given().min() != given().max() {
        let hint = "with `permutations: false` they are walked side by side".to_owned();
        return Err(call.error("needs lists of one length in `for_each`").with_hint(hint));
    }
    let count = if permutes {
        lengths().fold(1, usize::saturating_mul)
    } else {
        lengths().min().unwrap_or(0)
    };
    // Each placeholder takes a pass over each copy.
    let cost = (ITEM_BYTES + template.weight()).saturating_mul(count);
    call.check_size(cost.max(cost.saturating_mul(lists.len()) / PASSES))?;
    let mut filler = Filler { call, for_each, choice: Vec::new(), bytes: 0 };
    let copies = (0..count).map(|number| {
        let mut rest = number;
        filler.choice.clear();
        for (key, list) in for_each.entries().keys().zip(lists).rev() {
            let items = list.items();
            filler.choice.push((key, &items[rest % items.len()]));
            rest = if permutes { rest / items.len() } else { rest };
        }
        filler.choice.reverse();
        filler.fill(template)
    });
    Ok(copies.collect::<Result<Vec<_>, _>>()?.into())
}

/// How many passes over the largest value one call may make.
const PASSES: usize = 16;

/// Fills in copies of the template, counting the text that it makes.
struct Filler<'a> {
    call: &'a Call<'a>,
    for_each: &'a Value,
    choice: Vec<(&'a Name, &'a Value)>,
    bytes: usize,
}

impl Filler<'_> {
    fn fill(&mut self, template: &Value) -> Outcome {
        let filled = match template.data() {
            Data::String(_) => return self.fill_text(template.clone()),
            Data::Unknown(_) => return Ok(template.derived_unknown().unwrap_or_default()),
            Data::List(items) => {
                items.iter().map(|item| self.fill(item)).collect::<Result<Vec<_>, _>>()?.into()
            }
            Data::Map(entries) => self.fill_map(entries)?,
            _ => template.clone(),
        };
        Ok(if template.is_secret() { filled.into_secret() } else { filled })
    }

    fn fill_map(&mut self, entries: &Map) -> Outcome {
        let keys = entries.keys().map(|key| self.fill_text(key.clone().into()));
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        let mut map = Map::with_capacity(entries.len());
        for (key, value) in keys.iter().zip(entries.values()) {
            map.insert(key.as_str().unwrap_or_default().into(), self.fill(value)?);
        }
        Ok(unknown_in(&keys).unwrap_or_else(|| marked(map, &keys)))
    }

    /// What one placeholder puts in is searched for the next.
    fn fill_text(&mut self, mut filled: Value) -> Outcome {
        for (key, item) in &self.choice {
            let Some(text) = filled.as_str() else { break };
            let new = if item.is_unknown() { "" } else { self.item_text(key, item)? };
            let matches = text.matches(&***key).count();
            if text == &***key {
                filled = (*item).clone().marked_like(&filled);
            } else if matches > 0 {
                let added = matches.saturating_mul(new.len());
                self.call.check_size(added.saturating_add(self.bytes + text.len()))?;
                let inputs = [&filled, *item];
                filled = unknown_in(inputs)
                    .unwrap_or_else(|| marked(text.replace(&***key, new), inputs));
            }
        }
        self.bytes += filled.weight();
        self.call.check_size(self.bytes).map(|()| filled)
    }

    fn item_text<'v>(&self, key: &str, item: &'v Value) -> Result<&'v str, EvalError> {
        item.as_str().ok_or_else(|| {
            let role = format!("each item of {}", quoted(key, self.for_each));
            self.call.wrong_kind(item, &role, "a string").at(self.call.span(0, &[key.into()]))
        })
    }
}
