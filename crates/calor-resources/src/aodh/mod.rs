//! Aodh's types: one alarm, with a different rule in each.

mod alarm;
mod rule;

use calor_openstack::{Collection, Service};

use crate::cloud::Definition;
use crate::rest::{Field, Key, Rest};
use alarm::Alarm;

const ALARMS: Collection = Collection {
    id_field: "alarm_id",
    enveloped: false,
    ..Collection::new(Service::Alarming, "alarms", "alarm", "alarms")
};

macro_rules! alarms {
    ($($name:literal: $kind:literal, $rule:path;)*) => {
        pub(crate) const TYPES: &[&Definition] = &[$(
            &Definition {
                // Aodh takes an alarm only as a whole.
                overwrites: |_, _| Some(calor_core::Overwrite::Whole),
                ..Definition::new(
                    concat!("OS::Aodh::", $name),
                    &rest(&Alarm { kind: $kind, rule: $rule }),
                )
            },
        )*];
    };
}

alarms! {
    "Alarm": "threshold", rule::of_meter;
    "CompositeAlarm": "composite", rule::composite;
    "EventAlarm": "event", rule::plain;
    "GnocchiAggregationByMetricsAlarm": "gnocchi_aggregation_by_metrics_threshold", rule::plain;
    "GnocchiAggregationByResourcesAlarm": "gnocchi_aggregation_by_resources_threshold", rule::plain;
    "GnocchiResourcesAlarm": "gnocchi_resources_threshold", rule::plain;
    "LBMemberHealthAlarm": "loadbalancer_member_health", rule::of_pool;
    "PrometheusAlarm": "prometheus", rule::plain;
}

const FIELDS: &[Field<'static>] = &[Field::new("time_constraints").records(&[])];

/// An alarm's name is always generated, so it serves as the marker.
const fn rest(hooks: &'static Alarm) -> Rest {
    Rest { fields: FIELDS, hooks, ..Rest::keyed(ALARMS, Key::ambiguous(&["name"])) }
}
