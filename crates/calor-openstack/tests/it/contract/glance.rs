use calor_openstack::ErrorKind::{Conflict, NotFound};
use calor_openstack::Service;
use calor_openstack::collections::IMAGES;
use serde_json::json;

use super::harness::{NO_SUCH_ID, assert_has, id, ids, on_cloud, refused};

#[tokio::test]
async fn images_are_found_by_name_and_tag_across_pages() {
    on_cloud(async |cloud| {
        let mut made = Vec::new();
        for name in ["plain", "with:colon", "plain too"] {
            made.push(
                cloud
                    .make(&IMAGES, json!({"name": cloud.name(name), "tags": [cloud.marker]}))
                    .await,
            );
        }
        assert_eq!(
            cloud.listed(&IMAGES, &[("tag", &cloud.marker), ("limit", "2")]).await,
            ids(&made)
        );
        for image in &made {
            let name = image["name"].as_str().unwrap();
            assert_eq!(cloud.session.find_id(&IMAGES, name).await.unwrap(), id(image));
        }
        refused(cloud.session.get(Service::Image, ["images", NO_SUCH_ID]).send().await, NotFound);
    })
    .await;
}

#[tokio::test]
async fn an_image_is_active_once_it_has_data_and_takes_a_patch() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let image = json!({"name": cloud.marker, "disk_format": "raw", "container_format": "bare"});
        let image = cloud.make(&IMAGES, image).await;
        assert_has(&image, json!({"status": "queued"}));

        let upload = session.put(Service::Image, ["images", id(&image), "file"]);
        let upload = upload.raw_body("application/octet-stream", vec![0; 1024]).once();
        upload.send().await.unwrap();
        assert_has(&cloud.wait_for(&IMAGES, &image, "active").await, json!({"size": 1024}));
        refused(upload.send().await, Conflict);

        let patch = (session.patch(Service::Image, ["images", id(&image)]))
            .header("content-type", "application/openstack-images-v2.1-json-patch")
            .body(json!([{"op": "add", "path": "/colour", "value": "red"}]));
        assert_has(&patch.json().await.unwrap(), json!({"colour": "red"}));
    })
    .await;
}
