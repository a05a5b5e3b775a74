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
    scenario(async |rig| {
        let (before, gate) = (count(rig, "networks"), Arc::new(Semaphore::new(0)));
        let shared = gate.clone();
        let fence: Fence = Arc::new(move || {
            let gate = shared.clone();
            Box::pin(async move { gate.acquire().await.unwrap().forget() })
        });
        let mut up = Box::pin(fenced(Some(fence), rig.up(stack(NETWORKS))));
        let mut made = Vec::new();
        while timeout(Duration::from_secs(1), &mut up).await.is_err() {
            made.push(count(rig, "networks") - before);
            gate.add_permits(1);
        }
        assert!(made.ends_with(&[0, 1]), "{made:?}");
        assert_eq!(count(rig, "networks"), before + 2);
        Ok(())
    });
}

#[test]
fn a_late_duplicate_is_deleted_and_what_has_no_record_is_only_named() {
    scenario(async |rig| {
        let before = count(rig, "networks");
        rig.up(stack(NETWORKS)).await?;
        let unanswered = |record| Arc::new(ResourceRecord { physical_id: None, ..record });
        let intents: Vec<_> = rig.records().await?.into_iter().map(unanswered).collect();
        let (first, second) = (rig.id("first").await?, rig.id("second").await?);
        let [name, description] = ["name", "description"].map(|key| held(rig, &first)[key].clone());
        let duplicate = json!({"network": {"name": name, "description": description}});
        let session = rig.session()?;
        session.post(Service::Network, ["networks"]).body(duplicate).send().await?;
        let lease = rig.store.lock(&rig.key, "a test").await?;
        calor_engine::forget(&rig.store, &*lease, &rig.key, &"second".into()).await?;

        let record = rig.store.stack(&rig.key).await?.unwrap();
        assert_eq!(rig.engine()?.sweep_late(&record, &intents).await?, [second.as_str()]);
        assert!(count(rig, "networks") == before + 2 && !held(rig, &first).is_null());
        session.delete(Service::Network, ["networks", &second]).send().await?;
        Ok(())
    });
}
