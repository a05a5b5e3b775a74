//! Barbican's types. Each item goes by its URL, and cannot be changed. A secret's metadata takes
//! a request of its own, and Barbican's client fails on an order with an unknown key in `meta`, so
//! neither can carry a marker.

mod container;
mod order;
mod reading;
mod secret;

use calor_openstack::{Collection, Service};

use crate::cloud::Definition;
use crate::rest::Status;
pub(crate) use reading::contents;
pub use reading::read_secret;

pub(crate) const TYPES: &[&Definition] = &[
    &secret::SECRET,
    &container::GENERIC,
    &container::CERTIFICATE,
    &container::RSA,
    &order::ORDER,
];

pub(crate) const SECRETS: Collection = collection("secret", "secrets", "secret_ref");
pub(crate) const CONTAINERS: Collection = collection("container", "containers", "container_ref");

/// The reply to a create has only the URL, and so reads as pending too.
const STATUS: Option<Status> =
    Some(Status { pending: &["PENDING"], reason: Some("/error_reason"), ..Status::PLAIN });

const fn collection(
    singular: &'static str,
    plural: &'static str,
    id_field: &'static str,
) -> Collection {
    let plain = Collection::new(Service::KeyManager, plural, singular, plural);
    Collection { id_field, enveloped: false, ..plain }
}
