//! A sandbox's settings, and their one-line form.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::{Error, Fault, Faults, Guests, Names, SERVICES, glance, neutron};

/// The quotas that the services ship with, under the names that their APIs use.
const STOCK_QUOTAS: [(&str, u64); 24] = [
    ("network", 100),
    ("subnet", 100),
    ("port", 500),
    ("router", 10),
    ("floatingip", 50),
    ("security_group", 10),
    ("security_group_rule", 100),
    ("instances", 10),
    ("cores", 20),
    ("ram", 51_200),
    ("key_pairs", 100),
    ("server_groups", 10),
    ("server_group_members", 10),
    ("volumes", 10),
    ("snapshots", 10),
    ("gigabytes", 1000),
    ("rbac_policy", 10),
    ("zones", 10),
    ("zone_recordsets", 500),
    ("zone_records", 500),
    ("recordset_records", 20),
    ("shares", 50),
    ("share_gigabytes", 1000),
    ("share_networks", 10),
];

/// Those that ship with no limit. Cinder also has `volumes_TYPE` and `gigabytes_TYPE`.
const OTHER_QUOTAS: [&str; 9] = [
    "subnetpool",
    "trunk",
    "per_volume_gigabytes",
    "per_share_gigabytes",
    "loadbalancer",
    "listener",
    "pool",
    "member",
    "healthmonitor",
];

const KEYS: &str = "seed, boot, volume, latency, rate, token, page_size, bulk, port_tags, proxied, linger, reclaim, late, overcommit, \
                    ssh_from, threshold_alarms, radosgw, versioning, without, quotas, quota.NAME, faults, fault.NAME, api.NAME";

/// How a sandbox behaves. Also parsed from `key=value,...`, as in `boot=5s,latency=50ms,fault.503=0.01`.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// Where [`Sandbox::start`](crate::Sandbox::start) listens: a loopback address. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// Where the cloud lasts between processes. Without a folder it lives in memory.
    pub folder: Option<PathBuf>,
    /// Another cloud's images, networks and so on. A folder keeps them.
    pub names: Names,
    /// Decides ids, addresses and faults. Without a seed they differ from run to run.
    pub seed: Option<u64>,
    /// How long a server builds. Its other tasks take a quarter of that.
    pub boot_time: Duration,
    /// How long each step in the life of a volume or snapshot takes.
    pub volume_time: Duration,
    /// Added to each request: half before it takes effect, half after.
    pub latency: Duration,
    /// Requests a second, over all services. Those beyond it get 429.
    pub rate_limit: Option<u32>,
    /// Limits for every project, by the API's name (`port`, `instances`). Those not named are unlimited.
    pub quotas: BTreeMap<String, u64>,
    pub token_lifetime: Duration,
    /// The longest page of any list. Without it each service has its usual one.
    pub page_size: Option<usize>,
    /// Whether Neutron creates several objects in one request.
    pub bulk_create: bool,
    /// Whether a port keeps the tags that it is created with, or drops them silently.
    pub port_tags: bool,
    /// An address group that the operator's default rules let into every new security group by SSH.
    pub ssh_from: Option<String>,
    /// Whether Aodh takes the alarms on Ceilometer's meters that older releases had.
    pub threshold_alarms: bool,
    /// Whether the object store is Ceph's, which takes no container's key for a temporary URL.
    pub radosgw: bool,
    /// Whether a container can keep versions. As they ship, Swift's can and radosgw's cannot.
    pub versioning: Option<bool>,
    /// The services, Neutron extensions and Glance import methods that the cloud does not announce.
    pub without: BTreeSet<String>,
    /// Whether version documents and next-page links name the wrong scheme and host, as behind a careless proxy.
    pub proxied: bool,
    /// How long a deleted server's ports stay attached after it has gone.
    pub linger: Duration,
    /// How long a deleted server stays `SOFT_DELETED`, with its ports and volumes.
    pub reclaim: Duration,
    /// The minor number of the last microversion, by the API's name (`compute`), to play an older or
    /// a newer cloud.
    pub last_minors: BTreeMap<String, u16>,
    pub faults: Faults,
    /// How long after its connection dropped a [`Fault::Late`] request takes effect.
    pub late_by: Duration,
    /// Whether servers boot. That needs a folder.
    pub guests: Guests,
    /// The flavors of the servers that boot may add up to this many times the machine's memory.
    pub overcommit: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            folder: None,
            names: Names::default(),
            seed: None,
            boot_time: Duration::from_millis(200),
            volume_time: Duration::from_millis(50),
            latency: Duration::ZERO,
            rate_limit: None,
            quotas: BTreeMap::new(),
            token_lifetime: Duration::from_hours(1),
            page_size: None,
            bulk_create: true,
            port_tags: true,
            ssh_from: None,
            threshold_alarms: false,
            radosgw: false,
            versioning: None,
            without: BTreeSet::new(),
            proxied: false,
            linger: Duration::ZERO,
            reclaim: Duration::ZERO,
            last_minors: BTreeMap::new(),
            faults: Faults::default(),
            late_by: Duration::from_millis(500),
            guests: Guests::default(),
            overcommit: 1.5,
        }
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut options = Self::default();
        for option in text.split(',').map(str::trim).filter(|option| !option.is_empty()) {
            option
                .split_once('=')
                .ok_or_else(|| "expected `key=value`".to_owned())
                .and_then(|(key, value)| options.apply(key.trim(), value.trim()))
                .map_err(|reason| Error::Option { option: option.into(), reason })?;
        }
        Ok(options)
    }
}

