//! Objects in S3, under a head that is one more object, swapped with a conditional write.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use calor_openstack::http::{self, Method};
use calor_openstack::{HttpTransport, Tls, Transport};
use calor_store::{Bucket, Cause, Head, ObjectName};
use futures_util::future::try_join_all;
use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Credentials, S3Action, UrlStyle};
use url::Url;

use crate::{Place, RACERS, date, untrusted};

const SIGNED_FOR: Duration = Duration::from_secs(3600);
/// A lease is renewed through small requests, so a silent one is soon sent again.
const TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_FOR_OBJECTS: Duration = Duration::from_secs(300);
/// About half a minute of waiting.
const RETRIES: usize = 7;
/// For a store that has never answered: its address is more likely wrong than down.
const FEW_RETRIES: usize = 2;
const PROBES: u32 = 10;

type Reply = http::Response<Bytes>;

pub struct S3 {
    place: Place,
    bucket: rusty_s3::Bucket,
    credentials: Credentials,
    transport: Arc<dyn Transport>,
    has_answered: AtomicBool,
    /// Older releases of radosgw match a tag only without its quotes.
    wants_bare_tags: AtomicBool,
}

#[derive(Clone, Copy)]
enum Condition<'a> {
    None,
    Absent,
    /// A tag, and whether to send it without quotes.
    Matches(&'a str, bool),
}

