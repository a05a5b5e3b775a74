//! The groups of `AWS::EC2::Instance`: `OS::Heat::InstanceGroup` and its elastic AWS form.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_core::{Expansion, Group, GroupType, Members};
use calor_model::schema::TypeSchema;
use calor_model::{
    EvalError, Expr, Function, Name, Problem, Reference, Resource, Scope, Step, Value,
};
use jiff::SignedDuration;

use super::launch_configuration::{self, INSTANCE, METADATA, modelled_on};
use super::member_list::MemberList;
use super::size::Terms;
use crate::cloud::Text;
use crate::heat::group::{check_room, member};

const CONFIGURATION: &str = "LaunchConfigurationName";
/// In the group's data: each `definition` that is in use, with its `members`.
const LAUNCHED: &str = "launched";
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

/// The type that puts an instance behind a load balancer, and what its resources' names hold.
const BACKEND: &str = "Calor::LoadBalancerBackend";
const BACKEND_INFIX: &str = "-lb";

pub(super) struct InstanceFleet {
    pub schema: &'static TypeSchema,
    pub terms: &'static Terms,
}

/// Whether a resource in a scaling group is one of its members.
pub(super) fn is_member(name: &str) -> bool {
    !name.contains(BACKEND_INFIX)
}

impl GroupType for InstanceFleet {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let mut problems = self.terms.validate(properties);
        let sources = [&properties[CONFIGURATION], &properties["InstanceId"]];
        if sources.iter().filter(|it| it.text().is_some()).count() > 1
            || sources.iter().all(|it| it.is_null())
        {
            let message = format!("give either `{CONFIGURATION}` or `InstanceId`");
            problems.push(Problem::error(None::<Step>, message));
        }
        if properties["VPCZoneIdentifier"].items().len() > 1 {
            problems
                .push(Problem::error(["VPCZoneIdentifier"], "a group can be in one subnet only"));
        }
        problems
    }

    fn expand(&self, group: &Group<'_>) -> Result<Expansion, Vec<Problem>> {
        let one = |problem| vec![problem];
        let (definition, rolling) = (definition(group).map_err(one)?, rolling(group).map_err(one)?);
        let balancers = &group.properties["LoadBalancerNames"];
        if definition.is_unknown() || balancers.is_unknown() {
            return Ok(MemberList::sample(group).expansion);
        }
        let mut launched: HashMap<&str, &Value> = HashMap::new();
        for batch in group.data[LAUNCHED].items() {
            launched.extend(
                batch["members"].items().iter().map(|name| (name.str(), &batch["definition"])),
            );
        }
        // Without a rolling update, only new members get a new configuration.
        // One that was left halfway may have reached some members, so undoing it rolls too.
        let wanted = &group.properties[CONFIGURATION];
        let earlier = group.earlier_properties().chain([group.data]);
        let is_other = |it: &Value| !it.is_null() && it != wanted;
        let has_changed = earlier.map(|it| &it[CONFIGURATION]).any(is_other);
        let rolls = has_changed && rolling.is_some();
        let existing: Vec<_> =
            group.existing.iter().map(|(name, _)| name).filter(|it| is_member(it)).collect();
        let existing_names: HashSet<&str> = existing.iter().map(|it| &***it).collect();
        launched.retain(|name, _| !rolls && existing_names.contains(name));
        group.unsound.iter().for_each(|name| _ = launched.remove(&**name));
        let MemberList { names, mut expansion } =
            MemberList::draw_up(group, self.terms, existing, rolling, has_changed)?;
        check_room(group, self.terms.max, names.len().saturating_mul(1 + balancers.items().len()))?;

        let mut in_use: Vec<(&Value, Vec<Name>)> = vec![(&definition, Vec::new())];
        for name in &names {
            let own = launched.get(&**name).copied();
            let known = own.map_or(Some(0), |own| in_use.iter().position(|(it, _)| *it == own));
            match (known.and_then(|at| in_use.get_mut(at)), own) {
                (Some((_, members)), _) => members.push(name.clone()),
                (None, own) => in_use.extend(own.map(|own| (own, vec![name.clone()]))),
            }
            expansion
                .members
                .insert(name.clone(), self.instance(group, own.unwrap_or(&definition)));
        }
        add_backends(group, &names, &mut expansion);
        let batch = |(definition, members): (&Value, Vec<Name>)| {
            Value::map([("definition", definition.clone()), ("members", Value::list(members))])
        };
        expansion.data = expansion.data.with(LAUNCHED, Value::list(in_use.into_iter().map(batch)));
        expansion.data = expansion.data.with(CONFIGURATION, wanted.clone());
        Ok(Expansion { keeps_amendment: !rolls, ..expansion })
    }

    fn completed(&self, properties: &Value, data: &Value) -> Option<Value> {
        self.terms.cool_down(properties, data)
    }

    fn attribute(
        &self,
        members: &dyn Members,
        name: &str,
        _: &[Value],
    ) -> Result<Value, EvalError> {
        if name != "InstanceList" {
            let message = format!("`{}` has no attribute `{name}`", self.schema.name);
            return Err(EvalError::new(message).with_hint("it has `InstanceList`".to_owned()));
        }
        let names = members.names().into_iter().filter(|name| is_member(name));
        let addresses = names.map(|name| members.attribute(&name, "PublicIp", &[]));
        let addresses = Value::from(addresses.collect::<Result<Vec<_>, _>>()?);
        let joined = addresses.items().iter().map(Text::str).collect::<Vec<_>>().join(",");
        Ok(addresses
            .derived_unknown()
            .unwrap_or_else(|| Some(joined).filter(|it| !it.is_empty()).into()))
    }
}

