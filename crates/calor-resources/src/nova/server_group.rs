use async_trait::async_trait;
use calor_core::Diff;
use calor_model::{Value, python};
use calor_openstack::collections::SERVER_GROUPS;
use calor_openstack::{Microversion, Service};

use crate::cloud::{Checks, Definition, Need, Outcome, claims};
use crate::rest::{Body, Field, Hooks, Key, Remote, Rest};

const SOFT_POLICIES: Microversion = Microversion(2, 15);
const RULES: Microversion = Microversion(2, 64);

pub(super) const SERVER_GROUP: Definition = Definition {
    needs: &[Need::version(SOFT_POLICIES), Need::version(RULES).with("rules")],
    validate,
    relations: |properties| claims::namesakes_in_turn("server group", properties),
    ..Definition::new("OS::Nova::ServerGroup", &REST)
};

const REST: Rest = Rest {
    fields: &[Field::apart("policies"), Field::apart("rules")],
    hooks: &Group,
    ..Rest::keyed(SERVER_GROUPS, Key::ambiguous(&["name"]))
};

fn validate(checks: &mut Checks<'_>) {
    if checks.value["policies"].items().len() > 1 {
        checks.warn("policies", "only the first of `policies` has any effect: Nova takes one");
    }
}

struct Group;

#[async_trait]
impl Hooks for Group {
    /// Nova takes one policy, and Heat gives it the first.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        let (policies, rules) = (&remote.properties()["policies"], &remote.properties()["rules"]);
        let policy = policies.items().first().map(Value::to_json).unwrap_or_default();
        if diff.is_some() {
            return Ok(());
        }
        if !remote.session.supports(Service::Compute, RULES).await? {
            body.set("policies", vec![policy]);
            return Ok(());
        }
        body.set("policy", policy);
        if python::truthy(rules) {
            body.set("rules", rules.to_json());
        }
        Ok(())
    }
}
