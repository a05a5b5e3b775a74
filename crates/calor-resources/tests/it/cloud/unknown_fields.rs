//! An entry that calor makes again or writes back keeps the fields that calor does not know.

use calor_openstack::collections::{ROUTERS, SECURITY_GROUP_RULES};
use calor_openstack::{Microversion, Service};
use calor_sandbox::Account;
use serde_json::{Value as Json, json};

use super::harness::Harness;

const HTTPS: &str = "{protocol: tcp, port_range_min: 443, port_range_max: 443}";
const SSH: &str = "{protocol: tcp, port_range_min: 22, port_range_max: 22}";

fn template(type_name: &str, properties: &str) -> String {
    format!("resources:\n  it: {{type: 'OS::{type_name}', properties: {{{properties}}}}}\n")
}

fn group(rules: &str) -> String {
    template("Neutron::SecurityGroup", &format!("rules: [{rules}]"))
}

/// From now on the cloud shows `scope: office` on each entry that `is_chosen` picks.
fn add_field(harness: &Harness, is_chosen: impl Fn(&Json) -> bool + Send + 'static) {
    fn walk(value: &mut Json, is_chosen: &dyn Fn(&Json) -> bool) {
        if value.is_object() && is_chosen(value) {
            value["scope"] = json!("office");
        }
        match value {
            Json::Array(items) => items.iter_mut().for_each(|it| walk(it, is_chosen)),
            Json::Object(map) => map.values_mut().for_each(|it| walk(it, is_chosen)),
            _ => {}
        }
    }
    harness.rewrite_replies(move |_, reply| walk(reply, &is_chosen));
}

async fn rules_on(harness: &Harness, port: u16) -> Vec<Json> {
    let group = harness.id("it").await;
    let mut rules = harness.inventory()["security_group_rules"].clone();
    rules.retain(|rule| rule["security_group_id"] == group && rule["port_range_min"] == port);
    rules
}

async fn ssh_remotes(harness: &Harness) -> Json {
    rules_on(harness, 22).await.iter().map(|it| it["remote_address_group_id"].clone()).collect()
}

async fn remove_rule(harness: &Harness, rule: &Json) {
    harness.session.remove(&SECURITY_GROUP_RULES, rule["id"].as_str().unwrap()).await.unwrap();
}

async fn drifted(harness: &Harness) -> usize {
    harness.engine().drift(&harness.key).await.unwrap().len()
}

#[tokio::test(start_paused = true)]
async fn a_default_rule_keeps_its_address_group() {
    let harness = Harness::sandbox("ssh_from=office");
    harness.up(&group(HTTPS)).await;
    assert_eq!(ssh_remotes(&harness).await, json!(["office", "office"]));
    assert_eq!((harness.take_writes("DELETE").len(), drifted(&harness).await), (0, 0));

    remove_rule(&harness, &rules_on(&harness, 22).await[0]).await;
    harness.up(&group("{protocol: udp}")).await;
    assert_eq!(ssh_remotes(&harness).await, json!(["office", "office"]));

    harness.up(&group(SSH)).await;
    assert_eq!(ssh_remotes(&harness).await, json!(["office", "office", null]));
}

#[tokio::test(start_paused = true)]
async fn a_default_rule_is_made_again_only_with_its_unknown_field() {
    let harness = Harness::sandbox("ssh_from=office");
    add_field(&harness, |rule| rule["port_range_min"] == 22);
    harness.up(&group(HTTPS)).await;
    assert_eq!((harness.take_writes("DELETE").len(), drifted(&harness).await), (0, 0));

    remove_rule(&harness, &rules_on(&harness, 22).await[0]).await;
    // The sandbox refuses the field, and calor does not try without it.
    let said = harness.failing(Some(&group(""))).await;
    assert!(said.contains("scope"), "{said}");
    let rule = json!({
        "direction": "ingress", "ethertype": "IPv4", "protocol": "tcp",
        "port_range_min": 22, "port_range_max": 22, "remote_address_group_id": "office",
        "scope": "office", "security_group_id": harness.id("it").await,
    });
    assert_eq!(harness.take_writes("POST"), [json!({"security_group_rule": rule})]);
}

