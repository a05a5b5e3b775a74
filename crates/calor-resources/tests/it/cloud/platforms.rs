//! What is particular to VPNs, leases, clusters and database instances.

use std::time::Duration;

use calor_engine::Effect;
use calor_openstack::Service::{Compute, Database};
use calor_sandbox::{Account, Fault};
use serde_json::json;

use super::case::Case;
use super::harness::Harness;
use super::mistakes::{complaints, refusal, template};

const PATTERN: &str =
    "coe: kubernetes, image: cirros, external_network: public, docker_volume_size: 3";
const DATES: &str = "start_date: '2999-01-01 09:00', end_date: '2999-01-02 09:00'";

fn vpn() -> String {
    Case::named("vpns").steps.remove(0).template
}

fn cluster(properties: &str) -> String {
    let it = template(
        "Magnum::Cluster",
        &format!("cluster_template: {{get_resource: pattern}}, {properties}"),
    );
    format!("{it}\n  pattern: {{type: 'OS::Magnum::ClusterTemplate', properties: {{{PATTERN}}}}}")
}

fn database(properties: &str) -> String {
    template("Trove::Instance", &format!("flavor: m1.tiny, size: 2, {properties}"))
}

fn lease(dates: &str, reservation: &str) -> String {
    template("Blazar::Lease", &format!("name: ours, {dates}, reservations: [{{{reservation}}}]"))
}

