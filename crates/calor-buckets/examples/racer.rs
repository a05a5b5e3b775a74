//! One of the processes of `lab/lab races`. It takes stacks and commits to them until it is killed.
//!
//!     racer URL STACKS         prints `sure STACK LEASE NANOSECONDS` and `made STACK LEASE NUMBER`
//!     racer URL STACKS read    prints `event STACK SEQUENCE LEASE NUMBER` for all that is stored
//!
//! Each commit is an event that bears the number which its writer expects it to get.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "its lines are its result")]

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Error, Result};
use calor_buckets::{Barbican, Place, Protocol, S3, Swift};
use calor_core::{Batch, Lease, StackId, StackKey, Store, StoreError};
use calor_openstack::{Config, Environment, Session};
use calor_store::{Bucket, Keyring, SqlStore};
use futures_util::FutureExt;
use serde_json::json;
use tokio::time::sleep;
use uuid::Uuid;

const COMMITS_A_LEASE: usize = 3;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, stacks, rest @ ..] = &arguments[..] else { anyhow::bail!("racer URL STACKS [read]") };
    let (store, stacks) = (open(url.parse().map_err(Error::msg)?).await?, stacks.parse()?);
    if !rest.is_empty() {
        for stack in 0..stacks {
            for event in store.events(id(stack), 0, usize::MAX).await? {
                println!("event {stack} {} {}", event.sequence, event.reason);
            }
        }
        return Ok(());
    }
    loop {
        let stack = fastrand::u8(..stacks);
        let key = StackKey { name: stack.to_string(), ..StackKey::default() };
        let turn = async {
            if store.holder(&key).await?.is_none() {
                work(&store, stack, &*store.lock(&key, "a racer").await?).await?;
            }
            Ok::<_, Error>(())
        };
        match turn.await {
            Err(error) if !matches!(error.downcast_ref(), Some(StoreError::Busy { .. })) => {
                eprintln!("{error:#}");
            }
            _ => {}
        }
        sleep(Duration::from_millis(fastrand::u64(..500))).await;
    }
}

async fn work(store: &SqlStore, stack: u8, lease: &dyn Lease) -> Result<()> {
    let (name, fence) = (fastrand::u64(..), lease.fence().context("the lease has no fence")?);
    let tell_if_sure = || {
        // The time comes first: a pause before the fence is asked must not make it a later one.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        if fence().now_or_never().is_some() {
            println!("sure {stack} {name} {now}");
        }
    };
    let stored = store.events(id(stack), 0, usize::MAX).await?.len();
    for number in (stored + 1..).take(COMMITS_A_LEASE) {
        tell_if_sure();
        let event = serde_json::from_value(json!({
            "sequence": 0, "time": jiff::Timestamp::now(), "status": "UPDATE_COMPLETE",
            "reason": format!("{name} {number}"),
        }))?;
        lease.commit(Batch { events: vec![event], ..Batch::new(id(stack)) }).await?;
        println!("made {stack} {name} {number}");
    }
    tell_if_sure();
    Ok(())
}

async fn open(place: Place) -> Result<SqlStore> {
    let (lifetime, variable) = (place.lifetime, |name: &str| std::env::var(name).ok());
    let config = Config::load(&Environment::of_process(), place.cloud.as_deref());
    let (bucket, keyring): (Arc<dyn Bucket>, _) = if place.protocol == Protocol::Swift {
        let (session, key) = (Session::new(config?), place.key.clone().context("name a `key`")?);
        let keyring = Keyring::in_vault(Box::new(Barbican::new(session.clone(), key)));
        (Arc::new(Swift::new(session, place)), keyring)
    } else {
        let keyring = Keyring::at(variable("CALOR_KEY_FILE").context("set `CALOR_KEY_FILE`")?);
        (Arc::new(S3::new(place, variable).map_err(Error::msg)?), keyring)
    };
    Ok(SqlStore::in_bucket(bucket, keyring, lifetime).await?)
}

fn id(stack: u8) -> StackId {
    StackId(Uuid::from_u128(stack.into()))
}
