//! Options, paging, the socket, and bodies that make no sense.

use std::time::Duration;

use calor_sandbox::{Account, Error, Fault, Faults, Options, Sandbox};
use serde_json::{Value, json};

use crate::client::{Client, Link, cloud, held};

#[test]
fn options_have_a_one_line_form() {
    let expected = Options {
        boot_time: Duration::from_secs(5),
        latency: Duration::from_millis(50),
        bulk_create: false,
        quotas: [("port".into(), 3)].into(),
        faults: Faults::default().with(Fault::Unavailable, 0.5),
        ..Options::default()
    };
    assert_eq!(
        "boot=5s, latency=50ms,bulk=off,quota.port=3,fault.503=0.5".parse::<Options>().unwrap(),
        expected
    );
    for (option, reason) in [
        ("boot", "expected `key=value`"),
        ("boot=-1s", "expected a duration such as `50ms` or `5s`"),
        ("fault.drop=2", "expected a rate from 0 to 1"),
        (
            "without=cinder",
            "expected one of the sandbox's Neutron extensions, web-download, or a service: keystone, \
             neutron, nova, glance, cinderv3, swift, octavia, designate, barbican, aodh, manilav2, \
             blazar, magnum, trove",
        ),
    ] {
        assert_eq!(
            option.parse::<Options>().unwrap_err().to_string(),
            format!("sandbox option `{option}`: {reason}")
        );
    }
}

#[tokio::test]
async fn following_next_links_gives_everything_once() {
    let (_, client) = cloud("page_size=3,proxied=on").await;
    for _ in 0..4 {
        client.create_network().await;
    }
    for (target, plural, sizes) in [
        ("network/v2.0/networks", "networks", &[3, 3, 0][..]),
        ("compute/flavors", "flavors", &[3, 1]),
    ] {
        let (mut query, mut seen, mut ids) =
            (Some(String::new()), Vec::new(), std::collections::BTreeSet::new());
        while let Some(asked) = query {
            let body = client.get(&format!("{target}?{asked}")).await.body;
            let page = body[plural].as_array().unwrap();
            seen.push(page.len());
            assert!(page.iter().all(|item| ids.insert(item["id"].to_string())));
            let next = body[format!("{plural}_links")]
                .as_array()
                .and_then(|links| links.iter().find(|link| link["rel"] == "next"));
            query = next
                .map(|link| link["href"].as_str().unwrap().split_once('?').unwrap().1.to_owned());
        }
        assert_eq!(seen, sizes);
    }
}

#[tokio::test]
async fn limits_on_requests_hold() {
    let (_, client) = cloud("bulk=off").await;
    assert_eq!(
        client.post("network/v2.0/networks", json!({"networks": [{}, {}]})).await.status,
        400
    );
    assert_eq!(
        client.get(&format!("network/v2.0/ports?{}", "id=x&".repeat(2000))).await.status,
        414
    );
    let image = &client.get("image/v2/images").await.body["images"][0]["id"];
    for (length, status) in [(65_532, 202), (65_536, 400)] {
        let server = json!({"name": "web", "flavorRef": "1", "imageRef": image, "user_data": "A".repeat(length)});
        assert_eq!(client.post("compute/servers", json!({"server": server})).await.status, status);
    }
}

#[tokio::test]
async fn a_pool_is_handed_out_to_its_last_address() {
    let (_, client) = cloud("").await;
    let network = client.create_network().await;
    let subnet =
        json!({"network_id": network.id("network"), "cidr": "192.0.2.0/26", "ip_version": 4});
    client.post("network/v2.0/subnets", json!({"subnet": subnet})).await;
    let port = json!({"network_id": network.id("network")});
    let made = client.post("network/v2.0/ports", json!({"ports": vec![&port; 61]})).await;
    let addresses = made.body["ports"]
        .as_array()
        .unwrap()
        .iter()
        .map(|port| port["fixed_ips"][0]["ip_address"].to_string());
    assert_eq!(addresses.collect::<std::collections::BTreeSet<_>>().len(), 61);
    assert_eq!(client.post("network/v2.0/ports", json!({"port": port})).await.status, 409);
}

#[tokio::test]
async fn a_value_of_the_wrong_shape_is_never_the_sandbox_s_failure() {
    let (sandbox, client) = cloud("").await;
    let network = &sandbox.inventory(Account::Member).unwrap()["networks"][0]["id"];
    let image = &client.get("image/v2/images").await.body["images"][0]["id"];
    let cases = [
        (
            "network/v2.0/ports",
            "port",
            json!({"network_id": network}),
            "fixed_ips mac_address security_groups allowed_address_pairs tags",
        ),
        (
            "network/v2.0/subnets",
            "subnet",
            json!({"network_id": network, "ip_version": 6, "cidr": "2001:db8::/64"}),
            "cidr gateway_ip allocation_pools host_routes",
        ),
        ("network/v2.0/routers", "router", json!({}), "external_gateway_info name"),
        (
            "compute/servers",
            "server",
            json!({"name": "web", "flavorRef": "1", "imageRef": image}),
            "flavorRef networks metadata user_data block_device_mapping_v2",
        ),
        ("volumev3/volumes", "volume", json!({"size": 1}), "size metadata snapshot_id"),
    ];
    for (target, envelope, valid, fields) in cases {
        for field in fields.split(' ') {
            for odd in [
                Value::Null,
                json!(-1),
                json!("é/"),
                json!([[]]),
                json!([{"ip_address": 1}]),
                json!({"a": {}}),
            ] {
                let mut body = valid.clone();
                body[field] = odd;
                let answer = client.post(target, json!({envelope: body})).await;
                assert!((200..500).contains(&answer.status), "{body}: {answer:?}");
            }
        }
    }
}

#[tokio::test]
async fn it_serves_http_and_really_drops_connections() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let client = Client::log_in(Link::http(), &sandbox.credentials(Account::Member)).await;
    sandbox.aim(Fault::LostReply, "POST", "/networks", 1);
    assert_eq!(client.create_network().await.status, 0);
    assert!(
        client.create_network().await.headers["x-openstack-request-id"]
            .to_str()
            .unwrap()
            .starts_with("req-")
    );
    assert_eq!((held(&sandbox, "networks"), sandbox.request_count()), (3, 3));
    // An answer to `HEAD` has no body that could fail.
    for fault in [Fault::Dropped, Fault::LostReply] {
        sandbox.aim(fault, "HEAD", "/nothing", 1);
        assert_eq!(client.send("HEAD", "object-store/nothing", &[], &Value::Null).await.status, 0);
    }
    assert_eq!(sandbox.clouds_yaml().matches(&sandbox.auth_url()).count(), 4);
}

#[tokio::test]
async fn it_listens_on_loopback_only() {
    let options = Options { listen: "0.0.0.0:0".parse().unwrap(), ..Options::default() };
    assert!(matches!(Sandbox::start(options).await, Err(Error::NotLoopback(_))));
}
