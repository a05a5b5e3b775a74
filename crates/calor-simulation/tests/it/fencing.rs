//! An operation whose lease is in doubt, and the request that gets out all the same.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{Batch, Control, Fence, Intents, StackRecord, Store};
use calor_openstack::{Service, fenced};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::{count, held, scenario, stack};

const NETWORKS: &str = "
  first: {type: OS::Neutron::Net}
  second: {type: OS::Neutron::Net, depends_on: first}";

#[test]
fn each_change_waits_at_the_fence() {
    scenario(async |harness| {
        let (before, gate) = (count(harness, "networks"), Arc::new(Semaphore::new(0)));
        let shared = gate.clone();
        let fence: Fence = Arc::new(move || {
            let gate = shared.clone();
            Box::pin(async move { gate.acquire().await.unwrap().forget() })
        });
        let mut up = Box::pin(fenced(Some(fence), harness.up(stack(NETWORKS))));
        let mut made = Vec::new();
        while timeout(Duration::from_secs(1), &mut up).await.is_err() {
            made.push(count(harness, "networks") - before);
            gate.add_permits(1);
        }
        assert!(made.ends_with(&[0, 1]), "{made:?}");
        assert_eq!(count(harness, "networks"), before + 2);
        Ok(())
    });
}

#[test]
fn a_late_duplicate_is_deleted_and_what_has_no_record_is_only_named() {
    scenario(async |harness| {
        let before = count(harness, "networks");
        let both = || stack(&NETWORKS.replace(", depends_on: first", ""));
        let stalled: Fence = Arc::new(|| Box::pin(std::future::pending()));
        let (plan, control) = (harness.plan(both()).await?, Control::default());
        let up = fenced(Some(stalled), harness.apply(plan, &control));
        assert!(timeout(Duration::from_secs(1), up).await.is_err());
        let records = harness.records().await?.into_iter().map(Arc::new).collect();
        let StackRecord { id, key, .. } = harness.stack().await?.unwrap();
        let intents = Intents { stack: id, key, records };
        harness.up(both()).await?;
        let (first, second) = (harness.id("first").await?, harness.id("second").await?);
        let [name, description] =
            ["name", "description"].map(|key| held(harness, &first)[key].clone());
        let duplicate = json!({"network": {"name": name, "description": description}});
        let session = harness.session()?;
        session.post(Service::Network, ["networks"]).body(duplicate).send().await?;
        // The record goes as a retained resource's does, and its marker stays.
        let removed = vec![intents.records[1].id];
        let lease = harness.store.lock(&harness.key, "a test").await?;
        lease.commit(Batch { removed, ..Batch::new(id) }).await?;
        drop(lease);

        let warnings = harness.engine()?.sweep_late(&intents, "a test").await?;
        assert!(matches!(&warnings[..], [only] if only.message.contains(&second)), "{warnings:?}");
        assert!(count(harness, "networks") == before + 2 && !held(harness, &first).is_null());
        session.delete(Service::Network, ["networks", &second]).send().await?;
        Ok(())
    });
}