impl S3 {
    /// Sends nothing. Credentials come from `variable` alone, and never from a metadata service.
    pub fn new(place: Place, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let first = |given: &Option<String>, names: [&str; 2]| {
            given.clone().or_else(|| names.into_iter().find_map(variable))
        };
        let endpoint = first(&place.endpoint, ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
            .ok_or("name the S3 service with `?endpoint=https://HOST`, or in `AWS_ENDPOINT_URL`")?;
        let region = first(&place.region, ["AWS_REGION", "AWS_DEFAULT_REGION"]);
        let region = region.unwrap_or_else(|| "us-east-1".to_owned());
        let endpoint = Url::parse(&format!("{}/", endpoint.trim_end_matches('/'))).ok();
        let bucket = endpoint.filter(|url| url.username().is_empty()).and_then(|url| {
            rusty_s3::Bucket::new(url, UrlStyle::Path, place.container.clone(), region).ok()
        });
        let bucket = bucket.ok_or("the S3 endpoint is written `https://HOST[:PORT]`")?;
        let (key, secret) = (variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY")))
            .ok_or("S3 needs `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`")?;
        let credentials = match variable("AWS_SESSION_TOKEN") {
            Some(token) => Credentials::new_with_token(key, secret, token),
            None => Credentials::new(key, secret),
        };
        let tls = Tls { cacert: variable("AWS_CA_BUNDLE").map(Into::into), ..Tls::default() };
        let (transport, (has_answered, wants_bare_tags)) =
            (Arc::new(HttpTransport::new(tls)), Default::default());
        Ok(Self { place, bucket, credentials, transport, has_answered, wants_bare_tags })
    }

    #[must_use]
    pub fn with_transport(self, transport: Arc<dyn Transport>) -> Self {
        Self { transport, ..self }
    }

    /// Has rivals replace one object at once. Another process that does so too can make all of
    /// them lose, but cannot make two win.
    async fn probe(&self) -> Result<(), Cause> {
        let key = format!("{}probe", self.place.prefix);
        for tries in 0..PROBES {
            let first = self.write(&key, unique(), Condition::None).await?;
            let tag = tag(&first.ok_or("it refuses a plain write")?)?;
            let rivals = (0..RACERS).map(|index| Condition::Matches(&tag, index % 2 == 1));
            let conditions: Vec<_> = rivals.chain([Condition::Absent]).collect();
            match self.winners(&key, &conditions).await?[..] {
                [] => tokio::time::sleep(Duration::from_millis(fastrand::u64(..100)) * tries).await,
                [Condition::Matches(_, is_bare)] => {
                    self.wants_bare_tags.store(is_bare, Ordering::Relaxed);
                    return Ok(());
                }
                _ => return Err(untrusted("it does not keep to the conditions of a write")),
            }
        }
        Err("it refuses every conditional write. Keep the state elsewhere".into())
    }

    /// The same for the making of an object, as of the first head.
    async fn probe_creation(&self) -> Result<(), Cause> {
        let key = format!("{}probe-{}", self.place.prefix, unique());
        let winners = self.winners(&key, &[Condition::Absent; RACERS]).await;
        self.remove(&key).await?;
        match winners?.len() {
            0 | 1 => Ok(()),
            _ => Err(untrusted("it does not keep to the conditions of a write")),
        }
    }

    async fn winners<'a>(
        &self,
        key: &str,
        conditions: &[Condition<'a>],
    ) -> Result<Vec<Condition<'a>>, Cause> {
        let replies = try_join_all(conditions.iter().map(|it| self.write(key, unique(), *it)));
        let outcomes = conditions.iter().zip(replies.await?);
        Ok(outcomes.filter_map(|(condition, reply)| reply.and(Some(*condition))).collect())
    }

    /// None if the condition does not hold.
    async fn write(
        &self,
        key: &str,
        content: String,
        condition: Condition<'_>,
    ) -> Result<Option<Reply>, Cause> {
        let header = match condition {
            Condition::None => None,
            Condition::Absent => Some(("if-none-match", "*".to_owned())),
            Condition::Matches(tag, true) => Some(("if-match", tag.to_owned())),
            Condition::Matches(tag, false) => Some(("if-match", format!("\"{tag}\""))),
        };
        let mut action = self.bucket.put_object(Some(&self.credentials), key);
        // Signed, so that a gateway that drops it fails the write.
        header.iter().for_each(|(name, value)| action.headers_mut().insert(*name, value.clone()));
        let timeout = if header.is_some() { TIMEOUT } else { TIMEOUT_FOR_OBJECTS };
        let reply = self.send(Method::PUT, action, content.into(), timeout).await?;
        match reply.status().as_u16() {
            404 | 409 | 412 if header.is_some() => Ok(None),
            501 if header.is_some() => Err(untrusted("it has no conditional writes")),
            _ => accepted(reply).map(Some),
        }
    }

    /// Also true if it is there.
    async fn read(&self, key: &str, timeout: Duration) -> Result<(Reply, bool), Cause> {
        let action = self.bucket.get_object(Some(&self.credentials), key);
        let reply = self.send(Method::GET, action, Bytes::new(), timeout).await?;
        if is_absent(&reply) { Ok((reply, false)) } else { Ok((accepted(reply)?, true)) }
    }

    async fn remove(&self, key: &str) -> Result<(), Cause> {
        let action = self.bucket.delete_object(Some(&self.credentials), key);
        let reply = self.send(Method::DELETE, action, Bytes::new(), TIMEOUT).await?;
        if is_absent(&reply) { Ok(()) } else { accepted(reply).map(drop) }
    }

    /// Any of these requests does no more when sent twice. No error shows the URL, which is signed.
    async fn send<'a>(
        &self,
        method: Method,
        mut action: impl S3Action<'a>,
        body: Bytes,
        timeout: Duration,
    ) -> Result<Reply, Cause> {
        let mut request = http::Request::builder().method(method);
        for (name, value) in action.headers_mut().iter() {
            request = request.header(name, value);
        }
        if request.method_ref() == Some(&Method::PUT) {
            request = request.header("content-length", body.len());
        }
        let request = request.uri(action.sign(SIGNED_FOR).as_str()).body(body)?;
        drop(action);
        let attempt = || async {
            let sent = tokio::time::timeout(timeout, self.transport.send(request.clone())).await;
            let reply = sent.map_err(|_| Cause::from("it does not answer"))??;
            self.has_answered.store(true, Ordering::Relaxed);
            match reply.status().as_u16() {
                408 | 429 | 500 | 502.. => accepted(reply),
                _ => Ok(reply),
            }
        };
        let has_answered = self.has_answered.load(Ordering::Relaxed);
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(150));
        let retries = if has_answered { RETRIES } else { FEW_RETRIES };
        attempt.retry(pauses.with_jitter().with_max_times(retries)).await
    }

    fn head_key(&self) -> String {
        format!("{}head", self.place.prefix)
    }
}

#[async_trait]
impl Bucket for S3 {
    fn place(&self) -> String {
        format!("`{}` at {}", self.place, self.bucket.base_url().origin().ascii_serialization())
    }

    fn head_place(&self) -> String {
        format!("the object `{}`", self.head_key())
    }

