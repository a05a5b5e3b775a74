//! `AWS::AutoScaling::LaunchConfiguration`, and what an instance takes from it.

use async_trait::async_trait;
use calor_core::{Diff, Failure, Job, Peers, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Problem, Step, Value};

use crate::heat::NAME_LENGTH;

pub(super) const NAME: &str = "AWS::AutoScaling::LaunchConfiguration";
pub(super) const INSTANCE: &str = "AWS::EC2::Instance";

/// The note that holds the resource's `metadata`, where groups can see it.
pub(super) const METADATA: &str = "metadata";

/// What is taken from an instance that serves as a model: as it has it, and as a server does.
const MODELLED: [(&str, &str); 4] = [
    ("ImageId", "image"),
    ("InstanceType", "flavor"),
    ("KeyName", "key_name"),
    ("SecurityGroups", "security_groups"),
];

pub(super) struct LaunchConfiguration(pub &'static TypeSchema);

#[async_trait]
impl ResourceType for LaunchConfiguration {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    fn is_reproducible(&self) -> bool {
        true
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let mut problems = check_block_devices(properties);
        let lacks = |name| properties[name].is_null();
        if lacks("InstanceId") && (lacks("ImageId") || lacks("InstanceType")) {
            let message = "give `ImageId` and `InstanceType`, or else `InstanceId`";
            problems.push(Problem::error(None::<Step>, message));
        }
        problems
    }

    fn consult(&self, properties: &mut Value, peers: &dyn Peers) -> Vec<Problem> {
        if properties["InstanceId"].is_null() {
            return Vec::new();
        }
        let model = match modelled_on(&properties["InstanceId"], peers) {
            Ok(model) => model,
            Err(problem) => return vec![problem],
        };
        for (name, value) in model.entries() {
            if properties[name].is_null() {
                *properties = properties.with(name.clone(), value.clone());
            }
        }
        Vec::new()
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        job.set_data(METADATA, job.record().metadata.entries().clone());
        Ok(job.physical_name(NAME_LENGTH))
    }

    async fn update(&self, job: &Job, _diff: &Diff) -> Result<(), Failure> {
        self.create(job).await.map(drop)
    }
}

/// The properties of an instance like the one that has this id.
pub(super) fn modelled_on(id: &Value, peers: &dyn Peers) -> Result<Value, Problem> {
    let model = peers.named_by(id).map(|peer| peer.properties);
    if let Some(unknown) = id.derived_unknown().filter(|_| model.is_none()) {
        return Ok(Value::map(MODELLED.map(|(name, _)| (name, unknown.clone()))));
    }
    let model = model.ok_or_else(|| {
        Problem::error(["InstanceId"], "`InstanceId` must be an instance or a server of this stack")
            .with_hint(
                "for another, give its image and flavor in a launch configuration".to_owned(),
            )
    })?;
    let taken = |(name, native): (&'static str, &str)| {
        Some((name, model.get(name).or(model.get(native))?.clone()))
    };
    Ok(Value::map(MODELLED.into_iter().filter_map(taken)))
}

/// The rule that instances and their launch configurations share.
pub(crate) fn check_block_devices(properties: &Value) -> Vec<Problem> {
    let devices = properties["BlockDeviceMappings"].items().iter().enumerate();
    devices
        .filter(|(_, device)| device.is_known() && device["Ebs"]["SnapshotId"].is_null())
        .map(|(index, _)| {
            let path = ["BlockDeviceMappings".into(), Step::Index(index)];
            Problem::error(path, "a block device needs `Ebs` with a `SnapshotId`")
        })
        .collect()
}
