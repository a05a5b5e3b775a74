//! What is refused before anything is made.

use calor_engine::EngineError;

use super::harness::Harness;
use crate::hot::diagnostics;

pub(super) fn template(type_name: &str, properties: &str) -> String {
    format!("resources:\n  it: {{type: 'OS::{type_name}', properties: {{{properties}}}}}")
}

pub(super) fn complaints(template: &str) -> Vec<String> {
    diagnostics(template).into_iter().map(|diagnostic| diagnostic.message).collect()
}

pub(super) async fn refusal(harness: &Harness, template: &str) -> String {
    match harness.plan(template).await {
        Err(EngineError::Invalid(diagnostics)) => {
            diagnostics.iter().map(ToString::to_string).collect()
        }
        other => panic!("{template} gave {:?}", other.map(|plan| plan.changes)),
    }
}

#[test]
fn validation_holds_properties_against_each_other() {
    let server = |more: &str| format!("flavor: f, image: i, {more}");
    let cases = [
        ("Neutron::Net", "value_specs: {shared: true}".into(), "`shared` is a property"),
        ("Neutron::Subnet", "network: n".into(), "one of `subnetpool`, `cidr`"),
        ("Neutron::Subnet", "network: n, cidr: 10.0.0.0/8, prefixlen: 8".into(), "cannot both"),
        (
            "Neutron::Subnet",
            "network: n, cidr: 10.0.0.0/8, ipv6_ra_mode: slaac".into(),
            "ip_version: 6",
        ),
        (
            "Neutron::Subnet",
            "network: n, cidr: 10.0.0.0/8, gateway_ip: first".into(),
            "an IP address",
        ),
        (
            "Neutron::Port",
            "network: n, no_fixed_ips: true, fixed_ips: [{subnet: s}]".into(),
            "cannot both",
        ),
        ("Neutron::Router", "ha: true, distributed: true".into(), "cannot both"),
        ("Neutron::Router", "l3_agent_ids: [a, b]".into(), "`ha: true`"),
        ("Neutron::RouterInterface", "router: r, subnet: s, port: p".into(), "cannot both"),
        ("Neutron::SecurityGroup", "name: default".into(), "the project's own"),
        (
            "Neutron::SecurityGroupRule",
            "security_group: g, port_range_min: 2, port_range_max: 1".into(),
            "is below",
        ),
        (
            "Neutron::FloatingIP",
            "floating_network: n, fixed_ip_address: 10.0.0.1".into(),
            "needs `port_id`",
        ),
        ("Cinder::Volume", "image: i".into(), "one of `size`"),
        ("Cinder::Volume", "size: 1, image: i, snapshot_id: s".into(), "cannot both"),
        ("Cinder::VolumeType", "name: n, projects: [p]".into(), "`is_public: false`"),
        ("Cinder::Quota", "project: p".into(), "at least one limit"),
        ("Neutron::ProviderNet", "network_type: flat, segmentation_id: 5".into(), "has no"),
        ("Neutron::Segment", "network: n, network_type: flat".into(), "needs `physical_network`"),
        (
            "Neutron::SubnetPool",
            "prefixes: [10.0.0.0/8], min_prefixlen: 24, max_prefixlen: 16".into(),
            "is below",
        ),
        (
            "Neutron::RBACPolicy",
            "object_type: qos_policy, object_id: o, target_tenant: t, action: access_as_external"
                .into(),
            "only a network",
        ),
        ("Keystone::User", "roles: [{role: r}]".into(), "one of `project`, `domain`"),
        (
            "Glance::WebImage",
            "location: l, disk_format: raw, container_format: bare, members: [p]".into(),
            "`visibility: shared`",
        ),
        ("Nova::Server", "flavor: f".into(), "neither an `image`"),
        ("Nova::Server", server("block_device_mapping_v2: [{volume_id: v}]"), "several things"),
        (
            "Nova::Server",
            server("block_device_mapping: [{device_name: vdb}]"),
            "one of `volume_id`",
        ),
        ("Nova::Server", server("networks: [{fixed_ip: 10.0.0.1}]"), "one of `network`"),
        (
            "Nova::Server",
            server("networks: [{allocate_network: auto}, {network: n}]"),
            "must be all",
        ),
        ("Nova::Server", server("networks: [{network: n, floating_ip: f}]"), "`floating_ip` needs"),
        ("Nova::Server", server("networks: [{port: p}], security_groups: [g]"), "on the port"),
    ];
    for (type_name, properties, expected) in cases {
        let said = complaints(&template(type_name, &properties));
        assert!(
            said.len() == 1 && said[0].contains(expected),
            "{type_name} {properties}: {said:?}"
        );
    }
}

