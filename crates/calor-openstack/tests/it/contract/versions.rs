//! What changes from one microversion to the next, where calor depends on it.

use calor_openstack::ErrorKind::{BadRequest, Conflict};
use calor_openstack::collections::{KEY_PAIRS, SERVER_GROUPS, SERVERS, VOLUMES};
use calor_openstack::{Microversion, Service};
use serde_json::json;

use super::harness::{assert_has, id, on_cloud, refused};
use super::nova::PUBLIC_KEY;

#[tokio::test]
async fn nova_takes_more_names_and_fewer_limits_and_parameters_as_it_goes() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let key = json!({"name": cloud.name("a@example.org"), "public_key": PUBLIC_KEY});
        refused(cloud.try_make(&KEY_PAIRS.at(Microversion(2, 91)), key.clone()).await, BadRequest);
        cloud.make(&KEY_PAIRS, key).await;

        let project = session.project_id().await.unwrap();
        for (path, pointer, last) in [
            (&["limits"][..], "/limits/absolute/maxPersonality", 56),
            (&["os-quota-sets", &project], "/quota_set/injected_files", 56),
            (&["os-quota-sets", &project], "/quota_set/floating_ips", 35),
        ] {
            for minor in [last, last + 1] {
                let request = session.get(Service::Compute, path);
                let shown = request.microversion(Microversion(2, minor)).json().await.unwrap();
                assert_eq!(shown.pointer(pointer).is_some(), minor == last, "{pointer} at {minor}");
            }
        }

        let filter = [("name", "any")];
        session.list(&SERVER_GROUPS.at(Microversion(2, 74)), &filter).await.unwrap();
        refused(session.list(&SERVER_GROUPS, &filter).await, BadRequest);
    })
    .await;
}

#[tokio::test]
async fn cinder_refuses_a_field_or_a_filter_that_it_used_to_drop() {
    on_cloud(async |cloud| {
        let odd = json!({"name": cloud.marker, "size": 1, "no_such_field": 1});
        refused(cloud.try_make(&VOLUMES, odd.clone()).await, BadRequest);
        let volume = cloud.make(&VOLUMES.at(Microversion(3, 52)), odd).await;
        cloud.wait_for(&VOLUMES, &volume, "available").await;

        let list = cloud.session.get(Service::Volume, ["volumes"]).query("description", "any");
        refused(list.send().await, BadRequest);
        list.microversion(Microversion(3, 30)).send().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_shelved_servers_volume_is_reserved_and_is_detached_from_2_20_on() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let (volume, server) = (cloud.volume(json!({})).await, cloud.server(json!({})).await);
        let path = ["servers", id(&server), "os-volume_attachments", id(&volume)];
        let attachment = json!({"volumeAttachment": {"volumeId": volume["id"]}});
        session.post(Service::Compute, &path[..3]).body(attachment).send().await.unwrap();
        cloud.wait_for(&VOLUMES, &volume, "in-use").await;

        let shelve = session.post(Service::Compute, ["servers", id(&server), "action"]);
        shelve.body(json!({"shelve": null})).send().await.unwrap();
        cloud.wait_for(&SERVERS, &server, "SHELVED_OFFLOADED").await;
        let reserved = json!({"status": "reserved", "attachments": []});
        assert_has(&cloud.show(&VOLUMES, &volume).await, reserved);

        let detach = session.delete(Service::Compute, path);
        let refusal = detach.clone().microversion(Microversion(2, 19)).send().await;
        assert!(refused(refusal, Conflict).will_recur());
        detach.send().await.unwrap();
        cloud.wait_for(&VOLUMES, &volume, "available").await;
    })
    .await;
}
