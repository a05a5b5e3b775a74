//! How each service tells a member the project's limits. Other tests use the project meanwhile, so
//! a use is only known to be at least what one test holds.

use calor_openstack::Service::{Compute, Dns, LoadBalancer, Network, SharedFileSystem, Volume};
use calor_openstack::collections::{SECURITY_GROUPS, SERVER_GROUPS, VOLUME_TYPES};
use calor_openstack::{ErrorKind, Microversion};
use serde_json::{Value, json};

use super::harness::{items_of, on_cloud, refused};

fn assert_used(quota: &Value, word: &str, least: i64) {
    assert!(quota["limit"].is_i64() && quota[word].as_i64() >= Some(least), "{quota}");
}

#[tokio::test]
async fn neutron_details_its_use_and_counts_the_rules_that_a_group_comes_with() {
    on_cloud(async |cloud| {
        let (session, project) = (&cloud.session, cloud.session.project_id().await.unwrap());
        assert!(session.has_extension("quota_details").await.unwrap());
        cloud.network("10.77.0.0/24").await;
        let group = cloud.make(&SECURITY_GROUPS, json!({"name": cloud.marker})).await;
        assert_eq!(items_of(&group["security_group_rules"]).len(), 2);
        let all =
            session.get(Network, ["quotas", &project, "details"]).field("quota").await.unwrap();
        for name in ["network", "subnet", "security_group"] {
            assert_used(&all[name], "used", 1);
        }
        assert_used(&all["security_group_rule"], "used", 2);
        for name in ["port", "router", "floatingip", "rbac_policy", "subnetpool", "trunk"] {
            assert_used(&all[name], "used", 0);
        }
        refused(
            session.get(Network, ["quotas", "other", "details"]).json().await,
            ErrorKind::Forbidden,
        );
    })
    .await;
}

#[tokio::test]
async fn nova_shows_its_use_among_its_limits() {
    on_cloud(async |cloud| {
        let group = json!({"name": cloud.marker, "policy": "affinity"});
        cloud.make(&SERVER_GROUPS.at(Microversion(2, 64)), group).await;
        let all = &cloud.session.get(Compute, ["limits"]).field("limits").await.unwrap()["absolute"];
        assert!(all["totalServerGroupsUsed"].as_i64() >= Some(1), "{all}");
        let names = "maxTotalInstances maxTotalCores maxTotalRAMSize maxTotalKeypairs maxServerGroups \
                     maxServerGroupMembers totalInstancesUsed totalCoresUsed totalRAMUsed";
        assert!(names.split(' ').all(|name| all[name].is_i64()), "{all}");
    })
    .await;
}

#[tokio::test]
async fn cinder_counts_a_volume_for_the_project_and_for_its_type() {
    on_cloud(async |cloud| {
        let (session, project) = (&cloud.session, cloud.session.project_id().await.unwrap());
        let volume = cloud.volume(json!({"size": 2})).await;
        let kind = session.show(&VOLUME_TYPES, "default").await.unwrap().unwrap();
        assert_eq!(volume["volume_type"], kind["name"]);
        assert_eq!(
            session.find(&VOLUME_TYPES, "default").await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        let request = session.get(Volume, ["os-quota-sets", &project]).query("usage", true);
        let (all, name) =
            (request.field("quota_set").await.unwrap(), kind["name"].as_str().unwrap());
        for (quota, least) in [("volumes", 1), ("gigabytes", 2)] {
            assert_used(&all[quota], "in_use", least);
            assert_used(&all[format!("{quota}_{name}")], "in_use", least);
        }
        assert_used(&all["per_volume_gigabytes"], "in_use", 0);
    })
    .await;
}

#[tokio::test]
async fn manila_details_its_use_and_octavia_and_designate_show_only_limits() {
    on_cloud(async |cloud| {
        let (session, project) = (&cloud.session, cloud.session.project_id().await.unwrap());
        let request = session.get(SharedFileSystem, ["quota-sets", &project, "detail"]);
        let all = request.field("quota_set").await.unwrap();
        for name in ["shares", "gigabytes", "share_networks", "per_share_gigabytes"] {
            assert_used(&all[name], "in_use", 0);
        }
        let all =
            session.get(LoadBalancer, ["lbaas", "quotas", &project]).field("quota").await.unwrap();
        let names = ["load_balancer", "listener", "pool", "member", "health_monitor"];
        assert!(names.iter().all(|name| all[name].is_i64()), "{all}");
        let all = session.get(Dns, ["quotas", &project]).json().await.unwrap();
        let names = ["zones", "zone_recordsets", "zone_records", "recordset_records"];
        assert!(names.iter().all(|name| all[name].is_i64()), "{all}");
    })
    .await;
}
