//! The same templates on clouds of different ages.

use calor_sandbox::Account;
use serde_json::json;

use super::case::Case;
use super::harness::{Harness, run};

const PIKE: &str = "api.compute=2.53,api.volume=3.43,api.share=2.40";
const ZED: &str = "api.compute=2.93,api.volume=3.70,api.share=2.73";
/// It refuses nothing for being past what calor knows, so that calor must stop by itself.
const FUTURE: &str = "api.compute=2.200,api.volume=3.200,api.share=2.200";

const SERVER: &str = "image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}]";
const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

#[tokio::test(start_paused = true)]
async fn the_cases_of_nova_cinder_and_manila_pass_on_older_and_newer_clouds() {
    let (all, recent) = (&[PIKE, ZED, FUTURE][..], &[ZED, FUTURE][..]);
    for (case, clouds) in [
        (include_str!("cases/compute_quotas.yaml"), all),
        (include_str!("cases/flavors.yaml"), all),
        (include_str!("cases/key_pairs_and_groups.yaml"), recent),
        (include_str!("cases/server_actions.yaml"), recent),
        (include_str!("cases/server_disks.yaml"), recent),
        (include_str!("cases/server_interfaces.yaml"), recent),
        (include_str!("cases/server_options.yaml"), recent),
        (include_str!("cases/shares.yaml"), all),
        (include_str!("cases/volume_types.yaml"), all),
        (include_str!("cases/volumes.yaml"), all),
    ] {
        let case = Case::parse(case);
        for cloud in clouds {
            let harness = Harness::sandbox_as(case.account(), cloud);
            let steps = async {
                for step in &case.steps {
                    harness.up(&step.template).await;
                    step.check(&harness).await;
                    step.check_drift(&harness).await;
                }
            };
            harness.tidily(steps).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_group_is_made_in_the_clouds_own_terms() {
    for (cloud, field, policy) in
        [(PIKE, "policies", json!(["affinity"])), (ZED, "policy", json!("affinity"))]
    {
        let harness = Harness::sandbox(cloud);
        let template = "resources:
  group: {type: 'OS::Nova::ServerGroup', properties: {policies: [affinity]}}
outputs:
  shown: {value: {get_attr: [group, show]}}";
        assert_eq!(harness.up(template).await["shown"][field].to_json(), policy);
    }
}

#[test]
fn a_key_pair_may_be_named_like_a_mail_address_and_a_server_is_shown_as_heat_shows_it() {
    run(async {
        let harness = Harness::anywhere();
        let name = format!("{}@example.org", harness.key.name);
        let template = format!(
            "resources:
  key: {{type: 'OS::Nova::KeyPair', properties: {{name: {name}, public_key: {PUBLIC_KEY}}}}}
  server: {{type: 'OS::Nova::Server', properties: {{{SERVER}, key_name: {{get_resource: key}}}}}}
outputs:
  shown: {{value: {{get_attr: [server, show]}}}}"
        );
        let test = async {
            let shown = harness.up(&template).await["shown"].to_json();
            assert_eq!(shown["key_name"], name);
            assert_eq!(shown["flavor"]["original_name"], "m1.tiny");
            assert_eq!(shown["tags"], json!([]));
            assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
        };
        harness.tidily(test).await;
    });
}

#[tokio::test(start_paused = true)]
async fn a_server_boots_with_promised_bandwidth_and_a_shared_volume() {
    let harness = Harness::sandbox_as(Account::Admin, "");
    let template = "resources:
  policy: {type: 'OS::Neutron::QoSPolicy'}
  rule: {type: 'OS::Neutron::QoSMinimumBandwidthRule', properties: {policy: {get_resource: policy}, min_kbps: 100}}
  net: {type: 'OS::Neutron::Net'}
  subnet: {type: 'OS::Neutron::Subnet', properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  port: {type: 'OS::Neutron::Port', depends_on: rule, properties: {network: {get_resource: net}, qos_policy: {get_resource: policy}}}
  kind: {type: 'OS::Cinder::VolumeType', properties: {name: shared, metadata: {multiattach: <is> True}}}
  disk: {type: 'OS::Cinder::Volume', properties: {size: 1, volume_type: {get_resource: kind}, multiattach: true}}
  server:
    type: 'OS::Nova::Server'
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: port}}]
      block_device_mapping_v2: [{volume_id: {get_resource: disk}, boot_index: -1}]
outputs:
  shared: {value: {get_attr: [disk, multiattach]}}";
    harness.tidily(async { assert_eq!(harness.up(template).await["shared"], "True".into()) }).await;

    let older = Harness::sandbox_as(Account::Admin, "api.compute=2.71");
    let said = older.failing(Some(template)).await;
    assert!(said.contains("Before 2.72"), "{said}");
}
