//! The checks go by what the cloud holds, whoever put it there.

use calor_engine::{Look, Request};
use calor_openstack::Service::{Compute, Volume};
use calor_openstack::collections::{PORTS, SECURITY_GROUP_RULES, SNAPSHOTS};
use calor_simulation::set_quota;
use serde_json::json;
use tokio::time::{Duration, sleep};

use crate::drift::edit;
use crate::fit::refused;
use crate::{SERVER, scenario, stack};

fn network(cidr: &str) -> String {
    format!(
        "
  net: {{type: OS::Neutron::Net}}
  subnet: {{type: OS::Neutron::Subnet, properties: {{network: {{get_resource: net}}, cidr: {cidr}}}}}"
    )
}

fn port(name: &str, rest: &str) -> String {
    format!(
        "\n  {name}: {{type: OS::Neutron::Port, properties: {{network: {{get_resource: net}}, {rest}}}}}"
    )
}

fn fixed(name: &str, host: u8) -> String {
    port(name, &format!("fixed_ips: [{{ip_address: 10.9.0.{host}}}]"))
}

fn volume(size: u8) -> String {
    format!("\n  data: {{type: OS::Cinder::Volume, properties: {{size: {size}}}}}")
}

#[test]
fn a_subnet_is_replaced_only_if_its_ports_move() {
    scenario(async |harness| {
        let following = port("port", "fixed_ips: [{subnet: {get_resource: subnet}}]");
        harness.up(stack(&(network("10.8.0.0/24") + &following))).await?;
        harness.up(stack(&(network("10.9.0.0/24") + &following))).await?;
        harness.down().await?;
        let staying = port("port", "");
        harness.up(stack(&(network("10.8.0.0/24") + &staying))).await?;
        refused(harness, &(network("10.9.0.0/24") + &staying), "`subnet` cannot be deleted").await
    });
}

#[test]
fn ports_cannot_swap_addresses_but_can_hand_them_on() {
    scenario(async |harness| {
        let ports = |a, b| network("10.9.0.0/24") + &fixed("a", a) + &fixed("b", b);
        harness.up(stack(&ports(50, 51))).await?;
        harness.up(stack(&ports(51, 52))).await?;
        refused(harness, &ports(52, 51), "cannot swap addresses").await
    });
}

#[test]
fn an_address_that_was_taken_meanwhile_is_not_given_back() {
    scenario(async |harness| {
        let body = network("10.9.0.0/24") + &fixed("port", 50);
        harness.up(stack(&body)).await?;
        let at = |address: &str| json!([{"ip_address": address}]);
        edit(harness, "port", &harness.id("port").await?, json!({"fixed_ips": at("10.9.0.60")}))
            .await?;
        let theirs = json!({"network_id": harness.id("net").await?, "fixed_ips": at("10.9.0.50")});
        let theirs = harness.session()?.create(&PORTS, theirs).await?;
        let error = harness.plan(Request { refresh: true, ..stack(&body) }).await.err().unwrap();
        assert!(error.to_string().contains("10.9.0.50 is taken"), "{error}");
        harness.session()?.remove(&PORTS, theirs["id"].as_str().unwrap()).await?;
        Ok(())
    });
}

#[test]
fn a_rule_that_was_added_by_hand_is_offered_for_import() {
    scenario(async |harness| {
        let group = "\n  group: {type: OS::Neutron::SecurityGroup}";
        harness.up(stack(group)).await?;
        let id = harness.id("group").await?;
        let rule = json!({"security_group_id": id, "direction": "ingress", "protocol": "17"});
        harness.session()?.create(&SECURITY_GROUP_RULES, rule).await?;
        let with = |protocol| {
            format!(
                "{group}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {{security_group: {{get_resource: group}}, protocol: {protocol}}}"
            )
        };
        harness.up(stack(&with("tcp"))).await?;
        refused(harness, &with("udp"), "the group has this rule already").await
    });
}

#[test]
fn a_volume_that_is_held_by_hand_cannot_be_taken_out() {
    scenario(async |harness| {
        harness.up(stack(&(volume(1) + SERVER))).await?;
        let (session, id) = (harness.session()?, harness.id("data").await?);
        let snapshot = session.create(&SNAPSHOTS, json!({"volume_id": id})).await?;
        sleep(Duration::from_secs(30)).await;
        let error = harness.plan(stack(SERVER)).await.err().unwrap();
        assert!(error.to_string().contains("it has the snapshot"), "{error}");
        session.remove(&SNAPSHOTS, snapshot["id"].as_str().unwrap()).await?;

        let path = ["servers", &harness.id("server").await?, "os-volume_attachments"];
        session
            .post(Compute, path)
            .body(json!({"volumeAttachment": {"volumeId": id}}))
            .send()
            .await?;
        sleep(Duration::from_secs(30)).await;
        refused(harness, SERVER, "it is attached to server").await
    });
}

#[test]
fn a_volume_that_was_grown_by_hand_needs_no_more_room() {
    scenario(async |harness| {
        set_quota(&harness.sandbox, Volume, "gigabytes", 6).await?;
        harness.up(stack(&volume(1))).await?;
        let path = ["volumes", &harness.id("data").await?, "action"];
        harness
            .session()?
            .post(Volume, path)
            .body(json!({"os-extend": {"new_size": 5}}))
            .send()
            .await?;
        sleep(Duration::from_secs(30)).await;
        harness.up(Request { look: Look::Afresh, ..stack(&volume(5)) }).await.map(drop)
    });
}