impl Options {
    fn apply(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key.split_once('.').unwrap_or((key, "")) {
            ("seed", "") => self.seed = Some(whole(value)?),
            ("boot", "") => self.boot_time = duration(value)?,
            ("volume", "") => self.volume_time = duration(value)?,
            ("latency", "") => self.latency = duration(value)?,
            ("rate", "") => self.rate_limit = Some(whole(value)?).filter(|&rate| rate > 0),
            ("token", "") => self.token_lifetime = duration(value)?,
            ("page_size", "") => self.page_size = Some(whole(value)?).filter(|&size| size > 0),
            ("bulk", "") => self.bulk_create = switch(value)?,
            ("ssh_from", "") => self.ssh_from = Some(value.to_owned()),
            ("threshold_alarms", "") => self.threshold_alarms = switch(value)?,
            ("radosgw", "") => self.radosgw = switch(value)?,
            ("versioning", "") => self.versioning = Some(switch(value)?),
            ("port_tags", "") => self.port_tags = switch(value)?,
            ("without", "") => drop(self.without.insert(feature(value)?)),
            ("proxied", "") => self.proxied = switch(value)?,
            ("linger", "") => self.linger = duration(value)?,
            ("reclaim", "") => self.reclaim = duration(value)?,
            ("late", "") => self.late_by = duration(value)?,
            ("overcommit", "") => {
                let ratio =
                    value.parse().ok().filter(|ratio: &f64| ratio.is_finite() && *ratio > 0.0);
                self.overcommit = ratio.ok_or("expected a ratio such as `1.5`")?
            }
            ("quotas", "") if value == "stock" => {
                self.quotas = STOCK_QUOTAS.map(|(k, v)| (k.into(), v)).into()
            }
            ("quotas", "") => return Err("the only set of quotas is `stock`".into()),
            ("quota", name) => {
                let names = [&STOCK_QUOTAS.map(|(name, _)| name)[..], &OTHER_QUOTAS].concat();
                let is_typed = name.starts_with("volumes_") || name.starts_with("gigabytes_");
                if !names.contains(&name) && !is_typed {
                    return Err(format!("the quotas are {}", names.join(", ")));
                }
                self.quotas.insert(name.into(), whole(value)?);
            }
            ("api", name) => _ = self.last_minors.insert(name.into(), last_minor(name, value)?),
            ("faults", "") => self.faults = Faults::transient(share(value)?),
            ("fault", name) => {
                self.faults = self.faults.with(name.parse::<Fault>()?, share(value)?)
            }
            _ => return Err(format!("the keys are {KEYS}")),
        }
        Ok(())
    }
}

/// Something that the cloud would otherwise announce.
fn feature(value: &str) -> Result<String, String> {
    let services: Vec<_> = SERVICES.iter().map(|service| service.name).collect();
    let method = glance::IMPORT_METHOD;
    if services.contains(&value) || neutron::EXTENSIONS.contains(&value) || value == method {
        return Ok(value.into());
    }
    Err(format!(
        "expected one of the sandbox's Neutron extensions, {method}, or a service: {}",
        services.join(", ")
    ))
}

fn last_minor(name: &str, version: &str) -> Result<u16, String> {
    let apis = || SERVICES.iter().filter_map(|service| service.microversions.as_ref());
    let api = apis().find(|api| api.name == name).ok_or_else(|| {
        format!("the APIs are {}", apis().map(|api| api.name).collect::<Vec<_>>().join(", "))
    })?;
    let minor = version.strip_prefix(&format!("{}.", api.major)).and_then(|it| it.parse().ok());
    minor
        .filter(|minor| minor >= api.minors.start())
        .ok_or_else(|| format!("expected a version such as `{}.{}`", api.major, api.minors.end()))
}

fn whole<T: FromStr>(value: &str) -> Result<T, String> {
    value.parse().map_err(|_| "expected a whole number".into())
}

fn share(value: &str) -> Result<f64, String> {
    value
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "expected a rate from 0 to 1".into())
}

fn switch(value: &str) -> Result<bool, String> {
    match value {
        "on" | "true" => Ok(true),
        "off" | "false" => Ok(false),
        _ => Err("expected `on` or `off`".into()),
    }
}

fn duration(value: &str) -> Result<Duration, String> {
    if value == "0" {
        return Ok(Duration::ZERO);
    }
    let parsed = value
        .parse::<jiff::SignedDuration>()
        .ok()
        .and_then(|signed| Duration::try_from(signed).ok());
    parsed.ok_or_else(|| "expected a duration such as `50ms` or `5s`".into())
}
