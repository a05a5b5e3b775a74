//! From a request's path to its service: version documents, tokens, microversions and error bodies.

use axum::http::Method;
use percent_encoding::percent_decode_str;
use serde_json::json;
use uuid::Uuid;

use super::Context;
use crate::json::wrap;
use crate::service::refuse_with_title;
use crate::wire::{Outcome, Refusal, Reply, Request, require};
use crate::{Fault, SERVICES, keystone};

const LONGEST_TARGET: usize = 8192;

/// Answers a request. A refused one changes nothing.
pub(super) fn dispatch(context: &mut Context, request: &Request) -> Reply {
    if request.target_length > LONGEST_TARGET {
        return Reply::html(414, "The URL is too long.");
    }
    let decoded: Vec<_> =
        request.path.split('/').map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
    let segments: Vec<&str> =
        decoded.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).collect();
    let found = segments.split_first().and_then(|(prefix, rest)| {
        SERVICES.iter().find(|service| service.prefix == *prefix).map(|service| (*service, rest))
    });
    let Some((service, segments)) = found else {
        return Reply::html(404, "No service lives here. Keystone is at /identity/v3.");
    };
    context.service = service;
    context.caller.is_admin = false;
    if context.fault == Some(Fault::ExpiredToken) {
        keystone::revoke(context, request.header("x-auth-token").unwrap_or_default());
    }
    let savepoint = context.store.savepoint();
    let reply = answer(context, request, segments).unwrap_or_else(|refusal| {
        context.store.roll_back(savepoint);
        match refusal.status {
            401 => refuse_with_title(&refusal).header(
                "www-authenticate",
                &format!("Keystone uri=\"{}\"", context.site.auth_url()),
            ),
            _ if refusal.is_no_route() => (service.no_route)(),
            _ => (service.refuse)(&refusal),
        }
    });
    match &service.microversions {
        Some(microversions) if microversions.offered(context).contains(&context.minor) => {
            microversions.announce(context.minor, reply)
        }
        _ => reply,
    }
}

/// Puts the request's id where its service does. What lies before the services gives none.
pub(super) fn identify(request: &Request, reply: Reply, id: Uuid) -> Reply {
    let prefix = request.path.split('/').find(|part| !part.is_empty());
    let Some(service) = SERVICES.iter().find(|service| Some(service.prefix) == prefix) else {
        return reply;
    };
    let (id, older_header) = match service.prefix {
        "database" => return reply,
        // Manila gives ids only behind its router.
        "share" if *reply.0.body() == (service.no_route)().0.into_body() => return reply,
        "object-store" => (format!("tx{}", id.simple()), Some("x-trans-id")),
        "compute" | "volume" | "share" => (format!("req-{id}"), Some("x-compute-request-id")),
        _ => (format!("req-{id}"), None),
    };
    let headers = older_header.into_iter().chain(["x-openstack-request-id"]);
    headers.fold(reply, |reply, name| reply.header(name, &id))
}

fn answer(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    let service = context.service;
    require(context.fault != Some(Fault::InternalError), || {
        Refusal::new(500, "The sandbox injected this failure.")
    })?;
    if let Some(outcome) = (service.open)(context, request, segments) {
        return outcome;
    }
    let Some((version, mut rest)) = segments.split_first() else {
        return Ok(Reply::ok(&json!({"versions": [service.describe(context)]})));
    };
    require(*version == service.version, Refusal::no_route)?;
    if rest.is_empty() && request.method == Method::GET {
        return Ok(Reply::ok(&wrap("version", service.describe(context))));
    }
    context.caller = keystone::authenticate(context, request)?;
    let needs_project = !service.types.contains(&"identity");
    require(!needs_project || !context.caller.project.is_empty(), Refusal::unauthorized)?;
    if let Some(microversions) = &service.microversions {
        context.minor = microversions.negotiate(context, request)?;
    }
    if let Some((project, tail)) = rest.split_first().filter(|(first, _)| is_project_id(first)) {
        require(*project == context.caller.project, || {
            Refusal::bad("The URL's project is not the token's.")
        })?;
        rest = tail;
    }
    super::policy::check(context, request, rest)?;
    (service.route)(context, request, rest)
}

fn is_project_id(segment: &str) -> bool {
    segment.len() == 32 && segment.bytes().all(|byte| byte.is_ascii_hexdigit())
}
