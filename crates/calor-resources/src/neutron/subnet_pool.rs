use async_trait::async_trait;
use calor_core::{Assessment, Diff, Effect};
use calor_model::{Map, Value};
use calor_openstack::collections::SUBNET_POOLS;
use ipnet::IpNet;
use serde_json::Value as Json;

use super::{MARK, NEEDS_TAGS, TAGS, rbac_policy};
use crate::cloud::{Checks, Definition, Need, Outcome, Text};
use crate::rest::{Body, Field, Hooks, Remote, Rest};

/// From the least to the greatest.
const LENGTHS: [&str; 3] = ["min_prefixlen", "default_prefixlen", "max_prefixlen"];

pub(super) const SUBNET_POOL: Definition = Definition {
    needs: &[
        Need::extension("subnet_allocation"),
        Need::extension("address-scope").with("address_scope"),
        NEEDS_TAGS,
    ],
    validate,
    assess,
    ..Definition::new("OS::Neutron::SubnetPool", &REST)
};

const REST: Rest = Rest {
    fields: &[TAGS, Field::new("address_scope").to("address_scope_id")],
    hooks: &Pool,
    ..Rest::new(SUBNET_POOLS, MARK)
};

fn validate(checks: &mut Checks<'_>) {
    let length = |name: &'static str| Some((name, checks.value[name].as_i64().filter(|n| *n > 0)?));
    let given: Vec<_> = LENGTHS.into_iter().filter_map(length).collect();
    for ((lesser, low), (greater, high)) in given.iter().zip(given.iter().skip(1)) {
        if low > high {
            checks.error(greater, format!("`{greater}` is below `{lesser}`"));
        }
    }
}

fn assess(diff: &Diff, property: &str) -> Option<Assessment> {
    let (old, new) = (&diff.old[property], &diff.new[property]);
    let shrinks = property == "prefixes" && new.is_known() && {
        let kept = merged(new);
        !merged(old).iter().all(|old| kept.iter().any(|new| new.contains(old)))
    };
    shrinks.then(|| Assessment::noting(Effect::Refuse, "a pool cannot give up addresses"))
}

/// Neutron joins neighbouring prefixes.
fn merged(prefixes: &Value) -> Vec<IpNet> {
    IpNet::aggregate(&prefixes.items().iter().filter_map(|it| it.str().parse().ok()).collect())
}

struct Pool;

#[async_trait]
impl Hooks for Pool {
    /// Neutron has no way to unset these, so one that is taken away stays as it is.
    async fn shape(&self, _: &Remote<'_>, _: Option<&Diff>, body: &mut Body) -> Outcome {
        let is_lasting = |name: &str| name == "default_quota" || LENGTHS.contains(&name);
        body.fields.retain(|name, value| !(value.is_null() && is_lasting(name)));
        Ok(())
    }

    async fn differences(&self, remote: &Remote<'_>, _: &Json, differences: &mut Map) -> Outcome {
        if differences.get("prefixes").map(merged) == Some(merged(&remote.properties()["prefixes"]))
        {
            differences.shift_remove("prefixes");
        }
        rbac_policy::ignore_policy_sharing(remote, differences).await
    }
}
