//! Markers never show, are not missed where there are none, and come off or are owned up to.

use calor_engine::{Marker, Request};
use calor_openstack::Service::{Identity, ObjectStore, Volume};
use calor_sandbox::Account;
use serde_json::{Value as Json, json};

use super::harness::{Harness, request};
use super::mistakes::template;

const MANY: &str = "resources:
  address: {type: 'OS::Nova::FloatingIP'}
  box: {type: 'OS::Swift::Container', properties: {name: box}}
  domain: {type: 'OS::Keystone::Domain', properties: {name: ours}}
  kind: {type: 'OS::Cinder::VolumeType', properties: {name: kind}}
  role: {type: 'OS::Keystone::Role', properties: {name: role}}
  scope: {type: 'OS::Neutron::AddressScope', properties: {name: scope}}
  team: {type: 'OS::Keystone::Project', properties: {name: team, description: Ours}}
  user: {type: 'OS::Keystone::User', properties: {name: user}}";

/// Whether any reply to a read of the stack's resources has a marker in it.
async fn shows_markers(harness: &Harness, ids: &[(&str, String)]) -> bool {
    let mut seen = json!(harness.inventory()).to_string();
    for (collection, id) in ids {
        let service = if *collection == "types" { Volume } else { Identity };
        seen += &harness.session.get(service, [*collection, id]).json().await.unwrap().to_string();
    }
    let head = harness.session.get(ObjectStore, ["box"]).send().await.unwrap();
    format!("{seen} {:?}", head.headers()).contains(&Marker::tag_of(&harness.key.name))
}

#[tokio::test(start_paused = true)]
async fn no_attribute_shows_a_marker() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    let names = ["box", "domain", "kind", "role", "scope", "team", "user", "word"];
    let shown = names.map(|name| (name, json!({"value": {"get_attr": [name, "show"]}})));
    let text = format!(
        "{MANY}\n  word: {{type: 'OS::Barbican::Secret', properties: {{name: word}}}}\noutputs: {}",
        Json::from_iter(shown)
    );
    let outputs = harness.up(&text).await.to_json();
    assert!(!outputs.to_string().contains("calor"), "{outputs:#}");
    let descriptions = ["kind", "role", "team"].map(|name| &outputs[name]["description"]);
    assert_eq!(json!(descriptions), json!([null, null, "Ours"]));
    assert_eq!(
        [&outputs["scope"]["name"], &outputs["word"]["mode"]],
        [&json!("scope"), &Json::Null]
    );
}

#[tokio::test(start_paused = true)]
async fn what_is_forgotten_has_no_marker_and_needs_none() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    let before = harness.counts();
    harness.up(MANY).await;
    let records = harness.records().await;
    let mut ids = Vec::new();
    for (collection, name) in [
        ("domains", "domain"),
        ("projects", "team"),
        ("roles", "role"),
        ("types", "kind"),
        ("users", "user"),
    ] {
        ids.push((collection, harness.id(name).await));
    }
    assert!(shows_markers(&harness, &ids).await);
    assert_eq!(harness.forget().await, [""; 0]);
    assert!(!shows_markers(&harness, &ids).await);

    let imports = records.into_values().map(|it| (it.address, it.physical_id.unwrap()));
    harness.take_writes("");
    let outcome =
        harness.apply(Request { imports: imports.collect(), ..request(Some(MANY)) }).await;
    assert!(outcome.succeeded(), "{:?}", outcome.failures);
    assert!(harness.take_writes("").is_empty());
    assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
    assert!(harness.plan(MANY).await.unwrap().changes.is_empty());
    harness.down().await;
    assert_eq!(harness.counts(), before);
}

#[tokio::test(start_paused = true)]
async fn a_marker_that_cannot_come_off_is_told_of_and_stops_nothing() {
    for (type_name, properties) in [
        ("Barbican::Secret", "name: word"),
        ("Neutron::MeteringLabel", "name: label"),
        ("Neutron::SecurityGroupRule", "security_group: default, protocol: tcp"),
    ] {
        let harness = Harness::sandbox_as(Account::Admin, "");
        harness.up(&template(type_name, properties)).await;
        let said = harness.forget().await;
        assert!(matches!(&said[..], [only] if only.contains("cannot be edited")), "{said:?}");

        let harness = Harness::sandbox_as(Account::Admin, "");
        let retained = format!(
            "resources: {{it: {{type: 'OS::{type_name}', deletion_policy: Retain, properties: {{{properties}}}}}}}"
        );
        harness.up(&retained).await;
        harness.down().await;
        assert!(harness.said().contains("keeps its marker"), "{type_name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cloud_that_ignores_the_change_is_found_out() {
    let harness = Harness::sandbox("");
    harness.up(&template("Neutron::Net", "")).await;
    let description = json!(format!("[{}]", Marker::new("demo", &harness.records().await["it"])));
    harness.rewrite_replies(move |_, reply| {
        for pointer in ["/network/description", "/networks/0/description"] {
            reply.pointer_mut(pointer).into_iter().for_each(|it| *it = description.clone());
        }
    });
    let said = harness.forget().await;
    assert!(matches!(&said[..], [only] if only.contains("ignored the change")), "{said:?}");
}
