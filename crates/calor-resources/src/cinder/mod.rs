//! Cinder's types.

mod attachment;
mod backup;
mod detach;
mod encryption;
mod qos;
mod quota;
mod volume;
mod volume_type;

use calor_openstack::{Collection, Service};

use crate::cloud::Definition;
pub(crate) use detach::set_delete_on_termination;
pub(crate) use qos::QOS_SPECS;

pub(crate) const TYPES: &[&Definition] = &[
    &volume::VOLUME,
    &attachment::VOLUME_ATTACHMENT,
    &volume_type::VOLUME_TYPE,
    &encryption::ENCRYPTED_VOLUME_TYPE,
    &qos::SPECS,
    &qos::ASSOCIATION,
    &quota::QUOTA,
];

pub(crate) const BACKUPS: Collection =
    Collection { detail: true, ..Collection::new(Service::Volume, "backups", "backup", "backups") };

/// The statuses that a volume leaves by itself. It stays `reserved` while its server is shelved.
const IN_TRANSIT: &[&str] = &[
    "attaching",
    "backing-up",
    "creating",
    "detaching",
    "downloading",
    "extending",
    "restoring-backup",
    "retyping",
    "uploading",
];
