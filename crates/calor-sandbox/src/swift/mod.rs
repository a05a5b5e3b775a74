//! Swift, the object store. Its state travels in headers, so it has routes of its own.

mod headers;
mod listing;
mod object;
mod temporary_url;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::cloud::{Context, OWNER, Record};
use crate::collection::RecordKind;
use crate::json::Json;
use crate::service::Service;
use crate::wire::{Outcome, Refusal, Reply, Request, STOCK_SENTENCE, require};

pub(crate) static SWIFT: Service = Service {
    name: "swift",
    types: &["object-store"],
    prefix: "object-store",
    version: "v1",
    endpoint: "/v1/AUTH_%(project_id)s",
    version_id: "v1.0",
    kinds: &[&ACCOUNT, &CONTAINER, &OBJECT],
    open,
    route,
    refuse,
    no_route: || refuse(&Refusal::no_route()),
    page_size: 10_000,
    ..Service::PLAIN
};

static ACCOUNT: RecordKind = RecordKind::internal(&SWIFT, "Account");
static CONTAINER: RecordKind =
    RecordKind { path: "", ..RecordKind::of(&SWIFT, "Container", "container", "containers") };
static OBJECT: RecordKind = RecordKind {
    path: "",
    indexes: &["_container"],
    ..RecordKind::of(&SWIFT, "Object", "object", "objects")
};

/// What a path names. The container and object are empty where it stops short of them.
struct Target {
    project: String,
    container: String,
    object: String,
    /// The whole path from the version on.
    path: String,
}

impl Target {
    fn of(request: &Request) -> Outcome<Self> {
        let decoded = percent_decode_str(&request.path).decode_utf8_lossy();
        let path = decoded.strip_prefix("/object-store").unwrap_or_default();
        let mut parts =
            path.strip_prefix("/v1/AUTH_").ok_or_else(Refusal::no_route)?.splitn(3, '/');
        let [project, container, object] =
            [(); 3].map(|()| parts.next().unwrap_or_default().to_owned());
        require(container.len() <= 256 && object.len() <= 1024, || {
            Refusal::bad("The name is too long.")
        })?;
        Ok(Self { project, container, object, path: path.into() })
    }

    fn container_id(&self) -> String {
        format!("{}/{}", self.project, self.container)
    }

    fn container(&self, context: &Context) -> Outcome<Record> {
        context
            .store
            .get(&CONTAINER, &self.container_id())
            .ok_or_else(|| CONTAINER.missing(&self.container))
    }
}

/// Swift's 404 is one page, whatever is missing.
fn refuse(refusal: &Refusal) -> Reply {
    if refusal.status != 404 {
        return Reply::html(refusal.status, &refusal.message);
    }
    let page = format!("<html><h1>Not Found</h1><p>{STOCK_SENTENCE}</p></html>");
    Reply::bytes(404, "text/html; charset=UTF-8", page)
}

fn open(context: &mut Context, request: &Request, segments: &[&str]) -> Option<Outcome> {
    if segments == ["info"] {
        let temporary_urls = json!({"methods": ["GET", "HEAD", "PUT", "POST", "DELETE"], "allowed_digests": ["sha1", "sha256", "sha512"]});
        return Some(Ok(Reply::ok(
            &json!({"swift": {}, "tempurl": temporary_urls, "versioned_writes": {}}),
        )));
    }
    request.parameter("temp_url_sig").map(|_| {
        let target = Target::of(request)?;
        temporary_url::check(context, request, &target).map_err(|refusal| {
            if context.options.radosgw { Refusal::forbidden("AccessDenied") } else { refusal }
        })?;
        object::route(context, request, &target)
    })
}

fn route(context: &mut Context, request: &Request, _: &[&str]) -> Outcome {
    let target = Target::of(request)?;
    let is_operator =
        context.caller.token.list("roles").iter().any(|role| role["name"] == "member");
    require(is_operator && target.project == context.caller.project, || {
        Refusal::forbidden("Only the project's members use its account.")
    })?;
    headers::check(context, request)?;
    match (target.container.as_str(), target.object.as_str()) {
        ("", "") => account(context, request, &target.project),
        (_, "") => container(context, request, &target),
        _ => object::route(context, request, &target),
    }
}

