//! A state's head as a Neutron subnet pool, which is only rows in Neutron's database.
//!
//! `If-Match: revision_number` is not enough. When two updates meet in the database, Neutron runs
//! the loser again, and has by then forgotten the header. But it never lets a pool give up an
//! address, and checks that on each run. So the head is written as addresses, in the range that is
//! kept for documentation:
//!
//! ```text
//! 2001:db8:NUMBER::/64   whole, for each number below the version's
//! 2001:db8:NUMBER:NONCE  alone, for the version itself
//! ```
//!
//! Each version's addresses include those of all before it, and not those of a rival.

use std::net::Ipv6Addr;
use std::time::Duration;

use calor_openstack::collections::SUBNET_POOLS;
use calor_openstack::http::Method;
use calor_openstack::{Error, ErrorKind, Request, Session};
use calor_store::{Cause, Head, ObjectName};
use futures_util::future::join_all;
use ipnet::{Ipv6Net, Ipv6Subnets};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};

use crate::{Place, RACERS, date, untrusted};

const FIRST_ADDRESS: u128 = 0x2001_0db8 << 96;
/// What a new pool holds. Nothing numbered 0 is a version.
const UNUSED: ObjectName = ObjectName { number: 0, nonce: 0 };
/// Given to an unused pool, it keeps that from ever taking a version.
const ABANDONED: ObjectName = ObjectName { number: u32::MAX, nonce: 0 };

/// Less than a cloud's own, as leases are renewed through these requests.
const TIMEOUT: Duration = Duration::from_secs(60);
/// How long the oldest of some new pools has to take a version, before its maker is taken for dead.
const HEAD_START: Duration = Duration::from_secs(60);
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(crate) struct Pool {
    pub(crate) name: String,
    session: Session,
    place: String,
}

impl Pool {
    pub(crate) fn new(session: Session, place: &Place) -> Self {
        let name = format!("calor-state-{}", hex::encode(&Sha256::digest(place.to_string())[..8]));
        Self { name, session, place: place.to_string() }
    }

    pub(crate) async fn require_support(&self) -> Result<(), Cause> {
        match self.session.has_extension("revision-if-match").await? {
            true => Ok(()),
            false => Err(untrusted("this cloud's Neutron lacks the extension `revision-if-match`")),
        }
    }

    pub(crate) async fn head(&self) -> Result<Head, Cause> {
        let (mut pools, time) = self.namesakes().await?;
        pools.retain(|pool| version(pool).is_some());
        match &pools[..] {
            [] => Ok(Head { name: None, tag: String::new(), time }),
            [pool] => Ok(Head { name: version(pool), tag: tag(pool), time }),
            _ => Err(format!("more than one subnet pool is named `{}`", self.name).into()),
        }
    }

    pub(crate) async fn swap(&self, from: &Head, to: ObjectName) -> Result<Option<Head>, Cause> {
        let tag = match from.name {
            Some(_) => Some(from.tag.clone()),
            None => self.found().await?,
        };
        let Some(tag) = tag else { return Ok(None) };
        let (id, revision) = tag.split_once(' ').unwrap_or_default();
        let before = Ipv6Addr::from(u128::from(address(ObjectName { nonce: 0, ..to }).addr()) - 1);
        let prefixes = Ipv6Subnets::new(FIRST_ADDRESS.into(), before, 0).chain([address(to)]);
        let updated = self.update(id, Some(revision), prefixes, &to.to_string()).await?;
        Ok(updated.map(|head| Head { name: Some(to), ..head }))
    }

    /// Makes the one pool that may take a first version, and gives its tag. Names are not unique,
    /// so it first sees to it that no other can: of two that are made at once, the later finds the
    /// earlier, and either that has a version already or it never will.
    async fn found(&self) -> Result<Option<String>, Cause> {
        let pool = json!({
            "name": self.name,
            "description": self.description("new"),
            "prefixes": [address(UNUSED).to_string()],
        });
        let request = self.request(Method::POST, &[]).body(json!({"subnetpool": pool}));
        let made = request.field("subnetpool").await.map_err(|error| {
            format!("the subnet pool that decides between writers could not be made: {error}")
        })?;
        let id = made["id"].as_str().unwrap_or_default();
        let outcome = match self.probe(id).await {
            Ok(()) => self.abandon_others(id).await,
            Err(refusal) => Err(refusal),
        };
        if !matches!(outcome, Ok(Some(_))) {
            self.session.remove(&SUBNET_POOLS, id).await.ok();
        }
        outcome
    }

    /// Gives the tag of the pool that stays, unless another has a version or may yet get one.
    async fn abandon_others(&self, own: &str) -> Result<Option<String>, Cause> {
        let (mut pools, _) = self.namesakes().await?;
        // Otherwise those that are made together could abandon each other for ever.
        let deadline = Instant::now() + HEAD_START;
        while is_behind(&pools, own) && Instant::now() < deadline {
            sleep(LOOK_AGAIN).await;
            (pools, _) = self.namesakes().await?;
        }
        let (own, others): (Vec<_>, Vec<_>) = pools.iter().partition(|pool| pool["id"] == own);
        let own = own.first().filter(|pool| !prefixes(pool).contains(&address(ABANDONED)));
        if own.is_none() || others.iter().any(|pool| version(pool).is_some()) {
            return Ok(None);
        }
        for pool in others {
            let (id, held) = (pool["id"].as_str().unwrap_or_default(), prefixes(pool));
            let held = held.into_iter().chain([address(ABANDONED)]);
            if self.update(id, None, held, "abandoned").await?.is_none() {
                return Ok(None);
            }
            self.session.remove(&SUBNET_POOLS, id).await?;
        }
        Ok(own.map(|pool| tag(pool)))
    }