impl InstanceFleet {
    fn instance(&self, group: &Group<'_>, definition: &Value) -> Resource {
        let tagged = Tagged {
            properties: definition["properties"].clone(),
            is_elastic: self.terms.is_elastic(),
        };
        let properties = Expr::call(group.span.clone(), Arc::new(tagged), Vec::new());
        Resource {
            metadata: Some(Expr::literal(group.span.clone(), definition[METADATA].clone())),
            ..member(group, &INSTANCE.into(), group.written, properties)
        }
    }
}

/// The `properties` and `metadata` of a new instance, or unknown.
fn definition(group: &Group<'_>) -> Result<Value, Problem> {
    let (own, name) = (group.properties, &group.properties[CONFIGURATION]);
    let configuration =
        group.peers.named_by(name).filter(|it| &*it.implementation == launch_configuration::NAME);
    let (mut properties, metadata) = match configuration {
        Some(peer) => {
            let metadata = name.derived_unknown().unwrap_or_else(|| peer.data[METADATA].clone());
            (peer.properties.without("InstanceId"), metadata)
        }
        None if name.is_null() => (modelled_on(&own["InstanceId"], group.peers)?, Value::NULL),
        None => {
            return name.derived_unknown().ok_or_else(|| {
                Problem::error(
                    [CONFIGURATION],
                    format!("`{CONFIGURATION}` is no launch configuration of this stack"),
                )
                .with_hint(
                    "refer to one with `Ref` or `get_resource`; its name is not enough".to_owned(),
                )
            });
        }
    };
    let subnet = own["VPCZoneIdentifier"].select(&[0.into()]);
    if !subnet.is_null() {
        properties = properties.with("SubnetId", subnet);
    }
    Ok(Value::map([
        ("properties", properties.with("Tags", own["Tags"].clone())),
        (METADATA, metadata),
    ]))
}

/// The group's `UpdatePolicy`, in the member list's terms.
fn rolling(group: &Group<'_>) -> Result<Option<Value>, Problem> {
    let Some(policy) = group.update_policy.children().find(|it| it.as_map().is_some()) else {
        return Ok(None);
    };
    let pause = policy["PauseTime"].as_str().map_or(Ok(SignedDuration::ZERO), str::parse);
    let pause = pause.ok().filter(|pause| (SignedDuration::ZERO..=LONGEST_PAUSE).contains(pause));
    let message =
        "the update policy's `PauseTime` must be a duration of at most an hour, such as `PT1M30S`";
    let pause = pause.ok_or_else(|| Problem::error(None::<Step>, message))?;
    Ok(Some(Value::map([
        ("min_in_service", policy["MinInstancesInService"].clone()),
        ("max_batch_size", policy["MaxBatchSize"].clone()),
        ("pause_time", pause.as_secs_f64().into()),
    ])))
}

/// Puts each member behind each of the group's load balancers, in the batch that it is in.
fn add_backends(group: &Group<'_>, names: &[Name], expansion: &mut Expansion) {
    let balancers = group.properties["LoadBalancerNames"].items();
    let backend = |name: &Name, index: usize| Name::from(format!("{name}{BACKEND_INFIX}{index}"));
    for (index, balancer) in balancers.iter().enumerate() {
        for name in names {
            let function = Backend { balancer: balancer.clone(), instance: name.clone() };
            let properties = Expr::call(group.span.clone(), Arc::new(function), Vec::new());
            expansion.members.insert(
                backend(name, index),
                member(group, &BACKEND.into(), group.written, properties),
            );
        }
    }
    for list in expansion.batches.iter_mut().chain([&mut expansion.temporary]) {
        let added: Vec<_> = (0..balancers.len())
            .flat_map(|at| list.iter().map(move |it| backend(it, at)))
            .collect();
        list.extend(added);
    }
}

/// An instance's properties, with the tags by which alarms pick out the group.
struct Tagged {
    properties: Value,
    is_elastic: bool,
}

impl Function for Tagged {
    fn call(&self, scope: &dyn Scope, _: &[Expr]) -> Result<Value, EvalError> {
        let given = &self.properties["Tags"];
        let is_metered = given.items().iter().any(|tag| tag["Key"].str().starts_with("metering."));
        let keys = [
            (!is_metered).then_some("metering.groupname"),
            self.is_elastic.then_some("metering.AutoScalingGroupName"),
        ];
        let tag = |key: &str| Value::map([("Key", key.into()), ("Value", scope.stack().id)]);
        let tags = given.items().iter().cloned().chain(keys.into_iter().flatten().map(tag));
        Ok(self
            .properties
            .with("Tags", given.derived_unknown().unwrap_or_else(|| Value::list(tags))))
    }
}

/// A backend's properties.
struct Backend {
    balancer: Value,
    instance: Name,
}

impl Function for Backend {
    fn call(&self, scope: &dyn Scope, _: &[Expr]) -> Result<Value, EvalError> {
        Ok(Value::map([
            ("LoadBalancer", self.balancer.clone()),
            ("Instance", scope.reference(&self.instance)?),
        ]))
    }

    fn references(&self, _: &dyn Scope, _: &[Expr], found: &mut Vec<Reference>) {
        found.push(Reference { resource: self.instance.clone(), span: Default::default() });
    }
}
