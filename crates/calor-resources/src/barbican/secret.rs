use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_core::Diff;
use calor_model::Value;
use calor_openstack::Session;
use calor_openstack::http::Method;
use serde_json::Value as Json;

use super::{SECRETS, STATUS};
use crate::cloud::{Checks, Definition, Outcome, Text};
use crate::rest::{Body, Compare, Field, Hooks, Key, Remote, Rest};

const BINARY: &str = "application/octet-stream";
const CONTENT_TYPE: &str = "payload_content_type";
const ENCODING: &str = "payload_content_encoding";

pub(super) const SECRET: Definition = Definition {
    stores_data: true,
    validate,
    costly: &["decrypted_payload"],
    holds_data: true,
    ..Definition::new("OS::Barbican::Secret", &REST)
};

const REST: Rest = Rest {
    fields: &[
        Field::new("bit_length").encoded(|bits| bits.as_i64().filter(|it| *it > 0).map(Json::from)),
        // The echo is in UTC.
        Field::new("expiration").compared(Compare::Never),
    ],
    status: STATUS,
    hooks: &Secret,
    is_immutable: true,
    ..Rest::keyed(SECRETS, Key::ambiguous(&["name", "secret_type", "mode"]))
};

/// What a secret holds: text, or else base64. Null if it has been given nothing yet.
pub(crate) async fn payload(session: &Session, secret: &Json) -> Outcome<Value> {
    let Some(content_type) = secret["content_types"]["default"].text() else {
        return Ok(Value::NULL);
    };
    let request = session.request_in(Method::GET, &SECRETS, &[secret["id"].str(), "payload"]);
    let reply = request.header("accept", content_type).send().await?;
    let text = str::from_utf8(reply.bytes())
        .map_or_else(|_| BASE64_STANDARD.encode(reply.bytes()), str::to_owned);
    Ok(Value::from(text).into_secret())
}

fn validate(checks: &mut Checks<'_>) {
    let (payload, content_type) = (&checks.value["payload"], &checks.value[CONTENT_TYPE]);
    if checks.is_set(CONTENT_TYPE) && payload.is_known() && !checks.is_set("payload") {
        checks.error(CONTENT_TYPE, format!("`{CONTENT_TYPE}` needs `payload`"));
    }
    if content_type.str() == BINARY {
        if !checks.is_given(ENCODING) {
            checks.error(CONTENT_TYPE, format!("`{BINARY}` needs `{ENCODING}`"));
        }
        // Heat skips what is not of the alphabet, such as the ends of lines.
        let digits =
            payload.str().bytes().filter(|it| it.is_ascii_alphanumeric() || b"+/=".contains(it));
        if digits.count() % 4 != 0 {
            checks.error("payload", "`payload` is not base64");
        }
    } else if content_type.is_known() && checks.is_set(ENCODING) {
        checks.error(ENCODING, format!("`{ENCODING}` needs `{CONTENT_TYPE}: {BINARY}`"));
    }
}

struct Secret;

#[async_trait]
impl Hooks for Secret {
    /// Where the name cannot serve as the marker, `mode` does. It is free text, and means nothing
    /// but for a cipher's key.
    async fn shape(&self, remote: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        let given = |name: &str| remote.properties()[name].text();
        let is_key = given("algorithm").is_some() || given("secret_type") == Some("symmetric");
        if diff.is_none() && given("name").is_some() && !is_key {
            body.fields.entry("mode").or_insert_with(|| remote.job.marker().to_string().into());
        }
        if body.fields.contains_key("payload") && !body.fields.contains_key(CONTENT_TYPE) {
            body.set(CONTENT_TYPE, "text/plain");
        }
        Ok(())
    }

    async fn attribute(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        name: &str,
    ) -> Outcome<Option<Value>> {
        match name {
            "decrypted_payload" => payload(remote.session, item).await.map(Some),
            _ => Ok(None),
        }
    }
}
