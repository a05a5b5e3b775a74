use async_trait::async_trait;
use calor_core::{Relations, Release};
use calor_model::{Map, Value};
use calor_openstack::{Collection, Search, Service};
use serde_json::Value as Json;

use crate::cloud::{Checks, Definition, Need, Outcome, Text, claims, having};
use crate::rest::{Hooks, Key, Remote, Rest};

const POLICIES: Collection = Collection {
    search: Search::Id,
    ..Collection::new(Service::Network, "rbac-policies", "rbac_policy", "rbac_policies")
};

pub(super) const RBAC_POLICY: Definition = Definition {
    needs: &[Need::extension("rbac-policies")],
    validate,
    relations,
    ..Definition::new(
        "OS::Neutron::RBACPolicy",
        &Rest::keyed(POLICIES, Key::unique(&["object_id", "action", "target_tenant"])),
    )
};

fn validate(checks: &mut Checks<'_>) {
    let is_other = checks.value["object_type"].text().is_some_and(|kind| kind != "network");
    if is_other && checks.value["action"].str() == "access_as_external" {
        checks.error("action", "only a network can be external");
    }
}

fn relations(properties: &Value) -> Relations {
    let what = format!("`{}` for project", properties["action"].str());
    let grant = claims::on(&what, &properties["target_tenant"], &Release::Delete);
    claims::holding(claims::within(&properties["object_id"], grant))
}

/// Neutron shows a policy's effect in its object's own flags, which is no drift if the stack made it.
pub(super) async fn ignore_policy_sharing(remote: &Remote<'_>, differences: &mut Map) -> Outcome {
    for (property, action) in
        [("shared", "access_as_shared"), ("router_external", "access_as_external")]
    {
        if differences.get(property).and_then(Value::as_bool) == Some(true)
            && remote.session.has_extension("rbac-policies").await?
        {
            let policies = having(remote.session, &POLICIES, &[("object_id", remote.id())]).await?;
            let is_ours = |policy: &Json| {
                policy["action"] == action && remote.job.peer(policy["id"].str()).is_some()
            };
            if policies.iter().any(is_ours) {
                differences.shift_remove(property);
            }
        }
    }
    Ok(())
}

/// The hooks of a type that has nothing special but a `shared` flag.
pub(super) struct Shareable;

#[async_trait]
impl Hooks for Shareable {
    async fn differences(&self, remote: &Remote<'_>, _: &Json, differences: &mut Map) -> Outcome {
        ignore_policy_sharing(remote, differences).await
    }
}
