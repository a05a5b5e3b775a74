//! After a request with no answer, calor takes only what it can prove that it made.

use std::collections::BTreeSet;

use calor_openstack::Service::{Compute, Identity, KeyManager, ObjectStore, Volume};
use calor_sandbox::{Account, Fault};
use serde_json::json;

use super::harness::{Harness, request};
use super::mistakes::template;

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs";

/// Each has a name of the user's choosing, and is made all the same with a proof in it.
const MARKED: &[(&str, &str)] = &[
    ("Barbican::Secret", "name: same, payload: word"),
    ("Cinder::VolumeType", "name: same"),
    ("Keystone::Domain", "name: same"),
    ("Keystone::Group", "name: same"),
    ("Keystone::Project", "name: same"),
    ("Keystone::Role", "name: same"),
    ("Keystone::User", "name: same"),
    ("Neutron::AddressScope", "name: same"),
    ("Nova::Flavor", "name: same, ram: 1, vcpus: 1"),
    ("Nova::KeyPair", "name: same"),
    ("Octavia::FlavorProfile", "name: same, provider_name: amphora, flavor_data: '{}'"),
    ("Swift::Container", "name: same"),
];

/// With the sandbox's name for the kind.
const UNPROVABLE: &[(&str, &str, &str)] = &[
    ("Barbican::GenericContainer", "name: same", "containers"),
    ("Barbican::Order", "name: same, type: key, algorithm: aes, bit_length: 128", "orders"),
    ("Barbican::Secret", "name: same, algorithm: aes", "secrets"),
    ("Nova::ServerGroup", "name: same", "server_groups"),
];

fn admin() -> Harness {
    Harness::sandbox_as(Account::Admin, "")
}

/// Barbican's ids are URLs, of which this takes the end.
fn ids(harness: &Harness, kind: &str) -> BTreeSet<String> {
    let items = harness.inventory().remove(kind).unwrap_or_default();
    let reference = format!("{}_ref", kind.trim_end_matches('s'));
    let id = |item: &serde_json::Value| {
        last(item.get(&reference).unwrap_or(&item["id"]).as_str().unwrap())
    };
    items.iter().map(id).collect()
}

fn last(id: &str) -> String {
    id.rsplit('/').next().unwrap().to_owned()
}

fn reported(harness: &Harness) -> BTreeSet<String> {
    let said = harness.said();
    let ids = said.split("may have made `").skip(1);
    ids.map(|rest| last(rest.split('`').next().unwrap())).collect()
}

