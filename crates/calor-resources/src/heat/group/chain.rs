use calor_core::{Expansion, Group, GroupType, Members};
use calor_model::schema::TypeSchema;
use calor_model::{EvalError, Expr, Problem, Step, Value};

use super::{attribute, check_room, member, written};

pub(in crate::heat) struct ResourceChain(pub &'static TypeSchema);

impl GroupType for ResourceChain {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn member_types<'a>(&self, properties: &'a Value) -> Vec<(&'a Value, &'static [&'static str])> {
        let types = properties["resources"].items().iter();
        types.map(|type_name| (type_name, &["resource_properties"][..])).collect()
    }

    fn expand(&self, group: &Group<'_>) -> Result<Expansion, Vec<Problem>> {
        let types = &group.properties["resources"];
        check_room(group, "resources", types.items().len())?;
        let shared = group.properties["resource_properties"].clone();
        let properties = Expr::computed(shared, written(group, &["resource_properties"]));
        let is_serial = group.properties["concurrent"].as_bool() != Some(true);
        let is_sample = group.properties.is_unknown() || !types.is_known();
        let (mut expansion, mut problems) =
            (Expansion { is_sample, ..Expansion::default() }, Vec::new());
        for (index, type_name) in
            types.items().iter().enumerate().filter(|(_, name)| !name.is_unknown())
        {
            let path = ["resources".into(), Step::Index(index)];
            if type_name.as_str().is_none() {
                let message = format!(
                    "`resources[{index}]` must be the name of a type, but it is {}",
                    type_name.kind()
                );
                problems.push(Problem::error(path, message));
                continue;
            }
            let mut member =
                member(group, type_name, group.written.locate(&path), properties.clone());
            let previous = expansion.members.last().filter(|_| is_serial);
            member.depends_on.extend(previous.map(|(name, _)| (name.clone(), group.span.clone())));
            expansion.members.insert(index.to_string().into(), member);
        }
        if problems.is_empty() { Ok(expansion) } else { Err(problems) }
    }

    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        path: &[Value],
    ) -> Result<Value, EvalError> {
        attribute(members, name, path)
    }
}
