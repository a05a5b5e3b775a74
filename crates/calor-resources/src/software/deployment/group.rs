//! The groups that make one deployment for each of their `servers`.

use std::collections::{HashMap, HashSet};

use calor_core::{Expansion, Group, GroupType, Members};
use calor_model::schema::TypeSchema;
use calor_model::{EvalError, Expr, Name, Problem, Value};
use indexmap::IndexMap;

use crate::cloud::Text;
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
            (name.clone(), member(group, &self.member.into(), group.written, properties))
        };
        if let Some(server) = servers.derived_unknown().filter(|_| servers.is_unknown()) {
            let members = [deployment(&"0".into(), &server)].into();
            return Ok(Expansion { members, is_sample: true, ..Expansion::default() });
        }
        check_room(group, "servers", servers.entries().len())?;
        let data = stand_ins(group, servers);
        let named = |(key, server): (&Name, _)| {
            (data[key].as_str().map_or(key.clone(), Name::from), server)
        };
        let servers: IndexMap<Name, &Value> = servers.entries().iter().map(named).collect();
        let names: Vec<Name> = servers.keys().cloned().collect();
        let existing = group.existing.iter().map(|(name, _)| &**name);
        let present = existing.filter(|name| servers.contains_key(*name)).collect();
        let has_changed = group.earlier_properties().any(|it| it != group.properties);
        Ok(Expansion {
            members: servers.iter().map(|(name, server)| deployment(name, server)).collect(),
            data,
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
        let data = members.data();
        let keys: HashMap<_, _> = data.entries().iter().map(|(key, it)| (it.str(), key)).collect();
        let of_member = |member: Name| {
            let key = keys.get(&*member).map_or(member.clone(), |key| Name::clone(key));
            members.attribute(&member, name, &[]).map(|value| (key, value))
        };
        let values = members.names().into_iter().map(of_member).collect::<Result<Vec<_>, _>>()?;
        Ok(Value::map(values).keyed_like(data).select(path))
    }

    fn member_at(&self, members: &dyn Members, key: &str) -> Option<Name> {
        members.data()[key].as_str().map(Name::from)
    }
}

/// An address cannot be hidden, so a member whose key is a secret goes by another name. This gives
/// those names by key, or null if there are none. A member that exists keeps the name that it has.
fn stand_ins(group: &Group<'_>, servers: &Value) -> Value {
    let existing: HashSet<&str> = group.existing.iter().map(|(name, _)| &**name).collect();
    let mut names = group.data.entries().clone();
    names.retain(|key, name| {
        (servers.get(key).is_some() || existing.contains(name.str()))
            && servers.get(name.str()).is_none()
    });
    let taken: HashSet<String> = names.values().map(|name| name.str().to_owned()).collect();
    let mut unused = (0_usize..).map(|number| format!("hidden-{number}")).filter(|name| {
        !taken.contains(name) && !existing.contains(&**name) && servers.get(name).is_none()
    });
    for key in servers.entries().keys().filter(|_| servers.is_secret()) {
        if !existing.contains(&**key) {
            names.entry(key.clone()).or_insert_with(|| unused.next().into());
        }
    }
    if names.is_empty() { Value::NULL } else { Value::from(names).into_secret() }
}
