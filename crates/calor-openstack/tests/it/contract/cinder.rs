use calor_openstack::ErrorKind::{BadRequest, NotFound};
use calor_openstack::Service;
use calor_openstack::collections::{SERVERS, SNAPSHOTS, VOLUMES};
use serde_json::json;

use super::harness::{NO_SUCH_ID, assert_has, id, ids, on_cloud, refused};

#[tokio::test]
async fn volumes_are_found_by_metadata_at_once_and_across_pages() {
    on_cloud(async |cloud| {
        let metadata = json!({"calor": cloud.marker});
        let volume =
            |name: &str| json!({"name": cloud.name(name), "size": 1, "metadata": metadata});
        let made =
            [cloud.make(&VOLUMES, volume("a")).await, cloud.make(&VOLUMES, volume("b")).await];
        assert_has(
            &made[0],
            json!({"status": "creating", "metadata": metadata, "attachments": []}),
        );

        let filter = metadata.to_string();
        assert_eq!(
            cloud.listed(&VOLUMES, &[("metadata", &filter), ("limit", "1")]).await,
            ids(&made)
        );
        let other = json!({"calor": cloud.name("other")}).to_string();
        assert_eq!(cloud.listed(&VOLUMES, &[("metadata", &other)]).await, [""; 0]);
        assert_eq!(cloud.session.find_id(&VOLUMES, &cloud.name("b")).await.unwrap(), id(&made[1]));

        refused(cloud.try_make(&VOLUMES, json!({"size": 0})).await, BadRequest);
        refused(cloud.session.get(Service::Volume, ["volumes", NO_SUCH_ID]).send().await, NotFound);
    })
    .await;
}

#[tokio::test]
async fn a_volume_grows_but_does_not_shrink_and_is_held_by_a_snapshot() {
    on_cloud(async |cloud| {
        let volume = cloud.volume(json!({"imageRef": cloud.image().await})).await;
        assert_has(&volume, json!({"bootable": "true"}));
        let extend = |size: u32| {
            let request = cloud.session.post(Service::Volume, ["volumes", id(&volume), "action"]);
            request.body(json!({"os-extend": {"new_size": size}}))
        };
        extend(2).send().await.unwrap();
        assert_has(&cloud.wait_for(&VOLUMES, &volume, "available").await, json!({"size": 2}));
        refused(extend(1).send().await, BadRequest);

        let snapshot =
            cloud.make(&SNAPSHOTS, json!({"name": cloud.marker, "volume_id": volume["id"]})).await;
        cloud.wait_for(&SNAPSHOTS, &snapshot, "available").await;
        refused(cloud.session.remove(&VOLUMES, id(&volume)).await, BadRequest);
    })
    .await;
}

#[tokio::test]
async fn a_volume_is_attached_through_nova_and_freed_with_its_server() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let volume = cloud.volume(json!({})).await;
        let server = cloud.server(json!({})).await;
        let path = ["servers", id(&server), "os-volume_attachments", id(&volume)];
        let attach = session
            .post(Service::Compute, &path[..3])
            .body(json!({"volumeAttachment": {"volumeId": volume["id"]}}));

        let attachment = attach.field("volumeAttachment").await.unwrap();
        assert_has(&attachment, json!({"volumeId": volume["id"], "serverId": server["id"]}));
        let attached = cloud.wait_for(&VOLUMES, &volume, "in-use").await;
        assert_has(
            &attached["attachments"][0],
            json!({"server_id": server["id"], "device": attachment["device"]}),
        );
        assert_has(
            &session.get(Service::Compute, path).field("volumeAttachment").await.unwrap(),
            json!({"volumeId": volume["id"]}),
        );
        refused(attach.send().await, BadRequest);
        refused(session.remove(&VOLUMES, id(&volume)).await, BadRequest);

        session.delete(Service::Compute, path).send().await.unwrap();
        assert_has(
            &cloud.wait_for(&VOLUMES, &volume, "available").await,
            json!({"attachments": []}),
        );
        // Nova forgets the attachment a moment after Cinder does.
        cloud
            .wait_until(&SERVERS, &server, |s| {
                s["os-extended-volumes:volumes_attached"] == json!([])
            })
            .await;
        refused(session.delete(Service::Compute, path).send().await, NotFound);

        attach.send().await.unwrap();
        cloud.wait_for(&VOLUMES, &volume, "in-use").await;
        cloud.destroy(&SERVERS, id(&server)).await.unwrap();
        cloud.wait_for(&VOLUMES, &volume, "available").await;
    })
    .await;
}