#[tokio::test(start_paused = true)]
async fn a_rule_with_an_unknown_field_does_not_stand_for_one_without() {
    let harness = Harness::sandbox("");
    harness.up(&group(SSH)).await;
    let id = rules_on(&harness, 22).await[0]["id"].clone();
    add_field(&harness, move |rule| rule["id"] == id);
    assert_eq!(drifted(&harness).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_field_that_the_cloud_adds_to_every_rule_is_no_drift() {
    let harness = Harness::sandbox("");
    add_field(&harness, |rule| rule["direction"].is_string());
    harness.up(&group(SSH)).await;
    harness.up(&group(&format!("{SSH}, {HTTPS}"))).await;
    assert_eq!((harness.take_writes("DELETE").len(), drifted(&harness).await), (0, 0));
    harness.up(&group(HTTPS)).await;
    assert_eq!(ssh_remotes(&harness).await, json!([]));
}

#[tokio::test(start_paused = true)]
async fn an_address_pair_keeps_its_field_when_the_list_is_written() {
    let port = |pairs| {
        template("Neutron::Port", &format!("network: private, allowed_address_pairs: [{pairs}]"))
    };
    let harness = Harness::sandbox("");
    harness.up(&port("{ip_address: 10.9.0.1}")).await;
    add_field(&harness, |pair| pair["ip_address"] == "10.9.0.1");
    harness.up(&port("{ip_address: 10.9.0.2}, {ip_address: 10.9.0.1}")).await;
    assert_eq!(
        harness.take_writes("PUT")[0]["port"]["allowed_address_pairs"],
        json!([{"ip_address": "10.9.0.2"}, {"ip_address": "10.9.0.1", "scope": "office"}])
    );
}

#[tokio::test(start_paused = true)]
async fn a_routers_gateway_keeps_its_field() {
    let router = |snat| {
        template(
            "Neutron::Router",
            &format!("external_gateway_info: {{network: public, enable_snat: {snat}}}"),
        )
    };
    let harness = Harness::sandbox_as(Account::Admin, "");
    harness.up(&router(true)).await;
    add_field(&harness, |gateway| gateway["enable_snat"].is_boolean());
    // The sandbox refuses the field.
    harness.failing(Some(&router(false))).await;
    let public = &harness.inventory()["networks"][0]["id"];
    assert_eq!(
        harness.take_writes("PUT")[0]["router"]["external_gateway_info"],
        json!({"network_id": public, "enable_snat": false, "scope": "office"})
    );
}

#[tokio::test(start_paused = true)]
async fn a_gateway_that_is_there_is_not_set_again() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    let public = &harness.inventory()["networks"][0]["id"];
    let gateway = json!({"external_gateway_info": {"network_id": public, "enable_snat": false}});
    let router = harness.session.create(&ROUTERS, gateway).await.unwrap();
    let properties = format!("router_id: {}, network: public", router["id"]);
    harness.up(&template("Neutron::RouterGateway", &properties)).await;
    assert_eq!(harness.inventory()["routers"][0]["external_gateway_info"]["enable_snat"], false);
}

#[tokio::test(start_paused = true)]
async fn other_routes_are_written_back_as_they_came() {
    let harness = Harness::sandbox("without=extraroute-atomic");
    let router = harness.inventory()["routers"][0]["id"].clone();
    let theirs = json!({"routes": [{"destination": "10.8.0.0/24", "nexthop": "10.0.0.8"}]});
    harness.session.update(&ROUTERS, router.as_str().unwrap(), theirs).await.unwrap();
    harness.take_writes("");
    add_field(&harness, |route| route["nexthop"] == "10.0.0.8");
    let properties = format!("router_id: {router}, destination: 10.9.0.0/24, nexthop: 10.0.0.9");
    harness.up(&template("Neutron::ExtraRoute", &properties)).await;
    assert_eq!(
        harness.take_writes("PUT")[0]["router"]["routes"],
        json!([
            {"destination": "10.8.0.0/24", "nexthop": "10.0.0.8", "scope": "office"},
            {"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"},
        ])
    );
}

#[tokio::test(start_paused = true)]
async fn a_subport_with_an_unknown_field_is_not_made_again() {
    let trunk = |sub_ports: &str| {
        let ports = ["parent", "red"].map(|name| {
            format!("  {name}: {{type: 'OS::Neutron::Port', properties: {{network: private}}}}\n")
        });
        let properties = format!("port: {{get_resource: parent}}, sub_ports: [{sub_ports}]");
        template("Neutron::Trunk", &properties) + &ports.concat()
    };
    let on = |vlan| {
        format!("{{port: {{get_resource: red}}, segmentation_type: vlan, segmentation_id: {vlan}}}")
    };
    let harness = Harness::sandbox("");
    harness.up(&trunk(&on(10))).await;
    add_field(&harness, |sub_port| sub_port["segmentation_type"] == "vlan");
    let said = harness.failing(Some(&trunk(&on(20)))).await;
    assert!(said.contains("has the field `scope`, which calor would lose"), "{said}");
    assert_eq!(harness.inventory()["trunks"][0]["sub_ports"][0]["segmentation_id"], 10);
    harness.up(&trunk("")).await;
    assert_eq!(harness.inventory()["trunks"][0]["sub_ports"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn an_access_rule_with_metadata_is_not_made_again() {
    let share = |level| {
        let rule = format!("{{access_type: ip, access_to: 10.1.0.0/24, access_level: {level}}}");
        let properties = format!(
            "share_protocol: NFS, size: 1, share_type: {{get_resource: kind}}, access_rules: [{rule}]"
        );
        template("Manila::Share", &properties)
            + "  kind: {type: 'OS::Manila::ShareType', properties: {name: kind, driver_handles_share_servers: false}}"
    };
    let harness = Harness::sandbox_as(Account::Admin, "");
    harness.up(&share("ro").replace("10.1.0.0", "10.2.0.0")).await;
    let rule = json!({"access_type": "ip", "access_to": "10.1.0.0/24", "access_level": "ro", "metadata": {"a": "b"}});
    let path = ["shares", &harness.id("it").await, "action"];
    let allow =
        harness.session.post(Service::SharedFileSystem, path).microversion(Microversion(2, 45));
    allow.body(json!({"allow_access": rule})).send().await.unwrap();
    harness.take_writes("");
    let said = harness.failing(Some(&share("rw"))).await;
    assert!(said.contains("is `ro`, and is not this stack's"), "{said}");
    assert_eq!(harness.take_writes("/action"), [(); 0].map(|()| Json::Null));

    harness.up(&share("ro")).await;
    harness.take_writes("");
    let said = harness.failing(Some(&share("rw"))).await;
    assert!(said.contains("the access rule for `10.1.0.0/24` has the field `metadata`"), "{said}");
    assert_eq!(harness.take_writes("/action"), [(); 0].map(|()| Json::Null));
}

#[tokio::test(start_paused = true)]
async fn an_alarm_is_written_back_with_its_unknown_field() {
    let harness = Harness::sandbox("");
    harness.up(&template("Aodh::EventAlarm", "event_type: a")).await;
    add_field(&harness, |alarm| alarm["alarm_id"].is_string());
    harness.up(&template("Aodh::EventAlarm", "event_type: b")).await;
    let sent = &harness.take_writes("PUT")[0];
    assert_eq!([&sent["scope"], &sent["alarm_id"]], [&json!("office"), &Json::Null]);
}

#[tokio::test(start_paused = true)]
async fn a_volume_is_attached_again_as_it_was() {
    let stack = |read_only| {
        template("Cinder::Volume", &format!("size: 1, read_only: {read_only}"))
            + "  server: {type: 'OS::Nova::Server', properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}}"
    };
    let harness = Harness::sandbox("");
    harness.up(&stack(false)).await;
    let (server, volume) = (harness.id("server").await, harness.id("it").await);
    let path = ["servers", &server, "os-volume_attachments"];
    let attachment = json!({"volumeId": volume, "tag": "data", "delete_on_termination": true});
    let attach = harness.session.post(Service::Compute, path).microversion(Microversion(2, 79));
    attach.body(json!({"volumeAttachment": attachment})).send().await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;

    harness.up(&stack(true)).await;
    assert_eq!(harness.take_writes("DELETE").len(), 1);
    let list = harness.session.get(Service::Compute, path).microversion(Microversion(2, 79));
    let held = &list.list("volumeAttachments").await.unwrap()[0];
    assert_eq!([&held["tag"], &held["delete_on_termination"]], [&json!("data"), &json!(true)]);
}
