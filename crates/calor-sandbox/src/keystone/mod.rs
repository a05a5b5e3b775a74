//! Keystone, the identity service.

mod assignment;
mod catalog;
mod delegation;
mod directory;
mod factors;
mod provider;
mod token;

use serde_json::json;

pub(crate) use self::assignment::assign;
pub(crate) use self::catalog::REGIONS;
pub(crate) use self::delegation::may_delegate;
use self::delegation::{APPLICATION_CREDENTIAL, TRUST};
pub(crate) use self::directory::{DOMAIN, PROJECT, ROLE, USER, caller_of};
pub use self::factors::passcode;
pub(crate) use self::token::{authenticate, revoke};
use crate::cloud::Context;
use crate::collection::{self, quota};
use crate::json::{Json, wrap};
use crate::service::{Paging, Service};
use crate::wire::{Outcome, Reply, Request};

pub(crate) static KEYSTONE: Service = Service {
    name: "keystone",
    types: &["identity"],
    prefix: "identity",
    version: "v3",
    endpoint: "/v3",
    version_id: "v3.14",
    no_route: || Reply::html(404, "Keystone has no such URL."),
    kinds: &[
        &DOMAIN,
        &PROJECT,
        &USER,
        &ROLE,
        &directory::GROUP,
        &assignment::ASSIGNMENT,
        &assignment::MEMBERSHIP,
        &catalog::REGIONS,
        &catalog::SERVICE,
        &catalog::ENDPOINT,
        &token::TOKEN,
        &factors::CREDENTIAL,
        &factors::RECEIPT,
        &provider::PASS,
        &APPLICATION_CREDENTIAL,
        &TRUST,
        &quota::QUOTA,
    ],
    open,
    route,
    stamp: |_, record| record.set("id", record.id().replace('-', "")),
    update_method: "PATCH",
    paging: Paging::LinksObject,
    page_size: usize::MAX,
    ..Service::PLAIN
};

fn open(context: &mut Context, request: &Request, segments: &[&str]) -> Option<Outcome> {
    let version = |context: &Context| {
        let mut version = KEYSTONE.describe(context);
        version.set("status", "stable");
        version
    };
    match (request.method.as_str(), segments) {
        ("GET", []) => {
            Some(Ok(Reply::json(300, &json!({"versions": {"values": [version(context)]}}))))
        }
        ("GET", ["v3"]) => Some(Ok(Reply::ok(&wrap("version", version(context))))),
        ("POST", ["v3", "auth", "tokens"]) => Some(token::issue(context, request)),
        (
            "GET" | "POST",
            ["v3", "OS-FEDERATION", "identity_providers", name, "protocols", protocol, "auth"],
        ) => Some(token::federate(context, request, [name, protocol])),
        (_, ["oidc", rest @ ..]) => Some(provider::route(context, request, rest)),
        _ => None,
    }
}

fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    match (request.method.as_str(), segments) {
        (_, ["auth", "tokens"]) => token::inspect(context, request),
        ("GET", ["auth", "catalog"]) => {
            Ok(Reply::ok(&wrap("catalog", catalog::catalog(context, &context.caller.project))))
        }
        ("GET", ["auth", "projects"]) => Ok(directory::projects_of(context, &context.caller.user)),
        ("GET", ["users", user, "projects"]) => {
            context.read(&USER, user).map(|_| directory::projects_of(context, user))
        }
        (
            _,
            [
                scope @ ("projects" | "domains"),
                target,
                actors @ ("users" | "groups"),
                actor,
                "roles",
                rest @ ..,
            ],
        ) => assignment::route(context, request, [scope, target], [actors, actor], rest),
        ("GET", ["role_assignments"]) => assignment::list(context, request),
        ("GET", ["users", user, "groups"]) => assignment::groups(context, user),
        (_, ["groups", group, "users", user]) => {
            assignment::membership(context, request, group, user)
        }
        (_, ["regions" | "endpoints", ..]) => {
            catalog::own_region(context);
            collection::route(context, request, segments)
        }
        ("POST", ["users", user, "application_credentials"]) => {
            delegation::create_credential(context, request, user)
        }
        ("GET", ["domains" | "projects" | "users" | "roles" | "groups" | "services"])
        | ("POST", ["projects" | "users"]) => {
            context.require_admin()?;
            collection::route(context, request, segments)
        }
        _ => collection::route(context, request, segments),
    }
}
