use std::time::Duration;

use async_trait::async_trait;
use calor_core::Diff;
use calor_model::python;
use calor_openstack::Collection;
use calor_openstack::collections::ZONES;

use super::record_set::RECORD_SETS;
use super::{MARK, STATUS};
use crate::cloud::{Checks, Definition, Outcome, Text};
use crate::rest::{Body, Cascade, Children, Field, Hooks, Remote, Rest, Unowned, Via};

const SERIAL: &[&str] = &["serial"];

pub(super) const ZONE: Definition = Definition {
    stores_data: true,
    validate,
    affects: &[("description", SERIAL), ("email", SERIAL), ("masters", SERIAL), ("ttl", SERIAL)],
    holds_data: true,
    ..Definition::new("OS::Designate::Zone", &REST)
};

const REST: Rest = Rest {
    fields: &[Field::new("masters").encoded(|list| python::truthy(list).then(|| list.to_json()))],
    identifies_stack: true,
    status: STATUS,
    cascade: Some(RECORDS),
    hooks: &Zone,
    ..Rest::new(Collection { patched: true, ..ZONES }, MARK)
};

/// A secondary zone's records are copies. Those that Neutron publishes go with their ports, which
/// may be on their way out too.
const RECORDS: Cascade = Cascade::of(
    &[Children {
        are_possible: |zone| zone["type"] != "SECONDARY",
        is_exempt: |zone, set| {
            let is_zones_own =
                set["name"] == zone["name"] && matches!(set["type"].str(), "SOA" | "NS");
            is_zones_own || set["action"] == "DELETE"
        },
        ..Children::new(RECORD_SETS, Via::Path)
    }],
    Unowned::Blocks(Duration::from_secs(10)),
);

fn validate(checks: &mut Checks<'_>) {
    let (kind, needed) = match checks.value["type"].str() {
        kind @ "PRIMARY" => (kind, "email"),
        kind @ "SECONDARY" => (kind, "masters"),
        _ => return,
    };
    if checks.value[needed].is_known() && !checks.is_set(needed) {
        checks.error("type", format!("a `{kind}` zone needs `{needed}`"));
    }
}

struct Zone;

#[async_trait]
impl Hooks for Zone {
    /// A zone cannot be without a `ttl` or an `email`, so one that is taken away stays as it was.
    async fn shape(&self, remote: &Remote<'_>, _: Option<&Diff>, body: &mut Body) -> Outcome {
        let is_set = |name: &str| python::truthy(&remote.properties()[name]);
        body.fields.retain(|name, _| name == "description" || is_set(name));
        Ok(())
    }
}
