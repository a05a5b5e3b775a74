//! What the service catalog is made of.

use calor_core::Release;

use super::{REGIONS, SERVICES, collection};
use crate::cloud::{Definition, claims};
use crate::rest::{Field, Mark, Rest};

const MARK: Mark = Mark::Description(255);

pub(super) const REGION: Definition = Definition {
    relations: |properties| {
        claims::holding(claims::on("the region id", &properties["id"], &Release::Delete))
    },
    id_property: Some("id"),
    ..Definition::new(
        "OS::Keystone::Region",
        &Rest {
            fields: &[Field::new("parent_region").to("parent_region_id")],
            ..Rest::new(REGIONS, MARK)
        },
    )
};

pub(super) const SERVICE: Definition =
    Definition::new("OS::Keystone::Service", &Rest::new(SERVICES, MARK));

/// Keystone keeps any field that it is sent, so an endpoint too can have a description.
pub(super) const ENDPOINT: Definition = Definition::new(
    "OS::Keystone::Endpoint",
    &Rest {
        fields: &[Field::new("region").to("region_id"), Field::new("service").to("service_id")],
        ..Rest::new(collection("endpoint", "endpoints"), MARK)
    },
);
