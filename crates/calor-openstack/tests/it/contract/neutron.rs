//! Networks, subnets and ports.

use calor_openstack::ErrorKind::{Ambiguous, BadRequest, Conflict, NotFound};
use calor_openstack::Service;
use calor_openstack::collections::{NETWORKS, PORTS, SUBNETS};
use serde_json::{Value, json};

use super::harness::{
    Cloud, NO_SUCH_ID, assert_has, id, ids, items_of, on_cloud, refused, refused_as,
};

#[tokio::test]
async fn networks_are_found_by_description_id_and_name_across_pages() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let description = format!("a & b=c? [{}]", cloud.marker);
        let names = [cloud.name("twin"), cloud.name("é /#%+"), cloud.name("twin")];
        let wanted: Value =
            names.iter().map(|name| json!({"name": name, "description": description})).collect();
        let made = cloud.try_bulk(&NETWORKS, wanted).await.unwrap();
        assert_has(
            &made[1],
            json!({"name": names[1], "status": "ACTIVE", "subnets": [], "tags": []}),
        );

        assert_eq!(
            cloud.listed(&NETWORKS, &[("description", &description), ("limit", "2")]).await,
            ids(&made)
        );
        let filters = [("id", id(&made[0])), ("id", id(&made[2])), ("id", NO_SUCH_ID)];
        assert_eq!(cloud.listed(&NETWORKS, &filters).await, ids([&made[0], &made[2]]));
        let slim =
            session.list(&NETWORKS, &[("id", id(&made[0])), ("fields", "id")]).await.unwrap();
        assert_eq!(slim, [json!({"id": made[0]["id"]})]);

        assert_eq!(session.find_id(&NETWORKS, &names[1]).await.unwrap(), id(&made[1]));
        assert_eq!(session.find_id(&NETWORKS, id(&made[0])).await.unwrap(), id(&made[0]));
        let error = session.find(&NETWORKS, &names[0]).await.unwrap_err();
        assert_eq!(error.kind(), Ambiguous);
        assert!(error.message().contains(id(&made[0])) && error.message().contains(id(&made[2])));
    })
    .await;
}

#[tokio::test]
async fn a_network_takes_tags_only_after_it_is_made() {
    on_cloud(async |cloud| {
        refused(cloud.try_make(&NETWORKS, json!({"tags": ["a"]})).await, BadRequest);
        refused(
            cloud.try_make(&NETWORKS, json!({"description": "x".repeat(256)})).await,
            BadRequest,
        );
        let network = cloud
            .make(&NETWORKS, json!({"name": cloud.marker, "description": "x".repeat(255)}))
            .await;

        let tags = cloud.session.put(Service::Network, ["networks", id(&network), "tags"]);
        tags.body(json!({"tags": [cloud.marker]})).send().await.unwrap();
        assert_eq!(cloud.listed(&NETWORKS, &[("tags", &cloud.marker)]).await, ids([&network]));

        let changes = json!({"name": cloud.name("new"), "admin_state_up": false});
        assert_has(
            &cloud.session.update(&NETWORKS, id(&network), changes.clone()).await.unwrap(),
            changes,
        );
        assert!(cloud.session.remove(&NETWORKS, id(&network)).await.unwrap());
        let again = cloud.session.delete(Service::Network, ["networks", id(&network)]);
        refused_as(again.send().await, NotFound, "NetworkNotFound");
    })
    .await;
}

