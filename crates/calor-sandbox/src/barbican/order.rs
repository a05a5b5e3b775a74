//! Orders for keys. What they generate is random bytes, and a pair's two halves are unrelated.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::secret::BINARY;
use super::{BARBICAN, CONTAINER, SECRET, by_url};
use crate::cloud::{Context, OWNER, Record};
use crate::collection::{self, Field, RecordKind};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

pub(super) static ORDER: RecordKind = RecordKind {
    fields: &[
        Field::choice("type", &["key", "asymmetric"]).required(),
        Field::any("meta").required(),
    ],
    statuses: (202, 204),
    create: |context, order, _| {
        let bits = order["meta"].number("bit_length");
        let is_sound = order["meta"].given("algorithm").is_some() && (8..32768).contains(&bits);
        require(is_sound && bits % 8 == 0, || {
            Refusal::bad("An order needs an algorithm, and a bit length of whole bytes.")
        })?;
        order.set("status", "PENDING");
        context.schedule(order, context.options.volume_time);
        Ok(())
    },
    view: |context, view, order| {
        by_url(context, &ORDER, view);
        for (kind, key, field) in
            [(&SECRET, "_secret", "secret_ref"), (&CONTAINER, "_container", "container_ref")]
        {
            order.given(key).inspect(|id| view.set(field, context.link(kind, id)));
        }
    },
    advance: |context, order| {
        let outcome = context.acting_for(order.text(OWNER), |context| fill(context, &order));
        let fields = outcome.unwrap_or_else(|refusal| {
            json!({"status": "ERROR", "error_status_code": refusal.status, "error_reason": refusal.message})
        });
        context.amend(&ORDER, order.id(), fields);
    },
    ..RecordKind::of(&BARBICAN, "Order", "order", "orders")
};

/// Generates what was ordered, and returns the order's new fields.
fn fill(context: &mut Context, order: &Value) -> Outcome<Value> {
    let meta = &order["meta"];
    if order["type"] == "key" {
        let key = generate(context, meta, "symmetric")?;
        return Ok(json!({"status": "ACTIVE", "_secret": key.id()}));
    }
    let mut entries = Vec::new();
    let halves = [("public_key", "public"), ("private_key", "private")];
    let passphrase = meta.given("passphrase").map(|_| ("private_key_passphrase", "passphrase"));
    for (name, secret_type) in halves.into_iter().chain(passphrase) {
        entries
            .push(json!({"name": name, "secret_ref": generate(context, meta, secret_type)?.id()}));
    }
    let wanted = json!({"name": meta["name"], "type": "rsa", "secret_refs": entries});
    Ok(
        json!({"status": "ACTIVE", "_container": collection::create(context, &CONTAINER, &wanted)?.id()}),
    )
}

fn generate(context: &mut Context, meta: &Value, secret_type: &str) -> Outcome<Record> {
    let key = context.secret(usize::try_from(meta.number("bit_length") / 8).unwrap_or_default());
    let payload = match secret_type {
        "symmetric" => key,
        "passphrase" => meta.text("passphrase").to_owned(),
        half => {
            format!("-----BEGIN {0} KEY-----\n{key}\n-----END {0} KEY-----\n", half.to_uppercase())
        }
    };
    let mut secret =
        meta.select(|key| ["name", "algorithm", "bit_length", "mode", "expiration"].contains(&key));
    secret.merge(json!({
        "secret_type": secret_type,
        "payload": BASE64_STANDARD.encode(payload),
        "payload_content_type": BINARY,
        "payload_content_encoding": "base64",
    }));
    collection::create(context, &SECRET, &secret)
}
