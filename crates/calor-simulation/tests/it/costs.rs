//! What a stack costs in requests and commits. The clock is simulated, so the counts are exact.

use std::collections::BTreeMap;

use calor_engine::{Goal, Request};
use calor_simulation::{Harness, simulate};

use crate::stack_with;

const NETWORK: &str = "
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.64.0.0/16}}";

const MACHINE: &str = "
heat_template_version: wallaby
parameters: {network: {type: string}}
resources:
  port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: port}}]}";

/// Requests and commits: of a create, of the same again, and of a delete.
#[track_caller]
fn check(resources: &str, expected: [(usize, usize); 3]) {
    let goal = || stack_with(resources, &[("machine.yaml", MACHINE)]);
    let (mut costs, mut calls) = (Vec::new(), Vec::new());
    simulate(async {
        let harness = Harness::new("latency=50ms,boot=5s".parse()?)?;
        for request in [goal(), goal(), Request { goal: Goal::Nothing, ..Request::default() }] {
            let (requests, commits) = (harness.sandbox.request_count(), harness.commits());
            harness.up(request).await?;
            costs.push((harness.sandbox.request_count() - requests, harness.commits() - commits));
            let mut kinds = BTreeMap::<_, usize>::new();
            for call in harness.sandbox.requests().iter().skip(requests) {
                let path: Vec<_> = call.path.split('/').filter(|part| part.len() < 32).collect();
                *kinds.entry(format!("{} {}", call.method, path.join("/"))).or_default() += 1;
            }
            calls.push(kinds);
        }
        Ok(())
    })
    .unwrap();
    assert_eq!(costs, expected, "{calls:#?}");
}

fn group(count: usize, member: &str) -> String {
    let properties = format!("{{count: {count}, resource_def: {member}}}");
    format!("\n  members: {{type: OS::Heat::ResourceGroup, properties: {properties}}}")
}

#[test]
fn values_cost_the_same_whatever_their_number() {
    for count in [10, 1000] {
        let values = group(count, "{type: OS::Heat::Value, properties: {value: '%index%'}}");
        check(&values, [(1, 2), (0, 2), (0, 2)]);
    }
}

#[test]
fn a_chain_is_one_commit_and_not_one_a_link() {
    let link = |number: usize| {
        let value = format!("{{get_attr: [link{}, value]}}", number - 1);
        format!("\n  link{number}: {{type: OS::Heat::Value, properties: {{value: {value}}}}}")
    };
    let first = "\n  link0: {type: OS::Heat::Value, properties: {value: x}}".to_owned();
    check(&(first + &(1..100).map(link).collect::<String>()), [(1, 2), (0, 2), (0, 2)]);
}

#[test]
fn ports_share_requests_and_commits() {
    let ports = group(200, "{type: OS::Neutron::Port, properties: {network: {get_resource: net}}}");
    check(&format!("{NETWORK}{ports}"), [(21, 6), (0, 2), (204, 6)]);
}

#[test]
fn servers_share_their_polls() {
    let router = "
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}";
    let machines = group(8, "{type: machine.yaml, properties: {network: {get_resource: net}}}");
    check(&format!("{NETWORK}{router}{machines}"), [(55, 10), (0, 2), (46, 9)]);
}
