//! `AWS::EC2::Volume` and its attachment.

use calor_model::Value;

use super::{Translation, given, tags};

pub(super) struct Volume;

pub(super) struct Attachment;

impl Translation for Volume {
    fn native(&self) -> &'static str {
        "OS::Cinder::Volume"
    }

    /// What EC2 calls a snapshot is one of Cinder's backups.
    fn sources(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("availability_zone", "AvailabilityZone"),
            ("backup_id", "SnapshotId"),
            ("size", "Size"),
            ("metadata", "Tags"),
        ]
    }

    fn properties(&self, own: &Value, _: &Value) -> Value {
        renamed(self, own).with("metadata", tags(&own["Tags"], ""))
    }
}

impl Translation for Attachment {
    fn native(&self) -> &'static str {
        "OS::Cinder::VolumeAttachment"
    }

    fn sources(&self) -> &'static [(&'static str, &'static str)] {
        &[("instance_uuid", "InstanceId"), ("mountpoint", "Device"), ("volume_id", "VolumeId")]
    }

    fn properties(&self, own: &Value, _: &Value) -> Value {
        renamed(self, own)
    }
}

fn renamed(translation: &dyn Translation, own: &Value) -> Value {
    given(translation.sources().iter().map(|(native, name)| (*native, own[*name].clone())))
}
