//! The subnets of each network that the operation takes addresses on, as it will leave them, and
//! the addresses that are in use there.

use std::collections::HashMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use calor_openstack::Collection;
use calor_openstack::collections::{FLOATING_IPS, NETWORKS, PORTS, SUBNETS};
use futures_util::future::join_all;
use indexmap::{IndexMap, IndexSet};
use ipnet::IpNet;
use serde_json::Value as Json;

use super::SUBNET;
use super::needs::{Choice, Needs, Spot};
use super::quotas::Room;
use super::scene::{Scene, Step, is_future};
use super::survey::Answer;
use crate::cloud::{Items, Text};

pub(super) const SUBJECT: &str = "the addresses";
/// Larger pools are not worth a list of all their ports.
const LARGEST_COUNTED: u128 = 4096;

#[derive(Default)]
pub(super) struct Layouts {
    networks: HashMap<String, Layout>,
    network_of_subnet: HashMap<String, String>,
}

pub(super) struct Layout {
    pub(super) ranges: Vec<Range>,
    /// It has no other subnets.
    pub(super) is_whole: bool,
    /// Of a network that others use too, only some. None if they were not read.
    pub(super) held: Option<HashMap<IpAddr, Holder>>,
}

pub(super) struct Holder {
    pub(super) id: String,
    pub(super) device: String,
}

/// One subnet.
pub(super) struct Range {
    pub(super) id: String,
    pub(super) cidr: IpNet,
    pub(super) gateway: Option<IpAddr>,
    pub(super) pools: Vec<RangeInclusive<u128>>,
}

/// The IPv4 addresses that a subnet hands out, or else all the subnets of a network.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pool {
    network: String,
    subnet: Option<String>,
}

