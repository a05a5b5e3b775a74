//! `AWS::ElasticLoadBalancing::LoadBalancer`, made up of Octavia's types as owned resources.
//!
//! Octavia takes one change at a time, so they are made one after another.

use std::collections::HashSet;

use async_trait::async_trait;
use calor_core::{
    Assessment, Diff, Effect, Evidence, Failure, Job, Match, Permit, Relations, ResourceType,
};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Problem, Value};
use calor_openstack::collections::{NETWORKS, SUBNETS};
use calor_openstack::{Service, Session};

use super::elastic_ip::first_port;
use super::given;
use crate::cloud::{Cloud, Items, Outcome, StepError, Text, claims};
use crate::heat::NAME_LENGTH;

/// The note of the subnet that its address is in.
const SUBNET: &str = "subnet";
/// The note of what a member of each pool has, but for its address.
const POOLS: &str = "pools";
/// How many failed probes take a member out. Octavia's type in Heat cannot set it.
const UNHEALTHY_THRESHOLD: i64 = 3;

pub(super) struct Balancer {
    pub schema: &'static TypeSchema,
    pub cloud: Cloud,
}

/// One instance of a scaling group behind a [`Balancer`].
pub(super) struct Backend {
    pub schema: &'static TypeSchema,
    pub cloud: Cloud,
}

#[async_trait]
impl ResourceType for Balancer {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn property_of_owned(&self) -> Option<&'static str> {
        Some("Instances")
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let (check, mut problems) = (&properties["HealthCheck"], Vec::new());
        let at = |key| ["HealthCheck", key];
        if check["Timeout"]
            .as_i64()
            .zip(check["Interval"].as_i64())
            .is_some_and(|(timeout, gap)| timeout > gap)
        {
            problems
                .push(Problem::error(at("Timeout"), "`Timeout` cannot be longer than `Interval`"));
        }
        if check["Target"].as_str().is_some_and(|target| probe(target).is_none()) {
            let message = "Octavia cannot probe this; write `TCP:PORT` or `HTTP:PORT/PATH`";
            problems.push(Problem::warning(at("Target"), message));
        }
        if check["UnhealthyThreshold"].as_i64().is_some_and(|count| count != UNHEALTHY_THRESHOLD) {
            let message =
                format!("`UnhealthyThreshold` has no effect: it is always {UNHEALTHY_THRESHOLD}");
            problems.push(Problem::warning(at("UnhealthyThreshold"), message));
        }
        if !properties["SecurityGroups"].items().is_empty() {
            let message =
                "`SecurityGroups` has no effect: Octavia opens the listeners' ports to all";
            problems.push(Problem::warning(["SecurityGroups"], message));
        }
        problems
    }

    async fn preflight(&self, _properties: &Value) -> Vec<Problem> {
        let has_octavia =
            async { Outcome::Ok(self.cloud.session()?.has_service(Service::LoadBalancer).await?) };
        let error = match has_octavia.await {
            Ok(true) => return Vec::new(),
            Ok(false) => StepError::new(format!(
                "`{}` needs Octavia, which this cloud lacks",
                self.schema.name
            )),
            Err(error) => error,
        };
        vec![error.into_problem()]
    }

    fn relations(&self, _properties: &Value) -> Relations {
        Relations { awaits: vec![claims::all_subnets()], ..Relations::default() }
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.physical_name(NAME_LENGTH))
    }

    async fn find(&self, job: &Job) -> Result<Vec<Match>, Failure> {
        Ok(vec![Match::new(job.physical_name(NAME_LENGTH), Evidence::Marker)])
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        let (session, properties) = (self.cloud.session()?, job.properties());
        let instances = properties["Instances"].items();
        if job.data(SUBNET).is_null() {
            job.set_data(SUBNET, vip_subnet(session, instances.first()).await?);
        }
        let mut owned = OwnedResources::of(job);
        let own = [("name", job.physical_id().into()), ("vip_subnet", job.data(SUBNET))];
        let balancer = owned.keep("balancer".into(), "LoadBalancer", given(own)).await?;
        let check = &properties["HealthCheck"];
        let probe = probe(check["Target"].str());
        let mut pools = Vec::new();
        for (index, entry) in properties["Listeners"].items().iter().enumerate() {
            let protocol = || ("protocol", entry["Protocol"].clone());
            let own = [
                ("loadbalancer", balancer.clone()),
                protocol(),
                ("protocol_port", entry["LoadBalancerPort"].clone()),
            ];
            let listener = owned.keep(format!("listener-{index}"), "Listener", given(own)).await?;
            let own = [("listener", listener), protocol(), ("lb_algorithm", "ROUND_ROBIN".into())];
            let pool = owned.keep(format!("pool-{index}"), "Pool", given(own)).await?;
            if let Some((kind, _, path)) = &probe {
                let own = given([
                    ("pool", pool.clone()),
                    ("type", kind.as_str().into()),
                    ("url_path", (*path).into()),
                    ("delay", check["Interval"].clone()),
                    ("timeout", check["Timeout"].clone()),
                    ("max_retries", check["HealthyThreshold"].clone()),
                ]);
                owned.keep(format!("monitor-{index}"), "HealthMonitor", own).await?;
            }
            let monitor_port = probe.as_ref().map(|(_, port, _)| i64::from(*port)).into();
            pools.push(given([
                ("pool", pool),
                ("protocol_port", entry["InstancePort"].clone()),
                ("monitor_port", monitor_port),
            ]));
        }
        job.set_data(POOLS, pools.clone());
        for instance in instances {
            owned.keep_members(session, &pools, instance.str()).await?;
        }
        owned.remove_others().await?;
        let address =
            job.peer(balancer.str()).map(|record| record.attributes["vip_address"].clone());
        let value =
            |name: &str| if name == "DNSName" { address.clone().into() } else { Value::from("") };
        let names = self.schema.attributes.keys().filter(|name| &***name != "show");
        job.set_attributes(names.map(|name| (name.clone(), value(name))));
        Ok(())
    }

    fn predict_update(&self, _diff: &Diff, _attributes: &Value) -> Map {
        // Mending it may give it another address.
        Map::new()
    }

    async fn update(&self, job: &Job, _diff: &Diff) -> Result<(), Failure> {
        self.finish(job).await
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        OwnedResources::of(job).remove_others().await
    }
}

