//! Reads a project's limits, and its use of them, in each service's own way.

use calor_openstack::Service::{
    self, Compute, Dns, LoadBalancer, Network, SharedFileSystem, Volume,
};
use calor_openstack::collections::{KEY_PAIRS, LOAD_BALANCERS, SERVER_GROUPS, SERVERS, ZONES};
use calor_openstack::{Collection, Microversion};
use futures_util::future::try_join_all;
use serde_json::Value as Json;

use super::scene::{Path, Scene, Step, is_future};
use super::survey::Answer;
use crate::cloud::{Items, Text};
use crate::octavia::{L7_POLICIES, LISTENERS, POOLS};

const MONITORS: Collection =
    Collection::new(LoadBalancer, "lbaas/healthmonitors", "healthmonitor", "healthmonitors");
const REGISTERED_LIMITS: Collection = Collection::new(
    Service::Identity,
    "registered_limits",
    "registered_limit",
    "registered_limits",
);
/// Each of Nova's quotas, with its limit and its use in `/limits`, and its name in Keystone.
const NOVA: [[&str; 4]; 6] = [
    ["instances", "maxTotalInstances", "totalInstancesUsed", "servers"],
    ["cores", "maxTotalCores", "totalCoresUsed", "class:VCPU"],
    ["ram", "maxTotalRAMSize", "totalRAMUsed", "class:MEMORY_MB"],
    ["key_pairs", "maxTotalKeypairs", "", "server_key_pairs"],
    ["server_groups", "maxServerGroups", "totalServerGroupsUsed", "server_groups"],
    ["server_group_members", "maxServerGroupMembers", "", "server_group_members"],
];
const SHARE_TYPE_QUOTAS: Microversion = Microversion(2, 39);
/// The types that set a service's quotas.
const SETTERS: [(Service, &str); 4] = [
    (Compute, "OS::Nova::Quota"),
    (Network, "OS::Neutron::Quota"),
    (Volume, "OS::Cinder::Quota"),
    (LoadBalancer, "OS::Octavia::Quota"),
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Quota {
    pub(super) service: Service,
    pub(super) name: &'static str,
    /// The type of volume or share, the server group or the zone that it is for.
    pub(super) scope: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) limit: i64,
    pub(super) used: i64,
}

impl Room {
    pub(super) fn free(self) -> i64 {
        self.limit.saturating_sub(self.used).max(0)
    }
}

pub(super) fn subject(service: Service) -> String {
    format!("the {service} quotas")
}

