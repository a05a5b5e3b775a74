//! The groups that make one deployment for each of their `servers`.

use calor_core::{Expansion, Group, GroupType, Members};
use calor_model::schema::TypeSchema;
use calor_model::{EvalError, Expr, Name, Problem, Value};

use crate::heat::group::{batches, check_room, member};

pub(in crate::software) struct DeploymentGroup {
    pub schema: &'static TypeSchema,
    /// The members' type.
    pub member: &'static str,
}

impl GroupType for DeploymentGroup {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn expand(&self, group: &Group<'_>) -> Result<Expansion, Vec<Problem>> {
        let (servers, shared) = (&group.properties["servers"], group.properties.without("servers"));
        let deployment = |name: &Name, server: &Value| {
            let properties = Expr::computed(shared.with("server", server.clone()), group.written);
            (name.clone(), member(group, self.member.into(), group.written, properties))
        };
        if let Some(server) = servers.derived_unknown().filter(|_| servers.is_unknown()) {
            let members = [deployment(&"0".into(), &server)].into();
            return Ok(Expansion { members, is_sample: true, ..Expansion::default() });
        }
        let servers = servers.entries();
        check_room(group, "servers", servers.len())?;
        let names: Vec<Name> = servers.keys().cloned().collect();
        let existing = group.existing.iter().map(|(name, _)| &**name);
        let present = existing.filter(|name| servers.contains_key(*name)).collect();
        let has_changed = group.earlier_properties().any(|it| it != group.properties);
        Ok(Expansion {
            members: servers.iter().map(|(name, server)| deployment(name, server)).collect(),
            ..batches::schedule(group, has_changed, &names, &present, std::iter::empty())
        })
    }

    /// A map by the keys of `servers`.
    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        path: &[Value],
    ) -> Result<Value, EvalError> {
        let name = match name {
            "deploy_stdouts" => "deploy_stdout",
            "deploy_stderrs" => "deploy_stderr",
            "deploy_status_codes" => "deploy_status_code",
            output => output,
        };
        let of_member = |key: Name| members.attribute(&key, name, &[]).map(|value| (key, value));
        let values = members.names().into_iter().map(of_member).collect::<Result<Vec<_>, _>>()?;
        Ok(Value::map(values).select(path))
    }
}
