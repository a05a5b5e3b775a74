//! Blazar's lease.

use std::time::Duration;

use async_trait::async_trait;
use calor_model::{Map, Problem, Value};
use calor_openstack::collections::SERVERS;
use calor_openstack::{Collection, Microversion, Search, Service, Session};
use serde_json::{Value as Json, json};

use crate::cloud::{Checks, Definition, Items, Outcome, Text};
use crate::rest::{
    Cascade, Children, Compare, Field, Hooks, Key, Mark, Remote, Rest, Status, Unowned, Via,
};

pub(crate) const TYPES: &[&Definition] =
    &[&Definition { validate, ..Definition::new("OS::Blazar::Lease", &REST) }];

const LEASES: Collection = Collection {
    search: Search::All,
    ..Collection::new(Service::Reservation, "leases", "lease", "leases")
};
const HOST: &str = "physical:host";
/// What each kind of reservation must be given.
const HOST_NUMBERS: &[&str] = &["min", "max"];
const INSTANCE_NUMBERS: &[&str] = &["amount", "vcpus", "memory_mb", "disk_gb"];
const DATES: [&str; 2] = ["start_date", "end_date"];

const REST: Rest = Rest {
    fields: &[
        Field::new(DATES[0]).compared(Compare::Never),
        Field::new(DATES[1]).compared(Compare::Never),
        // Blazar adds events of its own, and respells their times.
        Field::new("events").compared(Compare::Never),
        Field::new("reservations")
            .encoded(|all| Some(all.items().iter().map(reservation).collect())),
    ],
    key: Key::ambiguous(&["name"]),
    name_limit: 80,
    // `PENDING` is a lease that waits for its start.
    status: Some(Status {
        pending: &["CREATING", "STARTING", "UPDATING", "TERMINATING"],
        going: &["DELETING"],
        ..Status::PLAIN
    }),
    hooks: &Lease,
    ..Rest::new(LEASES, Mark::Name)
};

/// With its tags, which tell whose a server is, and the name of its flavor.
const WHOLE_SERVERS: Collection = SERVERS.at(Microversion(2, 47));
const GUESTS: Cascade = Cascade::of(
    &[Children::new(SERVERS, Via::Embedded("servers"))],
    Unowned::Blocks(Duration::ZERO),
);

fn validate(checks: &mut Checks<'_>) {
    checks.each("reservations", |checks| {
        let Some(kind) = checks.value["resource_type"].text() else { return };
        let foreign = match kind {
            HOST => INSTANCE_NUMBERS,
            _ => &["min", "max", "hypervisor_properties"],
        };
        let message = |key| format!("`{key}` means nothing to this kind of reservation");
        for key in foreign {
            if checks.is_set(key) {
                checks.warn(key, message(key));
            }
        }
        if kind == HOST && checks.is_set("affinity") {
            checks.warn("affinity", message(&"affinity"));
        } else if kind != HOST && checks.value["before_end"].str() == "snapshot" {
            checks.warn("before_end", message(&"before_end"));
        }
    });
}

/// Blazar wants each key of the reservation's kind, even an empty one.
fn reservation(given: &Value) -> Json {
    let (numbers, others): (_, &[&str]) = match given["resource_type"].str() {
        HOST => (HOST_NUMBERS, &["hypervisor_properties", "before_end"]),
        _ => (INSTANCE_NUMBERS, &["affinity"]),
    };
    let keys = ["resource_type", "resource_properties"].iter().chain(numbers).chain(others);
    keys.map(|key| (*key, if given[*key].is_null() { json!("") } else { given[*key].to_json() }))
        .collect()
}

struct Lease;

#[async_trait]
impl Hooks for Lease {
    async fn preflight(&self, _: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        Ok(Checks::run(properties, |checks| {
            if checks.value["name"].str().chars().count() > REST.name_limit {
                let limit = REST.name_limit;
                checks.error("name", format!("a lease's name has at most {limit} characters"));
            }
            checks.each("reservations", |checks| {
                let numbers = match checks.value["resource_type"].text() {
                    Some(HOST) => HOST_NUMBERS,
                    Some(_) => INSTANCE_NUMBERS,
                    None => return,
                };
                numbers.iter().for_each(|key| checks.at_least_one(&[key]));
            });
        }))
    }

    /// Blazar deletes the servers that run on a lease along with it.
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        let Some(lease) = remote.read().await? else { return Ok(()) };
        let reservations = lease["reservations"].items().iter();
        let begun = reservations.filter(|it| !matches!(it["status"].str(), "pending" | "deleted"));
        let ids: Vec<&str> = begun.filter_map(|it| it["id"].text()).collect();
        if !ids.is_empty() {
            let mut servers = remote.session.list(&WHOLE_SERVERS, &[]).await?;
            servers.retain(|server| ids.iter().any(|id| runs_on(server, id)));
            GUESTS.permit(remote, "lease", &json!({"id": remote.id(), "servers": servers})).await?;
        }
        remote.remove().await
    }

    /// Blazar takes `2030-01-02 03:04`, and shows `2030-01-02T03:04:00.000000`.
    async fn differences(&self, remote: &Remote<'_>, lease: &Json, found: &mut Map) -> Outcome {
        for date in DATES {
            let held: String = lease[date].str().replace('T', " ").chars().take(16).collect();
            let given = &remote.properties()[date];
            if held != given.str() {
                found.insert(date.into(), Value::from(held).marked_like(given));
            }
        }
        Ok(())
    }
}

/// Blazar names a reservation's flavor, or the zone of its hosts, after the reservation's id.
fn runs_on(server: &Json, reservation: &str) -> bool {
    let signs = [&server["flavor"]["original_name"], &server["OS-EXT-AZ:availability_zone"]];
    let is_leaving = server["status"] == "DELETED" || server["OS-EXT-STS:task_state"] == "deleting";
    !is_leaving && signs.iter().any(|sign| sign.str().ends_with(reservation))
}
