//! Cinder's types.

mod attachment;
mod backup;
mod volume;

use calor_openstack::{Collection, Service};

use crate::cloud::Definition;

pub(crate) const TYPES: &[&Definition] = &[&volume::VOLUME, &attachment::VOLUME_ATTACHMENT];

pub(crate) const BACKUPS: Collection =
    Collection { detail: true, ..Collection::new(Service::Volume, "backups", "backup", "backups") };

/// The statuses that a volume leaves by itself.
const IN_TRANSIT: &[&str] = &[
    "attaching",
    "backing-up",
    "creating",
    "detaching",
    "downloading",
    "extending",
    "reserved",
    "restoring-backup",
    "retyping",
    "uploading",
];
