//! Layer 7 policies and their rules.

use serde_json::Value;

use super::{
    ADMIN_STATE, BALANCER, DESCRIPTION, LISTENER, NAME, OCTAVIA, PART_INDEXES, POOL, TAGS,
    begin_create, begin_delete, begin_update, finish, ids, require_own_pool,
};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

const LAST: i64 = i32::MAX as i64;

pub(super) static POLICY: RecordKind = RecordKind {
    path: "lbaas/l7policies",
    fields: &[
        NAME,
        DESCRIPTION,
        ADMIN_STATE,
        TAGS,
        Field::reference("listener_id", &LISTENER, OnDelete::Ignore).required(),
        Field::choice("action", &["REJECT", "REDIRECT_TO_POOL", "REDIRECT_TO_URL"])
            .required()
            .updatable(),
        Field::reference("redirect_pool_id", &POOL, OnDelete::Ignore).updatable(),
        Field::text("redirect_url").updatable(),
        Field::number("position", 1, LAST).or_number(LAST).updatable(),
    ],
    indexes: PART_INDEXES,
    create: |context, policy, _| {
        let listener = context.read(&LISTENER, policy.text("listener_id"))?;
        begin_create(context, policy, listener.text(BALANCER))?;
        keep_own_target(context, policy)
    },
    update: |context, policy, before| {
        begin_update(context, policy, before)?;
        keep_own_target(context, policy)
    },
    delete: |context, policy| begin_delete(context, &POLICY, policy),
    view: |context, view, policy| {
        view.set("rules", ids(context, &RULE, "l7policy_id", policy.id()));
        let mut all = context.store.find(&POLICY, "listener_id", policy.text("listener_id"));
        all.sort_by_key(|other| other.number("position"));
        view.set("position", all.iter().take_while(|other| other.id() != policy.id()).count() + 1);
    },
    advance: |context, policy| finish(context, &POLICY, &policy),
    ..RecordKind::of(&OCTAVIA, "L7Policy", "l7policy", "l7policies")
};

pub(super) static RULE: RecordKind = RecordKind {
    path: "lbaas/l7policies/{l7policy_id}/rules",
    fields: &[
        ADMIN_STATE,
        TAGS,
        Field::reference("l7policy_id", &POLICY, OnDelete::Ignore).required(),
        Field::choice("type", &["HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"])
            .required()
            .updatable(),
        Field::choice(
            "compare_type",
            &["REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"],
        )
        .required()
        .updatable(),
        Field::text("key").updatable(),
        Field::text("value").required().updatable(),
        Field::flag("invert", false).updatable(),
    ],
    indexes: PART_INDEXES,
    create: |context, rule, _| {
        let policy = context.read(&POLICY, rule.text("l7policy_id"))?;
        begin_create(context, rule, policy.text(BALANCER))
    },
    update: begin_update,
    delete: |context, rule| begin_delete(context, &RULE, rule),
    view: |_, view, _| drop(view.unset("l7policy_id")),
    advance: |context, rule| finish(context, &RULE, &rule),
    ..RecordKind::of(&OCTAVIA, "L7Rule", "rule", "rules")
};

/// Requires the target that the action needs, and clears the other.
fn keep_own_target(context: &Context, policy: &mut Value) -> Outcome<()> {
    for (action, target) in
        [("REDIRECT_TO_POOL", "redirect_pool_id"), ("REDIRECT_TO_URL", "redirect_url")]
    {
        if policy["action"] == action {
            require(policy.given(target).is_some(), || {
                Refusal::bad(format!("{action} needs '{target}'."))
            })?;
        } else {
            policy.set(target, Value::Null);
        }
    }
    require_own_pool(context, policy, "redirect_pool_id")
}
