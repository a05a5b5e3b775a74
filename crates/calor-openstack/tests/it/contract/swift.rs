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
