//! What the service catalog is made of.

use calor_core::Release;
use calor_openstack::Collection;

use super::{MARK, REGIONS, SERVICES, collection};
use crate::cloud::{Definition, claims};
use crate::rest::{Cascade, Children, Field, Rest, Unowned, Via};

const ENDPOINTS: Collection = collection("endpoint", "endpoints");

static IN_REGION: [Children; 1] =
    [Children { below: &IN_REGION, ..Children::new(REGIONS, Via::Filter("parent_region_id")) }];
const SUBREGIONS: Cascade = Cascade::of(&IN_REGION, Unowned::BLOCKS);
const OF_SERVICE: &[Children] = &[Children::new(ENDPOINTS, Via::Filter("service_id"))];

pub(super) const REGION: Definition = Definition {
    relations: |properties| {
        claims::holding(claims::on("the region id", &properties["id"], &Release::Delete))
    },
    id_property: Some("id"),
    ..Definition::new(
        "OS::Keystone::Region",
        &Rest {
            fields: &[Field::new("parent_region").to("parent_region_id")],
            cascade: Some(SUBREGIONS),
            ..Rest::new(REGIONS, MARK)
        },
    )
};

pub(super) const SERVICE: Definition = Definition::new(
    "OS::Keystone::Service",
    &Rest { cascade: Some(Cascade::of(OF_SERVICE, Unowned::BLOCKS)), ..Rest::new(SERVICES, MARK) },
);

/// Keystone keeps any field that it is sent, so an endpoint too can have a description.
pub(super) const ENDPOINT: Definition = Definition::new(
    "OS::Keystone::Endpoint",
    &Rest {
        fields: &[Field::new("region").to("region_id"), Field::new("service").to("service_id")],
        ..Rest::new(ENDPOINTS, MARK)
    },
);
