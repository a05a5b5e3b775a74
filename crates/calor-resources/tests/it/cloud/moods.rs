//! Builds that fail, servers that are shelved or soft-deleted, and waits that last.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use calor_engine::{Control, EventKind};
use calor_openstack::collections::{SERVERS, VOLUMES};
use calor_openstack::{Peers, Service};
use calor_sandbox::{Account, Fault};
use serde_json::{Value as Json, json};
use tokio::time::Instant;

use super::harness::{Crash, Harness, request, run};

const SERVER: &str = "image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}]";
const ON_ITS_OWN_NETWORK: &str = "resources:
  net: {type: 'OS::Neutron::Net'}
  subnet: {type: 'OS::Neutron::Subnet', properties: {network: {get_resource: net}, cidr: 10.1.0.0/29}}
  data: {type: 'OS::Cinder::Volume', properties: {size: 1}}
  server:
    type: 'OS::Nova::Server'
    properties:
      flavor: m1.tiny
      networks: [{subnet: {get_resource: subnet}, fixed_ip: 10.1.0.5}, {network: {get_resource: net}, fixed_ip: 10.1.0.6}]
      block_device_mapping_v2:
        - {image: cirros, volume_size: 1, delete_on_termination: true}
        - {volume_id: {get_resource: data}, boot_index: -1, delete_on_termination: true}
";

fn attached(server: &str) -> String {
    format!(
        "resources:
  server: {{type: 'OS::Nova::Server', properties: {{{SERVER}{server}}}}}
  volume: {{type: 'OS::Cinder::Volume', properties: {{size: 1}}}}
  link: {{type: 'OS::Cinder::VolumeAttachment', properties: {{instance_uuid: {{get_resource: server}}, volume_id: {{get_resource: volume}}}}}}
"
    )
}

async fn act(harness: &Harness, action: &str, status: &str) {
    let id = harness.id("server").await;
    let request = harness.session.post(Service::Compute, ["servers", &id, "action"]);
    request.body(json!({action: null})).send().await.unwrap();
    let is_over = |it: &Json| it["status"] == status && it["OS-EXT-STS:task_state"].is_null();
    let watch = harness.session.watch(&SERVERS, &id, Peers::None);
    watch.until(|server| server.filter(is_over)).await.unwrap();
}

fn sent(harness: &Harness, method: &str, part: &str) -> usize {
    let requests = harness.cloud().requests();
    requests.iter().filter(|it| it.method == method && it.path.contains(part)).count()
}

/// The reasons of an operation's events about long waits, and those of its failures.
async fn waits(harness: &Harness, template: Option<&str>, timeout: u64) -> (Vec<String>, String) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let waits = heard.clone();
    let observer = Arc::new(move |event: &calor_engine::Event| {
        waits
            .lock()
            .unwrap()
            .extend((event.kind == EventKind::Waiting).then(|| event.reason.clone()));
    });
    let timeout = Duration::from_secs(timeout);
    let control = Control { observer: Some(observer), timeout, ..Control::default() };
    let outcome = harness.apply_with(request(template), control).await;
    let failures = outcome.failures.iter().map(ToString::to_string).collect();
    (heard.lock().unwrap().clone(), failures)
}

#[tokio::test(start_paused = true)]
async fn a_failed_build_is_made_again_and_a_crash_at_any_write_leaks_nothing() {
    let calm = Harness::sandbox("");
    calm.up(ON_ITS_OWN_NETWORK).await;
    let mut crashes = 0;
    for (arrives, goes_on) in [(true, true), (true, false), (false, true), (false, false)] {
        for number in 0.. {
            let (harness, mut has_crashed) = (Harness::sandbox(""), false);
            harness.cloud().aim(Fault::VolumeError, "POST", "/volumes", 1);
            harness.cloud().aim(Fault::ServerError, "POST", "/servers", 2);
            let test = async {
                let crash = Crash::AtWrite { number, arrives };
                has_crashed = harness.crashing(Some(ON_ITS_OWN_NETWORK), crash).await;
                if goes_on {
                    // A build from before the crash is deleted only once a plan has shown that.
                    if !harness.apply(request(Some(ON_ITS_OWN_NETWORK))).await.succeeded() {
                        assert!(
                            harness.records().await.values().any(|it| it.physical_id.is_some()
                                && it.reason.to_lowercase().contains("in status error"))
                        );
                        harness.up(ON_ITS_OWN_NETWORK).await;
                    }
                    assert_eq!(harness.counts(), calm.counts(), "write {number}");
                    assert_eq!(harness.inventory()["servers"][0]["status"], "ACTIVE");
                }
            };
            harness.tidily(test).await;
            if !has_crashed {
                break;
            }
            crashes += 1;
        }
    }
    assert!(crashes > 40, "{crashes}");
}

