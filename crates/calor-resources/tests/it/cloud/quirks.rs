//! How the types cope with the quirks of real clouds, and of the people who share them.

use calor_engine::Request;
use calor_openstack::Service;
use calor_openstack::collections::{KEY_PAIRS, PORTS};
use calor_sandbox::Fault;
use serde_json::json;

use super::harness::{Harness, request};

const NETWORK: &str = "resources:
  net: {type: 'OS::Neutron::Net'}
  subnet: {type: 'OS::Neutron::Subnet', properties: {network: {get_resource: net}, cidr: 10.1.0.0/29}}
";
const SERVER: &str = "resources:
  server: {type: 'OS::Nova::Server', properties: {image: cirros, flavor: m1.tiny, networks: [{subnet: private-subnet}]}}
";

fn group_of(count: usize, type_name: &str, properties: &str) -> String {
    let member = format!("{{type: 'OS::{type_name}', properties: {{{properties}}}}}");
    format!(
        "  many: {{type: 'OS::Heat::ResourceGroup', properties: {{count: {count}, resource_def: {member}}}}}\n"
    )
}

/// The requests since the last call whose path has this in it, by method.
fn calls(harness: &Harness, path: &str) -> Vec<String> {
    let requests =
        harness.cloud().requests().into_iter().filter(|request| request.path.contains(path));
    let calls = requests.map(|request| request.method.to_string()).collect();
    harness.cloud().clear_requests();
    calls
}

#[tokio::test(start_paused = true)]
async fn many_ports_take_few_requests() {
    let harness = Harness::sandbox("");
    harness.up(&format!("resources:\n{}", group_of(60, "Neutron::Port", "network: private"))).await;
    // The reads are the search for another stack of this name, and the count of free addresses.
    assert_eq!(calls(&harness, "/ports"), ["GET", "GET", "POST", "POST", "POST"]);
    assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
    assert_eq!(calls(&harness, "/ports"), ["GET"]);
    harness.down().await;
    assert_eq!(calls(&harness, "/ports"), ["DELETE"; 60]);
}

#[tokio::test(start_paused = true)]
async fn many_servers_share_their_polls() {
    let harness = Harness::sandbox("");
    let properties = "image: cirros, flavor: m1.tiny, networks: [{network: private}]";
    harness.up(&format!("resources:\n{}", group_of(10, "Nova::Server", properties))).await;
    let calls = calls(&harness, "/servers");
    assert!(calls.iter().filter(|method| *method == "GET").count() <= 3, "{calls:?}");
    assert_eq!(harness.counts()["servers"], 10);
}