    async fn prepare(&self, head: &Head) -> Result<(), Cause> {
        if head.name.is_none() {
            let (reply, _) = self.read(&self.head_key(), TIMEOUT).await?;
            if element(&reply, "Code").as_deref() == Some("NoSuchBucket") {
                let action = self.bucket.create_bucket(&self.credentials);
                let reply = self.send(Method::PUT, action, Bytes::new(), TIMEOUT).await?;
                // If another owns it, the probe says so.
                if reply.status() != 409 {
                    accepted(reply)
                        .map_err(|cause| format!("the bucket cannot be made: {cause}"))?;
                }
            }
            self.probe_creation().await?;
        }
        self.probe().await
    }

    async fn head(&self) -> Result<Head, Cause> {
        let (reply, exists) = self.read(&self.head_key(), TIMEOUT).await?;
        let time = date(reply.headers())?;
        if !exists {
            return Ok(Head { name: None, tag: String::new(), time });
        }
        let name = str::from_utf8(reply.body()).ok().and_then(|text| text.parse().ok());
        let name = name.ok_or_else(|| format!("{} is not a state's head", self.head_place()))?;
        Ok(Head { name: Some(name), tag: tag(&reply)?, time })
    }

    async fn swap(&self, from: &Head, to: ObjectName) -> Result<Option<Head>, Cause> {
        let condition = match from.name {
            Some(_) => Condition::Matches(&from.tag, self.wants_bare_tags.load(Ordering::Relaxed)),
            None => Condition::Absent,
        };
        let written = self.write(&self.head_key(), to.to_string(), condition).await?;
        let Some(reply) = written else { return Ok(None) };
        Ok(Some(Head { name: Some(to), tag: tag(&reply)?, time: date(reply.headers())? }))
    }

    async fn put(&self, name: ObjectName, content: String) -> Result<(), Cause> {
        self.write(&self.place.object(name), content, Condition::None).await.map(drop)
    }

    async fn get(&self, name: ObjectName) -> Result<Option<Vec<u8>>, Cause> {
        let (reply, exists) = self.read(&self.place.object(name), TIMEOUT_FOR_OBJECTS).await?;
        Ok(exists.then(|| reply.into_body().into()))
    }

    async fn delete(&self, name: ObjectName) -> Result<(), Cause> {
        self.remove(&self.place.object(name)).await
    }

    async fn list(&self) -> Result<Vec<ObjectName>, Cause> {
        let (mut names, mut token) = (Vec::new(), None::<String>);
        loop {
            let mut action = self.bucket.list_objects_v2(Some(&self.credentials));
            action.with_prefix(self.place.versions());
            token.iter().for_each(|token| action.with_continuation_token(token.clone()));
            let reply = self.send(Method::GET, action, Bytes::new(), TIMEOUT).await?;
            if is_absent(&reply) {
                return Ok(names);
            }
            let page = ListObjectsV2::parse_response(str::from_utf8(accepted(reply)?.body())?)?;
            names.extend(page.contents.iter().filter_map(|it| self.place.name_of(&it.key)));
            match page.next_continuation_token {
                Some(next) if token.as_ref() != Some(&next) => token = Some(next),
                _ => return Ok(names),
            }
        }
    }
}

fn accepted(reply: Reply) -> Result<Reply, Cause> {
    if reply.status().is_success() {
        return Ok(reply);
    }
    let words = ["Code", "Message"].map(|name| element(&reply, name)).into_iter().flatten();
    let words: Vec<_> = words.chain([format!("HTTP {}", reply.status())]).collect();
    Err(words.join(", ").into())
}

/// By the store's own word. Any other 404 may be a gateway's.
fn is_absent(reply: &Reply) -> bool {
    reply.status() == 404
        && matches!(element(reply, "Code").as_deref(), Some("NoSuchKey" | "NoSuchBucket"))
}

fn element(reply: &Reply, name: &str) -> Option<String> {
    let body = String::from_utf8_lossy(reply.body());
    let (text, _) = body.split_once(&format!("<{name}>"))?.1.split_once('<')?;
    let text: String = text.chars().filter(|letter| !letter.is_control()).take(200).collect();
    (!text.is_empty()).then_some(text)
}

fn tag(reply: &Reply) -> Result<String, Cause> {
    let tag = reply.headers().get("etag").and_then(|value| value.to_str().ok());
    Ok(tag.ok_or("its reply has no `ETag`")?.trim_start_matches("W/").trim_matches('"').to_owned())
}

fn unique() -> String {
    format!("{:016x}", fastrand::u64(..))
}