    /// Has rivals update a new pool at once, with no `If-Match`, as Neutron's second run has none.
    async fn probe(&self, id: &str) -> Result<(), Cause> {
        if self.update(id, Some("999"), [address(UNUSED)], "probed").await?.is_some() {
            return Err(untrusted("this cloud's Neutron ignores `If-Match`"));
        }
        let rivals = (1..=RACERS as u64).map(async |nonce| {
            let prefixes = [UNUSED, ObjectName { nonce, ..UNUSED }].map(address);
            self.update(id, None, prefixes, &format!("probe {nonce}")).await
        });
        let outcomes: Result<Vec<_>, _> = join_all(rivals).await.into_iter().collect();
        match outcomes?.iter().flatten().count() {
            0 | 1 => Ok(()),
            _ => Err(untrusted("this cloud's Neutron lets a subnet pool give up addresses")),
        }
    }

    /// None if it is refused for what the pool has become. The description differs each time, as
    /// that makes Neutron's database refuse a transaction that read an older revision.
    async fn update(
        &self,
        id: &str,
        revision: Option<&str>,
        prefixes: impl IntoIterator<Item = Ipv6Net>,
        stage: &str,
    ) -> Result<Option<Head>, Cause> {
        let prefixes: Vec<_> = prefixes.into_iter().map(|prefix| prefix.to_string()).collect();
        let pool = json!({"description": self.description(stage), "prefixes": prefixes});
        let mut request = self.request(Method::PUT, &[id]).body(json!({"subnetpool": pool}));
        if let Some(revision) = revision {
            request = request.header("if-match", format!("revision_number={revision}"));
        }
        let reply = match request.send().await {
            Err(error) if has_lost(&error) => return Ok(None),
            reply => reply?,
        };
        let (pool, time) = (reply.field("subnetpool")?, date(reply.headers())?);
        Ok(Some(Head { name: None, tag: tag(&pool), time }))
    }

    /// Another project can share a pool of any name with this one, so those are left out.
    async fn namesakes(&self) -> Result<(Vec<Value>, jiff::Timestamp), Cause> {
        let project = self.session.project_id().await?;
        let request = self.request(Method::GET, &[]).query("name", &self.name);
        let reply = request.query("project_id", &project).send().await?;
        let Value::Array(mut pools) = reply.field("subnetpools")? else {
            return Err("Neutron's reply has no list of subnet pools".into());
        };
        pools.retain(|pool| pool["name"] == *self.name && pool["project_id"] == *project);
        Ok((pools, date(reply.headers())?))
    }

    fn request(&self, method: Method, rest: &[&str]) -> Request {
        self.session.request_in(method, &SUBNET_POOLS, rest).timeout(TIMEOUT)
    }

    fn description(&self, stage: &str) -> String {
        // Neutron's columns may hold no more than three bytes to a character.
        let place: String = self.place.chars().filter(char::is_ascii).take(150).collect();
        format!("Do not delete or use: calor's state in {place} depends on it ({stage})")
    }
}

/// Whether none has a version, and both this pool and an older one may yet take one.
fn is_behind(pools: &[Value], own: &str) -> bool {
    let open = pools.iter().filter(|pool| !prefixes(pool).contains(&address(ABANDONED)));
    let oldest = open.clone().min_by_key(|pool| (pool["created_at"].as_str(), pool["id"].as_str()));
    pools.iter().all(|pool| version(pool).is_none())
        && open.clone().any(|pool| pool["id"] == own)
        && oldest.is_some_and(|pool| pool["id"] != own)
}

fn has_lost(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Conflict | ErrorKind::NotFound)
        || error.error_type() == Some("IllegalSubnetPoolPrefixUpdate")
}

fn address(name: ObjectName) -> Ipv6Net {
    let bits = FIRST_ADDRESS | u128::from(name.number) << 64 | u128::from(name.nonce);
    Ipv6Addr::from(bits).into()
}

fn prefixes(pool: &Value) -> Vec<Ipv6Net> {
    let texts = pool["prefixes"].as_array().into_iter().flatten();
    texts.filter_map(|text| text.as_str()?.parse().ok()).collect()
}

/// The pool's last address, unless it is unused or abandoned.
fn version(pool: &Value) -> Option<ObjectName> {
    let ends = prefixes(pool).into_iter().map(|prefix| u128::from(prefix.broadcast()));
    let last = ends.filter(|end| end >> 96 == FIRST_ADDRESS >> 96).max()?;
    let name = ObjectName { number: (last >> 64) as u32, nonce: last as u64 };
    (![UNUSED.number, ABANDONED.number].contains(&name.number)).then_some(name)
}

fn tag(pool: &Value) -> String {
    format!("{} {}", pool["id"].as_str().unwrap_or_default(), pool["revision_number"])
}
