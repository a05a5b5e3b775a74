//! What a delete may take along.

use calor_engine::Control;
use calor_openstack::Service::{Dns, Identity, LoadBalancer, Network, Volume};
use calor_sandbox::Account;
use serde_json::json;

use super::harness::{Harness, request};
use super::mistakes::template;

const BALANCER: &str = "resources:
  balancer: {type: 'OS::Octavia::LoadBalancer', properties: {vip_subnet: private-subnet}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80}
  policy: {type: 'OS::Octavia::L7Policy', properties: {listener: {get_resource: listener}, action: REJECT}}
  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: SOURCE_IP}";
const ZONE: &str = "name: a.example., email: a@example.org";

/// A type and properties for each part that another stack can add to `BALANCER`.
const PARTS: &[(&str, &str)] = &[
    ("Octavia::Listener", "loadbalancer: @balancer, protocol: TCP, protocol_port: 22"),
    ("Octavia::L7Policy", "listener: @listener, action: REJECT"),
    ("Octavia::L7Rule", "l7policy: @policy, type: PATH, compare_type: EQUAL_TO, value: /"),
    ("Octavia::PoolMember", "pool: @pool, address: 10.0.0.9, protocol_port: 80"),
    ("Octavia::HealthMonitor", "pool: @pool, type: TCP, delay: 2, timeout: 1, max_retries: 1"),
];

/// A template of one resource, in which `@ADDRESS` stands for an id of the owner's.
async fn referring(owner: &Harness, (type_name, properties): (&str, &str)) -> String {
    let mut properties = properties.to_owned();
    for (address, record) in owner.records().await {
        properties = properties.replace(&format!("@{address}"), &record.physical_id.unwrap());
    }
    template(type_name, &properties)
}

/// The owner cannot go while the other stack is there, and can once that has gone.
async fn check_held(owner: &Harness, other: &Harness, whose: &str) {
    let said = owner.failing(None).await;
    assert!(said.contains(&other.id("it").await) && said.contains(whose), "{said}");
    assert!(other.engine().drift(&other.key).await.unwrap().is_empty(), "{said}");
    other.down().await;
    owner.down().await;
}

fn break_balancer(harness: &Harness) {
    harness.rewrite_replies(|_, reply| {
        let status = reply.pointer_mut("/loadbalancer/provisioning_status");
        status.into_iter().filter(|it| **it == "ACTIVE").for_each(|it| *it = json!("ERROR"));
        let listed = reply.get_mut("loadbalancers").and_then(|it| it.as_array_mut());
        for item in listed.into_iter().flatten().filter(|it| it["provisioning_status"] == "ACTIVE")
        {
            item["provisioning_status"] = json!("ERROR");
        }
    });
}

