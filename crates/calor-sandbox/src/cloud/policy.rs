//! What the services' default policies keep from a user who is not a member of the project.

use super::Context;
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Request, require};

pub(super) fn check(context: &Context, request: &Request, segments: &[&str]) -> Outcome<()> {
    let is_member = context.caller.token.list("roles").iter().any(|role| role["name"] == "member");
    let is_allowed = match (context.service.name, segments) {
        _ if is_member || context.caller.is_admin || request.method.is_safe() => true,
        // These have rules of their own.
        ("keystone" | "swift", _) => true,
        // Its new policies refuse members too, so clouds keep the old ones, which take any role.
        ("aodh", _) => true,
        // A key pair is the user's, not the project's.
        ("nova", ["os-keypairs", ..]) => true,
        _ => false,
    };
    require(is_allowed, || {
        let class =
            if context.service.name == "neutron" { "PolicyNotAuthorized" } else { "forbidden" };
        Refusal::forbidden("Policy lets a reader change nothing.").class(class)
    })
}
