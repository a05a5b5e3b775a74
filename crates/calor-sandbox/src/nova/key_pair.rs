//! Key pairs. They belong to a user, and go by name.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::{NOVA, hide_newer};
use crate::cloud::{Context, OWNER};
use crate::collection::{self, Field, RecordKind, Scope};
use crate::json::{Json, wrap};
use crate::wire::{Outcome, Refusal, Reply, Request, require};

pub(crate) static KEY_PAIR: RecordKind = RecordKind {
    path: "",
    scope: Scope::User,
    fields: &[
        Field::text("name").required(),
        Field::any("public_key"),
        Field::choice("type", &["ssh"]).or("ssh").since(2),
    ],
    quota: Some("key_pairs"),
    create,
    view: |context, view, pair| {
        view.set("id", pair.text("name"));
        hide_newer(context, view, &[("type", 2), ("id", u16::MAX)]);
    },
    ..RecordKind::of(&NOVA, "Keypair", "keypair", "keypairs")
};

/// The id of a user's key pair.
pub(super) fn id(user: &str, name: &str) -> String {
    format!("{user}/{name}")
}

pub(super) fn route(context: &mut Context, request: &Request, rest: &[&str]) -> Outcome {
    let mut given =
        if request.method == "POST" { request.envelope("keypair")? } else { Value::Null };
    let named = given.unset("user_id");
    if let Some(user) =
        named.as_str().or(request.parameter("user_id")).filter(|user| *user != context.caller.user)
    {
        context.require_admin()?;
        context.caller.user = user.into();
    }
    let is_modern = context.minor >= 2;
    let find = |context: &Context, name| {
        context.read(&KEY_PAIR, &id(&context.caller.user, name)).map_err(|_| KEY_PAIR.missing(name))
    };
    match (request.method.as_str(), rest) {
        ("GET", []) => {
            let pairs = context.store.find(&KEY_PAIR, OWNER, &context.caller.user);
            let brief = |pair: &Value| {
                KEY_PAIR.show(context, pair).select(|key| key != "user_id" && key != "created_at")
            };
            Ok(Reply::list("keypairs", pairs.iter().map(|pair| wrap("keypair", brief(pair)))))
        }
        ("POST", []) => {
            let mut generated = Value::Null;
            if given["public_key"].is_null() {
                require(context.minor < 92, || {
                    Refusal::bad("The attribute 'public_key' is required.")
                })?;
                let (public, private) = generate(context)?;
                given.set("public_key", public);
                generated.set("private_key", private);
            }
            let pair = collection::create(context, &KEY_PAIR, &given)?;
            let mut view = KEY_PAIR.show(context, &pair);
            view.merge(generated);
            Ok(Reply::json(if is_modern { 201 } else { 200 }, &wrap("keypair", view)))
        }
        ("GET", [name]) => Ok(collection::reply(context, &KEY_PAIR, 200, &*find(context, name)?)),
        ("DELETE", [name]) => {
            let pair = find(context, name)?;
            context.store.remove(&KEY_PAIR, pair.id());
            Ok(Reply::empty(if is_modern { 204 } else { 202 }))
        }
        _ => Err(Refusal::no_route()),
    }
}

/// A new Ed25519 key in OpenSSH's formats: the public line, and the private file. It follows from the seed,
/// so it guards nothing.
pub(crate) fn generate(context: &mut Context) -> Outcome<(String, String)> {
    let mut seed = [0; 32];
    context.random().fill(&mut seed);
    let pair = Ed25519KeyPair::from_seed_unchecked(&seed)
        .map_err(|error| Refusal::new(500, error.to_string()))?;
    let string = |bytes: &[u8]| {
        [&u32::try_from(bytes.len()).unwrap_or_default().to_be_bytes(), bytes].concat()
    };
    let public = [string(b"ssh-ed25519"), string(pair.public_key().as_ref())].concat();
    let mut secret = [
        &[0; 8],
        &public[..],
        &string(&[&seed, pair.public_key().as_ref()].concat()),
        &string(b""),
    ]
    .concat();
    secret.extend((1..).take(secret.len().next_multiple_of(8) - secret.len()));
    let header = [
        &b"openssh-key-v1\0"[..],
        &string(b"none"),
        &string(b"none"),
        &string(b""),
        &1_u32.to_be_bytes(),
    ]
    .concat();
    let encoded = STANDARD.encode([header, string(&public), string(&secret)].concat());
    let lines: Vec<_> = encoded.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
    let label = "OPENSSH PRIVATE KEY";
    let private = format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"));
    Ok((format!("ssh-ed25519 {} sandbox", STANDARD.encode(public)), private))
}

fn create(context: &mut Context, pair: &mut Value, _: &Value) -> Outcome<()> {
    let (name, user) = (pair.text("name"), &context.caller.user);
    let marks = if context.minor >= 92 { "_- @." } else { "_- " };
    let is_safe = !name.is_empty()
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter));
    require(is_safe, || {
        Refusal::bad(format!("A key pair's name has letters, digits and '{marks}' only."))
    })?;
    let is_free = context.store.position(&KEY_PAIR, &id(user, name)).is_none();
    require(is_free, || Refusal::new(409, format!("Key pair '{name}' already exists.")))?;
    let mut words = pair.text("public_key").split_whitespace();
    let key = words.next().zip(words.next().and_then(|blob| STANDARD.decode(blob).ok()));
    let key = key.filter(|(algorithm, blob)| {
        blob.get(4..).is_some_and(|rest| rest.starts_with(algorithm.as_bytes()))
    });
    let (_, blob) =
        key.ok_or_else(|| Refusal::bad("The public key is not in OpenSSH's format."))?;
    let fingerprint =
        Md5::digest(blob).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":");
    pair.merge(json!({"id": id(user, name), "fingerprint": fingerprint, "user_id": user, "created_at": context.zoneless_time()}));
    Ok(())
}
