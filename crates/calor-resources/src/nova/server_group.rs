use async_trait::async_trait;
use calor_core::Diff;
use calor_model::{Value, python};
use calor_openstack::Microversion;
use calor_openstack::collections::SERVER_GROUPS;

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
    ..Rest::keyed(SERVER_GROUPS.at(SOFT_POLICIES), Key::ambiguous(&["name"]))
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
        match diff {
            Some(_) => {}
            None if python::truthy(rules) => {
                body.microversion = Some(RULES);
                body.set("policy", policy);
                body.set("rules", rules.to_json());
            }
            None => body.set("policies", vec![policy]),
        }
        Ok(())
    }
}
