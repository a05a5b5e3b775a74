//! An operation whose lease is in doubt, and the request that gets out all the same.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{Fence, ResourceRecord, Store};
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
        harness.up(stack(NETWORKS)).await?;
        let unanswered = |record| Arc::new(ResourceRecord { physical_id: None, ..record });
        let intents: Vec<_> = harness.records().await?.into_iter().map(unanswered).collect();
        let (first, second) = (harness.id("first").await?, harness.id("second").await?);
        let [name, description] =
            ["name", "description"].map(|key| held(harness, &first)[key].clone());
        let duplicate = json!({"network": {"name": name, "description": description}});
        let session = harness.session()?;
        session.post(Service::Network, ["networks"]).body(duplicate).send().await?;
        let lease = harness.store.lock(&harness.key, "a test").await?;
        calor_engine::forget(&harness.store, &*lease, &harness.key, &"second".into()).await?;

        let record = harness.store.stack(&harness.key).await?.unwrap();
        assert_eq!(harness.engine()?.sweep_late(&record, &intents).await?, [second.as_str()]);
        assert!(count(harness, "networks") == before + 2 && !held(harness, &first).is_null());
        session.delete(Service::Network, ["networks", &second]).send().await?;
        Ok(())
    });
}
