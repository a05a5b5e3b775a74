//! Objects, and their older versions in a versioned container's archive.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{CONTAINER, OBJECT, Target, absorb, with_headers};
use crate::cloud::{Context, OWNER, Record};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const METADATA: &[&str] = &["x-object-meta-", "content-disposition", "content-encoding"];
/// Swift's timestamps count in hundred-thousandths of a second.
const TICKS: i64 = 100_000;

pub(super) fn route(context: &mut Context, request: &Request, target: &Target) -> Outcome {
    let container = target.container(context)?;
    let held = context.store.get(&OBJECT, &format!("{}/{}", container.id(), target.object));
    if request.method == "PUT" {
        return put(context, request, &container, &target.object, held.as_deref());
    }
    let held = held.ok_or_else(|| OBJECT.missing(&target.object))?;
    match request.method.as_str() {
        "GET" | "HEAD" => {
            let data = if request.method == "GET" {
                STANDARD.decode(held.text("_data")).unwrap_or_default()
            } else {
                Vec::new()
            };
            let reply = Reply::bytes(200, held.text("content_type"), data)
                .header("content-length", &held["bytes"].to_string());
            Ok(with_headers(
                reply.header("etag", held.text("hash")).header("x-timestamp", &timestamp(&held)),
                &held,
            ))
        }
        "POST" => {
            let mut object = held.select(|key| key != "headers");
            absorb(&mut object, request, METADATA);
            context.store.put(&OBJECT, object);
            Ok(Reply::empty(202))
        }
        "DELETE" => delete(context, &container, &held).map(|()| Reply::empty(204)),
        _ => Err(Refusal::new(405, "An object does not take this method.")),
    }
}

/// An object as its container lists it.
pub(super) fn entry(object: &Value) -> Value {
    object.select(|key| matches!(key, "name" | "hash" | "bytes" | "content_type" | "last_modified"))
}

fn put(
    context: &mut Context,
    request: &Request,
    container: &Value,
    name: &str,
    held: Option<&Value>,
) -> Outcome {
    let hash = hex::encode(Md5::digest(&request.body));
    let is_intact = request.header("etag").is_none_or(|etag| etag.trim_matches('"') == hash);
    require(is_intact, || Refusal::new(422, "The body does not match its ETag."))?;
    require(held.is_none() || request.header("if-none-match") != Some("*"), || {
        Refusal::new(412, "The object exists.")
    })?;
    let mut ticks = context.now.saturating_mul(TICKS / 1000);
    if let Some(held) = held {
        // Versions are named by their time, so no two may share one.
        ticks = ticks.max(held.number("_ticks").saturating_add(1));
        keep_version(context, container, held, "x-versions-location")?;
        keep_version(context, container, held, "x-history-location")?;
    }
    let mut object = json!({
        "hash": hash,
        "bytes": request.body.len(),
        "content_type": request.header("content-type").unwrap_or("application/octet-stream"),
        "last_modified": context.zoneless_time(),
        "_data": STANDARD.encode(&request.body),
        "_ticks": ticks,
    });
    absorb(&mut object, request, METADATA);
    place(context, container, name, object);
    Ok(Reply::empty(201).header("etag", &hash))
}

/// With `X-Versions-Location` a delete brings back the version before. With `X-History-Location` it keeps this one.
fn delete(context: &mut Context, container: &Value, object: &Value) -> Outcome<()> {
    keep_version(context, container, object, "x-history-location")?;
    context.store.remove(&OBJECT, object.id());
    if let Ok(Some(archive)) = archive(context, container, "x-versions-location") {
        let (prefix, versions) =
            (version_prefix(object), context.store.find(&OBJECT, "_container", archive.id()));
        let versions = versions.iter().filter(|version| version.text("name").starts_with(&prefix));
        if let Some(latest) = versions.max_by_key(|version| version.text("name")) {
            context.store.remove(&OBJECT, latest.id());
            place(context, container, object.text("name"), Value::clone(latest));
        }
    }
    Ok(())
}

fn keep_version(
    context: &mut Context,
    container: &Value,
    object: &Value,
    header: &str,
) -> Outcome<()> {
    if let Some(archive) = archive(context, container, header)? {
        // radosgw names a version to the microsecond.
        let finer = if context.options.radosgw { "7" } else { "" };
        let name = version_prefix(object) + &timestamp(object) + finer;
        place(context, &archive, &name, object.clone());
    }
    Ok(())
}

/// The container that one of this container's headers names.
fn archive(context: &Context, container: &Value, header: &str) -> Outcome<Option<Record>> {
    let find = |name| {
        let id =
            format!("{}/{}", container.text(OWNER), percent_decode_str(name).decode_utf8_lossy());
        context
            .store
            .get(&CONTAINER, &id)
            .ok_or_else(|| Refusal::new(412, "The container for versions does not exist."))
    };
    container["headers"].given(header).map(find).transpose()
}

fn place(context: &mut Context, container: &Value, name: &str, mut object: Value) {
    let id = format!("{}/{name}", container.id());
    object.merge(
        json!({"id": id, "name": name, OWNER: container[OWNER], "_container": container.id()}),
    );
    context.store.put(&OBJECT, object);
}

fn version_prefix(object: &Value) -> String {
    format!("{:03x}{}/", object.text("name").len(), object.text("name"))
}

fn timestamp(object: &Value) -> String {
    format!("{:010}.{:05}", object.number("_ticks") / TICKS, object.number("_ticks") % TICKS)
}
