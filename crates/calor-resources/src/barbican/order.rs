use async_trait::async_trait;
use calor_core::Diff;
use calor_model::Value;
use calor_openstack::{Collection, Search};
use serde_json::Value as Json;

use super::container::secret_in;
use super::secret::payload;
use super::{CONTAINERS, SECRETS, STATUS, collection};
use crate::cloud::{Checks, Definition, Items, Outcome, Text};
use crate::rest::{Body, Compare, Field, Hooks, Key, Remote, Rest};

/// The attributes that are secrets in the container that an order has filled.
const CONTENTS: &[&str] = &["public_key", "private_key", "certificate", "intermediates"];
const OF_KEYS: &[&str] = &["algorithm", "bit_length", "mode", "payload_content_type", "expiration"];
const OF_CERTIFICATES: &[&str] =
    &["request_type", "subject_dn", "source_container_ref", "ca_id", "profile", "request_data"];

pub(super) const ORDER: Definition =
    Definition { validate, costly: CONTENTS, ..Definition::new("OS::Barbican::Order", &REST) };

const ORDERS: Collection =
    Collection { search: Search::All, ..collection("order", "orders", "order_ref") };

const REST: Rest = Rest {
    fields: &[
        Field::new("pass_phrase").to("passphrase"),
        Field::new("source_container_ref").to("container_ref").compared(Compare::Never),
    ],
    status: STATUS,
    hooks: &Order,
    ..Rest::keyed(
        ORDERS,
        Key::ambiguous(&["type", "meta/name", "meta/algorithm", "meta/bit_length"]),
    )
};

fn validate(checks: &mut Checks<'_>) {
    let kind = checks.value["type"].str();
    let foreign = match kind {
        "key" => [OF_CERTIFICATES, &["pass_phrase"]].concat(),
        "asymmetric" => OF_CERTIFICATES.to_vec(),
        "certificate" => [OF_KEYS, &["pass_phrase"]].concat(),
        _ => return,
    };
    for property in foreign {
        if checks.is_given(property) && checks.value[property].is_known() {
            checks.error(property, format!("a `{kind}` order takes no `{property}`"));
        }
    }
    if kind != "certificate" && !(checks.is_given("algorithm") && checks.is_given("bit_length")) {
        checks.error("type", format!("a `{kind}` order needs `algorithm` and `bit_length`"));
    }
    if checks.is_set("profile") && !checks.is_given("ca_id") {
        checks.error("profile", "`profile` needs `ca_id`");
    }
}

struct Order;

#[async_trait]
impl Hooks for Order {
    async fn shape(&self, _: &Remote<'_>, diff: Option<&Diff>, body: &mut Body) -> Outcome {
        if diff.is_none() {
            let mut meta = std::mem::take(&mut body.fields);
            body.set("type", meta.remove("type"));
            body.set("meta", meta);
        }
        Ok(())
    }

    /// What an order has generated outlives it, as data may be encrypted with it. That of an order
    /// which was never handed out goes with it.
    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        let Some(order) = remote.read().await? else { return Ok(()) };
        let (order, session) = (remote.at_rest(order).await?, remote.session);
        let (secret, container) = (order["secret_ref"].text(), order["container_ref"].text());
        if remote.job.record().is_ready() && !remote.job.is_detached() {
            secret
                .or(container)
                .inspect(|url| remote.job.note(&format!("its result stays: {url}")));
        } else if let Some(url) = container {
            let container = session.show(&CONTAINERS, url).await?.unwrap_or_default();
            for entry in container["secret_refs"].items() {
                session.remove(&SECRETS, entry["secret_ref"].str()).await?;
            }
            session.remove(&CONTAINERS, url).await?;
        } else if let Some(url) = secret {
            session.remove(&SECRETS, url).await?;
        }
        remote.remove().await
    }

    async fn attribute(
        &self,
        remote: &Remote<'_>,
        item: &Json,
        name: &str,
    ) -> Outcome<Option<Value>> {
        let Some(url) = item["container_ref"].text().filter(|_| CONTENTS.contains(&name)) else {
            return Ok(None);
        };
        let container = remote.session.show(&CONTAINERS, url).await?.unwrap_or_default();
        let Some(url) = secret_in(&container, name) else { return Ok(None) };
        let secret = remote.session.show(&SECRETS, url).await?.unwrap_or_default();
        let contents = payload(remote.session, &secret).await?;
        // The others are made to be shown.
        Ok(Some(if name == "private_key" { contents } else { contents.as_str().into() }))
    }
}
