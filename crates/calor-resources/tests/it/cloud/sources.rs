//! Resources that start from, or share something with, what the stack did not make.

use calor_openstack::collections::{ROUTERS, SNAPSHOTS, VOLUMES};
use calor_openstack::{Collection, Peers, Service};
use serde_json::{Value as Json, json};

use super::harness::{self, Harness};

const BACKUPS: Collection = Collection::new(Service::Volume, "backups", "backup", "backups");
const ORIGINAL: &str = "resources:
  original: {type: 'OS::Cinder::Volume', properties: {size: 2, image: cirros, metadata: {from: original}}}
";

async fn copy_of_original(harness: &Harness, copies: &Collection) -> String {
    harness.up(ORIGINAL).await;
    let copy = json!({"volume_id": harness.id("original").await, "name": harness.key.name});
    let id = harness.session.create(copies, copy).await.unwrap()["id"].as_str().unwrap().to_owned();
    let is_ready = |copy: Option<Json>| (copy.unwrap()["status"] == "available").then_some(());
    harness.session.watch(copies, &id, Peers::None).until(is_ready).await.unwrap();
    id
}

async fn discard(harness: &Harness, copies: &Collection, id: &str) {
    harness.session.remove(copies, id).await.unwrap();
    let watch = harness.session.watch(copies, id, Peers::None);
    watch.until(|copy| copy.is_none().then_some(())).await.unwrap();
}

async fn volume(harness: &Harness, address: &str) -> Json {
    harness.session.show(&VOLUMES, &harness.id(address).await).await.unwrap().unwrap()
}

#[test]
fn a_volume_and_a_server_start_from_a_snapshot() {
    harness::run(async {
        let harness = Harness::anywhere();
        harness.tidily(async {
            let snapshot = copy_of_original(&harness, &SNAPSHOTS).await;
            let device = format!("{{snapshot_id: {snapshot}, volume_size: 2, delete_on_termination: true}}");
            harness.up(&format!(
                "{ORIGINAL}  copy: {{type: 'OS::Cinder::Volume', properties: {{snapshot_id: {snapshot}}}}}
  server: {{type: 'OS::Nova::Server', properties: {{flavor: m1.tiny, networks: [{{allocate_network: none}}], block_device_mapping_v2: [{device}]}}}}"
            ))
            .await;
            let (copy, drift) = (volume(&harness, "copy").await, harness.engine().drift(&harness.key).await);
            harness.up(ORIGINAL).await;
            discard(&harness, &SNAPSHOTS, &snapshot).await;
            assert_eq!(
                [&copy["size"], &copy["bootable"], &copy["snapshot_id"]],
                [&json!(2), &json!("true"), &json!(snapshot)]
            );
            assert!(drift.unwrap().is_empty());
        })
        .await;
    });
}

#[test]
fn a_volume_from_a_backup_keeps_its_own_metadata_through_crashes() {
    harness::run(restore_through_crashes(Harness::anywhere));
}

async fn restore_through_crashes(start: fn() -> Harness) {
    let harness = start();
    harness
        .tidily(async {
            let backup = copy_of_original(&harness, &BACKUPS).await;
            let properties = format!("backup_id: {backup}, size: 1, metadata: {{from: template}}");
            let template = format!(
                "{ORIGINAL}  copy: {{type: 'OS::Cinder::Volume', properties: {{{properties}}}}}"
            );
            harness.through_crashes(Some(&template)).await;
            let (copy, original) =
                (volume(&harness, "copy").await, volume(&harness, "original").await);
            assert_eq!(
                [&copy["size"], &copy["bootable"], &copy["metadata"]["from"]],
                [&json!(2), &json!("true"), &json!("template")]
            );
            assert_ne!(copy["metadata"]["calor_marker"], original["metadata"]["calor_marker"]);
            assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
            discard(&harness, &BACKUPS, &backup).await;
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn routes_leave_those_of_others_alone() {
    for options in ["", "without=extraroute-atomic"] {
        let harness = Harness::sandbox(options);
        let router = harness.session.find_id(&ROUTERS, "router").await.unwrap();
        let theirs = json!([{"destination": "10.9.0.0/16", "nexthop": "10.0.0.9"}]);
        harness.session.update(&ROUTERS, &router, json!({"routes": theirs})).await.unwrap();
        let routes = async || {
            harness.session.show(&ROUTERS, &router).await.unwrap().unwrap()["routes"].clone()
        };
        let one = |to: &str| {
            let properties = format!("router_id: router, destination: {to}, nexthop: 10.0.0.9");
            format!(
                "resources:\n  it: {{type: 'OS::Neutron::ExtraRoute', properties: {{{properties}}}}}"
            )
        };
        harness.up(&one("10.8.0.0/16")).await;
        assert_eq!(routes().await.as_array().unwrap().len(), 2);
        assert!(
            harness.failing(Some(&one("10.9.0.0/16"))).await.contains("already has this route")
        );
        if options.is_empty() {
            let set = format!(
                "resources:\n  set: {{type: 'OS::Neutron::ExtraRouteSet', properties: {{router: router, routes: {theirs}}}}}"
            );
            assert!(harness.failing(Some(&set)).await.contains("`routes` already has"));
        }
        harness.down().await;
        assert_eq!(routes().await, theirs);
    }
}

#[tokio::test(start_paused = true)]
async fn a_container_is_emptied_only_on_request() {
    let harness = Harness::sandbox("");
    let template = |purge: bool| {
        format!(
            "resources:\n  it: {{type: 'OS::Swift::Container', properties: {{name: box, PurgeOnDelete: {purge}}}}}"
        )
    };
    let fill = async || {
        let put = harness.session.put(Service::ObjectStore, ["box", "a/b c"]);
        put.raw_body("text/plain", "data").send().await.unwrap();
    };
    harness
        .tidily(async {
            harness.up(&template(true)).await;
            fill().await;
            assert!(
                harness
                    .with_empty_store()
                    .failing(Some(&template(true)))
                    .await
                    .contains("already exists")
            );
        })
        .await;
    harness.up(&template(false)).await;
    fill().await;
    assert!(harness.failing(None).await.contains("still holds 1 of its objects"));
}

#[tokio::test(start_paused = true)]
async fn a_failed_download_gives_its_reason_and_leaves_nothing() {
    let harness = Harness::sandbox("");
    let template = "resources:
  it: {type: 'OS::Glance::WebImage', properties: {location: 'http://images.invalid/a', disk_format: raw, container_format: bare}}";
    harness
        .tidily(async {
            let said = harness.failing(Some(template)).await;
            assert!(
                said.contains("could not download the image: The host has no address"),
                "{said}"
            );
        })
        .await;
}
