//! What an operation is told of its instances, for `ctx` and for logging in.

use calor_model::{Expr, ExprKind, Name, Value};

use super::Link;
use crate::functions::{EvaluationSite, Lowering, first_set, lenient, list, literal, map};
use crate::instances::{Axis, instance_id};

/// An instance's properties. One that cannot be evaluated is null, as a script may never read it.
pub(super) fn properties(lowering: &mut Lowering, instance: usize) -> Expr {
    let Some(party) = lowering.reading.as_ref().map(|it| it.instances.party(instance)) else {
        return literal(Value::NULL);
    };
    let whole = lowering
        .lower(&lowering.blueprint.nodes[party.node].properties, EvaluationSite::Node(party));
    let ExprKind::Map(entries) = whole.kind() else { return whole };
    map(entries.iter().map(|entry| (entry.key.clone(), lenient(entry.value.clone()))))
}

/// What `ctx` tells of an instance, besides its properties.
pub(super) fn party(lowering: &mut Lowering, instance: usize, relationships: Option<Expr>) -> Expr {
    let Some(reading) = &mut lowering.reading else { return literal(Value::NULL) };
    let (runtime, instances, blueprint) =
        (reading.layers(instance), reading.instances, lowering.blueprint);
    let (own, graph) = (&instances[instance], &reading.graph);
    let node = &blueprint.nodes[own.node];
    let outlasting = graph.outlasting.get(&instance).into_iter().flatten();
    let keepers = [&own.name].into_iter().chain(outlasting.map(|step| &graph.steps[*step].name));
    let keepers = Value::list(keepers.cloned());
    let mut place = String::new();
    let groups = instances.axes(instance).filter_map(|(axis, _, number)| {
        place += &format!("#{}", number + 1);
        let name = Some(axis.name(blueprint)).filter(|_| matches!(axis, Axis::Group(_)))?;
        let id = instance_id(name.clone(), format!("{name}{place}").into());
        Some(map([("name", literal(name.clone())), ("id", id)]))
    });
    let groups = groups.collect::<Vec<_>>().into_iter().rev();
    let described = [
        ("id", own.id.clone()),
        ("index", literal(own.index)),
        ("name", literal(node.name.clone())),
        ("type_hierarchy", literal(Value::list(node.lineage().iter().rev().cloned()))),
        ("count", literal(instances.axes(instance).last().map(|(_, count, _)| count))),
        ("scaling_groups", list(groups)),
        ("keepers", literal(keepers)),
        ("runtime", runtime),
        ("host_ip", read(lowering, own.host, &["ip"])),
    ];
    map(described.into_iter().chain(relationships.map(|it| ("relationships", it))))
}

pub(super) fn relationships(lowering: &mut Lowering, links: &[Link]) -> Expr {
    let describe = |link: &Link| {
        let lineage = Value::list(link.relationship.lineage().iter().rev().cloned());
        map([
            ("properties", properties(lowering, link.target)),
            ("party", party(lowering, link.target, None)),
            ("type_hierarchy", literal(lineage)),
        ])
    };
    list(links.iter().map(describe).collect::<Vec<_>>())
}

/// How to reach the host, for an operation that does not say.
pub(super) fn login(lowering: &mut Lowering, host: Option<usize>) -> Expr {
    let (address, _) = lowering.deferring(|lowering| read(lowering, host, &["ip"]));
    let mut setting = |key: &'static str| {
        let holders =
            ["cloudify_agent", "agent_config"].map(|holder| read(lowering, host, &[holder, key]));
        (key, first_set(holders.into()))
    };
    map(["user", "key", "password", "port"]
        .map(&mut setting)
        .into_iter()
        .chain([("host", address)]))
}

fn read(lowering: &mut Lowering, instance: Option<usize>, path: &[&str]) -> Expr {
    let party =
        instance.zip(lowering.reading.as_ref()).map(|(it, reading)| reading.instances.party(it));
    let path: Vec<Expr> = path.iter().map(|key| literal(Name::from(*key))).collect();
    party
        .and_then(|party| lowering.attribute(party, &path).ok())
        .unwrap_or_else(|| literal(Value::NULL))
}
