use calor_openstack::ErrorKind::{BadRequest, Conflict, NotFound};
use calor_openstack::collections::{FLAVORS, KEY_PAIRS, PORTS, SERVER_GROUPS, SERVERS};
use calor_openstack::{Microversion, Peers, Service};
use futures_util::future::try_join_all;
use serde_json::json;

use super::harness::{
    NO_SUCH_ID, TAGGED_SERVERS, assert_has, id, ids, items_of, on_cloud, refused,
};

/// Made of the bytes 0 to 31, so nobody holds its private half.
pub(super) const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

#[tokio::test]
async fn servers_are_found_by_tag_at_once_and_read_by_microversion() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let marked = |name: &str| json!({"name": cloud.name(name), "tags": [cloud.marker], "metadata": {"k": "v"}});
        let made = [cloud.try_server(marked("(a)")).await.unwrap(), cloud.try_server(marked("(a)+")).await.unwrap()];
        assert_eq!(cloud.listed(&TAGGED_SERVERS, &[("tags", &cloud.marker)]).await, ids(&made));

        let waits = made.iter().map(|server| {
            let watch = session.watch(&TAGGED_SERVERS, id(server), Peers::Tag(cloud.marker.clone()));
            watch.until(|seen| seen.filter(|seen| seen["status"] != "BUILD"))
        });
        let active = try_join_all(waits).await.unwrap();
        assert_has(&active[0], marked("(a)"));
        assert_has(&active[0], json!({"status": "ACTIVE", "addresses": {}, "OS-EXT-STS:task_state": null}));
        assert_eq!(cloud.listed(&TAGGED_SERVERS, &[("tags", &cloud.marker), ("limit", "1")]).await, ids(&made));
        assert_eq!(session.find_id(&SERVERS, &cloud.name("(a)")).await.unwrap(), id(&made[0]));

        let oldest = cloud.show(&SERVERS.at(Microversion(2, 1)), &made[0]).await;
        assert!(oldest["flavor"]["id"].is_string() && oldest.get("tags").is_none(), "{oldest}");
        assert!(active[0]["flavor"]["original_name"].is_string() && active[0]["flavor"].get("id").is_none());

        cloud.destroy(&SERVERS, id(&made[0])).await.unwrap();
        assert_eq!(cloud.listed(&TAGGED_SERVERS, &[("tags", &cloud.marker)]).await, ids([&made[1]]));
    })
    .await;
}

#[tokio::test]
async fn a_bad_server_is_refused_at_once() {
    on_cloud(async |cloud| {
        for flaw in [
            json!({"flavorRef": cloud.marker}),
            json!({"imageRef": NO_SUCH_ID}),
            json!({"key_name": cloud.marker}),
            json!({"networks": [{"port": NO_SUCH_ID}]}),
            json!({"tags": ["a/b"]}),
            json!({"tags": ["x".repeat(61)]}),
            json!({"metadata": {"number": 1}}),
            json!({"metadata": {"long": "x".repeat(256)}}),
            json!({"user_data": "A".repeat(65_536)}),
            json!({"no_such_field": 1}),
        ] {
            let outcome = cloud.try_server(flaw.clone()).await;
            assert!(outcome.is_err(), "{flaw:.80} was accepted");
            refused(outcome, BadRequest);
        }
        refused(
            cloud.session.get(Service::Compute, ["servers", NO_SUCH_ID]).send().await,
            NotFound,
        );
    })
    .await;
}

#[tokio::test]
async fn nova_deletes_the_ports_that_it_made_and_no_others() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let (network, _) = cloud.network("10.77.0.0/24").await;
        let (given, later) = (cloud.port(&network).await, cloud.port(&network).await);
        let server = cloud
            .server(json!({"networks": [{"port": given["id"]}, {"uuid": network["id"]}]}))
            .await;
        let addresses = items_of(&server["addresses"][&cloud.marker]);
        assert_eq!(addresses.len(), 2);
        assert!(
            addresses.iter().any(|address| address["addr"] == given["fixed_ips"][0]["ip_address"])
        );
        refused(cloud.try_server(json!({"networks": [{"port": given["id"]}]})).await, Conflict);

        let attach = session.post(Service::Compute, ["servers", id(&server), "os-interface"]);
        let attach = attach.body(json!({"interfaceAttachment": {"port_id": later["id"]}}));
        assert_has(
            &attach.field("interfaceAttachment").await.unwrap(),
            json!({"port_id": later["id"]}),
        );
        assert_has(&cloud.show(&PORTS, &later).await, json!({"device_id": server["id"]}));
        refused(attach.send().await, Conflict);
        session
            .delete(Service::Compute, ["servers", id(&server), "os-interface", id(&later)])
            .send()
            .await
            .unwrap();
        cloud.wait_until(&PORTS, &later, |port| port["device_id"] == "").await;

        cloud.destroy(&SERVERS, id(&server)).await.unwrap();
        assert_eq!(cloud.ports_of(&network).await, ids([&given, &later]));
        assert_has(&cloud.show(&PORTS, &given).await, json!({"device_id": "", "device_owner": ""}));
    })
    .await;
}

