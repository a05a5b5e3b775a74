//! Holds the operation's peak of each supply against what is free of it.

use calor_model::{Problem, Severity};
use calor_openstack::collections::{FLAVORS, IMAGES, PORTS, SNAPSHOTS, VOLUME_TYPES, VOLUMES};
use calor_openstack::{Collection, Service};
use futures_util::future::join_all;
use indexmap::IndexMap;

use super::layout::{Layouts, Pool};
use super::needs::{Choice, Kind, Need, Needs, Source, Spot};
use super::peak::{Profile, Taking, profile};
use super::quotas::{self, Quota, Room};
use super::scene::{Path, Scene, Step, is_future};
use super::survey::Answer;
use crate::cinder::BACKUPS;
use crate::cloud::{Items, Text};

const DEFAULT_RULES: Collection = Collection::new(
    Service::Network,
    "default-security-group-rules",
    "default_security_group_rule",
    "default_security_group_rules",
);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Supply {
    Quota(Quota),
    Addresses(Pool),
}

/// Whether taking it can be what makes the operation fail.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likelihood {
    Certain,
    Possible,
    /// Certain where Neutron runs on OVN, which makes its own port along with a network.
    OnOvn,
}

struct Draw<'a> {
    step: &'a Step<'a>,
    path: &'a Path,
    amount: i64,
    likelihood: Likelihood,
}

pub(super) async fn check(scene: &Scene<'_>, layouts: &Layouts, needs: &[Needs]) {
    let all = || {
        let steps = scene.steps.iter().zip(needs);
        steps.flat_map(|(step, needs)| needs.0.iter().map(move |(need, it)| (step, need, it)))
    };
    if all().all(|(_, _, (amount, _))| *amount < 0) {
        return;
    }
    let mut meanings: IndexMap<_, _> = all().map(|(_, need, _)| (need, Vec::new())).collect();
    let found = join_all(meanings.keys().map(|need| supplies_of(scene, layouts, need))).await;
    for ((need, meaning), found) in meanings.iter_mut().zip(found) {
        *meaning = scene.heard(&quotas::subject(service_of(need)), found).unwrap_or_default();
    }
    let mut draws: IndexMap<&Supply, Vec<Draw<'_>>> = IndexMap::new();
    for (step, need, (amount, path)) in all() {
        for (supply, each, likelihood) in &meanings[need] {
            let (amount, draws) = (amount.saturating_mul(*each), draws.entry(supply).or_default());
            // A resize takes only the difference.
            match draws.last_mut().filter(|last| std::ptr::eq(last.step, step)) {
                Some(last) => last.amount = last.amount.saturating_add(amount),
                None => draws.push(Draw { step, path, amount, likelihood: *likelihood }),
            }
        }
    }
    let sizes = all().filter_map(|(step, need, (amount, path))| match need {
        Need::Size(service, name, size) if *amount > 0 && step.is_certain() => {
            Some(quotas::check_size(scene, step, path, (*service, *name), *size))
        }
        _ => None,
    });
    let weighings = draws.iter().map(|(supply, draws)| weigh(scene, layouts, supply, draws));
    tokio::join!(join_all(sizes), join_all(weighings));
}

async fn weigh(scene: &Scene<'_>, layouts: &Layouts, supply: &Supply, draws: &[Draw<'_>]) {
    // What may have been given back already is free by the cloud's count too.
    let most = peak(draws, |draw| draw.amount > 0 || draw.step.prospect.is_certain).most;
    let room = match supply {
        _ if most <= 0 => None,
        Supply::Quota(quota) => {
            scene.heard(&quotas::subject(quota.service), quota.room(scene, most).await).flatten()
        }
        Supply::Addresses(pool) => layouts.room(pool),
    };
    let Some(room) = room.filter(|room| most > room.free()) else { return };
    let is_ovn = draws.iter().any(|it| it.likelihood == Likelihood::OnOvn) && is_ovn(scene).await;
    let is_certain = |draw: &Draw<'_>| {
        draw.step.prospect.is_certain
            && (draw.likelihood == Likelihood::Certain
                || (draw.likelihood == Likelihood::OnOvn && is_ovn))
    };
    let least = peak(draws, |draw| draw.amount < 0 || is_certain(draw)).least;
    let (severity, needed) =
        if least > room.free() { (Severity::Error, least) } else { (Severity::Warning, most) };
    let Some(Draw { step, path, .. }) = first_beyond(draws, room.free()) else { return };
    let message = words(scene, supply, severity, needed, room);
    let is_passing = draws.iter().any(|draw| draw.step.prospect.replaces && draw.amount > 0);
    let hint =
        is_passing.then(|| "a replacement is made before the old resource is deleted".to_owned());
    let is_memory = matches!(supply, Supply::Quota(it) if (it.service, it.name) == (calor_openstack::Service::Compute, "ram"));
    let hint = scene.memory_hint.filter(|_| is_memory).map(str::to_owned).or(hint);
    scene.object(step, Problem { severity, hint, ..Problem::error((*path).clone(), message) });
}

