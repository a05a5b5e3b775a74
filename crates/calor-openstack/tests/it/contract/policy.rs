//! The default policies.

use calor_openstack::ErrorKind::Forbidden;
use calor_openstack::collections::{
    IMAGES, LOAD_BALANCERS, NETWORKS, SERVER_GROUPS, VOLUMES, ZONES,
};
use calor_openstack::{Collection, Credentials, Scope, Service, Session};
use serde_json::json;

use super::aodh::ALARMS;
use super::harness::{Cloud, id, on_cloud, refused};

async fn reader(cloud: &Cloud) -> Session {
    let user = cloud.session.identity().await.unwrap().user_id;
    let path = ["users", &user, "application_credentials"];
    let wanted = json!({"name": cloud.marker, "roles": [{"name": "reader"}]});
    let request = cloud.session.post(Service::Identity, path);
    let request = request.body(json!({"application_credential": wanted}));
    let made = request.field("application_credential").await.unwrap();
    cloud.undo_with(cloud.session.delete(Service::Identity, path.into_iter().chain([id(&made)])));
    let secret = made["secret"].as_str().unwrap().into();
    cloud.session_as(Credentials::Application { id: id(&made).into(), secret }, Scope::Implied)
}

#[tokio::test]
async fn a_reader_sees_the_project_and_changes_nothing() {
    on_cloud(async |cloud| {
        let (reader, name) = (reader(cloud).await, &cloud.marker);
        let (network, subnet) = cloud.network("10.65.0.0/24").await;
        assert_eq!(reader.find_id(&NETWORKS, name).await.unwrap(), id(&network));
        refused(reader.update(&NETWORKS, id(&network), json!({"name": "a"})).await, Forbidden);
        refused(reader.remove(&NETWORKS, id(&network)).await, Forbidden);
        let shares = Collection::new(
            Service::SharedFileSystem,
            "share-networks",
            "share_network",
            "share_networks",
        );
        for (collection, item) in [
            (NETWORKS, json!({"name": name})),
            (SERVER_GROUPS, json!({"name": name, "policy": "affinity"})),
            (IMAGES, json!({"name": name})),
            (LOAD_BALANCERS, json!({"vip_subnet_id": subnet["id"]})),
            (ZONES, json!({"name": format!("{name}.example.org."), "email": "a@example.org"})),
            (VOLUMES, json!({"size": 1})),
            (shares, json!({"name": name})),
        ] {
            reader.list(&collection, &[]).await.unwrap();
            let outcome = reader.create(&collection, item).await;
            let error = outcome.inspect(|made| cloud.own(&collection, made)).unwrap_err();
            assert_eq!(error.kind(), Forbidden, "{error}");
        }
        refused(reader.put(Service::ObjectStore, [name]).send().await, Forbidden);
    })
    .await;
}

#[tokio::test]
async fn aodh_still_takes_a_reader_for_a_member() {
    on_cloud(async |cloud| {
        let reader = reader(cloud).await;
        let alarm =
            json!({"name": cloud.marker, "type": "event", "event_rule": {"event_type": "a"}});
        cloud.own(&ALARMS, &reader.create(&ALARMS, alarm).await.unwrap());
    })
    .await;
}