async fn add_member(harness: &Harness) -> String {
    let path = format!("lbaas/pools/{}/members", harness.id("pool").await);
    let member = json!({"member": {"address": "10.0.0.9", "protocol_port": 80}});
    harness.post(LoadBalancer, &path, member).await["member"]["id"].as_str().unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn nothing_takes_along_what_another_stack_holds() {
    let group = ("Neutron::SecurityGroup", "");
    let cases = [
        (("Neutron::Net", ""), ("Neutron::Subnet", "network: @it, cidr: 10.9.0.0/24")),
        (("Neutron::Net", ""), ("Neutron::Segment", "network: @it, network_type: vxlan")),
        (group, ("Neutron::SecurityGroupRule", "security_group: @it, protocol: tcp")),
        (group, ("Neutron::SecurityGroupRule", "security_group: default, remote_group: @it")),
        (group, (group.0, "rules: [{remote_mode: remote_group_id, remote_group_id: @it}]")),
        (("Neutron::QoSPolicy", ""), ("Neutron::QoSDscpMarkingRule", "policy: @it, dscp_mark: 8")),
        (
            ("Neutron::MeteringLabel", ""),
            ("Neutron::MeteringRule", "metering_label_id: @it, remote_ip_prefix: 10.0.0.0/24"),
        ),
        (
            ("Designate::Zone", ZONE),
            ("Designate::RecordSet", "zone: @it, name: www, type: A, records: [192.0.2.1]"),
        ),
        (("Keystone::Domain", ""), ("Keystone::User", "domain: @it")),
        (("Keystone::Domain", ""), ("Keystone::Project", "domain: @it")),
        (("Keystone::Region", ""), ("Keystone::Region", "parent_region: @it")),
        (
            ("Keystone::Service", "type: lamp"),
            ("Keystone::Endpoint", "service: @it, interface: public, url: 'http://lamp.invalid'"),
        ),
    ];
    for ((type_name, properties), child) in cases {
        let owner = Harness::sandbox_as(Account::Admin, "");
        owner.up(&template(type_name, properties)).await;
        let other = owner.neighbour();
        other.up(&referring(&owner, child).await).await;
        check_held(&owner, &other, "`it` of stack `other`").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_floating_ip_keeps_another_stacks_port_forward() {
    let owner = Harness::sandbox("");
    owner
        .up("resources:
  address: {type: 'OS::Neutron::FloatingIP', properties: {floating_network: public}}")
        .await;
    let port = json!({"network_id": owner.inventory()["networks"][0]["id"], "fixed_ips": [{"ip_address": "10.0.0.9"}]});
    let (other, port) =
        (owner.neighbour(), owner.post(Network, "ports", json!({"port": port})).await);
    let forward = format!(
        "floating_ip: @address, internal_port: {}, internal_ip_address: 10.0.0.9, \
         internal_port_number: 22, external_port: 22, protocol: tcp",
        port["port"]["id"]
    );
    other.up(&referring(&owner, ("Neutron::FloatingIPPortForward", &forward)).await).await;
    check_held(&owner, &other, "`it` of stack `other`").await;
}

#[tokio::test(start_paused = true)]
async fn a_load_balancer_keeps_the_parts_of_a_stack_in_another_state() {
    for part in PARTS {
        let owner = Harness::sandbox("");
        owner.up(BALANCER).await;
        let other = owner.stranger();
        other.up(&referring(&owner, *part).await).await;
        check_held(&owner, &other, "marked as another stack's").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_broken_load_balancer_takes_along_no_part_of_another_stack() {
    for part in PARTS {
        let owner = Harness::sandbox("");
        owner.up(BALANCER).await;
        let other = owner.neighbour();
        other.up(&referring(&owner, *part).await).await;
        break_balancer(&owner);
        let (before, said) = (owner.inventory(), owner.failing(None).await);
        assert!(said.contains(&other.id("it").await) && said.contains("stack `other`"), "{said}");
        assert_eq!((owner.inventory(), owner.records().await.len()), (before, 4));
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_made_by_hand_keeps_its_pool_and_a_broken_load_balancer() {
    let harness = Harness::sandbox("");
    harness.up(BALANCER).await;
    let member = add_member(&harness).await;
    let said = harness.failing(None).await;
    assert!(said.contains(&format!("member {member}, which is no stack's")), "{said}");

    let harness = Harness::sandbox("");
    harness.up(BALANCER).await;
    let member = add_member(&harness).await;
    break_balancer(&harness);
    let (before, said) = (harness.inventory(), harness.failing(None).await);
    assert!(said.contains(&format!("member {member}, which is no stack's")), "{said}");
    assert_eq!(harness.inventory(), before);
}

#[tokio::test(start_paused = true)]
async fn a_broken_load_balancer_takes_its_own_parts_along_through_crashes() {
    let harness = Harness::sandbox("");
    let before = harness.inventory();
    harness.up(BALANCER).await;
    let in_doubt = "\n  member: {type: 'OS::Octavia::PoolMember', properties: \
                    {pool: {get_resource: pool}, address: 10.0.0.9, protocol_port: 80}}";
    harness.crash_at_once(&[BALANCER, in_doubt].concat(), true).await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    break_balancer(&harness);
    harness.through_crashes(None).await;
    assert_eq!(harness.inventory(), before);
}

#[tokio::test(start_paused = true)]
async fn records_and_users_made_by_hand_keep_their_zone_and_domain() {
    let harness = Harness::sandbox("");
    harness.up(&template("Designate::Zone", ZONE)).await;
    let set = json!({"name": "www.a.example.", "type": "A", "records": ["192.0.2.1"]});
    harness.post(Dns, &format!("zones/{}/recordsets", harness.id("it").await), set).await;
    let said = harness.failing(None).await;
    assert!(said.contains("held by record set ") && !said.contains("www"), "{said}");

    let harness = Harness::sandbox_as(Account::Admin, "");
    harness.up(&template("Keystone::Domain", "")).await;
    let id = harness.id("it").await;
    harness.post(Identity, "users", json!({"user": {"name": "ann", "domain_id": id}})).await;
    let said = harness.failing(None).await;
    assert!(said.contains("held by user ") && !said.contains("`ann`"), "{said}");
    let domain = harness.session.get(Identity, ["domains", &id]).field("domain").await.unwrap();
    assert_eq!(domain["enabled"], true);
}

#[tokio::test(start_paused = true)]
async fn a_child_that_the_stack_keeps_holds_its_parent() {
    let harness = Harness::sandbox("");
    let network = "\n  net: {type: 'OS::Neutron::Net'}";
    harness.up(&format!("resources:{network}")).await;
    let subnet = format!(
        "resources:\n  sub: {{type: 'OS::Neutron::Subnet', properties: {{network: {}, cidr: 10.9.0.0/24}}}}",
        harness.id("net").await
    );
    harness.up(&[&subnet, network].concat()).await;
    let said = harness.failing(Some(&subnet)).await;
    assert!(said.contains("which is `sub` of this stack"), "{said}");
    harness.down().await;
}

fn server(volume: &str) -> String {
    format!(
        "\n  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      networks: [{{network: private}}]
      block_device_mapping_v2: [{{volume_id: {volume}, boot_index: -1, delete_on_termination: true}}]"
    )
}

#[tokio::test(start_paused = true)]
async fn a_server_spares_a_volume_that_is_to_stay() {
    let volume = "resources:\n  it: {type: 'OS::Cinder::Volume', properties: {size: 1}}";
    let both = [volume, &server("{get_resource: it}")].concat();
    let harness = Harness::sandbox("");
    harness
        .tidily(async {
            harness.up(&both).await;
            harness.up(volume).await;
            let other = harness.neighbour();
            other.up(&format!("resources:{}", server(&harness.id("it").await))).await;
            other.down().await;
            assert_eq!(harness.inventory()["volumes"][0]["status"], "available");
            harness.up(&both).await;
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_volume_made_by_hand_outlives_its_server() {
    let harness = Harness::sandbox("");
    let volume = harness.post(Volume, "volumes", json!({"volume": {"size": 1}})).await;
    let text = format!("resources:{}", server(volume["volume"]["id"].as_str().unwrap()));
    let failing =
        "\n  after: {type: 'OS::Heat::TestResource', depends_on: server, properties: {fail: true}}";
    let control = Control { rollback: true, ..Control::default() };
    let doomed = request(Some(&[&text, failing].concat()));
    assert!(!harness.apply_with(doomed, control).await.succeeded());
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(
        ["servers", "volumes"].map(|kind| harness.counts().get(kind).copied()),
        [None, Some(1)]
    );
    harness.up(&text).await;
    harness.down().await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(harness.counts()["volumes"], 1);
}
