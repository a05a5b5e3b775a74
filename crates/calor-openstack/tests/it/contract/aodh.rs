use calor_openstack::ErrorKind::BadRequest;
use calor_openstack::{Collection, Service};
use serde_json::json;

use super::harness::{assert_has, on_cloud, refused};

pub(super) const ALARMS: Collection = Collection {
    enveloped: false,
    id_field: "alarm_id",
    ..Collection::new(Service::Alarming, "alarms", "alarm", "alarms")
};

#[tokio::test]
async fn alarms_watch_events_and_prometheus_but_no_meters() {
    on_cloud(async |cloud| {
        let alarm = |kind: &str, rule| {
            json!({"name": cloud.name(kind), "type": kind, format!("{kind}_rule"): rule})
        };
        for (kind, rule) in [
            ("event", json!({"event_type": "compute.*"})),
            ("prometheus", json!({"query": "up", "threshold": 1})),
        ] {
            let made = cloud.make(&ALARMS, alarm(kind, rule)).await;
            assert_has(&made, json!({"type": kind, "state": "insufficient data"}));
        }
        let meter = alarm("threshold", json!({"meter_name": "cpu", "threshold": 1}));
        refused(cloud.try_make(&ALARMS, meter).await, BadRequest);
    })
    .await;
}