#[async_trait]
impl ResourceType for Backend {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn property_of_owned(&self) -> Option<&'static str> {
        Some("Instance")
    }

    /// The same instance is there to be mended, and another makes another backend.
    fn assess(&self, diff: &Diff, property: &str) -> Assessment {
        if diff.old[property] == diff.new[property] { Effect::InPlace } else { Effect::Replace }
            .into()
    }

    fn relations(&self, properties: &Value) -> Relations {
        Relations { queues: vec![properties["LoadBalancer"].clone()], ..Relations::default() }
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.record().uuid.to_string())
    }

    async fn find(&self, job: &Job) -> Result<Vec<Match>, Failure> {
        Ok(vec![Match::new(self.create(job).await?, Evidence::Marker)])
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        let properties = job.properties();
        let pools =
            job.peer(properties["LoadBalancer"].str()).map(|balancer| balancer.data[POOLS].clone());
        let pools = pools.filter(|pools| !pools.is_null()).ok_or_else(|| {
            Failure::new(
                "`LoadBalancerNames` holds something that is no load balancer of this stack",
            )
            .with_hint(
                "refer to one with `Ref` or `get_resource`; its name is not enough".to_owned(),
            )
        })?;
        OwnedResources::of(job)
            .keep_members(self.cloud.session()?, pools.items(), properties["Instance"].str())
            .await
    }

    async fn update(&self, job: &Job, _diff: &Diff) -> Result<(), Failure> {
        self.finish(job).await
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        OwnedResources::of(job).remove_others().await
    }
}

/// What a resource owns, and the keys of those that are wanted.
struct OwnedResources<'a> {
    job: &'a Job,
    kept: HashSet<String>,
}

impl<'a> OwnedResources<'a> {
    fn of(job: &'a Job) -> Self {
        Self { job, kept: HashSet::new() }
    }

    /// Gives the owned resource's id.
    async fn keep(
        &mut self,
        key: String,
        octavia_type: &str,
        properties: Value,
    ) -> Result<Value, Failure> {
        let record = self
            .job
            .converge_owned(&key, &format!("OS::Octavia::{octavia_type}"), properties)
            .await?;
        self.kept.insert(key);
        Ok(record.physical_id.as_deref().into())
    }

    async fn keep_members(
        &mut self,
        session: &Session,
        pools: &[Value],
        instance: &str,
    ) -> Result<(), Failure> {
        let fixed = Value::from(&first_port(session, instance).await?["fixed_ips"][0]);
        for (index, pool) in pools.iter().enumerate() {
            let own = pool
                .with("address", fixed["ip_address"].clone())
                .with("subnet", fixed["subnet_id"].clone());
            self.keep(format!("member-{index}-{instance}"), "PoolMember", own).await?;
        }
        Ok(())
    }

    /// The youngest first, so each goes before what it belongs to.
    async fn remove_others(&self) -> Result<(), Failure> {
        for record in
            self.job.owned().iter().rev().filter(|record| !self.kept.contains(&*record.name))
        {
            self.job.remove_owned(&record.name).await?;
        }
        Ok(())
    }
}

/// The protocol, port and path of a target such as `HTTP:80/health`.
fn probe(target: &str) -> Option<(String, u16, Option<&str>)> {
    let (protocol, rest) = target.split_once(':')?;
    let (port, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (protocol, port) = (protocol.to_uppercase(), port.parse().ok()?);
    match protocol.as_str() {
        "HTTP" | "HTTPS" => Some((protocol, port, Some(path).filter(|path| !path.is_empty()))),
        "TCP" | "SSL" => Some(("TCP".to_owned(), port, None)),
        _ => None,
    }
}

/// That of its first instance, or else of the one network that Nova would give an instance.
async fn vip_subnet(session: &Session, instance: Option<&Value>) -> Outcome<Value> {
    if let Some(instance) = instance {
        return Ok(
            (&first_port(session, instance.str()).await?["fixed_ips"][0]["subnet_id"]).into()
        );
    }
    let project = session.project_id().await?;
    let mut networks = session.list(&NETWORKS, &[("router:external", "false")]).await?;
    networks.retain(|it| {
        (it["tenant_id"] == *project || it["shared"] == true) && !it["subnets"].items().is_empty()
    });
    let [network] = &networks[..] else {
        let message = format!(
            "it has no instance to tell its subnet by, and the project has {} networks",
            networks.len()
        );
        return Err(StepError::hinting(
            message,
            "use `OS::Octavia::LoadBalancer`, which names its subnet",
        ));
    };
    let subnets = session.list(&SUBNETS, &[("network_id", network["id"].str())]).await?;
    Ok(subnets
        .iter()
        .min_by_key(|it| it["ip_version"].as_i64())
        .map(|it| Value::from(&it["id"]))
        .into())
}
