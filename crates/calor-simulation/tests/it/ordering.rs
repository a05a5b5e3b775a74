//! Heat's barriers, and the edges that templates leave unsaid.

use crate::{moment, scenario, stack, stack_with, template};

#[test]
fn a_nested_stack_is_a_barrier_on_both_sides() {
    scenario(async |harness| {
        let inner = template(
            "
  quick: {type: OS::Heat::Value, properties: {value: 1}}
  slow: {type: OS::Heat::TestResource, properties: {wait_secs: 5}}
outputs: {quick: {value: {get_attr: [quick, value]}}}",
        );
        let outer = "
  before: {type: OS::Heat::TestResource, properties: {wait_secs: 5}}
  box: {type: box.yaml, depends_on: before}
  after: {type: OS::Heat::Value, properties: {value: {get_attr: [box, quick]}}}";
        harness.up(stack_with(outer, &[("box.yaml", &inner)])).await?;
        assert!(
            moment(harness, "before", "CREATE_COMPLETE").await
                < moment(harness, "box.quick", "CREATE_IN_PROGRESS").await
        );
        assert!(
            moment(harness, "box.slow", "CREATE_COMPLETE").await
                < moment(harness, "after", "CREATE_IN_PROGRESS").await
        );

        harness.up(stack(" {}")).await?;
        assert!(
            moment(harness, "after", "DELETE_COMPLETE").await
                < moment(harness, "box.quick", "DELETE_IN_PROGRESS").await
        );
        assert!(
            moment(harness, "box.slow", "DELETE_COMPLETE").await
                < moment(harness, "before", "DELETE_IN_PROGRESS").await
        );
        Ok(())
    });
}

const SITE: &str = "
  net: {type: OS::Neutron::Net}
  delay: {type: OS::Heat::TestResource, properties: {wait_secs: 5}}
  subnet: {type: OS::Neutron::Subnet, depends_on: delay, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  hosts:
    type: OS::Heat::ResourceGroup
    properties: {resource_def: {type: host.yaml, properties: {network: {get_resource: net}}}}";

const HOST: &str = "
  port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
  floating: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: port}}}
parameters: {network: {type: string}}";

#[test]
fn hidden_edges_reach_into_groups_and_make_no_cycle_between_dependent_stacks() {
    scenario(async |harness| {
        let sites = "\n  first: {type: site.yaml}\n  second: {type: site.yaml, depends_on: first}";
        harness
            .up(stack_with(
                sites,
                &[("site.yaml", &template(SITE)), ("host.yaml", &template(HOST))],
            ))
            .await?;
        harness.up(stack(" {}")).await?;
        for site in ["first", "second"] {
            for (provider, user) in [("subnet", "hosts.0.port"), ("interface", "hosts.0.floating")]
            {
                let (provider, user) = (format!("{site}.{provider}"), format!("{site}.{user}"));
                assert!(
                    moment(harness, &provider, "CREATE_COMPLETE").await
                        < moment(harness, &user, "CREATE_IN_PROGRESS").await
                );
                assert!(
                    moment(harness, &user, "DELETE_COMPLETE").await
                        < moment(harness, &provider, "DELETE_IN_PROGRESS").await
                );
            }
        }
        Ok(())
    });
}

#[test]
fn resources_that_need_no_cloud_cost_no_commit_of_their_own() {
    scenario(async |harness| {
        let link = |number: usize| {
            format!(
                "\n  v{}: {{type: OS::Heat::Value, properties: {{value: {{get_attr: [v{number}, value]}}}}}}",
                number + 1
            )
        };
        let chain: String = (0..100).map(link).collect();
        harness
            .up(stack(&format!(
                "\n  v0: {{type: OS::Heat::Value, properties: {{value: 1}}}}{chain}"
            )))
            .await?;
        assert_eq!(harness.store.commits(), 2);
        Ok(())
    });
}
