//! As much of S3 as a state uses. It checks no signature: the lab's radosgw does.

use std::collections::BTreeMap;

use calor_sandbox::{Bytes, http};

const PAGE: usize = 3;

/// What a store makes of the conditions on a write.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Conditions {
    #[default]
    Kept,
    /// As older releases of radosgw: a tag in quotes never matches.
    KeptForBareTags,
    Ignored,
    NotImplemented,
}

#[derive(Default)]
pub struct FakeS3 {
    pub conditions: Conditions,
    /// By key, each object's tag and content.
    pub objects: BTreeMap<String, (String, Bytes)>,
    has_bucket: bool,
    writes: u64,
}

impl FakeS3 {
    pub(crate) fn answer(&mut self, request: &http::Request<Bytes>) -> http::Response<Bytes> {
        let (_, key) = request.uri().path()[1..].split_once('/').unwrap_or_default();
        match (request.method().as_str(), key) {
            ("PUT", "") => {
                self.has_bucket = true;
                reply(200, "", "")
            }
            _ if !self.has_bucket => refusal(404, "NoSuchBucket"),
            ("GET", "") => self.list(request.uri().query().unwrap_or_default()),
            ("GET", _) => match self.objects.get(key) {
                Some((tag, content)) => reply(200, tag, content.clone()),
                None => refusal(404, "NoSuchKey"),
            },
            ("PUT", _) => self.put(key, request),
            ("DELETE", _) => {
                self.objects.remove(key);
                reply(204, "", "")
            }
            _ => refusal(405, "MethodNotAllowed"),
        }
    }

    fn put(&mut self, key: &str, request: &http::Request<Bytes>) -> http::Response<Bytes> {
        let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
        let held = self.objects.get(key).map(|(tag, _)| tag.as_str());
        let holds = match (header("if-match"), header("if-none-match"), self.conditions) {
            (None, None, _) | (_, _, Conditions::Ignored) => true,
            (_, _, Conditions::NotImplemented) => return refusal(501, "NotImplemented"),
            (Some(tag), _, Conditions::Kept) => held == Some(tag.trim_matches('"')),
            (Some(tag), _, Conditions::KeptForBareTags) => held == Some(tag),
            (None, Some(_), _) => held.is_none(),
        };
        if !holds {
            return refusal(412, "PreconditionFailed");
        }
        self.writes += 1;
        self.objects.insert(key.to_owned(), (self.writes.to_string(), request.body().clone()));
        reply(200, &self.writes.to_string(), "")
    }

    fn list(&self, query: &str) -> http::Response<Bytes> {
        let [prefix, after] = ["prefix=", "continuation-token="].map(|name| {
            let value = query.split('&').find_map(|pair| pair.strip_prefix(name));
            value.unwrap_or_default().replace("%2F", "/")
        });
        let keys = self.objects.keys().filter(|key| key.starts_with(&prefix) && **key > after);
        let keys: Vec<_> = keys.take(PAGE).collect();
        let mut page: String =
            keys.iter().map(|key| format!("<Contents><Key>{key}</Key></Contents>")).collect();
        page += &format!("<IsTruncated>{}</IsTruncated>", keys.len() == PAGE);
        if let Some(last) = keys.get(PAGE - 1) {
            page += &format!("<NextContinuationToken>{last}</NextContinuationToken>");
        }
        let namespace = "http://s3.amazonaws.com/doc/2006-03-01/";
        reply(
            200,
            "",
            format!(r#"<ListBucketResult xmlns="{namespace}">{page}</ListBucketResult>"#),
        )
    }
}

fn refusal(status: u16, code: &str) -> http::Response<Bytes> {
    reply(status, "", format!("<Error><Code>{code}</Code></Error>"))
}

fn reply(status: u16, tag: &str, body: impl Into<Bytes>) -> http::Response<Bytes> {
    let reply = http::Response::builder().status(status).header("etag", format!("\"{tag}\""));
    reply.body(body.into()).unwrap_or_default()
}
