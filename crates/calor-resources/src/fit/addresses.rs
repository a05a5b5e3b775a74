//! Whether each address that is asked for can be had where it is asked for.

use std::collections::HashMap;
use std::net::IpAddr;

use indexmap::IndexMap;

use super::layout::{Layout, Layouts, Range};
use super::needs::{Choice, Need, Needs, Spot};
use super::scene::{Path, Scene, Step};
use super::{INTERFACE, PORT, SERVER};
use crate::cloud::Text;

/// The steps that give addresses back, by the id of the port or device that held them.
type Givers<'a> = HashMap<&'a str, Vec<&'a Step<'a>>>;
/// By a port's id: its step, where it asks for an address, and the port that has that now.
type Waits<'a> = IndexMap<&'a str, (&'a Step<'a>, Path, &'a str)>;

pub(super) fn check(scene: &Scene<'_>, layouts: &Layouts, needs: &[Needs]) {
    let mut givers = Givers::new();
    for (step, needs) in scene.steps.iter().zip(needs) {
        let gives = |(need, (amount, _)): (&Need, &(i64, _))| {
            matches!(need, Need::Address(_)) && *amount < 0
        };
        let is_unsettled = !step.is_new() && !step.prospect.is_certain;
        if step.is_deletion() || is_unsettled || needs.0.iter().any(gives) {
            // An interface has no id of its own.
            let subnet = step.before["subnet"].as_str().filter(|_| step.type_name == INTERFACE);
            givers.entry(subnet.unwrap_or(&step.id)).or_default().push(step);
        }
    }
    let mut asked: HashMap<(&str, IpAddr), &Step<'_>> = HashMap::new();
    let mut waits = Waits::new();
    for (step, needs) in scene.steps.iter().zip(needs).filter(|(step, _)| step.is_certain()) {
        for (spot, times, path) in needs.spots() {
            let Some(network) = layouts.network(spot) else { continue };
            let flaw = match address_of(scene, layouts, step, spot, network) {
                Err(flaw) => Some(flaw),
                Ok(None) => None,
                Ok(Some(address)) => match asked.insert((network, address), step) {
                    Some(other) => {
                        Some(format!("`{}` asks for {address} too", other.prospect.address))
                    }
                    None if times > 1 => Some(format!("{address} is asked for twice")),
                    None => layouts.of(network).and_then(|layout| {
                        let holder = layout.held.as_ref()?.get(&address)?;
                        if step.type_name == PORT && holder.id != step.id {
                            waits.insert(&step.id, (step, path.clone(), &holder.id));
                        }
                        taken(layout, &givers, step, address)
                            .filter(|_| !is_handed_on(scene, step, &holder.device, address))
                    }),
                },
            };
            flaw.into_iter().for_each(|flaw| scene.refuse(step, path.clone(), flaw));
        }
    }
    refuse_swaps(scene, waits);
}

/// A port gives up its address only in the request that gives it the next.
fn refuse_swaps(scene: &Scene<'_>, mut waits: Waits<'_>) {
    while let Some((first, (step, path, mut holder))) = waits.pop() {
        let mut others = Vec::new();
        while let Some((other, _, next)) = waits.swap_remove(holder) {
            others.push(format!("`{}`", other.prospect.address));
            holder = next;
        }
        if holder == first {
            let message =
                format!("it cannot swap addresses with {} in one update", others.join(", "));
            scene.refuse(step, path, message);
        }
    }
}

/// The one address that the spot means, if it does, or why it means none.
fn address_of(
    scene: &Scene<'_>,
    layouts: &Layouts,
    step: &Step<'_>,
    spot: &Spot,
    network: &str,
) -> Result<Option<IpAddr>, String> {
    let (subnet, name) = (spot.subnet.as_deref(), scene.label(network));
    if let Some((subnet, actual)) = subnet.and_then(|it| Some((it, layouts.network_of(it)?)))
        && actual != network
    {
        let [subnet, actual] = [subnet, actual].map(|id| scene.label(id));
        return Err(format!("subnet {subnet} is on network {actual}, not on {name}"));
    }
    let whole = layouts.of(network).filter(|layout| layout.is_whole && subnet.is_none());
    match (spot.choice, subnet.and_then(|subnet| layouts.range(subnet)), whole) {
        (Choice::Fixed(address), Some(range), _) if !may_hold(range, address) => {
            let subnet = scene.label(&range.id);
            Err(format!("{address} is no host address of subnet {subnet}, which is {}", range.cidr))
        }
        (Choice::Fixed(address), _, Some(layout))
            if !layout.ranges.iter().any(|range| may_hold(range, address)) =>
        {
            let ranges: Vec<_> = layout.ranges.iter().map(|it| it.cidr.to_string()).collect();
            let has = if ranges.is_empty() { "none".to_owned() } else { ranges.join(", ") };
            Err(format!("{address} is in no subnet of network {name}, which has {has}"))
        }
        (Choice::Fixed(address), ..) => Ok(Some(address)),
        (Choice::Gateway, Some(range), _) => range.gateway.map(Some).ok_or_else(|| {
            format!("subnet {} has no gateway address for the router", scene.label(&range.id))
        }),
        (Choice::Any, _, Some(layout)) if layout.ranges.is_empty() && is_novas(step) => {
            Err(format!("network {name} needs a subnet before a server can join it"))
        }
        _ => Ok(None),
    }
}

/// A router's port may have the first address of an IPv6 subnet.
fn may_hold(range: &Range, address: IpAddr) -> bool {
    range.has_host(address) || (address.is_ipv6() && range.cidr.contains(&address))
}

/// Nova makes all of the server's ports that it is not given.
fn is_novas(step: &Step<'_>) -> bool {
    let is_plain = |entry: &calor_model::Value| entry["port_extra_properties"].is_null();
    step.type_name == SERVER && step.is_new() && step.after["networks"].items().iter().all(is_plain)
}

/// A server takes an address from an outgoing one that asks for it. If it names only the subnet,
/// its owned port does so, and no step stands for that.
fn is_handed_on(scene: &Scene<'_>, taker: &Step<'_>, device: &str, address: IpAddr) -> bool {
    let asks = |entry: &calor_model::Value| entry["fixed_ip"].str().parse() == Ok(address);
    let is_giver =
        |it: &Step<'_>| it.id == device && it.before["networks"].items().iter().any(asks);
    taker.type_name == SERVER && !device.is_empty() && scene.endings.iter().any(is_giver)
}

fn taken(layout: &Layout, givers: &Givers<'_>, step: &Step<'_>, address: IpAddr) -> Option<String> {
    let holder = layout.held.as_ref()?.get(&address)?;
    let range = layout.ranges.iter().find(|range| range.gateway == Some(address));
    let gateway = range.map(|range| &range.id);
    let ids = [&holder.id, &holder.device].into_iter().chain(gateway);
    let is_freed = |id: &String| {
        *id == step.id || givers.get(&**id).into_iter().flatten().any(|it| it.may_precede(step))
    };
    let mut ids = ids.filter(|id| !id.is_empty());
    (!ids.any(is_freed)).then(|| format!("{address} is taken, by port {}", holder.id))
}
