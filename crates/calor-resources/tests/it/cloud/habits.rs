//! How the types bear the habits of real clouds, and of the people who share them.

use calor_engine::Request;
use calor_openstack::Service;
use calor_openstack::collections::{KEY_PAIRS, PORTS};
use calor_sandbox::Fault;
use serde_json::json;

use super::rig::{Rig, request};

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
fn calls(rig: &Rig, path: &str) -> Vec<String> {
    let requests = rig.cloud().requests().into_iter().filter(|request| request.path.contains(path));
    let calls = requests.map(|request| request.method.to_string()).collect();
    rig.cloud().clear_requests();
    calls
}

#[tokio::test(start_paused = true)]
async fn many_ports_take_few_requests() {
    let rig = Rig::sandbox("");
    rig.up(&format!("resources:\n{}", group_of(60, "Neutron::Port", "network: private"))).await;
    // The one read is the search for another stack of this name.
    assert_eq!(calls(&rig, "/ports"), ["GET", "POST", "POST", "POST"]);
    assert!(rig.engine().drift(&rig.key).await.unwrap().is_empty());
    assert_eq!(calls(&rig, "/ports"), ["GET"]);
    rig.down().await;
    assert_eq!(calls(&rig, "/ports"), ["DELETE"; 60]);
}

#[tokio::test(start_paused = true)]
async fn many_servers_share_their_polls() {
    let rig = Rig::sandbox("");
    let properties = "image: cirros, flavor: m1.tiny, networks: [{network: private}]";
    rig.up(&format!("resources:\n{}", group_of(10, "Nova::Server", properties))).await;
    let calls = calls(&rig, "/servers");
    assert!(calls.iter().filter(|method| *method == "GET").count() <= 3, "{calls:?}");
    assert_eq!(rig.census()["servers"], 10);
}