#[tokio::test]
async fn a_server_changes_in_place() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let server = cloud.server(json!({"metadata": {"old": "1"}})).await;
        let act = |action| {
            session.post(Service::Compute, ["servers", id(&server), "action"]).body(action)
        };
        let settled = |status: &'static str| {
            cloud.wait_until(&SERVERS, &server, move |s| {
                s["status"] == status && s["OS-EXT-STS:task_state"].is_null()
            })
        };

        session.update(&SERVERS, id(&server), json!({"name": cloud.name("new")})).await.unwrap();
        let metadata = session.put(Service::Compute, ["servers", id(&server), "metadata"]);
        metadata.body(json!({"metadata": {"new": "2"}})).send().await.unwrap();

        let flavor = cloud.given(&FLAVORS, "CALOR_TEST_LARGER_FLAVOR", "m1.small").await;
        let larger = session.find(&FLAVORS, &flavor).await.unwrap();
        refused(act(json!({"confirmResize": null})).send().await, Conflict);
        act(json!({"resize": {"flavorRef": flavor}})).send().await.unwrap();
        settled("VERIFY_RESIZE").await;
        act(json!({"confirmResize": null})).send().await.unwrap();
        assert_eq!(settled("ACTIVE").await["flavor"]["original_name"], larger["name"]);
        refused(act(json!({"resize": {"flavorRef": flavor}})).send().await, BadRequest);

        let rebuild = act(json!({"rebuild": {"imageRef": cloud.image().await}}));
        assert_eq!(rebuild.field("server").await.unwrap()["status"], "REBUILD");
        assert_has(
            &settled("ACTIVE").await,
            json!({"name": cloud.name("new"), "metadata": {"new": "2"}}),
        );
    })
    .await;
}

#[tokio::test]
async fn a_key_pairs_name_is_its_id() {
    on_cloud(async |cloud| {
        let name = cloud.name("a key");
        let key = json!({"name": name, "public_key": PUBLIC_KEY});
        assert!(cloud.make(&KEY_PAIRS, key.clone()).await["fingerprint"].is_string());
        refused(cloud.try_make(&KEY_PAIRS, key.clone()).await, Conflict);
        assert_has(&cloud.session.find(&KEY_PAIRS, &name).await.unwrap(), key);

        let bare = json!({"name": cloud.name("bare")});
        if cloud.session.supports(Service::Compute, Microversion(2, 92)).await.unwrap() {
            refused(cloud.try_make(&KEY_PAIRS.at(Microversion(2, 92)), bare).await, BadRequest);
        }
        refused(
            cloud.try_make(&KEY_PAIRS, json!({"name": cloud.marker, "public_key": "x"})).await,
            BadRequest,
        );
    })
    .await;
}

#[tokio::test]
async fn server_groups_may_share_a_name() {
    on_cloud(async |cloud| {
        let old = cloud
            .make(
                &SERVER_GROUPS.at(Microversion(2, 63)),
                json!({"name": cloud.marker, "policies": ["affinity"]}),
            )
            .await;
        let groups = SERVER_GROUPS.at(Microversion(2, 64));
        let new =
            cloud.make(&groups, json!({"name": cloud.marker, "policy": "anti-affinity"})).await;
        assert_ne!(old["id"], new["id"]);
        assert_has(&cloud.show(&groups, &old).await, json!({"policy": "affinity", "members": []}));
    })
    .await;
}

#[tokio::test]
async fn flavors_are_paged_and_found_by_name_or_id() {
    on_cloud(async |cloud| {
        let all = cloud.session.list(&FLAVORS, &[]).await.unwrap();
        assert_eq!(cloud.listed(&FLAVORS, &[("limit", "3")]).await, ids(&all));
        for text in [&all[0]["id"], &all[0]["name"]] {
            assert_eq!(
                cloud.session.find_id(&FLAVORS, text.as_str().unwrap()).await.unwrap(),
                id(&all[0])
            );
        }
        assert_eq!(cloud.session.find(&FLAVORS, &cloud.marker).await.unwrap_err().kind(), NotFound);
    })
    .await;
}