#[tokio::test]
async fn a_subnet_gets_a_gateway_and_a_pool_and_may_not_overlap() {
    on_cloud(async |cloud| {
        let (network, subnet) = cloud.network("10.71.0.0/24").await;
        let pools = json!([{"start": "10.71.0.2", "end": "10.71.0.254"}]);
        assert_has(
            &subnet,
            json!({"gateway_ip": "10.71.0.1", "allocation_pools": pools, "dns_nameservers": []}),
        );
        assert_has(&cloud.show(&NETWORKS, &network).await, json!({"subnets": [subnet["id"]]}));

        let with = |cidr: &str| json!({"network_id": network["id"], "cidr": cidr, "ip_version": 4});
        refused(cloud.try_make(&SUBNETS, with("10.71.0.128/25")).await, BadRequest);
        refused(cloud.try_make(&SUBNETS, with("10.71.1.0/33")).await, BadRequest);
        refused(
            cloud.session.update(&SUBNETS, id(&subnet), json!({"cidr": "10.71.2.0/24"})).await,
            BadRequest,
        );

        let mut no_gateway = with("10.71.3.0/24");
        no_gateway["gateway_ip"] = Value::Null;
        let pools = json!([{"start": "10.71.3.1", "end": "10.71.3.254"}]);
        assert_has(
            &cloud.make(&SUBNETS, no_gateway).await,
            json!({"gateway_ip": null, "allocation_pools": pools}),
        );

        assert!(cloud.session.remove(&NETWORKS, id(&network)).await.unwrap());
        assert_eq!(cloud.session.show(&SUBNETS, id(&subnet)).await.unwrap(), None);
    })
    .await;
}

#[tokio::test]
async fn an_address_belongs_to_one_port_until_that_lets_go() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let (network, subnet) = cloud.network("10.72.0.0/30").await;
        let at = |address: &str| json!({"network_id": network["id"], "fixed_ips": [{"ip_address": address}]});
        let only_address = json!([{"subnet_id": subnet["id"], "ip_address": "10.72.0.2"}]);

        let first = cloud.port(&network).await;
        assert_has(&first, json!({"fixed_ips": only_address, "status": "DOWN", "device_id": ""}));
        assert_eq!(items_of(&first["security_groups"]).len(), 1, "the default group");
        refused_as(cloud.try_make(&PORTS, at("10.72.0.2")).await, Conflict, "IpAddressAlreadyAllocated");
        refused(cloud.try_make(&PORTS, at("10.99.0.2")).await, BadRequest);
        let any = json!({"network_id": network["id"]});
        refused_as(cloud.try_make(&PORTS, any).await, Conflict, "IpAddressGenerationFailure");
        let same_mac = json!({"network_id": network["id"], "fixed_ips": [], "mac_address": first["mac_address"]});
        refused_as(cloud.try_make(&PORTS, same_mac).await, Conflict, "MacAddressInUse");
        refused_as(session.remove(&SUBNETS, id(&subnet)).await, Conflict, "SubnetInUse");
        refused_as(session.remove(&NETWORKS, id(&network)).await, Conflict, "NetworkInUse");

        session.update(&PORTS, id(&first), json!({"fixed_ips": []})).await.unwrap();
        assert_has(&cloud.make(&PORTS, at("10.72.0.2")).await, json!({"fixed_ips": only_address}));
    })
    .await;
}

#[tokio::test]
async fn a_bulk_create_keeps_its_order_and_is_all_or_nothing() {
    on_cloud(async |cloud| {
        let (network, _) = cloud.network("10.73.0.0/24").await;
        let port = |n: usize| json!({"network_id": network["id"], "description": cloud.name(&n.to_string())});
        let invalid = json!({"network_id": NO_SUCH_ID});
        refused_as(cloud.try_bulk(&PORTS, json!([port(0), invalid])).await, NotFound, "NetworkNotFound");
        assert_eq!(cloud.ports_of(&network).await, [""; 0]);

        let made = cloud.try_bulk(&PORTS, (0..3).rev().map(port).collect()).await.unwrap();
        for (made, n) in made.iter().zip((0..3).rev()) {
            assert_has(made, port(n));
            assert_eq!(ports_at(cloud, &network, &made["fixed_ips"][0]["ip_address"]).await, ids([made]));
        }
    })
    .await;
}

async fn ports_at(cloud: &Cloud, network: &Value, address: &Value) -> Vec<String> {
    let filter = format!("ip_address={}", address.as_str().unwrap());
    cloud.listed(&PORTS, &[("network_id", id(network)), ("fixed_ips", &filter)]).await
}

#[tokio::test]
async fn extensions_are_listed() {
    on_cloud(async |cloud| {
        for alias in ["router", "security-group", "standard-attr-description", "extraroute"] {
            assert!(cloud.session.has_extension(alias).await.unwrap(), "{alias}");
        }
        assert!(!cloud.session.has_extension(&cloud.marker).await.unwrap());
    })
    .await;
}