#[tokio::test(start_paused = true)]
async fn a_bulk_call_that_fails_blindly_ends_in_the_real_reason() {
    let rig = Rig::sandbox("");
    let template =
        NETWORK.to_owned() + &group_of(8, "Neutron::Port", "network: {get_resource: net}");
    rig.tidily(async {
        let said = rig.failing(Some(&template)).await;
        assert!(said.contains("HTTP 409") && said.contains("req-"), "{said}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_is_blocked_names_what_holds_it() {
    let rig = Rig::sandbox("");
    rig.up(NETWORK).await;
    let theirs = json!({"name": "theirs", "network_id": rig.id("net").await});
    let theirs = rig.session.create(&PORTS, theirs).await.unwrap();
    let said = rig.failing(None).await;
    assert!(said.contains("the subnet is held by port `theirs`"), "{said}");
    assert!(rig.session.remove(&PORTS, theirs["id"].as_str().unwrap()).await.unwrap());
    rig.down().await;
}

#[tokio::test(start_paused = true)]
async fn a_server_in_error_gives_its_fault_and_is_replaced() {
    let rig = Rig::sandbox("");
    rig.tidily(async {
        rig.cloud().aim(Fault::ServerError, "POST", "/servers", 1);
        let template = SERVER.replace("subnet}", "subnet, fixed_ip: 10.0.0.77}");
        let said = rig.failing(Some(&template)).await;
        assert!(said.contains("the server is in status ERROR: "), "{said}");
        rig.up(&template).await;
        assert_eq!(
            rig.inventory()["servers"].iter().map(|it| &it["status"]).collect::<Vec<_>>(),
            ["ACTIVE"]
        );
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_false_conflict_over_a_rule_is_outlasted() {
    let rig = Rig::sandbox("");
    for more in [
        "",
        "  rule: {type: 'OS::Neutron::SecurityGroupRule', properties: {security_group: {get_resource: group}}}",
    ] {
        let before = rig.census()["security_group_rules"];
        rig.cloud().aim(Fault::FalseConflict, "POST", "/security-group-rules", 2);
        rig.up(&format!("resources:\n  group: {{type: 'OS::Neutron::SecurityGroup', properties: {{rules: [{{protocol: udp}}]}}}}\n{more}")).await;
        assert_eq!(
            rig.census()["security_group_rules"] - before,
            if more.is_empty() { 3 } else { 1 }
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_pair_that_exists_is_not_taken_over() {
    let rig = Rig::sandbox("");
    rig.tidily(async {
        let said = rig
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
    super::rig::run(async {
        let rig = Rig::anywhere();
        rig.tidily(async {
            rig.through_crashes(Some(template)).await;
            let private = rig.outputs().await["private"].clone();
            assert!(private.is_secret());
            let private = rsa::PrivateKey::from_pkcs1_pem(private.as_str().unwrap()).unwrap();
            let held = rig.session.show(&KEY_PAIRS, &rig.key.name).await.unwrap().unwrap();
            let public = held["public_key"].as_str().unwrap().split(' ').nth(1).unwrap();
            let public = base64::prelude::BASE64_STANDARD.decode(public).unwrap();
            assert!(public.ends_with(&private.n().to_be_bytes()));
        })
        .await;
    });
}

#[tokio::test(start_paused = true)]
async fn an_interface_that_someone_else_attached_stays() {
    let rig = Rig::sandbox("");
    rig.up(SERVER).await;
    let server = rig.id("server").await;
    let attach = rig.session.post(Service::Compute, ["servers", &server, "os-interface"]);
    let network = rig.inventory()["subnets"][0]["network_id"].clone();
    let attach = attach.body(json!({"interfaceAttachment": {"net_id": network}}));
    let theirs = attach.field("interfaceAttachment").await.unwrap();
    rig.up(&SERVER.replace("subnet: private-subnet", "allocate_network: none")).await;
    let left = rig.session.list(&PORTS, &[("device_id", &server)]).await.unwrap();
    assert_eq!(left.iter().map(|port| &port["id"]).collect::<Vec<_>>(), [&theirs["port_id"]]);
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_changes_attaches_its_port_again() {
    let rig = Rig::sandbox("");
    for tag in ["front", "back"] {
        rig.up(&SERVER.replace("subnet}", &format!("subnet, tag: {tag}}}"))).await;
        let list =
            rig.session.get(Service::Compute, ["servers", &rig.id("server").await, "os-interface"]);
        let list = list.microversion(calor_openstack::Microversion(2, 70));
        let interfaces = list.list("interfaceAttachments").await.unwrap();
        assert_eq!(interfaces.iter().map(|it| &it["tag"]).collect::<Vec<_>>(), [tag]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_retained_loses_its_marker_and_can_be_imported() {
    let rig = Rig::sandbox("");
    let template = "resources:
  net: {type: 'OS::Neutron::Net', deletion_policy: Retain, properties: {value_specs: {description: Ours}}}
  volume: {type: 'OS::Cinder::Volume', deletion_policy: Retain, properties: {size: 1, metadata: {a: b}}}
  server:
    type: OS::Nova::Server
    deletion_policy: Retain
    properties: {image: cirros, flavor: m1.tiny, tags: [a], networks: [{network: private}]}";
    rig.up(template).await;
    assert_eq!(rig.marked().await.len(), 3);
    let records = rig.records().await.into_values();
    let imports = records.map(|record| (record.address, record.physical_id.unwrap())).collect();
    let census = rig.census();
    rig.down().await;
    assert!(!json!(rig.inventory()).to_string().contains("calor-"));
    assert_eq!(rig.inventory()["servers"][0]["tags"], json!(["a"]));

    assert!(rig.apply(Request { imports, ..request(Some(template)) }).await.succeeded());
    assert_eq!(rig.census(), census);
    assert!(rig.engine().drift(&rig.key).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_snapshot_policy_leaves_one_copy_that_a_new_stack_can_use() {
    let rig = Rig::sandbox("");
    let template = "resources:
  volume: {type: 'OS::Cinder::Volume', deletion_policy: Snapshot, properties: {size: 2, metadata: {a: b}}}
  server: {type: 'OS::Nova::Server', deletion_policy: Snapshot, properties: {image: cirros, flavor: m1.tiny}}";
    rig.up(template).await;
    rig.through_crashes(None).await;
    let (left, census) = (rig.inventory(), rig.census());
    let counts = ["backups", "images", "volumes", "servers"].map(|kind| census.get(kind).copied());
    assert_eq!(counts, [Some(1), Some(1), None, None]);

    let (backup, image) = (&left["backups"][0]["id"], &left["images"][0]["id"]);
    let with = |image: &str| {
        format!(
            "resources:
  volume: {{type: 'OS::Cinder::Volume', properties: {{backup_id: {backup}, metadata: {{c: d}}}}}}
  server: {{type: 'OS::Nova::Server', properties: {{image: {image}, flavor: m1.tiny}}}}"
        )
    };
    rig.through_crashes(Some(&with("cirros"))).await;
    let (volume, server) = (rig.inventory()["volumes"][0].clone(), rig.id("server").await);
    assert_eq!(
        json!([volume["size"], volume["metadata"]["a"], volume["metadata"]["c"]]),
        json!([2, null, "d"])
    );
    assert!(rig.marked().await.iter().any(|it| it.starts_with("volume")));

    let rebuilt = with(&image.to_string());
    assert!(rig.plan(&rebuilt).await.unwrap().changes[0].rebuilds);
    rig.through_crashes(Some(&rebuilt)).await;
    let held = &rig.inventory()["servers"][0];
    assert_eq!([&held["id"], &held["image"]["id"]], [&json!(server), image]);
}

#[tokio::test(start_paused = true)]
async fn a_description_with_no_room_for_the_marker_is_kept_whole() {
    let (rig, words) = (Rig::sandbox(""), "é".repeat(255));
    let template = format!(
        "resources: {{group: {{type: 'OS::Neutron::SecurityGroup', properties: {{description: {words}}}}}}}"
    );
    rig.tidily(async {
        rig.through_crashes(Some(&template)).await;
        let groups = &rig.inventory()["security_groups"];
        assert_eq!(groups.iter().filter(|group| group["description"] == *words).count(), 1);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_empty_server_id_stands_for_no_port() {
    let rig = Rig::sandbox("");
    rig.up("resources:
  free: {type: 'OS::Neutron::Port', properties: {network: private, security_groups: []}}
  member:
    type: Calor::SecurityGroupMember
    depends_on: free
    properties: {security_group: default, server: ''}")
        .await;
    let free = rig.session.show(&PORTS, &rig.id("free").await).await.unwrap().unwrap();
    assert_eq!(free["security_groups"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_server_with_a_colon_in_its_name_leaves_its_snapshot() {
    let rig = Rig::sandbox("");
    rig.up(&SERVER.replace("server: {", "'web:1': {deletion_policy: Snapshot, ")).await;
    rig.through_crashes(None).await;
    assert_eq!(rig.census()["images"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_floating_ip_beside_an_empty_port_is_associated() {
    let rig = Rig::sandbox("");
    let entry = "network: private, port: '', floating_ip: {get_resource: address}";
    let address =
        "  address: {type: 'OS::Neutron::FloatingIP', properties: {floating_network: public}}";
    rig.up(&(SERVER.replace("subnet: private-subnet", entry) + address)).await;
    let address = &rig.inventory()["floatingips"][0];
    assert_eq!(address["port_details"]["device_id"], rig.id("server").await);
}
