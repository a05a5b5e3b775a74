//! What one project sees of another's things, and what a name means to an administrator. On a real
//! cloud, `CALOR_TEST_ADMIN_CLOUD` names an administrator of another project.

use calor_openstack::ErrorKind::NotFound;
use calor_openstack::Service::{Image, Network};
use calor_openstack::collections::{IMAGES, NETWORKS, ROUTERS, SECURITY_GROUPS, SUBNETS};
use calor_openstack::{Collection, Config, Credentials, Environment, Named, Scope, Session};
use serde_json::{Value, json};

use super::harness::{Cloud, id, on_cloud};

const POLICIES: Collection =
    Collection::new(Network, "rbac-policies", "rbac_policy", "rbac_policies");

fn administrator(cloud: &Cloud) -> Session {
    if std::env::var_os("CALOR_TEST_CLOUD").is_some() {
        let name = std::env::var("CALOR_TEST_ADMIN_CLOUD").unwrap();
        return Session::new(Config::load(&Environment::of_process(), Some(&name)).unwrap());
    }
    let admin = || Named::in_default_domain("admin");
    let credentials = Credentials::Password { user: admin(), password: "sandbox".into() };
    cloud.session_as(credentials, Scope::Project(admin()))
}

/// Whether the item's name leads to it.
async fn finds(session: &Session, collection: &Collection, item: &Value) -> bool {
    match session.with_fresh_lookups().find_id(collection, item["name"].as_str().unwrap()).await {
        Err(error) if error.kind() == NotFound => false,
        found => found.unwrap() == id(item),
    }
}

#[tokio::test]
async fn an_administrators_names_mean_what_is_the_projects_or_shared_with_it() {
    on_cloud(async |cloud| {
        let (admin, named) = (administrator(cloud), json!({"name": cloud.marker}));
        let (network, subnet) = cloud.network("10.66.0.0/24").await;
        let subnet = cloud.session.update(&SUBNETS, id(&subnet), named.clone()).await.unwrap();
        let group = cloud.make(&SECURITY_GROUPS, named.clone()).await;
        let router = cloud.make(&ROUTERS, named).await;
        let shareable = [(NETWORKS, &network), (SUBNETS, &subnet), (SECURITY_GROUPS, &group)];
        for (collection, item) in shareable.into_iter().chain([(ROUTERS, &router)]) {
            let said = admin.find(&collection, &cloud.marker).await.unwrap_err().to_string();
            assert!(said.ends_with("is another project's; to use it, give its id"), "{said}");
            assert_eq!(admin.find_id(&collection, id(item)).await.unwrap(), id(item));
        }
        let listed = admin.list_within_reach(&NETWORKS).await.unwrap();
        assert!(listed.iter().all(|it| it["id"] != network["id"]));

        let project = admin.project_id().await.unwrap();
        for (kind, item) in [("network", &network), ("security_group", &group)] {
            let policy = json!({"object_type": kind, "object_id": item["id"], "action": "access_as_shared", "target_tenant": project});
            cloud.make(&POLICIES, policy).await;
        }
        for (collection, item) in shareable {
            assert!(finds(&admin, &collection, item).await, "{item}");
        }
        let public = cloud.given(&NETWORKS, "CALOR_TEST_EXTERNAL_NETWORK", "public").await;
        let public = cloud.show(&NETWORKS, &json!({"id": public})).await;
        assert!(finds(&admin.on_behalf_of("elsewhere"), &NETWORKS, &public).await);
    })
    .await;
}

#[tokio::test]
async fn an_offered_image_goes_by_its_name_only_once_it_is_accepted() {
    on_cloud(async |cloud| {
        let (admin, member) = (administrator(cloud), &cloud.session);
        for (owner, other) in [(&admin, member), (member, &admin)] {
            let project = other.project_id().await.unwrap();
            let image = owner.create(&IMAGES, json!({"name": cloud.name(&project)})).await.unwrap();
            cloud.undo_with(owner.delete(Image, ["images", id(&image)]));
            let offer = owner.post(Image, ["images", id(&image), "members"]);
            offer.body(json!({"member": project})).send().await.unwrap();
            assert!(!finds(other, &IMAGES, &image).await);
            assert!(other.show(&IMAGES, id(&image)).await.unwrap().is_some());
            let answer = other.put(Image, ["images", id(&image), "members", &project]);
            answer.body(json!({"status": "accepted"})).send().await.unwrap();
            assert!(finds(other, &IMAGES, &image).await);
        }
    })
    .await;
}

#[tokio::test]
async fn hidden_and_community_images_go_by_their_id_alone() {
    on_cloud(async |cloud| {
        let admin = administrator(cloud);
        let hidden =
            cloud.make(&IMAGES, json!({"name": cloud.name("hidden"), "os_hidden": true})).await;
        let community = json!({"name": cloud.name("community"), "visibility": "community"});
        let community = admin.create(&IMAGES, community).await.unwrap();
        cloud.undo_with(admin.delete(Image, ["images", id(&community)]));
        assert!(finds(&admin, &IMAGES, &community).await);
        for image in [&hidden, &community] {
            assert!(!finds(&cloud.session, &IMAGES, image).await, "{image}");
            assert_eq!(cloud.session.find_id(&IMAGES, id(image)).await.unwrap(), id(image));
        }
    })
    .await;
}
