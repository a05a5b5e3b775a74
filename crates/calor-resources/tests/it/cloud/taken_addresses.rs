//! A port's replacement takes its address, although floating IPs lead to it.

use calor_engine::Control;
use calor_openstack::collections::FLOATING_IPS;

use super::harness::{Harness, request, run};

/// `failure` is a resource that fails once those that it names are done.
fn template(port: &str, failure: Option<&str>) -> String {
    let mut text = format!(
        "resources:
  net: {{type: 'OS::Neutron::Net'}}
  subnet: {{type: 'OS::Neutron::Subnet', properties: {{network: {{get_resource: net}}, cidr: 10.1.0.0/24}}}}
  router: {{type: 'OS::Neutron::Router', properties: {{external_gateway_info: {{network: public}}}}}}
  interface: {{type: 'OS::Neutron::RouterInterface', properties: {{router: {{get_resource: router}}, subnet: {{get_resource: subnet}}}}}}
  {port}_a: {{type: 'OS::Neutron::Port', properties: {{network: {{get_resource: net}}, fixed_ips: [{{ip_address: 10.1.0.8}}]}}}}
  {port}_b: {{type: 'OS::Neutron::Port', properties: {{network: {{get_resource: net}}, fixed_ips: [{{ip_address: 10.1.0.9}}]}}}}
  direct: {{type: 'OS::Neutron::FloatingIP', depends_on: [GATE], properties: {{floating_network: public, port_id: {{get_resource: {port}_a}}}}}}
  loose: {{type: 'OS::Neutron::FloatingIP', properties: {{floating_network: public}}}}
  link: {{type: 'OS::Neutron::FloatingIPAssociation', depends_on: [GATE], properties: {{floatingip_id: {{get_resource: loose}}, port_id: {{get_resource: {port}_b}}}}}}
"
    );
    if let Some(after) = failure {
        text += &format!(
            "  failure: {{type: 'OS::Heat::TestResource', depends_on: [{after}], properties: {{fail: true}}}}\n"
        );
    }
    text.replace(
        "GATE",
        if failure.is_some_and(|it| !it.contains("link")) { "failure" } else { "" },
    )
}

async fn port_of(harness: &Harness, floating_ip: &str) -> Option<String> {
    let item = harness.session.show(&FLOATING_IPS, &harness.id(floating_ip).await).await;
    item.unwrap().unwrap()["port_id"].as_str().map(str::to_owned)
}

async fn assert_leading_to(harness: &Harness, port: &str) {
    for (floating_ip, suffix) in [("direct", "a"), ("loose", "b")] {
        let port = harness.id(&format!("{port}_{suffix}")).await;
        assert_eq!(port_of(harness, floating_ip).await, Some(port), "{floating_ip}");
    }
}

#[test]
fn floating_ips_follow_the_address_and_come_back_in_a_rollback() {
    run(async {
        let harness = Harness::anywhere();
        let test = async {
            harness.up(&template("first", None)).await;
            harness.up(&template("old", None)).await;
            assert_leading_to(&harness, "old").await;
            // Before the floating IPs have moved, and after.
            for after in ["new_a, new_b", "direct, link"] {
                let failing = request(Some(&template("new", Some(after))));
                let control = Control { rollback: true, ..Control::default() };
                assert!(!harness.apply_with(failing, control).await.succeeded());
                assert_leading_to(&harness, "old").await;
                assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
            }
            let whole = template("old", None);
            harness.up(whole.split("  link:").next().unwrap()).await;
            assert_eq!(port_of(&harness, "loose").await, None);
        };
        harness.tidily(test).await;
    });
}
