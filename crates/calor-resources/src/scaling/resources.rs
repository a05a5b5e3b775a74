//! `OS::Heat::AutoScalingGroup`.

use calor_core::{Expansion, Group, GroupType, Members};
use calor_model::schema::TypeSchema;
use calor_model::{EvalError, Expr, Name, Problem, Resource, Value, did_you_mean};

use super::member_list::MemberList;
use super::size::Terms;
use crate::heat::group::{member, references_by_name, written};

const MAPS: [&str; 3] = ["properties", "metadata", "update_policy"];
const TEXTS: [&str; 3] = ["type", "deletion_policy", "description"];

pub(super) struct ResourceFleet {
    pub schema: &'static TypeSchema,
    pub terms: &'static Terms,
}

impl GroupType for ResourceFleet {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let (mut problems, definition) = (self.terms.validate(properties), &properties["resource"]);
        if !definition.is_unknown() && definition["type"].is_null() {
            problems.push(Problem::error(["resource"], "`resource` needs a `type`"));
        }
        let given = definition.entries().iter().filter(|(_, it)| !it.is_null() && !it.is_unknown());
        for (key, value) in given {
            let (key, path) = (&**key, ["resource", key]);
            let wrong = |kind| {
                Problem::error(path, format!("`{key}` must be {kind}, but it is {}", value.kind()))
            };
            if MAPS.contains(&key) {
                problems.extend(value.as_map().is_none().then(|| wrong("a map")));
            } else if TEXTS.contains(&key) {
                problems.extend(value.as_str().is_none().then(|| wrong("a string")));
            } else {
                let problem =
                    Problem::warning(path, format!("`{key}` means nothing for a group's member"));
                problems
                    .push(problem.at_key().with_hint(did_you_mean(key, MAPS.iter().chain(&TEXTS))));
            }
        }
        problems
    }

    fn member_types<'a>(&self, properties: &'a Value) -> Vec<(&'a Value, &'static [&'static str])> {
        vec![(&properties["resource"]["type"], &["resource", "properties"])]
    }

    fn expand(&self, group: &Group<'_>) -> Result<Expansion, Vec<Problem>> {
        let definition = &group.properties["resource"];
        if definition["type"].as_str().is_none() {
            return Ok(MemberList::sample(group).expansion);
        }
        let has_changed = group.earlier_properties().any(|it| it["resource"] != *definition);
        let rolling = Some(group.properties["rolling_updates"].clone());
        let existing = group.existing.iter().map(|(name, _)| name).collect();
        let MemberList { names, expansion } =
            MemberList::draw_up(group, self.terms, existing, rolling, has_changed)?;

        let at = |key| written(group, &["resource", key]);
        let part = |key| Expr::computed(definition[key].clone(), at(key));
        let optional = |key| (!definition[key].is_null()).then(|| part(key));
        let resource = Resource {
            metadata: optional("metadata"),
            update_policy: optional("update_policy"),
            deletion_policy: optional("deletion_policy"),
            description: definition["description"].masked().as_str().map(Name::from),
            ..member(group, &definition["type"], at("type"), part("properties"))
        };
        let members = names.into_iter().map(|name| (name, resource.clone())).collect();
        Ok(Expansion { members, keeps_amendment: !has_changed, ..expansion })
    }

    fn completed(&self, properties: &Value, data: &Value) -> Option<Value> {
        self.terms.cool_down(properties, data)
    }

    /// The key counts the members that there are, whatever their names.
    fn member_at(&self, members: &dyn Members, key: &str) -> Option<Name> {
        let named = members.names().into_iter().nth(key.parse().ok()?);
        Some(named.unwrap_or_else(|| format!("#{key}").into()))
    }

    /// As in Heat, a path after `refs` or `refs_map` selects nothing.
    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        path: &[Value],
    ) -> Result<Value, EvalError> {
        let names = members.names();
        let of_each = || {
            let Some((wanted, rest)) =
                path.split_first().and_then(|(it, rest)| Some((it.as_str()?, rest)))
            else {
                let message =
                    format!("`{name}` must be followed by the name of the members' attribute");
                return Err(EvalError::new(message));
            };
            names
                .iter()
                .map(|member| members.attribute(member, wanted, rest))
                .collect::<Result<Vec<_>, _>>()
        };
        match name {
            "current_size" => Ok(names.len().into()),
            "refs" => members.references(),
            "refs_map" => references_by_name(members),
            "outputs" => Ok(Value::map(names.iter().cloned().zip(of_each()?))),
            "outputs_list" => Ok(of_each()?.into()),
            _ => Err(EvalError::new(format!("a scaling group has no attribute `{name}`"))
                .with_hint(format!("for that of each member, ask for `outputs_list, {name}`"))),
        }
    }
}
