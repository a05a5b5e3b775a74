//! Signs temporary URLs. Stores differ in the keys and digests that they take, and only trying a
//! URL tells: radosgw keeps and shows a container's key, and refuses what is signed with it.

use std::time::Duration;

use calor_core::guest::Token;
use calor_model::Value;
use calor_openstack::{Service, Session};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio::sync::OnceCell;

use super::swift::Object;
use crate::cloud::{Outcome, StepError, Text};

/// The last second that every Swift can count to.
const EXPIRY: i32 = i32::MAX - 1;
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// Heat and most people set the first without a look at the second, so a new key goes in the second.
const ACCOUNT_KEYS: [&str; 2] = ["x-account-meta-temp-url-key", "x-account-meta-temp-url-key-2"];
/// How long another program that also found no key gets to set its own, which then serves both.
const SETTLING: Duration = Duration::from_secs(1);

/// A container's key comes first, since its URLs die with the container and nobody rotates it.
const WAYS: [Way; 4] = [
    Way(Holder::Container, Digest::Sha256),
    Way(Holder::Container, Digest::Sha1),
    Way(Holder::Account, Digest::Sha256),
    Way(Holder::Account, Digest::Sha1),
];

#[derive(Default)]
pub(super) struct Signer {
    /// The one that last worked.
    way: Mutex<Option<Way>>,
    account_key: OnceCell<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Way(Holder, Digest);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Container,
    Account,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Digest {
    Sha256,
    Sha1,
}

impl Signer {
    /// A URL that the store has just let in, marked secret. The object's container must exist.
    pub(super) async fn temporary_url(
        &self,
        session: &Session,
        object: &Object,
        method: &str,
        container_key: &Value,
    ) -> Outcome<Value> {
        let account = session.endpoint(Service::ObjectStore).await?;
        let (account, path) = (account.as_str(), account.path());
        let known = *self.way.lock();
        for way in known.into_iter().chain(WAYS.into_iter().filter(|way| Some(*way) != known)) {
            let key = match way.0 {
                Holder::Container => container_key,
                Holder::Account => {
                    self.account_key.get_or_try_init(|| account_key(session)).await?
                }
            };
            let url = signed((account, path), object, method, key.str(), way.1);
            if session.admits(Service::ObjectStore, &url).await? {
                *self.way.lock() = Some(way);
                return Ok(Value::from(url).into_secret());
            }
        }
        Err(StepError::hinting(
            "the object store refuses temporary URLs, with a container's key and with the account's",
            "have guests call calor instead, or ask the cloud's operator: Swift needs its `tempurl` \
             middleware, and radosgw needs `rgw_swift_account_in_url`",
        ))
    }
}

/// Others' URLs rest on the key that the account has, so one is set only where there is none.
async fn account_key(session: &Session) -> Outcome<Value> {
    let read = async || -> Outcome<Option<Value>> {
        let request = session.head(Service::ObjectStore, [""; 0]).header("x-newest", "true");
        let account = request.send().await?;
        let keys = ACCOUNT_KEYS.iter().filter_map(|name| account.header(name));
        Ok(keys.rev().find(|key| !key.is_empty()).map(|key| Value::from(key).into_secret()))
    };
    if let Some(key) = read().await? {
        return Ok(key);
    }
    let key = Token::generate()?.value();
    session.post(Service::ObjectStore, [""; 0]).header(ACCOUNT_KEYS[1], key.str()).send().await?;
    tokio::time::sleep(SETTLING).await;
    read().await?.ok_or_else(|| StepError::new("the object store does not show the account's key"))
}

/// A URL for `GET` or `PUT` is good for `HEAD` too.
fn signed(
    (account, path): (&str, &str),
    Object { container, name }: &Object,
    method: &str,
    key: &str,
    digest: Digest,
) -> String {
    fn sign<M: Mac + KeyInit>(key: &str, text: &str) -> String {
        let signer = M::new_from_slice(key.as_bytes());
        // HMAC takes a key of any length.
        signer
            .map(|it| hex::encode(it.chain_update(text).finalize().into_bytes()))
            .unwrap_or_default()
    }
    let path = percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy();
    // A proxy's prefix is no part of what Swift checks.
    let path = path.rfind("/v1/").and_then(|at| path.get(at..)).unwrap_or(&path);
    let text = format!("{method}\n{EXPIRY}\n{path}/{container}/{name}");
    let signature = match digest {
        Digest::Sha256 => sign::<Hmac<sha2::Sha256>>(key, &text),
        Digest::Sha1 => sign::<Hmac<sha1::Sha1>>(key, &text),
    };
    let [container, name] = [container, name].map(|text| utf8_percent_encode(text, IN_PATH));
    let account = account.trim_end_matches('/');
    format!("{account}/{container}/{name}?temp_url_sig={signature}&temp_url_expires={EXPIRY}")
}
