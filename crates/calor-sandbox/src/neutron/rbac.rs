//! Sharing with chosen projects.

use serde_json::Value;

use super::subnet_pool::{ADDRESS_SCOPE, SUBNET_POOL};
use super::{NETWORK, NEUTRON, SECURITY_GROUP, invalid, qos};
use crate::cloud::Context;
use crate::collection::{Field, RecordKind, Removal};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

const EVERYONE: &str = "*";

pub(super) static RBAC_POLICY: RecordKind = RecordKind {
    path: "rbac-policies",
    fields: &[
        Field::text("object_type").required(),
        Field::text("object_id").required(),
        Field::choice("action", &["access_as_shared", "access_as_external"]).required(),
        Field::text("target_tenant").required().updatable(),
    ],
    indexes: &["object_id"],
    quota: Some("rbac_policy"),
    create: |context, policy, _| check(context, policy),
    update: |context, policy, _| check(context, policy),
    ..RecordKind::of(&NEUTRON, "RbacPolicy", "rbac_policy", "rbac_policies")
};

/// Whether the caller's project has a share in it, which is also what `shared` shows.
pub(super) fn is_shared(context: &Context, object: &Value) -> bool {
    object.flag("shared")
        || context.store.find(&RBAC_POLICY, "object_id", object.id()).iter().any(|policy| {
            policy["action"] == "access_as_shared"
                && [EVERYONE, &context.caller.project].contains(&policy.text("target_tenant"))
        })
}

/// An object's policies go with it.
pub(super) fn forget(context: &mut Context, object: &Value) -> Outcome<Removal> {
    context.store.remove_all(&RBAC_POLICY, "object_id", object.id());
    Ok(Removal::Now)
}

fn check(context: &Context, policy: &Value) -> Outcome<()> {
    let kind = match policy.text("object_type") {
        "network" => &NETWORK,
        "qos_policy" => &qos::POLICY,
        "security_group" => &SECURITY_GROUP,
        "address_scope" => &ADDRESS_SCOPE,
        "subnetpool" => &SUBNET_POOL,
        other => return Err(invalid(format!("A {other} cannot be shared."))),
    };
    let object = context.draft(kind, policy.text("object_id"))?;
    if policy["target_tenant"] == EVERYONE {
        context.require_admin()?;
    }
    let is_taken = context.store.find(&RBAC_POLICY, "object_id", object.id()).iter().any(|other| {
        other.id() != policy.id()
            && ["action", "target_tenant"].iter().all(|key| other[key] == policy[key])
    });
    require(!is_taken, || Refusal::conflict("DuplicateRbacPolicy", "There is such a policy."))
}
