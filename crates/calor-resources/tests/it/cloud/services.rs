//! What is particular to Octavia, Designate, Barbican, Aodh and Manila, beyond their cases.

use calor_openstack::Service::{Alarming, KeyManager, LoadBalancer};
use calor_sandbox::Fault;
use serde_json::json;

use super::harness::{Harness, run};
use super::mistakes::{complaints, refusal, template};

const BALANCER: &str = "resources:
  balancer: {type: 'OS::Octavia::LoadBalancer', properties: {vip_subnet: private-subnet}}";

fn pool(name: &str, members: usize) -> String {
    let member = |number| {
        format!(
            "\n  {name}{number}: {{type: 'OS::Octavia::PoolMember', properties: \
             {{pool: {{get_resource: {name}}}, address: 10.0.0.9, protocol_port: {number}}}}}"
        )
    };
    format!(
        "\n  {name}: {{type: 'OS::Octavia::Pool', properties: \
         {{loadbalancer: {{get_resource: balancer}}, protocol: TCP, lb_algorithm: SOURCE_IP}}}}{}",
        (1..=members).map(member).collect::<String>()
    )
}

#[test]
fn validation_holds_properties_against_each_other() {
    let pool = "protocol: TCP, lb_algorithm: SOURCE_IP";
    let binary = "payload_content_type: application/octet-stream";
    let cases = [
        ("Octavia::Pool", pool.to_owned(), "one of `listener`"),
        (
            "Octavia::Pool",
            format!("{pool}, listener: l, session_persistence: {{type: APP_COOKIE}}"),
            "needs `cookie_name`",
        ),
        (
            "Octavia::Listener",
            "loadbalancer: b, protocol: TERMINATED_HTTPS, protocol_port: 1".into(),
            "needs `default_tls",
        ),
        (
            "Octavia::L7Policy",
            "listener: l, action: REDIRECT_TO_URL".into(),
            "needs `redirect_url`",
        ),
        (
            "Octavia::L7Policy",
            "listener: l, action: REJECT, redirect_pool: p".into(),
            "needs `action: REDIRECT_TO_POOL`",
        ),
        (
            "Octavia::L7Rule",
            "l7policy: p, type: COOKIE, compare_type: REGEX, value: v".into(),
            "needs `key`",
        ),
        ("Designate::Zone", "name: a.example.".into(), "needs `email`"),
        ("Designate::Zone", "name: a.example., type: SECONDARY".into(), "needs `masters`"),
        ("Barbican::Secret", "payload_content_type: text/plain".into(), "needs `payload`"),
        (
            "Barbican::Secret",
            format!("{binary}, payload: YQ=="),
            "needs `payload_content_encoding`",
        ),
        (
            "Barbican::Secret",
            format!("{binary}, payload: YQ, payload_content_encoding: base64"),
            "not base64",
        ),
        ("Barbican::RSAContainer", "public_key_ref: a, private_key_ref: a".into(), "only once"),
        ("Barbican::Order", "type: key, algorithm: aes".into(), "`bit_length`"),
        ("Barbican::Order", "type: certificate, mode: cbc".into(), "takes no `mode`"),
        ("Manila::ShareNetwork", "neutron_network: n".into(), "needs `neutron_subnet`"),
    ];
    for (type_name, properties, expected) in cases {
        let said = complaints(&template(type_name, &properties));
        assert!(matches!(&said[..], [only] if only.contains(expected)), "{properties}: {said:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_retired_name_validates_as_in_heat_and_is_checked_in_the_plan() {
    let text = template("Neutron::LBaaS::LoadBalancer", "vip_subnet: private-subnet, colour: red");
    assert_eq!(complaints(&text), [""; 0]);
    assert!(refusal(&Harness::sandbox(""), &text).await.contains("`colour`"));
}

#[tokio::test(start_paused = true)]
async fn a_plan_names_the_service_that_a_cloud_lacks() {
    let cases = [
        ("octavia", "load-balancer", "Octavia::LoadBalancer", "vip_subnet: private-subnet"),
        ("designate", "dns", "Designate::Zone", "name: a.example., email: a@example.org"),
        ("barbican", "key-manager", "Barbican::Secret", ""),
        ("aodh", "alarming", "Aodh::EventAlarm", ""),
        ("manilav2", "shared-file-system", "Manila::Share", "share_protocol: NFS, size: 1"),
    ];
    for (name, service, type_name, properties) in cases {
        let harness = Harness::sandbox(&format!("without={name}"));
        let said = refusal(&harness, &template(type_name, properties)).await;
        assert!(said.contains(&format!("the {service} service, which this cloud lacks")), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_parts_of_a_load_balancer_never_collide() {
    let harness = Harness::sandbox("");
    harness
        .tidily(async {
            drop(harness.up(&[BALANCER, &pool("a", 5), &pool("b", 5)].concat()).await)
        })
        .await;
    let conflicts: Vec<_> =
        harness.cloud().requests().into_iter().filter(|it| it.status == Some(409)).collect();
    assert!(conflicts.is_empty(), "{conflicts:?}");
}

#[tokio::test(start_paused = true)]
async fn a_part_waits_for_another_clients_change_but_not_for_a_duplicate() {
    let harness = Harness::sandbox("boot=400s");
    harness.up(&[BALANCER, &pool("a", 0)].concat()).await;
    let members =
        harness.session.post(LoadBalancer, ["lbaas", "pools", &harness.id("a").await, "members"]);
    let theirs = json!({"member": {"address": "10.0.0.9", "protocol_port": 2}});
    members.body(theirs).send().await.unwrap();
    harness.up(&[BALANCER, &pool("a", 1)].concat()).await;
    let said = harness.failing(Some(&[BALANCER, &pool("a", 2)].concat())).await;
    assert!(said.contains("has a member with this address and port"), "{said}");
    assert_eq!(harness.cloud().requests().iter().filter(|it| it.status == Some(409)).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_broken_load_balancer_keeps_its_parts_until_it_goes_itself() {
    let harness = Harness::sandbox("");
    harness
        .tidily(async {
            harness.up(&[BALANCER, &pool("a", 1)].concat()).await;
            harness.cloud().aim(Fault::ServerError, "POST", "/members", 1);
            harness.failing(Some(&[BALANCER, &pool("a", 2)].concat())).await;
            let said = harness.failing(Some(&[BALANCER, &pool("a", 0)].concat())).await;
            assert!(said.contains("is in status ERROR, and takes no changes"), "{said}");
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn an_update_leaves_an_alarm_ringing() {
    let harness = Harness::sandbox("");
    harness.up(&template("Aodh::EventAlarm", "event_type: a")).await;
    let path = ["alarms".to_owned(), harness.id("it").await];
    let mut alarm = harness.session.get(Alarming, &path).json().await.unwrap();
    alarm["state"] = json!("alarm");
    harness.session.put(Alarming, &path).body(alarm).send().await.unwrap();
    harness.up(&template("Aodh::EventAlarm", "event_type: b")).await;
    let alarm = &harness.inventory()["alarms"][0];
    assert_eq!([&alarm["state"], &alarm["event_rule"]["event_type"]], ["alarm", "b"]);
}

/// No case can hold orders, since a case must leave nothing behind.
#[test]
fn orders_generate_keys_that_outlive_them() {
    let text = "resources:
  key: {type: 'OS::Barbican::Order', properties: {name: ~~, type: key, algorithm: aes, bit_length: 128}}
  pair:
    type: OS::Barbican::Order
    properties: {name: ~~, type: asymmetric, algorithm: rsa, bit_length: 1024, pass_phrase: open sesame}
outputs:
  key: {value: {get_attr: [key, secret_ref]}}
  pair: {value: {get_attr: [pair, container_ref]}}
  public: {value: {get_attr: [pair, public_key]}}
  private: {value: {get_attr: [pair, private_key]}}";
    run(async {
        let harness = Harness::anywhere();
        harness.up(text).await;
        let (outputs, drift) =
            (harness.outputs().await, harness.engine().drift(&harness.key).await.unwrap());
        harness.through_crashes(None).await;
        let mut left = Vec::new();
        for (plural, field) in [("containers", "container_ref"), ("secrets", "secret_ref")] {
            let named = harness.session.get(KeyManager, [plural]).query("name", &harness.key.name);
            for item in named.list(plural).await.unwrap() {
                let url = item[field].as_str().unwrap().to_owned();
                let id = url.rsplit('/').next().unwrap();
                harness.session.delete(KeyManager, [plural, id]).send().await.unwrap();
                left.push(url);
            }
        }
        assert!(drift.is_empty(), "{drift:?}");
        // The key, and the pair's container with its two halves and its passphrase.
        assert_eq!(left.len(), 5);
        assert!(
            ["key", "pair"]
                .iter()
                .all(|name| left.iter().any(|url| outputs[*name].as_str() == Some(url)))
        );
        assert!(outputs["public"].as_str().unwrap().starts_with("-----BEGIN PUBLIC KEY"));
        assert!(outputs["private"].is_secret() && !outputs["public"].is_secret());
    });
}

#[tokio::test(start_paused = true)]
async fn a_payload_is_a_secret_on_its_way_in_and_out() {
    let harness = Harness::sandbox("");
    let text = template("Barbican::Secret", "payload: open sesame")
        + "\noutputs: {it: {value: {get_attr: [it, decrypted_payload]}}}";
    assert!(harness.up(&text).await["it"].is_secret());
    assert!(harness.records().await["it"].properties["payload"].is_secret());
}

#[tokio::test(start_paused = true)]
async fn an_order_that_was_never_handed_out_takes_its_keys_along() {
    let harness = Harness::sandbox("");
    let text = template("Barbican::Order", "type: asymmetric, algorithm: rsa, bit_length: 1024");
    harness.tidily(harness.crash_at_once(&text, true)).await;
}