fn peak(draws: &[Draw<'_>], counts: impl Fn(&Draw<'_>) -> bool) -> Profile {
    let counted = draws.iter().filter(|draw| counts(draw));
    profile(
        counted.map(|it| Taking { turns: &it.step.prospect.turns, amount: it.amount }).collect(),
    )
}

/// The resource to point at: the first for which nothing is left, or else the last.
fn first_beyond<'a>(draws: &'a [Draw<'a>], mut free: i64) -> Option<&'a Draw<'a>> {
    let mut takers = draws.iter().filter(|draw| draw.amount > 0);
    let beyond = takers.clone().find(|draw| {
        free = free.saturating_sub(draw.amount);
        free < 0 && draw.likelihood == Likelihood::Certain
    });
    beyond.or(takers.next_back())
}

fn words(
    scene: &Scene<'_>,
    supply: &Supply,
    severity: Severity,
    needed: i64,
    room: Room,
) -> String {
    let (subject, verdict) = match supply {
        Supply::Quota(quota) => (quota.describe(scene), ["is too low", "may be too low"]),
        Supply::Addresses(pool) => {
            (pool.describe(scene), ["has too few addresses", "may have too few addresses"])
        }
    };
    let (verdict, need) = match severity {
        Severity::Error => (verdict[0], "needs"),
        Severity::Warning => (verdict[1], "needs up to"),
    };
    let (free, limit) = (room.free(), room.limit);
    format!("{subject} {verdict}: the operation {need} {needed} more, with {free} of {limit} free")
}

/// Each supply that the need draws on, and how much.
async fn supplies_of(
    scene: &Scene<'_>,
    layouts: &Layouts,
    need: &Need,
) -> Answer<Vec<(Supply, i64, Likelihood)>> {
    let quota = |service, name| Supply::Quota(Quota { service, name, scope: None });
    let port = || quota(Service::Network, "port");
    let pools = |spot: &Spot| layouts.pools_of(spot).into_iter().map(Supply::Addresses);
    let certain = match need {
        Need::Size(..) => Vec::new(),
        Need::Quota(service, name) => vec![(quota(*service, name), 1)],
        Need::Within(service, name, id) => {
            vec![(Supply::Quota(Quota { service: *service, name, scope: Some(id.clone()) }), 1)]
        }
        Need::Flavor(name) => {
            let amounts = [("cores", "vcpus"), ("ram", "ram")].into_iter();
            let flavor = flavor(scene, name).await?;
            let amount =
                |(name, field)| Some((quota(Service::Compute, name), flavor[field].as_i64()?));
            amounts.filter_map(amount).collect()
        }
        Need::Typed(service, name, kind) => typed(scene, *service, name, kind, 1).await?,
        Need::Copy(source, kind) => {
            typed(scene, Service::Volume, "gigabytes", kind, size_of(scene, source).await?).await?
        }
        Need::DefaultRules(direction) => {
            let rules = default_rules(scene, direction).await?;
            vec![(quota(Service::Network, "security_group_rule"), rules)]
        }
        Need::Address(spot) => pools(spot).map(|pool| (pool, 1)).collect(),
        Need::RouterPort | Need::ServicePort => return Ok(vec![(port(), 1, Likelihood::Possible)]),
        Need::ServiceAddress(subnet) => {
            let spot = Spot { network: None, subnet: Some(subnet.clone()), choice: Choice::Any };
            return Ok(pools(&spot).map(|pool| (pool, 1, Likelihood::OnOvn)).collect());
        }
    };
    Ok(certain.into_iter().map(|(supply, each)| (supply, each, Likelihood::Certain)).collect())
}

