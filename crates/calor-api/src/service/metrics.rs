//! Figures for Prometheus. No label names a project or a stack.

use std::time::Duration;

use calor_engine::Status;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
    operations: Family<Labels, Counter>,
    pub(super) running: Gauge,
    pub(super) resumed: Counter,
    pub(super) dropped: Counter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("calor"),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 9))
            }),
            operations: Family::default(),
            running: Gauge::default(),
            resumed: Counter::default(),
            dropped: Counter::default(),
        };
        let Self { registry, requests, durations, operations, running, resumed, dropped } =
            &mut metrics;
        registry.register("requests", "Requests answered", requests.clone());
        registry.register("request_seconds", "Time to answer a request", durations.clone());
        registry.register("operations", "Operations ended", operations.clone());
        registry.register("operations_running", "Operations on this replica", running.clone());
        registry.register("operations_resumed", "Operations taken over", resumed.clone());
        registry.register("operations_dropped", "Operations that lost the state", dropped.clone());
        metrics
    }

    pub(crate) fn count_request(&self, route: &str, status: u16, elapsed: Duration) {
        let mut labels = vec![("route", route.to_owned())];
        self.durations.get_or_create(&labels).observe(elapsed.as_secs_f64());
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    pub(super) fn count_operation(&self, status: Status) {
        self.operations.get_or_create(&vec![("status", status.to_string())]).inc();
    }

    pub(crate) fn text(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
