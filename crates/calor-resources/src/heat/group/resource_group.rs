use std::collections::HashSet;

use calor_core::{Expansion, Group, GroupType, Members, ResourceRecord};
use calor_model::schema::TypeSchema;
use calor_model::{EvalError, Expr, Name, Problem, Resource, Value, limits};

use super::index::Indexed;
use super::{attribute, batches, check_room, member, references_by_name, removal, written};

/// The most that a group's members may hold in copies that differ only by their index.
const INDEXED_BYTES: usize = 8 * limits::VALUE_BYTES;

pub(crate) const NAME: &str = "OS::Heat::ResourceGroup";

/// In its data: the `size` that a user has scaled it to, the `count` that this overrules for as
/// long as that stays, and the members that were `removed` by name.
const SCALED: &str = "scaled";

pub(in crate::heat) struct ResourceGroup(pub &'static TypeSchema);

impl GroupType for ResourceGroup {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn member_types<'a>(&self, properties: &'a Value) -> Vec<(&'a Value, &'static [&'static str])> {
        vec![(&properties["resource_def"]["type"], &["resource_def", "properties"])]
    }

    fn expand(&self, group: &Group<'_>) -> Result<Expansion, Vec<Problem>> {
        let mut lapses = Vec::new();
        let (mut data, mut scaled) =
            (removal::settle(group, &mut lapses), group.data[SCALED].clone());
        let count = &group.properties["count"];
        if !scaled.is_null() && count.is_known() && !data.is_unknown() {
            scaled = if scaled["count"] == *count { scaled } else { scaled.without("size") };
            data = data.with(SCALED, scaled.clone());
        }
        let removed: HashSet<&str> = removal::names(&data).chain(removal::names(&scaled)).collect();
        let mut unused = (0_usize..)
            .map(|index| Name::from(index.to_string()))
            .filter(|name| !removed.contains(&**name));
        // The cast saturates, so a count beyond any integer is refused as too large.
        let count = count.as_f64().map(|count| scaled["size"].as_f64().unwrap_or(count) as usize);
        check_room(group, "count", count.unwrap_or(0))?;

        let type_name = group.properties["resource_def"]["type"].as_str();
        if count.is_none() || (count > Some(0) && (type_name.is_none() || data.is_unknown())) {
            let sample: Vec<Name> = unused.take(1).collect();
            let members = members(group, sample)?.into_iter().collect();
            return Ok(Expansion {
                members,
                is_sample: true,
                data: group.data.clone(),
                lapses,
                ..Expansion::default()
            });
        }

        let mut names: Vec<Name> = unused.by_ref().take(count.unwrap_or(0)).collect();
        let present = group
            .existing
            .iter()
            .map(|(name, _)| &**name)
            .filter(|name| !removed.contains(name))
            .collect();
        let members_change = group
            .earlier_properties()
            .any(|it| it["resource_def"] != group.properties["resource_def"]);
        let schedule = batches::schedule(group, members_change, &names, &present, unused);
        names.extend(schedule.temporary.iter().cloned());
        check_room(group, "count", names.len())?;
        Ok(Expansion {
            members: members(group, names)?.into_iter().collect(),
            data: data.clone(),
            lapses,
            ..schedule
        })
    }

    fn adopt(&self, properties: &Value, members: &[Name]) -> Value {
        let (data, count) = (removal::inferred(properties, members), &properties["count"]);
        // Only a user's `scale` gives a group more members than its count.
        match count.as_f64().is_some_and(|count| members.len() as f64 > count) {
            true => data.with(
                SCALED,
                Value::map([("size", members.len().into()), ("count", count.clone())]),
            ),
            false => data,
        }
    }

    /// As in Heat, a path after `refs_map` or `removed_rsrc_list` selects nothing.
    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        path: &[Value],
    ) -> Result<Value, EvalError> {
        match name {
            "refs_map" => references_by_name(members),
            "removed_rsrc_list" => match members.data() {
                data if data.is_unknown() => Ok(data.select(&["removed".into()])),
                data => {
                    let removed = [data, &data[SCALED]].map(|it| it["removed"].items()).concat();
                    Ok(Value::from(removed).marked_like(&data["removed"]))
                }
            },
            _ => attribute(members, name, path),
        }
    }
}

/// The data of a group that a user has given this size, without these members.
pub(crate) fn resized(group: &ResourceRecord, size: usize, leaving: &[Name]) -> Value {
    let removed =
        removal::names(&group.data[SCALED]).map(Name::from).chain(leaving.iter().cloned());
    let scaled = Value::map([
        ("size", size.into()),
        ("count", group.properties["count"].clone()),
        ("removed", Value::list(removed)),
    ]);
    group.data.with(SCALED, scaled)
}

/// None if their type is unknown.
fn members(group: &Group<'_>, names: Vec<Name>) -> Result<Vec<(Name, Resource)>, Vec<Problem>> {
    let definition = &group.properties["resource_def"];
    if definition["type"].as_str().is_none() {
        return Ok(Vec::new());
    }
    let (properties, variable) = match group.properties["index_var"].as_str() {
        Some(variable) => (without_nulls(&definition["properties"]), variable),
        None => (Value::unknown(), ""),
    };
    let indexed = Indexed::new(&properties, variable);
    if indexed.cost().saturating_mul(names.len()) > INDEXED_BYTES {
        let message = format!(
            "the members' copies of what holds `index_var` would take more than {} MiB",
            INDEXED_BYTES >> 20
        );
        let hint = "pass the index in a property of its own, apart from long texts".to_owned();
        return Err(vec![Problem::error(["resource_def", "properties"], message).with_hint(hint)]);
    }
    let at = |key| written(group, &["resource_def", key]);
    let (type_at, properties_at) = (at("type"), at("properties"));
    let metadata =
        definition.get("metadata").map(|metadata| Expr::computed(metadata.clone(), at("metadata")));
    let members = names.into_iter().map(|name| {
        let properties = Expr::computed(indexed.named(&name), properties_at);
        (
            name,
            Resource {
                metadata: metadata.clone(),
                ..member(group, &definition["type"], type_at, properties)
            },
        )
    });
    Ok(members.collect())
}

/// A member takes a null property as unset, where any other resource takes it as empty.
pub(crate) fn without_nulls(properties: &Value) -> Value {
    if !properties.children().any(Value::is_null) {
        return properties.clone();
    }
    let kept = properties.entries().iter().filter(|(_, value)| !value.is_null());
    let kept = Value::map(kept.map(|(name, value)| (name.clone(), value.clone())));
    if properties.is_secret() { kept.into_secret() } else { kept }
}