#[test]
fn what_heat_passes_over_gets_a_warning() {
    let networks = "networks: [{port: p, port_extra_properties: {admin_state_up: false}}]";
    let cases = [
        ("Nova::Flavor", "ram: 1, vcpus: 1, tenants: [p]".into(), "`tenants`"),
        ("Nova::ServerGroup", "policies: [affinity, anti-affinity]".into(), "`policies`"),
        ("Nova::Server", format!("flavor: f, image: i, {networks}"), "`port_extra_properties`"),
        ("Cinder::Volume", "backup_id: b, image: i".into(), "`image`"),
        ("Neutron::SecurityGroup", "rules: [{remote_group_id: g}]".into(), "admits any address"),
        (
            "Neutron::SecurityGroup",
            "rules: [{remote_mode: remote_group_id, remote_ip_prefix: 10.0.0.0/8}]".into(),
            "`remote_ip_prefix` has no effect",
        ),
    ];
    for (type_name, properties, expected) in cases {
        let said = diagnostics(&template(type_name, &properties));
        assert!(
            matches!(&said[..], [only] if !only.is_error() && only.message.contains(expected)),
            "{type_name}: {said:?}"
        );
    }
}

#[test]
fn an_unknown_value_is_neither_missing_nor_in_conflict() {
    let unknown = "{get_attr: [other, name]}";
    let cases = [
        ("Neutron::Subnet", format!("network: n, cidr: {unknown}")),
        ("Neutron::RouterInterface", format!("router: r, subnet: s, port: {unknown}")),
        (
            "Nova::Server",
            format!("flavor: f, block_device_mapping_v2: {unknown}, networks: [{unknown}]"),
        ),
    ];
    for (type_name, properties) in cases {
        let template = template(type_name, &properties) + "\n  other: {type: 'OS::Neutron::Net'}";
        assert_eq!(complaints(&template), [""; 0], "{properties}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_refuses_what_this_cloud_cannot_do() {
    let harness = Harness::sandbox("");
    let server = |more: &str| format!("flavor: m1.tiny, image: cirros, {more}");
    let cases = [
        ("Neutron::Port", "network: nowhere".into(), "no network has the name or id `nowhere`"),
        ("Neutron::Port", "network: private, security_groups: [none]".into(), "no security group"),
        (
            "Neutron::Port",
            "network: private, propagate_uplink_status: true".into(),
            "extension `uplink",
        ),
        ("Nova::Server", server("key_name: lost"), "`lost`"),
        ("Nova::Server", server("reservation_id: r-1"), "`reservation_id`"),
        (
            "Nova::Server",
            server(&format!("metadata: {{long: {}}}", "x".repeat(256))),
            "255 characters",
        ),
        ("Nova::Server", server(&format!("user_data: {}", "x".repeat(48_000))), "limit is 65535"),
    ];
    for (type_name, properties, expected) in cases {
        let said = refusal(&harness, &template(type_name, &properties)).await;
        assert!(said.contains(expected), "{expected}: {said:.400}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_misspelt_name_is_told_the_nearest() {
    let harness = Harness::sandbox("");
    let cases = [
        ("Nova::Server", "flavor: m1.tniy, image: cirros", Some("m1.tiny")),
        ("Nova::Server", "flavor: m1.tiny, image: ciros", Some("cirros")),
        ("Nova::Server", "flavor: m1.tiny, image: cirros, key_name: defualt", Some("default")),
        ("Cinder::Volume", "size: 1, volume_type: __default__", Some("__DEFAULT__")),
        ("Neutron::Port", "network: privat", Some("private")),
        ("Neutron::Port", "network: nowhere", None),
    ];
    for (type_name, properties, meant) in cases {
        let Err(EngineError::Invalid(said)) = harness.plan(&template(type_name, properties)).await
        else {
            panic!("{properties} was not refused");
        };
        let hints: Vec<_> = said.iter().map(|diagnostic| diagnostic.hint.clone()).collect();
        assert_eq!(hints, [meant.map(|name| format!("did you mean `{name}`?"))], "{properties}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_volume_cannot_shrink() {
    let harness = Harness::sandbox("");
    harness.up(&template("Cinder::Volume", "size: 2")).await;
    let said = refusal(&harness, &template("Cinder::Volume", "size: 1")).await;
    assert!(said.contains("a volume cannot shrink"), "{said}");
}

#[tokio::test(start_paused = true)]
async fn a_plan_names_the_extension_that_a_type_lacks() {
    let image = "location: 'http://images.example/a', disk_format: raw, container_format: bare";
    let cases = [
        ("trunk", "Neutron::Trunk", "port: {get_resource: port}"),
        ("qos", "Neutron::QoSPolicy", ""),
        ("segment", "Neutron::Segment", "network: private, network_type: vxlan"),
        ("extraroute", "Neutron::ExtraRouteSet", "router: router"),
        ("address-scope", "Neutron::AddressScope", ""),
        ("metering", "Neutron::MeteringLabel", ""),
        ("web-download", "Glance::WebImage", image),
        ("web-download", "Glance::Image", image),
    ];
    for (lacking, type_name, properties) in cases {
        let port = "\n  port: {type: 'OS::Neutron::Port', properties: {network: private}}";
        let harness = Harness::sandbox(&format!("without={lacking}"));
        let said = refusal(&harness, &(template(type_name, properties) + port)).await;
        assert!(said.contains(&format!("`{lacking}`, which this cloud lacks")), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_cannot_shrink() {
    let harness = Harness::sandbox("");
    harness.up(&template("Neutron::SubnetPool", "prefixes: [10.0.0.0/16]")).await;
    let said = refusal(&harness, &template("Neutron::SubnetPool", "prefixes: [10.0.0.0/17]")).await;
    assert!(said.contains("cannot give up addresses"), "{said}");
}
