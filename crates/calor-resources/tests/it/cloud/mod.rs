//! The cloud's types, driven through the engine and judged by what the cloud then holds.
//!
//! Each file in `cases/` runs on the sandbox or, with `CALOR_TEST_CLOUD=NAME`, on that cloud. It
//! needs the image `cirros`, the flavors `m1.tiny` and `m1.small`, and the network `public`. An
//! administrator's cases run there only if `CALOR_TEST_ADMIN_CLOUD` names such an account too.

mod aws;
mod belongings;
mod cascades;
mod case;
mod harness;
mod hidden_secrets;
mod image_server;
mod lookups;
mod markers;
mod mistakes;
mod moods;
mod outages;
mod platforms;
mod proof;
mod quirks;
mod services;
mod sources;
mod taken_addresses;
mod unknown_fields;
mod user_data;
mod versions;

use calor_sandbox::{Fault, Faults};

use case::Case;
use harness::{Crash, Harness};

macro_rules! cases {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            fn case() -> super::Case {
                super::Case::named(stringify!($name))
            }

            #[test]
            fn converges_and_repairs_drift() {
                super::harness::run(super::converge(&case()));
            }

            #[test]
            fn survives_a_crash_at_every_write() {
                super::harness::run(super::crash_everywhere(&case()));
            }

            #[tokio::test(start_paused = true)]
            async fn survives_faults_and_changes_of_mind() {
                super::wander(&case()).await;
            }
        }
    )*};
}

cases! {
    floating_ips, key_pairs_and_groups, networks, ports, routers, security_groups,
    server_actions, server_disks, server_interfaces, volumes,
}

cases! {
    alarms, l7_policies, load_balancer_flavors, load_balancer_quotas, load_balancers, secrets,
    shares, zones,
}

cases! {
    catalog, compute_quotas, containers, extra_routes, flavors, identity, images, metering,
    old_floating_ips, port_forwards, provider_networks, qos, quotas, server_options, subnet_pools,
    trunks, volume_types,
}

cases! { aws_balancers, aws_buckets, aws_groups, aws_instances }

cases! { clusters, database_replicas, databases, leases, metric_alarms, vpns }

async fn converge(case: &Case) {
    let Some(harness) = case.harness() else { return };
    harness
        .tidily(async {
            for step in &case.steps {
                let before = harness.ids().await;
                harness.up(&step.template).await;
                step.check_survivors(&before, &harness.ids().await);
                step.check(&harness).await;
                step.check_drift(&harness).await;
                step.check_import(&harness).await;
            }
        })
        .await;
}

async fn crash_everywhere(case: &Case) {
    let Some(harness) = case.harness() else { return };
    harness
        .tidily(async {
            for (step, counts) in case.steps.iter().zip(inventories(case, &harness).await) {
                harness.through_crashes(Some(&step.template)).await;
                step.check(&harness).await;
                assert_eq!(
                    harness.counts(),
                    counts,
                    "a duplicate or an orphan after `{}`",
                    step.name
                );
            }
            harness.through_crashes(None).await;
        })
        .await;
}

/// Heads for one step, crashes on the way, and then heads for another, on a cloud that misbehaves.
async fn wander(case: &Case) {
    let histories = std::env::var("CALOR_TEST_HISTORIES").map_or(4, |count| count.parse().unwrap());
    let inventories = inventories(case, &Harness::sandbox("")).await;
    for seed in 0..histories {
        let harness = Harness::sandbox_as(case.account(), &format!("seed={seed}"));
        let mut random = fastrand::Rng::with_seed(seed);
        harness
            .tidily(async {
                let mut earliest = 0;
                for _ in 0..3 {
                    let [first, second] = [(); 2].map(|()| {
                        let index = random.usize(earliest..case.steps.len());
                        earliest = (0..=index).rfind(|at| case.steps[*at].is_final).unwrap_or(0);
                        index
                    });
                    // A token that expires at random may be a fresh one, and that rightly ends the work.
                    harness
                        .cloud()
                        .set_faults(Faults::transient(0.01).with(Fault::ExpiredToken, 0.0));
                    let crash =
                        Crash::AtWrite { number: random.usize(..8), arrives: random.bool() };
                    harness.crashing(Some(&case.steps[first].template), crash).await;
                    // An update that lands after a later one cannot be guarded against.
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                    harness.up(&case.steps[second].template).await;
                    harness.cloud().set_faults(Faults::default());
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                    case.steps[second].check(&harness).await;
                    assert_eq!(
                        harness.counts(),
                        inventories[second],
                        "seed {seed}, steps {first} and {second}"
                    );
                }
            })
            .await;
    }
}

/// How much a sandbox holds after each step when nothing goes wrong.
async fn inventories(case: &Case, like: &Harness) -> Vec<harness::Inventory> {
    let mut inventories = vec![harness::Inventory::new(); case.steps.len()];
    if like.is_sandbox() {
        let harness = Harness::sandbox_as(case.account(), "");
        for (step, counts) in case.steps.iter().zip(&mut inventories) {
            harness.up(&step.template).await;
            *counts = harness.counts();
        }
    }
    inventories
}
