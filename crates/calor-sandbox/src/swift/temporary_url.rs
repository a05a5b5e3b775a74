//! Temporary URLs: a signature in the query stands in for a token.

use hmac::{Hmac, KeyInit, Mac};

use super::{ACCOUNT, Target};
use crate::cloud::Context;
use crate::json::Json;
use crate::wire::{Outcome, Refusal, Request, require};

/// Refuses unless the URL is unexpired, and signed for this method with a key of the account or container.
/// The signed path starts at `/v1`, as it does for a Swift behind a proxy.
pub(super) fn check(context: &Context, request: &Request, target: &Target) -> Outcome<()> {
    let expires =
        request.parameter("temp_url_expires").and_then(|expires| expires.parse::<i64>().ok());
    let expires = expires
        .filter(|expires| *expires >= context.now / 1000)
        .ok_or_else(Refusal::unauthorized)?;
    let signature = request
        .parameter("temp_url_sig")
        .and_then(|signature| hex::decode(signature).ok())
        .unwrap_or_default();
    // radosgw finds the account through the container, and knows only the account's keys.
    let container = target.container(context).ok();
    require(container.is_some() || !context.options.radosgw, Refusal::unauthorized)?;
    let holders = [
        ("account", context.store.get(&ACCOUNT, &target.project)),
        ("container", container.filter(|_| !context.options.radosgw)),
    ];
    let mut keys = holders.iter().flat_map(|(level, holder)| {
        ["", "-2"].map(|suffix| {
            holder.as_ref()?["headers"].given(&format!("x-{level}-meta-temp-url-key{suffix}"))
        })
    });
    let own = [request.method.as_str()];
    let methods: &[&str] =
        if request.method == "HEAD" { &["HEAD", "GET", "PUT", "POST"] } else { &own };
    let signs = |key: &str| {
        methods
            .iter()
            .any(|method| verify(key, &format!("{method}\n{expires}\n{}", target.path), &signature))
    };
    require(
        !target.object.is_empty() && keys.any(|key| key.is_some_and(signs)),
        Refusal::unauthorized,
    )
}

fn verify(key: &str, message: &str, signature: &[u8]) -> bool {
    fn with<M: Mac + KeyInit>(key: &str, message: &str, signature: &[u8]) -> bool {
        M::new_from_slice(key.as_bytes())
            .is_ok_and(|mac| mac.chain_update(message).verify_slice(signature).is_ok())
    }
    match signature.len() {
        20 => with::<Hmac<sha1::Sha1>>(key, message, signature),
        32 => with::<Hmac<sha2::Sha256>>(key, message, signature),
        _ => with::<Hmac<sha2::Sha512>>(key, message, signature),
    }
}
