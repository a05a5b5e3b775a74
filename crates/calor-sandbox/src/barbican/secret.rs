//! Secrets, and the containers that group them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{BARBICAN, by_url};
use crate::cloud::Context;
use crate::collection::{Field, RecordKind};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const TEXT: &str = "text/plain";
pub(super) const BINARY: &str = "application/octet-stream";
const SECRET_TYPES: &[&str] =
    &["symmetric", "public", "private", "certificate", "passphrase", "opaque"];

pub(super) static SECRET: RecordKind = RecordKind {
    fields: &[
        Field::text("name"),
        Field::choice("secret_type", SECRET_TYPES).or("opaque"),
        Field::text("algorithm"),
        Field::number("bit_length", 1, 32767),
        Field::text("mode"),
        Field::text("expiration"),
        Field::any("payload"),
        Field::choice("payload_content_type", &[TEXT, BINARY]),
        Field::choice("payload_content_encoding", &["base64"]),
    ],
    indexes: &["name"],
    create: create_secret,
    view: |context, view, _| by_url(context, &SECRET, view),
    ..RecordKind::of(&BARBICAN, "Secret", "secret", "secrets")
};

pub(super) static CONTAINER: RecordKind = RecordKind {
    fields: &[
        Field::text("name"),
        Field::choice("type", &["generic", "rsa", "certificate"]).required(),
        Field::list("secret_refs"),
        Field::list("consumers").computed(),
    ],
    indexes: &["name"],
    create: create_container,
    view: |context, view, container| {
        by_url(context, &CONTAINER, view);
        let entry = |it: &Value| json!({"name": it["name"], "secret_ref": context.link(&SECRET, secret_id(it))});
        view.set("secret_refs", container.list("secret_refs").iter().map(entry).collect::<Value>());
    },
    ..RecordKind::of(&BARBICAN, "SecretContainer", "container", "containers")
};

pub(super) fn payload(context: &Context, request: &Request, id: &str) -> Outcome {
    let secret = context.read(&SECRET, id)?;
    let content_type =
        secret["content_types"].given("default").ok_or_else(|| SECRET.missing(id))?;
    let is_acceptable =
        request.header("accept").is_none_or(|it| [content_type, BINARY, "*/*"].contains(&it));
    require(is_acceptable, || Refusal::new(406, format!("The payload is {content_type}.")))?;
    let bytes = BASE64_STANDARD.decode(secret.text("_payload")).unwrap_or_default();
    Ok(Reply::bytes(200, content_type, bytes))
}

fn create_secret(_: &mut Context, secret: &mut Value, _: &Value) -> Outcome<()> {
    let [payload, content_type, encoding] =
        ["payload", "payload_content_type", "payload_content_encoding"]
            .map(|key| secret.unset(key));
    let bytes = match (payload.as_str(), content_type.as_str(), encoding.is_null()) {
        (None, None, true) => return Ok(()),
        (Some(text), Some(TEXT), true) => Some(text.as_bytes().to_vec()),
        (Some(text), Some(BINARY), false) => {
            BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()
        }
        _ => None,
    };
    let bytes = bytes.filter(|bytes| !bytes.is_empty());
    let bytes = bytes
        .ok_or_else(|| Refusal::bad("The payload, its type and its encoding do not agree."))?;
    secret.merge(json!({"_payload": BASE64_STANDARD.encode(bytes), "content_types": {"default": content_type}}));
    Ok(())
}

fn create_container(context: &mut Context, container: &mut Value, _: &Value) -> Outcome<()> {
    let entries = container.list("secret_refs");
    let required: &[&str] = match container.text("type") {
        "rsa" => &["public_key", "private_key"],
        "certificate" => &["certificate"],
        _ => &[],
    };
    for name in required {
        require(entries.iter().any(|entry| entry["name"] == *name), || {
            Refusal::bad(format!("This type of container needs a '{name}'."))
        })?;
    }
    entries.iter().try_for_each(|entry| context.read(&SECRET, secret_id(entry)).map(drop))
}

fn secret_id(entry: &Value) -> &str {
    entry.text("secret_ref").rsplit('/').next().unwrap_or_default()
}