impl Layouts {
    pub(super) async fn read(scene: &Scene<'_>, needs: &[Needs]) -> Self {
        let spots = || needs.iter().flat_map(Needs::spots).map(|(spot, ..)| spot);
        let made = || scene.of_type(SUBNET).filter(|step| step.is_wanted() && step.is_new());
        let subnets = spots().filter_map(|spot| spot.subnet.as_ref());
        let subnets: IndexSet<_> = subnets.chain(made().map(|step| &step.id)).collect();
        let parents = join_all(subnets.iter().map(|id| network_of(scene, id))).await;
        let mut layouts = Self::default();
        for (subnet, network) in subnets.into_iter().zip(parents) {
            let network = scene.heard(SUBJECT, network).flatten();
            layouts.network_of_subnet.extend(network.map(|network| (subnet.clone(), network)));
        }

        let mut wanted: IndexMap<String, (Vec<&Step<'_>>, Vec<Choice>)> = IndexMap::new();
        for (spot, network) in spots().filter_map(|it| Some((it, layouts.network(it)?))) {
            wanted.entry(network.to_owned()).or_default().1.push(spot.choice);
        }
        for network in made().filter_map(|step| step.after["network"].text()) {
            wanted.entry(network.to_owned()).or_default();
        }
        let mut has_stray = false;
        for step in scene.of_type(SUBNET) {
            match step.after["network"].text().or(step.before["network"].text()) {
                Some(network) => wanted.get_mut(network).into_iter().for_each(|it| it.0.push(step)),
                None => has_stray = true,
            }
        }
        let readings =
            wanted.iter().map(|(id, (steps, choices))| layout(scene, id, steps, choices));
        for (id, layout) in wanted.keys().zip(join_all(readings).await) {
            let Some(mut layout) = scene.heard(SUBJECT, layout) else { continue };
            layout.is_whole &= !has_stray;
            layouts
                .network_of_subnet
                .extend(layout.ranges.iter().map(|it| (it.id.clone(), id.clone())));
            layouts.networks.insert(id.clone(), layout);
        }
        layouts
    }

    pub(super) fn network<'a>(&'a self, spot: &'a Spot) -> Option<&'a str> {
        spot.network.as_deref().or_else(|| self.network_of(spot.subnet.as_deref()?))
    }

    pub(super) fn network_of(&self, subnet: &str) -> Option<&str> {
        self.network_of_subnet.get(subnet).map(String::as_str)
    }

    pub(super) fn of(&self, network: &str) -> Option<&Layout> {
        self.networks.get(network)
    }

    pub(super) fn range(&self, subnet: &str) -> Option<&Range> {
        self.of(self.network_of(subnet)?)?.ranges.iter().find(|range| range.id == subnet)
    }

    /// Those that surely lose an address to the spot.
    pub(super) fn pools_of(&self, spot: &Spot) -> Vec<Pool> {
        let Some((network, layout)) = self.network(spot).and_then(|it| Some((it, self.of(it)?)))
        else {
            return Vec::new();
        };
        let mut ranges = layout.counted().filter(|range| {
            spot.subnet.as_ref().is_none_or(|subnet| range.id == *subnet)
                && match spot.choice {
                    Choice::Any => true,
                    Choice::Fixed(address) => range.hands_out(address),
                    Choice::Gateway | Choice::Unknown => false,
                }
        });
        let pool = |subnet| Pool { network: network.to_owned(), subnet };
        let own = |range: &Range| pool(Some(range.id.clone()));
        match ranges.next() {
            None => Vec::new(),
            Some(only) if layout.is_whole && layout.counted().count() == 1 => vec![own(only)],
            Some(_) if spot.subnet.is_none() && spot.choice == Choice::Any => vec![pool(None)],
            Some(range) => vec![own(range), pool(None)],
        }
    }

    pub(super) fn room(&self, pool: &Pool) -> Option<Room> {
        let layout = self.of(&pool.network).filter(|it| it.is_whole || pool.subnet.is_some())?;
        let ranges =
            layout.counted().filter(|it| pool.subnet.as_ref().is_none_or(|id| it.id == *id));
        let (ranges, held): (Vec<_>, _) = (ranges.collect(), layout.held.as_ref()?);
        let used = held.keys().filter(|it| ranges.iter().any(|range| range.hands_out(**it)));
        let limit = ranges.iter().map(|range| range.size()).sum::<u128>();
        Some(Room { limit: limit.try_into().ok()?, used: used.count().try_into().ok()? })
    }
}

impl Layout {
    /// IPv6 has no lack of addresses.
    fn counted(&self) -> impl Iterator<Item = &Range> {
        self.ranges.iter().filter(|range| range.cidr.addr().is_ipv4())
    }
}

impl Pool {
    pub(super) fn describe(&self, scene: &Scene<'_>) -> String {
        match &self.subnet {
            Some(subnet) => format!("subnet {}", scene.label(subnet)),
            None => format!("network {}", scene.label(&self.network)),
        }
    }
}

impl Range {
    /// Of a subnet that is to be made or changed, if all that matters is known.
    pub(super) fn planned(step: &Step<'_>, present: Option<&Range>) -> Option<Self> {
        let given = &step.after;
        let is_plain =
            ["gateway_ip", "allocation_pools", "value_specs"].map(|it| given[it].is_known());
        if is_plain.contains(&false) || !given["value_specs"].entries().is_empty() {
            return None;
        }
        let cidr = given["cidr"].str().parse::<IpNet>().ok().or(present.map(|it| it.cidr))?.trunc();
        let gateway = match given["gateway_ip"].as_str().filter(|it| *it != "auto") {
            Some(address) => address.parse().ok(),
            None if cidr.addr().is_ipv4() => present.map_or(cidr.hosts().next(), |it| it.gateway),
            None => present.map_or(Some(cidr.network()), |it| it.gateway),
        };
        let mut pools = pools(&given["allocation_pools"].to_json());
        if pools.is_empty() {
            let (first, last) = hosts(cidr).into_inner();
            pools = match (present, gateway.filter(|it| cidr.contains(it)).map(number)) {
                (Some(present), _) => present.pools.clone(),
                (None, Some(gateway)) => {
                    vec![first..=gateway.saturating_sub(1), gateway.saturating_add(1)..=last]
                }
                (None, None) => vec![first..=last],
            };
        }
        Some(Self { id: step.id.clone(), cidr, gateway, pools })
    }

    pub(super) fn read(subnet: &Json) -> Option<Self> {
        Some(Self {
            id: subnet["id"].str().to_owned(),
            cidr: subnet["cidr"].str().parse().ok()?,
            gateway: subnet["gateway_ip"].str().parse().ok(),
            pools: pools(&subnet["allocation_pools"]),
        })
    }

    pub(super) fn has_host(&self, address: IpAddr) -> bool {
        self.cidr.contains(&address) && hosts(self.cidr).contains(&number(address))
    }

