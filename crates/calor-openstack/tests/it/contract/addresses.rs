//! Subnets and ports that are given an empty list.

use calor_openstack::ErrorKind::BadRequest;
use calor_openstack::Service::Compute;
use calor_openstack::collections::{NETWORKS, PORTS, SUBNETS};
use serde_json::json;

use super::harness::{assert_has, id, on_cloud, refused};

#[tokio::test]
async fn no_pools_mean_the_usual_pool_only_in_a_new_subnet() {
    on_cloud(async |cloud| {
        let network = cloud.make(&NETWORKS, json!({"name": cloud.marker})).await;
        let subnet = json!({"network_id": network["id"], "cidr": "10.63.0.0/24", "ip_version": 4, "enable_dhcp": false, "allocation_pools": []});
        let subnet = cloud.make(&SUBNETS, subnet).await;
        assert_has(&subnet, json!({"allocation_pools": [{"start": "10.63.0.2", "end": "10.63.0.254"}]}));
        let none = json!({"allocation_pools": []});
        assert_has(&cloud.session.update(&SUBNETS, id(&subnet), none.clone()).await.unwrap(), none);
    })
    .await;
}

#[tokio::test]
async fn a_server_boots_with_a_port_that_never_had_an_address_but_not_one_that_lost_it() {
    on_cloud(async |cloud| {
        let (network, _) = cloud.network("10.64.0.0/24").await;
        let bare = cloud.make(&PORTS, json!({"network_id": network["id"], "fixed_ips": []})).await;
        assert_has(&bare, json!({"fixed_ips": [], "ip_allocation": "none"}));
        let emptied = cloud.port(&network).await;
        let changed = cloud.session.update(&PORTS, id(&emptied), json!({"fixed_ips": []})).await;
        assert_has(&changed.unwrap(), json!({"fixed_ips": [], "ip_allocation": "immediate"}));

        refused(cloud.try_server(json!({"networks": [{"port": emptied["id"]}]})).await, BadRequest);
        let server = cloud.server(json!({"networks": [{"port": bare["id"]}]})).await;
        let attach = cloud.session.post(Compute, ["servers", id(&server), "os-interface"]);
        attach
            .body(json!({"interfaceAttachment": {"port_id": emptied["id"]}}))
            .send()
            .await
            .unwrap();
    })
    .await;
}