#[tokio::test(start_paused = true)]
async fn a_failed_build_takes_along_the_volume_that_nova_made_for_it() {
    let harness = Harness::sandbox("");
    harness.cloud().aim(Fault::ServerError, "POST", "/servers", 4);
    harness.up(&ON_ITS_OWN_NETWORK.replace(", delete_on_termination: true", "")).await;
    assert_eq!((harness.counts()["servers"], harness.counts()["volumes"]), (1, 2));
    assert!(harness.said().contains("deleting it for try 5 of 5"), "{}", harness.said());
}

#[tokio::test(start_paused = true)]
async fn a_volume_or_share_that_fails_five_times_gives_the_services_reason() {
    let kind = "kind: {type: 'OS::Manila::ShareType', properties: {name: kind, driver_handles_share_servers: false}}";
    for (path, resource) in [
        ("volumes", "{type: 'OS::Cinder::Volume', properties: {size: 1}}"),
        (
            "shares",
            "{type: 'OS::Manila::Share', properties: {size: 1, share_protocol: NFS, share_type: {get_resource: kind}}}",
        ),
    ] {
        let harness = Harness::sandbox_as(Account::Admin, "fault.volume_error=1");
        let test = async {
            let said =
                harness.failing(Some(&format!("resources:\n  it: {resource}\n  {kind}"))).await;
            assert!(said.contains("is in status error: No back end has room"), "{said}");
            assert_eq!((sent(&harness, "POST", path), sent(&harness, "DELETE", path)), (5, 4));
        };
        harness.tidily(test).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_has_run_is_not_deleted_for_another_try() {
    let harness = Harness::sandbox("fault.server_error=1");
    harness.rewrite_replies(|_, reply| {
        if let Some(time) = reply.pointer_mut("/server/OS-SRV-USG:launched_at") {
            *time = "2025-04-02T00:00:00.000000".into();
        }
    });
    harness.failing(Some(&attached(""))).await;
    assert_eq!(sent(&harness, "DELETE", "/servers"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_soft_deleted_server_is_deleted_by_force_whoever_deleted_it() {
    for is_by_hand in [false, true] {
        let harness = Harness::sandbox("reclaim=24h");
        let test = async {
            harness.up(ON_ITS_OWN_NETWORK).await;
            if is_by_hand {
                harness.session.remove(&SERVERS, &harness.id("server").await).await.unwrap();
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            harness.through_crashes(None).await;
        };
        harness.tidily(test).await;
    }
}

#[test]
fn a_shelved_server_refuses_a_change_at_once_and_gives_up_its_volume() {
    run(async {
        let harness = Harness::anywhere();
        let test = async {
            harness.up(&attached("")).await;
            act(&harness, "shelve", "SHELVED_OFFLOADED").await;
            assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
            harness.up(&attached("").replace("{size: 1}", "{size: 1, name: renamed}")).await;
            let (waits, said) = waits(&harness, Some(&attached(", metadata: {a: b}")), 600).await;
            assert!(said.contains("vm_state shelved_offloaded"), "{said}");
            assert_eq!(waits, [""; 0]);
        };
        harness.tidily(test).await;
    });
}

#[test]
fn a_detach_from_a_shelved_server_does_not_delete_the_volume() {
    run(async {
        let harness = Harness::anywhere();
        let test = async {
            let template = attached("");
            harness.up(&template).await;
            let (server, volume) = (harness.id("server").await, harness.id("volume").await);
            let path = ["servers", &server, "os-volume_attachments", &volume];
            let flag =
                json!({"volumeAttachment": {"volumeId": volume, "delete_on_termination": true}});
            harness.session.put(Service::Compute, path).body(flag).send().await.unwrap();
            act(&harness, "shelve", "SHELVED_OFFLOADED").await;
            harness.up(template.split("  link:").next().unwrap()).await;
            let volume = harness.session.show(&VOLUMES, &volume).await.unwrap().unwrap();
            assert_eq!(volume["status"], "available");
        };
        harness.tidily(test).await;
    });
}

#[tokio::test(start_paused = true)]
async fn a_shared_volume_gets_one_detach_for_each_server() {
    let template = attached("").replace("{size: 1}", "{size: 1, volume_type: {get_resource: kind}}")
        + &format!(
            "  kind: {{type: 'OS::Cinder::VolumeType', properties: {{name: shared, metadata: {{multiattach: <is> True}}}}}}
  other: {{type: 'OS::Nova::Server', properties: {{{SERVER}}}}}
  second: {{type: 'OS::Cinder::VolumeAttachment', properties: {{instance_uuid: {{get_resource: other}}, volume_id: {{get_resource: volume}}}}}}"
        );
    // Some of these pauses end after Cinder has forgotten the attachment, and before Nova has.
    for (fault, pause) in
        [(None, None), (Some(Fault::LostReply), None), (None, Some(1)), (None, Some(3))]
    {
        let harness = Harness::sandbox_as(Account::Admin, "volume=4s");
        let test = async {
            harness.up(&template).await;
            fault.inspect(|it| harness.cloud().aim(*it, "DELETE", "os-volume_attachments", 1));
            if let Some(seconds) = pause {
                assert!(harness.crashing(None, Crash::AtWrite { number: 0, arrives: true }).await);
                tokio::time::sleep(Duration::from_secs(seconds)).await;
            }
            harness.down().await;
            assert_eq!(sent(&harness, "DELETE", "os-volume_attachments"), 2);
        };
        harness.tidily(test).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_wait_is_told_once_and_a_short_one_is_not() {
    for (boot, told) in [("20s", &[][..]), ("5m", &["waiting for the server to be ready"])] {
        let harness = Harness::sandbox(&format!("boot={boot}"));
        let (waits, failures) = waits(&harness, Some(&attached("")), 600).await;
        assert_eq!(
            (waits, failures.as_str()),
            (told.iter().map(ToString::to_string).collect(), "")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_and_its_time_out_name_the_refusal_behind_them() {
    let harness = Harness::sandbox("");
    harness.up(&attached("")).await;
    act(&harness, "lock", "ACTIVE").await;
    let (told, said) = waits(&harness, None, 45).await;
    let refusal = format!("Server {} is locked.", harness.id("server").await);
    assert_eq!(told, [format!("waiting for the volume to be detached, after: {refusal}")]);
    assert!(said.contains(&format!("timed out while {}", told[0])), "{said}");

    let harness = Harness::sandbox("");
    harness.cloud().aim(Fault::TooManyRequests, "POST", "/volumes", 40);
    let (told, said) = waits(&harness, Some(&attached("")), 600).await;
    assert!(told.len() == 1 && said.is_empty(), "{told:?} {said}");
    assert!(told[0].starts_with("waiting for the block-storage service, after: "), "{told:?}");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_inside_a_500_is_sent_once() {
    const REFUSAL: &str = "You are not authorized to perform the requested action. (HTTP 403)";
    let harness = Harness::sandbox("");
    harness.cloud().aim(Fault::InternalError, "POST", "/alarms", 100);
    harness.rewrite_replies(|_, reply| {
        if let Some(words) = reply.pointer_mut("/error_message/faultstring") {
            *words = REFUSAL.into();
        }
    });
    let test = async {
        let (template, started) =
            ("resources: {alarm: {type: 'OS::Aodh::EventAlarm'}}", Instant::now());
        let said = harness.failing(Some(template)).await;
        assert!(said.contains(REFUSAL), "{said}");
        assert_eq!((sent(&harness, "POST", "/alarms"), started.elapsed().as_secs()), (1, 0));
        assert_eq!(harness.records().await["alarm"].unanswered, None);
    };
    harness.tidily(test).await;
}
