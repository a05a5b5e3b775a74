//! Layer 7 policies and their rules.

use async_trait::async_trait;
use calor_core::Diff;
use calor_openstack::{Collection, Service};

use super::{InTurn, L7_POLICIES, provisioned, tree};
use crate::cloud::{Checks, Definition, Outcome, Text};
use crate::rest::{Body, Compare, Field, Hooks, Remote, Rest};

pub(super) const L7_POLICY: Definition =
    Definition { validate: validate_policy, ..Definition::new("OS::Octavia::L7Policy", &POLICY) };
pub(super) const L7_RULE: Definition =
    Definition { validate: validate_rule, ..Definition::new("OS::Octavia::L7Rule", &RULE) };

const POLICY_FIELDS: &[Field<'static>] = &[
    Field::new("listener").to("listener_id"),
    // Octavia renumbers a listener's policies from one whenever any of them comes or goes.
    Field::new("position").compared(Compare::Never).cleared(|| i32::MAX.into()),
    Field::new("redirect_pool").to("redirect_pool_id"),
];
const POLICY: InTurn = InTurn(Rest {
    cascade: Some(tree::OF_POLICY),
    hooks: &Policy,
    ..provisioned(L7_POLICIES, POLICY_FIELDS)
});

pub(super) const RULES: Collection =
    Collection::new(Service::LoadBalancer, "lbaas/l7policies/{}/rules", "rule", "rules");
const RULE_FIELDS: &[Field<'static>] = &[Field::apart("l7policy")];
const RULE: InTurn = InTurn(Rest { parent: Some("l7policy"), ..provisioned(RULES, RULE_FIELDS) });

/// Each action that redirects, with the property and the field that say where to.
const TARGETS: [(&str, &str, &str); 2] = [
    ("REDIRECT_TO_POOL", "redirect_pool", "redirect_pool_id"),
    ("REDIRECT_TO_URL", "redirect_url", "redirect_url"),
];

fn validate_policy(checks: &mut Checks<'_>) {
    let Some(action) = checks.value["action"].text() else { return };
    for (redirect, target, _) in TARGETS {
        if action == redirect && !checks.is_given(target) {
            checks.error("action", format!("`{action}` needs `{target}`"));
        } else if action != redirect && checks.is_set(target) {
            checks.error(target, format!("`{target}` needs `action: {redirect}`"));
        }
    }
}

fn validate_rule(checks: &mut Checks<'_>) {
    if let kind @ ("HEADER" | "COOKIE") = checks.value["type"].str()
        && !checks.is_given("key")
    {
        checks.error("type", format!("a `{kind}` rule needs `key`"));
    }
}

struct Policy;

#[async_trait]
impl Hooks for Policy {
    /// Octavia takes an action only with its own target, and clears the other by itself.
    async fn shape(&self, remote: &Remote<'_>, _: Option<&Diff>, body: &mut Body) -> Outcome {
        let properties = remote.properties();
        for (_, target, field) in TARGETS {
            match properties[target].text() {
                Some(value) if body.fields.contains_key("action") => body.set(field, value),
                Some(_) => {}
                None => drop(body.fields.remove(field)),
            }
        }
        Ok(())
    }
}
