use calor_openstack::ErrorKind::{Conflict, NotFound};
use calor_openstack::Service::ObjectStore;
use serde_json::{Value, json};

use super::harness::{on_cloud, refused};

#[tokio::test]
async fn a_container_holds_objects_of_any_name() {
    on_cloud(async |cloud| {
        let (session, container) = (&cloud.session, cloud.marker.as_str());
        let create =
            session.put(ObjectStore, [container]).header("x-container-meta-calor", container);
        assert_eq!(create.send().await.unwrap().status(), 201);
        cloud.undo_with(session.delete(ObjectStore, [container]));
        assert_eq!(create.send().await.unwrap().status(), 202, "it was there already");
        let head = session.head(ObjectStore, [container]).send().await.unwrap();
        assert_eq!(head.header("x-container-meta-calor"), Some(container));
        assert_eq!(
            session.get(ObjectStore, [container]).list("").await.unwrap(),
            Vec::<Value>::new()
        );

        let names = ["a b?c#d%20", "folder/file", "é"];
        for name in names {
            session
                .put(ObjectStore, [container, name])
                .raw_body("text/plain", name)
                .send()
                .await
                .unwrap();
            cloud.undo_with(session.delete(ObjectStore, [container, name]));
            assert_eq!(
                session.get(ObjectStore, [container, name]).send().await.unwrap().bytes(),
                name
            );
        }
        let listed =
            session.get(ObjectStore, [container]).query("limit", 2).list("").await.unwrap();
        assert_eq!(
            listed.iter().map(|object| object["name"].clone()).collect::<Value>(),
            json!(names)
        );

        refused(session.delete(ObjectStore, [container]).send().await, Conflict);
        refused(session.get(ObjectStore, [container, "absent"]).send().await, NotFound);
    })
    .await;
}

#[tokio::test]
async fn a_temporary_url_with_a_wrong_signature_is_not_let_in() {
    on_cloud(async |cloud| {
        let (session, container) = (&cloud.session, cloud.marker.as_str());
        let create = session.put(ObjectStore, [container]);
        create.header("x-container-meta-temp-url-key", "key").send().await.unwrap();
        cloud.undo_with(session.delete(ObjectStore, [container]));
        let account = session.endpoint(ObjectStore).await.unwrap();
        let query = format!("temp_url_sig={}&temp_url_expires=2147483646", "0".repeat(64));
        let url = format!("{account}/{container}/absent?{query}");
        assert!(!session.admits(ObjectStore, &url).await.unwrap());
    })
    .await;
}

#[tokio::test]
async fn a_version_is_named_by_its_timestamp_unless_the_store_keeps_none() {
    on_cloud(async |cloud| {
        let (session, container) = (&cloud.session, cloud.marker.as_str());
        let create = session.put(ObjectStore, [container]).header("x-versions-location", container);
        if let Err(error) = create.send().await {
            assert_eq!(error.status(), Some(412));
            refused(session.head(ObjectStore, [container]).send().await, NotFound);
            return;
        }
        cloud.undo_with(session.delete(ObjectStore, [container]));
        let write = |text| session.put(ObjectStore, [container, "it"]).raw_body("text/plain", text);
        write("first").send().await.unwrap();
        cloud.undo_with(session.delete(ObjectStore, [container, "it"]));
        let first = session.head(ObjectStore, [container, "it"]).send().await.unwrap();
        write("second").send().await.unwrap();
        let listing = session.get(ObjectStore, [container]).query("prefix", "002it/");
        let versions = listing.list("").await.unwrap();
        let name = versions[0]["name"].as_str().unwrap();
        cloud.undo_with(session.delete(ObjectStore, [container, name]));
        let expected = format!("002it/{}", first.header("x-timestamp").unwrap());
        assert!(versions.len() == 1 && name.starts_with(&expected), "{name}, {expected}");
    })
    .await;
}