#[test]
fn validation_finds_what_heats_does() {
    for (text, complaint) in [
        (database("datastore_version: '8.0'"), "needs `datastore_type`"),
        (
            database("users: [{name: app, password: word, databases: [shop]}]"),
            "`shop` is not among",
        ),
        (database("networks: [{fixed_ip: 10.0.0.4}]"), "one of `network`, `port`"),
        (
            template("Magnum::ClusterTemplate", &format!("{PATTERN}, volume_driver: rexray")),
            "only `cinder`",
        ),
        (lease(DATES, "resource_type: 'physical:host', vcpus: 2"), "`vcpus` means nothing"),
    ] {
        let said = complaints(&text);
        assert!(matches!(&said[..], [only] if only.contains(complaint)), "{said:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_refuses_what_the_service_would() {
    let long = format!("router: router, subnet: private-subnet, description: {}", "x".repeat(222));
    for (text, complaint) in [
        (template("Neutron::VPNService", &long), "room for 221"),
        (lease(DATES, "resource_type: 'physical:host', min: 1"), "`max` must be set"),
        (cluster("name: 1 cluster"), "begins with a letter"),
        (database("datastore_type: nosql"), "no datastore `nosql`"),
        (database("datastore_type: mysql, datastore_version: '3'"), "are `8.0`, `5.7`"),
        (database("networks: [{network: private}, {network: public}]"), "only one network"),
        (database("replica_of: other, replica_count: 2"), "one replica"),
        (database("replica_of: other, databases: [{name: shop}]"), "has no `databases`"),
    ] {
        assert_eq!(complaints(&text), [""; 0]);
        let said = refusal(&Harness::sandbox(""), &text).await;
        assert!(said.contains(complaint), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_refuses_a_change_that_the_service_cannot_make() {
    for (before, after, complaint) in [
        (cluster(""), cluster("master_count: 3"), "Magnum cannot change it"),
        (database(""), database("").replace("size: 2", "size: 1"), "cannot shrink"),
    ] {
        let harness = Harness::sandbox("");
        harness.up(&before).await;
        let said = refusal(&harness, &after).await;
        assert!(said.contains(complaint), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_in_use_refuses_its_change_and_the_stack_can_go_back() {
    let harness = Harness::sandbox("");
    harness.up(&vpn()).await;
    let said = harness.failing(Some(&vpn().replace("\"v2\"", "\"v1\""))).await;
    assert!(said.contains("is in use"), "{said}");
    let refused = harness.cloud().requests().into_iter().filter(|it| it.status == Some(409));
    assert_eq!(refused.count(), 1);
    harness.up(&vpn()).await;
    // For the same reason, the two policies keep their markers.
    assert_eq!(harness.forget().await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_shared_key_is_secret_however_short() {
    let harness = Harness::sandbox("");
    let outputs = r#"outputs: {"psk": {"value": {"get_attr": ["tunnel", "psk"]}}, "all": {"value": {"get_attr": ["tunnel", "show"]}}}"#;
    let resources = vpn().lines().next().unwrap().replace("between-the-sites", "k");
    let outputs = harness.up(&format!("{resources}\n{outputs}")).await;
    assert!(outputs["psk"].is_secret() && outputs["all"]["psk"].is_secret());
    assert_eq!(outputs["psk"].as_str(), Some("k"));
}

#[tokio::test(start_paused = true)]
async fn a_lease_that_finds_no_hosts_fails_at_once() {
    let harness = Harness::sandbox("");
    let text = lease(DATES, "resource_type: 'physical:host', min: 9, max: 9");
    let said = harness.failing(Some(&text)).await;
    assert!(said.contains("Not enough hosts available ("), "{said}");
    let refused = harness.cloud().requests().into_iter().filter(|it| it.status == Some(500));
    assert_eq!(refused.count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_not_deleted_under_a_server() {
    let harness = Harness::sandbox("");
    let probe =
        harness.post(calor_openstack::Service::Network, "networks", json!({"network": {}})).await;
    let now: jiff::Timestamp = probe["network"]["created_at"].as_str().unwrap().parse().unwrap();
    let start = (now + Duration::from_secs(120)).strftime("%Y-%m-%d %H:%M");
    let text = lease(
        &format!("start_date: '{start}', end_date: '2999-01-01 09:00'"),
        "resource_type: 'virtual:instance', amount: 1, vcpus: 1, memory_mb: 512, disk_gb: 1",
    );
    let output = "outputs: {flavor: {value: {get_attr: [it, reservations, 0, flavor_id]}}}";
    let flavor = harness.up(&format!("{text}\n{output}")).await["flavor"].to_json();
    tokio::time::sleep(Duration::from_secs(180)).await;
    let image =
        harness.session.find_id(&calor_openstack::collections::IMAGES, "cirros").await.unwrap();
    let server = json!({"server": {"name": "by-hand", "flavorRef": flavor, "imageRef": image, "networks": "none"}});
    let request = harness.session.post(Compute, ["servers"]).body(server);
    let server = request.microversion(calor_openstack::Microversion(2, 47)).json().await.unwrap();

    let said = harness.failing(None).await;
    let id = server["server"]["id"].as_str().unwrap();
    assert!(said.contains(&format!("the lease is held by server {id}")), "{said}");
    let path = ["servers", id];
    harness.session.delete(Compute, path).send().await.unwrap();
    harness.down().await;
    assert!(!harness.counts().contains_key("leases"));
}

#[tokio::test(start_paused = true)]
async fn a_failed_build_gives_its_reason_and_is_deleted() {
    for (text, path) in [(cluster(""), "/clusters"), (database(""), "/instances")] {
        // Magnum's conductor takes a quarter of this to pick a request up.
        let harness = Harness::sandbox("boot=60s");
        let test = async {
            harness.cloud().aim(Fault::ServerError, "POST", path, 1);
            let said = harness.failing(Some(&text)).await;
            assert!(said.contains("No valid host was found."), "{said}");
        };
        harness.tidily(test).await;
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_still_queued_or_building_is_deleted_too() {
    for text in [cluster(""), database("")] {
        let harness = Harness::sandbox("boot=60s");
        let test = async {
            assert!(tokio::time::timeout(Duration::from_secs(5), harness.up(&text)).await.is_err());
        };
        harness.tidily(test).await;
        let counts = harness.counts();
        tokio::time::sleep(Duration::from_secs(120)).await;
        assert_eq!(harness.counts(), counts);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resize_is_awaited_and_can_follow_one_that_failed() {
    let harness = Harness::sandbox("boot=60s");
    let outputs = "outputs: {nodes: {value: {get_attr: [it, node_addresses]}}}";
    let text = format!("{}\n{outputs}", cluster("node_count: 3"));
    harness.up(&cluster("")).await;
    let before = harness.id("it").await;
    harness.cloud().aim(Fault::ServerError, "POST", "/resize", 1);
    let said = harness.failing(Some(&text)).await;
    assert!(said.contains("UPDATE_FAILED: No valid host"), "{said}");
    assert_eq!(harness.up(&text).await["nodes"].items().len(), 3);
    assert_eq!(harness.id("it").await, before);
}

#[tokio::test(start_paused = true)]
async fn a_template_in_use_can_be_published_and_a_cluster_owns_up_to_its_marker() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    harness.up(&cluster("")).await;
    harness.up(&cluster("").replace("coe:", "public: true, coe:")).await;
    assert_eq!(harness.inventory()["clustertemplates"][0]["public"], true);
    assert_eq!(harness.marked().await.len(), 1);
    let said = harness.forget().await;
    assert!(matches!(&said[..], [only] if only.contains("cannot be edited")), "{said:?}");
}

#[tokio::test(start_paused = true)]
async fn only_a_database_that_the_plan_names_is_dropped() {
    let harness = Harness::sandbox("");
    harness.up(&database("databases: [{name: shop}, {name: logs}]")).await;
    let path = format!("instances/{}/databases", harness.id("it").await);
    harness.post(Database, &path, json!({"databases": [{"name": "theirs"}]})).await;

    let more = database("databases: [{name: shop}, {name: logs}, {name: more}]");
    assert!(!harness.plan(&more).await.unwrap().changes[0].loses_data);
    let fewer = database("databases: [{name: shop}]");
    let change = harness.plan(&fewer).await.unwrap().changes.remove(0);
    assert!(change.loses_data && change.properties[0].effect == Effect::Rebuild);
    assert!(format!("{change:?}").contains("it drops `logs`"), "{change:?}");
    harness.up(&fewer).await;
    let held = harness.session.get(Database, path.split('/')).field("databases").await.unwrap();
    assert_eq!(held, json!([{"name": "shop"}, {"name": "theirs"}]));
}

#[tokio::test(start_paused = true)]
async fn a_rename_keeps_the_configuration_group() {
    let harness = Harness::sandbox("");
    harness.up(&database("name: old")).await;
    harness.rewrite_replies(|_, reply| {
        if let Some(instance) = reply.get_mut("instance") {
            instance["configuration"] = json!({"id": "tuned"});
            instance["name"] = "new".into();
        }
    });
    harness.take_writes("");
    harness.up(&database("name: new")).await;
    let sent = json!({"instance": {"name": "new", "configuration": "tuned"}});
    assert_eq!(harness.take_writes("PUT"), [sent]);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_has_lost_its_server_is_deleted() {
    let harness = Harness::sandbox("");
    let test = async {
        harness.up(&database("")).await;
        harness.rewrite_replies(|_, reply| {
            reply
                .pointer_mut("/instance/status")
                .into_iter()
                .for_each(|it| *it = "SHUTDOWN".into());
        });
    };
    harness.tidily(test).await;
}