#[tokio::test(start_paused = true)]
async fn what_has_a_chosen_name_is_found_again_by_up_and_by_down() {
    for (type_name, properties) in MARKED {
        let (harness, text) = (admin(), template(type_name, properties));
        harness.tidily(harness.crash_at_once(&text, true)).await;
        harness
            .tidily(async {
                harness.crash_at_once(&text, true).await;
                harness.up(&text).await;
                assert!(reported(&harness).is_empty(), "{type_name}");
                assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
            })
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_thing_from_another_state_is_neither_adopted_nor_deleted() {
    for (type_name, properties) in MARKED {
        for is_resumed in [false, true] {
            let (harness, text) = (admin(), template(type_name, properties));
            let other = harness.stranger();
            harness.crash_at_once(&text, false).await;
            other.up(&text).await;
            let counts = harness.counts();
            if is_resumed {
                // It fails where the name is unique.
                harness.apply(request(Some(&text))).await;
            }
            harness.down().await;
            assert_eq!(harness.counts(), counts, "{type_name}");
            assert!(other.engine().drift(&other.key).await.unwrap().is_empty(), "{type_name}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_nothing_can_prove_is_reported_and_left() {
    for (type_name, properties, kind) in UNPROVABLE {
        let (harness, text) = (Harness::sandbox(""), template(type_name, properties));
        let (earlier, later) = (harness.stranger(), harness.neighbour());
        earlier.up(&text).await;
        harness.crash_at_once(&text, true).await;
        later.up(&text).await;
        let before = ids(&harness, kind);
        harness.up(&text).await;
        assert!(!before.contains(&last(&harness.id("it").await)), "{type_name}");
        harness.down().await;

        let theirs = BTreeSet::from([last(&earlier.id("it").await), last(&later.id("it").await)]);
        assert_eq!(before.len(), 3, "{type_name}");
        assert_eq!(ids(&harness, kind), before, "{type_name}");
        assert_eq!(reported(&harness), &before - &theirs, "{type_name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_unique_name_with_other_properties_is_someone_elses() {
    let (harness, text) =
        (admin(), template("Nova::Flavor", "name: a, flavorid: a, ram: 1, vcpus: 1"));
    harness.crash_at_once(&text, false).await;
    let flavor = json!({"flavor": {"name": "a", "id": "a", "ram": 2, "vcpus": 1, "disk": 0}});
    harness.post(Compute, "flavors", flavor).await;
    let counts = harness.counts();
    harness.down().await;
    assert_eq!((harness.counts(), reported(&harness)), (counts, ["a".to_owned()].into()));
}

#[tokio::test(start_paused = true)]
async fn secrets_of_one_name_keep_their_own_payloads() {
    let harness = Harness::sandbox("");
    let text = "resources:
  a: {type: 'OS::Barbican::Secret', properties: {name: same, payload: a}}
  b: {type: 'OS::Barbican::Secret', properties: {name: same, payload: b}}
outputs:
  both: {value: [{get_attr: [a, decrypted_payload]}, {get_attr: [b, decrypted_payload]}]}";
    harness.cloud().aim(Fault::LostReply, "POST", "/secrets", 2);
    assert_eq!(harness.up(text).await["both"].to_json(), json!(["a", "b"]));
    assert_eq!(
        harness.session.get(KeyManager, ["secrets"]).list("secrets").await.unwrap().len(),
        2
    );
}

#[tokio::test(start_paused = true)]
async fn a_restored_or_cloned_volume_is_no_duplicate() {
    let harness = Harness::sandbox("");
    harness.cloud().aim(Fault::Dropped, "POST", "/volumes", 1);
    harness.up(&template("Cinder::Volume", "size: 1")).await;
    let id = harness.id("it").await;
    let backup = harness.post(Volume, "backups", json!({"backup": {"volume_id": id}})).await;
    let copy = harness.post(Volume, "volumes", json!({"volume": {"size": 1}})).await;
    let path = format!("backups/{}/restore", backup["backup"]["id"].as_str().unwrap());
    harness.post(Volume, &path, json!({"restore": {"volume_id": copy["volume"]["id"]}})).await;
    let volume = harness.session.get(Volume, ["volumes", &id]).field("volume").await.unwrap();
    let clone = json!({"volume": {"source_volid": id, "metadata": volume["metadata"]}});
    let clone = harness.post(Volume, "volumes", clone).await;

    let copies = &ids(&harness, "volumes") - &[id].into();
    harness.down().await;
    assert_eq!((copies.len(), ids(&harness, "volumes")), (2, copies));
    let path = ["volumes", clone["volume"]["id"].as_str().unwrap()];
    harness.session.delete(Volume, path).send().await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(harness.marked().await, [""; 0], "the restored copy stands for no stack");
}

#[tokio::test(start_paused = true)]
async fn what_someone_made_again_under_the_same_name_stays() {
    let harness = Harness::sandbox("");
    harness
        .up("resources:
  key: {type: 'OS::Nova::KeyPair', properties: {name: same}}
  box: {type: 'OS::Swift::Container', properties: {name: same, PurgeOnDelete: true}}")
        .await;
    harness.session.delete(Compute, ["os-keypairs", "same"]).send().await.unwrap();
    harness
        .post(Compute, "os-keypairs", json!({"keypair": {"name": "same", "public_key": KEY}}))
        .await;
    harness.session.delete(ObjectStore, ["same"]).send().await.unwrap();
    for path in [&["same"][..], &["same", "theirs"]] {
        harness.session.put(ObjectStore, path).send().await.unwrap();
    }
    let before = harness.inventory();
    harness.down().await;
    assert_eq!(harness.inventory(), before);
}

#[tokio::test(start_paused = true)]
async fn what_an_earlier_release_asked_for_without_a_marker_is_found_by_its_unique_name() {
    let (harness, text) = (admin(), template("Keystone::Project", "name: same, description: Ours"));
    harness.crash_at_once(&text, false).await;
    harness.set_notes("it", json!({"key": {"name": "same"}, "namesakes": []})).await;
    let project = json!({"project": {"name": "same", "description": "Ours"}});
    let project = harness.post(Identity, "projects", project).await;
    harness.up(&text).await;
    assert_eq!(project["project"]["id"], harness.id("it").await);

    let (harness, text) = (admin(), template("Swift::Container", "name: same"));
    harness
        .tidily(async {
            harness.crash_at_once(&text, false).await;
            harness.set_notes("it", json!(null)).await;
            harness.session.put(ObjectStore, ["same"]).send().await.unwrap();
            harness.up(&text).await;
        })
        .await;
}