fn service_of(need: &Need) -> Service {
    match need {
        Need::Quota(service, _)
        | Need::Within(service, ..)
        | Need::Size(service, ..)
        | Need::Typed(service, ..) => *service,
        Need::Flavor(_) => Service::Compute,
        Need::Copy(..) => Service::Volume,
        _ => Service::Network,
    }
}

/// The operation may make it.
async fn flavor(scene: &Scene<'_>, name: &str) -> Answer<serde_json::Value> {
    let mut own = scene.of_type("OS::Nova::Flavor").filter(|it| it.is_wanted());
    match own.find(|it| it.id == name || it.after["name"].str() == name) {
        Some(step) => Ok(step.after.to_json()),
        None if is_future(name) => Ok(serde_json::Value::Null),
        None => Ok(scene.survey.find(&FLAVORS, name).await?.as_ref().clone()),
    }
}

async fn typed(
    scene: &Scene<'_>,
    service: Service,
    name: &'static str,
    kind: &Kind,
    amount: i64,
) -> Answer<Vec<(Supply, i64)>> {
    let survey = &scene.survey;
    let type_name = match kind {
        Kind::Unknown => None,
        Kind::Named(name) if is_future(name) => None,
        Kind::Named(name) if service != Service::Volume => Some(name.clone()),
        _ if !quotas::has_volume_type_quotas(scene).await => None,
        Kind::Named(name) => Some(volume_type(scene, name).await),
        Kind::Default(Some(image)) if is_future(image) => None,
        Kind::Default(image) => {
            let image = match image {
                Some(image) => survey.find(&IMAGES, image).await.unwrap_or_default(),
                None => Default::default(),
            };
            Some(volume_type(scene, image["cinder_img_volume_type"].str()).await)
        }
    };
    let scopes = [None].into_iter().chain(type_name.map(Some));
    Ok(scopes.map(|scope| (Supply::Quota(Quota { service, name, scope }), amount)).collect())
}

/// The name of the type with this name or id, or with none of the default one.
async fn volume_type(scene: &Scene<'_>, given: &str) -> String {
    let found = match given {
        "" => scene.survey.show(&VOLUME_TYPES, "default").await,
        _ => scene.survey.find(&VOLUME_TYPES, given).await,
    };
    found.map_or_else(|_| given.to_owned(), |item| item["name"].str().to_owned())
}

async fn size_of(scene: &Scene<'_>, source: &Source) -> Answer<i64> {
    let (collection, id, least) = match source {
        Source::Snapshot(id) => (&SNAPSHOTS, id, 0),
        Source::Volume(id) => (&VOLUMES, id, 0),
        Source::Backup(id, least) => (&BACKUPS, id, *least),
    };
    let size = match scene.step_of(id) {
        Some(step) => step.after["size"].as_i64(),
        None if is_future(id) => None,
        None => scene.survey.show(collection, id).await?["size"].as_i64(),
    };
    Ok(size.unwrap_or_default().max(least))
}

/// Before operators could choose them, they were one egress rule for each IP version.
async fn default_rules(scene: &Scene<'_>, direction: &str) -> Answer<i64> {
    if !scene.survey.has_extension("security-groups-default-rules").await? {
        return Ok(if direction == "egress" { 2 } else { 0 });
    }
    let rules = scene.survey.list(&DEFAULT_RULES, &[("used_in_non_default_sg", "true")]).await?;
    Ok(rules.items().iter().map(|rule| i64::from(rule["direction"] == direction)).sum())
}

async fn is_ovn(scene: &Scene<'_>) -> bool {
    const OWNER: &str = "network:distributed";
    let brief = Collection { fields: &["device_owner"], ..PORTS };
    let ports = scene.survey.list(&brief, &[("device_owner", OWNER)]).await.unwrap_or_default();
    ports.items().iter().any(|port| port["device_owner"] == OWNER)
}