pub(super) async fn check_size(
    scene: &Scene<'_>,
    step: &Step<'_>,
    path: &Path,
    (service, name): (Service, &'static str),
    size: i64,
) {
    let quota = Quota { service, name, scope: None };
    let limit = scene.heard(&subject(service), quota.limit(scene).await).flatten();
    if let Some((limit, _)) = limit.filter(|(limit, _)| size > *limit) {
        let message = format!("{} is {limit}, and this needs {size}", quota.describe(scene));
        scene.refuse(step, path.clone(), message);
    }
}

pub(super) async fn has_volume_type_quotas(scene: &Scene<'_>) -> bool {
    let all = limits(scene, Volume).await.unwrap_or_default();
    all.as_object().into_iter().flatten().any(|(name, quota)| {
        (name.starts_with("volumes_") || name.starts_with("gigabytes_"))
            && quota["limit"].as_i64().is_some_and(|limit| limit >= 0)
    })
}

impl Quota {
    pub(super) fn describe(&self, scene: &Scene<'_>) -> String {
        let Self { service, name, scope } = self;
        let unit = if *name == "ram" { " (MiB)" } else { "" };
        let scope = scope.as_ref().map(|scope| format!(" for {}", scene.label(scope)));
        format!("the {service} quota `{name}`{unit}{}", scope.unwrap_or_default())
    }

    /// None if there is no limit. `wanted` spares a count that cannot matter.
    pub(super) async fn room(&self, scene: &Scene<'_>, wanted: i64) -> Answer<Option<Room>> {
        let Some((limit, used)) = self.limit(scene).await? else { return Ok(None) };
        let used = match used {
            Some(used) => used,
            None => i64::try_from(self.count(scene, limit - wanted).await?).unwrap_or(i64::MAX),
        };
        Ok(Some(Room { limit, used }))
    }

    /// With the use, if the service tells that too.
    async fn limit(&self, scene: &Scene<'_>) -> Answer<Option<(i64, Option<i64>)>> {
        let Self { service, name, scope } = self;
        let all = limits(scene, *service).await?;
        // Reservations lapse or turn into use, so they are not certain.
        let detail =
            |it: &Json| (it["limit"].as_i64(), it["in_use"].as_i64().or(it["used"].as_i64()));
        let (limit, used) = match (service, scope) {
            (Compute, _) => {
                let [_, limit, used, registered] =
                    NOVA.into_iter().find(|[it, ..]| it == name).unwrap_or_default();
                if all[limit] == 0 {
                    require_registered(scene, registered).await?;
                }
                (all[limit].as_i64(), all[used].as_i64())
            }
            (Volume, Some(kind)) => detail(&all[format!("{name}_{kind}")]),
            (SharedFileSystem, Some(kind)) => {
                let own = detail(&share_type_limits(scene, kind).await?[name]);
                // A type with no limit of its own shows the project's.
                if own.0 == detail(&all[name]).0 { (None, None) } else { own }
            }
            (Network | Volume | SharedFileSystem, _) => detail(&all[name]),
            _ => (all[name].as_i64().or(all[name.replace('_', "")].as_i64()), None),
        };
        Ok(limit.filter(|limit| *limit >= 0).map(|limit| (limit, used)))
    }

    /// Up to `harmless`, too high a count will do.
    async fn count(&self, scene: &Scene<'_>, harmless: i64) -> Answer<usize> {
        let (survey, scope) = (&scene.survey, self.scope.as_deref().unwrap_or_default());
        let project = survey.project_id().await?;
        // An administrator is shown every project's.
        let own = async |collection: &Collection| {
            let all = survey.list(collection, &[("project_id", &project)]).await?;
            let own = all.items().iter().filter(|it| it["provisioning_status"] != "DELETED");
            Answer::Ok(own.cloned().collect::<Vec<_>>())
        };
        let parts =
            |wholes: Vec<Json>, key: &str| wholes.iter().map(|it| it[key].items().len()).sum();
        Ok(match self.name {
            // A zone comes with its SOA and NS sets, whose records are free.
            "zone_recordsets" if is_future(scope) => 2,
            _ if is_future(scope) => 0,
            "key_pairs" => survey.list(&KEY_PAIRS, &[]).await?.items().len(),
            "server_group_members" => members(scene, scope, harmless).await?,
            "zones" => survey.list(&ZONES, &[]).await?.items().len(),
            "zone_recordsets" => record_sets(scene, scope).await?.items().len(),
            "zone_records" => {
                let sets = record_sets(scene, scope).await?;
                let counted =
                    sets.items().iter().filter(|it| !matches!(it["type"].str(), "SOA" | "NS"));
                parts(counted.cloned().collect(), "records")
            }
            "load_balancer" => own(&LOAD_BALANCERS).await?.len(),
            "listener" => own(&LISTENERS).await?.len(),
            "pool" => own(&POOLS).await?.len(),
            "member" => parts(own(&POOLS).await?, "members"),
            "health_monitor" => own(&MONITORS).await?.len(),
            "l7policy" => own(&L7_POLICIES).await?.len(),
            "l7rule" => parts(own(&L7_POLICIES).await?, "rules"),
            name => return Err(format!("the cloud does not say how much of `{name}` is used")),
        })
    }
}

/// The service's quotas by name.
async fn limits(scene: &Scene<'_>, service: Service) -> Answer<Json> {
    let is_set =
        |(it, setter): &(Service, &str)| *it == service && scene.of_type(setter).count() > 0;
    if SETTERS.iter().any(is_set) {
        return Err("the stack sets quotas itself".to_owned());
    }
    let (survey, project) = (&scene.survey, &scene.survey.project_id().await?);
    let (reply, pointer) = match service {
        Compute => (survey.get(service, &["limits"], &[]).await?, "/limits/absolute"),
        Network if !survey.has_extension("quota_details").await? => {
            return Err("the cloud lacks the network extension `quota_details`".to_owned());
        }
        Network => (survey.get(service, &["quotas", project, "details"], &[]).await?, "/quota"),
        Volume => {
            let path = ["os-quota-sets", project];
            (survey.get(service, &path, &[("usage", "true")]).await?, "/quota_set")
        }
        SharedFileSystem => {
            (survey.get(service, &["quota-sets", project, "detail"], &[]).await?, "/quota_set")
        }
        LoadBalancer => (survey.get(service, &["lbaas", "quotas", project], &[]).await?, "/quota"),
        _ => (survey.get(Dns, &["quotas", project], &[]).await?, ""),
    };
    let found = reply.pointer(pointer).filter(|it| it.is_object());
    found.cloned().ok_or_else(|| "the cloud's answer holds none".to_owned())
}

async fn share_type_limits(scene: &Scene<'_>, kind: &str) -> Answer<Json> {
    let survey = &scene.survey;
    if !survey.session.supports(SharedFileSystem, SHARE_TYPE_QUOTAS).await.unwrap_or_default() {
        return Ok(Json::Null);
    }
    let path = ["quota-sets", &survey.project_id().await?, "detail"];
    Ok(survey.get(SharedFileSystem, &path, &[("share_type", kind)]).await?["quota_set"].clone())
}

/// With unified limits Nova shows 0 for a limit that is not registered, and may not enforce it.
async fn require_registered(scene: &Scene<'_>, name: &str) -> Answer<()> {
    let limits = scene.survey.list(&REGISTERED_LIMITS, &[]).await.unwrap_or_default();
    let has = |name: &str| limits.items().iter().any(|it| it["resource_name"] == name);
    match !has(name) && NOVA.iter().any(|[.., other]| has(other)) {
        true => Err(format!("the cloud has unified limits, and none is registered for `{name}`")),
        false => Ok(()),
    }
}

/// Nova counts only the members that are the user's.
async fn members(scene: &Scene<'_>, group: &str, harmless: i64) -> Answer<usize> {
    let survey = &scene.survey;
    let group = survey.show(&SERVER_GROUPS, group).await?;
    let members = group["members"].items();
    if i64::try_from(members.len()).is_ok_and(|count| count <= harmless) {
        return Ok(members.len());
    }
    let user = survey.session.known_identity().map(|it| it.user_id).unwrap_or_default();
    let servers = try_join_all(members.iter().map(|id| survey.show(&SERVERS, id.str()))).await?;
    Ok(servers.iter().filter(|server| server["user_id"] == *user).count())
}

pub(super) async fn record_sets(scene: &Scene<'_>, zone: &str) -> Answer {
    let request = scene.survey.session.get(Dns, ["zones", zone, "recordsets"]);
    let asking = async { Ok(request.list("recordsets").await?.into()) };
    scene.survey.ask(Dns, format!("record sets {zone}"), asking).await
}
