//! What is particular to CloudFormation's types, beyond their cases.

use async_trait::async_trait;
use calor_engine::{Failure, ForeignResource, ForeignStack, ForeignStatus, FormerOwner, Request};
use calor_model::Value;
use calor_openstack::Service::{ObjectStore, Volume};
use serde_json::json;

use super::harness::Harness;

/// A former owner that knows nothing but ids.
struct Blank;

#[async_trait]
impl FormerOwner for Blank {
    async fn attribute(&self, _: &str) -> Result<Value, Failure> {
        Ok(Value::NULL)
    }

    async fn metadata(&self) -> Result<Value, Failure> {
        Ok(Value::NULL)
    }

    async fn document(&self, _: &str, _: &str) -> Result<Value, Failure> {
        Ok(Value::NULL)
    }
}

#[tokio::test(start_paused = true)]
async fn drift_is_mended_in_place_though_a_change_would_replace() {
    let harness = Harness::sandbox("");
    harness
        .up("resources:
  bucket: {type: 'AWS::S3::Bucket', properties: {AccessControl: AuthenticatedRead}}
  disk:
    type: AWS::EC2::Volume
    properties: {AvailabilityZone: nova, Size: 1, Tags: [{Key: use, Value: data}]}")
        .await;
    let (before, bucket, disk) =
        (harness.ids().await, harness.id("bucket").await, harness.id("disk").await);
    let publish = harness.session.post(ObjectStore, [&bucket]).header("x-container-read", ".r:*");
    publish.send().await.unwrap();
    let tag = harness.session.post(Volume, ["volumes", &disk, "metadata"]);
    tag.body(json!({"metadata": {"use": "logs"}})).send().await.unwrap();
    assert_eq!(harness.engine().drift(&harness.key).await.unwrap().len(), 2);

    assert!(harness.apply(Request { refresh: true, ..Request::default() }).await.succeeded());
    assert_eq!(harness.ids().await, before);
    assert!(harness.engine().drift(&harness.key).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_is_adopted_takes_its_port_along() {
    let template = "resources:
  web:
    type: AWS::EC2::Instance
    properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: SUBNET}
  disk: {type: 'AWS::EC2::Volume', properties: {AvailabilityZone: nova, Size: 1}}
  plug:
    type: AWS::EC2::VolumeAttachment
    properties: {InstanceId: {get_resource: web}, VolumeId: {get_resource: disk}, Device: /dev/vdb}
  address: {type: 'AWS::EC2::EIP', properties: {InstanceId: {get_resource: web}}}";
    let former = Harness::sandbox("");
    let template =
        &*template.replace("SUBNET", &former.inventory()["subnets"][0]["id"].to_string());
    let before = former.counts();
    former.up(template).await;
    let stack = former.engine().store.stack(&former.key).await.unwrap().unwrap();
    let mut resources = Vec::new();
    // Heat knows an attachment by its volume's id.
    for (name, known_as) in
        [("web", "web"), ("disk", "disk"), ("plug", "disk"), ("address", "address")]
    {
        resources.push(ForeignResource {
            name: name.into(),
            physical_id: Some(former.id(known_as).await),
            state: ForeignStatus::adopted(""),
            stack_name: None,
            members: Vec::new(),
            former_owner: Box::new(Blank),
        });
    }
    let foreign = ForeignStack {
        id: stack.id,
        project_id: stack.project_id,
        state: ForeignStatus::adopted(""),
        source: template.into(),
        settings: Value::NULL,
        resources,
    };

    let adopter = former.with_empty_store();
    let engine = adopter.engine();
    let (batch, warnings) = engine.prepare_adoption(&adopter.key, foreign).await.unwrap();
    assert!(warnings.is_empty(), "{warnings:?}");
    engine.store.lock(&adopter.key, "a test").await.unwrap().commit(batch).await.unwrap();
    assert!(adopter.plan(template).await.unwrap().changes.is_empty());
    adopter.down().await;
    assert_eq!(adopter.counts(), before);
}

#[tokio::test(start_paused = true)]
async fn an_instance_group_rolls_only_with_an_update_policy() {
    let harness = Harness::sandbox("");
    let flavors = async |flavor: &str, size: usize, policy: &str| {
        let outputs = harness
            .up(&format!(
                "resources:
  config:
    type: AWS::AutoScaling::LaunchConfiguration
    properties: {{ImageId: cirros, InstanceType: {flavor}}}
  fleet:
    type: OS::Heat::InstanceGroup
    update_policy: {{{policy}}}
    properties:
      AvailabilityZones: [nova]
      LaunchConfigurationName: {{get_resource: config}}
      Size: {size}
outputs:
  addresses: {{value: {{get_attr: [fleet, InstanceList]}}}}"
            ))
            .await;
        assert_eq!(outputs["addresses"].as_str().unwrap().split(',').count(), size);
        let (servers, group) = (&harness.inventory()["servers"], harness.id("fleet").await);
        assert!(servers.iter().all(|it| it["metadata"]["metering.groupname"] == group));
        json!(servers.iter().map(|it| &it["flavor"]["original_name"]).collect::<Vec<_>>())
    };
    harness
        .tidily(async {
            assert_eq!(flavors("m1.tiny", 1, "").await, json!(["m1.tiny"]));
            assert_eq!(flavors("m1.small", 2, "").await, json!(["m1.tiny", "m1.small"]));
            assert_eq!(flavors("m1.small", 1, "").await, json!(["m1.small"]));
            let rolling = "RollingUpdate: {MinInstancesInService: 1, PauseTime: PT5S}";
            assert_eq!(flavors("m1.medium", 1, rolling).await, json!(["m1.medium"]));
        })
        .await;
}
