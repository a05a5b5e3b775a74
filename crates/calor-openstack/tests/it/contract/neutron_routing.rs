//! Routers and floating IPs.

use calor_openstack::ErrorKind::{BadRequest, Conflict, NotFound};
use calor_openstack::collections::{FLOATING_IPS, NETWORKS, PORTS, ROUTERS, SUBNETS};
use calor_openstack::{Request, Service};
use serde_json::{Value, json};

use super::harness::{Cloud, assert_has, id, ids, on_cloud, refused, refused_as};

/// The requests that add and remove an interface.
fn interface(cloud: &Cloud, router: &Value, subnet: &Value) -> [Request; 2] {
    let requests = ["add_router_interface", "remove_router_interface"].map(|action| {
        let request = cloud.session.put(Service::Network, ["routers", id(router), action]);
        request.body(json!({"subnet_id": subnet["id"]})).once()
    });
    cloud.undo_with(requests[1].clone());
    requests
}

#[tokio::test]
async fn an_interface_takes_the_gateway_address_and_holds_both_ends() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let (_, subnet) = cloud.network("10.75.0.0/24").await;
        let router =
            cloud.make(&ROUTERS, json!({"name": cloud.marker, "description": cloud.marker})).await;
        assert_has(&router, json!({"external_gateway_info": null, "routes": []}));
        assert_eq!(cloud.listed(&ROUTERS, &[("description", &cloud.marker)]).await, ids([&router]));

        let [add, remove] = interface(cloud, &router, &subnet);
        let added = add.json().await.unwrap();
        let ports = session.list(&PORTS, &[("device_id", id(&router))]).await.unwrap();
        let address = json!([{"subnet_id": subnet["id"], "ip_address": "10.75.0.1"}]);
        assert_has(&ports[0], json!({"id": added["port_id"], "fixed_ips": address}));

        refused(add.send().await, BadRequest);
        refused_as(session.remove(&ROUTERS, id(&router)).await, Conflict, "RouterInUse");
        refused_as(session.remove(&SUBNETS, id(&subnet)).await, Conflict, "SubnetInUse");
        refused(session.remove(&PORTS, id(&ports[0])).await, Conflict);

        let route =
            |hop: &str| json!({"routes": [{"destination": "10.200.0.0/24", "nexthop": hop}]});
        refused(session.update(&ROUTERS, id(&router), route("10.99.0.9")).await, BadRequest);
        session.update(&ROUTERS, id(&router), route("10.75.0.9")).await.unwrap();
        let held = remove.send().await;
        session.update(&ROUTERS, id(&router), json!({"routes": []})).await.unwrap();
        refused_as(held, Conflict, "RouterInterfaceInUseByRoute");

        remove.send().await.unwrap();
        assert_eq!(session.show(&PORTS, id(&ports[0])).await.unwrap(), None);
        refused(remove.send().await, NotFound);
    })
    .await;
}

#[tokio::test]
async fn a_floating_ip_needs_a_path_through_a_router_and_then_holds_it() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let external = cloud.given(&NETWORKS, "CALOR_TEST_EXTERNAL_NETWORK", "public").await;
        let (network, subnet) = cloud.network("10.76.0.0/24").await;
        let router =
            json!({"name": cloud.marker, "external_gateway_info": {"network_id": external}});
        let router = cloud.make(&ROUTERS, router).await;
        let [add, remove] = interface(cloud, &router, &subnet);
        let port = json!({"network_id": network["id"], "fixed_ips": [{"ip_address": "10.76.0.9"}]});
        let port = cloud.make(&PORTS, port).await;

        refused(
            cloud.try_make(&FLOATING_IPS, json!({"floating_network_id": network["id"]})).await,
            BadRequest,
        );
        let address = json!({"floating_network_id": external, "description": cloud.marker});
        let address = cloud.make(&FLOATING_IPS, address).await;
        assert_eq!(
            cloud.listed(&FLOATING_IPS, &[("description", &cloud.marker)]).await,
            ids([&address])
        );
        let associate =
            || session.update(&FLOATING_IPS, id(&address), json!({"port_id": port["id"]}));
        refused_as(associate().await, NotFound, "ExternalGatewayForFloatingIPNotFound");

        add.send().await.unwrap();
        let fixed = &port["fixed_ips"][0]["ip_address"];
        assert_has(
            &associate().await.unwrap(),
            json!({"router_id": router["id"], "fixed_ip_address": fixed}),
        );
        let moved = json!({"fixed_ips": [{"ip_address": "10.76.0.254"}]});
        let refusal = session.update(&PORTS, id(&port), moved).await.unwrap_err();
        assert!(refusal.kind() == BadRequest && refusal.message().contains("floating ip"));
        let second = json!({"floating_network_id": external, "port_id": port["id"]});
        refused(cloud.try_make(&FLOATING_IPS, second).await, Conflict);
        for fixed_ips in [json!([]), json!([{"ip_address": "10.76.0.250"}])] {
            let changes = json!({"fixed_ips": fixed_ips});
            refused(session.update(&PORTS, id(&port), changes).await, BadRequest);
        }
        refused_as(remove.send().await, Conflict, "RouterInterfaceInUseByFloatingIP");
        let no_gateway =
            session.update(&ROUTERS, id(&router), json!({"external_gateway_info": {}}));
        refused_as(no_gateway.await, Conflict, "RouterExternalGatewayInUseByFloatingIp");

        assert!(session.remove(&PORTS, id(&port)).await.unwrap());
        assert_has(
            &cloud.show(&FLOATING_IPS, &address).await,
            json!({"port_id": null, "router_id": null}),
        );
    })
    .await;
}
