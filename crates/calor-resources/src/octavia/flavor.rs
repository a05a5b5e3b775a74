//! What an operator offers load balancers: flavors and availability zones, each with a profile.

use calor_core::{Assessment, Effect};
use calor_openstack::Service::LoadBalancer;
use calor_openstack::{Collection, Microversion};

use crate::cloud::{Definition, Need, claims};
use crate::rest::{Field, Key, Mark, Rest};

pub(crate) const FLAVORS: Collection =
    Collection::new(LoadBalancer, "lbaas/flavors", "flavor", "flavors");
pub(crate) const FLAVOR_PROFILES: Collection =
    Collection::new(LoadBalancer, "lbaas/flavorprofiles", "flavorprofile", "flavorprofiles");
pub(crate) const ZONES: Collection = Collection {
    id_field: "name",
    ..Collection::new(
        LoadBalancer,
        "lbaas/availabilityzones",
        "availability_zone",
        "availability_zones",
    )
};
pub(crate) const ZONE_PROFILES: Collection = Collection::new(
    LoadBalancer,
    "lbaas/availabilityzoneprofiles",
    "availability_zone_profile",
    "availability_zone_profiles",
);

const BY_DESCRIPTION: Mark = Mark::Description(255);
const NEEDS_ZONES: &[Need] = &[Need::version(Microversion(2, 14))];

pub(super) const FLAVOR: Definition = Definition {
    relations: |properties| claims::unique_name("the load balancer flavor name", properties),
    ..Definition::new(
        "OS::Octavia::Flavor",
        &Rest {
            fields: &[Field::new("flavor_profile").to("flavor_profile_id")],
            ..Rest::new(FLAVORS, BY_DESCRIPTION)
        },
    )
};

pub(super) const FLAVOR_PROFILE: Definition =
    Definition::new("OS::Octavia::FlavorProfile", &profile(FLAVOR_PROFILES));

pub(super) const ZONE: Definition = Definition {
    needs: NEEDS_ZONES,
    relations: |properties| claims::unique_name("the load balancer zone name", properties),
    assess: |_, property| {
        (property == "name").then(|| Assessment::noting(Effect::Replace, "a zone's name is its id"))
    },
    ..Definition::new(
        "OS::Octavia::AvailabilityZone",
        &Rest {
            fields: &[Field::new("availability_zone_profile").to("availability_zone_profile_id")],
            ..Rest::new(ZONES, BY_DESCRIPTION)
        },
    )
};

pub(super) const ZONE_PROFILE: Definition = Definition {
    needs: NEEDS_ZONES,
    ..Definition::new("OS::Octavia::AvailabilityZoneProfile", &profile(ZONE_PROFILES))
};

const fn profile(collection: Collection) -> Rest {
    Rest { key: Key::ambiguous(&["name"]), ..Rest::new(collection, Mark::Name) }
}