fn account(context: &mut Context, request: &Request, project: &str) -> Outcome {
    let mut account = context
        .store
        .get(&ACCOUNT, project)
        .map_or_else(|| json!({"id": project}), |held| Value::clone(&held));
    match request.method.as_str() {
        "POST" => {
            absorb(&mut account, request, &["x-account-meta-"]);
            context.store.put(&ACCOUNT, account);
            Ok(Reply::empty(204))
        }
        "GET" | "HEAD" => {
            let summarise = |container: &Record| {
                let objects = context.store.find(&OBJECT, "_container", container.id());
                json!({"name": container["name"], "count": objects.len(), "bytes": bytes(&objects)})
            };
            let containers: Vec<_> =
                context.store.find(&CONTAINER, OWNER, project).iter().map(summarise).collect();
            let (objects, count) = (context.store.find(&OBJECT, OWNER, project), containers.len());
            let reply = listing::list(context, request, containers)?
                .header("x-account-container-count", &count.to_string());
            Ok(with_headers(with_usage(reply, "account", &objects), &account))
        }
        _ => Err(Refusal::new(405, "An account takes GET, HEAD and POST.")),
    }
}

fn container(context: &mut Context, request: &Request, target: &Target) -> Outcome {
    let (id, held) = (target.container_id(), target.container(context));
    let can_version = context.options.versioning.unwrap_or(!context.options.radosgw);
    require(can_version || request.header("x-versions-location").is_none(), || {
        Refusal::new(412, "Versioned Writes is disabled")
    })?;
    let (status, mut container) = match (request.method.as_str(), held) {
        ("PUT", Err(_)) => {
            (201, json!({"id": id, OWNER: target.project, "name": target.container}))
        }
        ("PUT", Ok(held)) => (202, Value::clone(&held)),
        (_, Err(missing)) => return Err(missing),
        ("POST", Ok(held)) => (204, Value::clone(&held)),
        ("DELETE", Ok(_)) => {
            require(context.store.matches(&OBJECT, "_container", &id).is_empty(), || {
                Refusal::new(409, "The container is not empty.")
            })?;
            context.store.remove(&CONTAINER, &id);
            return Ok(Reply::empty(204));
        }
        ("GET" | "HEAD", Ok(held)) => {
            let objects = context.store.find(&OBJECT, "_container", &id);
            let reply = listing::list(
                context,
                request,
                objects.iter().map(|held| object::entry(held)).collect(),
            )?;
            return Ok(with_headers(with_usage(reply, "container", &objects), &held));
        }
        _ => return Err(Refusal::new(405, "A container does not take this method.")),
    };
    absorb(&mut container, request, &["x-container-", "x-versions-location", "x-history-location"]);
    context.store.put(&CONTAINER, container);
    Ok(Reply::empty(status))
}

/// Keeps the request's headers that start with one of `prefixes`. An empty or `X-Remove-` header drops one.
fn absorb(record: &mut Value, request: &Request, prefixes: &[&str]) {
    let mut headers = record.unset("headers");
    for name in request.headers.keys().map(|name| name.as_str()) {
        let (name, value) = match name.strip_prefix("x-remove-") {
            Some(rest) => (format!("x-{rest}"), ""),
            None => (name.into(), request.header(name).unwrap_or_default()),
        };
        if value.is_empty() {
            headers.unset(&name);
        } else if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            headers.set(&name, value);
        }
    }
    record.set("headers", headers);
}

fn with_headers(reply: Reply, record: &Value) -> Reply {
    record["headers"]
        .entries()
        .fold(reply, |reply, (name, value)| reply.header(name, value.as_str().unwrap_or_default()))
}

fn with_usage(reply: Reply, level: &str, objects: &[Record]) -> Reply {
    let reply = reply.header(&format!("x-{level}-object-count"), &objects.len().to_string());
    reply.header(&format!("x-{level}-bytes-used"), &bytes(objects).to_string())
}

fn bytes(objects: &[Record]) -> i64 {
    objects.iter().map(|object| object.number("bytes")).sum()
}
