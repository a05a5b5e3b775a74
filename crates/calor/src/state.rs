//! Opens the state that `--state` names, and keeps stacks from destroying it.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use calor_buckets::{Barbican, Place, Protocol, S3, Swift};
use calor_engine::{Plan, Reason, ResourceRecord, Store};
use calor_openstack::Session;
use calor_sandbox::{Account, Sandbox};
use calor_store::{Bucket, Keyring, Lifetime, SqlStore};

use crate::cloud::Choice;
use crate::options::Options;
use crate::refusal::Refusal;

/// A state in an object store, to which nothing has been sent.
pub(crate) struct Remote {
    pub(crate) bucket: Arc<dyn Bucket>,
    pub(crate) keyring: Keyring,
    lifetime: Lifetime,
    /// The embedded sandbox, if that is the state's cloud. It serves until it is dropped.
    pub(crate) sandbox: Option<Sandbox>,
}

/// The state's place in an object store, unless it has none.
pub(crate) fn place(options: &Options) -> Option<Place> {
    options.state_url()?.parse().ok()
}

/// Refuses a plan that would delete the state's own container or key, and so every stack's record.
pub(crate) async fn require_spared(options: &Options, store: &SqlStore, plan: &Plan) -> Result<()> {
    let harmful = plan.changes.iter().filter(|change| change.destroys());
    let harmed: HashSet<_> = harmful.map(|change| &change.address).collect();
    let found = place(options).zip(plan.stack.as_ref()).filter(|_| !harmed.is_empty());
    let Some((place, stack)) = found else { return Ok(()) };
    let holds_state = |record: &ResourceRecord| match &*record.implementation {
        "OS::Swift::Container" | "AWS::S3::Bucket" => {
            record.physical_id.as_ref() == Some(&place.container)
        }
        "OS::Barbican::Secret" => {
            place.key.is_some() && record.properties["name"].as_str() == place.key.as_deref()
        }
        _ => false,
    };
    // A move that the plan makes is not recorded yet.
    let moved_from = plan.changes.iter().filter(|change| change.destroys());
    let moved_from: Vec<_> = (moved_from.flat_map(|change| &change.reasons))
        .filter_map(|reason| if let Reason::Moved { from } = reason { Some(from) } else { None })
        .collect();
    let records = store.resources(stack.id).await?;
    let is_harmed = |address| harmed.contains(address) || moved_from.contains(&address);
    let Some(record) = records.iter().find(|it| holds_state(it) && is_harmed(&it.address)) else {
        return Ok(());
    };
    let (name, address) = (&plan.key.name, &record.address);
    Err(Refusal::new(format!("`{address}` holds the state itself, and the plan would destroy it"))
        .hint(format!("`calor forget {name} {address}` leaves it in the cloud")))
}

/// The sandbox must outlive the store.
pub(crate) async fn open(options: &Options) -> Result<(SqlStore, Option<Sandbox>)> {
    if let Some(Remote { bucket, keyring, lifetime, sandbox }) = Remote::of(options).await? {
        return Ok((SqlStore::in_bucket(bucket, keyring, lifetime).await?, sandbox));
    }
    let keyring = Keyring::at(Options::key_file()?);
    let store = match options.state_url() {
        Some(url) => SqlStore::connect(&url, keyring).await?,
        None => SqlStore::open(&options.state_folder()?, keyring).await?,
    };
    Ok((store, None))
}

impl Remote {
    /// None for a folder or a database.
    pub(crate) async fn of(options: &Options) -> Result<Option<Self>> {
        let url = options.state_url().filter(|url| !url.starts_with("postgres"));
        let unusable = |cause| Refusal::usage(format!("the state's URL cannot be used: {cause}"));
        let place: Option<Place> = url.map(|url| url.parse()).transpose().map_err(unusable)?;
        let Some(place) = place else { return Ok(None) };
        let (session, sandbox) = match place.protocol == Protocol::Swift || place.key.is_some() {
            true => connect(options, &place).await.map(|(it, sandbox)| (Some(it), sandbox))?,
            false => (None, None),
        };
        let keyring = match session.clone().zip(place.key.clone()) {
            Some((session, name)) => Keyring::in_vault(Box::new(Barbican::new(session, name))),
            None => Keyring::at(Options::key_file()?),
        };
        let lifetime = place.lifetime;
        let bucket: Arc<dyn Bucket> = match session.filter(|_| place.protocol == Protocol::Swift) {
            Some(session) => Arc::new(Swift::new(session, place)),
            None => Arc::new(S3::new(place, |name| std::env::var(name).ok()).map_err(unusable)?),
        };
        Ok(Some(Self { bucket, keyring, lifetime, sandbox }))
    }
}

/// To the cloud that the URL names, and else to the command's own.
async fn connect(options: &Options, place: &Place) -> Result<(Session, Option<Sandbox>)> {
    let region = place.region.as_deref().filter(|_| place.protocol == Protocol::Swift);
    let choice = match &place.cloud {
        Some(name) => Choice::entry(name, region)?,
        None => {
            let mut options = options.clone();
            options.os_region_name = region.map(str::to_owned).or(options.os_region_name);
            Choice::named_or_usual(&options)?
        }
    };
    let (config, _, sandbox) = choice.reach(options, Account::Member, None).await?;
    Ok((Session::new(config), sandbox))
}
