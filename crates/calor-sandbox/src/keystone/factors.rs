//! Passcodes, and the rules that ask a user for several proofs.

use std::time::Duration;

use data_encoding::BASE32_NOPAD;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::KEYSTONE;
use super::directory::{self, USER};
use crate::cloud::{Context, timestamp};
use crate::collection::{Field, OnDelete, RecordKind, Scope};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Reply, Request, require};

const HEADER: &str = "openstack-auth-receipt";
const RECEIPT_LIFE: Duration = Duration::from_secs(300);
const STEP_SECONDS: i64 = 30;

pub(super) static CREDENTIAL: RecordKind = RecordKind {
    scope: Scope::User,
    fields: &[
        Field::reference("user_id", &USER, OnDelete::Cascade).required(),
        Field::text("type").required(),
        Field::text("blob").required(),
    ],
    create: |context, credential, _| match credential["user_id"] == context.caller.user {
        true => Ok(()),
        false => context.require_admin(),
    },
    ..RecordKind::of(&KEYSTONE, "Credential", "credential", "credentials")
};

/// The methods by which a user has been proven so far.
pub(super) static RECEIPT: RecordKind = RecordKind {
    advance: |context, receipt| context.store.remove(&RECEIPT, receipt.id()),
    ..RecordKind::internal(&KEYSTONE, "AuthReceipt")
};

/// What an authenticator with this secret shows at that time (RFC 6238). None unless the secret is
/// in base 32.
pub fn passcode(secret: &str, time: Timestamp) -> Option<String> {
    let key = BASE32_NOPAD.decode(secret.trim_end_matches('=').as_bytes()).ok()?;
    let step = (time.as_second() / STEP_SECONDS).to_be_bytes();
    let digest = Hmac::<sha1::Sha1>::new_from_slice(&key).ok()?.chain_update(step).finalize();
    let digest = digest.into_bytes();
    let start = usize::from(digest.last()? & 0xf);
    let number = u32::from_be_bytes(*digest[start..].first_chunk()?) & 0x7fff_ffff;
    Some(format!("{:06}", number % 1_000_000))
}

/// The one before the present passcode counts too.
pub(super) fn is_passcode(context: &Context, user: &str, given: &str) -> bool {
    let times = [context.now, context.now - STEP_SECONDS * 1000].map(timestamp);
    let held = context.store.find(&CREDENTIAL, "user_id", user);
    held.iter().filter(|credential| credential["type"] == "totp").any(|credential| {
        times.iter().any(|time| passcode(credential.text("blob"), *time).as_deref() == Some(given))
    })
}

/// The methods of the request's receipt, if it has one.
pub(super) fn proven(context: &Context, request: &Request, user: &str) -> Outcome<Vec<Value>> {
    let Some(id) = request.header(HEADER) else { return Ok(Vec::new()) };
    let receipt = context.store.get(&RECEIPT, id).ok_or_else(Refusal::unauthorized)?;
    require(receipt["user"] == user, Refusal::unauthorized)?;
    Ok(receipt.list("methods").to_vec())
}

/// A receipt in place of a token, unless `methods` meet one of the user's rules.
pub(super) fn ask_for_more(
    context: &mut Context,
    user: &Value,
    methods: &[Value],
) -> Option<Reply> {
    let options = &user["options"];
    let rules = options.list("multi_factor_auth_rules").iter().filter_map(Value::as_array);
    let is_used = |method| methods.contains(method);
    if options["multi_factor_auth_enabled"] == false
        || rules.clone().count() == 0
        || rules.clone().any(|rule| rule.iter().all(is_used))
    {
        return None;
    }
    let begun: Vec<_> = rules.filter(|rule| rule.iter().any(is_used)).collect();
    let id = format!("gAAAAA{}", context.secret(58));
    let mut receipt = json!({"id": id, "user": user.id(), "methods": methods});
    context.schedule(&mut receipt, RECEIPT_LIFE);
    context.store.put(&RECEIPT, receipt);
    let receipt = json!({"methods": methods, "user": directory::mention(context, user)});
    let body = json!({"receipt": receipt, "required_auth_methods": begun});
    Some(Reply::json(401, &body).header(HEADER, &id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passcodes_are_those_of_the_standard() {
        let at = |second: i64| passcode(&"GEZDGNBVGY3TQOJQ".repeat(2), timestamp(second * 1000));
        assert_eq!([at(59), at(1_111_111_109)], ["287082", "081804"].map(|it| Some(it.into())));
    }
}