#[tokio::test(start_paused = true)]
async fn a_bulk_call_that_fails_blindly_ends_in_the_real_reason() {
    let harness = Harness::sandbox("");
    let template =
        NETWORK.to_owned() + &group_of(8, "Neutron::Port", "network: {get_resource: net}");
    harness
        .tidily(async {
            let said = harness.failing(Some(&template)).await;
            assert!(said.contains("HTTP 409") && said.contains("req-"), "{said}");
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_is_blocked_names_what_holds_it() {
    let harness = Harness::sandbox("");
    harness.up(NETWORK).await;
    let theirs =
        json!({"name": "theirs", "device_id": "theirs", "network_id": harness.id("net").await});
    let theirs = harness.session.create(&PORTS, theirs).await.unwrap();
    let said = harness.failing(None).await;
    let held = format!("the subnet is held by port {}", theirs["id"].as_str().unwrap());
    assert!(said.contains(&held) && !said.contains("theirs"), "{said}");
    assert!(harness.session.remove(&PORTS, theirs["id"].as_str().unwrap()).await.unwrap());
    harness.down().await;
}

#[tokio::test(start_paused = true)]
async fn a_server_in_error_gives_its_fault_and_is_replaced() {
    let harness = Harness::sandbox("");
    harness
        .tidily(async {
            harness.cloud().aim(Fault::ServerError, "POST", "/servers", 5);
            let template = SERVER.replace("subnet}", "subnet, fixed_ip: 10.0.0.77}");
            let said = harness.failing(Some(&template)).await;
            assert!(said.contains("the server is in status ERROR: "), "{said}");
            assert!(said.contains("(tried 5 times)"), "{said}");
            assert_eq!(harness.counts()["servers"], 1);
            harness.up(&template).await;
            assert_eq!(
                harness.inventory()["servers"].iter().map(|it| &it["status"]).collect::<Vec<_>>(),
                ["ACTIVE"]
            );
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_false_conflict_over_a_rule_is_outlasted() {
    let harness = Harness::sandbox("");
    for more in [
        "",
        "  rule: {type: 'OS::Neutron::SecurityGroupRule', properties: {security_group: {get_resource: group}}}",
    ] {
        let before = harness.counts()["security_group_rules"];
        harness.cloud().aim(Fault::FalseConflict, "POST", "/security-group-rules", 2);
        harness.up(&format!("resources:\n  group: {{type: 'OS::Neutron::SecurityGroup', properties: {{rules: [{{protocol: udp}}]}}}}\n{more}")).await;
        assert_eq!(
            harness.counts()["security_group_rules"] - before,
            if more.is_empty() { 3 } else { 1 }
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_pair_that_exists_is_not_adopted() {
    let harness = Harness::sandbox("");
    harness
        .tidily(async {
            let said = harness
                .failing(Some(
                    "resources: {key: {type: 'OS::Nova::KeyPair', properties: {name: default}}}",
                ))
                .await;
            assert!(said.contains("a key pair named `default` already exists"), "{said}");
        })
        .await;
}

#[test]
fn a_generated_key_outlives_a_lost_reply() {
    use base64::Engine;
    use rsa::pkcs1::DecodeRsaPrivateKey;
    use rsa::traits::PublicKeyParts;

    let template = "resources: {key: {type: 'OS::Nova::KeyPair', properties: {name: ~~, save_private_key: true}}}
outputs: {private: {value: {get_attr: [key, private_key]}}}";
    super::harness::run(async {
        let harness = Harness::anywhere();
        harness
            .tidily(async {
                harness.through_crashes(Some(template)).await;
                let private = harness.outputs().await["private"].clone();
                assert!(private.is_secret());
                let private = rsa::PrivateKey::from_pkcs1_pem(private.as_str().unwrap()).unwrap();
                let held =
                    harness.session.show(&KEY_PAIRS, &harness.key.name).await.unwrap().unwrap();
                let public = held["public_key"].as_str().unwrap().split(' ').nth(1).unwrap();
                let public = base64::prelude::BASE64_STANDARD.decode(public).unwrap();
                assert!(public.ends_with(&private.n().to_be_bytes()));
            })
            .await;
    });
}

#[tokio::test(start_paused = true)]
async fn an_interface_that_someone_else_attached_stays() {
    let harness = Harness::sandbox("");
    harness.up(SERVER).await;
    let server = harness.id("server").await;
    let attach = harness.session.post(Service::Compute, ["servers", &server, "os-interface"]);
    let network = harness.inventory()["subnets"][0]["network_id"].clone();
    let attach = attach.body(json!({"interfaceAttachment": {"net_id": network}}));
    let theirs = attach.field("interfaceAttachment").await.unwrap();
    harness.up(&SERVER.replace("subnet: private-subnet", "allocate_network: none")).await;
    let left = harness.session.list(&PORTS, &[("device_id", &server)]).await.unwrap();
    assert_eq!(left.iter().map(|port| &port["id"]).collect::<Vec<_>>(), [&theirs["port_id"]]);
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_changes_attaches_its_port_again() {
    let harness = Harness::sandbox("");
    for tag in ["front", "back"] {
        harness.up(&SERVER.replace("subnet}", &format!("subnet, tag: {tag}}}"))).await;
        let list = harness
            .session
            .get(Service::Compute, ["servers", &harness.id("server").await, "os-interface"]);
        let list = list.microversion(calor_openstack::Microversion(2, 70));
        let interfaces = list.list("interfaceAttachments").await.unwrap();
        assert_eq!(interfaces.iter().map(|it| &it["tag"]).collect::<Vec<_>>(), [tag]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_retained_loses_its_marker_and_can_be_imported() {
    let harness = Harness::sandbox("");
    let template = "resources:
  net: {type: 'OS::Neutron::Net', deletion_policy: Retain, properties: {value_specs: {description: Ours}}}
  volume: {type: 'OS::Cinder::Volume', deletion_policy: Retain, properties: {size: 1, metadata: {a: b}}}
  server:
    type: OS::Nova::Server
    deletion_policy: Retain
    properties: {image: cirros, flavor: m1.tiny, tags: [a], networks: [{network: private}]}";
    harness.up(template).await;
    assert_eq!(harness.marked().await.len(), 3);
    let records = harness.records().await.into_values();
    let imports = records.map(|record| (record.address, record.physical_id.unwrap())).collect();
    let counts = harness.counts();
    harness.down().await;
    assert!(!json!(harness.inventory()).to_string().contains("calor-"));
    assert_eq!(harness.inventory()["servers"][0]["tags"], json!(["a"]));

    assert!(harness.apply(Request { imports, ..request(Some(template)) }).await.succeeded());
    assert_eq!(harness.counts(), counts);
    assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_snapshot_policy_leaves_one_copy_that_a_new_stack_can_use() {
    let harness = Harness::sandbox("");
    let template = "resources:
  volume: {type: 'OS::Cinder::Volume', deletion_policy: Snapshot, properties: {size: 2, metadata: {a: b}}}
  server: {type: 'OS::Nova::Server', deletion_policy: Snapshot, properties: {image: cirros, flavor: m1.tiny}}";
    harness.up(template).await;
    harness.through_crashes(None).await;
    let (left, all) = (harness.inventory(), harness.counts());
    let counts = ["backups", "images", "volumes", "servers"].map(|kind| all.get(kind).copied());
    assert_eq!(counts, [Some(1), Some(1), None, None]);

    let (backup, image) = (&left["backups"][0]["id"], &left["images"][0]["id"]);
    let with = |image: &str| {
        format!(
            "resources:
  volume: {{type: 'OS::Cinder::Volume', properties: {{backup_id: {backup}, metadata: {{c: d}}}}}}
  server: {{type: 'OS::Nova::Server', properties: {{image: {image}, flavor: m1.tiny}}}}"
        )
    };
    harness.through_crashes(Some(&with("cirros"))).await;
    let (volume, server) = (harness.inventory()["volumes"][0].clone(), harness.id("server").await);
    assert_eq!(
        json!([volume["size"], volume["metadata"]["a"], volume["metadata"]["c"]]),
        json!([2, null, "d"])
    );
    assert!(harness.marked().await.iter().any(|it| it.starts_with("volume")));

    let rebuilt = with(&image.to_string());
    assert!(harness.plan(&rebuilt).await.unwrap().changes[0].rebuilds);
    harness.through_crashes(Some(&rebuilt)).await;
    let held = &harness.inventory()["servers"][0];
    assert_eq!([&held["id"], &held["image"]["id"]], [&json!(server), image]);
}

#[tokio::test(start_paused = true)]
async fn a_description_with_no_room_for_the_marker_is_kept_whole() {
    let (harness, words) = (Harness::sandbox(""), "é".repeat(255));
    let template = format!(
        "resources: {{group: {{type: 'OS::Neutron::SecurityGroup', properties: {{description: {words}}}}}}}"
    );
    harness
        .tidily(async {
            harness.through_crashes(Some(&template)).await;
            let groups = &harness.inventory()["security_groups"];
            assert_eq!(groups.iter().filter(|group| group["description"] == *words).count(), 1);
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn an_empty_server_id_stands_for_no_port() {
    let harness = Harness::sandbox("");
    harness
        .up("resources:
  free: {type: 'OS::Neutron::Port', properties: {network: private, security_groups: []}}
  member:
    type: Calor::SecurityGroupMember
    depends_on: free
    properties: {security_group: default, server: ''}")
        .await;
    let free = harness.session.show(&PORTS, &harness.id("free").await).await.unwrap().unwrap();
    assert_eq!(free["security_groups"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_server_with_a_colon_in_its_name_leaves_its_snapshot() {
    let harness = Harness::sandbox("");
    harness.up(&SERVER.replace("server: {", "'web:1': {deletion_policy: Snapshot, ")).await;
    harness.through_crashes(None).await;
    assert_eq!(harness.counts()["images"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_floating_ip_beside_an_empty_port_is_associated() {
    let harness = Harness::sandbox("");
    let entry = "network: private, port: '', floating_ip: {get_resource: address}";
    let address =
        "  address: {type: 'OS::Neutron::FloatingIP', properties: {floating_network: public}}";
    harness.up(&(SERVER.replace("subnet: private-subnet", entry) + address)).await;
    let address = &harness.inventory()["floatingips"][0];
    assert_eq!(address["port_details"]["device_id"], harness.id("server").await);
}