    pub(super) fn hands_out(&self, address: IpAddr) -> bool {
        self.cidr.contains(&address) && self.pools.iter().any(|it| it.contains(&number(address)))
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.cidr.contains(&other.cidr) || other.cidr.contains(&self.cidr)
    }

    fn size(&self) -> u128 {
        let pools = self.pools.iter().filter(|pool| !pool.is_empty());
        pools.fold(0, |sum, pool| sum.saturating_add(pool.end() - pool.start()).saturating_add(1))
    }
}

async fn network_of(scene: &Scene<'_>, subnet: &str) -> Answer<Option<String>> {
    Ok(match scene.step_of(subnet) {
        Some(step) => step.after["network"].text().map(str::to_owned),
        None if is_future(subnet) => None,
        None => scene.survey.show(&SUBNETS, subnet).await?["network_id"].text().map(str::to_owned),
    })
}

/// `steps` are those of the network's subnets, and `choices` the addresses that are wanted on it.
async fn layout(
    scene: &Scene<'_>,
    network: &str,
    steps: &[&Step<'_>],
    choices: &[Choice],
) -> Answer<Layout> {
    let (survey, filter) = (&scene.survey, [("network_id", network)]);
    let (item, subnets) = match is_future(network) {
        true => Default::default(),
        false => tokio::try_join!(survey.show(&NETWORKS, network), survey.list(&SUBNETS, &filter))?,
    };
    let present = subnets.items().iter().filter(|subnet| subnet["network_id"] == network);
    let mut ranges: Vec<_> = present.filter_map(Range::read).collect();
    // The subnets of another project's external network are hidden.
    let mut is_whole = match is_future(network) {
        true => scene.step_of(network).is_some(),
        false => item["subnets"].as_array().is_some_and(|ids| ids.len() == ranges.len()),
    };
    for step in steps {
        let present = ranges.iter().position(|it| it.id == step.id).map(|at| ranges.remove(at));
        let planned = Range::planned(step, present.as_ref());
        is_whole &= step.is_deletion() || (planned.is_some() && step.prospect.is_certain);
        ranges.extend(planned.filter(|_| step.is_certain()));
    }
    let mut layout = Layout { ranges, is_whole, held: None };
    let is_small = layout.counted().any(|range| range.size() <= LARGEST_COUNTED);
    let is_chosen = |choice: &Choice| matches!(choice, Choice::Fixed(_) | Choice::Gateway);
    if is_future(network) {
        layout.held = Some(HashMap::new());
    } else if choices.iter().any(|choice| is_small || is_chosen(choice)) {
        layout.held = Some(held(scene, network, item["router:external"] == true).await?);
    }
    Ok(layout)
}

async fn held(
    scene: &Scene<'_>,
    network: &str,
    is_external: bool,
) -> Answer<HashMap<IpAddr, Holder>> {
    let brief = Collection { fields: &["id", "network_id", "fixed_ips", "device_id"], ..PORTS };
    let ports = scene.survey.list(&brief, &[("network_id", network)]).await?;
    let mut held = HashMap::new();
    let mut add = |item: &Json, address: &Json| {
        let (id, device) = (item["id"].str().to_owned(), item["device_id"].str());
        let device = device.trim_start_matches("lb-").to_owned();
        let holder = Holder { id, device };
        held.extend(address.str().parse().ok().map(|address: IpAddr| (address, holder)));
    };
    for port in ports.items().iter().filter(|port| port["network_id"] == network) {
        port["fixed_ips"].items().iter().for_each(|fixed| add(port, &fixed["ip_address"]));
    }
    // Their ports belong to no project.
    if is_external {
        let floating =
            scene.survey.list(&FLOATING_IPS, &[("floating_network_id", network)]).await?;
        floating.items().iter().for_each(|it| add(it, &it["floating_ip_address"]));
    }
    Ok(held)
}

fn pools(list: &Json) -> Vec<RangeInclusive<u128>> {
    let end = |pool: &Json, key: &str| pool[key].str().parse().ok().map(number);
    list.items().iter().filter_map(|pool| Some(end(pool, "start")?..=end(pool, "end")?)).collect()
}

/// A range of one or two addresses has no others to spare.
pub(super) fn hosts(cidr: IpNet) -> RangeInclusive<u128> {
    let (first, last) = (number(cidr.network()), number(cidr.broadcast()));
    match last - first < 2 {
        true => first..=last,
        false => first + 1..=last - u128::from(cidr.addr().is_ipv4()),
    }
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}
