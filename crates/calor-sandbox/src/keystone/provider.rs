//! An OpenID Connect provider, whose people are Keystone's own users of the default domain.
//!
//! Its pages ask nothing: whoever opens one approves as the member, and so does a client for itself.

use std::time::Duration;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::directory::{self, USER};
use super::{KEYSTONE, factors};
use crate::Account;
use crate::account::PASSWORD;
use crate::cloud::{Context, Record};
use crate::collection::RecordKind;
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Reply, Request};

/// Keystone's names for the provider and its protocol.
pub(super) const NAMES: [&str; 2] = ["sandbox", "openid"];

const CLIENT: &str = "sandbox";
const PUBLIC_CLIENT: &str = "sandbox-public";
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const SHORT_LIFE: Duration = Duration::from_secs(300);
const REFRESH_LIFE: Duration = Duration::from_secs(10 * 3600);

/// A token or a code of the provider's. Its `use` says which.
pub(super) static PASS: RecordKind = RecordKind {
    indexes: &["user_code"],
    advance: |context, pass| context.store.remove(&PASS, pass.id()),
    ..RecordKind::internal(&KEYSTONE, "ProviderPass")
};

/// An error is OAuth's code for it.
type Answer = Result<Value, &'static str>;

pub(super) fn route(context: &mut Context, request: &Request, segments: &[&str]) -> Outcome {
    let root = format!("{}/{}/oidc", context.site.url, KEYSTONE.prefix);
    let form: Value = url::form_urlencoded::parse(&request.body).collect();
    let answer = match (request.method.as_str(), segments) {
        ("GET", [".well-known", "openid-configuration"]) => Ok(json!({
            "issuer": root,
            "authorization_endpoint": format!("{root}/authorize"),
            "token_endpoint": format!("{root}/token"),
            "device_authorization_endpoint": format!("{root}/device"),
        })),
        ("GET", ["authorize"]) => {
            let pass = json!({"use": "code", "user": member(context)});
            Ok(json!({"code": issue(context, pass, SHORT_LIFE)}))
        }
        ("GET", ["approve"]) => {
            approve(context, request.parameter("user_code").unwrap_or_default())
        }
        ("POST", ["device"]) => client(request, &form).map(|_| offer(context, &root, &form)),
        ("POST", ["token"]) => client(request, &form).and_then(|id| grant(context, id, &form)),
        _ => return Err(Refusal::no_route()),
    };
    Ok(match answer {
        Ok(body) => Reply::ok(&body),
        Err(code @ "invalid_client") => Reply::json(401, &json!({"error": code})),
        Err(code) => Reply::json(400, &json!({"error": code})),
    })
}

/// The user whose token the request bears.
pub(super) fn bearer(context: &Context, request: &Request) -> Option<Record> {
    let token = request.header("authorization")?.strip_prefix("Bearer ")?;
    context.store.get(&USER, held(context, "bearer", token).ok()?.text("user"))
}

fn client(request: &Request, form: &Value) -> Result<&'static str, &'static str> {
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT}:{PASSWORD}")));
    match request.header("authorization") {
        Some(given) if given == basic => Ok(CLIENT),
        None if form["client_id"] == PUBLIC_CLIENT => Ok(PUBLIC_CLIENT),
        _ => Err("invalid_client"),
    }
}

fn offer(context: &mut Context, root: &str, form: &Value) -> Value {
    let user_code = context.secret(8);
    let pass = json!({"use": "device", "user_code": user_code, "asked": form});
    json!({
        "device_code": issue(context, pass, SHORT_LIFE),
        "user_code": user_code,
        "verification_uri": format!("{root}/approve"),
        "verification_uri_complete": format!("{root}/approve?user_code={user_code}"),
        "expires_in": SHORT_LIFE.as_secs(),
        "interval": 1,
    })
}

fn approve(context: &mut Context, user_code: &str) -> Answer {
    let pass = context.store.first(&PASS, "user_code", user_code).ok_or("invalid_request")?;
    let mut pass = Value::clone(&pass);
    pass.set("user", member(context));
    context.store.put(&PASS, pass);
    Ok(json!({"approved": true}))
}

fn grant(context: &mut Context, client: &str, form: &Value) -> Answer {
    let user = match form.text("grant_type") {
        "client_credentials" if client == CLIENT => member(context),
        "password" => by_password(context, form).ok_or("invalid_grant")?,
        "refresh_token" => spend(context, "refresh", form.text("refresh_token"))?,
        "authorization_code" => spend(context, "code", form.text("code"))?,
        DEVICE_GRANT => {
            let pass =
                held(context, "device", form.text("device_code")).or(Err("expired_token"))?;
            pass.given("user").ok_or("authorization_pending")?;
            meets_challenge(&pass["asked"], form.text("code_verifier")).ok_or("invalid_grant")?;
            spend(context, "device", pass.id())?
        }
        _ => return Err("unsupported_grant_type"),
    };
    let mut token = |kind, life| issue(context, json!({"use": kind, "user": user}), life);
    Ok(json!({
        "token_type": "Bearer",
        "expires_in": SHORT_LIFE.as_secs(),
        "access_token": token("bearer", SHORT_LIFE),
        "id_token": token("bearer", SHORT_LIFE),
        "refresh_token": token("refresh", REFRESH_LIFE),
    }))
}

/// A user who has an authenticator must also send its passcode, as `otp`.
fn by_password(context: &Context, form: &Value) -> Option<String> {
    let named = json!({"name": form["username"], "domain": {"id": "default"}});
    let user = directory::resolve(context, &USER, &named)?;
    let is_met = context.store.first(&factors::CREDENTIAL, "user_id", user.id()).is_none()
        || factors::is_passcode(context, user.id(), form.text("otp"));
    (is_met && form.given("password") == Some(user.text("password"))).then(|| user.id().to_owned())
}

fn meets_challenge(asked: &Value, verifier: &str) -> Option<()> {
    let answer = match asked.text("code_challenge_method") {
        "S256" => BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)),
        _ => verifier.to_owned(),
    };
    (answer == asked.text("code_challenge")).then_some(())
}

fn issue(context: &mut Context, mut pass: Value, life: Duration) -> String {
    pass.set("id", context.secret(40));
    context.schedule(&mut pass, life);
    context.store.put(&PASS, pass).id().to_owned()
}

fn held(context: &Context, kind: &str, id: &str) -> Result<Record, &'static str> {
    context.store.get(&PASS, id).filter(|pass| pass["use"] == kind).ok_or("invalid_grant")
}

/// Gives the id of its user.
fn spend(context: &mut Context, kind: &str, id: &str) -> Result<String, &'static str> {
    let pass = held(context, kind, id)?;
    context.store.remove(&PASS, id);
    Ok(pass.text("user").to_owned())
}

fn member(context: &Context) -> String {
    directory::caller_of(context, Account::Member).user
}
