//! Security groups and their rules.

use calor_openstack::ErrorKind::{BadRequest, Conflict};
use calor_openstack::collections::{
    PORTS, SECURITY_GROUP_RULES as RULES, SECURITY_GROUPS as GROUPS,
};
use serde_json::{Value, json};

use super::harness::{assert_has, id, ids, items_of, merged, on_cloud, refused, refused_as};

fn rule(group: &Value, port: u16) -> Value {
    json!({
        "security_group_id": group["id"],
        "direction": "ingress",
        "protocol": "tcp",
        "port_range_min": port,
        "port_range_max": port,
    })
}

#[tokio::test]
async fn a_new_group_allows_egress_and_refuses_a_repeated_rule() {
    on_cloud(async |cloud| {
        let group =
            cloud.make(&GROUPS, json!({"name": cloud.marker, "description": cloud.marker})).await;
        let defaults = items_of(&group["security_group_rules"]);
        assert_eq!(defaults.len(), 2);
        assert!(defaults.iter().all(|rule| rule["direction"] == "egress"));
        assert_eq!(cloud.listed(&GROUPS, &[("description", &cloud.marker)]).await, ids([&group]));

        let egress = json!({"security_group_id": group["id"], "direction": "egress"});
        refused_as(cloud.try_make(&RULES, egress).await, Conflict, "SecurityGroupRuleExists");
        let ssh = cloud.make(&RULES, rule(&group, 22)).await;
        assert_has(
            &ssh,
            json!({"ethertype": "IPv4", "remote_ip_prefix": null, "port_range_min": 22}),
        );
        let described = merged(rule(&group, 22), json!({"description": "another"}));
        refused_as(cloud.try_make(&RULES, described).await, Conflict, "SecurityGroupRuleExists");
        let backwards = merged(rule(&group, 90), json!({"port_range_max": 80}));
        refused(cloud.try_make(&RULES, backwards).await, BadRequest);
    })
    .await;
}

#[tokio::test]
async fn rules_are_made_in_bulk_for_one_group_at_a_time() {
    on_cloud(async |cloud| {
        let group = cloud.make(&GROUPS, json!({"name": cloud.name("a")})).await;
        let other = cloud.make(&GROUPS, json!({"name": cloud.name("b")})).await;
        refused(
            cloud.try_bulk(&RULES, json!([rule(&group, 1), rule(&other, 2)])).await,
            BadRequest,
        );
        refused(cloud.try_bulk(&RULES, json!([rule(&group, 1), rule(&group, 1)])).await, Conflict);

        let ports = [443, 1, 80];
        let made = cloud
            .try_bulk(&RULES, ports.iter().map(|port| rule(&group, *port)).collect())
            .await
            .unwrap();
        assert_eq!(
            made.iter().map(|rule| rule["port_range_min"].clone()).collect::<Value>(),
            json!(ports)
        );
        let filters = [("security_group_id", id(&group)), ("direction", "ingress")];
        assert_eq!(cloud.listed(&RULES, &filters).await, ids(&made));
    })
    .await;
}

#[tokio::test]
async fn a_group_is_held_by_ports_but_not_by_other_groups_rules() {
    on_cloud(async |cloud| {
        let session = &cloud.session;
        let group = cloud.make(&GROUPS, json!({"name": cloud.name("a")})).await;
        let other = cloud.make(&GROUPS, json!({"name": cloud.name("b")})).await;
        let remote = cloud
            .make(&RULES, merged(rule(&other, 22), json!({"remote_group_id": group["id"]})))
            .await;
        let (network, _) = cloud.network("10.74.0.0/24").await;
        let port = cloud
            .make(&PORTS, json!({"network_id": network["id"], "security_groups": [group["id"]]}))
            .await;

        refused_as(session.remove(&GROUPS, id(&group)).await, Conflict, "SecurityGroupInUse");
        refused(
            session.update(&PORTS, id(&port), json!({"port_security_enabled": false})).await,
            Conflict,
        );
        session.update(&PORTS, id(&port), json!({"security_groups": []})).await.unwrap();
        assert!(session.remove(&GROUPS, id(&group)).await.unwrap());
        assert_eq!(session.show(&RULES, id(&remote)).await.unwrap(), None);
    })
    .await;
}
