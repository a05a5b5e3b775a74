//! Acting for a user without the password: application credentials and trusts.

use serde_json::Value;

use super::KEYSTONE;
use super::directory::{self, PROJECT, USER};
use crate::cloud::{Context, DUE};
use crate::collection::{self, Field, OnDelete, RecordKind, Scope};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(super) static APPLICATION_CREDENTIAL: RecordKind = RecordKind {
    path: "users/{user_id}/application_credentials",
    scope: Scope::User,
    fields: &[
        Field::reference("user_id", &USER, OnDelete::Cascade),
        Field::text("name").required(),
        Field::text("description"),
        Field::text("secret"),
        Field::text("expires_at"),
        Field::list("roles"),
        Field::flag("unrestricted", false),
        Field::list("access_rules"),
    ],
    create: complete_credential,
    view: |_, view, _| drop(view.unset("secret")),
    advance: |context, credential| context.store.remove(&APPLICATION_CREDENTIAL, credential.id()),
    ..RecordKind::of(
        &KEYSTONE,
        "ApplicationCredential",
        "application_credential",
        "application_credentials",
    )
};

pub(super) static TRUST: RecordKind = RecordKind {
    path: "OS-TRUST/trusts",
    scope: Scope::Shared(|context, trust| {
        ["trustor_user_id", "trustee_user_id"]
            .iter()
            .any(|party| trust[party] == context.caller.user)
    }),
    fields: &[
        Field::reference("trustor_user_id", &USER, OnDelete::Cascade).required(),
        Field::text("trustee_user_id").required(),
        Field::reference("project_id", &PROJECT, OnDelete::Cascade).required(),
        Field::flag("impersonation", false).required(),
        Field::flag("allow_redelegation", false),
        Field::reference("redelegated_trust_id", &TRUST, OnDelete::Cascade),
        Field::text("expires_at"),
        Field::list("roles"),
    ],
    create: complete_trust,
    advance: |context, trust| context.store.remove(&TRUST, trust.id()),
    ..RecordKind::of(&KEYSTONE, "Trust", "trust", "trusts")
};

/// Creates an application credential. Only this reply shows its secret.
pub(super) fn create_credential(context: &mut Context, request: &Request, user: &str) -> Outcome {
    require(user == context.caller.user, || {
        Refusal::forbidden("Users make their own application credentials.")
    })?;
    let mut body = request.envelope(APPLICATION_CREDENTIAL.singular)?;
    body.set("user_id", user);
    let credential = collection::create(context, &APPLICATION_CREDENTIAL, &body)?;
    Ok(Reply::json(
        201,
        &wrap(APPLICATION_CREDENTIAL.singular, credential.select(|key| !key.starts_with('_'))),
    ))
}

fn complete_credential(context: &mut Context, credential: &mut Value, _: &Value) -> Outcome<()> {
    let is_restricted = context.caller.token["application_credential"].flag("restricted");
    require(!is_restricted, || {
        Refusal::forbidden("A restricted application credential cannot make another.")
    })?;
    require(!context.caller.project.is_empty(), || {
        Refusal::bad("The token has no project to delegate.")
    })?;
    require(credential.list("access_rules").is_empty(), || {
        Refusal::bad("The sandbox has no access rules.")
    })?;
    let siblings = context.store.find(&APPLICATION_CREDENTIAL, "user_id", &context.caller.user);
    let is_taken = siblings.iter().any(|other| other["name"] == credential["name"]);
    require(!is_taken, || {
        Refusal::new(409, "The user already has an application credential of that name.")
    })?;
    if credential.given("secret").is_none() {
        credential.set("secret", context.secret(64));
    }
    if credential.list("roles").is_empty() {
        credential.set("roles", context.caller.token["roles"].clone());
    }
    credential.set("project_id", context.caller.project.clone());
    delegate(context, credential)
}

fn complete_trust(context: &mut Context, trust: &mut Value, _: &Value) -> Outcome<()> {
    let token = &context.caller.token;
    let parent = token.given("_trust").and_then(|id| context.store.get(&TRUST, id));
    let is_delegated = token.get("application_credential").is_some() || !may_delegate(context);
    require(!is_delegated, || {
        Refusal::forbidden("An application credential or a trust cannot create a trust.")
    })?;
    require(trust["trustor_user_id"] == context.caller.user, || {
        Refusal::forbidden("Only the trustor creates a trust.")
    })?;
    if let Some(parent) = parent {
        trust.set("redelegated_trust_id", parent.id());
    }
    let trustee = trust.text("trustee_user_id");
    require(context.store.get(&USER, trustee).is_some(), || USER.missing(trustee))?;
    require(!trust.list("roles").is_empty(), || {
        Refusal::forbidden("A trust for a project needs a role.")
    })?;
    delegate(context, trust)
}

/// Whether the caller's token may have another trust made from it.
pub(crate) fn may_delegate(context: &Context) -> bool {
    let trust = context.caller.token.given("_trust").and_then(|id| context.store.get(&TRUST, id));
    trust.is_none_or(|trust| trust.flag("allow_redelegation"))
}

/// Resolves a delegation's roles among the caller's own, and has it end when it expires.
fn delegate(context: &Context, record: &mut Value) -> Outcome<()> {
    let held = directory::roles_of(context, &context.caller.user, record.text("project_id"));
    let resolve = |wanted: &Value| {
        let found =
            held.iter().find(|role| role["id"] == wanted["id"] || role["name"] == wanted["name"]);
        found.cloned().ok_or_else(|| {
            Refusal::new(404, format!("The user has no role {wanted} in the project."))
        })
    };
    let roles = record.list("roles").iter().map(resolve).collect::<Outcome<_>>()?;
    record.set("roles", directory::with_implied(context, roles));
    if let Some(expiry) = record.given("expires_at") {
        let parsed = expiry.parse::<jiff::Timestamp>().or_else(|_| format!("{expiry}Z").parse());
        let due = parsed.ok().map(jiff::Timestamp::as_millisecond).filter(|due| *due > context.now);
        record.set(
            DUE,
            due.ok_or_else(|| Refusal::bad("'expires_at' must be a time in the future."))?,
        );
    }
    Ok(())
}
